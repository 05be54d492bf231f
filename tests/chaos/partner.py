"""The outside world: an app with one priced tool, which can be made to hang, and a receiver of events."""

import asyncio
import json
from contextlib import asynccontextmanager

from mcp.server.mcpserver import MCPServer
from starlette.responses import Response

from tests.support.apps import manifest_for, publish_app, serving

PRICE = 2
TIMEOUT_SECONDS = 7
# Long enough that a fault finds calls and deliveries under way.
USUAL_SECONDS = 0.3


class Partner:
    def __init__(self):
        self.origin = self.slug = ""
        self.seconds = USUAL_SECONDS
        self.answering = asyncio.Event()
        self.answering.set()
        # The ids of the invoices whose approval it has heard of.
        self.heard = set()
        self._mcp = MCPServer("partner", log_level="CRITICAL")
        self._mcp.tool()(self.book)
        self._mcp.custom_route("/events", ["POST"])(self._hear)

    async def book(self, reference: str) -> str:
        """Book a courier."""
        await self.answering.wait()
        await asyncio.sleep(self.seconds)
        return reference

    async def _hear(self, request):
        event = json.loads(await request.body())
        await asyncio.sleep(USUAL_SECONDS)
        self.heard.add(event["data"]["record_id"])
        return Response()

    @asynccontextmanager
    async def published(self, runtime):
        async with serving(runtime, self._mcp.streamable_http_app()) as self.origin:
            terms = {"access": "write", "credits": PRICE, "timeout_seconds": TIMEOUT_SECONDS}
            manifest = manifest_for(f"{self.origin}/mcp", {"book": terms})
            await publish_app(runtime, manifest)
            self.slug = manifest["slug"]
            yield self
