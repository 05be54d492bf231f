"""`if_exists`: what a create tool does when a record already has the external id that it is given."""

from typing import Any
from uuid import UUID
from zlib import crc32

from services.base.messages import Message
from services.base.refusals import Conflict, InvalidInput
from services.calls.steps import run_step
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import CoreTool
from workspaces.records.extra_fields import source_of
from workspaces.records.extras import external_id_taken

AnyTool = CoreTool[Any, Any]
# A plan holds the locks of a thousand rows, and Postgres has room for few.
_LOCKS = 256


async def use_existing(ctx: Context, kind: RecordType, tool: AnyTool, args: Any) -> View | None:
    """The tool's result for the record that has the external id, kept or updated. None if it is to be created.

    `tool` is the feature's own. The external id stays locked, so calls that arrive together make one record.
    """
    if not args.external_id:
        if args.if_exists == "refuse":
            return None
        raise InvalidInput.at("external_id", "Give the external ID by which to look for an existing record.")
    source = source_of(ctx.caller)
    await ctx.db.lock(f"external ids {crc32(f'{kind.name} {source} {args.external_id}'.encode()) % _LOCKS}")
    if (holder := await _locked_holder(ctx, kind, source, args.external_id)) is None:
        return None
    record_id, label, merged_into = holder
    if args.if_exists == "refuse":
        raise external_id_taken(kind, record_id, label)
    if not source:
        # An app finds only what it named itself, but the workspace's external ids are shared and easy to guess.
        ctx.require(kind.read, f"find {kind.plural} by external ID")
    if (view := await _read(ctx, kind, tool, args, merged_into or record_id)) is None:
        raise external_id_taken(kind, record_id, label)
    if args.if_exists == "update" and not merged_into and await _update(ctx, kind, args, view):
        return await _read(ctx, kind, tool, args, record_id)
    if merged_into and isinstance(warnings := getattr(view, "warnings", None), list):
        # Two records of the other system would otherwise overwrite each other's details in turn.
        warnings.append(Message(f"{label} was merged into this {kind.noun}, which is left as it is."))
    # Nothing was changed, so nobody needs to approve it.
    ctx.previewed = True
    return view


async def _locked_holder(
    ctx: Context, kind: RecordType, source: str, external_id: str
) -> tuple[UUID, str, UUID | None] | None:
    query = f"""SELECT r.id, {kind.label}, {kind.merged_into} FROM {kind.rows} AND r.id = (
                    SELECT record_id FROM external_ids WHERE (record_type, source, external_id) = ($1, $2, $3))"""
    locked = None
    # Asked again once the row is locked, since an erasure, a merge or a deletion may have been under way.
    while row := await ctx.db.fetchrow(query, kind.name, source, external_id):
        if row[0] == locked or not kind.update_tools:
            return row[0], row[1], row[2]
        await ctx.db.execute(f"SELECT FROM {kind.table} WHERE id = $1 FOR NO KEY UPDATE", locked := row[0])
    return None


async def _read(ctx: Context, kind: RecordType, tool: AnyTool, args: Any, record_id: UUID) -> View | None:
    if tool.existing:
        return await tool.existing(ctx, args, record_id)
    get_tool = _served(ctx, kind.get_tool)
    found = await get_tool.run(ctx, get_tool.args(**{kind.id_argument: record_id}))
    view: View = tool.view.model_validate({"warnings": []} | dict(found))
    return view


async def _update(ctx: Context, kind: RecordType, args: Any, present: View) -> bool:
    """As a call of its own to the type's update tool, with all of that tool's rules. Says whether it did anything."""
    given = args.model_dump(exclude_unset=True, exclude={"external_id", "if_exists"})
    # The one that takes most of what was given. Of equals, the last declared is the plainest.
    candidates = [_served(ctx, name) for name in reversed(kind.update_tools)]
    update = max(candidates, key=lambda each: len(given.keys() & each.args.model_fields.keys()))
    for name in sorted(given.keys() - update.args.model_fields.keys()):
        if given.pop(name) != getattr(present, name, None):
            raise InvalidInput.at(name, f"This cannot be changed on the {kind.noun} that has the external ID.")
    if not given:
        return False
    record = {kind.id_argument: getattr(present, kind.id_argument)}
    try:
        await run_step(ctx, update, given | record, ctx.call.dialogue)
    except Conflict as refusal:
        refusal.details = record | dict(refusal.details)
        raise
    return bool(ctx.steps[-1].effects)


def _served(ctx: Context, name: str) -> AnyTool:
    tool = ctx.runtime.declared[name]
    assert isinstance(tool, CoreTool)
    return tool
