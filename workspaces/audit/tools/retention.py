"""Erasing the details of calls once they are older than a workspace wants to keep them."""

from datetime import timedelta
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.audit.record import Entry, write_entry
from services.base import clock
from services.base.ids import first_id_at, new_id
from services.base.jsonio import dumps
from services.calls.erasing import erase_calls
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.audit.models import TrailRetention

_BATCH = 20_000


class SetRetention(Args):
    days: int | None = Field(None, ge=30, le=36_500, description="Left out, details are kept for good.")


class Retention(View):
    days: int | None


@tool(
    Permission.WORKSPACE_OWN,
    Kind.UPDATE,
    people_only=True,
    page="/settings/trail",
    synonyms="audit log keep how long purge",
)
async def set_trail_retention(ctx: Context, args: SetRetention) -> Retention:
    """Have the arguments and results of calls erased once they are this old. Who did what, and when, is always kept.

    Example: setTrailRetention({"days": 730})
    """
    await ctx.db.lock("trail retention")
    await ctx.db.execute("DELETE FROM trail_retention")
    if args.days:
        await ctx.db.add(TrailRetention(workspace_id=ctx.workspace.id, days=args.days, set_by=ctx.caller.person_id))
    kept = f"for {args.days} days" if args.days else "for good"
    ctx.record(Effect("trail.retention_set", ctx.workspace.id, f"chose to keep the details of calls {kept}"))
    return Retention(days=args.days)


async def apply_retention(runtime: Runtime) -> None:
    for (workspace_id,) in await runtime.database.fetch("SELECT * FROM workspaces_with_retention()"):
        while await _erase_old(runtime, workspace_id) == _BATCH:
            pass


async def _erase_old(runtime: Runtime, workspace_id: UUID) -> int:
    call_id = new_id()
    async with runtime.database.transaction(workspace_id) as db:
        if (retention := await db.fetchrow("SELECT * FROM trail_retention")) is None:
            return 0
        cutoff = clock.now() - timedelta(days=retention["days"])
        old = await db.fetch(
            "SELECT id FROM audit_details WHERE id < $1 ORDER BY id LIMIT $2", first_id_at(cutoff.timestamp()), _BATCH
        )
        if old:
            await erase_calls(db, [row["id"] for row in old])
            workspace = await tenant_of(db, runtime.settings)
            caller = Caller.on_record(workspace, retention["set_by"], Channel.SCHEDULE)
            summary = f"erased the details of {len(old)} calls older than {retention['days']} days"
            entry = Entry(
                id=call_id,
                caller=caller,
                tool=set_trail_retention.name,
                duration_ms=0,
                arguments=dumps({"days": retention["days"]}),
                result=dumps({"entries_erased": len(old)}),
                effects=[Effect("trail.erased", workspace_id, summary)],
            )
            await write_entry(db, entry)
    return len(old)
