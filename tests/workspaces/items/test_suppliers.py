from tests.support.agent_controls import undo
from tests.support.business import D


async def contact(owner, name, **more):
    return (await owner.call("createContact", name=name, **more))["contact_id"]


def terms(item):
    return [(each["contact_name"], each["price"], each["currency"], each["preferred"]) for each in item["suppliers"]]


async def test_a_barcode_finds_one_item_and_fills_a_line(owner):
    oil = await owner.call("createItem", sku="OIL", name="Oil", barcode="5012345678900", category="Oils", sales_price=9)
    assert [each["sku"] for each in (await owner.call("searchItems", query="5012345678900"))["items"]] == ["OIL"]
    draft = await owner.call("createInvoice", type="sales_invoice", lines=[{"sku": "5012345678900"}])
    assert (draft["lines"][0]["sku"], oil["category"]) == ("OIL", "Oils")
    await owner.refused("conflict", "createItem", sku="TEA", name="Tea", barcode="5012345678900")
    await owner.call("updateItem", item_id=oil["item_id"], archived=True)
    await owner.call("createItem", sku="TEA", name="Tea", barcode="5012345678900")
    await owner.refused("conflict", "updateItem", item_id=oil["item_id"], archived=False)


async def test_suppliers_are_kept_undone_merged_and_price_an_order(owner):
    rossi, local = await contact(owner, "Rossi", currency="EUR"), await contact(owner, "Local")
    given = [{"contact_id": rossi, "supplier_code": "R-1", "price": "5.2", "pack_size": 12, "lead_days": 10}]
    made = await owner.call("createItem", sku="OIL", name="Oil", purchase_price=5, suppliers=given)
    assert terms(made) == [("Rossi", D("5.2"), "EUR", True)]
    both = await owner.call("saveItemSupplier", sku="OIL", contact_name="Local", price="4.9", preferred=True)
    assert terms(both) == [("Local", D("4.9"), "GBP", True), ("Rossi", D("5.2"), "EUR", False)]
    assert both["version"] == made["version"] + 1
    await owner.refused("invalid_input", "saveItemSupplier", sku="OIL", contact_id=rossi, currency="USD")
    await owner.refused("invalid_input", "updateItem", item_id="OIL", suppliers=given * 2)

    for supplier, price in ((rossi, D("5.2")), (local, D("4.9")), (await contact(owner, "Other"), 5)):
        order = await owner.call("createPurchaseOrder", contact_id=supplier, lines=[{"sku": "OIL"}])
        assert order["lines"][0]["unit_price"] == price

    left = await owner.call("saveItemSupplier", sku="OIL", contact_id=local, remove=True)
    assert left["suppliers"] == made["suppliers"]
    assert (await undo(owner, "saveItemSupplier"))["not_reversed"] == []
    assert (await owner.call("searchItems"))["items"][0]["suppliers"] == both["suppliers"]
    await owner.call("mergeContacts", contact_id=rossi, duplicate_id=local, confirm=True)
    assert (await owner.call("getItem", sku="OIL"))["suppliers"] == made["suppliers"]
