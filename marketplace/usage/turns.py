"""An installation's reports wait for each other in the worker, where waiting holds no connection and no lock."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from uuid import UUID

from services.base.refusals import Overloaded
from services.tools.runtime import Runtime

MAX_WAITING = 250


@dataclass(slots=True)
class _Line:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class ReportTurns:
    """Each report locks the workspace's account, so two at once would be no quicker than one."""

    def __init__(self, runtime: Runtime) -> None:
        self._lines: dict[UUID, _Line] = {}

    @asynccontextmanager
    async def turn(self, installation_id: UUID) -> AsyncIterator[None]:
        line = self._lines.setdefault(installation_id, _Line())
        if line.length >= MAX_WAITING:
            raise Overloaded(
                f"This app has {MAX_WAITING} usage reports waiting here. Nothing was charged. Try again in a second.",
                next_step="Keep the same idempotency_key. One report can carry a larger quantity.",
                details={"retry_after": 1},
            )
        line.length += 1
        try:
            async with line.lock:
                yield
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[installation_id]
