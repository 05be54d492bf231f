"""Asking for a workspace to be deleted, and thinking better of it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlmodel import select

from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.outbox.queue import enqueue
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.exports.deleting import DELETION_JOB, mail_owners
from workspaces.exports.models import Deletion
from workspaces.exports.settings import ExportSettings
from workspaces.exports.tools.archive import require_owner


class DeleteWorkspace(Args):
    slug: Line = Field(description="The workspace's short name, typed out to confirm.")


class DeletionView(View):
    grace_days: int
    due_at: datetime | None
    can_cancel: bool


@tool(Permission.WORKSPACE_OWN, Kind.READ, pages_only=True)
async def get_workspace_deletion(ctx: Context, args: NoArgs) -> DeletionView:
    """Read whether this workspace is to be deleted, and when.

    Example: getWorkspaceDeletion({})
    """
    return _view(await ctx.db.first(select(Deletion)))


@tool(
    Permission.WORKSPACE_OWN,
    Kind.DESTROY,
    people_only=True,
    page="/settings/export",
    while_suspended=True,
    synonyms="close account company permanently",
)
async def delete_workspace(ctx: Context, args: DeleteWorkspace) -> DeletionView:
    """Have this workspace and all its records deleted for good after a grace period, during which it works as before
    and cancelWorkspaceDeletion stops it. Every owner is told by email. You MUST be an owner.

    Example: deleteWorkspace({"slug": "harbour-supplies"})
    """
    workspace = ctx.workspace
    standing = await _lock(ctx)
    if args.slug.lower() != workspace.slug:
        raise InvalidInput.at("slug", f"Type {workspace.slug} to confirm.")
    if standing:
        raise Conflict("This workspace is already to be deleted.")
    grace = timedelta(days=ExportSettings().deletion_grace_days)
    deletion = Deletion(workspace_id=workspace.id, requested_by=ctx.caller.person_id, due_at=clock.now() + grace)
    await ctx.db.add(deletion)
    await enqueue(ctx.db, DELETION_JOB, {}, grace)
    due = f"{deletion.due_at.astimezone(ZoneInfo(workspace.timezone)):%Y-%m-%d at %H:%M} ({workspace.timezone})"
    text = (
        f"{ctx.caller.email} has asked for this workspace to be deleted. On {due} its records, files and audit trail "
        "will be removed for good, its plan will be cancelled, and unused credits will be lost.\n\n"
        f"Until then any owner can download everything, or cancel the deletion:\n{workspace.address}/settings/export"
    )
    await mail_owners(ctx.db, workspace, "the workspace will be deleted", text)
    ctx.record(Effect("workspace.deletion_requested", workspace.id, f"asked for the workspace to be deleted on {due}"))
    return _view(deletion)


@tool(
    Permission.WORKSPACE_OWN,
    Kind.UPDATE,
    people_only=True,
    page="/settings/export",
    while_suspended=True,
    synonyms="keep account",
)
async def cancel_workspace_deletion(ctx: Context, args: NoArgs) -> DeletionView:
    """Keep a workspace that was to be deleted. You MUST be an owner.

    Example: cancelWorkspaceDeletion({})
    """
    if (deletion := await _lock(ctx)) is None:
        raise Conflict("This workspace is not to be deleted, so there is nothing to cancel.")
    if deletion.closed_at:
        raise Conflict("The grace period is over, and the deletion has begun.")
    await ctx.db.session.delete(deletion)
    await ctx.db.execute("DELETE FROM outbox WHERE kind = $1", DELETION_JOB)
    text = f"{ctx.caller.email} has cancelled the deletion. The workspace stays as it is."
    await mail_owners(ctx.db, ctx.workspace, "the workspace will be kept", text)
    ctx.record(Effect("workspace.deletion_cancelled", ctx.workspace.id, "cancelled the workspace's deletion"))
    return _view(None)


async def _lock(ctx: Context) -> Deletion | None:
    require_owner(ctx)
    await ctx.db.lock(DELETION_JOB)
    return await ctx.db.first(select(Deletion))


def _view(deletion: Deletion | None) -> DeletionView:
    return DeletionView(
        grace_days=ExportSettings().deletion_grace_days,
        due_at=deletion.due_at if deletion else None,
        can_cancel=deletion is not None and deletion.closed_at is None,
    )
