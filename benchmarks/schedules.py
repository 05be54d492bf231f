"""A thousand installations due at the same moment, beside as many of an app that hangs."""

import asyncio
import secrets
import statistics
import time

import asyncpg

from benchmarks.apps import publish_scheduled
from benchmarks.harness import Bench, open_shop, print_table
from marketplace.scheduling.queueing import MAX_UNANSWERED
from services.outbox.mail import Mail, enqueue_mail

ORDER, ON_REQUEST = 36, True
_CROWD = 1000


async def run(bench: Bench) -> None:
    mark = secrets.token_hex(3)
    apps = {f"quick-{mark}": "start", f"stuck-{mark}": "stall"}
    for slug, tool in apps.items():
        await publish_scheduled(bench.runtime, slug, tool, {"access": "write", "timeout_seconds": 120})
    for number in range(_CROWD):
        shop = await open_shop(bench.runtime, f"due-{mark}-{number}")
        for slug in apps:
            await shop.do("installApp", slug=slug, background=True)
    owner = await asyncpg.connect(bench.runtime.settings.database_owner_url)
    try:
        await owner.execute("ANALYZE")
        await _all_at_once(bench, owner, *apps)
    finally:
        await owner.execute("DELETE FROM app_schedules WHERE app = ANY ($1)", list(apps))
        await owner.close()


async def _all_at_once(bench: Bench, owner: "asyncpg.Connection[asyncpg.Record]", quick: str, stuck: str) -> None:
    before = [await _wait_for_mail(bench) for _ in range(30)]
    await owner.execute("UPDATE app_schedules SET next_at = now() WHERE app = ANY ($1)", [quick, stuck])
    began, cpu, during, most_hanging = time.monotonic(), sum(bench.job_worker.cpu_times()[:2]), [], 0
    counting = "SELECT count(*) FROM app_runs WHERE app = $1 AND status = $2"
    async with asyncio.timeout(900):
        while await owner.fetchval(counting, quick, "succeeded") < _CROWD:
            during.append(await _wait_for_mail(bench))
            most_hanging = max(most_hanging, await owner.fetchval(counting, stuck, "running"))
    seconds, cpu = time.monotonic() - began, sum(bench.job_worker.cpu_times()[:2]) - cpu
    runs = await owner.fetchval("SELECT count(*) FROM app_runs WHERE app = $1", quick)
    usual, beside = statistics.median(before), statistics.median(during)
    bench.expect(runs == _CROWD, "one run for each due time")
    bench.expect(most_hanging <= MAX_UNANSWERED, f"at most {MAX_UNANSWERED} scheduled calls hanging in one app")
    bench.expect(beside <= 3 * usual, "mail within three times its usual wait beside a crowd of schedules")
    print_table(
        f"Mail beside {_CROWD:,} due schedules, and as many of an app that hangs",
        ["When", "Median wait in ms", "Longest wait in ms", "Times the usual median"],
        [
            [name, statistics.median(waits), max(waits), f"{statistics.median(waits) / usual:.2f}"]
            for name, waits in (("Before", before), ("While they run", during))
        ],
        f"The {runs:,} runs of the app that answers took {seconds:.0f} seconds, and {1000 * cpu / runs:.1f} ms of the "
        f"job worker's CPU each. The app that hangs had at most {most_hanging} calls at once.",
    )


async def _wait_for_mail(bench: Bench) -> float:
    """From queueing a message to the end of its job, in milliseconds."""
    database, workspace_id = bench.runtime.database, bench.shop.workspace.id
    async with database.transaction(workspace_id) as db:
        await enqueue_mail(db, Mail(["reader@bench.example"], "A notice", "Its wait is measured."))
    began = time.monotonic()
    while True:
        await asyncio.sleep(0.02)
        async with database.transaction(workspace_id) as db:
            if not await db.fetchval("SELECT true FROM outbox WHERE kind = 'mail'"):
                return (time.monotonic() - began) * 1000
