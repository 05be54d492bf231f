"""What an erasure takes from apps' fields, retired ones included. The rules are those of the workspace's own fields."""

from uuid import UUID

from services.audit.mentions import Mentions
from services.db.transaction import Transaction
from services.tools.context import Context
from services.tools.module import IdRange, TextSearch
from workspaces.records.extras import lock_extras
from workspaces.records.lookup import all_records

_IS_FREE_TEXT = "field_id IN (SELECT id FROM app_fields WHERE type IN ('text', 'url'))"


async def erase_contact(ctx: Context, contact_id: UUID) -> None:
    db = ctx.db
    if not (types := await db.fetch("SELECT record_type, array_agg(id) FROM app_fields GROUP BY 1")):
        return
    await lock_extras(db, contact_id)
    theirs = f"SELECT id FROM {all_records(ctx.runtime)} WHERE contact_id = $1 AND kind <> 'contact'"
    await _erase(db, "id = $1", contact_id)
    await _erase(db, f"id = ANY (ARRAY({theirs})) AND {_IS_FREE_TEXT}", contact_id)
    # Those of deleted records were kept in case of an undo, and nothing says any more whose records they were.
    for name, field_ids in types:
        if kind := ctx.runtime.record_types.get(name):
            gone = f"NOT EXISTS (SELECT FROM {kind.table} WHERE id = a.id)"
            await db.execute(f"DELETE FROM app_values a WHERE field_id = ANY ($1) AND {gone}", field_ids)


async def _erase_mentions(db: Transaction, mentions: Mentions, stretch: IdRange) -> int:
    naming = f"id >= $1 AND id < $2 AND {_IS_FREE_TEXT} AND value ->> 0 ~ $3"
    await _erase(db, naming, *stretch, "|".join(mentions.marks))
    return 0


async def _erase(db: Transaction, condition: str, *values: object) -> None:
    await db.execute(
        f"""WITH erased AS (DELETE FROM app_values WHERE {condition} RETURNING workspace_id, id)
            SELECT touch_record(workspace_id, id, '{{}}') FROM (SELECT DISTINCT * FROM erased) records""",
        *values,
    )


MENTIONS = TextSearch("app_values", _erase_mentions)
