"""Real MCP clients each create an invoice, by token and by OAuth, with the default list of tools and with all."""

import asyncio
import socket

import pytest
from playwright.async_api import async_playwright

from tests.clients.home import Home
from tests.clients.model import DONE, scripted_model
from tests.clients.recipes import RECIPES
from tests.conformance.node import node_path
from tests.support.books import customer
from tests.support.browser import CHROMIUM, OFFLINE, open_tab

TASK = "Draft an invoice to Acme Ltd for 4321.75."
LINE = {"description": "Design work", "unit_price": 4321.75, "tax_type": "exempt"}
LISTS = {"default": "", "all": "?tools=all"}


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    """These are other people's programs, and they call home when they can."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Run these with `make clients`, which gives them a network that has only loopback.", 2)


@pytest.fixture(scope="session")
async def chromium():
    assert CHROMIUM, "Logging in by OAuth needs Chromium or Chrome on PATH."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield browser
        await browser.close()


@pytest.fixture(scope="session", params=RECIPES, ids=lambda recipe: recipe.__name__)
async def start(request, tmp_path_factory):
    """Gives the client in a new, empty home."""
    path = await node_path()

    def in_new_home(model):
        client = request.param(Home(tmp_path_factory.mktemp("home"), {"PATH": path}), model.url)
        client.configure()
        return client

    return in_new_home


@pytest.fixture(scope="session")
async def own_bytes(start):
    """The client's first request when it has no server: its own prompt and tools."""
    async with scripted_model() as model:
        await start(model).ask(TASK)
    return len(model.requests[0])


async def allow(chromium, owner, home):
    """As the person would, who is signed in already."""
    tab = await open_tab(chromium, owner)
    await tab.goto(await home.opened_url())
    await tab.get_by_role("button", name="Allow").click()
    return tab


@pytest.mark.parametrize("listed", LISTS)
@pytest.mark.parametrize("access", ["token", "oauth"])
async def test_it_creates_an_invoice(start, own_bytes, access, listed, business, owner, server, chromium, report):
    invoice = {"type": "sales_invoice", "contact_id": await customer(owner), "lines": [LINE]}
    async with scripted_model() as model, asyncio.TaskGroup() as tasks:
        client = start(model)
        model.turns = client.turns("createInvoice", invoice)
        consent = tasks.create_task(allow(chromium, owner, client.home)) if access == "oauth" else None
        await client.connect(business.workspace.mcp_url + LISTS[listed], None if consent else owner.token)
        printed = await client.ask(TASK)
        assert not consent or consent.done(), printed
    if consent:
        await consent.result().context.close()

    requests = client.home.write("requests.jsonl", b"\n".join(model.requests).decode())
    assert DONE in printed
    made = await business.sql("SELECT id::text, total::text FROM invoices")
    assert [row["total"] for row in made] == ["4321.75"], f"{printed}\nSee {requests}."
    [(channel,)] = await business.sql("SELECT channel FROM audit_entries WHERE tool = 'createInvoice'")
    assert channel == access
    *_, before_the_call, after_the_call = model.requests
    assert b"Example: createInvoice(" in before_the_call, "The model was never shown the tool's definition."
    assert made[0]["id"].encode() in after_the_call, "The model was never given the result."
    sizes = [len(body) for body in model.requests]
    # Not the first request, which a client may send before its servers have answered.
    report(client.label, access, listed, len(before_the_call), len(before_the_call) - own_bytes, len(sizes), sum(sizes))
