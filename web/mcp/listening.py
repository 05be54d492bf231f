"""`subscriptions/listen`: telling a client that its own list of tools has changed.

Triggers announce any change to a workspace's apps, roles or credentials through Postgres, which reaches every worker.
Each of that workspace's streams then authenticates again and compares its list.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any
from uuid import UUID

import asyncpg
import mcp_types as types
import structlog
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from services.base.refusals import RateLimited, Refusal, Unavailable
from services.calls.pipeline import limit_rate
from services.db.database import plain_url
from services.identity.caller import Caller
from services.tools.runtime import Runtime
from web.credentials import authenticate
from web.exchange import Exchange
from web.mcp.toolsets import listed_tools

log = structlog.get_logger()
MAX_STREAMS_PER_CONNECTION = 16
# For what no trigger announces, such as an expiry, and for a pooler that does not pass announcements on.
_CHECK_SECONDS = 20


class Listeners:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._wakers: dict[str, set[asyncio.Event]] = {}
        self._streams: Counter[UUID] = Counter()
        self._hearing: asyncio.Task[None] | None = None
        self._ending = False

    def end_streams(self) -> None:
        """Before a shutdown, which would otherwise wait for them. Clients then listen again, on another worker."""
        self._ending = True
        self._wake_all()

    async def aclose(self) -> None:
        if self._hearing:
            self._hearing.cancel()
            await asyncio.wait([self._hearing])

    async def serve(
        self,
        ctx: ServerRequestContext[Any, Any],
        params: types.SubscriptionsListenRequestParams,
        caller: Caller,
        exchange: Exchange,
    ) -> types.SubscriptionsListenResult:
        await limit_rate(self._runtime, caller)
        listed = await self._definitions(caller, exchange)
        source, workspace = caller.connection_id or caller.person_id, str(caller.workspace.id)
        if self._streams[source] >= MAX_STREAMS_PER_CONNECTION:
            raise RateLimited(f"A connection may listen on {MAX_STREAMS_PER_CONNECTION} streams. Close one first.")
        self._hearing = self._hearing or asyncio.create_task(self._hear())
        bus, waker = InMemorySubscriptionBus(), asyncio.Event()
        handler = ListenHandler(bus)
        self._streams[source] += 1
        self._wakers.setdefault(workspace, set()).add(waker)
        waker.set()  # Something may have changed since the request arrived.
        watching = asyncio.create_task(self._watch(exchange, listed, waker, bus))
        watching.add_done_callback(lambda _: handler.close())
        try:
            # Tools are all that changes here, so nothing else is acknowledged.
            wanted = types.SubscriptionFilter(tools_list_changed=params.notifications.tools_list_changed)
            return await handler(ctx, params.model_copy(update={"notifications": wanted}))
        finally:
            watching.cancel()
            self._streams[source] -= 1
            if not self._streams[source]:
                del self._streams[source]
            self._wakers[workspace].discard(waker)
            if not self._wakers[workspace]:
                del self._wakers[workspace]

    async def _watch(
        self, exchange: Exchange, listed: list[bytes], waker: asyncio.Event, bus: InMemorySubscriptionBus
    ) -> None:
        """Ends, and the stream with it, once the credential no longer works."""
        wait = _CHECK_SECONDS
        while not self._ending:
            with suppress(TimeoutError):
                await asyncio.wait_for(waker.wait(), wait)
            waker.clear()
            try:
                before, listed = listed, await self._definitions(await authenticate(self._runtime, exchange), exchange)
            except Unavailable as outage:
                # The stream stays, since its client could not open another now.
                wait = outage.details["retry_after"]
            except Refusal:
                return
            else:
                wait = _CHECK_SECONDS
                if listed != before:
                    await bus.publish(ToolsListChanged())

    async def _definitions(self, caller: Caller, exchange: Exchange) -> list[bytes]:
        return [tool.definition for tool in await listed_tools(self._runtime, caller, exchange)]

    async def _hear(self) -> None:
        while True:
            try:
                await self._hear_until_lost()
            except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
                log.warning("Changes to tool lists cannot be heard for now", error=str(error))
            await asyncio.sleep(2)

    async def _hear_until_lost(self) -> None:
        connection = await asyncpg.connect(plain_url(self._runtime.settings.database_url), timeout=5)
        try:
            lost = asyncio.Event()
            connection.add_termination_listener(lambda _: lost.set())
            await connection.add_listener("tradehall_access", lambda *notice: self._wake(str(notice[-1])))
            self._wake_all()  # Announcements may have been missed.
            await lost.wait()
        finally:
            connection.terminate()

    def _wake_all(self) -> None:
        for workspace in self._wakers:
            self._wake(workspace)

    def _wake(self, workspace: str) -> None:
        for waker in self._wakers.get(workspace, ()):
            waker.set()
