"""Price lists and suppliers, as a person works on them."""

from playwright.async_api import expect

from tests.support.browser import check_page
from tests.support.gestures import pick, press


async def test_a_price_list_is_made_given_and_followed_by_the_editor(browse, owner):
    await owner.call("createItem", sku="OIL", name="Olive oil", sales_price=10, sales_tax_type="standard")
    await owner.call("createContact", name="Corner Cafe")
    tab = await browse(owner, "/price-lists")
    dialog = tab.locator("dialog[open]")
    await press(tab, "New price list")
    await dialog.get_by_label("Name").fill("Cafes")
    await press(tab, "Add price list")
    await press(tab, "Add a price")
    await pick(tab, "Item", "OIL")
    await dialog.get_by_label("Fixed price").fill("9")
    await dialog.get_by_label("From quantity").fill("60")
    await press(tab, "Add price")
    await expect(tab.get_by_role("cell", name="£9.00")).to_be_visible()
    await press(tab, "Add a customer")
    await pick(tab, "Customer", "Corner")
    await press(tab, "Add customer")
    await expect(tab.get_by_role("link", name="Corner Cafe")).to_be_visible()
    await check_page(tab, "price-list")

    home = tab.url.partition("/price-lists")[0]
    await tab.goto(f"{home}/invoices/new")
    await pick(tab, "Customer", "Corner")
    await pick(tab, "Item", "OIL")
    quantity, price = (tab.get_by_label(name, exact=True) for name in ("Quantity", "Price"))
    await quantity.fill("80")
    await expect(price).to_have_attribute("placeholder", "9")
    await check_page(tab, "editor-with-a-list-price")
    await press(tab, "Save draft")
    await expect(tab.get_by_text("Price list: Cafes, 60 or more")).to_be_visible()
    await tab.get_by_role("link", name="Edit", exact=True).click()
    await expect(price).to_have_value("9")
    await quantity.fill("50")
    await expect(tab.locator("td.amount")).to_have_text("£500.00")
    await price.fill("9.50")
    await quantity.fill("100")
    await expect(tab.locator("td.amount")).to_have_text("£950.00")
    await expect(tab.get_by_text("Typed price")).to_be_visible()


async def test_a_supplier_is_added_and_their_new_prices_are_loaded(browse, owner):
    item = await owner.call("createItem", sku="OIL", name="Olive oil", category="Oils", barcode="5012345678900")
    await owner.call("createContact", name="Rossi", currency="EUR")
    await owner.call("savePriceList", name="Cafes", prices=[{"category": "Oils", "discount_percent": 10}])
    tab = await browse(owner, f"/items/{item['item_id']}")
    await press(tab, "Add a supplier")
    await pick(tab, "Supplier", "Ross")
    await tab.get_by_label("Their code").fill("R-1")
    await tab.get_by_label("Price", exact=True).fill("5.20")
    await press(tab, "Save supplier")
    await expect(tab.get_by_role("cell", name="€5.20")).to_be_visible()
    await check_page(tab, "item-with-suppliers")

    await tab.goto(tab.url.partition("/items")[0] + "/settings/import?kind=supplier_prices")
    file = {"name": "rossi.csv", "mimeType": "text/csv", "buffer": b"Code,Price\nR-1,5.60\nR-2,3.10\n"}
    await tab.get_by_label("File", exact=True).set_input_files(file)
    await press(tab, "Preview")
    await expect(tab.get_by_text("Choose the supplier")).to_be_visible()
    await pick(tab, "Supplier", "Ross")
    await press(tab, "Preview again")
    await expect(tab.get_by_role("cell", name="5.6", exact=True)).to_be_visible()
    await check_page(tab, "supplier-prices-preview")
    await tab.get_by_role("button", name="update 1 supplier price").click()
    await expect(tab.get_by_text("Updated", exact=True)).to_be_visible()
    assert str((await owner.call("getItem", sku="OIL"))["suppliers"][0]["price"]) == "5.6"
