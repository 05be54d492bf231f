"""The app that the `apps` suite calls: an ordinary server on the SDK. Run as `python -m benchmarks.app_server PORT`."""

import asyncio
import sys

from mcp.server.apps import APP_MIME_TYPE
from mcp.server.mcpserver import MCPServer
from mcp_types import EmbeddedResource, TextResourceContents
from pydantic import BaseModel

server = MCPServer("bench", log_level="CRITICAL")
let_go = asyncio.Event()
hanging = 0


class Checked(BaseModel):
    number: str
    country: str
    valid: bool


@server.tool()
@server.tool(name="priced")
async def check(number: str) -> Checked:
    """Answers at once."""
    return Checked(number=number, country=number[:2], valid=number[2:].isdigit())


@server.tool()
async def hang() -> str:
    """Answers only after `release`."""
    global hanging
    hanging += 1
    await let_go.wait()
    return "released"


@server.tool()
async def release(now: bool) -> int:
    """How many calls have reached `hang`."""
    if now:
        let_go.set()
    return hanging


@server.tool()
async def start() -> str:
    """Answers at once, and takes no arguments, as a schedule's tool must."""
    return "started"


@server.tool()
async def stall() -> str:
    """Never answers in time."""
    await asyncio.sleep(600)
    return "late"


@server.resource("ui://bench/label", mime_type=APP_MIME_TYPE)
def view() -> str:
    """As large as one that is built with the extension's own library."""
    return "<!doctype html><title>Label</title>" + "<p>A label</p>" * 20_000


@server.tool(meta={"ui": {"resourceUri": "ui://bench/label"}}, structured_output=False)
async def label(record_id: str) -> EmbeddedResource:
    """Gives a small file."""
    return EmbeddedResource(resource=TextResourceContents(uri="file:///label.txt", text=record_id))


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1]))
