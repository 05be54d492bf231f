"""The official SDK's OAuth client and a person in Chromium connect an agent. And the Connections page."""

import re
from contextlib import asynccontextmanager
from dataclasses import replace
from urllib.parse import parse_qsl

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.async_api import expect
from starlette.responses import PlainTextResponse, RedirectResponse

from tests.support.accounts import PASSWORD, sign_up, stranger
from tests.support.books import approved, draft, untaxed
from tests.support.browser import check_page
from tests.support.http_clients import ToLoopback
from tests.support.oauth import HOST_FORM, Storage, call_with, open_site, register, second_installation
from tradehall.enrol import enrol

ACTIVITY = re.compile(r"/activity\?connection_id=[0-9a-f-]{36}$")


@asynccontextmanager
async def agent(mcp_url, in_the_browser):
    """The SDK's client, knowing only the URL. Its callback, like some real ones, redirects to another site."""
    async with open_site() as site:
        site.pages["/callback"] = RedirectResponse(site.origin.replace("127.0.0.1", "localhost") + "/done")
        site.pages["/done"] = PlainTextResponse("Connected.")

        async def callback():
            return AuthorizationCodeResult(
                **dict(parse_qsl([u for u in site.visits if u.path == "/callback"][-1].query))
            )

        metadata = OAuthClientMetadata(client_name="<b>x</b> Agent", redirect_uris=[f"{site.origin}/callback"])
        auth = OAuthClientProvider(mcp_url, metadata, Storage(), in_the_browser, callback)
        async with (
            httpx2.AsyncClient(auth=auth, transport=ToLoopback(), timeout=60) as http,
            Client(streamable_http_client(mcp_url, http_client=http)) as client,
        ):
            yield client


@pytest.mark.parametrize("workspace_url", ["", HOST_FORM], ids=["path", "host"])
async def test_an_agent_connects_with_nothing_but_the_url(runtime, browse, business, workspace_url):
    async with stranger(runtime.settings.url) as client:
        email = await sign_up(client, runtime)
    await enrol(runtime, business.workspace, email, "bookkeeper")
    async with second_installation(runtime, workspace_url) as other:
        tab, consents = await browse(), []

        async def in_the_browser(url):
            await tab.goto(url)
            if not consents:
                await tab.get_by_label("Email").fill(email)
                await tab.get_by_label("Password").fill(PASSWORD)
                await tab.get_by_role("button", name="Sign in").click()
            await expect(tab.get_by_role("heading", level=1)).to_have_text(
                "Connect <b>x</b> Agent to Test Trading Ltd?"
            )
            if not consents:
                summary = tab.locator("#summary")
                await expect(summary).to_contain_text("Ledger")
                await expect(summary).to_contain_text("Standard limits: Each day it may invoice £5,000.00")
                await tab.get_by_label("Cautious").check()
                await tab.get_by_label("Credits it may spend").fill("70")
                await expect(summary).to_contain_text("up to 70 credits a month")
                await expect(summary).to_contain_text("Cautious limits: Each day it may invoice £1,000.00")
                await tab.get_by_label("Only some parts").check()
                await tab.get_by_role("checkbox", name="Contacts").check()
                await expect(summary.locator("p").first).to_have_text("See and change: Contacts")
                await expect(summary).not_to_contain_text("may invoice")
                await check_page(tab, "consent")
                await tab.get_by_label("Read only").check()
                await expect(summary.locator("p").first).to_have_text("See: Contacts")
                await expect(summary).not_to_contain_text("Add, change and archive contacts")
                await expect(tab.get_by_label("Cautious")).to_be_hidden()
            consents.append(url)
            await tab.get_by_role("button", name="Allow").click()
            await tab.wait_for_url("**/done")

        async with agent(other.settings.address_of(business.workspace.slug) + "/api/mcp", in_the_browser) as client:
            assert not (await client.call_tool("searchContacts", {})).is_error
            assert len(consents) == 1
            # A write on a read-only grant makes the client ask again.
            assert not (await client.call_tool("createContact", {"name": "Acme"})).is_error
            assert len(consents) == 2
    entry = (await business.owner.call("searchAuditLog", tool="createContact", outcome="ok"))["items"][0]
    assert (entry["person"], entry["connection"]) == (email, "<b>x</b> Agent")


async def test_the_pages_on_the_way_to_consent(runtime, http, server, browse, owner, new_business):
    await enrol(runtime, (await new_business(name="<b>x</b> Ltd")).workspace, owner.email, "viewer")
    program, tab = await register(http), await browse(owner)
    for name, change in (("choose-workspace", {"resource": None}), ("cannot-connect", {"code_challenge": None})):
        await tab.goto(str(httpx2.URL(f"{server}/oauth/authorize", params=program.request(owner.workspace, **change))))
        await check_page(tab, name)


async def test_tokens_are_made_and_agents_revoked_on_the_connections_page(http, browse, owner):
    tokens = await (await register(http, client_name="<b>x</b>")).connect(owner, modules=["contacts", "invoices"])
    await call_with(http, tokens, owner.workspace.mcp_url)
    tab = await browse(owner, "/settings/connections?client=codex")
    await tab.get_by_text("Use a personal token instead").click()
    await expect(tab.get_by_text(f'"{owner.workspace.mcp_url}?tools=all" --bearer-token-env-var')).to_be_visible()
    row = tab.get_by_role("row").filter(has_text="<b>x</b>")
    await expect(row).to_contain_text("Just now")
    await expect(row.get_by_role("link", name="<b>x</b>")).to_have_attribute("href", ACTIVITY)
    await check_page(tab, "connections")

    await row.get_by_label("Actions for").click()
    await row.get_by_role("button", name="Change its budget").click()
    await tab.get_by_role("dialog").get_by_label("Credits it may spend").fill("1200")
    await tab.get_by_role("button", name="Save budget").click()
    await expect(row).to_contain_text("0 of 1,200 a month")

    await row.get_by_label("Actions for").click()
    await row.get_by_role("button", name="Revoke").click()
    await tab.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    await expect(row).to_have_count(0)
    assert (await call_with(http, tokens, owner.workspace.mcp_url)).status_code == 401
    await tab.get_by_role("link", name="Revoked or expired").click()
    await expect(row).to_contain_text("Revoked")

    await tab.get_by_role("button", name="New personal token").click()
    await tab.get_by_role("dialog").get_by_label("Name").fill("Nightly export")
    await check_page(tab, "new-token")
    await tab.get_by_role("button", name="Make token").click()
    script = replace(owner, token=await tab.locator("[data-secret] pre").inner_text())
    await check_page(tab, "token-made")
    await script.call("searchContacts")
    await script.refused("not_permitted", "createContact", name="Acme")
    await tab.reload()
    await expect(tab.get_by_role("main")).to_contain_text("cannot be shown again")

    await tab.get_by_role("button", name="New personal token").click()
    await tab.get_by_role("dialog").get_by_label("Name").fill("Assistant")
    await tab.get_by_label("Read and write").check()
    await check_page(tab, "new-token-writing")
    await tab.get_by_role("button", name="Make token").click()
    await expect(tab.get_by_role("row").filter(has_text="Assistant")).to_be_visible()
    assistant = replace(owner, token=await tab.locator("[data-secret] pre").inner_text())
    await approved(assistant, untaxed(5000))
    one_more = await draft(assistant, untaxed(1))
    await assistant.refused("approval_required", "approveInvoice", invoice_id=one_more["invoice_id"])


async def test_spend_keys_and_allowed_clients(browse, owner):
    tab = await browse(owner, "/settings/connections/spend-keys")
    await tab.get_by_role("button", name="New spend key").click()
    await tab.get_by_role("dialog").get_by_label("Name").fill("<b>x</b>")
    await tab.get_by_role("button", name="Make key").click()
    key = await tab.locator("[data-secret] pre").inner_text()
    await expect(tab.get_by_role("row").filter(has_text="<b>x</b>")).to_contain_text(f"Ends in {key[-4:]}")
    await check_page(tab, "spend-keys")
    await tab.get_by_label("Actions for").click()
    await tab.get_by_role("button", name="Revoke").click()
    await tab.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    await expect(tab.get_by_text("No spend keys")).to_be_visible()

    await tab.get_by_role("link", name="Allowed clients").click()
    await tab.get_by_label("Only some clients").check()
    await tab.get_by_label("ChatGPT").check()
    await tab.get_by_label("Other sites").fill("https://agent.example")
    await tab.get_by_role("button", name="Save").click()
    await expect(tab.get_by_role("main")).to_contain_text("is not a host name")
    await tab.get_by_label("Other sites").fill("agent.example")
    await tab.get_by_role("button", name="Save").click()
    await expect(tab.get_by_role("status")).to_have_text("Saved.")
    await expect(tab.get_by_label("ChatGPT")).to_be_checked()
    await check_page(tab, "allowed-clients")
    assert (await owner.in_person.call("getClientPolicy"))["sites"] == ["agent.example", "chatgpt.com"]
