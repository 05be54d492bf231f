import io

from playwright.async_api import expect
from pypdf import PdfReader

from tests.support.apps import publish_app, serving
from tests.support.browser import check_page
from tests.support.credits import move_clock, sell
from tests.support.metered_app import Reporter, metered_manifest, metered_server


async def test_agree_to_a_cap_reach_it_raise_it_and_get_a_refund(browse, runtime, business, owner, monkeypatch):
    await sell(business, 100)
    async with serving(runtime, metered_server()) as origin:
        manifest = metered_manifest(origin, meters={})
        await publish_app(runtime, manifest, owner.email)
        app = Reporter(business, slug := manifest["slug"])
        await owner.in_person.call("installApp", app=slug, background=True)
        paid = metered_manifest(origin, slug=slug, version="2.0.0", trial_days=1, monthly_credits=20)
        await publish_app(runtime, paid, owner.email)
    tab = await browse(owner, f"/apps/{slug}/upgrade")
    cap = tab.get_by_label("Usage cap, in credits a month")
    await expect(cap).to_have_value("500")
    await check_page(tab, "usage-upgrade")
    await cap.fill("10")
    await tab.get_by_role("button", name="Agree and upgrade").click()
    await expect(tab.get_by_text("Free trial until")).to_be_visible()
    await app.report(17, "trial")
    await tab.reload()
    await check_page(tab, "usage-manage")
    await cap.fill("12")
    await tab.get_by_role("button", name="Save cap").click()
    await expect(tab.get_by_text("8.5 of 12")).to_be_visible()

    move_clock(monkeypatch, hours=25)
    await app.report(24, "paid")
    billing = await browse(await business.member("billing_admin"), "/settings/billing/apps")
    await expect(billing.get_by_text("The cap is reached")).to_be_visible()
    await check_page(billing, "usage-caps")
    await billing.get_by_role("button", name="Change cap").click()
    await billing.get_by_label("Usage cap, in credits a month").fill("1,000")
    await billing.get_by_role("button", name="Save cap").click()
    await expect(billing.get_by_text("12 of 1,000")).to_be_visible()

    await tab.goto(f"{runtime.settings.url}/developers/earnings")
    await tab.get_by_role("link", name="Shop").click()
    await tab.get_by_role("link", name=business.workspace.slug, exact=True).click()
    await tab.get_by_role("button", name="Refund").click()
    await tab.get_by_label("Credits").fill("13")
    await tab.get_by_label("Reason").fill("<i>Doubled</i> orders")
    await tab.get_by_role("button", name="Refund now").click()
    await expect(tab.get_by_text("Only 12 credits of this charge can still be refunded.")).to_be_visible()
    await check_page(tab, "usage-refund")
    await tab.get_by_label("Credits").fill("4.5")
    await tab.get_by_role("button", name="Refund now").click()
    await expect(tab.get_by_text("4.5 refunded")).to_be_visible()
    await check_page(tab, "usage-charges")

    await billing.get_by_role("link", name="Statement", exact=True).click()
    await expect(billing.get_by_role("row", name="<i>Doubled</i> orders")).to_contain_text("+4.5")
    await expect(billing.get_by_role("link", name="Shop: Orders synced")).to_be_visible()
    await check_page(billing, "usage-statement")
    [page] = PdfReader(io.BytesIO(await (await billing.request.get(billing.url + ".pdf")).body())).pages
    assert all(words in page.extract_text() for words in ("Quantity", "Doubled"))
    await tab.goto(f"{business.workspace.address}/activity?tool=refundCharge")
    await expect(tab.get_by_text("Doubled")).to_be_visible()
    await check_page(tab, "usage-activity")

    await owner.in_person.call("uninstallApp", app=slug)
    await tab.goto(f"{business.workspace.address}/apps/{slug}")
    await expect(cap).to_have_value("1000")
    await expect(tab.get_by_text("has had this app's free trial")).to_be_visible()
    await check_page(tab, "usage-install")
