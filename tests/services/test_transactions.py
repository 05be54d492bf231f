"""The pool and the pipeline under cancellation and lost connections."""

import asyncio
import random
from contextlib import closing, suppress
from urllib.parse import urlsplit

import asyncpg
import pytest

from services.base.ids import new_id
from services.base.refusals import Refusal, Unavailable
from services.calls.pipeline import call_tool
from services.db.database import Database
from tests.support.books import customer, line
from tests.support.business import eventually

INSERT = "INSERT INTO contacts (workspace_id, id, name, archived) VALUES (current_workspace(), $1, 'x', false)"


async def assert_pool_is_clean(database, size):
    async def look():
        [row] = await database.fetch("SELECT current_workspace(), pg_current_xact_id_if_assigned(), pg_sleep(0.05)")
        return row[0], row[1]

    assert set(await asyncio.gather(*(look() for _ in range(size)))) == {(None, None)}


async def test_transactions_cancelled_at_random_lose_no_acknowledged_write_and_leave_no_tenant_bound(
    business, settings
):
    database, dice, acknowledged = Database(settings.database_url, 4), random.Random(1), set()

    async def write():
        async with database.transaction(business.workspace.id) as db:
            await db.execute(INSERT, row_id := new_id())
            await (await db.session.connection()).exec_driver_sql("SELECT 1")
        acknowledged.add(row_id)

    async def cancel_some():
        for _ in range(100):
            task = asyncio.create_task(write())
            await asyncio.wait([task], timeout=dice.choice([0, 0.0002, 0.0005, 0.001, 0.003, 5, 5]))
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    await asyncio.gather(*(cancel_some() for _ in range(3)))
    assert 50 < len(acknowledged) < 300
    assert acknowledged <= {row["id"] for row in await business.sql("SELECT id FROM contacts")}
    await assert_pool_is_clean(database, 4)
    await database.close()


async def test_calls_cancelled_or_cut_off_by_postgres_are_whole_or_absent(business, owner, runtime):
    caller, dice, acknowledged, outcomes = await owner.caller(), random.Random(2), set(), set()
    arguments = {"type": "sales_invoice", "contact_id": await customer(owner), "lines": [line(1, 20)] * 3}

    async def client():
        for attempt in range(5000):
            if attempt >= 50 and "unavailable" in outcomes:
                break
            task = asyncio.create_task(call_tool(runtime, caller, "createInvoice", arguments))
            await asyncio.wait([task], timeout=dice.choice([0, 0.001, 0.004, 30]))
            task.cancel()
            try:
                acknowledged.add((await task).view.invoice_id)
            except asyncio.CancelledError:
                outcomes.add("cancelled")
            except Refusal as refusal:
                outcomes.add(refusal.code)

    killer = await asyncpg.connect(runtime.settings.database_url)
    clients = asyncio.gather(*(client() for _ in range(6)))
    while not clients.done():
        await killer.execute(
            """SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity
               WHERE application_name = 'tradehall' AND state <> 'idle' AND query LIKE '%invoice%' LIMIT 1) busy"""
        )
        await asyncio.wait([clients], timeout=0.02)
    await asyncio.gather(killer.close(), clients, *runtime.running)

    assert outcomes == {"cancelled", "unavailable"}
    stored = await business.sql(
        """SELECT id, (SELECT count(*) FROM invoice_lines WHERE invoice_id = i.id) AS lines,
                  (SELECT count(*) FROM audit_links WHERE record_id = i.id) AS entries FROM invoices i"""
    )
    assert acknowledged
    assert acknowledged <= {row["id"] for row in stored}
    assert {(row["lines"], row["entries"]) for row in stored} == {(3, 1)}
    await assert_pool_is_clean(runtime.database, runtime.settings.database_pool_size)
    assert await business.breaches() == []


async def test_a_swallowed_database_error_is_not_reported_as_a_commit(business):
    async def swallow():
        async with business.transaction() as db:
            await db.execute(INSERT, new_id())
            with suppress(asyncpg.DivisionByZeroError):
                await db.execute("SELECT 1 / 0")

    with pytest.raises(RuntimeError, match="swallowed"):
        await swallow()


async def test_a_tool_cannot_commit_and_a_savepoint_covers_plain_sql(business):
    async with business.transaction() as db:
        for end in (db.session.commit, db.session.rollback):
            with pytest.raises(RuntimeError):
                await end()
        await db.execute(INSERT, kept := new_id())
        with suppress(asyncpg.UniqueViolationError):
            async with db.savepoint():
                await db.execute(INSERT, new_id())
                await db.execute(INSERT, kept)
    assert [row["id"] for row in await business.sql("SELECT id FROM contacts")] == [kept]


async def test_an_unreachable_database_is_a_refusal_that_says_to_retry(unused_tcp_port):
    with pytest.raises(Unavailable, match="Try again"):
        await Database(f"postgresql://nobody@127.0.0.1:{unused_tcp_port}/none", 2).fetch("SELECT 1")


async def test_a_postgres_that_hangs_is_refused_until_it_answers_and_a_slow_query_is_left_alone(settings, monkeypatch):
    monkeypatch.setattr("services.db.pool._TICK", 0.2)
    address, flowing = urlsplit(settings.database_url), asyncio.Event()

    async def pass_on(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(65536):
                await flowing.wait()
                writer.write(data)

    async def relay(from_client, to_client):
        from_server, to_server = await asyncio.open_connection(address.hostname, address.port)
        await asyncio.gather(pass_on(from_client, to_server), pass_on(from_server, to_client))

    async def answers():
        with suppress(Unavailable):
            return await database.fetch("SELECT 1")

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        database = Database(settings.database_url.replace(f":{address.port}/", f":{port}/"), 4)
        flowing.set()
        # However long this machine takes to answer the probe.
        with monkeypatch.context() as patch:
            patch.setattr("services.db.pool._TICKS_TO_ANSWER", 300)
            assert await database.fetch("SELECT pg_sleep(2)")
        flowing.clear()
        for _ in range(2):
            with pytest.raises(Unavailable, match="could not be reached"):
                await database.fetch("SELECT 1")
        # As in a failover, the first server to answer again is not of the kind that the URL asks for.
        with monkeypatch.context() as patch:
            patch.setattr(database.pool, "_url", f"{database.pool._url}&target_session_attrs=standby")
            flowing.set()
            await asyncio.sleep(2)
            assert not await answers()
        assert await eventually(answers)
        await database.close()
