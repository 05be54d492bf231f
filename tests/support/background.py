"""Keeping the job worker and the calendar from acting in the middle of a test."""

import asyncio
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tradehall import jobs, schedules

# Credits go by UTC, and a test's workspace by London.
_ZONES = ("UTC", "Europe/London")
_BEFORE_MIDNIGHT = timedelta(minutes=1)


async def rest_slow_schedules(runtime):
    """They act on every workspace, by a clock that some test may have moved. A test that wants one runs it."""
    for name, schedule in schedules.schedules_of(runtime).items():
        if schedule.seconds > 10:
            await runtime.redis.set(schedules._key(name), 1)


def keep_job_worker_off(monkeypatch):
    """It is offered nothing from the outbox, so a job runs only when the test runs it."""
    monkeypatch.setattr(jobs, "due_jobs", lambda _: asyncio.sleep(0, []))


async def let_midnight_pass():
    """Limits, budgets and dates go by the day, so a test does not start in a day's last minute."""
    for zone in map(ZoneInfo, _ZONES):
        while ((now := datetime.now(zone)) + _BEFORE_MIDNIGHT).date() != now.date():  # noqa: ASYNC110
            await asyncio.sleep(1)
