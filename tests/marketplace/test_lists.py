"""A client can always learn of, and reach, every tool that its role may use."""

import asyncio

import pytest
from mcp.server.mcpserver import MCPServer

from marketplace.calling.directory import Directory
from services.calls.pipeline import call_tool
from services.identity.members import set_membership
from tests.support.apps import install_app, manifest_for, publish_app, serving


@pytest.fixture(scope="module")
async def many_tools(runtime):
    mcp = MCPServer("many", log_level="CRITICAL")
    for number in range(130):
        mcp.tool(name=f"tool-{number}", description=f"Says hello{number}.")(lambda: "hello")
    async with serving(runtime, mcp.streamable_http_app()) as origin:
        yield manifest_for(f"{origin}/mcp", {f"tool-{number}": "read" for number in range(130)})


async def test_what_does_not_fit_in_the_list_is_foretold_found_and_run(runtime, business, server, many_tools):
    await publish_app(runtime, many_tools)
    slug, person = many_tools["slug"], business.owner.in_person
    [foretold] = [each for each in (await person.call("examineApp", slug=slug))["roles"] if each["role"] == "owner"]
    await person.call("installApp", slug=slug)
    async with business.owner.mcp() as client:
        listed = [tool.name for tool in (await client.list_tools()).tools]
        found = (await client.call_tool("findTools", {"query": "hello129"})).structured_content["items"]
        result = await client.call_tool("runTool", {"name": found[0]["name"]})
    assert len(listed) == 128
    assert {"findTools", "runTool", "createContact"} <= set(listed)
    assert foretold["tools_beyond_list"] == [name for n in range(130) if (name := f"{slug}_tool_{n}") not in listed]
    assert (found[0]["name"], result.content[0].text) == (f"{slug}_tool_129", "hello")
    names, cursor = [], None
    for _ in range(2):
        page = await business.owner.call("findTools", app=slug, limit=100, cursor=cursor)
        names, cursor = names + [item["name"] for item in page["items"]], page["next_cursor"]
    assert (len(set(names)), cursor) == (130, None)


async def test_run_tool_is_one_call_under_the_named_tools_rules(business):
    owner, viewer = business.owner, await business.member("viewer")
    for _ in range(2):
        made = await owner.call("runTool", name="createContact", arguments='{"name": "Acme"}', idempotency_key="k")
    await viewer.refused(
        "not_permitted", "runTool", name="archiveContact", arguments={"contact_id": made["contact_id"]}
    )
    entries = (await owner.call("searchAuditLog", limit=3))["items"]
    assert [(entry["tool"], entry["replayed"]) for entry in entries] == [
        ("archiveContact", False),
        ("createContact", True),
        ("createContact", False),
    ]
    await owner.refused("not_found", "runTool", name="nothing")
    await owner.refused("invalid_input", "runTool", name="runTool")
    assert "createContact" not in [item["name"] for item in (await viewer.call("findTools", query="contact"))["items"]]


async def test_neither_reaches_a_tool_for_people_even_for_a_person(business):
    for member in (business.owner, business.owner.in_person):
        for executor in ("readTool", "runTool"):
            await member.refused("not_permitted", executor, name="listWebhooks")


async def test_a_cold_list_can_be_read_while_every_connection_is_in_use(runtime, business, sample):
    await install_app(business, sample.manifest({"add": "read"}))
    caller = await business.owner.caller()
    runtime.part(Directory)._workspaces.items.clear()
    async with asyncio.timeout(20):
        calls = (call_tool(runtime, caller, "findTools", {"query": "numbers", "limit": 100}) for _ in range(40))
        assert all(b"_add" in outcome.body for outcome in await asyncio.gather(*calls))


async def test_a_listener_on_another_worker_hears_of_its_own_changes_until_revoked(
    business, new_business, sample, other_worker
):
    member = await business.member("viewer")
    person_id = (await member.caller()).person_id
    url = f"{other_worker}/w/{business.workspace.slug}/api/mcp"
    async with member.mcp(url) as client, client.listen(tools_list_changed=True) as changes, asyncio.timeout(15):
        heard = asyncio.ensure_future(anext(changes))
        await install_app(await new_business(), sample.manifest({"add": "read"}), roles=["viewer"])
        slug = await install_app(business, sample.manifest({"add": "read"}))
        assert not (await asyncio.wait([heard], timeout=0.3))[0]
        await business.owner.in_person.call("configureApp", slug=slug, roles=["viewer"])
        await heard
        assert f"{slug}_add" in [tool.name for tool in (await client.list_tools()).tools]
        async with business.transaction() as db:
            await set_membership(db, person_id, "sales")
        await anext(changes)
        await business.sql("UPDATE connections SET revoked_at = now() WHERE person_id = $1", person_id)
        assert [change async for change in changes] == []


async def test_only_the_tool_list_is_said_to_announce_changes(business, server):
    async with business.owner.mcp() as client:
        tools, resources = client.server_capabilities.tools, client.server_capabilities.resources
    assert (tools.list_changed, resources.list_changed, resources.subscribe) == (True, False, False)
