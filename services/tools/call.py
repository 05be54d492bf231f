"""One call, and what came of it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from services.base.ids import new_id
from services.identity.caller import Caller
from services.tools.definition import Tool
from services.tools.fields import View

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Dialogue:
    """What an MCP client or a page sent or can do beyond the arguments. Other callers leave it empty."""

    # The client's inputResponses, by the key of the question.
    answers: Mapping[str, Any] = field(default_factory=dict)
    request_state: str | None = None
    capabilities: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress | None = None
    # The request's `_meta`, where a client says which trace the call belongs to.
    meta: Mapping[str, Any] | None = None
    # A view asked for this in another host, where we cannot know that a person did.
    unconfirmed: bool = False

    async def report(self, done: float, total: float | None, message: str | None) -> None:
        if self.progress:
            # A client that has stopped reading must not keep the call, or its transaction, open.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.progress(done, total, message), 0.2)


NO_DIALOGUE = Dialogue()


@dataclass(slots=True)
class Call:
    caller: Caller
    tool: Tool
    arguments: Any
    dialogue: Dialogue = NO_DIALOGUE
    # The held call that a person has approved, when this is its run.
    approval_id: UUID | None = None
    # What the tool has looked up and must not look up again if the call is held and then approved, as JSON by name.
    pinned: dict[str, str] = field(default_factory=dict)
    id: UUID = field(default_factory=new_id)
    started: float = field(default_factory=time.perf_counter)

    @property
    def duration_ms(self) -> float:
        return round((time.perf_counter() - self.started) * 1000, 3)


@dataclass(slots=True)
class Outcome:
    call_id: UUID
    # The structured result as JSON. An app's tool may have none.
    body: bytes | None
    view: View | None = None
    # MCP content blocks, where they are not simply the body as text.
    content: list[dict[str, Any]] | None = None
    meta: dict[str, Any] = field(default_factory=dict)
