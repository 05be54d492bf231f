"""Many items at once, and a step that reprices them."""

import base64

RISE = {"from": "row.sales_price", "multiply": 1.04, "round_to": 0.01}
EVERY_ITEM = {"query": {"dataset": "items", "fields": ["item_id", "sales_price"]}}


async def many_items(owner, count, price="10.10"):
    lines = "\n".join(["SKU,Name,Price,Type", *(f"S{n:04},Thing {n},{price},Service" for n in range(count))])
    content = base64.b64encode(lines.encode()).decode()
    await owner.call("importRecords", type="items", filename="items.csv", content_base64=content, confirm=True)


async def prices(business):
    """How many items have each price."""
    return dict(map(tuple, await business.sql("SELECT sales_price, count(*) FROM items GROUP BY 1")))


def repricing(for_each, price=RISE):
    return {
        "for_each": for_each,
        "tool": "updateItem",
        "arguments": {"item_id": "{{row.item_id}}", "sales_price": price},
    }
