from playwright.async_api import expect

from tests.support.books import approved, customer, line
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


async def test_accepting_a_quote_on_its_link(browse, owner):
    quote = await owner.call("saveQuote", contact_id=await customer(owner), lines=[line(100, 20)], status="sent")
    tab = await browse(owner, f"/quotes/{quote['quote_id']}/link")
    await tab.get_by_role("button", name="Make a link").click()
    await expect(tab.get_by_text("Not opened yet.")).to_be_visible()
    await check_page(tab, "quote-link")
    await tab.context.clear_cookies()
    await tab.goto((await owner.in_person.call("getQuoteLink", quote_id=quote["quote_id"]))["url"])
    await check_page(tab, "offer")
    await tab.get_by_role("button", name="Accept", exact=True).click()
    await tab.get_by_role("button", name="Accept the quote").click()
    await expect(tab.get_by_text("This quote has been accepted.")).to_be_visible()
