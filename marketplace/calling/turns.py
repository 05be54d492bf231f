"""An installation's requests wait for each other in the worker, where waiting holds no connection and no lock."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import UUID

# A line that has not emptied for this long is a flood.
FLOOD_SECONDS = 2.0
# Each of a flood's turns is then followed by a rest, which leaves most of the worker's time to other callers.
_REST_PER_SECOND = 9
_LONGEST_REST = 0.1


@dataclass(slots=True)
class _Line:
    places: asyncio.Semaphore
    began: float
    length: int = 0
    rest: float = 0


class Turns:
    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._lines: dict[UUID, _Line] = {}

    def waiting(self, installation_id: UUID) -> int:
        """With those whose turn it is."""
        return line.length if (line := self._lines.get(installation_id)) else 0

    @asynccontextmanager
    async def take(self, installation_id: UUID) -> AsyncIterator[None]:
        line = self._lines.setdefault(installation_id, _Line(asyncio.Semaphore(self._at_once), time.monotonic()))
        line.length += 1
        try:
            async with line.places:
                if line.rest:
                    await asyncio.sleep(line.rest)
                began = time.monotonic()
                try:
                    yield
                finally:
                    if began - line.began >= FLOOD_SECONDS:
                        line.rest = min(_LONGEST_REST, (time.monotonic() - began) * _REST_PER_SECOND)
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[installation_id]
