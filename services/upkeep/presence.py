"""Which secret keys the running processes hold, so that a rotation can wait for the last of them."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from redis.exceptions import RedisError

from services.base.jsonio import dumps, loads
from services.tools.runtime import Runtime

_PROCESSES = "tradehall:processes"
PRESENT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Process:
    name: str
    # It writes with the first.
    key_ids: list[str]


@asynccontextmanager
async def present(runtime: Runtime) -> AsyncIterator[None]:
    """Nothing waits for this, so a process starts and serves without Valkey as before."""
    entry = dumps([f"process {os.getpid()} on {socket.gethostname()}", runtime.vault.ids, secrets.token_hex(4)])
    leaving = asyncio.Event()

    async def announce() -> None:
        while not leaving.is_set():
            with suppress(RedisError, OSError):
                await runtime.redis.zremrangebyscore(_PROCESSES, 0, time.time())
                await runtime.redis.zadd(_PROCESSES, {entry: time.time() + PRESENT_SECONDS})
            with suppress(TimeoutError):
                await asyncio.wait_for(leaving.wait(), PRESENT_SECONDS / 3)
        with suppress(RedisError, OSError):
            await runtime.redis.zrem(_PROCESSES, entry)

    announcing = asyncio.create_task(announce())
    try:
        yield
    finally:
        leaving.set()
        # An entry that is left behind lapses by itself, so a Valkey that hangs need not hold up a shutdown.
        await asyncio.wait([announcing], timeout=2)
        announcing.cancel()


async def running_processes(runtime: Runtime) -> list[Process]:
    """Raises `RedisError` if Valkey cannot be reached."""
    entries = await runtime.redis.zrangebyscore(_PROCESSES, time.time(), "+inf")
    return [Process(*loads(entry)[:2]) for entry in entries]
