"""What a call to an app costs our server, and what an app that hangs costs everyone else."""

import asyncio
import secrets
from collections.abc import Mapping

from benchmarks.harness import Bench, Shop, open_shop, print_table
from benchmarks.load import measure
from marketplace.calling.circuit_breaker import MAX_CONCURRENT
from marketplace.catalogue.listings import latest_releases
from marketplace.catalogue.manifest import MAX_TIMEOUT_SECONDS
from marketplace.publishing.publish import publish
from marketplace.publishing.publishers import ensure_publisher
from marketplace.publishing.review import approve
from services.billing.amounts import to_millicredits
from services.billing.operator import grant_credits
from services.tools.runtime import Runtime

ORDER = 30
DEVELOPER = "developer@bench.example"
_HANGING = 200
_TOOLS = {
    "check": {"access": "read"},
    "priced": {"access": "read", "credits": 1},
    "hang": {"access": "read", "timeout_seconds": MAX_TIMEOUT_SECONDS},
    "release": {"access": "read"},
}
_LABEL = {"invoice": [{"label": "Label", "tool": "label"}]}
# What `spare` has besides.
_ON_INVOICES = {"tools": _TOOLS | {"label": {"access": "read"}}, "actions": _LABEL, "panels": _LABEL}


async def run(bench: Bench) -> None:
    shop = await open_shop(bench.runtime, f"with-app-{secrets.token_hex(3)}")
    await add_app(shop)
    await _cost(bench, shop)
    await _beside_hanging(bench, shop)


async def add_app(shop: Shop) -> None:
    """Install the app `bench`. The first call publishes it, and two versions of another, `spare`."""
    runtime = shop.runtime
    async with runtime.database.transaction() as db:
        publisher = await ensure_publisher(db, DEVELOPER)
        published = await latest_releases(db, publisher.id)
    # With a permission, so that each call also makes a token for calling back.
    shared = {"summary": "For measuring.", "tools": _TOOLS, "permissions": ["contacts.read"]}
    shared["tenancy"] = "stateless"
    shared["meters"] = {"order": {"label": "Orders", "credits": 0.5}}
    shared["background"] = "To report usage."
    shared["url"] = f"{runtime.settings.private_app_origins[-1]}/mcp"
    for slug, version in () if published else (("bench", "1.0.0"), ("spare", "1.0.0"), ("spare", "1.1.0")):
        own = {"slug": slug, "name": slug.capitalize(), "version": version} | (_ON_INVOICES if slug == "spare" else {})
        await publish(runtime, publisher, shared | own)
        async with runtime.database.transaction() as db:
            await approve(db, slug, version, "the benchmark")
    await shop.do("installApp", slug="bench")


async def publish_scheduled(runtime: Runtime, slug: str, tool: str, terms: Mapping[str, object]) -> None:
    """An app with that one tool, which its schedule `nightly` calls. It is published only once."""
    async with runtime.database.transaction() as db:
        publisher = await ensure_publisher(db, DEVELOPER)
        if await db.fetchval("SELECT true FROM apps WHERE slug = $1", slug):
            return
    named = {"slug": slug, "name": slug.capitalize(), "version": "1.0.0", "summary": "For measuring."}
    served = {"url": f"{runtime.settings.private_app_origins[-1]}/mcp", "tenancy": "stateless", "tools": {tool: terms}}
    nightly = {"nightly": {"label": "Nightly", "tool": tool, "every": "day"}}
    await publish(runtime, publisher, named | served | {"background": "To be measured.", "schedules": nightly})
    async with runtime.database.transaction() as db:
        await approve(db, slug, "1.0.0", "the benchmark")


async def _cost(bench: Bench, shop: Shop) -> None:
    await grant_credits(bench.runtime.database, shop.workspace, to_millicredits(10**6))
    key = await shop.do("createSpendKey", name="Bench", period="month", credits=10**6)
    arguments = {"number": "GB123456789"}
    free, priced, baseline = await bench.compare(
        shop.call("bench_check", arguments),
        shop.call("bench_priced", arguments, **{"x-api-key": key["key"]}),
        bench.on_baseline(bench.shop.get_contact),
    )
    bench.expect(free.cpu_ms <= 1.5 * baseline.cpu_ms, "a call to an app within 1.5 times the baseline's CPU")
    rows = {"The baseline's getContact": baseline, "An app's free tool": free, "An app's priced tool": priced}
    print_table(
        "A call through us to an app",
        ["Call", "Worker CPU in ms", "Times the baseline"],
        [[name, f"{one.cpu_ms:.2f}", f"{one.cpu_ms / baseline.cpu_ms:.2f}"] for name, one in rows.items()],
    )


async def _beside_hanging(bench: Bench, shop: Shop) -> None:
    """In the very workspace whose calls hang, on the same worker. Those over the cap wait in the worker."""
    [before] = await bench.compare(shop.get_contact)
    # A connection each, and each sends one call, since that outlasts the round.
    calls = [asyncio.create_task(measure(shop.call("bench_hang"), bench.worker, 2, 1)) for _ in range(_HANGING)]
    async with asyncio.timeout(30):
        while (await shop.do("bench_release", now=False))["result"] < MAX_CONCURRENT:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    await asyncio.sleep(2)
    [during] = await bench.compare(shop.get_contact)
    bench.expect(not any(call.done() for call in calls), f"{_HANGING} calls hanging throughout the measurement")
    await shop.do("bench_release", now=True)
    await asyncio.gather(*calls)
    bench.expect(during.per_second >= 0.8 * before.per_second, "core calls at 0.8 of their speed beside a hanging app")
    print_table(
        f"getContact while an app hangs on {_HANGING} calls",
        ["When", "A second", "Of its usual speed", "p99 in ms", "Worker CPU in ms"],
        [
            [
                name,
                f"{one.per_second:,.0f}",
                f"{one.per_second / before.per_second:.2f}",
                one.p99_ms,
                f"{one.cpu_ms:.2f}",
            ]
            for name, one in (("Before", before), ("Meanwhile", during))
        ],
    )
