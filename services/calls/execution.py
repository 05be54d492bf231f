"""Running a core tool: its work, its events and its audit entry commit together or not at all."""

from typing import Any

from services.audit.record import OK
from services.base.refusals import Conflict
from services.calls.guard import MustBeWatched, MustWait, guard, guard_approved, needs_watching
from services.calls.holding import earlier_call, hold
from services.calls.idempotency import Earlier, fingerprint_of, split_key
from services.calls.models import HeldCall
from services.calls.replays import replay
from services.calls.set_aside import hold_set_aside
from services.calls.steps import record
from services.db.database import may_go_again
from services.db.transaction import Transaction
from services.tools.by_number import Arguments, read_arguments
from services.tools.call import Call, Outcome
from services.tools.context import Context
from services.tools.fields import Args
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool
from services.tools.validation import validate

_ATTEMPTS = 3


async def execute(runtime: Runtime, call: Call, tool: CoreTool[Any, Any]) -> Outcome:
    given, key = split_key(call.arguments)
    arguments = read_arguments(tool, given, from_agent=call.caller.is_agent)
    may_split = call.caller.is_agent and not call.approval_id
    attempt, watched = 1, tool.writes and needs_watching(call)
    author = call.caller.author_id if tool.writes else None
    while True:
        try:
            # A read sees one moment, so that the figures of a report agree with each other.
            async with runtime.database.transaction(
                call.caller.workspace.id, snapshot=not tool.writes, watched=watched, author=author
            ) as db:
                ctx = Context(runtime, call, db, set_aside={} if may_split else None)
                if tool.writes:
                    return await _write(ctx, tool, arguments, key)
                return await record(ctx, await tool.run(ctx, await arguments.resolve(ctx)), arguments.wanted)
        except MustBeWatched:
            watched = True
        except MustWait as wait:
            if not ctx.set_aside:
                return await _hold(runtime, call, tool, arguments, key, wait)
            # The rest has to wait too, so one approval covers it all.
            may_split = False
        except Exception as error:
            if not may_go_again(error) or attempt == _ATTEMPTS:
                raise
            attempt += 1


async def _write(ctx: Context, tool: CoreTool[Any, Any], arguments: Arguments, key: str | None) -> Outcome:
    call, db = ctx.call, ctx.db
    approved = await _take_approval(db, call) if call.approval_id else None
    if not approved and (earlier := await _earlier(db, call, arguments.as_sent, key)):
        return await replay(ctx, tool, earlier)
    # After the check for a repeat, since the first call may have changed the number that this one gives.
    args = await arguments.resolve(ctx)
    view = await tool.run(ctx, args)
    if approved:
        await guard_approved(ctx, approved)
    elif call.caller.is_agent:
        await guard(ctx, args, has_key=key is not None)
        await hold_set_aside(ctx)
    return await record(ctx, view)


async def _earlier(db: Transaction, call: Call, args: Args, key: str | None) -> Earlier | None:
    return await earlier_call(db, call, _canonical(args), key) if key or call.dialogue.answers else None


async def _take_approval(db: Transaction, call: Call) -> HeldCall:
    """Whoever commits this row has run the call, and nobody else can."""
    row = await db.fetchrow(
        """UPDATE held_calls SET outcome = $2, run_call_id = $3
           WHERE id = $1 AND status = 'approved' AND outcome IS NULL RETURNING *""",
        call.approval_id,
        OK,
        call.id,
    )
    if row is None:
        raise Conflict("This approval has been used already.")
    return HeldCall(**row)


async def _hold(
    runtime: Runtime, call: Call, tool: CoreTool[Any, Any], arguments: Arguments, key: str | None, wait: MustWait
) -> Outcome:
    async with runtime.database.transaction(call.caller.workspace.id) as db:
        # The rollback freed the key, so a repeat may have overtaken this call.
        if earlier := await _earlier(db, call, arguments.as_sent, key):
            return await replay(Context(runtime, call, db), tool, earlier)
        # With ids, so that an approval is for the records that were shown, whatever their numbers become.
        as_sent = fingerprint_of(_canonical(arguments.as_sent)).hex()
        kept = {"arguments": arguments.with_ids, "as_sent": as_sent} if arguments.numbers else None
        refusal = await hold(db, call, _canonical(validate(tool.args, arguments.with_ids)), key, wait, kept)
    raise refusal


def _canonical(args: Args) -> dict[str, Any]:
    return args.model_dump(exclude_unset=True)
