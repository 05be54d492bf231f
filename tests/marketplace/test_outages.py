"""Calls to apps, and listening streams, when Postgres is lost under them."""

import asyncio
import time

import pytest

from services.base.ids import first_id_at
from tests.support.apps import install_app
from tests.support.business import eventually
from tests.support.credits import balance, grant
from tests.support.outages import losing_database


@pytest.mark.parametrize(("key", "left", "outcome"), [("k", 8, "ok"), (None, 10, "app_failed")])
async def test_a_call_that_could_not_be_settled_is_closed_once_postgres_is_back(business, sample, key, left, outcome):
    await grant(business, 10)
    name = await install_app(business, sample.manifest({"wait": {"access": "write", "credits": 2}})) + "_wait"
    person = business.owner.in_person
    first = asyncio.create_task(person.refused("unavailable", name, idempotency_key=key))
    await eventually(lambda: asyncio.sleep(0, sample.calls))
    with losing_database(business.runtime, business.workspace.id.hex):
        sample.go_on.set()
        await first
    [entry] = await eventually(lambda: business.sql("SELECT outcome FROM audit_entries WHERE tool = $1", name))
    if key:
        assert await person.call(name, idempotency_key=key) == {"result": "done"}
    assert (entry["outcome"], await balance(business), len(sample.calls)) == (outcome, (left, 0, 0), 1)


async def test_a_dead_workers_key_lapses_by_its_own_tools_time_out(business, sample):
    name = await install_app(business, sample.manifest({"add": {"access": "write", "timeout_seconds": 20}})) + "_add"
    await business.owner.call(name, a=1, b=2, idempotency_key="k")
    taken = "UPDATE idempotency_keys SET call_id = $1"
    await business.sql(taken, first_id_at(time.time() - 21))
    await business.owner.refused("conflict", name, a=1, b=2, idempotency_key="k")
    await business.sql(taken, first_id_at(time.time() - 41))
    assert await business.owner.call(name, a=1, b=2, idempotency_key="k") == {"result": 3}


async def test_a_stream_outlives_an_outage_and_then_tells_of_what_changed(business, sample):
    async with business.owner.mcp() as client, client.listen(tools_list_changed=True) as changes, asyncio.timeout(15):
        with losing_database(business.runtime, ("statement", business.workspace.slug)) as refused:
            await business.sql("SELECT pg_notify('tradehall_access', $1)", str(business.workspace.id))
            await eventually(lambda: asyncio.sleep(0, refused))
        await install_app(business, sample.manifest({"add": "read"}))
        assert await anext(changes)
