"""The probes: whether this worker lives, and whether to send it requests."""

import asyncio

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from services.base.refusals import Unavailable
from services.tools.runtime import Runtime

_ANSWER_SECONDS = 3


class Readiness:
    def __init__(self, _: Runtime) -> None:
        self.stopping = False


def install(site: FastAPI) -> None:
    runtime: Runtime = site.state.runtime

    @site.get("/healthz")
    async def alive() -> PlainTextResponse:
        return PlainTextResponse("ok")

    @site.get("/readyz")
    async def ready() -> PlainTextResponse:
        if runtime.part(Readiness).stopping:
            return PlainTextResponse("Stopping", 503)
        # Valkey is left out: calls go on without it.
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await runtime.database.fetch("SELECT 1", line="/readyz")
        except (Unavailable, TimeoutError):
            return PlainTextResponse("Postgres is unreachable", 503)
        return PlainTextResponse("ok")
