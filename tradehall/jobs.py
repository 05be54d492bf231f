"""The job worker: relays the outbox to arq, runs what arrives, and keeps the modules' schedules."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID

import orjson
import structlog
from arq import ArqRedis, Worker, func

from services.base.turns import Turns
from services.calls.jobs import JOB_TIMEOUT, counting_job, due_jobs, run_job
from services.tools.module import Schedule
from services.tools.runtime import Runtime

log = structlog.get_logger()
_POLL_SECONDS = 0.2
_JOBS_AT_ONCE = 40
_WAIT_FOR_A_TURN = 2


async def work(runtime: Runtime) -> None:
    """Runs until cancelled."""
    queue = ArqRedis(runtime.redis.connection_pool, job_serializer=orjson.dumps, job_deserializer=orjson.loads)
    schedules = {
        f"{schedule.run.__module__}.{schedule.run.__name__}": schedule
        for module in runtime.modules
        for schedule in module.schedules
    }

    turns = Turns(_JOBS_AT_ONCE)

    async def outbox(ctx: dict[Any, Any], workspace_id: str, job_id: str) -> None:
        # A job that gets no turn is still unclaimed, so it is offered again.
        if await turns.take(workspace_id, _WAIT_FOR_A_TURN):
            try:
                await run_job(runtime, UUID(workspace_id), UUID(job_id))
            finally:
                turns.give_back(workspace_id)

    async def scheduled(ctx: dict[Any, Any], name: str) -> None:
        with counting_job(name):
            await schedules[name].run(runtime)

    worker = Worker(
        functions=[func(outbox, name="outbox"), func(scheduled, name="scheduled")],
        redis_pool=queue,
        job_serializer=orjson.dumps,
        job_deserializer=orjson.loads,
        job_timeout=JOB_TIMEOUT * 0.9,
        # Those that wait for a turn count too, and must not keep out a schedule or another workspace.
        max_jobs=1000,
        keep_result=0,
        retry_jobs=False,
        poll_delay=_POLL_SECONDS / 2,
        handle_signals=False,
    )
    steps = (worker.main, lambda: _relay(runtime, queue, turns), lambda: _keep_schedules(queue, schedules))
    loops = {asyncio.create_task(_forever(step)) for step in steps}
    try:
        await asyncio.wait(loops)
    finally:
        # A cancellation that lands inside a call to Valkey can be swallowed there, so it is repeated.
        while loops:
            for loop in loops:
                loop.cancel()
            _, loops = await asyncio.wait(loops, timeout=0.1)
        if worker.tasks:
            await asyncio.wait(worker.tasks.values(), timeout=10)


async def _relay(runtime: Runtime, queue: ArqRedis, turns: Turns) -> None:
    for workspace_id, job_id, attempts in await due_jobs(runtime):
        if not turns.has_room_for(str(workspace_id)):
            continue
        # arq drops a job whose id it holds already. The minute lets one through that a dead worker never claimed.
        name = f"{job_id}:{attempts}:{time.time() // 60:.0f}"
        await queue.enqueue_job("outbox", str(workspace_id), str(job_id), _job_id=name)


async def _keep_schedules(queue: ArqRedis, schedules: dict[str, Schedule]) -> None:
    for name, schedule in schedules.items():
        if await queue.set(f"tradehall:schedule:{name}", 1, nx=True, ex=schedule.seconds):
            await queue.enqueue_job("scheduled", name)
    await asyncio.sleep(0.8)


async def _forever(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception as error:
            log.warning("The job worker is waiting for Postgres or Valkey", error=str(error))
            await asyncio.sleep(2)
        await asyncio.sleep(_POLL_SECONDS)
