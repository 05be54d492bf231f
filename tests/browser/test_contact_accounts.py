from playwright.async_api import expect

from tests.support.books import approved, customer, draft, untaxed
from tests.support.browser import check_page


async def test_people_addresses_and_credit_on_the_contacts_page(browse, owner):
    acme = await customer(owner, account_code="ACM01", credit_limit=500)
    await approved(owner, untaxed(320), contact_id=acme)
    tab = await browse(owner, f"/contacts/{acme}/person")
    await tab.get_by_label("Name", exact=True).fill("Ann <b>Lee</b>")
    await tab.get_by_label("Email", exact=True).fill("ann@acme.example")
    await tab.get_by_role("checkbox", name="Accounts Gets").check()
    await check_page(tab, "contact-person")
    await tab.get_by_role("button", name="Add person").click()
    await tab.get_by_role("link", name="Add an address").click()
    await tab.get_by_label("Name", exact=True).fill("Dock Road unit")
    await tab.get_by_label("Street").fill("4 Dock Road")
    await check_page(tab, "contact-address")
    await tab.get_by_role("button", name="Add address").click()
    await tab.get_by_label("More actions").first.click()
    await tab.get_by_role("button", name="Put on stop").click()
    await tab.get_by_label("Reason").fill("Bounced cheque")
    await tab.get_by_role("dialog").get_by_role("button", name="Put on stop").click()
    await expect(tab.get_by_text("£180.00 available")).to_be_visible()
    await check_page(tab, "contact-account")

    await tab.get_by_role("link", name="Ann <b>Lee</b>").click()
    await tab.get_by_role("checkbox", name="Accounts Gets").uncheck()
    await tab.get_by_role("button", name="Save").click()
    await tab.get_by_role("link", name="Edit", exact=True).click()
    await tab.get_by_label("Credit limit").fill("")
    await check_page(tab, "contact-form")
    await tab.get_by_role("button", name="Save").click()
    await expect(tab.get_by_text("Contact saved.")).to_be_visible()
    contact = await owner.call("getContact", contact_id=acme)
    assert (contact["people"][0]["roles"], contact["credit_limit"], contact["on_stop"]) == ([], None, True)
    assert contact["addresses"][0]["is_default"]

    await tab.goto(tab.url.rpartition("/")[0] + "?only=on_stop")
    await expect(tab.get_by_role("link", name="Acme Ltd")).to_be_visible()
    await check_page(tab, "contacts-on-stop")
    invoice = await draft(owner, untaxed(5), contact_id=acme)
    await tab.goto(f"{tab.url.rpartition('/')[0]}/invoices/{invoice['invoice_id']}")
    await expect(tab.get_by_text("Acme Ltd is on stop.")).to_be_visible()
