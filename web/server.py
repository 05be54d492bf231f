"""The HTTP server around the application, and how it stops."""

import asyncio
import time
from socket import socket

import uvicorn

from services.base.stopping import STOP_SECONDS, StoppingSettings
from services.tools.runtime import Runtime
from web.app import create_app
from web.health.routes import Readiness
from web.mcp.listening import Listeners


def web_server(runtime: Runtime) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(runtime),
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_lame_duck=StoppingSettings().drain_seconds,
    )
    return _Server(config, runtime)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, runtime: Runtime) -> None:
        super().__init__(config)
        self._runtime = runtime

    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        runtime, deadline = self._runtime, time.monotonic() + STOP_SECONDS
        runtime.part(Readiness).stopping = True
        # The port stays open for these, since an app may call back before it answers.
        if under_way := set(runtime.running):
            await asyncio.wait(under_way, timeout=STOP_SECONDS)
        # Not before the drain ends, or their clients would come straight back here.
        asyncio.get_running_loop().call_later(self.config.timeout_lame_duck, runtime.part(Listeners).end_streams)
        self.config.timeout_graceful_shutdown = max(1, round(deadline - time.monotonic()))
        await super().shutdown(sockets)
