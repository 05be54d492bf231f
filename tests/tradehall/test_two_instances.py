"""Two `tradehall serve` processes behind nginx. They share Postgres and Valkey, and neither has a data folder."""

import asyncio
import base64
import os
import re
from collections import Counter
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from mcp_types import ElicitResult

from tests.marketplace.sample import Sample
from tests.support.accounts import PASSWORD, ask_for_link, fill, is_signed_in, new_address, sign_in
from tests.support.apps import install_app, publish_app, serving
from tests.support.balancer import NGINX, Traffic, balancing
from tests.support.books import customer, draft, untaxed
from tests.support.browser import session_of, submit
from tests.support.business import open_business
from tests.support.credits import balance, grant, spend_key
from tests.support.oauth import CALLBACK, Program, Storage, call_with, error_of, granted
from tests.support.processes import Launcher, unused_port
from tradehall.enrol import enrol
from tradehall.wiring import running
from web.exchange import MAX_BODY_BYTES

RATE_LIMIT = 30
PRICED = {"access": "write", "credits": 1}


@pytest.fixture(scope="module")
async def app(runtime):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        yield sample


@pytest.fixture(scope="module")
async def installation(runtime, app, tmp_path_factory):
    """A runtime with the installation's public address, for setting things up."""
    if NGINX is None:
        missing = "The tests of two instances need nginx."
        pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
    folder, port = tmp_path_factory.mktemp("balanced"), unused_port()
    settings = runtime.settings.model_copy(update={"url": f"http://127.0.0.1:{port}"})
    launcher, homes = Launcher(settings), [folder / "first", folder / "second"]
    variables = {"TRADEHALL_PRIVATE_APP_ORIGINS": app.origin, "TRADEHALL_RATE_LIMIT_PER_MINUTE": str(RATE_LIMIT)}
    try:
        served = await asyncio.gather(*(launcher.serve(TRADEHALL_HOME=str(home), **variables) for home in homes))
        async with balancing(folder, port, [each.url for each in served]), running(settings) as public:
            yield public
    finally:
        await launcher.stop_all()
    assert not any(home.exists() for home in homes)


@pytest.fixture
async def business(installation):
    return await open_business(installation)


@pytest.fixture
def traffic(installation):
    return Traffic(installation.settings.url)


@pytest.fixture
def rest(traffic):
    async def rest(member, tool, headers=None, /, **arguments):
        async with traffic.client(headers=member.headers | (headers or {})) as http:
            return await http.post(f"{member.workspace.address}/api/tools/{tool}", json=arguments)

    return rest


@pytest.fixture
async def browser(traffic, owner):
    """The owner's, signed in."""
    name, value, _ = await session_of(owner)
    async with traffic.client(cookies={name: value}, follow_redirects=True) as client:
        yield client


@asynccontextmanager
async def agent(http, workspace, **options):
    async with http, Client(streamable_http_client(workspace.mcp_url, http_client=http), **options) as client:
        yield client


def outcomes(answers):
    return Counter("ok" if answer.is_success else answer.json()["code"] for answer in answers)


async def test_a_person_signs_up_and_connects_an_agent_which_refreshes_and_is_revoked(installation, business, traffic):
    storage, url, returned = Storage(), business.workspace.mcp_url, {}
    async with traffic.client(follow_redirects=True) as person, traffic.client() as http:
        link = await ask_for_link(person, installation, email := new_address(), "/sign-up")
        # The test run's own job worker, which has another address, may have written the mail.
        await fill(person, urlsplit(link).path, {"name": "New", "password": PASSWORD})
        await enrol(installation, business.workspace, email, "bookkeeper")
        person.cookies.clear()

        async def consent(address):
            page = await sign_in(person, email, path=address)
            allowed = await submit(
                person, page, "/connect", {"_decision": "allow", "_reach": "all"}, follow_redirects=False
            )
            returned.update(parse_qsl(urlsplit(allowed.headers["location"]).query))

        async def callback():
            return AuthorizationCodeResult(**returned)

        metadata = OAuthClientMetadata(client_name="Roaming Agent", redirect_uris=[CALLBACK])
        auth = OAuthClientProvider(url, metadata, storage, consent, callback)
        async with agent(traffic.client(auth=auth), business.workspace) as client:
            for _ in range(2):
                assert not (await client.call_tool("searchContacts", {})).is_error

        program = Program(http, storage.client.client_id)
        secret = {"client_secret": storage.client.client_secret}
        tokens = granted(await program.refresh(storage.tokens.model_dump(), **secret))
        assert [(await call_with(http, tokens, url)).status_code for _ in range(2)] == [200, 200]
        assert (await program.post("/oauth/revoke", token=tokens["refresh_token"], **secret)).status_code == 200
        assert [(await call_with(http, tokens, url)).status_code for _ in range(2)] == [401, 401]
        assert error_of(await program.refresh(tokens, **secret)) == "invalid_grant"
    paths = {answer.url.path for answer in traffic.answers}
    assert {"/oauth/register", "/oauth/authorize", "/sign-in", "/oauth/token"} <= paths
    assert traffic.took_turns()


async def test_a_question_that_one_asks_is_answered_to_the_other(business, owner, traffic):
    await customer(owner, "Acme North")
    south = await customer(owner, "Acme South")

    async def choose_south(_, params):
        choices = params.requested_schema["properties"]["choice"]["oneOf"]
        return ElicitResult(action="accept", content={"choice": choices[1]["const"]})

    http = traffic.client(headers=owner.headers)
    async with agent(http, business.workspace, elicitation_callback=choose_south) as client:
        result = await client.call_tool("createInvoice", {"type": "sales_invoice", "contact_name": "acme"})
    assert result.structured_content["contact_id"] == south
    assert traffic.took_turns("tools/call")


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_so_is_an_apps_question_and_the_call_is_charged_once(business, owner, traffic, app, era):
    slug = await install_app(business, app.manifest({"confirm": PRICED}, era))
    await grant(business, 10)

    async def agree(*_):
        return ElicitResult(action="accept", content={"agreed": True})

    http = traffic.client(headers=owner.headers | await spend_key(owner))
    async with agent(http, business.workspace, elicitation_callback=agree) as client:
        result = await client.call_tool(f"{slug}_confirm", {"what": "March"})
    assert (result.content[0].text, await balance(business)) == ("accept True", (9, 0, 0))
    assert traffic.took_turns("tools/call")


async def test_an_app_that_one_calls_can_call_the_other_back(business, owner, rest, app):
    slug = await install_app(business, app.manifest({"relay": "read"}, permissions=["contacts.read"]))
    await customer(owner, "Acme")
    # The callback is the next request that nginx sees.
    answer = await rest(owner, f"{slug}_relay", address=business.workspace.address, tool="searchContacts")
    assert [contact["name"] for contact in answer.json()["body"]["items"]] == ["Acme"]


async def test_a_budget_is_spent_once_between_them(business, owner, traffic, rest, app):
    slug = await install_app(business, app.manifest({"add": PRICED}))
    await grant(business, 100)
    key = await spend_key(owner, credits=7)
    answers = await asyncio.gather(*(rest(owner, f"{slug}_add", key, a=n, b=1) for n in range(20)))
    assert (outcomes(answers), await balance(business)) == ({"ok": 7, "budget_exceeded": 13}, (93, 0, 0))
    assert list(Counter(traffic.instances()).values()) == [10, 10]


async def test_a_limit_on_agents_counts_what_both_did(business, owner, traffic, rest):
    await owner.in_person.call("setAgentLimit", member=owner.email, effect="invoiced", period="day", amount=300)
    contact_id = await customer(owner)
    drafts = [await draft(owner, untaxed(100), contact_id=contact_id) for _ in range(8)]
    answers = await asyncio.gather(*(rest(owner, "approveInvoice", invoice_id=each["invoice_id"]) for each in drafts))
    assert outcomes(answers) == {"ok": 3, "approval_required": 5}
    assert list(Counter(traffic.instances()).values()) == [4, 4]
    assert await business.breaches() == []


async def test_a_rate_limit_counts_what_both_did(business, traffic, rest):
    member = await business.member("viewer")
    answers = [await rest(member, "searchContacts") for _ in range(RATE_LIMIT + 2)]
    assert outcomes(answers) == {"ok": RATE_LIMIT, "rate_limited": 2}
    assert traffic.took_turns()


async def test_a_write_that_is_repeated_to_the_other_is_done_once(owner, traffic, rest):
    first, second = [await rest(owner, "createContact", name="Acme", idempotency_key="once") for _ in range(2)]
    assert first.json()["contact_id"] == second.json()["contact_id"]
    assert traffic.took_turns()


async def test_a_stream_on_one_hears_of_an_install_and_a_revocation_on_the_other(business, traffic, browser, app):
    member, address = await business.member("admin"), business.workspace.address
    await publish_app(business.runtime, manifest := app.manifest({"add": "read"}))
    connection_id = str((await member.caller()).connection_id)
    async with (
        agent(traffic.client(headers=member.headers), business.workspace) as client,
        client.listen(tools_list_changed=True) as changes,
    ):
        [holder] = traffic.instances("subscriptions/listen")

        async def post_to_the_other(path, action, fields):
            page = await browser.get(address + path)
            await traffic.steer_away_from(holder)
            posted = await submit(browser, page, action, fields, follow_redirects=False)
            assert (posted.status_code, posted.headers["x-instance"] != holder) == (303, True), posted.text

        # Sooner than a stream looks for changes by itself.
        async with asyncio.timeout(18):
            await post_to_the_other(f"/apps/{manifest['slug']}", "/install", {"_role.admin": "all"})
            await anext(changes)
            for _ in range(2):
                listed = await client.list_tools(cache_mode="bypass")
                assert f"{manifest['slug']}_add" in [tool.name for tool in listed.tools]
            assert traffic.took_turns("tools/list")
            await post_to_the_other("/settings/connections", f"/{connection_id}/revoke", {})
            assert [change async for change in changes] == []


async def test_a_file_goes_up_through_one_and_comes_down_through_either(business, owner, traffic, browser):
    here, content = f"{business.workspace.address}/files/{await customer(owner)}", os.urandom(3 * 2**20)
    await submit(browser, await browser.get(here), here[-36:], files={"content_base64": ("scan.pdf", content)})
    link = await owner.call("createUploadLink", filename="scan.pdf")
    assert (await browser.put(urlsplit(link["url"]).path, content=content)).json()["size"] == len(content)
    link = re.search(rf"{urlsplit(here).path}/[0-9a-f-]{{36}}", (await browser.get(here)).text)[0]
    assert [(await browser.get(link)).content == content for _ in range(2)] == [True, True]
    assert traffic.took_turns()


async def test_a_body_that_is_too_large_gets_tradehalls_own_refusal(owner, rest):
    content = base64.b64encode(bytes(MAX_BODY_BYTES * 3 // 4)).decode()
    answer = await rest(owner, "importContacts", filename="large.csv", content_base64=content)
    assert (answer.status_code, "smaller parts" in answer.text) == (413, True)


async def test_signing_out_on_one_ends_the_session_on_both(traffic, browser):
    kept = dict(browser.cookies)
    assert [await is_signed_in(browser) for _ in range(2)] == [True, True]
    await submit(browser, await browser.get("/account"), "/sign-out")
    async with traffic.client(cookies=kept) as copy:
        assert [(await copy.get("/account")).status_code for _ in range(2)] == [303, 303]
    assert traffic.took_turns()
