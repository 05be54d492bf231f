"""Views and the extension's own library: an app's `App` in our host, and every view in its `AppBridge`."""

import re

import pytest
from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from playwright.async_api import expect

from tests.browser.conftest import browse, chromium
from tests.conformance.node import install, run
from tests.support.apps import install_app, serving
from tests.support.books import approved, line
from tests.support.credits import grant
from tests.support.shipping_app import Shipping
from tests.support.view_host import as_sent, show_view

__all__ = ["browse", "chromium"]
_VIEW = """import { App, applyDocumentTheme, applyHostStyleVariables } from "@modelcontextprotocol/ext-apps";
const app = (window.app = new App({ name: "Panel", version: "1" }));
const show = (id) => (result) => (document.getElementById(id).textContent = result.content[0].text);
app.ontoolresult = show("status");
app.ontoolinput = ({ arguments: given }) => {
  app.callServerTool({ name: "refresh", arguments: given }).then(show("early"));
  document.querySelector("button").onclick = () =>
    app.callServerTool({ name: "buyLabel", arguments: { ...given, service: "Express" } }).then(show("status"));
};
app.connect().then(() => {
  applyDocumentTheme(app.getHostContext().theme ?? "light");
  applyHostStyleVariables(app.getHostContext().styles?.variables ?? {});
});"""
# It passes on whatever the view asks for, as the least careful host would.
_HOST = """import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
window.host = async (frame, { input, result }) => {
  const hostContext = { theme: "dark", locale: "en-GB" };
  window.bridge = new AppBridge(null, { name: "Host", version: "1" }, { serverTools: {} }, { hostContext });
  bridge.oncalltool = ({ name, arguments: sent }) => window.callTool(name, sent);
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  bridge.oninitialized = () => bridge.sendToolInput({ arguments: input }).then(() => bridge.sendToolResult(result));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
};"""


async def bundled(name, source):
    packages, bundler = await install("@modelcontextprotocol/ext-apps@2.2.0"), await install("esbuild@0.25.0")
    (entry := packages / f"{name}.mjs").write_text(source)
    done = await run(bundler / "node_modules/.bin/esbuild", entry, "--bundle", "--minify", "--log-level=error")
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
async def shipping(runtime, server, business):
    async with serving(runtime, app := Shipping()) as app.origin:
        body = '<p id="status"></p><p id="early"></p><button>Buy</button><div style="height: 200px"></div>'
        app.show(f'<!doctype html><body>{body}<script type="module">{await bundled("app_view", _VIEW)}</script>')
        await grant(business, 5)
        app.slug = await install_app(business, app.manifest())
        yield app


async def test_on_a_records_page(browse, owner, shipping):
    invoice = await approved(owner, line(100, 20))
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}")
    view = tab.frame_locator("app-view iframe")
    await expect(view.locator("p")).to_have_text(["0 labels bought"] * 2)
    await expect(tab.locator("app-view iframe")).to_have_css("height", re.compile(r"^3\d\dpx"))
    await view.get_by_role("button").click()
    await tab.get_by_role("button", name="Run for 5 credits").click()
    await expect(view.locator("#status")).to_have_text("Bought.")
    assert shipping.bought == [(str(invoice["invoice_id"]), "Express")]
    assert not tab.problems


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_in_another_host(browse, owner, shipping, mode):
    tab, host = await browse(), await bundled("app_host", _HOST)
    invoice = await approved(owner, line(1000, 20))
    shows_views = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
    async with owner.mcp(f"{owner.workspace.mcp_url}?tools=invoices", mode=mode, extensions=shows_views) as client:

        async def call_tool(name, arguments):
            return as_sent(await client.call_tool(name, arguments))

        await tab.expose_function("callTool", call_tool)
        view = await show_view(tab, client, f"{shipping.slug}_getShipment", {"invoice_id": "7"}, host)
        await expect(view.locator("p")).to_have_text(["0 labels bought"] * 2)
        refused = await tab.frames[1].evaluate("app.callServerTool({name: 'searchContacts'})")
        assert "only the tools of its own app" in refused["content"][0]["text"]

        view = await show_view(tab, client, "getInvoice", {"invoice_id": invoice["number"]}, host)
        await expect(view.locator("header")).to_have_text(f"Invoice {invoice['number']}Awaiting payment£1,200.00")
        await expect(view.locator("html")).to_have_css("color-scheme", "dark")
        await expect(tab.locator("iframe")).to_have_css("height", re.compile(r"^[2-4]\d\dpx"))
        assert await tab.evaluate("bridge.teardownResource({})") == {}
        view = await show_view(tab, client, "queryData", {"dataset": "sales_lines", "measures": ["net"]}, host)
        await expect(view.locator("td")).to_have_text(["1,000"])
    assert not tab.problems
