"""A short list by default, more on request, and every permitted tool within reach."""

import json
from dataclasses import replace

import pytest
from mcp.shared.exceptions import MCPError

from services.identity.roles import BUILT_IN_ROLES
from services.tools import listing
from tests.support.registry import CALLABLE

ALWAYS = {"findTools", "readTool", "runTool", "describeData", "queryData"}


async def listed(member, query=""):
    async with member.mcp(member.workspace.mcp_url + query) as client:
        return {tool.name: tool for tool in (await client.list_tools()).tools}


def size_of(tools):
    read = [{"name": each.name, "description": each.description, "inputSchema": each.input_schema} for each in tools]
    return len(json.dumps(read).encode())


async def test_each_role_gets_its_own_everyday_tools_in_20_kb(server, business):
    expected = {
        "owner": {"createContact", "createInvoice", "approveInvoice", "recordPayment", "sendInvoice", "runPlan"},
        "warehouse": {"getStock", "receiveStock"},
        "viewer": {"searchInvoices", "getProfitAndLoss"},
        "billing_admin": {"getCreditBalance"},
    }
    assert expected.keys() <= BUILT_IN_ROLES.keys()
    for role, wanted in expected.items():
        tools = await listed(business.owner if role == "owner" else await business.member(role))
        assert wanted | ALWAYS <= tools.keys(), role
        assert size_of(tools.values()) <= 20 * 1024
    assert (tools["readTool"].annotations.read_only_hint, tools["runTool"].annotations.read_only_hint) == (True, False)


async def test_the_url_adds_toolsets_or_lists_all_but_grants_nothing(server, business, owner):
    default, everything = await listed(owner), await listed(owner, "?tools=all")
    offered = {each.name for each in CALLABLE if not (each.people_only or each.pages_only)}
    assert offered - everything.keys() == {"readTool", "runTool", "askAgent", "getAgentRun"}
    assert everything.keys() <= offered
    some = await listed(owner, "?tools=Sales,%20stock,")
    assert default.keys() | {"sendQuote", "countStock"} <= some.keys()
    assert "postJournal" not in some
    assert (await listed(owner, "?tools=")).keys() == default.keys()
    assert "sendQuote" not in await listed(await business.member("viewer"), "?tools=all")
    async with owner.mcp(f"{owner.workspace.mcp_url}?tools=stok") as client:
        with pytest.raises(MCPError, match="Choose from: default, all, contacts"):
            await client.list_tools()


def test_every_tool_that_can_be_found_has_synonyms_and_every_toolset_has_tools():
    findable = [each for each in CALLABLE if not (each.pages_only or each.is_executor)]
    assert [each.name for each in findable if not each.synonyms] == []
    for name in listing.TOOLSETS:
        assert len(listing.listed(findable, [name])) > len(listing.listed(findable)), name


async def test_a_tool_outside_the_list_is_called_by_name_or_through_an_executor(server, business, owner):
    async with owner.mcp() as client:
        made = await client.call_tool("createItem", {"sku": "CUP", "name": "Cup"})
        read = await client.call_tool("readTool", {"name": "examineItem", "arguments": {"item_id": "CUP"}})
        assert (made.is_error, read.is_error) == (False, False)
        for name in ("createContact", "runPlan", "runTool", "readTool"):
            inner = {"name": "createContact", "arguments": {"name": "Acme"}} if "Tool" in name else {"name": "Acme"}
            assert (await client.call_tool("readTool", {"name": name, "arguments": inner})).is_error
        for executor, name in (("readTool", "getAgedBalances"), ("runTool", "createItem")):
            refused = await client.call_tool(executor, {"name": name, "arguments": {"wrong": 1}})
            schema = json.loads(refused.content[0].text.partition("input_schema: ")[2])
            assert schema == refused.meta["tradehall/refusal"]["input_schema"] == owner.runtime.tools[name].input_schema
    assert await business.sql("SELECT FROM contacts") == []
    assert await business.sql("SELECT FROM audit_details WHERE result::text LIKE '%input_schema%'") == []


async def test_a_search_gives_five_short_hits_and_the_first_ones_schema(owner):
    found = await owner.call("findTools", query="emailing an estimate")
    assert (found["items"][0]["name"], found["note"]) == ("sendQuote", None)
    assert [bool(each["input_schema"]) for each in found["items"]] == [True, False, False, False, False]
    assert all(each["input_schema"] for each in (await owner.call("findTools", query="quote", schemas=True))["items"])
    for query, name in (
        ("draft a sales invoice", "createInvoice"),
        ("new invoice for a customer", "createInvoice"),
        ("recieve stock", "receiveStock"),
        ("P&L", "getProfitAndLoss"),
        ("SEARCHSTOCKMOVES", "searchStockMoves"),
    ):
        assert (await owner.call("findTools", query=query))["items"][0]["name"] == name, query


async def test_a_search_says_when_nothing_fits_and_where_a_person_must_go(business, owner):
    for query in ("weather", "show horoscope", "!!! (", "the"):
        found = await owner.call("findTools", query=query)
        assert (found["items"], found["note"].startswith("No tool")) == ([], True), query
    assert "No tool mentions sms" in (await owner.call("findTools", query="send sms"))["note"]
    [first, *_] = (await owner.call("findTools", query="invite my accountant"))["items"]
    url = f"{owner.workspace.address}/settings/team"
    assert (first["name"], first["people_only"], first["url"]) == ("inviteMember", True, url)
    of_viewer = await (await business.member("viewer")).call("findTools", query="inviteMember printInvoice", limit=100)
    assert not {"inviteMember", "printInvoice"} & {each["name"] for each in of_viewer["items"]}


async def test_a_search_says_when_the_best_tool_is_one_that_the_caller_may_not_use(business, owner):
    token = await owner.in_person.call("createPersonalToken", name="Reader", read_only=True)
    warehouse, reader = await business.member("warehouse"), replace(owner, token=token["token"])
    found = await warehouse.call("findTools", query="email an invoice")
    assert "sendInvoice" not in [each["name"] for each in found["items"]]
    assert "Roles that may: owner, admin, finance" in found["note"]
    assert "Roles that may: owner, admin" in (await warehouse.call("findTools", query="invite a member"))["note"]
    assert "read-only, and “Create invoice”" in (await reader.call("findTools", query="createInvoice"))["note"]
    assert (await warehouse.call("findTools", query="count stock"))["note"] is None


async def test_an_executor_says_where_a_tools_arguments_go(server, owner):
    async with owner.mcp() as client:
        result = await client.call_tool("readTool", {"name": "getCompany", "fields": ["name"]})
    assert result.is_error
    assert "Put the named tool's own arguments, fields among them, inside arguments." in result.content[0].text
