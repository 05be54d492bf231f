"""The tags, custom fields and external ids of two records that are being merged."""

from uuid import UUID

from services.base.jsonio import loads
from services.base.refusals import Conflict
from services.records.types import RecordType
from services.tools.context import Context
from workspaces.records.custom_values import show_value
from workspaces.records.extra_fields import custom_fields, marked_as_apps
from workspaces.records.extras import hold_definitions, load_stored, lock_extras, touch, write_extras
from workspaces.records.schemas import MAX_TAGS, tidy_tags


async def merge_extras(
    ctx: Context, record_type: RecordType, kept_id: UUID, duplicate_id: UUID, *, confirm: bool
) -> tuple[list[str], list[str]]:
    """The one that stays gets both sets of tags, and its gaps filled. Gives what it takes, and warnings."""
    db = ctx.db
    if confirm:
        for record_id in sorted((kept_id, duplicate_id)):
            await lock_extras(db, record_id)
        await hold_definitions(db, record_type.name)
    kept, duplicate = [await load_stored(db, record_type, each, "") for each in (kept_id, duplicate_id)]
    try:
        tags = tidy_tags(kept.tags + duplicate.tags)
    except ValueError:
        raise Conflict(f"Together they have more than {MAX_TAGS} tags. Remove some first.") from None
    custom = duplicate.custom | kept.custom
    warnings = [
        f"The duplicate's {each.label}, {show_value(each.type, theirs, ctx.workspace.currency)}, is not kept."
        for each in (await custom_fields(db, record_type.name) if duplicate.custom else ())
        if not each.archived and (theirs := duplicate.custom.get(each.key)) not in (None, custom.get(each.key))
    ]
    gains_app_values, app_warnings = await _merge_app_values(ctx, kept_id, duplicate_id, confirm=confirm)
    warnings += app_warnings
    taken = ["tags"] * (tags != kept.tags) + ["custom_fields"] * (custom != kept.custom or gains_app_values)
    # A source that knows both has an id too many. That one stays with the duplicate, whose id leads to the other.
    both = "source IN (SELECT source FROM external_ids WHERE record_id = $1)"
    if await db.fetchval(
        f"SELECT true FROM external_ids WHERE record_id = $2 AND {both} LIMIT 1", kept_id, duplicate_id
    ):
        warnings.append("Another system knows both by their external IDs. Merge them there too.")
    if confirm:
        if changed := await write_extras(db, kept, tags, custom, kept.external_id):
            await touch(db, kept_id, changed)
        move = f"UPDATE external_ids SET record_id = $1 WHERE record_id = $2 AND NOT {both} RETURNING source"
        if moved := await db.fetch(move, kept_id, duplicate_id):
            await touch(db, kept_id, ["external_id" for (source,) in moved if not source])
    return taken, warnings


async def _merge_app_values(
    ctx: Context, kept_id: UUID, duplicate_id: UUID, *, confirm: bool
) -> tuple[bool, list[str]]:
    """The one that stays has its gaps filled, in retired fields too. Gives whether it shows more, and warnings."""
    differing = await ctx.db.fetch(
        """SELECT f.*, theirs.value::text, kept.id IS NULL AS is_gap FROM app_values theirs
           JOIN app_fields f ON f.id = theirs.field_id
           LEFT JOIN app_values kept ON kept.id = $1 AND kept.field_id = f.id
           WHERE theirs.id = $2 AND theirs.value IS DISTINCT FROM kept.value ORDER BY f.id""",
        kept_id,
        duplicate_id,
    )
    if confirm and any(row["is_gap"] for row in differing):
        await ctx.db.execute(
            """INSERT INTO app_values SELECT workspace_id, $1, field_id, value FROM app_values WHERE id = $2
               ON CONFLICT DO NOTHING""",
            kept_id,
            duplicate_id,
        )
        await touch(ctx.db, kept_id, [])
    in_use = [row for row in differing if row["retired_at"] is None]
    warnings = [
        f"The duplicate's {marked_as_apps(row['label'], row['app_name'])}, "
        f"{show_value(row['type'], loads(row['value']), ctx.workspace.currency)}, is not kept."
        for row in in_use
        if not row["is_gap"]
    ]
    return any(row["is_gap"] for row in in_use), warnings
