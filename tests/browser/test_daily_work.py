"""The dashboard, the search, the activity and the company's settings, in a browser."""

from io import BytesIO

from PIL import Image
from playwright.async_api import expect

from tests.support.accounts import last_link, mail_to, new_address
from tests.support.books import approved, customer, line
from tests.support.business import eventually
from tests.support.gestures import MARKUP, press, set_up_account, stays_text


async def test_from_signing_up_to_a_paid_invoice(browse, runtime):
    founder, bookkeeper = new_address(), new_address()
    tab = await browse(path="/sign-up")
    await tab.get_by_label("Email").fill(founder)
    await press(tab, "Continue")
    await expect(tab.get_by_role("heading")).to_have_text("Check your email")
    await set_up_account(tab, await last_link(runtime, founder), "The founder")
    await tab.get_by_label("Business name").fill(founder.partition("@")[0])
    await tab.get_by_label("Country").select_option("GB")
    await press(tab, "Create workspace")
    await expect(tab.get_by_text("0 of 4 done")).to_be_visible()
    await stays_text(tab, "dashboard-new")
    home = tab.url
    await tab.goto(home + "/settings/team")
    await press(tab, "Invite someone")
    await tab.get_by_label("Email").fill(bookkeeper)
    await tab.get_by_role("dialog").get_by_label("Bookkeeper").check()
    await press(tab, "Send invitation")
    await eventually(lambda: mail_to(runtime, bookkeeper))

    theirs = await browse()
    await set_up_account(theirs, await last_link(runtime, bookkeeper), "The bookkeeper")
    await press(theirs, "Join the workspace")
    await theirs.get_by_role("link", name="Add a customer").click()
    await theirs.get_by_label("Name", exact=True).fill("Acme Ltd")
    await press(theirs, "Add contact")
    await theirs.get_by_role("link", name="New invoice").click()
    await theirs.get_by_label("Description").fill("Design work")
    await theirs.get_by_label("Price", exact=True).fill("400")
    await press(theirs, "Save draft")
    await expect(theirs.get_by_text("This draft is ready")).to_be_visible()
    await expect(theirs.get_by_role("button", name="Approve")).to_have_count(0)

    await tab.goto(home)
    await tab.get_by_role("link", name="1 draft invoice waits").click()
    await tab.get_by_role("link", name="DRAFT-").click()
    await press(tab, "Approve")
    await press(tab, "Record payment")
    await press(tab, "Record")
    await expect(tab.locator(".page-header .badge")).to_have_text("Paid")
    await expect(tab.locator(".timeline")).to_contain_text("The bookkeeper")
    await tab.goto(home)
    await expect(tab.locator(".stat", has_text="Cash")).to_contain_text("£480.00")
    await expect(tab.get_by_text("2 of 4 done")).to_be_visible()


async def test_the_search_leads_to_a_record_and_its_timeline_to_the_trail(browse, owner):
    contact = await customer(owner, MARKUP)
    invoice = await approved(owner, line(400, 20), contact_id=contact, invoice_date="2026-03-02")
    await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=100)
    await owner.refused("conflict", "approveInvoice", invoice_id=invoice["invoice_id"])
    tab = await browse(owner, "/")
    await stays_text(tab, "dashboard")
    await tab.keyboard.press("Control+k")
    await tab.keyboard.type("sons")
    await expect(tab.get_by_role("option")).to_contain_text([MARKUP, "INV-0001"])
    await stays_text(tab, "search")
    await tab.keyboard.press("ArrowDown")
    await tab.keyboard.press("Enter")
    await tab.get_by_role("link", name="Invoice approved").click()
    await expect(tab.locator(".page-header")).to_contain_text(f"approved invoice INV-0001 for {MARKUP}")
    await stays_text(tab, "activity-entry")
    await tab.locator("main").get_by_role("link", name="Activity").click()
    await stays_text(tab, "activity")
    await tab.get_by_label("Outcome").select_option("refused")
    await expect(tab.locator("tbody tr")).to_contain_text(["was refused “Approve invoice”"])
    await expect(tab.locator("tbody tr")).to_have_count(1)


async def test_the_company_settings(browse, owner):
    tab = await browse(owner, "/settings/company")
    await tab.get_by_label("Business name").fill(MARKUP)
    await press(tab, "Save")
    await expect(tab.get_by_role("status")).to_contain_text("Saved")
    Image.new("RGB", (900, 300), "teal").save(upload := BytesIO(), "JPEG")
    await tab.get_by_label("Image").set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": upload.getvalue()}
    )
    await press(tab, "Upload")
    await expect(tab.get_by_alt_text("The logo")).to_have_js_property("naturalWidth", 600)
    await stays_text(tab, "company")

    await tab.get_by_role("link", name="Tax types").click()
    await press(tab, "New tax type")
    await tab.get_by_role("dialog").get_by_label("Name").fill(MARKUP)
    await tab.get_by_role("dialog").get_by_label("Rate").fill("12.5")
    await press(tab, "Add tax type")
    await tab.get_by_label(f"Actions for {MARKUP}").click()
    await press(tab, "Edit")
    await tab.get_by_role("dialog").get_by_label("Rate").fill("13")
    await press(tab, "Save")
    await expect(tab.get_by_role("row", name=MARKUP)).to_contain_text("13%")
    await stays_text(tab, "tax-types")

    await tab.get_by_role("link", name="Numbering").click()
    await press(tab, "Edit invoices")
    await tab.get_by_role("dialog").get_by_label("First number").fill("501")
    await press(tab, "Save")
    await expect(tab.get_by_role("cell", name="INV-0501")).to_be_visible()
    await stays_text(tab, "numbering")


async def test_an_owners_sidebar_fits_a_laptop_and_a_phone_can_search(browse, owner):
    tab = await browse(owner, "/")
    await tab.set_viewport_size({"width": 1280, "height": 700})
    for link in await tab.get_by_role("navigation", name="Main").get_by_role("link").all():
        await expect(link).to_be_in_viewport(ratio=1)
    await tab.set_viewport_size({"width": 390, "height": 700})
    await tab.get_by_role("button", name="Search").click()
    await expect(tab.get_by_role("combobox", name="Go to")).to_be_focused()
