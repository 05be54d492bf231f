"""The authorisation endpoint and the consent page, over plain HTTP."""

import html
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from services.oauth import redirects
from tests.support.browser import signed_in, submit
from tests.support.oauth import granted, register
from tradehall.enrol import enrol

STAY = {"follow_redirects": False}


@pytest.fixture
async def person(server, owner):
    async with signed_in(owner) as client:
        yield client


@pytest.fixture
def ask(person, server, business):
    async def ask(program, **changes):
        return await person.get(f"{server}/oauth/authorize", params=program.request(business.workspace, **changes))

    return ask


async def decide(person, page, decision="allow", **fields):
    """The callback without its query, and the query."""
    answer = await submit(person, page, "/connect", {"_decision": decision, "_reach": "all"} | fields, **STAY)
    assert answer.status_code == 303, answer.text
    callback, _, query = answer.headers["location"].partition("?")
    return callback, dict(parse_qsl(query))


async def test_the_page_says_who_asks_for_what_and_the_answer_names_the_issuer(http, person, ask, server, business):
    program = await register(http, client_name="<b>x</b>")
    page = await ask(program)
    for shown in ("&lt;b&gt;x&lt;/b&gt;", "agent.example", "Not verified", business.workspace.name, "stays connected"):
        assert shown in page.text
    assert "<b>x</b>" not in page.text
    assert "Add, change and archive contacts" in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    callback, answer = await decide(person, page)
    assert (callback, answer["state"], answer["iss"]) == (program.redirect_uri, "a b&c", server)
    assert "write" in granted(await program.redeem(answer["code"]))["scope"]


async def test_declining_grants_nothing(person, ask, program, server, business):
    _, answer = await decide(person, await ask(program), "deny")
    assert (answer["error"], answer["state"], answer["iss"]) == ("access_denied", "a b&c", server)
    assert await business.sql("SELECT FROM oauth_grants") == []


async def test_the_person_can_narrow_it(person, ask, program, owner):
    page = await ask(program)
    none_ticked = await submit(person, page, "/connect", {"_decision": "allow", "_reach": "some"})
    assert (none_ticked.status_code, "Choose at least one" in none_ticked.text) == (422, True)
    await decide(person, none_ticked, read_only="true", _reach="some", credits="7", **{"modules[]": ["contacts"]})
    made = (await owner.in_person.call("searchConnections"))["items"][0]
    assert (made["read_only"], made["modules"]) == (True, ["contacts"])
    assert (await owner.in_person.call("searchSpendKeys"))["connection_budgets"][0]["credits"] == 7


@pytest.mark.parametrize(
    ("choices", "may_invoice"),
    [({}, [5000]), ({"limits": "cautious"}, [1000]), ({"limits": "none"}, []), ({"read_only": "true"}, [])],
)
async def test_an_agent_that_can_write_gets_daily_limits(person, ask, program, business, choices, may_invoice):
    page = await ask(program)
    assert 'value="standard" checked' in page.text
    await decide(person, page, **choices)
    limits = await business.sql(
        "SELECT amount FROM agent_limits JOIN oauth_grants USING (connection_id) WHERE measure = 'invoiced'"
    )
    assert [limit["amount"] for limit in limits] == may_invoice


@pytest.mark.parametrize(
    ("scope", "writes"), [("read", False), ("read offline_access", False), ("openid", True), (None, True)]
)
async def test_it_gets_no_more_scope_than_it_asked_for(person, ask, program, scope, writes):
    _, answer = await decide(person, await ask(program, scope=scope), read_only="false")
    assert ("write" in granted(await program.redeem(answer["code"]))["scope"]) is writes


@pytest.mark.parametrize(
    ("registered", "used"),
    [("http://localhost/callback", "http://localhost:53682/callback"), (redirects.CURSOR, redirects.CURSOR)],
)
async def test_desktop_programs_are_sent_their_code_after_a_warning(http, person, ask, registered, used):
    program = await register(http, registered)
    program.redirect_uri = used
    page = await ask(program)
    assert "Any program on this computer" in page.text
    callback, answer = await decide(person, page)
    assert callback == used
    granted(await program.redeem(answer["code"]))


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "https://other.example/callback"},
        {"redirect_uri": "https://other.example/callback", "response_type": "token"},
        {"redirect_uri": ["https://agent.example/callback", "https://other.example/callback"]},
        {"client_id": "unknown"},
        {"client_id": None},
    ],
)
async def test_a_wrong_client_or_redirect_leads_nowhere(person, ask, program, business, change):
    direct = {"params": program.request(business.workspace, **change)}
    posted = await person.post("/connect", data={"_decision": "allow"}, **direct)
    for page in (await ask(program, **change), await person.get("/connect", **direct), posted):
        assert (page.status_code, page.history) == (400, [])
        assert 'href="https://' not in page.text


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://elsewhere.example/api/mcp"}, "invalid_target"),
    ],
)
async def test_another_fault_offers_a_way_back_to_the_client(ask, program, server, change, error):
    page = await ask(program, **change)
    assert page.status_code == 400
    link = html.unescape(re.search(r'href="(https://agent\.example/callback.*?)"', page.text)[1])
    told = dict(parse_qsl(urlsplit(link).query))
    assert (told["error"], told["state"], told["iss"]) == (error, "a b&c", server)


async def test_without_a_resource_the_person_chooses_unless_there_is_no_choice(
    runtime, person, ask, program, server, owner, new_business
):
    for resource in (None, server, owner.workspace.mcp_url + "/"):
        assert (await ask(program, resource=resource)).url.path == f"/w/{owner.workspace.slug}/connect"
    other = (await new_business(name="Second Ltd")).workspace
    await enrol(runtime, other, owner.email, "viewer")
    choices = (await ask(program, resource=None)).text
    page = await person.get(html.unescape(re.search(rf'href="({other.address}/connect.*?)"', choices)[1]))
    assert "Add, change and archive contacts" not in page.text, "a viewer's agent could not"
    _, answer = await decide(person, page)
    granted(await program.redeem(answer["code"], resource=other.mcp_url))


async def test_without_a_resource_a_workspace_host_decides(at_host, hosted, business):
    program = await register(at_host)
    answer = await at_host.get("/oauth/authorize", params=program.request(business.workspace, resource=None))
    assert answer.headers["location"].startswith(hosted.address_of(business.workspace.slug) + "/connect?")


async def test_consent_needs_a_member_their_own_form_and_the_right_workspace(
    http, person, ask, program, business, new_business
):
    other = (await new_business()).workspace
    assert (await ask(program, resource=other.mcp_url)).status_code == 404
    assert (await person.get("/connect", params=program.request(other))).status_code == 400
    form = {"params": program.request(business.workspace), "data": {"_decision": "allow"}}
    assert "/sign-in" in (await http.post(f"{business.workspace.address}/connect", **form)).headers["location"]
    del person.headers["x-csrf-token"]
    assert (await person.post("/connect", **form)).status_code == 403
    assert await business.sql("SELECT FROM oauth_grants") == []


async def test_a_client_that_the_workspace_does_not_allow_is_turned_away(person, ask, program, owner):
    await owner.in_person.call("setClientPolicy", sites=["claude.ai"])
    page = await ask(program)
    assert "does not let clients from agent.example connect" in page.text
    assert (await submit(person, page, "/connect", {"_decision": "allow"}, **STAY)).status_code == 403


async def test_the_list_is_chosen_on_the_page_and_the_url_overrides_it(http, person, ask, program, business):
    url = business.workspace.mcp_url

    async def names(tokens, query=""):
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        answer = await http.post(url + query, json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=headers)
        return {tool["name"] for tool in answer.json()["result"]["tools"]}

    for choice, shown in (("default", set()), ("some", {"countStock"}), ("all", {"countStock", "postJournal"})):
        page = await ask(program, resource=url)
        assert "Everyday tools" in page.text
        _, answer = await decide(person, page, **{"_list": choice, "toolsets[]": "stock"})
        tokens = granted(await program.redeem(answer["code"], resource=f"{url}?tools=sales"))
        assert await names(tokens) & {"countStock", "postJournal"} == shown
    assert "countStock" not in await names(tokens, "?tools=default")
    page = await ask(program, resource=f"{url}?tools=all")
    assert ("Everyday tools" in page.text, "Its URL chooses" in page.text) == (False, True)
    _, answer = await decide(person, page)
    assert "postJournal" in await names(granted(await program.redeem(answer["code"], resource=url)), "?tools=all")
    # A strict client compares the metadata's resource with the whole URL that it was given.
    challenge = (await http.post(f"{url}?tools=sales,stock")).headers["www-authenticate"]
    metadata = await http.get(re.search(r'resource_metadata="([^"]*)"', challenge)[1])
    assert metadata.json()["resource"] == f"{url}?tools=sales,stock"
