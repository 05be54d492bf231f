"""What a customer keeps or takes away to prove their trail."""

from services.audit.effects import Effect
from services.audit.sealing import head_of
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import NoArgs, View
from services.tools.tool import Kind, tool


class TrailState(View):
    sealed_entries: int
    checkpoint: str | None
    key_id: str
    retention_days: int | None


@tool(Permission.AUDIT_READ, Kind.READ, synonyms="audit log proof signature tamper verify")
async def get_trail_checkpoint(ctx: Context, args: NoArgs) -> TrailState:
    """Read the signed checkpoint of the trail as it now stands. Kept elsewhere, it proves later that nothing before it
    was changed.

    Example: getTrailCheckpoint({})
    """
    head = await head_of(ctx.db, ctx.runtime.vault)
    days = await ctx.db.fetchval("SELECT days FROM trail_retention")
    return TrailState(
        sealed_entries=head.seq, checkpoint=head.signed, key_id=head.key.thumbprint(), retention_days=days
    )


@tool(
    Permission.AUDIT_READ,
    Kind.SEND,
    people_only=True,
    page="/settings/trail",
    while_suspended=True,
    synonyms="download audit log auditor",
)
async def export_trail(ctx: Context, args: NoArgs) -> TrailState:
    """Allow and record an export of the whole trail, which the browser then downloads. It holds every call's arguments
    and results, so you MUST be allowed to use every tool.

    Example: exportTrail({})
    """
    for permission in sorted(set(Permission) - {Permission.WORKSPACE_OWN}):
        ctx.require(permission, "export every call's arguments and results")
    ctx.record(Effect("trail.exported", ctx.workspace.id, "exported the audit trail"))
    return await get_trail_checkpoint.run(ctx, args)
