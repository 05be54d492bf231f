"""What a usage report costs, and what an app that floods us with them costs everyone else."""

import asyncio
import secrets
import statistics
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count

from benchmarks.apps import add_app
from benchmarks.harness import Bench, Shop, open_shop, print_table
from benchmarks.load import AtLimit, Request, connect, measure, rest_request
from marketplace.calling.callbacks import background_token
from marketplace.catalogue.app_secrets import secrets_of
from marketplace.usage.reporting import MAX_WAITING
from services.apps.models import App
from services.billing.amounts import MAX_CREDITS, to_millicredits
from services.billing.operator import grant_credits
from services.calls.checks import check_workspace

ORDER = 35
# The first all wait their turn. Of the second, some are always being refused.
_FLOODS = (MAX_WAITING - 50, MAX_WAITING + 150)
_MOST_TIMES_SLOWER = 10


async def run(bench: Bench) -> None:
    shop = await open_shop(bench.runtime, f"metered-{secrets.token_hex(3)}")
    report = await _reporter(shop)
    key = await shop.do("createSpendKey", name="Bench", period="month", credits=10**6)
    quiet = {
        "Another workspace's getContact": bench.shop.get_contact,
        "Its own workspace's getContact": shop.get_contact,
        "Its own workspace's priced call": shop.call("bench_priced", {"number": "GB1"}, **{"x-api-key": key["key"]}),
    }

    async def medians() -> list[float]:
        return [(await measure(request, bench.worker, bench.seconds, 1)).median_ms for request in quiet.values()]

    await medians()
    alone, rows, floods = await medians(), [], []
    for senders in _FLOODS:
        async with _flooding(report, senders) as times:
            during = await medians()
        for name, before, now in zip(quiet, alone, during, strict=True):
            bench.expect(now <= _MOST_TIMES_SLOWER * before, f"{name} within {_MOST_TIMES_SLOWER} times, in a flood")
            rows.append([senders, name, before, now, now / before])
        floods += [[senders, outcome, len(spans), statistics.median(spans)] for outcome, spans in times.items()]
    bench.expect(not await check_workspace(bench.runtime, shop.workspace), "exact credits after the floods")
    headings = ["Senders", "Call", "Median alone, ms", "In the flood, ms", "Times slower"]
    print_table("Calls beside a flood of usage reports", headings, rows)
    print_table("The flood's own answers", ["Senders", "Reports", "Count", "Median, ms"], floods)


async def _reporter(shop: Shop) -> Callable[[], Request]:
    """Each request has a new key."""
    runtime, keys = shop.runtime, count()
    await add_app(shop)
    await shop.do("setBackgroundAccess", app="bench", allowed=True)
    await shop.do("setUsageCap", app="bench", usage_cap=MAX_CREDITS)
    await grant_credits(runtime.database, shop.workspace, to_millicredits(10**6))
    async with runtime.database.transaction() as db:
        app_key = secrets_of(runtime.vault, await db.session.get_one(App, "bench")).app_key
    token = str((await background_token(runtime, "bench", app_key, shop.workspace.id))["access_token"])
    usage = {"meter": "order", "quantity": 1}
    return lambda: rest_request(shop.workspace.address, token, "reportUsage", usage | {"idempotency_key": next(keys)})


@asynccontextmanager
async def _flooding(report: Callable[[], Request], senders: int) -> AsyncIterator[dict[str, list[float]]]:
    """Every sender reports again as soon as it is answered, whatever it was told. Yields the times, by outcome."""
    times: dict[str, list[float]] = defaultdict(list)
    over = asyncio.Event()

    async def send() -> None:
        async with connect(report().url) as connection:
            while not over.is_set():
                began, outcome = time.perf_counter(), "Charged"
                try:
                    await connection.send(report())
                except AtLimit:
                    outcome = "Refused"
                times[outcome].append((time.perf_counter() - began) * 1000)

    async with asyncio.TaskGroup() as group:
        for _ in range(senders):
            group.create_task(send())
        await asyncio.sleep(1)
        yield times
        over.set()
