from typing import Annotated

from pydantic import Field

from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import Args, Bulky, Line, View
from services.tools.tool import Kind, tool
from workspaces.records.changes.cursors import open_cursor, read_now
from workspaces.records.changes.reading import Change, list_existing, list_logged


class ListChanges(Args):
    record_types: list[Line] | None = Field(
        None,
        max_length=100,
        description="Such as contact or invoice. By default the cursor's, or all that you may read.",
    )
    cursor: str | None = Field(None, max_length=100_000, description="From the last call. Without it, all is listed.")
    limit: int = Field(100, ge=1, le=500)


class Changes(View):
    items: Annotated[list[Change], Bulky]
    cursor: str = Field(description="Keep it for the next call, also when there is no more.")
    more: bool = Field(description="True means call again now, even if this page is empty.")


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    for_every_app=True,
    varies_by_role=True,
    synonyms="sync synchronise incremental delta feed cursor poll mirror",
)
async def list_changes(ctx: Context, args: ListChanges) -> Changes:
    """For keeping another system in step: the ids of the records that were made, changed, deleted, merged or erased
    since a cursor. No change is skipped, though a record can come more than once. To see who did what, use
    searchAuditLog.

    Example: listChanges({"record_types": ["contact", "invoice"]})
    """
    now = await read_now(ctx.db)
    cursor = open_cursor(args.cursor, now)
    cursor.chosen = sorted(set(args.record_types)) if args.record_types else cursor.chosen
    kinds = _followed(ctx, cursor.chosen)
    # The log moves on without a type that is left out, so if it comes back it is listed whole again.
    cursor.listed = [each.name for each in kinds if each.name in cursor.listed]
    items = await list_existing(ctx, kinds, cursor, args.limit) if len(cursor.listed) < len(kinds) else []
    if not (more := len(cursor.listed) < len(kinds)):
        cursor.listing = None
        logged, more = await list_logged(ctx, kinds, cursor, args.limit - len(items), now)
        items += logged
    return Changes(items=items, cursor=cursor.text, more=more)


def _followed(ctx: Context, chosen: list[str] | None) -> list[RecordType]:
    known = ctx.runtime.record_types
    if not chosen:
        return [each for each in known.values() if ctx.caller.may(each.read)]
    for name in chosen:
        if name not in known:
            raise InvalidInput.at("record_types", f"There is no such type of record. Choose from: {', '.join(known)}.")
        ctx.require(known[name].read, f"list changes to {known[name].plural}")
    return [each for each in known.values() if each.name in chosen]
