"""The tool list of one MCP connection: as its URL asks, or else as its member chose on the consent page."""

from urllib.parse import parse_qs

from services.identity.caller import Caller, Channel
from services.tools.listing import listed, read_toolsets
from services.tools.runtime import Runtime
from services.tools.tool import Tool
from web.exchange import Exchange


async def listed_tools(runtime: Runtime, caller: Caller, exchange: Exchange) -> list[Tool]:
    chosen = parse_qs(exchange.scope["query_string"].decode("latin-1")).get("tools")
    if chosen is None and caller.channel is Channel.OAUTH:
        async with runtime.database.transaction(caller.workspace.id) as db:
            chosen = await db.fetchval("SELECT toolsets FROM connections WHERE id = $1", caller.connection_id)
    return listed(await runtime.tools_for(caller), read_toolsets(chosen or ()))
