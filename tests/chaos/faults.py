"""What is done to the service. A fault's function returns when the fault is over."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from tests.chaos.client import APP_FAILED, CUT_OFF, UNAVAILABLE, UNDER_WAY
from tests.chaos.fleet import DRAIN_SECONDS
from tests.chaos.partner import USUAL_SECONDS


@dataclass(frozen=True)
class Fault:
    # Takes the fleet, the partner and how long a lasting fault lasts.
    inflict: Callable[..., Awaitable[None]]
    # The answers other than success that callers may get from it.
    excuses: tuple[str, ...] = ()


def _signal(processes, number):
    # psutil checks that an id still names the process that it was found for.
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


async def _kill_web(fleet, partner, seconds):
    busiest = max(fleet.instances[0].workers("web"), key=lambda worker: len(worker.net_connections()))
    _signal([busiest], signal.SIGKILL)


async def _kill_jobs(fleet, partner, seconds):
    _signal(fleet.instances[0].workers("jobs"), signal.SIGKILL)


def _kill(name):
    async def inflict(fleet, partner, seconds):
        _signal(fleet.server(name), signal.SIGKILL)

    return inflict


def _freeze(name):
    async def inflict(fleet, partner, seconds):
        # The parent first, so that it starts no child that would be missed.
        _signal(fleet.server(name)[:1], signal.SIGSTOP)
        _signal(processes := fleet.server(name), signal.SIGSTOP)
        try:
            await asyncio.sleep(seconds)
        finally:
            _signal(processes, signal.SIGCONT)

    return inflict


async def _kill_while_frozen(fleet, partner, seconds):
    """Their replacements have to start without Postgres."""
    arguments = (fleet, partner, seconds)
    await asyncio.gather(_freeze("postgres")(*arguments), _kill_web(*arguments), _kill_jobs(*arguments))


async def _hang_app(fleet, partner, seconds):
    partner.answering.clear()
    await asyncio.sleep(seconds)
    partner.answering.set()


async def _replace(fleet, partner, seconds):
    """A rolling update, with app calls under way that take longer than the drain."""
    await fleet.add()
    old, partner.seconds = fleet.instances[0], DRAIN_SECONDS + 0.5
    await asyncio.sleep(1)
    partner.seconds = USUAL_SECONDS
    status = await old.stop()
    fleet.instances.remove(old)
    assert status == 0, f"The old instance exited with {status}."


FAULTS = {
    "kill-web": Fault(_kill_web, (CUT_OFF, UNDER_WAY)),
    "kill-jobs": Fault(_kill_jobs),
    "kill-valkey": Fault(_kill("valkey")),
    "kill-postgres": Fault(_kill("postgres"), (UNAVAILABLE, UNDER_WAY)),
    "freeze-valkey": Fault(_freeze("valkey")),
    "freeze-postgres": Fault(_freeze("postgres"), (UNAVAILABLE, UNDER_WAY)),
    "kill-while-frozen": Fault(_kill_while_frozen, (CUT_OFF, UNAVAILABLE, UNDER_WAY)),
    "hang-app": Fault(_hang_app, (APP_FAILED,)),
    "sigterm": Fault(_replace),
}
