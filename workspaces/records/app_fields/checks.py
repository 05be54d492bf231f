from collections.abc import AsyncIterator
from uuid import UUID

from sqlmodel import select

from services.base.jsonio import loads
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.records.custom_values import fits
from workspaces.records.models import AppField

_BATCH = 2000


async def app_values_fit_their_fields(db: Transaction, workspace: Tenant) -> AsyncIterator[str]:
    """Lists cast these values and pages link to them, so one from an archive must be what an app could have written."""
    defined = {each.id: each for each in await db.all(select(AppField))}
    query = f"""SELECT id, field_id, value::text FROM app_values WHERE (id, field_id) > ($1, $2)
                ORDER BY id, field_id LIMIT {_BATCH}"""
    record_id = field_id = UUID(int=0)
    while defined and (rows := await db.fetch(query, record_id, field_id)):
        for record_id, field_id, value in rows:
            if not fits(field := defined[field_id], loads(value), workspace.currency):
                yield f"the value of {field.app}.{field.key} on the record {record_id} does not fit its definition."
