"""Sessions with apps of the older era. Each belongs to one person in one installation, since it can hold state.

A question on a session's standalone stream does not say which call it is for. So such a session serves one call at a
time, and calls that overlap get spare sessions.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from marketplace.calling.mcp_client import (
    BadReply,
    Json,
    Listener,
    Peer,
    Rejected,
    cancel,
    hang_up,
    request,
    shake_hands,
)
from marketplace.calling.standalone_stream import StandaloneStream
from marketplace.recent import Recent
from services.base.ids import new_id
from services.base.settings import Settings

# After this long without a call, a session's stream is closed, and a spare session is ended.
IDLE_SECONDS = 20
_MAX_IDLE_STREAMS = 200
_MAX_OWNERS = 10_000
_SECONDS_TO_TIDY = 5


@dataclass(eq=False, slots=True)
class _Session:
    peer: Peer
    stream: StandaloneStream
    # Its owner's sessions. The first is the one that is kept.
    siblings: list["_Session"]
    calls: int = 0
    timer: asyncio.TimerHandle | None = None

    @property
    def listens(self) -> bool:
        return self.peer.session is not None and self.stream.offered


class Sessions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._by_owner = Recent[bytes, list[_Session]](_MAX_OWNERS)
        self._recently_used = Recent[int, _Session](_MAX_IDLE_STREAMS)
        self._tidying: set[asyncio.Task[None]] = set()

    async def call(
        self, owner: bytes, peer: Peer, params: Json, listener: Listener, method: str = "tools/call"
    ) -> Json:
        if (kept := self._by_owner.get(owner)) is None:
            self._by_owner.put(owner, kept := [])
        if session := next((each for each in kept if not (each.calls and each.listens)), None):
            try:
                return await self._call_in(session, peer, method, params, listener)
            except Rejected as error:
                # The app has forgotten the session and did nothing. The specification says 404, and many say 400.
                if not session.peer.session or error.status not in (400, 404):
                    raise
                self._drop(session)
        kept.append(session := _Session(await shake_hands(peer), StandaloneStream(self._settings), kept))
        return await self._call_in(session, peer, method, params, listener)

    async def _call_in(self, session: _Session, given: Peer, method: str, params: Json, listener: Listener) -> Json:
        peer = session.peer = replace(session.peer, client=given.client, headers=given.headers)
        request_id = new_id().hex
        send = partial(request, peer, method, params, listener, request_id=request_id)
        session.calls += 1
        try:
            return await (session.stream.during(peer, listener, send) if session.listens else send())
        except Rejected:
            raise
        except BaseException as error:
            # Work that was given up may still ask a question, which the next call must not be shown as its own.
            if ends := session.listens and isinstance(error, asyncio.CancelledError | BadReply):
                self._drop(session)
            self._tidy(_give_up(peer, request_id, ends))
            raise
        finally:
            session.calls -= 1
            self._note_use(session)

    def _note_use(self, session: _Session) -> None:
        if session.timer:
            session.timer.cancel()
        session.timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._rest, session)
        if oldest := self._recently_used.put(id(session), session):
            self._rest(oldest)

    def _rest(self, session: _Session) -> None:
        if session.calls:
            return
        self._close_stream(session)
        if session in session.siblings[1:]:
            session.siblings.remove(session)
            self._tidy(hang_up(session.peer))
        session.peer = replace(session.peer, headers={})

    def _drop(self, session: _Session) -> None:
        self._close_stream(session)
        if session in session.siblings:
            session.siblings.remove(session)

    def _close_stream(self, session: _Session) -> None:
        if closing := session.stream.close():
            self._keep(closing)

    def _tidy(self, work: Coroutine[Any, Any, None]) -> None:
        async def briefly() -> None:
            # RuntimeError is a client that has been closed meanwhile.
            with suppress(TimeoutError, RuntimeError):
                await asyncio.wait_for(work, _SECONDS_TO_TIDY)

        self._keep(asyncio.create_task(briefly()))

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tidying.add(task)
        task.add_done_callback(self._tidying.discard)

    async def aclose(self) -> None:
        for session in self._recently_used.items.values():
            if session.timer:
                session.timer.cancel()
            self._close_stream(session)
        await asyncio.gather(*self._tidying, return_exceptions=True)


async def _give_up(peer: Peer, request_id: str, ends_session: bool) -> None:
    await cancel(peer, request_id)
    if ends_session:
        await hang_up(peer)
