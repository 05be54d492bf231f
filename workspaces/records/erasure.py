"""What an erasure takes from tags, custom fields and external ids."""

from uuid import UUID

from services.audit.mentions import Mentions
from services.db.transaction import Transaction
from services.tools.context import Context
from services.tools.module import IdRange, TextSearch
from workspaces.records.lookup import all_records


async def erase_contact(ctx: Context, contact_id: UUID) -> None:
    """All of the contact's own go. Their other records lose what was typed freely, and keep figures and choices."""
    db, records = ctx.db, all_records(ctx.runtime)
    await db.execute("DELETE FROM external_ids WHERE record_id = $1", contact_id)
    await db.execute("DELETE FROM record_extras WHERE id = $1", contact_id)
    await db.execute("SELECT touch_record($1, $2, '{}')", db.workspace_id, contact_id)
    await db.execute(
        f"""WITH erased AS (
                UPDATE record_extras x SET custom = custom - texts.keys FROM (
                    SELECT record_type, array_agg(key::text) AS keys FROM custom_fields WHERE type = 'text' GROUP BY 1
                ) texts WHERE texts.record_type = x.record_type AND x.custom ?| texts.keys
                  AND x.id = ANY (ARRAY(SELECT id FROM {records} WHERE contact_id = $1 AND kind <> 'contact'))
                RETURNING workspace_id, id
            ) SELECT touch_record(workspace_id, id, '{{custom_fields}}') FROM erased""",
        contact_id,
    )
    # Those of deleted records were kept in case of an undo, and nothing says any more whose records they were.
    for kind in ctx.runtime.record_types.values():
        gone = f"NOT EXISTS (SELECT FROM {kind.table} WHERE id = x.{{}})"
        await db.execute(f"DELETE FROM record_extras x WHERE record_type = $1 AND {gone.format('id')}", kind.name)
        await db.execute(f"DELETE FROM external_ids x WHERE record_type = $1 AND {gone.format('record_id')}", kind.name)
    await db.execute("UPDATE record_changes SET former_ids = NULL WHERE former_ids IS NOT NULL")


async def _erase_mentions(db: Transaction, mentions: Mentions, stretch: IdRange) -> int:
    """On anyone's record, a tag or a text that names them goes whole."""
    await db.execute(
        """WITH naming AS (
               SELECT id, ARRAY(SELECT tag FROM unnest(tags) tag WHERE tag !~ $3) AS other_tags, ARRAY(
                   SELECT v.key FROM jsonb_each_text(custom) v WHERE v.value ~ $3 AND v.key IN (
                       SELECT key FROM custom_fields WHERE record_type = x.record_type AND type = 'text')
               ) AS keys FROM record_extras x WHERE id >= $1 AND id < $2
           ), erased AS (
               UPDATE record_extras x SET tags = other_tags, custom = custom - keys FROM naming n
               WHERE n.id = x.id AND (other_tags <> tags OR keys <> '{}') RETURNING workspace_id, x.id
           ) SELECT touch_record(workspace_id, id, '{custom_fields}') FROM erased""",
        *stretch,
        "|".join(mentions.marks),
    )
    return 0


MENTIONS = TextSearch("record_extras", _erase_mentions)
