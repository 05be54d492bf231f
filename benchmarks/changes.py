"""What the log of changes adds to a write, and what a page of it costs as a workspace grows. Both are in CPU time."""

import secrets
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import asyncpg
import psutil

from benchmarks.data.building import LARGE, SMALL, WORK
from benchmarks.harness import Bench, Shop, open_shop, print_table
from services.base.jsonio import loads
from services.calls.callers import caller_for_token
from services.calls.pipeline import call_tool
from services.identity.caller import Caller

ORDER, ON_REQUEST = 60, True
_ROUNDS = 7
_ADD = """INSERT INTO contacts (workspace_id, id, name, archived)
          SELECT $1, gen_random_uuid(), 'Customer ' || n, false FROM generate_series(1, $2) n"""
Call = Callable[..., Awaitable[Any]]
Work = Callable[[], Awaitable[Any]]


async def run(bench: Bench) -> None:
    owner = await asyncpg.connect(bench.runtime.settings.database_owner_url)
    try:
        await _writes(bench, owner)
        await _pages(bench, owner)
    finally:
        await owner.close()


async def open_script(bench: Bench) -> tuple[Shop, Call]:
    runtime, shop = bench.runtime, await open_shop(bench.runtime, f"script-{secrets.token_hex(3)}")
    caller = await caller_for_token(runtime.database, runtime.settings, shop.workspace.slug, shop.token)

    async def call(tool: str, **arguments: Any) -> Any:
        return loads((await call_tool(runtime, caller, tool, arguments)).body or b"")

    return shop, call


async def cpu_ms(owner: Any, work: Work, times: int) -> float:
    """For each run: this process's, and that of Postgres's connections."""
    pids = await owner.fetch("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND client_port <> 0")
    backends = [psutil.Process(pid) for (pid,) in pids]

    def used() -> float:
        return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in backends if each.is_running())

    await work()
    before = used()
    for _ in range(times):
        await work()
    return (used() - before) * 1000 / times


@asynccontextmanager
async def _without_the_log(owner: Any) -> AsyncIterator[None]:
    definition = await owner.fetchval("SELECT pg_get_functiondef('touch_record'::regproc)")
    triggers = await owner.fetch("SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'log_new'")
    switch = "".join(f"ALTER TABLE {table} {{0}} TRIGGER log_new;" for (table,) in triggers)
    await owner.execute(switch.format("DISABLE") + definition.replace("PERFORM log_change(workspace, record);", ""))
    try:
        with patch.object(Caller, "author_id", None):
            yield
    finally:
        await owner.execute(switch.format("ENABLE") + definition)


async def _writes(bench: Bench, owner: Any) -> None:
    shop, call = await open_script(bench)
    draft = partial(call, "createInvoice", type="sales_invoice", contact_id=shop.contact_id, lines=WORK)

    async def sale() -> None:
        invoice_id = (await call("approveInvoice", invoice_id=(await draft())["invoice_id"]))["invoice_id"]
        await call("recordPayment", invoice_id=invoice_id, amount=120)

    rows = []
    # The job worker's part is the same either way, and its connections would be counted.
    bench.job_worker.suspend()
    try:
        for name, work, times in (("createInvoice", draft, 600), ("Draft, approve and pay", sale, 40)):
            costs: dict[bool, list[float]] = {False: [], True: []}
            for turn in range(2 * _ROUNDS):
                logged = turn % 4 in (1, 2)
                async with AsyncExitStack() as stack:
                    if not logged:
                        await stack.enter_async_context(_without_the_log(owner))
                    costs[logged].append(await cpu_ms(owner, work, times))
            without, with_log = map(statistics.median, costs.values())
            bench.expect(with_log <= without * 1.1, f"the log of changes adds at most a tenth to {name}")
            rows.append([name, f"{without:.2f}", f"{with_log:.2f}", f"{with_log / without:.2f}"])
    finally:
        bench.job_worker.resume()
    print_table("What the log of changes adds", ["Work", "CPU ms without", "CPU ms with", "Ratio"], rows)


async def _pages(bench: Bench, owner: Any) -> None:
    cases: dict[str, list[Work]] = {}
    for size in (SMALL, LARGE):
        shop, call = await open_script(bench)
        start = (await call("listChanges"))["cursor"]
        for _ in range(size // 100):
            await owner.execute(_ADD, shop.workspace.id, 100)
        latest = {"cursor": start, "more": True}
        while latest["more"]:
            latest = await call("listChanges", cursor=latest["cursor"], limit=500)
        for name, arguments in {
            "100 records, from the first listing": {"cursor": (await call("listChanges"))["cursor"]},
            "100 changes": {"cursor": start},
            "Changes that are all of another type": {"cursor": start, "record_types": ["invoice"]},
            "Nothing new": {"cursor": latest["cursor"]},
        }.items():
            cases.setdefault(name, []).append(partial(call, "listChanges", **arguments))
    await owner.execute("ANALYZE contacts, record_changes")
    rows = []
    for name, both in cases.items():
        rounds = [[await cpu_ms(owner, work, 60) for work in both] for _ in range(3)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        bench.expect(large <= small * 1.5, f"listChanges costs the same in a large workspace: {name}")
        rows.append([name, small, large, f"{large / small:.2f}"])
    print_table("A page of changes", ["Page", f"CPU ms at {SMALL:,}", f"CPU ms at {LARGE:,}", "Ratio"], rows)
