"""Reading apps' values, and keeping everyone but the app from changing them."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from services.base.jsonio import loads
from services.base.messages import Message
from services.base.refusals import FieldError, InvalidInput
from services.db.transaction import Transaction
from workspaces.records.custom_values import is_same

# For a query of a record's table, `r`: the JSON text of its values by `{slug}.{key}`, or null.
APP_VALUES = """(SELECT jsonb_object_agg(f.app || '.' || f.key, a.value)::text FROM app_values a
                 JOIN app_fields f ON f.id = a.field_id AND f.retired_at IS NULL WHERE a.id = r.id)"""


async def app_values(db: Transaction, record_id: UUID) -> dict[str, Any]:
    found = await db.fetchval(f"SELECT {APP_VALUES} FROM (SELECT $1::uuid AS id) r", record_id)
    return dict(loads(found)) if found else {}


async def without_app_values(db: Transaction, record_id: UUID, given: Mapping[str, Any]) -> dict[str, Any]:
    """A script may send back all of the `custom` that it read, so an app's value is refused only if it differs."""
    if theirs := [key for key in given if "." in key]:
        held = await app_values(db, record_id)
        refused = Message(
            "A field with a dot in its key is an app's, and only that app can change it.",
            "Leave it out. The app sets it with setAppFields.",
        )
        if changed := [key for key in theirs if not is_same(given[key], held.get(key))]:
            raise InvalidInput.of([FieldError(f"custom.{key[:90]}", refused) for key in changed])
    return {key: value for key, value in given.items() if "." not in key}
