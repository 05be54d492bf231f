"""Running each schedule about once in its period, on whichever job worker asks first.

A key in Valkey marks a schedule as taken. It lasts for the period only once the run is over, so a run that is cut
short by a crash or an outage is made again within seconds, and not tomorrow.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import compress

import structlog
from arq import ArqRedis

from services.base.outages import renewing
from services.base.refusals import Unavailable
from services.calls.jobs import LEASE_SECONDS, counting_job
from services.tools.module import Schedule, modules_of
from services.tools.runtime import Runtime

log = structlog.get_logger()
SCHEDULED = "scheduled"


def schedules_of(runtime: Runtime) -> dict[str, Schedule]:
    return {_name(schedule.run): schedule for module in modules_of(runtime) for schedule in module.schedules}


async def offer_schedules(queue: ArqRedis, schedules: dict[str, Schedule]) -> None:
    async with queue.pipeline(transaction=False) as claims:
        for name, schedule in schedules.items():
            claims.set(_key(name), 1, nx=True, ex=min(schedule.seconds, LEASE_SECONDS))
        claimed = await claims.execute()
    for name in compress(schedules, claimed):
        await queue.enqueue_job(SCHEDULED, name)
    await asyncio.sleep(0.8)


async def run_schedule(runtime: Runtime, name: str, schedule: Schedule) -> None:
    """A fault of its own waits for the next period, like a success. Only an outage is worth a prompt repeat."""
    key, lease = _key(name), min(schedule.seconds, LEASE_SECONDS)
    with suppress(Unavailable):
        async with renewing(lambda: runtime.redis.expire(key, lease), LEASE_SECONDS):
            try:
                with counting_job(name):
                    await schedule.run(runtime)
            except Unavailable:
                raise
            except Exception:
                log.exception("A schedule failed", schedule=name)
        if schedule.seconds > lease:
            await runtime.redis.set(key, 1, ex=schedule.seconds)


async def is_taken(runtime: Runtime, run: Callable[..., object]) -> bool:
    return bool(await runtime.redis.exists(_key(_name(run))))


def _name(run: Callable[..., object]) -> str:
    return f"{run.__module__}.{run.__name__}"


def _key(name: str) -> str:
    return f"tradehall:schedule:{name}"
