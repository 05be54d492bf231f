"""One run: load, each fault in turn, and then the checks."""

import asyncio
import random
import time
from contextlib import suppress
from urllib.parse import urlsplit

import asyncpg
import httpx2

from services.base.ids import new_id
from tests.chaos import stories
from tests.chaos.checks import breaches_in, mail_by_address
from tests.chaos.client import OK, Client
from tests.chaos.faults import FAULTS
from tests.chaos.fleet import Fleet
from tests.chaos.partner import Partner
from tests.chaos.report import HEADING, RECOVERY_SECONDS, Episode
from tests.chaos.shops import open_shop
from tests.support.business import eventually
from tests.support.oauth import register
from tradehall.migrate import migrate
from tradehall.wiring import running

_CALM_SECONDS = 3
_QUEUED = "SELECT EXISTS (SELECT FROM outbox WHERE id < $1) OR EXISTS (SELECT FROM audit_backlog WHERE id < $1)"
_UNSETTLED = f"{_QUEUED} OR EXISTS (SELECT FROM credit_holds)"


async def run(settings, options, log):
    """Prints the report, and returns the breaches."""
    await migrate(settings)
    async with running(settings) as runtime, Partner().published(runtime) as partner:
        shops = [await open_shop(runtime, partner) for _ in range(options.workspaces)]
        async with Fleet(runtime.settings, options.workers, log).balancing() as fleet:
            await fleet.add(urlsplit(settings.url).port)
            breaches = await _under_load(settings, options, fleet, partner, shops)
            # Jobs cause more jobs, so none of any age may be left.
            await _seconds_until_not(settings, _UNSETTLED, "f" * 32)
        mailed = mail_by_address(settings.home)
        for shop in shops:
            breaches += [f"{shop.slug}: {breach}" for breach in await breaches_in(shop, mailed, partner.heard)]
    writes = [write.acknowledged for shop in shops for write in shop.writes]
    print(
        f"\nChecked {sum(writes):,} acknowledged writes and {len(writes) - sum(writes):,} that were given up, "
        f"{mailed.total():,} mails and {len(partner.heard):,} events, in {len(shops)} workspaces."
    )
    return breaches


async def _under_load(settings, options, fleet, partner, shops):
    answers, stopping, breaches = [], asyncio.Event(), []
    async with httpx2.AsyncClient(base_url=settings.url, trust_env=False, timeout=40) as http:

        def client(name, shop):
            return Client(name, shop, fleet, http, random.Random(f"{options.seed}/{name}"), answers)

        program = await register(http)
        tokens = await program.connect(shops[0].business.owner)
        core = [stories.sell, stories.ship, stories.plan, stories.look, stories.fill_in]
        # Apart from the rest, which would otherwise all end up waiting for an app that hangs.
        parts = [core] * options.callers + [[stories.use_the_app]] * max(1, options.callers // 2)
        async with asyncio.TaskGroup() as load:
            load.create_task(stories.stay_connected(client("oauth", shops[0]), program, tokens, stopping))
            for number, part in enumerate(parts):
                caller = client(f"C{number}", shops[number % len(shops)])
                load.create_task(stories.trade(caller, partner, part, stopping))
            print(HEADING, flush=True)
            for name in ["none", *options.faults * options.rounds]:
                episode = await _episode(name, settings, fleet, partner, answers, options.seconds)
                print(episode.row(), flush=True)
                breaches += [f"{name}: {breach}" for breach in episode.breaches()]
            stopping.set()
    return breaches


async def _episode(name, settings, fleet, partner, answers, seconds):
    fault = FAULTS.get(name)
    await (fault.inflict(fleet, partner, seconds) if fault else asyncio.sleep(seconds))
    ended = time.monotonic()
    jobs_back = await _seconds_until_not(settings, _QUEUED, new_id())

    async def is_calm():
        since = time.monotonic() - _CALM_SECONDS
        return since > ended and {answer.kind for answer in answers if answer.ended > since} == {OK}

    with suppress(TimeoutError):
        await eventually(is_calm, RECOVERY_SECONDS)
    episode = Episode(name, fault.excuses if fault else (), answers.copy(), ended, jobs_back)
    answers.clear()
    return episode


async def _seconds_until_not(settings, query, before):
    """Asked as the owner, across workspaces. None if it stays true."""
    began = time.monotonic()
    while time.monotonic() < began + RECOVERY_SECONDS:
        with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            connection = await asyncpg.connect(settings.database_owner_url, timeout=5)
            try:
                while time.monotonic() < began + RECOVERY_SECONDS:
                    if not await connection.fetchval(query, before):
                        return time.monotonic() - began
                    await asyncio.sleep(0.25)
            finally:
                connection.terminate()
        await asyncio.sleep(0.25)
    return None
