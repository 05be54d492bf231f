from tests.support.agent_controls import approve, held, on_preset
from tests.support.browser import signed_in
from tests.support.bulk import many_items
from tests.support.business import D, open_business
from tests.support.imports import file_of, undo
from tests.workspaces.imports.test_updates import differences

ITEMS = """SKU,Name,Category,Barcode,Price,Supplier,Supplier code,Supplier price,Supplier currency,Pack size,Lead time
OIL,Oil,Oils,5012345678900,12,Rossi,R-1,5.20,EUR,12,10
TEA,Tea,Teas,0012345678905,3,,,,,,
JAM,Jam,,,4,Rossi,TEA,1.00,EUR,6,
NUT,Nuts,,,2,Nobody,,,,,
"""


async def stocked(owner, text=ITEMS):
    await owner.call("createContact", name="Rossi")
    return await owner.call("importRecords", type="items", confirm=True, **file_of(text))


async def items(owner):
    found = (await owner.call("searchItems"))["items"]
    terms = ("contact_name", "supplier_code", "price", "currency", "pack_size", "lead_days", "preferred")
    return {
        item["sku"]: (item["category"], item["barcode"], *(each[name] for each in item["suppliers"] for name in terms))
        for item in found
    }


async def exported(owner, name):
    async with signed_in(owner) as client:
        answer = await client.get(f"/export/{name}.csv")
    assert "csv" in answer.headers["content-type"], answer.text[-1500:]
    return file_of(answer.content)


async def test_items_suppliers_and_price_lists_go_out_and_come_back(server, business, owner):
    assert "row 5" in (await stocked(owner))["warnings"][0]
    before = await items(owner)
    assert before["OIL"] == ("Oils", "5012345678900", "Rossi", "R-1", D("5.2"), "EUR", 12, 10, True)
    twice = await owner.call("importRecords", type="items", **file_of("SKU,EAN\nA,5012345678900\nB,7\nC,7\n"))
    assert [each["row"] for each in twice["problems"]] == [2, 4]
    prices = [{"discount_percent": 10}, {"category": "Oils", "price": 8, "date_to": "2190-01-31"}]
    prices += [{"sku": "OIL", "price": "7.5", "min_quantity": 60}]
    made = await owner.call("savePriceList", name="Cafes", currency="EUR", valid_until="2191-01-01", prices=prices)
    files = {name: await exported(owner, name) for name in ("items", "item-suppliers", "prices")}

    other = (await open_business(business.runtime)).owner
    await other.call("createContact", name="Rossi")
    await other.call("importRecords", type="items", confirm=True, **files["items"])
    assert await items(other) == before
    preview = await other.call("importPrices", **files["prices"])
    await other.call("importPrices", confirm=True, differences_digest=preview["differences_digest"], **files["prices"])
    copy = await other.call("getPriceList", price_list_id="Cafes")
    for each in (made, copy):
        each["prices"] = [price | {"item_id": None} for price in each["prices"]]
    assert [copy[name] == made[name] for name in ("prices", "currency", "valid_until")] == [True] * 3

    await other.call("saveItemSupplier", sku="OIL", contact_name="Rossi", price=1)
    for tool, name, more in (
        ("importRecords", "items", {"type": "items", "update_known": True}),
        ("importSupplierPrices", "item-suppliers", {}),
    ):
        assert differences(await other.call(tool, **files[name], **more)) == {"OIL": {"supplier_price": ("1", "5.2")}}
    wrong = file_of("SKU,Price,Discount\nNONE,1,\n,2,\nOIL,1,5\nTEA,,0.1\n")
    assert [each["row"] for each in (await other.call("importPrices", name="Cafes", **wrong))["problems"]] == [
        2,
        3,
        4,
        5,
    ]
    changed = await other.call("importPrices", name="cafes", confirm=True, **file_of("SKU,Price\nTEA,2.50\n"))
    await undo(other, changed)
    assert (await other.call("getPriceList", price_list_id="Cafes"))["price_count"] == 3


async def test_a_suppliers_list_is_previewed_changes_known_items_only_and_is_undone(owner):
    await stocked(owner)
    before = await items(owner)
    text = "Code;EAN;Price (EUR);Case price;Pack\nr-1;;5,60;;\nR-7;12345678905;;10,00;8\nR-9;;POA;;\nTEA;;1,10;;\n"
    file = file_of(text) | {"contact_name": "Rossi"}
    # Their code for jam is our SKU for tea.
    assert [each["row"] for each in (await owner.call("importSupplierPrices", **file))["problems"]] == [5]
    await owner.refused("invalid_input", "importSupplierPrices", **file, confirm=True)
    file["skip_rows"] = [5]
    preview = await owner.call("importSupplierPrices", **file)
    assert differences(preview)["OIL"] == {"supplier_price": ("5.2", "5.6")}
    assert [each["row"] for each in preview["left_out"]] == [4, 5]
    assert await items(owner) == before
    assert (await owner.call("importSupplierPrices", **file, currency="GBP"))["problem_count"] == 1

    await owner.refused("conflict", "importSupplierPrices", **file, confirm=True, differences_digest="stale")
    file |= {"confirm": True, "differences_digest": preview["differences_digest"]}
    done = await owner.call("importSupplierPrices", **file)
    after = await items(owner)
    assert (done["added"], done["updated"], after.keys()) == (0, 2, before.keys())
    assert after["TEA"][2:] == ("Rossi", "R-7", D("1.25"), "EUR", 8, None, True)
    await undo(owner, done)
    assert await items(owner) == before


async def test_an_agents_limit_counts_every_item_that_it_reprices(business, owner):
    await stocked(owner)
    await many_items(owner, 4)
    everything = await owner.call("savePriceList", name="All", prices=[{"discount_percent": 5}])
    contact_id = (await owner.call("createContact", name="Cafe"))["contact_id"]
    agent = await on_preset(owner, "cautious")
    await held(agent, "savePriceList", name="Free", prices=[{"discount_percent": 100}])
    await held(agent, "savePriceList", price_list_id="All", archived=True)
    await held(agent, "createContact", name="Friend", price_list_id=everything["price_list_id"])
    given = await held(agent, "updateContact", contact_id=contact_id, price_list_id="All")
    await agent.call("savePriceList", name="Few", prices=[{"category": "oils", "price": 9}, {"sku": "TEA", "price": 2}])
    await agent.call("updateItem", item_id="NUT", category="Oils")
    await agent.call("saveItemSupplier", sku="OIL", contact_name="Rossi", lead_days=3)
    three = file_of("Our SKU,Their code,Price\nOIL,R-1,6\nJAM,TEA,1.5\nNUT,N,1\n") | {"contact_name": "Rossi"}
    loading = await held(agent, "importSupplierPrices", confirm=True, **three)
    for approval_id in (given, loading):
        await approve(business, approval_id)
    assert (await items(owner))["OIL"][4] == 6
    assert (await owner.call("getContact", contact_id=contact_id))["price_list_id"] == everything["price_list_id"]
