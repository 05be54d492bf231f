from playwright.async_api import expect

from tests.browser.test_stock import pick
from tests.support.books import approved, customer, trial_balance, untaxed
from tests.support.browser import check_page
from tests.support.gestures import press
from tests.support.stock import receive, ship


async def test_what_is_low_is_ordered_its_bill_compared_and_its_freight_added(browse, business, owner):
    potter, carrier = await customer(owner, "Potter & Kiln"), await customer(owner, "Swift Freight")
    terms = {"contact_id": potter, "price": 4, "pack_size": 12, "lead_days": 10}
    taxed = {"purchase_tax_type": "standard", "reorder_level": 10}
    await owner.call("createItem", sku="MUG", name="Enamel mug", reorder_quantity=40, suppliers=[terms], **taxed)
    await owner.call("createItem", sku="JUG", name="Milk jug", **taxed)
    await receive(owner, 30, 4)
    await ship(owner, 18)
    tab = await browse(owner, "/purchase-orders")
    await tab.get_by_role("link", name="Reorder").click()
    await expect(tab.get_by_role("group", name="MUG").get_by_label("Quantity")).to_have_value("48")
    await check_page(tab, "reorder")
    await tab.get_by_role("group", name="MUG").get_by_label("Quantity").fill("60")
    await pick(tab, "Supplier", "pott")
    await tab.get_by_role("group", name="JUG").get_by_label("Quantity").fill("10")
    await press(tab, "Make the orders")
    await expect(tab.get_by_text("Say what one JUG costs in GBP.")).to_be_visible()
    await tab.get_by_role("group", name="JUG").get_by_label("Price").fill("6")
    await press(tab, "Make the orders")
    await expect(tab.get_by_text("Made PO-0001.")).to_be_visible()

    receipt = await owner.call("receiveStock", order_id="PO-0001", sku="MUG", quantity=48)
    bill = (await owner.call("billPurchaseOrder", order_id="PO-0001"))["invoice_id"]
    await owner.call("updateInvoice", invoice_id=bill, change_lines=[{"line": 1, "unit_price": 4.25}])
    tab = await browse(owner, f"/invoices/{bill}")
    await expect(tab.get_by_role("group", name="Comparison")).to_contain_text("£15.00 more in all")
    await check_page(tab, "bill-comparison")

    await ship(owner, 15)
    tab = await browse(owner, f"/stock/moves?movement_id={receipt['movement_id']}")
    await tab.get_by_role("link", name="Add freight or duty").click()
    await tab.get_by_label("Amount in GBP").fill("50")
    await check_page(tab, "landed-cost-form")
    await press(tab, "Add landed cost")
    await approved(owner, untaxed(60), type="purchase_invoice", contact_id=carrier)
    await press(tab, "Choose its bill")
    await pick(tab, "Bill", "swift")
    await tab.get_by_label("Amount in GBP").fill("60")
    await press(tab, "Save")
    await expect(tab.locator(".stats")).to_contain_text("£15.00")
    await check_page(tab, "landed-cost")
    assert "purchases" not in await trial_balance(business)
