from playwright.async_api import expect

from tests.support.books import line
from tests.support.browser import check_page
from tests.support.gestures import press
from tests.support.invoicing import pdf_text
from tests.support.orders import order


async def test_a_deposit_is_billed_from_the_order_and_survives_the_editor(browse, owner):
    named = await order(owner, 1, lines=[line(100, 20)])
    tab = await browse(owner, f"/sales-orders/{named['order_id']}")
    here = tab.url

    async def save_in_editor(total):
        await tab.goto(f"{tab.url}/edit")
        await check_page(tab, f"deposit-editor-{total}")
        await press(tab, "Save and approve")
        await expect(tab.locator(".figure")).to_have_text(f"£{total}.00")

    await tab.get_by_label("More actions").click()
    await press(tab, "Invoice a deposit")
    await tab.get_by_label("Percentage of the order").fill("30")
    await check_page(tab, "deposit-dialog")
    await press(tab, "Draft the deposit")
    await expect(tab.get_by_text("Draft deposit invoice made.")).to_be_visible()
    await save_in_editor(36)
    assert "Pro-forma invoice" in pdf_text(await (await tab.request.get(f"{here}/pdf?pro_forma=true")).body())

    await tab.goto(here)
    await expect(tab.get_by_role("row", name="INV-0001")).to_contain_text("£30.00")
    await check_page(tab, "order-with-deposit")
    draft = await owner.call("invoiceSalesOrder", **named)
    await tab.goto(f"{owner.workspace.address}/invoices/{draft['invoice_id']}")
    await save_in_editor(84)
    await check_page(tab, "invoice-less-deposit")
