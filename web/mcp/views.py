"""Views of the MCP Apps extension, as resources of our endpoint.

A host lets a view call whatever its server offers, and here that server is the whole workspace. So every tool is
listed as for the model alone, and an app's view calls its own tools through `view_calls.py`. A host also passes on a
view's requests for resources, and perhaps its calls of unlisted tools. We cannot tell those from the host's own, so a
connection that has been given an app's view loses both.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import mcp_types as types

from marketplace.calling.tool import AppTool
from marketplace.views.stored import html_of
from services.base.refusals import NotFound, NotPermitted
from services.calls.access import may_call
from services.calls.pipeline import limit_rate
from services.identity.caller import Caller, Channel, ViewUse
from services.tools.definition import VIEW_MEDIA_TYPE, VIEWS_EXTENSION, Tool, ToolUi
from services.tools.runtime import Runtime
from web.exchange import Exchange
from web.mcp.toolsets import listed_tools

# Anything before the doctype would put the view in quirks mode.
_PROLOGUE = re.compile(r"\ufeff?\s*(?:(?><!--.*?-->)\s*)*+<!doctype[^>]*>|", re.IGNORECASE | re.DOTALL)


async def list_views(runtime: Runtime, caller: Caller) -> list[types.Resource]:
    return [
        types.Resource(uri=uri, name=tool.name, title=tool.title, mime_type=VIEW_MEDIA_TYPE, _meta={"ui": ui.meta})
        for uri, (tool, ui) in (await _offered(runtime, caller)).items()
    ]


async def read_view(
    runtime: Runtime, caller: Caller, uri: str, capabilities: Mapping[str, Any] | None
) -> types.TextResourceContents:
    """`capabilities` are the client's, in the revisions that send them with every request."""
    await limit_rate(runtime, caller)
    if (found := (await _offered(runtime, caller)).get(uri)) is None:
        raise NotFound("There is no such view, or you may not use its tool. List the tools again to see their views.")
    tool, ui = found
    html = ui.html
    if isinstance(tool, AppTool) and tool.frozen.view:
        html = await html_of(runtime, tool.frozen.view)
        if "tools/call" in html or tool.frozen.view.csp.resource_domains:
            html = _PROLOGUE.sub(lambda prologue: prologue[0] + _adapter(), html, count=1)
        if _can_show_views(caller, capabilities):
            await _note(runtime, caller, ViewUse.SHOWN)
    return types.TextResourceContents(uri=uri, mime_type=VIEW_MEDIA_TYPE, text=html, _meta={"ui": ui.meta})


async def note_handshake(runtime: Runtime, caller: Caller, body: bytes) -> None:
    """The older revisions name the extension once, in `initialize`, and the endpoint keeps no session."""
    if caller.views is None and b'"initialize"' in body and VIEWS_EXTENSION.encode() in body.replace(b"\\/", b"/"):
        await _note(runtime, caller, ViewUse.SUPPORTED)


async def require_listed(runtime: Runtime, caller: Caller, exchange: Exchange, name: str) -> None:
    """A host knows that a tool is not for views only if the tool is in its list."""
    if caller.views != ViewUse.SHOWN or not (tool := await runtime.find_tool(caller.workspace, name)):
        return
    if may_call(caller, tool) and tool not in await listed_tools(runtime, caller, exchange):
        await limit_rate(runtime, caller)
        raise NotPermitted(
            "This connection shows views of apps, so it can call only its listed tools directly.",
            next_step=f"Call {tool.name} through readTool or runTool.",
        )


def _can_show_views(caller: Caller, capabilities: Mapping[str, Any] | None) -> bool:
    if capabilities is None:
        # A chat client may have shaken hands long ago, with a release that kept no note of it.
        return caller.views is not None or caller.channel is Channel.OAUTH
    return VIEWS_EXTENSION in (capabilities.get("extensions") or ())


async def _note(runtime: Runtime, caller: Caller, use: ViewUse) -> None:
    if caller.connection_id and caller.app is None and caller.views != use:
        async with runtime.database.transaction(caller.workspace.id) as db:
            await db.execute(
                "UPDATE connections SET views = $2 WHERE id = $1 AND views IS DISTINCT FROM $3",
                caller.connection_id,
                use,
                ViewUse.SHOWN,
            )


async def _offered(runtime: Runtime, caller: Caller) -> dict[str, tuple[Tool, ToolUi]]:
    tools = reversed(await runtime.tools_for(caller))  # So that a shared view is named after its first tool.
    return {tool.ui.uri: (tool, tool.ui) for tool in tools if tool.ui and may_call(caller, tool)}


@cache
def _adapter() -> str:
    return f"<script>{(Path(__file__).parents[1] / 'static/apps/view_adapter.js').read_text()}</script>"
