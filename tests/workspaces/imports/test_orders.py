from tests.support.books import customer
from tests.support.browser import signed_in
from tests.support.imports import file_of, undo
from tests.support.orders import counts, deliver, order, stock_mugs
from tests.support.stock import held

ORDERS = """Order No,Customer,Customer PO,Date,Status,Item Code,Description,Qty,Qty Delivered,Price,Tax Rate
1042,potter & kiln,PO 7,2026-11-20,Open,MUG,,40,,9.00,20%
,,,,,,Carriage,1,,6.00,20%
1040,HAR01,,2026-11-02,Part delivered,MUG,,100,70,,
1039,HAR01,,2026-11-01,Cancelled,MUG,,5,,,
1043,HAR01,,2026-11-21,Draft,MUG,,3,,,
"""


async def bring(member, content, **more):
    return await member.call("importRecords", type="sales_orders", **file_of(content), **more)


async def test_open_orders_come_in_once_with_the_oldest_getting_the_stock_and_can_be_undone(owner):
    await stock_mugs(owner, 50)
    await customer(owner, "Potter & Kiln")
    await owner.call("createContact", name="Harbour Stores", account_code="HAR01")
    preview = await bring(owner, ORDERS)
    assert (preview["added"], preview["problems"], preview["totals"][0]["amount"] * 10) == (3, [], 8352)
    assert [each["row"] for each in preview["left_out"]] == [5]
    assert await held(owner) == (50, 0, 200)

    made = await bring(owner, ORDERS, confirm=True)
    found = [await counts(owner, {"order_id": f"SO-000{n}"}, "ordered", "reserved") for n in (1, 2, 3)]
    assert found == [("confirmed", 30, 30), ("confirmed", 40, 20), ("draft", 3, 0)]
    second = await owner.call("getSalesOrder", order_id="SO-0002")
    assert (second["reference"], second["notes"], len(second["lines"])) == ("PO 7", "Formerly order 1042.", 2)
    again = await bring(owner, ORDERS, confirm=True)
    assert (again["added"], again["already_known"]) == (0, 3)

    await deliver(owner, {"order_id": "SO-0001"})
    await undo(owner, made)
    statuses = [each["status"] for each in (await owner.call("searchSalesOrders"))["items"]]
    assert statuses == ["cancelled", "cancelled", "delivered"]
    assert await held(owner) == (20, 0, 80)


async def test_each_problem_names_its_row_and_nothing_comes_in(business, owner):
    await stock_mugs(owner, 50)
    await customer(owner, "Potter")
    content = """Order,Customer,Status,SKU,Qty,Invoiced,Tax code
1,Nobody,,MUG,1,,
2,Potter,,MUG,1,,
2,Potter,,JUG,1,,
3,Potter,Perhaps,MUG,1,,
4,Potter,,MUG,4,2,
5,Potter,,MUG,1,,T9
6,Potter,,MUG,,,
7,Potter,,MUG,1,,
7,Nobody,,MUG,1,,
"""
    problems = (await bring(owner, content))["problems"]
    assert [(each["row"], each["field"]) for each in problems] == [
        *((2, "contact"), (4, "sku"), (5, "status"), (6, "invoiced"), (7, "tax_type"), (8, "quantity"), (10, "contact"))
    ]
    file = {"type": "sales_orders", **file_of(content), "confirm": True}
    await owner.refused("invalid_input", "importRecords", **file)
    await (await business.member("warehouse")).refused("not_permitted", "importRecords", **file)
    assert (await owner.call("searchSalesOrders"))["items"] == []


async def test_an_export_is_known_here_and_moves_its_open_orders_to_another_workspace(server, new_business, owner):
    await stock_mugs(owner, 50)
    await deliver(owner, await order(owner, 80, reference="=1+1"))
    async with signed_in(owner) as client:
        exported = (await client.get("/export/sales-orders.csv")).content
    assert (await bring(owner, exported))["already_known"] == 1
    other = (await new_business()).owner
    await stock_mugs(other, 0)
    await customer(other, "Buyer of 80")
    await bring(other, exported, confirm=True)
    moved = await other.call("getSalesOrder", order_id="SO-0001")
    assert (moved["reference"], moved["total"], moved["lines"][0]["back_ordered"]) == ("=1+1", 360, 30)
