"""A page of changes: first every record as it is, and from then on the log."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.db.transaction import Row, Transaction
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import View
from workspaces.records.changes.cursors import Cursor, Now
from workspaces.records.changes.positions import ended, left_after
from workspaces.records.extra_fields import source_of

_NO_ID = UUID(int=0)
# A page looks at no more rows than this for each item that it may hold, however few of them are wanted.
_LOOKED_AT = 5
_LOG = """
    SELECT c.*, (SELECT external_id FROM external_ids WHERE c.deleted_type IS NOT NULL
                 AND record_id = c.record_id AND source = $5) AS external_id
    FROM unnest($1::bigint[], $2::bigint[], $3::uuid[]) WITH ORDINALITY span (first, before, after_record, place),
    LATERAL (
        SELECT transaction_id, record_id, at, author_id, deleted_type, former_ids ->> $5 AS former_id
        FROM record_changes
        WHERE (transaction_id, record_id) > (span.first, span.after_record) AND transaction_id < span.before
        ORDER BY transaction_id, record_id LIMIT $4
    ) c ORDER BY place, transaction_id, record_id LIMIT $4"""


class Change(View):
    record_type: str
    record_id: UUID
    change: Literal["changed", "deleted", "merged", "erased"] = Field(description="A new record is changed too.")
    external_id: str | None = Field(description="Your own, if it has one.")
    merged_into: UUID | None = None
    version: int | None = None
    updated_at: datetime
    own: bool = Field(False, description="True if only this app or connection made the changes that this stands for.")


async def list_existing(ctx: Context, kinds: Sequence[RecordType], cursor: Cursor, limit: int) -> list[Change]:
    """Goes on with the types that have not been listed whole, and moves the cursor."""
    ids: list[UUID] = []
    for kind in (each for each in kinds if each.name not in cursor.listed):
        after = cursor.listing[1] if cursor.listing and cursor.listing[0] == kind.name else _NO_ID
        found, reached = await _next_ids(ctx.db, kind, after, limit - len(ids))
        ids += found
        if reached:
            cursor.listing = kind.name, reached
            break
        cursor.listed, cursor.listing = [*cursor.listed, kind.name], None
    present = await _as_they_are(ctx, kinds, ids)
    return [present[each] for each in ids if each in present]


async def _next_ids(db: Transaction, kind: RecordType, after: UUID, room: int) -> tuple[list[UUID], UUID | None]:
    """Also gives where to go on from, unless that was the last of them."""
    # Where types share a table, most of its rows may be another's.
    most = room if kind.where == "true" else room * _LOOKED_AT
    query = f"SELECT id, {kind.where} FROM {kind.table} r WHERE id > $1 ORDER BY id LIMIT $2"
    rows = await db.fetch(query, after, most)
    ids = [record_id for record_id, is_of_type in rows if is_of_type][:room]
    return ids, ids[-1] if len(ids) == room else rows[-1][0] if len(rows) == most else None


async def list_logged(
    ctx: Context, kinds: Sequence[RecordType], cursor: Cursor, limit: int, now: Now
) -> tuple[list[Change], bool]:
    """Moves the cursor, and says whether there is more."""
    spans, most = list(ended(cursor.unread, now.snapshot)), max(limit * _LOOKED_AT, 100)
    bounds = [
        [span.first for span in spans],
        [span.before for span in spans],
        [s.after_record or _NO_ID for s in spans],
    ]
    rows = await ctx.db.fetch(_LOG, *bounds, most, source_of(ctx.caller))
    present = await _as_they_are(ctx, kinds, [row["record_id"] for row in rows])
    names, author, changes, last = {each.name for each in kinds}, ctx.caller.author_id, dict[UUID, Change](), None
    for row in rows:
        record_id = row["record_id"]
        # An edit of a record that has since been deleted is passed over. The deletion has a row of its own.
        if change := present.get(record_id) or (_deletion(row) if row["deleted_type"] in names else None):
            if record_id not in changes and len(changes) == limit:
                break
            by_caller = author is not None and row["author_id"] == author
            change.own = by_caller and (record_id not in changes or changes[record_id].own)
            if change.change == "merged":
                change.external_id = change.external_id or row["former_id"]
            changes[record_id] = change
        last = row
    if last and (last is not rows[-1] or len(rows) == most):
        cursor.unread = left_after(cursor.unread, now.snapshot, last["transaction_id"], last["record_id"])
        cursor.since = max(cursor.since, last["at"])
        return list(changes.values()), True
    cursor.unread, cursor.since = left_after(cursor.unread, now.snapshot, now.snapshot.next_id), now.at
    return list(changes.values()), False


def _deletion(row: Row) -> Change:
    return Change(
        record_type=row["deleted_type"],
        record_id=row["record_id"],
        change="deleted",
        external_id=row["external_id"] or row["former_id"],
        updated_at=row["at"],
    )


async def _as_they_are(ctx: Context, kinds: Sequence[RecordType], ids: list[UUID]) -> dict[UUID, Change]:
    if not (ids and kinds):
        return {}
    each_type = " UNION ALL ".join(
        f"""SELECT '{kind.name}', r.id, r.created_at, {kind.merged_into}, {kind.erased}
            FROM {kind.rows} AND r.id = ANY ($1)"""
        for kind in kinds
    )
    # By subquery, so that no plan reads the whole of a side table to join it.
    rows = await ctx.db.fetch(
        f"""SELECT r.record_type, r.id AS record_id, r.merged_into, coalesce(v.version, 1) AS version,
                   greatest(v.updated_at, r.created_at) AS updated_at,
                   (SELECT external_id FROM external_ids WHERE record_id = r.id AND source = $2) AS external_id,
                   CASE WHEN erased THEN 'erased' WHEN merged_into IS NULL THEN 'changed' ELSE 'merged' END AS change
            FROM ({each_type}) r (record_type, id, created_at, merged_into, erased)
            LEFT JOIN LATERAL (SELECT * FROM record_versions WHERE record_id = r.id LIMIT 1) v ON true""",
        set(ids),
        source_of(ctx.caller),
    )
    return {row["record_id"]: Change(**row) for row in rows}
