"""An installation's requests wait for each other in the worker, where waiting holds no connection and no lock."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import UUID


@dataclass(slots=True)
class _Line:
    places: asyncio.Semaphore
    length: int = 0


class Turns:
    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._lines: dict[UUID, _Line] = {}

    def waiting(self, installation_id: UUID) -> int:
        """With those whose turn it is."""
        return line.length if (line := self._lines.get(installation_id)) else 0

    @asynccontextmanager
    async def take(self, installation_id: UUID) -> AsyncIterator[None]:
        line = self._lines.setdefault(installation_id, _Line(asyncio.Semaphore(self._at_once)))
        line.length += 1
        try:
            async with line.places:
                yield
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[installation_id]
