"""An app's view that is built with the extension's own `App` class: in our host, and in its own `AppBridge`."""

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
window.host = async ([html, given, result]) => {
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts" });
  document.body.append(frame);
  const bridge = new AppBridge(null, { name: "Host", version: "1" }, { serverTools: {} });
  bridge.oncalltool = ({ name, arguments: sent }) => window.callTool(name, sent);
  bridge.oninitialized = () => bridge.sendToolInput({ arguments: given }).then(() => bridge.sendToolResult(result));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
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


async def test_in_another_host(browse, owner, shipping):
    tab, name, given = await browse(), f"{shipping.slug}_getShipment", {"invoice_id": "7"}
    async with owner.mcp(extensions=[advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]) as client:

        async def call_tool(name, arguments):
            return (await client.call_tool(name, arguments)).model_dump(mode="json", by_alias=True, exclude_none=True)

        [tool] = [tool for tool in (await client.list_tools()).tools if tool.name == name]
        [resource] = (await client.read_resource(tool.meta["ui"]["resourceUri"])).contents
        await tab.expose_function("callTool", call_tool)
        await tab.add_script_tag(content=await bundled("app_host", _HOST))
        await tab.evaluate("given => host(given)", [resource.text, given, await call_tool(name, given)])
        await expect(tab.frame_locator("iframe").locator("p")).to_have_text(["0 labels bought"] * 2)
        refused = await tab.frames[1].evaluate("app.callServerTool({name: 'searchContacts'})")
        assert "only the tools of its own app" in refused["content"][0]["text"]
    assert not tab.problems
