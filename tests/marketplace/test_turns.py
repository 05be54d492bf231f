"""A flood is slowed down, and a burst is not."""

import asyncio
from types import SimpleNamespace
from uuid import UUID

import pytest

from marketplace.calling import turns


async def test_a_line_rests_only_once_it_is_a_flood_and_until_it_empties(monkeypatch):
    clock, rests = SimpleNamespace(now=0.0), []

    async def rest(seconds):
        rests.append(seconds)

    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(turns, "asyncio", SimpleNamespace(Semaphore=asyncio.Semaphore, sleep=rest))
    lines = turns.Turns(1)

    async def work():
        async with lines.take(UUID(int=1)):
            await asyncio.sleep(0)
            clock.now += 1 / 128

    await asyncio.gather(*(work() for _ in range(300)))
    assert rests == pytest.approx([9 / 128] * 43)
    await asyncio.gather(*(work() for _ in range(250)))
    assert len(rests) == 43
