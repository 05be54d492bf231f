"""Reading and writing a record's tags, custom fields and external id."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from services.audit.effects import Effect
from services.base.jsonio import dumps, loads
from services.base.refusals import Conflict, FieldError
from services.db.transaction import Row, Transaction
from services.records.types import RecordType
from services.tools.context import Context, not_found
from workspaces.records.app_values import APP_VALUES, without_app_values
from workspaces.records.custom_values import with_values
from workspaces.records.extra_fields import custom_fields, source_of
from workspaces.records.schemas import NewExtras

RESTORE = "restoreRecordFields"
# For a query of a record's table, `r`, whose $2 is the caller's source. `extras_in` reads a row of it.
EXTRAS_COLUMNS = f"""
    x.tags, e.external_id, v.version, greatest(v.updated_at, r.created_at) AS updated_at,
    CASE WHEN x.custom <> '{{}}' THEN (x.custom - ARRAY(
        SELECT key::text FROM custom_fields WHERE record_type = x.record_type AND archived
    ))::text END AS custom, {APP_VALUES} AS app_values"""
EXTRAS_JOINS = """
    LEFT JOIN record_extras x ON x.id = r.id
    LEFT JOIN record_versions v ON v.record_id = r.id
    LEFT JOIN external_ids e ON e.record_id = r.id AND e.source = $2"""


def extras_in(row: Row) -> dict[str, Any]:
    return {
        "tags": row["tags"] or [],
        "custom": (loads(row["custom"]) if row["custom"] else {})
        | (loads(row["app_values"]) if row["app_values"] else {}),
        "external_id": row["external_id"],
        "version": row["version"] or 1,
        "updated_at": row["updated_at"],
    }


async def read_extras(ctx: Context, record_type: RecordType, ids: Collection[UUID]) -> dict[UUID, dict[str, Any]]:
    query = f"SELECT r.id, {EXTRAS_COLUMNS} FROM {record_type.table} r {EXTRAS_JOINS} WHERE r.id = ANY ($1)"
    return {row["id"]: extras_in(row) for row in await ctx.db.fetch(query, ids, source_of(ctx.caller))} if ids else {}


@dataclass(frozen=True, slots=True)
class Stored:
    """A record and its extras as they are kept, with the values of archived fields too."""

    type: RecordType
    id: UUID
    label: str
    contact_id: UUID | None
    tags: list[str]
    custom: dict[str, Any]
    # Whose external id this is.
    source: str
    external_id: str


async def lock_extras(db: Transaction, record_id: UUID) -> None:
    """Not every record's row can be locked, since the journal's are never updated."""
    # Records share 256 locks, since a plan holds those of a thousand and Postgres has room for few.
    await db.lock(f"extras {record_id.bytes[-1]}")


async def load_stored(db: Transaction, record_type: RecordType, record_id: UUID, source: str) -> Stored:
    row = await db.fetchrow(
        f"""SELECT label, contact_id, coalesce(x.tags, '{{}}'), coalesce(x.custom, '{{}}')::text, e.external_id
            FROM (SELECT r.id, {record_type.label}, {record_type.contact} FROM {record_type.rows} AND r.id = $1)
                 r (id, label, contact_id) {EXTRAS_JOINS}""",
        record_id,
        source,
    )
    if row is None:
        raise not_found(record_type.noun, record_id)
    label, contact_id, tags, custom, external_id = row
    return Stored(record_type, record_id, label, contact_id, tags, loads(custom), source, external_id or "")


async def save_extras(ctx: Context, record: Stored, given: NewExtras, *, is_new: bool = False) -> None:
    """Lock the extras of a record that is not new before loading them."""
    custom = record.custom
    if own := await without_app_values(ctx.db, record.id, given.custom or {}):
        await hold_definitions(ctx.db, record.type.name)
        defined = await custom_fields(ctx.db, record.type.name)
        custom = with_values(defined, record.custom, own, ctx.workspace.currency)
    tags = record.tags if given.tags is None else given.tags
    external_id = record.external_id if given.external_id is None else given.external_id
    if not is_new:
        await change_extras(ctx, record, tags, custom, external_id)
    elif "external_id" in await write_extras(ctx.db, record, tags, custom, external_id) and ctx.undo:
        # An undone record may only be archived or reversed, and a sync must be able to make it again.
        ctx.undo_with(RESTORE, record_id=record.id, source=record.source, external_id="")


async def hold_definitions(db: Transaction, record_type: str, *, to_change: bool = False) -> None:
    """Keeps a field from changing its type while a value for it is on its way in."""
    await db.lock(f"custom fields of {record_type}", shared=not to_change)


async def change_extras(
    ctx: Context, record: Stored, tags: list[str], custom: Mapping[str, Any], external_id: str
) -> None:
    if record.type.name == "contact" and record.contact_id != record.id:
        raise Conflict(
            f"{record.label} was merged into another contact. Use that one.", next_step=f"It is {record.contact_id}."
        )
    if not (changed := await write_extras(ctx.db, record, tags, custom, external_id)):
        return
    await touch(ctx.db, record.id, [name for name in changed if name != "external_id" or not record.source])
    keys = [name.removeprefix("custom.") for name in changed if name.startswith("custom.")]
    before: dict[str, Any] = {"custom": {key: record.custom.get(key) for key in keys}} if keys else {}
    if "tags" in changed:
        before["tags"] = record.tags
    if "external_id" in changed:
        before |= {"source": record.source, "external_id": record.external_id}
    ctx.undo_with(RESTORE, record_id=record.id, **before)
    words = {"tags": "tags", "custom": "custom fields", "external_id": "external ID"}
    what = " and ".join(word for name, word in words.items() if name in before)
    event = f"{record.type.name}.updated"
    # A subscriber hears once of a call that changed both the record and its tags.
    said = any((effect.event, effect.record_id) == (event, record.id) for effect in ctx.effects)
    event = f"{record.type.name}.tagged" if said else event
    ctx.record(Effect(event, record.id, f"changed the {what} of {record.label}", party_id=record.contact_id))


async def write_extras(
    db: Transaction, record: Stored, tags: list[str], custom: Mapping[str, Any], external_id: str
) -> list[str]:
    """Gives the names of the fields that changed."""
    keys = sorted(key for key in {*custom, *record.custom} if custom.get(key) != record.custom.get(key))
    changed = ["tags"] * (tags != record.tags) + [f"custom.{key}" for key in keys]
    if changed:
        await db.execute(
            """INSERT INTO record_extras VALUES ($1, $2, $3, $4, $5::text::jsonb)
               ON CONFLICT (workspace_id, id) DO UPDATE SET tags = excluded.tags, custom = excluded.custom""",
            db.workspace_id,
            record.id,
            record.type.name,
            tags,
            dumps(custom).decode(),
        )
    if external_id == record.external_id:
        return changed
    if record.external_id:
        await db.execute("DELETE FROM external_ids WHERE record_id = $1 AND source = $2", record.id, record.source)
    if external_id:
        await _claim(db, record, external_id)
    return [*changed, "external_id"]


async def touch(db: Transaction, record_id: UUID, edited: list[str]) -> None:
    await db.execute("SELECT touch_record($1, $2, $3)", db.workspace_id, record_id, edited)


async def _claim(db: Transaction, record: Stored, external_id: str) -> None:
    """The unique index decides between two calls that claim an id at once."""
    kind, named = record.type, (record.type.name, record.source, external_id)
    insert = "INSERT INTO external_ids VALUES ($4, $5, $2, $1, $3) ON CONFLICT DO NOTHING RETURNING true"
    while not await db.fetchval(insert, *named, db.workspace_id, record.id):
        await release_from_deleted(db, kind, record.source, [external_id])
        holder = await db.fetchrow(
            f"""SELECT r.id, {kind.label} FROM {kind.rows} AND r.id = (
                    SELECT record_id FROM external_ids WHERE (record_type, source, external_id) = ($1, $2, $3))""",
            *named,
        )
        if holder:
            raise external_id_taken(kind, *holder)


def external_id_taken(kind: RecordType, holder_id: UUID, label: str) -> Conflict:
    taken = f"Another {kind.noun} has this external ID: {label}."
    return Conflict(
        taken,
        next_step=f"Its {kind.id_argument} is {holder_id}. Change that one, or use another external_id.",
        fields=[FieldError("external_id", taken)],
        details={kind.id_argument: holder_id},
    )


async def release_from_deleted(db: Transaction, record_type: RecordType, source: str, external_ids: list[str]) -> None:
    """A deleted record keeps its external id, in case of an undo, only until another record wants it."""
    await db.execute(
        f"""DELETE FROM external_ids e WHERE (record_type, source) = ($1, $2) AND external_id = ANY ($3)
            AND NOT EXISTS (SELECT FROM {record_type.rows} AND r.id = e.record_id)""",
        record_type.name,
        source,
        external_ids,
    )
