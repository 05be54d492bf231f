from playwright.async_api import expect

from tests.support.books import approved, line
from tests.support.browser import check_page


async def test_sending_a_file_and_seeing_it_in_the_history(browse, owner):
    invoice = await approved(owner, line(100, 20))
    await owner.call("attachFile", record_id=invoice["contact_id"], filename="terms.txt", content_base64="UGFpZA==")
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}")
    await tab.get_by_role("button", name="Send", exact=True).click()
    await tab.locator("#send").get_by_label("terms.txt").check()
    await check_page(tab, "send-dialog")
    await tab.get_by_role("button", name="Send email").click()
    await expect(tab.get_by_role("heading", name="Emails")).to_be_visible()
    await tab.goto(f"{owner.workspace.address}/contacts/{invoice['contact_id']}/emails")
    await expect(tab.get_by_text("with terms.txt")).to_be_visible()
    await check_page(tab, "contact-emails")
    await tab.goto(f"{owner.workspace.address}/settings/email-templates")
    await check_page(tab, "email-templates")
