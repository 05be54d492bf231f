"""Our views, and an app's that passes through us, in the official host library. It needs Node, npm and Chromium."""

import asyncio
from pathlib import Path

import pytest
from mcp.server.apps import Apps
from mcp.server.mcpserver import MCPServer
from playwright.async_api import expect

from tests.browser.conftest import browse, chromium  # noqa: F401
from tests.conformance.node import install, run
from tests.support.apps import install_app, manifest_for, serving
from tests.support.books import approved, untaxed
from tests.support.view_host import as_sent, show_view

EXT_APPS, BUNDLER = "@modelcontextprotocol/ext-apps@2.2.0", "esbuild@0.25.0"


async def bundled(name):
    """A script of this folder, with the library in it."""
    folder, esbuild = await install(EXT_APPS), await install(BUNDLER) / "node_modules/.bin/esbuild"
    await asyncio.to_thread((folder / name).write_text, Path(__file__).with_name(name).read_text())
    done = await run(esbuild, folder / name, "--bundle", "--minify", "--log-level=error")
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
async def host():
    return await bundled("bridge_host.mjs")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_our_own_views(owner, browse, host, mode):  # noqa: F811
    invoice, tab = await approved(owner, untaxed(1200)), await browse()
    async with owner.mcp(f"{owner.workspace.mcp_url}?tools=invoices", mode=mode) as client:
        view = await show_view(tab, client, "getInvoice", {"invoice_id": invoice["number"]}, host)
        await expect(view.locator("header")).to_have_text(f"Invoice {invoice['number']}Awaiting payment£1,200.00")
        await expect(view.locator("html")).to_have_css("color-scheme", "dark")
        await tab.wait_for_function("document.querySelector('iframe').offsetHeight > 200")
        assert await tab.evaluate("bridge.teardownResource({})") == {}
        view = await show_view(tab, client, "queryData", {"dataset": "sales_lines", "measures": ["net"]}, host)
        await expect(view.locator("td")).to_have_text(["1,200"])
    assert tab.problems == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_apps_view_reaches_its_own_tools_and_no_others(runtime, business, browse, host, mode):  # noqa: F811
    views, uri = Apps(), "ui://counter/view"
    views.add_html_resource(uri, f"<!doctype html><body><script>{await bundled('official_view.mjs')}</script>")

    @views.tool(resource_uri=uri)
    def double(number: int) -> int:
        """Double a number."""
        return 2 * number

    async with serving(runtime, MCPServer("counter", extensions=[views]).streamable_http_app()) as origin:
        slug, tab = await install_app(business, manifest_for(f"{origin}/mcp", {"double": "read"})), await browse()
        async with business.owner.mcp(mode=mode) as client:

            async def call_tool(params):
                return as_sent(await client.call_tool(params["name"], params["arguments"]))

            await tab.expose_function("callTool", call_tool)
            view = await show_view(tab, client, f"{slug}_double", {"number": 2}, host)
            await expect(view.locator("body")).to_have_text("4, 8, true")
