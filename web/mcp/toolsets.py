"""The tool list of one MCP connection: as its URL asks, or else as its member chose on the consent page."""

from collections.abc import Sequence
from urllib.parse import parse_qs

from services.identity.caller import Caller, Channel
from services.tools.listing import ALL, MAX_LISTED_TOOLS, listed, read_toolsets
from services.tools.runtime import Runtime
from services.tools.tool import Tool
from web.exchange import Exchange


async def listed_tools(runtime: Runtime, caller: Caller, exchange: Exchange) -> list[Tool]:
    chosen = parse_qs(exchange.scope["query_string"].decode("latin-1")).get("tools")
    if chosen is None and caller.channel is Channel.OAUTH:
        async with runtime.database.transaction(caller.workspace.id) as db:
            chosen = await db.fetchval("SELECT toolsets FROM connections WHERE id = $1", caller.connection_id)
    toolsets = read_toolsets(chosen or ())
    tools = listed(await runtime.tools_for(caller), toolsets)
    # Such a list also holds callFromView.
    return tools[: MAX_LISTED_TOOLS - 1] if ALL not in toolsets and shows_app_views(caller, tools) else tools


def shows_app_views(caller: Caller, tools: Sequence[Tool]) -> bool:
    return caller.app is None and any(tool.ui and tool.app for tool in tools)
