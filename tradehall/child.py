"""A web or job worker, as `tradehall serve` starts it: `python -m tradehall.child web FD`, or `jobs`."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
from contextlib import suppress

import uvloop

from services.base.logs import configure_logs
from services.base.settings import Settings
from tradehall.monitoring import sampling
from tradehall.wiring import running


async def serve_web(settings: Settings, listener: socket.socket) -> None:
    from web.server import web_server

    async with running(settings) as runtime, sampling(runtime, "web"):
        server = web_server(runtime)
        # What start-up built lasts for good, so the collector need not walk it again.
        gc.freeze()
        # uvicorn raises the signal again once it has stopped, which must not cut short the calls under way.
        signal.signal(signal.SIGTERM, server.handle_exit)
        await server.serve([listener])


async def serve_jobs(settings: Settings) -> None:
    from tradehall.jobs import work

    async with running(settings) as runtime, sampling(runtime, "jobs"):
        task = asyncio.create_task(work(runtime))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task


def _leave_with_parent() -> None:
    # The pipe closes even when the parent is killed outright.
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    configure_logs()
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    if sys.argv[1] == "web":
        uvloop.run(serve_web(Settings(), socket.socket(fileno=int(sys.argv[2]))))
    else:
        uvloop.run(serve_jobs(Settings()))
