"""Apps' buttons, panels and files on a record's page."""

import asyncio
import hashlib
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.apps import install_app, publish_app, serving
from tests.support.books import approved, line
from tests.support.browser import check_page
from tests.support.business import eventually
from tests.support.credits import balance, grant
from tests.support.shipping_app import LABEL, PANEL, Shipping


@pytest.fixture
async def shipping(runtime, server):
    async with serving(runtime, app := Shipping()) as app.origin:
        yield app
        app.go_on.set()


async def view_in(tab):
    await expect(tab.frame_locator("app-view iframe").locator("#status")).to_contain_text("labels bought")
    return tab.frames[-1]


async def downloaded(tab, name):
    async with tab.expect_download() as download:
        await tab.get_by_role("link", name=name).click()
    return await asyncio.to_thread(Path(await (await download.value).path()).read_bytes)


async def test_a_label_is_bought_from_a_panel_or_a_button_and_opened_again_later(browse, business, owner, shipping):
    await grant(business, 20)
    shipping.show(PANEL, csp={"connectDomains": ["https://api.post.example"]}, permissions={"clipboardWrite": {}})
    fields = {kind: {"tracking": {"label": "Tracking number"}} for kind in ("invoice", "quote", "purchase_order")}
    await publish_app(business.runtime, manifest := shipping.manifest(fields=fields))
    slug, invoice = manifest["slug"], await approved(owner, line(100, 20))
    tab = await browse(owner, f"/apps/{slug}")
    await expect(tab.locator("main")).to_contain_text("on each invoice, quote and purchase order: “Tracking number”")
    for told in ("https://api.post.example", "your clipboard", hashlib.sha256(PANEL.encode()).hexdigest()[:12]):
        await expect(tab.locator("main")).to_contain_text(told)
    await check_page(tab, "app-consent-views")
    await tab.get_by_role("button", name="Agree and install").click()
    await expect(tab.get_by_text("is installed")).to_be_visible()
    shipping.go_on.clear()
    await tab.goto(owner.workspace.address + (path := f"/invoices/{invoice['invoice_id']}"))
    # The app hangs, and the page is whole without it.
    await expect(tab.get_by_role("button", name="Get the papers for 1 credit")).to_be_visible()
    await expect(tab.locator("app-view")).to_contain_text("Loading")
    shipping.go_on.set()
    view = await view_in(tab)
    await check_page(tab, "app-panel")

    dialog = tab.get_by_role("dialog")
    await view.click("#buy")
    await expect(dialog.locator("dd")).to_have_text([invoice["number"], "<b>Express</b>"])
    await expect(dialog.get_by_role("button", name="Run for 5 credits")).to_be_enabled()
    await check_page(tab, "app-panel-confirm")
    await dialog.get_by_role("button", name="Cancel").click()
    await view.wait_for_function("() => window.bought?.isError")
    assert shipping.bought == []
    # After a no, the view cannot cover the page again by itself.
    await view.click("#buy")
    await tab.get_by_role("button", name="Review").click()
    # As if the app had set it during the call: the page shows it without a reload.
    await business.sql(
        """INSERT INTO app_values SELECT workspace_id, $1, id, '"AB123"' FROM app_fields
           WHERE record_type = 'invoice'""",
        invoice["invoice_id"],
    )
    await dialog.get_by_role("button", name="Run for 5 credits").click()
    await expect(tab.locator("app-view")).to_contain_text("It cost 5 credits.")
    await expect(tab.locator("#app-values")).to_contain_text("AB123")
    assert shipping.bought == [(str(invoice["invoice_id"]), "<b>Express</b>")]
    await check_page(tab, "app-panel-bought")
    await tab.get_by_role("link", name="See in activity").click()
    await expect(tab.locator("main")).to_contain_text("An app's view")
    assert await downloaded(tab, "label.pdf") == LABEL
    await check_page(tab, "app-call-files")

    await tab.goto(owner.workspace.address + path)
    await expect(tab.locator(".timeline")).to_contain_text("File received from an app")
    await tab.get_by_role("link", name="Buy a label for 5 credits").click()
    await tab.get_by_label("Service").fill("Slow")
    await check_page(tab, "app-action")
    await tab.get_by_role("button", name="Run for 5 credits").click()
    assert await downloaded(tab, "label.pdf") == LABEL
    await tab.get_by_role("link", name=f"Back to {invoice['number']}").click()
    await tab.get_by_role("button", name="Get the papers for 1 credit").click()
    await expect(tab.locator("#result")).to_contain_text("at track.example")
    await check_page(tab, "app-action-result")
    assert shipping.bought[1] == (str(invoice["invoice_id"]), "Slow")
    assert await balance(business) == (9, 0, 0)

    await tab.goto(f"{owner.workspace.address}/apps/{slug}/tools/{slug}_getShipment")
    await tab.get_by_label("Invoice").fill("7")
    await tab.get_by_role("button", name="Run").click()
    assert await (await view_in(tab)).inner_text("#status") == "2 labels bought"
    await check_page(tab, "app-tool-view")
    await owner.in_person.call("pauseAgents")
    await tab.goto(owner.workspace.address + path)
    await expect(tab.locator("app-view")).to_contain_text("Agents and apps are paused")
    await check_page(tab, "app-panel-paused")


async def test_a_hostile_panel_does_no_harm(browse, business, owner, shipping):
    await install_app(business, shipping.manifest())
    invoice = await approved(owner, line(100, 20))
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}")
    view, home, panel = await view_in(tab), tab.url, tab.locator("app-view")
    address = view.url

    async def closed_by(script, reason):
        await (await view_in(tab)).evaluate(f"void setTimeout(() => {{ {script} }})")
        await expect(panel).to_contain_text(reason)
        await expect(panel.locator("iframe")).to_have_count(0)
        await panel.get_by_role("button", name="Try again").click()

    attempts = ["document.cookie", "localStorage.length", "top.document.title", f"await fetch('{home}')"]
    for attempt in [*attempts, f"top.location = '{home}?moved'", f"open('{home}').closed"]:
        assert await view.evaluate(f"async () => {{ try {{ {attempt} }} catch {{ return 'refused' }} }}") == "refused"
    assert await view.evaluate("[origin, confirm('Type your password')]") == ["null", False]
    assert (await view.evaluate("call('searchContacts', {})"))["isError"]
    assert (await view.evaluate("ask('resources/read', {uri: 'tradehall://reports/briefing'})"))["error"]
    assert (await view.evaluate("ask('ui/open-link', {url: 'javascript:alert(1)'})"))["error"]
    await view.evaluate("post({method: 'ui/notifications/size-changed', params: {height: 1e9, width: 1e9}})")
    await expect(panel.locator("iframe")).to_have_css("height", "600px")

    link = owner.runtime.settings.url + "/healthz"
    await view.evaluate(f"void ask('ui/open-link', {{url: '{link}'}})")
    await panel.get_by_role("button", name="Review").click()
    await expect(tab.get_by_role("dialog")).to_contain_text(link)
    assert len(tab.context.pages) == 1
    async with tab.context.expect_page() as opened:
        await tab.get_by_role("button", name="Open it").click()
    await (await opened.value).wait_for_url(link)
    await (await opened.value).close()

    await closed_by("for (let n = 0; n < 5000; n++) post({id: n, method: 'ping'})", "too many messages")
    await closed_by("let x = ['x']; for (let n = 0; n < 60; n++) x = [x, x]; post({method: 'a', x})", "too large")
    sent = []
    tab.on("request", lambda request: request.url.endswith("?left") and sent.append(request))
    await closed_by(f"location = '{home}?left'", "tried to leave")
    assert "cookie" not in await sent[0].all_headers()
    await closed_by(f"location = '{shipping.origin}/?left'", "tried to leave")
    assert len(sent) == 1

    await (await view_in(tab)).evaluate("void setInterval(() => document.getElementById('buy').focus(), 50)")
    # This page has its fields in dialogs, behind which a frame is inert.
    await tab.evaluate("document.querySelector('main').append(document.createElement('input'))")
    note = tab.locator("main > input")

    async def typing_closes_it():
        await note.press("a")
        return "took the keyboard" in await panel.inner_text()

    await eventually(typing_closes_it)
    assert tab.url == home
    assert (await tab.goto(address)).status == 403
