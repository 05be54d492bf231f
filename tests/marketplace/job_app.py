"""An app whose tools answer at once, and leave the test to do the job's work with the token that they were given."""

import asyncio

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, ConfigDict

from tests.marketplace.sample import call_back
from tests.support.apps import manifest_for
from tests.support.business import eventually

TOOLS = {
    "sync": {"access": "write", "job_minutes": 30},
    "scan": {"access": "read", "job_minutes": 5},
    "tidy": {"access": "write"},
}


class Started(BaseModel):
    model_config = ConfigDict(extra="forbid")
    orders: int


class JobApp:
    def __init__(self):
        self.origin = ""
        self.reset()
        mcp = MCPServer("jobs", log_level="CRITICAL")
        for name in TOOLS:
            mcp.tool(name=name, title=f"{name.title()} orders")(self.start)
        self.asgi = mcp.streamable_http_app()

    def reset(self):
        # Each call's headers.
        self.calls = []
        self.error = None
        self.answering = asyncio.Event()
        self.answering.set()

    def manifest(self, tools=TOOLS, **more):
        return manifest_for(
            f"{self.origin}/mcp", tools, **{"name": "Shop", "permissions": ["contacts.read", "contacts.write"]} | more
        )

    def scheduled(self, tool, **more):
        nightly = {"label": "Nightly sync", "tool": tool, "every": "day", "at": "03:15"}
        return self.manifest(schedules={"nightly": nightly}, background="To sync at night.", **more)

    async def start(self, ctx: Context) -> Started:
        """Bring orders up to date."""
        self.calls.append(dict(ctx.request_context.request.headers))
        await self.answering.wait()
        if self.error:
            raise ToolError(self.error)
        return Started(orders=3)

    async def called(self, times):
        await eventually(lambda: asyncio.sleep(0, len(self.calls) >= times))

    async def back(self, business, tool, /, call=-1, **arguments):
        """The HTTP status of a callback with that call's token."""
        return (await call_back(self.calls[call], business.workspace.address, tool, arguments))["status"]
