"""Views of the MCP Apps extension: frozen at publishing, and passed through our MCP endpoint."""

import hashlib
from uuid import UUID

import pytest
from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.shared.exceptions import MCPError

from services.base.refusals import InvalidInput
from tests.support.agent_controls import approve
from tests.support.apps import install_app, publish_app, serving
from tests.support.shipping_app import PANEL, Shipping

HOST = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
INVOICE = {"invoice_id": "7"}


@pytest.fixture(scope="module")
async def shipping_server(runtime, server):
    async with serving(runtime, app := Shipping()) as app.origin:
        yield app


@pytest.fixture
def shipping(shipping_server):
    shipping_server.reset()
    return shipping_server


async def ui_of(client):
    return {tool.name: tool.meta["ui"] for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize(("era", "mode"), [("modern", "legacy"), ("legacy", "auto")])
async def test_a_view_is_frozen_and_reaches_only_those_who_may_use_its_tool(business, owner, shipping, era, mode):
    html, csp = "<!doctype html><p>Parcel ✓</p>", {"connectDomains": ["https://*.post.example"]}
    shipping.show(html, csp=csp, permissions={"camera": {}}, domain="bank.example")
    slug = await install_app(business, manifest := shipping.manifest(era))
    shipping.show("<p>Changed since</p>", csp={"connectDomains": ["https://other.example"]})
    async with owner.mcp(mode=mode) as client:
        listed = await ui_of(client)
        uri = listed[f"{slug}_getShipment"]["resourceUri"]
        assert uri.startswith(f"ui://apps/{slug}/")
        assert f"{slug}_refresh" not in listed
        assert [name for name, ui in listed.items() if ui["visibility"] != ["model"]] == ["callFromView"]
        assert uri in [str(each.uri) for each in (await client.list_resources()).resources]
        [view] = (await client.read_resource(uri)).contents
        assert (view.text, view.mime_type) == (html, APP_MIME_TYPE)
        assert view.meta == {"ui": {"csp": csp, "permissions": {"camera": {}}}}
        # This client cannot show views, so it keeps all that it had.
        assert await client.read_resource("tradehall://reports/briefing")
    async with (await business.member("sales")).mcp(mode=mode) as client:
        assert "callFromView" not in await ui_of(client)
        assert uri not in [str(each.uri) for each in (await client.list_resources()).resources]
        with pytest.raises(MCPError, match="no such view"):
            await client.read_resource(uri)

    await publish_app(business.runtime, manifest | {"version": "1.0.1"})
    [change] = (await owner.in_person.call("examineApp", slug=slug))["upgrade"]["changes"]
    assert change["needs_consent"]
    assert hashlib.sha256(html.encode()).hexdigest() in change["before"]
    assert "your camera" in change["before"]
    assert "https://other.example" in change["after"]


async def test_publishing_refuses_views_and_placements_that_cannot_work(runtime, shipping):
    async def refusal(**changes):
        with pytest.raises(InvalidInput) as raised:
            await publish_app(runtime, shipping.manifest(**changes))
        return raised.value.message

    def placed(tool, **more):
        return {"invoice": [{"label": "Shipping", "tool": tool} | more]}

    assert "no argument 'record_id'" in await refusal(actions=placed("buyLabel"))
    assert "names none" in await refusal(panels=placed("refresh", argument="invoice_id"))
    assert "has no page" in await refusal(actions={"follow_up": placed("buyLabel", argument="invoice_id")["invoice"]})
    shipping.show("x" * 1_000_001)
    assert "Keep a view within 1,000,000" in await refusal()
    shipping.show(PANEL, "text/html")
    assert "mimeType must be" in await refusal()
    for origin in ("*", "https://*.com", "https://a.example; script-src *", "http://a.example", runtime.settings.url):
        shipping.show(PANEL, csp={"resourceDomains": [origin]})
        assert "_meta.ui.csp" in await refusal()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_in_another_host_a_view_reaches_only_its_own_app(business, owner, shipping, mode):
    free = {"getShipment": {"access": "read"}, "refresh": {"access": "read"}, "forAgents": {"access": "read"}}
    manifest = shipping.manifest(tools=free | {"buyLabel": {"access": "write"}}, actions={})
    slug, other = await install_app(business, manifest), await install_app(business, shipping.manifest())
    async with owner.mcp(mode=mode, extensions=HOST) as client:
        [view] = (await client.read_resource((await ui_of(client))[f"{slug}_getShipment"]["resourceUri"])).contents
        assert view.text.startswith("<!doctype html><script>")
        ticket = (await client.call_tool(f"{slug}_getShipment", INVOICE)).meta["tradehall/view"]

        async def call(name, arguments=INVOICE, through=client):
            return await through.call_tool("callFromView", {"ticket": ticket, "name": name, "arguments": arguments})

        assert (await call("refresh")).content[0].text == "0 labels bought"
        for name in ("searchContacts", "runTool", f"{other}_getShipment", "forAgents"):
            assert (await call(name)).meta["tradehall/refusal"]["code"] == "not_permitted"
        held = (await call("buyLabel", INVOICE | {"service": "Express"})).meta["tradehall/refusal"]
        assert (held["code"], shipping.bought) == ("approval_required", [])

        # A host passes these on for a view too.
        with pytest.raises(MCPError, match="shows views of apps"):
            await client.read_resource("tradehall://reports/balance-sheet")
        assert "readTool" in (await client.call_tool("searchAuditLog", {})).content[0].text
        assert not (await client.call_tool("readTool", {"name": "searchAuditLog"})).is_error

        async with (await business.member("admin")).mcp(mode=mode) as colleague:
            assert "not opened through this connection" in (await call("refresh", through=colleague)).content[0].text
        await approve(business, UUID(held["approval_id"]))
        assert shipping.bought == [("7", "Express")]
        await owner.in_person.call("uninstallApp", slug=slug)
        assert "uninstalled" in (await call("refresh")).content[0].text
