"""Work that must get past an outage: trying until it ends, and keeping a claim alive meanwhile."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from redis import RedisError

from services.base.refusals import Unavailable

_RETRY_SECONDS = 0.5


async def persist(work: Callable[[], Awaitable[object]], seconds: float) -> None:
    """Repeat it while it raises Unavailable, for this long. An attempt that raised may still have committed."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            await work()
            return
        await asyncio.sleep(_RETRY_SECONDS)


@asynccontextmanager
async def renewing(renew: Callable[[], Awaitable[object]], lease_seconds: float) -> AsyncIterator[None]:
    """Keep a short lease for as long as the block takes, so that it lapses soon if this process dies."""
    ended = False

    async def keep() -> None:
        # A cancellation that lands inside a call to Valkey can be swallowed there.
        while not ended:
            await asyncio.sleep(lease_seconds / 4)
            with suppress(Unavailable, RedisError, OSError):
                await renew()

    keeping = asyncio.create_task(keep())
    try:
        yield
    finally:
        ended = True
        keeping.cancel()
        await asyncio.wait([keeping])
