"""Holding one part of a call for a person, while the rest of the call commits."""

from dataclasses import replace

from services.calls.guard import MustWait, guard
from services.calls.holding import hold
from services.calls.steps import tentatively
from services.db.changes import watching
from services.tools.call import Call
from services.tools.context import Context
from services.tools.tool import CoreTool
from services.tools.validation import validate


async def hold_set_aside(ctx: Context) -> None:
    """Each part is tried and rolled back like any held call, so its approval is bound to the rows that it writes.

    It is kept in the call's own transaction. So there is never one without the other, and a replay holds nothing again.
    """
    for approval_id, step in (ctx.set_aside or {}).items():
        tool = ctx.runtime.tools[step.tool]
        assert isinstance(tool, CoreTool)
        call = Call(replace(ctx.caller, parent_call_id=ctx.call.id), tool, step.arguments, id=approval_id)
        part, args = Context(ctx.runtime, call, ctx.db), validate(tool.args, step.arguments)
        try:
            async with tentatively(part, keep=False), watching(ctx.db):
                await tool.run(part, args)
                await guard(part, args, has_key=True)
        except MustWait as wait:
            await hold(ctx.db, call, args.model_dump(exclude_unset=True), None, wait)
        else:
            raise RuntimeError(f"{ctx.call.tool.name} set aside a call that needs no approval.")
