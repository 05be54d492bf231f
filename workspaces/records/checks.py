from collections.abc import AsyncIterator
from uuid import UUID

from sqlmodel import select

from services.base.jsonio import loads
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.records.custom_values import fits
from workspaces.records.models import CustomField
from workspaces.records.schemas import tidy_tags

_BATCH = 2000


async def extras_fit_their_fields(db: Transaction, workspace: Tenant) -> AsyncIterator[str]:
    """Lists cast these values, so one that an archive brought must be what a tool could have written."""
    defined = {(each.record_type, each.key): each for each in await db.all(select(CustomField))}
    query = f"SELECT id, record_type, tags, custom::text FROM record_extras WHERE id > $1 ORDER BY id LIMIT {_BATCH}"
    last = UUID(int=0)
    while rows := await db.fetch(query, last):
        for last, record_type, tags, custom in rows:
            try:
                values = loads(custom)
                all_fit = tidy_tags(tags) == tags and all(
                    fits(defined[record_type, key], value, workspace.currency) for key, value in values.items()
                )
            except (ValueError, KeyError, AttributeError):
                all_fit = False
            if not all_fit:
                yield f"the tags or custom fields of {record_type[:60]} {last} do not fit their definitions."
    if await db.fetchval(
        """SELECT true FROM record_versions WHERE version NOT BETWEEN 1 AND 1e9 OR jsonb_typeof(changed) <> 'object'
           OR changed @? 'strict $.* ? (@.type() != "number")' LIMIT 1"""
    ):
        yield "a record has a version that no change could have given it."
