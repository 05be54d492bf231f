"""Rows, groups and limits, over the record types."""

import json
from decimal import Decimal as D

from services.base.jsonio import dumps


def where(field, op, value=None):
    return {"field": field, "op": op, "value": value}


async def add_items(owner):
    await owner.call("saveCustomField", record_type="item", key="origin", label="Origin", type="text")
    ids = {}
    for sku, price, tags, origin in [
        ("A", "10.125", ["wine", "red"], "France"),
        ("B", "20", ["wine"], "France"),
        ("C", "30", [], "Chile"),
        ("D", "40", ["beer"], "Chile"),
        ("OLD", "50", ["wine"], "Chile"),
    ]:
        made = await owner.call(
            "createItem", sku=sku, name=sku, sales_price=price, tags=tags, custom={"origin": origin}
        )
        ids[sku] = made["item_id"]
    await owner.call("updateItem", item_id=ids["OLD"], archived=True)
    return ids


async def test_rows_and_groups_of_a_record_type(owner):
    ids = await add_items(owner)

    async def ask(**query):
        return await owner.call("queryData", dataset="items", **query)

    wine = await ask(fields=["item_id", "sku", "sales_price", "tags"], filters=[where("tags", "contains", "WINE")])
    assert wine["columns"] == ["item_id", "sku", "sales_price", "tags"]
    assert [row[:3] for row in wine["rows"]] == [[ids["A"], "A", D("10.125")], [ids["B"], "B", 20]]
    assert (wine["totals"], wine["truncated"]) == ({"count": 2}, False)
    for limit, truncated in ((3, True), (4, False)):
        dearest = await ask(fields=["sku"], order_by=["-sales_price"], limit=limit)
        assert (dearest["rows"], dearest["truncated"]) == ([["D"], ["C"], ["B"], ["A"]][:limit], truncated)
    assert (await ask(fields=["sku"], filters=[where("archived", "eq", True)]))["rows"] == [["OLD"]]
    each = await ask(fields=["sku"], order_by=["-sales_price"], limit=1, limit_per=["custom.origin"])
    assert (each["rows"], each["truncated"]) == ([["D"], ["B"]], True)

    by_tag = await ask(group_by=["tags"], measures=["count", "sales_price:sum"], order_by=["tags"])
    assert by_tag["rows"] == [["beer", 1, 40], ["red", 1, D("10.125")], ["wine", 2, D("30.125")], [None, 1, 30]]
    assert by_tag["totals"] == {"count": 4, "sales_price:sum": D("100.125")}
    dear = await ask(
        group_by=["custom.origin"], measures=["sales_price:avg"], having=[where("sales_price:min", ">", 25)]
    )
    assert (dear["rows"], dear["totals"]) == ([["Chile", 35]], {"sales_price:avg": 35})
    assert (await ask(measures=["count"], query="nothing"))["rows"] == [[0]]
    assert (await ask(group_by=["sku"], query="nothing"))["rows"] == []


async def test_every_field_and_measure_of_every_dataset_can_be_asked_for(owner):
    await add_items(owner)
    for dataset in (await owner.call("describeData"))["datasets"]:
        name, fields, measures = dataset["name"], dataset["fields"], dataset["measures"]
        related = [f"{prefix}.{key}" for prefix in dataset["related"] for key in ("tags", "created_at")]
        await owner.call("queryData", dataset=name, query="a 12.50", date_from="2020-01-01")
        assert (await owner.call("queryData", dataset=name, fields=fields))["columns"] == fields
        keys = [*fields, *related, "date:quarter"]
        for at in range(0, len(keys), 4):
            await owner.call("queryData", dataset=name, measures=measures, group_by=keys[at : at + 4])


def test_the_definitions_are_short_enough_for_every_agents_list(runtime):
    for name, most in (("queryData", 2200), ("describeData", 500)):
        tool = json.loads(runtime.tools[name].definition)
        assert len(dumps([tool["name"], tool["description"], tool["inputSchema"]])) < most
