"""Running a tool inside a transaction that is already open: as the call itself, or as a step of another."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from services.audit.record import write_entry
from services.base.jsonio import dumps
from services.base.refusals import Refusal
from services.calls.access import explain_refusal, may_call
from services.calls.entries import entry_for, kept_result
from services.calls.outside import contacts_shared
from services.calls.rates import note_rates
from services.identity.caller import Channel
from services.outbox.queue import enqueue
from services.tools.by_number import read_arguments
from services.tools.call import NO_DIALOGUE, Call, Dialogue, Outcome
from services.tools.context import Context
from services.tools.fields import View
from services.tools.selection import Wanted, only
from services.tools.sizes import check_result_size
from services.tools.tool import CoreTool
from services.tools.validation import name_as_sent, screen

EVENT_JOB = "event"


class _Rehearsed(Exception):
    pass


async def record(ctx: Context, view: View, wanted: Wanted | None = None) -> Outcome:
    """The events and the audit entry of a tool that has run."""
    call = ctx.call
    result = view.model_dump()
    body = dumps(result)
    check_result_size(body)
    for effect in ctx.effects:
        if effect.event in ctx.workspace.event_topics:
            await enqueue(ctx.db, EVENT_JOB, {"event": effect.event, "record_id": effect.record_id, "call_id": call.id})
    if ctx.effects and call.caller.is_person:
        await note_rates(ctx.db, ctx.effects, replace=True)
    if call.caller.app:
        ctx.effects += contacts_shared(call.caller.app, body)
    if call.tool.writes or call.caller.channel is not Channel.BROWSER:
        entry = entry_for(call, kept_result(call, view, body))
        entry.effects, entry.undo = ctx.effects, ctx.undo
        await write_entry(ctx.db, entry)
    # The trail has the whole result, because an erasure finds a contact's entries by the ids in them.
    return Outcome(call.id, dumps(only(result, wanted)) if wanted else body, view)


async def run_step(
    ctx: Context,
    tool: CoreTool[Any, Any],
    arguments: Mapping[str, Any],
    dialogue: Dialogue = NO_DIALOGUE,
    *,
    from_agent: bool = False,
) -> Outcome:
    """Authorised, validated and audited like any call. Its effects count as the outer call's."""
    if not may_call(ctx.caller, tool):
        raise await explain_refusal(ctx.runtime, ctx.caller, tool, ctx.db)
    screen(arguments)
    call = Call(replace(ctx.caller, parent_call_id=ctx.call.id), tool, arguments, dialogue)
    step = Context(ctx.runtime, call, ctx.db)
    try:
        read = read_arguments(tool, arguments, from_agent=from_agent)
        outcome = await record(step, await tool.run(step, await read.resolve(step)), read.wanted)
    except Refusal as refusal:
        name_as_sent(refusal, tool.args, arguments)
        raise
    ctx.steps.append(step)
    return outcome


@asynccontextmanager
async def tentatively(ctx: Context, *, keep: bool = True) -> AsyncIterator[None]:
    """Steps whose every trace is rolled back if the block raises, or if they were not to be kept."""
    before = len(ctx.steps)
    with suppress(_Rehearsed):
        try:
            async with ctx.db.savepoint():
                yield
                if not keep:
                    raise _Rehearsed
        except Exception:
            del ctx.steps[before:]
            raise
