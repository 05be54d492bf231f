"""Tool lists, outcomes and refusals as MCP results. Parts that are JSON already are passed through as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import SERVER_INFO_META_KEY
from orjson import Fragment

from marketplace.calling.cost import with_cost
from marketplace.calling.questions import AppQuestion, modes_of
from services.base.refusals import ApprovalRequired, Refusal, Unauthorised
from services.calls.pipeline import call_tool, limit_rate
from services.identity.caller import Caller
from services.tools.call import Dialogue, Outcome
from services.tools.questions import Question
from services.tools.runtime import Runtime
from web.exchange import Exchange
from web.mcp import view_calls
from web.mcp.approvals import await_decision, send_to_approve
from web.mcp.questions import ask, with_earlier_answers
from web.mcp.requests import MALFORMED, error_of
from web.mcp.toolsets import listed_tools, shows_app_views
from web.mcp.views import require_listed

Result = dict[str, Any]
SERVER_INFO = {"name": "tradehall", "title": "Tradehall", "version": version("tradehall")}


async def list_result(runtime: Runtime, caller: Caller, exchange: Exchange, *, modern: bool) -> Result:
    await limit_rate(runtime, caller)
    tools = await listed_tools(runtime, caller, exchange)
    definitions = [tool.definition_for(caller) for tool in tools]
    if shows_app_views(caller, tools):
        definitions.append(view_calls.DEFINITION)
    result: Result = {"tools": list(map(Fragment, definitions))}
    # No time to live: a changed role or a new app shows in the very next list.
    return _stamped(result | {"ttlMs": 0, "cacheScope": "private"}) if modern else result


async def call_result(
    runtime: Runtime, caller: Caller, exchange: Exchange, name: str, arguments: Any, dialogue: Dialogue, *, modern: bool
) -> Result:
    """Raises only for a malformed request or a wrong spend key, which are errors of the protocol and not results."""
    dialogue = with_earlier_answers(dialogue)
    try:
        if name == view_calls.NAME:
            name, arguments, dialogue = await view_calls.unwrap(runtime, caller, arguments, dialogue)
        elif caller.views:
            await require_listed(runtime, caller, exchange, name)
        if dialogue.answers:
            await await_decision(runtime, caller, dialogue)
        outcome = await call_tool(runtime, caller, name, {} if arguments is None else arguments, dialogue)
        result = _success(outcome, caller)
    except (*MALFORMED, Unauthorised):
        raise
    except AppQuestion as question:
        asks = {"resultType": "input_required", "inputRequests": question.requests, "requestState": question.state}
        result = asks if modern and question.can_be_asked(dialogue.capabilities) else _refused(question)
    except Question as question:
        result = ask(question, dialogue) if modern and "form" in modes_of(dialogue.capabilities) else _refused(question)
    except ApprovalRequired as held:
        result = (modern and send_to_approve(held, dialogue)) or _refused(held)
    except Refusal as refusal:
        result = _refused(refusal)
    if name not in runtime.tools and "_meta" in result:
        result["_meta"] |= await view_calls.ticket_for(runtime, caller, name)
    return _stamped(result) if modern else result


@contextmanager
def refusing_as_error() -> Iterator[None]:
    """For a handler of the SDK's, which answers its own exception with a JSON-RPC error."""
    try:
        yield
    except Refusal as refusal:
        raise MCPError(**error_of(refusal)) from None


def _stamped(result: Result) -> Result:
    result.setdefault("resultType", "complete")
    result.setdefault("_meta", {})[SERVER_INFO_META_KEY] = SERVER_INFO
    return result


def _success(outcome: Outcome, caller: Caller) -> Result:
    result: Result = {"content": outcome.content or [], "_meta": outcome.meta | {"tradehall/call_id": outcome.call_id}}
    if outcome.body is not None:
        # An app reads `_meta`, and may pass another app's result on as its own.
        result["structuredContent"] = Fragment(outcome.body if caller.app else with_cost(outcome.body, outcome))
        if outcome.content is None:
            result["content"] = [{"type": "text", "text": outcome.body.decode()}]
    return result


def _refused(refusal: Refusal) -> Result:
    meta: Result = {"tradehall/refusal": refusal.describe()}
    if refusal.call_id:
        meta["tradehall/call_id"] = refusal.call_id
    return {"content": [{"type": "text", "text": refusal.for_model}], "isError": True, "_meta": meta}
