"""A connector's life: its data, its jobs, and deleting both when a workspace uninstalls it."""

import asyncio
import logging
import os
import signal
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.requests import Request
from starlette.responses import Response

from ..link import Call, NoReply, Refused, Tradehall
from .environment import read_secret
from .outbound import Unreachable
from .store import Store

_MAX_EVENT_BYTES = 100_000
_MAX_MESSAGE = 500
# If the process is killed, Tradehall ends its jobs after this long, so that they do not block the next runs.
_HEARTBEAT_SECONDS = 90
Status = Literal["succeeded", "needs_attention", "failed"]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    message: str
    status: Status = "succeeded"


class Connector(Tradehall):
    def __init__(self, manifest: Path, server: MCPServer[Any]) -> None:
        super().__init__(manifest)
        self.store = Store(Path(os.environ.get("APP_DATA", f"{self.manifest['slug']}.sqlite")))
        self._jobs: dict[asyncio.Task[None], str] = {}
        # A cancelled job runs until its next call back is refused, so the next job may have to wait for it.
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        server.custom_route("/events", ["POST"])(self._hear)

    def serve(self, server: MCPServer[Any]) -> None:
        # Stopping as for Ctrl-C lets each job report its end. Otherwise it would block the next until its time is up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            super().serve(server)

    async def admit(self, ctx: Context[Any, Any]) -> Call:
        """Begin every tool that stores anything with this."""
        call = await self.verify(ctx)
        # Without it the app would never learn of an uninstalling, and would keep what it promised to delete.
        if not read_secret("APP_EVENTS_SECRET"):
            raise ToolError("This app's operator has not yet given it its events secret, so it cannot keep any data.")
        self.store.admit(call.workspace_id, call.installation_id)
        return call

    def start_job(self, call: Call, work: Callable[[Call], Awaitable[Outcome]]) -> None:
        task = asyncio.create_task(self._run(replace(call, patient=True), work))
        self._jobs[task] = call.installation_id
        task.add_done_callback(self._jobs.pop)

    async def _run(self, call: Call, work: Callable[[Call], Awaitable[Outcome]]) -> None:
        outcome = Outcome("The app was stopped. The next run goes on from here.", "failed")
        heartbeat = asyncio.create_task(_beat(call))
        try:
            async with self._turns[call.installation_id]:
                outcome = await work(call)
        except ToolError as error:
            outcome = Outcome(explain(error), status_after(error))
        except Exception:
            log.exception("A job failed")
            outcome = Outcome("The app had a fault. The next run goes on from here.", "failed")
        finally:
            heartbeat.cancel()
            # After a cancel the token is refused, and there is nothing left to finish.
            with suppress(ToolError):
                await call.run("finishJob", status=outcome.status, message=outcome.message[:_MAX_MESSAGE])

    async def _hear(self, request: Request) -> Response:
        if not (secret := read_secret("APP_EVENTS_SECRET")):
            return Response(status_code=503)
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_EVENT_BYTES:
                return Response(status_code=413)
        try:
            event = Webhook(secret).verify(body, dict(request.headers))
        except (WebhookVerificationError, ValueError):
            return Response(status_code=401)
        # By installation, because the event may come after the workspace has installed the app again.
        if event["type"] == "app.uninstalled":
            ended = event["data"]["installation_id"]
            for task in [task for task, installation_id in self._jobs.items() if installation_id == ended]:
                task.cancel()
            self.store.forget(ended)
            self._turns.pop(ended, None)
        return Response(status_code=204)


async def _beat(call: Call) -> None:
    while True:
        with suppress(ToolError):
            await call.run("reportProgress", heartbeat_seconds=_HEARTBEAT_SECONDS)
        await asyncio.sleep(_HEARTBEAT_SECONDS / 4)


def status_after(error: ToolError) -> Status:
    """A server that did not answer may do so next time. Anything else, such as a wrong key, is for a person to mend."""
    return "failed" if isinstance(error, Unreachable | NoReply) else "needs_attention"


def explain(error: ToolError) -> str:
    """For the people of a workspace, who do not know the tools by name."""
    if isinstance(error, NoReply):
        return "Tradehall did not answer. The next run goes on from here."
    return error.sentence if isinstance(error, Refused) else str(error)
