"""Counting attempts across workers, in Valkey."""

import asyncio
import math
import time

import structlog
from limits import RateLimitItem
from limits.aio.storage import MemoryStorage
from redis.asyncio import Redis
from redis.exceptions import RedisError

from services.base import metrics
from services.base.refusals import RateLimited

log = structlog.get_logger()
_RETRY_VALKEY_AFTER = 1
# For each key, its count in a fixed window and the milliseconds that the window has left.
_COUNT = """
local counts = {}
for i, key in ipairs(KEYS) do
    local count = redis.call('INCR', key)
    if count == 1 then redis.call('EXPIRE', key, ARGV[i]) end
    counts[i] = {count, redis.call('PTTL', key)}
end
return counts"""

# None if Valkey could not say.
Count = tuple[int, int] | None


class RateLimiter:
    """Attempts that arrive together, of any callers, share one round trip: it is a fifth of the cost of a read."""

    def __init__(self, redis: Redis) -> None:
        self._count_in_valkey = redis.register_script(_COUNT)
        self._local = MemoryStorage()
        self._valkey_down = False
        self._waiting: list[tuple[str, int, asyncio.Future[Count]]] = []
        self._sending: asyncio.Task[None] | None = None

    async def hit(self, limit: RateLimitItem, *key: str, what: str = "requests") -> None:
        """Count one attempt, and refuse it if it is past the limit."""
        name, seconds = limit.key_for(*key), limit.get_expiry()
        count, milliseconds_left = await self._count_shared(name, seconds) or await self._count_alone(name, seconds)
        if count > limit.amount:
            wait = max(1, math.ceil(milliseconds_left / 1000))
            raise RateLimited(
                f"Too many {what}: the limit is {limit}. Try again in {wait} seconds.", details={"retry_after": wait}
            )

    async def _count_alone(self, name: str, seconds: int) -> tuple[int, float]:
        metrics.counted_alone.inc()
        return await self._local.incr(name, seconds), (await self._local.get_expiry(name) - time.time()) * 1000

    async def _count_shared(self, name: str, seconds: int) -> Count:
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._try_again() if self._valkey_down else self._send_waiting())
        if self._valkey_down:
            return None
        answer: asyncio.Future[Count] = asyncio.get_running_loop().create_future()
        self._waiting.append((name, seconds, answer))
        return await answer

    async def _send_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            names, seconds, answers = zip(*batch, strict=True)
            counts: list[Count] = [None] * len(batch)
            try:
                if not self._valkey_down:
                    counts = await self._count_in_valkey(names, seconds)
            except (RedisError, OSError) as error:
                log.warning("Valkey is unreachable, so this worker counts rate limits alone", error=str(error))
                self._valkey_down = True
            finally:
                for answer, count in zip(answers, counts, strict=True):
                    if not answer.done():
                        answer.set_result(count)

    async def _try_again(self) -> None:
        """No call waits for this, since a Valkey that hangs would delay each by the whole time-out."""
        try:
            await self._count_in_valkey(["tradehall:trial"], [1])
            self._valkey_down = False
        except (RedisError, OSError):
            await asyncio.sleep(_RETRY_VALKEY_AFTER)
