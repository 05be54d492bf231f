"""`callFromView`: how an app's view, shown by another host, calls its app's tools.

The result that a view is shown with carries a ticket, which names the installation and the connection. The script
that `views.py` puts before the app's HTML sends each of the view's calls here, with that ticket. No other view sees it.
"""

from dataclasses import replace
from typing import Any
from uuid import UUID

from cryptography.fernet import InvalidToken
from pydantic import Field

from marketplace.calling.tool import AppTool
from marketplace.views.reach import tool_for_view
from services.base.jsonio import dumps
from services.base.refusals import NotPermitted
from services.calls.pipeline import limit_rate
from services.identity.caller import Caller
from services.tools.call import Dialogue
from services.tools.fields import Args, Line
from services.tools.runtime import Runtime
from services.tools.schema import schema_of
from services.tools.validation import validate

NAME = "callFromView"
_TICKET = "tradehall/view"


class _CallFromView(Args):
    ticket: str = Field(max_length=1000)
    name: Line
    arguments: dict[str, Any] = Field(default_factory=dict)


DEFINITION = dumps(
    {
        "name": NAME,
        "title": "Call from an app's view",
        "description": "Only the views of apps can use this. A model should never call it.",
        "inputSchema": schema_of(_CallFromView, "validation"),
        "annotations": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": True},
        "_meta": {"ui": {"visibility": ["app"]}},
    }
)


async def ticket_for(runtime: Runtime, caller: Caller, name: str) -> dict[str, str]:
    """For the `_meta` of a result. Empty unless the tool shows an app's view."""
    tool = await runtime.find_tool(caller.workspace, name)
    if not (isinstance(tool, AppTool) and tool.ui) or caller.app:
        return {}
    return {_TICKET: runtime.vault.seal(_purpose(caller), tool.installed.id.bytes)}


async def unwrap(runtime: Runtime, caller: Caller, given: Any, dialogue: Dialogue) -> tuple[str, Any, Dialogue]:
    """The call that the view means."""
    args = validate(_CallFromView, given)
    try:
        installation_id = UUID(bytes=runtime.vault.open(_purpose(caller), args.ticket))
    except InvalidToken:
        await limit_rate(runtime, caller)
        raise NotPermitted("This view was not opened through this connection. Run its tool again.") from None
    tool = await tool_for_view(runtime, caller.workspace, installation_id, args.name)
    return tool.name, args.arguments, replace(dialogue, unconfirmed=True)


def _purpose(caller: Caller) -> str:
    return f"view ticket/{caller.workspace.id}/{caller.connection_id}/{caller.app}"
