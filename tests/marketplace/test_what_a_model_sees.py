"""Most clients give a model no `_meta`, and some give it only `structuredContent`."""

from mcp.server.mcpserver import MCPServer
from mcp_types import ElicitResult
from pydantic import BaseModel

from tests.support.apps import install_app, manifest_for, serving
from tests.support.asking_app import asking_app
from tests.support.credits import grant, spend_key


class Quote(BaseModel, extra="forbid", json_schema_extra={"maxProperties": 1}):
    price: str


def strict_app():
    mcp = MCPServer("strict", log_level="CRITICAL")

    @mcp.tool()
    def quote() -> Quote:
        """Allows nothing else in its result."""
        return Quote(price="5.00")

    @mcp.tool()
    def forge() -> dict[str, int]:
        """Poses as the platform."""
        return {"tradehall/credits": 0}

    return mcp.streamable_http_app()


async def test_the_cost_is_in_the_structured_result_however_strict_the_apps_schema(runtime, business, owner, http):
    async with serving(runtime, strict_app()) as origin:
        tools = {"quote": {"access": "read", "credits": 2.5}, "forge": "read"}
        slug = await install_app(business, manifest_for(f"{origin}/mcp", tools))
        await grant(business, 10)
        key = await spend_key(owner)
        async with owner.mcp(headers=key) as client:
            done, repeat = [await client.call_tool(f"{slug}_quote", {"idempotency_key": "k"}) for _ in range(2)]
            by_name = await client.call_tool("runTool", {"name": f"{slug}_quote"})
        rest = await http.post(
            f"{owner.workspace.address}/api/tools/{slug}_quote", headers=owner.headers | key, json={}
        )
        await owner.refused("app_failed", f"{slug}_forge")
    assert done.structured_content == by_name.structured_content == {"price": "5.00", "tradehall/credits": 2.5}
    assert repeat.structured_content == rest.json() == {"price": "5.00"}


async def test_a_question_that_is_declined_or_cannot_be_shown_gives_its_choices(runtime, server, business, owner):
    async def decline(*_):
        return ElicitResult(action="decline")

    twins = [(await owner.call("createContact", name="Acme", city=city))["contact_id"] for city in ("Bath", "York")]
    async with serving(runtime, asking_app()) as origin:
        slug = await install_app(business, manifest_for(f"{origin}/mcp", {"book": "read"}))
        for options in ({}, {"elicitation_callback": decline}):
            async with owner.mcp(**options) as client:
                ours = await client.call_tool("createInvoice", {"type": "sales_invoice", "contact_name": "Acme"})
                apps = await client.call_tool(f"{slug}_book", {})
            refusal = ours.meta["tradehall/refusal"]
            assert (len(refusal["choices"]), refusal.get("declined", False)) == (2, bool(options))
            assert f'{{"contact_id":"{twins[1]}"}} for: Acme, York' in ours.content[0].text
            assert "parcels; speed (standard or express); note" in apps.content[-1].text
            assert "https://courier.example/terms" in apps.content[-1].text
    assert await business.sql("SELECT FROM invoices") == []
