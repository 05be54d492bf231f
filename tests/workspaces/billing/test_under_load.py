"""Priced calls to a real app, through real workers."""

import asyncio
from collections import Counter
from datetime import timedelta

import httpx2
import psutil
import pytest

from services.calls.backlog import drain_backlog
from tests.marketplace.sample import Sample
from tests.support.apps import install_app, serving
from tests.support.business import eventually
from tests.support.credits import balance, move_clock, sell, spend_key
from tests.support.http_clients import http_client
from tests.support.processes import Launcher, environment_for, tradehall
from workspaces.billing.jobs import expire_credits

PRICED = {"access": "write", "credits": 1, "timeout_seconds": 60}


@pytest.fixture(scope="module")
async def app_server(runtime):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        yield sample


@pytest.fixture
def app(app_server):
    app_server.reset()
    yield app_server
    app_server.go_on.set()


@pytest.fixture(scope="module")
async def served(runtime, app_server):
    """Two workers, shared since they take seconds to start. The test that kills them comes last."""
    launcher = Launcher(runtime.settings)
    yield await launcher.serve(workers=2, TRADEHALL_PRIVATE_APP_ORIGINS=app_server.origin)
    await launcher.stop_all()


@pytest.fixture
async def crowd():
    async with http_client(timeout=120, limits=httpx2.Limits(max_keepalive_connections=0)) as http:
        yield http


async def call_at_once(crowd, served, business, headers, calls):
    """The outcome of each call, counted."""

    async def call(tool, arguments):
        address = f"{served.url}/w/{business.workspace.slug}/api/tools/{tool}"
        try:
            answer = await crowd.post(address, json=arguments, headers=business.owner.headers | headers)
        except httpx2.TransportError:
            return "cut off"
        return "ok" if answer.is_success else answer.json()["code"]

    return Counter(await asyncio.gather(*(call(*one) for one in calls)))


async def charges(business):
    return (await business.sql("SELECT count(*) FROM credit_charges"))[0][0]


async def test_500_calls_on_two_workers_get_exactly_the_100_that_can_be_paid(app, served, new_business, crowd):
    for credits, budget, refusal in ((1000, 100, "budget_exceeded"), (100, 1000, "insufficient_credits")):
        business = await new_business()
        slug = await install_app(business, app.manifest({"add": PRICED}))
        await sell(business, credits)
        app.reset()
        calls = [(f"{slug}_add", {"a": n, "b": 1}) for n in range(500)]
        outcomes = await call_at_once(crowd, served, business, await spend_key(business.owner, budget), calls)
        assert outcomes == {"ok": 100, refusal: 400}
        assert (len(app.calls), await charges(business), await balance(business)) == (100, 100, (credits - 100, 0, 0))
        assert await business.breaches() == []


async def test_failed_timed_out_and_repeated_calls_cost_nothing_more(app, business):
    tools = {"add": PRICED, "fail": PRICED, "wait": PRICED | {"timeout_seconds": 1}}
    slug, person = await install_app(business, app.manifest(tools)), business.owner.in_person
    await sell(business, 10)
    await person.refused("app_failed", f"{slug}_fail")
    assert (await person.refused("app_failed", f"{slug}_wait")).details["outcome"] == "unknown"
    await person.refused("invalid_input", f"{slug}_add", a=1)
    assert await balance(business) == (10, 0, 0)
    repeats = (person.call(f"{slug}_add", a=1, b=2, idempotency_key="once") for _ in range(10))
    await asyncio.gather(*repeats, return_exceptions=True)
    assert await person.call(f"{slug}_add", a=1, b=2, idempotency_key="once") == {"result": 3}
    assert (await charges(business), await balance(business)) == (1, (9, 0, 0))
    assert await business.breaches() == []


async def test_after_kill_9_holds_expire_and_everything_agrees(app, served, business, crowd, runtime, monkeypatch):
    slug = await install_app(business, app.manifest({"add": PRICED, "wait": PRICED}))
    await sell(business, 1000)
    # The calls that wait make sure that some holds are open at the moment of the kill.
    calls = [(f"{slug}_wait", {})] * 5 + [(f"{slug}_add", {"a": n, "b": 1}) for n in range(300)]
    load = asyncio.create_task(call_at_once(crowd, served, business, await spend_key(business.owner), calls))

    async def under_way():
        return await charges(business) >= 20

    await eventually(under_way)
    supervisor = psutil.Process(served.process.pid)
    for process in (supervisor, *supervisor.children(recursive=True)):
        process.kill()
    outcomes = await load
    # This lock can be had only once the dead workers' transactions are gone.
    await business.sql("SELECT FROM credit_accounts FOR UPDATE")
    charged, (_, held, _) = await charges(business), await balance(business)
    assert outcomes["ok"] <= charged < 300
    assert held > 0
    assert await business.breaches() == []

    began = business.workspace.today() - timedelta(days=1)
    move_clock(monkeypatch, minutes=3)
    await expire_credits(runtime)
    await drain_backlog(runtime, business.workspace.id)
    assert await balance(business) == (1000 - charged, 0, 0)
    assert await business.sql("SELECT id FROM credit_holds") == []
    usage = await business.owner.call("getUsage", date_from=began)
    [used] = [group for group in usage["groups"] if group["name"] == slug]
    assert (used["calls"], used["refused"], used["credits"]) == (charged + held, held, charged)
    assert (await business.sql("SELECT sum(millicredits) FROM earnings"))[0][0] == charged * 850
    checked = await tradehall(environment_for(runtime.settings), "check", business.workspace.slug)
    assert checked.returncode == 0, checked.stdout
