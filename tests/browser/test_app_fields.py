"""An app's values on a record's page, in its list and in the settings."""

from playwright.async_api import expect

from tests.marketplace.sample import Sample
from tests.marketplace.shipper import VALUES, Shipper
from tests.support.apps import serving
from tests.support.books import approved, line
from tests.support.browser import check_page
from tests.support.extras import define


async def test_they_are_shown_as_the_apps_and_no_form_has_them(runtime, business, owner, browse):
    await define(owner, "invoice", "rep")
    sale, sample = await approved(owner, line(100, 20), custom={"rep": "Ann"}), Sample()
    async with serving(runtime, sample) as sample.origin:
        app = await Shipper.installed(business, sample)
        await app.set(sale["invoice_id"], **VALUES)
    tab, address = await browse(owner), business.workspace.address

    await tab.goto(f"{address}/invoices/{sale['invoice_id']}")
    kept = tab.locator("section").filter(has=tab.get_by_role("heading", name="Shipper")).last
    await expect(kept).to_contain_text("<b>AB123</b>")
    await expect(kept.get_by_role("link", name="track.example.com")).to_have_attribute("href", VALUES["link"])
    await expect(tab.locator(".timeline li").first).to_contain_text("Shipper (app)")
    await check_page(tab, "app-fields-record")
    await tab.get_by_role("button", name="Change tags and custom fields").click()
    await expect(tab.get_by_role("dialog").get_by_label("Tracking number")).to_have_count(0)
    await tab.get_by_label("Sales rep").fill("Bo")
    await tab.get_by_role("button", name="Save", exact=True).click()
    await expect(tab.locator("dl").filter(has_text="Sales rep")).to_contain_text("Bo")
    await expect(kept).to_contain_text("Express")

    await tab.goto(f"{address}/invoices?filter=custom.{app.slug}.service:eq:Express")
    await expect(tab.get_by_role("link", name="Service (Shipper) is Express")).to_be_visible()
    await expect(tab.get_by_role("row").get_by_role("link", name="track.example.com")).to_be_visible()
    await check_page(tab, "app-fields-list")
    await tab.goto(f"{address}/settings/custom-fields")
    await expect(tab.get_by_role("row").filter(has_text="Tracking number")).to_have_count(2)
    await check_page(tab, "app-fields-settings")
    await tab.goto(f"{address}/activity")
    await check_page(tab, "app-fields-activity")
