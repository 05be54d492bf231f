"""The way in for every call: rate limit, authorise, validate, run, audit."""

import asyncio
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, cast

import structlog
from limits import RateLimitItemPerMinute

from services.audit.record import OK, write_entry
from services.base import metrics
from services.base.messages import Message
from services.base.refusals import AppFailed, InternalError, Overloaded, Refusal, Unavailable, UnknownTool
from services.base.suggestions import did_you_mean
from services.base.tracing import mark_failed
from services.billing.allowances.storage import LARGE_CALL, StoredFiles, admit_large_call
from services.calls.access import explain_refusal, may_call
from services.calls.entries import refusal_entry
from services.calls.execution import execute
from services.identity.caller import Caller, Channel
from services.tools.call import NO_DIALOGUE, Call, Dialogue, Outcome
from services.tools.fields import View
from services.tools.module import hooks_of
from services.tools.outside import OutsideTool
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool, Kind, Precondition, Tool
from services.tools.validation import name_as_sent, screen

V = TypeVar("V", bound=View)
log = structlog.get_logger()
_per_minute = cache(RateLimitItemPerMinute)
# One page view makes several calls.
_BROWSER_ALLOWANCE = 5


async def call_tool(
    runtime: Runtime,
    caller: Caller,
    name: str,
    arguments: Any,
    dialogue: Dialogue = NO_DIALOGUE,
    *,
    provided: Precondition | None = None,
) -> Outcome:
    """Run a tool by name. Whatever goes wrong is raised as a Refusal."""
    # In a task of its own, so that a client that goes away does not interrupt it.
    task = asyncio.create_task(_call(runtime, caller, name, arguments, dialogue, provided))
    runtime.running.add(task)
    task.add_done_callback(runtime.running.discard)
    result = await asyncio.shield(task)
    if isinstance(result, Refusal):
        # The tool's frames hold all that it loaded, and a refusal is freed only when garbage is next collected.
        result.__context__ = None
        raise result.with_traceback(None)
    return result


async def run_tool(
    runtime: Runtime, caller: Caller, tool: CoreTool[Any, V], arguments: Mapping[str, Any] | None = None
) -> V:
    """`call_tool` for our own code, with the result typed."""
    outcome = await call_tool(runtime, caller, tool.name, dict(arguments or {}))
    return cast(V, outcome.view)


async def run_call(runtime: Runtime, call: Call) -> Outcome:
    """Authorise, screen and run. It audits no refusal: `call_tool` does."""
    if not may_call(call.caller, call.tool):
        raise await explain_refusal(runtime, call.caller, call.tool)
    if (size := screen(call.arguments)) > LARGE_CALL:
        await admit_large_call(runtime.database, call.caller.workspace.id, size, hooks_of(runtime, StoredFiles))
    if isinstance(call.tool, OutsideTool):
        return await call.tool.invoke(runtime, call)
    tool = cast(CoreTool[Any, Any], call.tool)
    try:
        return await execute(runtime, call, tool)
    except Refusal as refusal:
        name_as_sent(refusal, tool.args, call.arguments, own_names=call.caller.channel is Channel.BROWSER)
        raise


async def limit_rate(runtime: Runtime, caller: Caller) -> None:
    if caller.channel in (Channel.OPERATOR, Channel.SCHEDULE):
        return
    limit = runtime.settings.rate_limit_per_minute * (_BROWSER_ALLOWANCE if caller.is_person else 1)
    source = caller.connection_id or caller.person_id
    await runtime.limiter.hit(_per_minute(limit), source.hex, caller.app or "", what="calls")


async def _call(
    runtime: Runtime, caller: Caller, name: str, arguments: Any, dialogue: Dialogue, provided: Precondition | None
) -> Outcome | Refusal:
    try:
        await limit_rate(runtime, caller)
        if tool := await runtime.find_tool(caller.workspace, name):
            if provided:
                assert isinstance(tool, CoreTool)
                tool = tool.provided(provided)
            return await attempt(runtime, Call(caller, tool, arguments, dialogue))
        call = Call(caller, _missing(name), arguments)
        refusal = await _audited(runtime, call, await unknown_tool(runtime, caller, call.tool.name))
    except Refusal as stopped:
        refusal = stopped
    # The name is the caller's own text, which must not become a series.
    metrics.calls_by("", caller.channel, refusal.code).inc()
    return refusal


async def attempt(runtime: Runtime, call: Call) -> Outcome | Refusal:
    """Run the call. Whatever stops it is audited, and returned."""
    name, caller = call.tool.name, call.caller
    with runtime.tracing.span(f"tools/call {name}", parent=call.dialogue.meta) as span:
        result = await _run_or_audit(runtime, call)
        outcome = result.code if isinstance(result, Refusal) else OK
        if span.is_recording():
            ids = {"tradehall.call_id": str(call.id), "tradehall.workspace": caller.workspace.slug}
            span.set_attributes({"gen_ai.tool.name": name, "tradehall.outcome": outcome, **ids})
            if isinstance(result, InternalError | Unavailable | AppFailed):
                mark_failed(span, outcome)
    # Publishers can add tools without end, so an app's are counted together.
    series = f"app:{call.tool.app}" if call.tool.app else name
    metrics.calls_by(series, caller.channel, outcome).inc()
    metrics.call_seconds_by(series).observe(call.duration_ms / 1000)
    return result


async def _run_or_audit(runtime: Runtime, call: Call) -> Outcome | Refusal:
    try:
        return await run_call(runtime, call)
    except Refusal as refusal:
        return await _audited(runtime, call, refusal)
    except Exception:
        name = call.tool.name
        log.exception("A tool failed", tool=name, call_id=str(call.id), workspace=call.caller.workspace.slug)
        fault = Message(
            f"“{call.tool.title}” failed through a fault of ours, and changed nothing. If it happens again, tell the "
            "operator of this service.",
            f"Tell the operator its id: {call.id}.",
        )
        return await _audited(runtime, call, InternalError(fault))


async def _audited(runtime: Runtime, call: Call, refusal: Refusal) -> Refusal:
    # After an outage it is not known whether the call committed, and its own entry may exist.
    if refusal.call_id is None and not isinstance(refusal, Unavailable | Overloaded):
        try:
            async with runtime.database.transaction(call.caller.workspace.id) as db:
                await write_entry(db, refusal_entry(call, refusal))
            refusal.call_id = str(call.id)
        except Exception:
            log.exception("A refusal could not be audited", tool=call.tool.name, code=refusal.code)
    return refusal


def _missing(name: str) -> Tool:
    """Stands in the trail for a tool that does not exist."""
    shown = "".join(character if character.isprintable() else "?" for character in name[:64])
    return Tool(name=shown, title=shown, description="", permission="", kind=Kind.READ)


async def unknown_tool(runtime: Runtime, caller: Caller, name: str) -> UnknownTool:
    names = [tool.name for tool in await runtime.tools_for(caller)]
    # getContacts is one letter from getContact, but it asks for a list.
    as_search = re.sub(r"^(?:list|find|get(?=.*s$))", "search", name)
    hint = did_you_mean(as_search, names) or did_you_mean(name, names)
    return UnknownTool(f"There is no tool {name!r}.", next_step=f"{hint}To find one, describe the task to findTools.")
