"""An app's fields through installing, upgrading and uninstalling."""

from collections.abc import Sequence

from sqlalchemy import func
from sqlmodel import col, select

from services.apps.fields import DeclaredField
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from workspaces.records.models import AppField
from workspaces.records.schemas import MAX_APP_FIELDS


async def fields_of_app(db: Transaction, app: str, record_type: str) -> Sequence[AppField]:
    in_use = select(AppField).where(col(AppField.retired_at).is_(None))
    return await db.all(
        in_use.where(AppField.app == app, AppField.record_type == record_type).order_by(col(AppField.id))
    )


async def declare(db: Transaction, app: str, app_name: str, declared: Sequence[DeclaredField]) -> None:
    """A field with another type is another field, so no value is converted and a roll back finds the earlier ones."""
    kept = select(AppField).where(AppField.app == app, ~func.app_field_has_expired(AppField.retired_at))
    known = {(each.record_type, each.key, each.type): each for each in await db.all(kept.with_for_update())}
    fields = [(each, known.get((each.record_type, each.key, each.type))) for each in declared]
    await db.execute(
        "UPDATE app_fields SET retired_at = now() WHERE app = $1 AND retired_at IS NULL AND id <> ALL ($2)",
        app,
        [field.id for _, field in fields if field],
    )
    for wanted, field in fields:
        if field is None:
            await db.add(AppField(workspace_id=db.workspace_id, app=app, app_name=app_name, **wanted._asdict()))
            continue
        if field.choices != wanted.choices:
            used = await db.fetch(
                "SELECT DISTINCT value ->> 0 FROM app_values WHERE field_id = $1 ORDER BY 1", field.id
            )
            field.former_choices = [value for (value,) in used if value not in wanted.choices]
        field.sqlmodel_update(wanted._asdict() | {"app_name": app_name, "retired_at": None})
        await db.add(field)
    if declared:
        await _require_room(db, app_name)


async def _require_room(db: Transaction, app_name: str) -> None:
    crowded = "SELECT record_type FROM app_fields WHERE retired_at IS NULL GROUP BY 1 HAVING count(*) > $1 LIMIT 1"
    if record_type := await db.fetchval(crowded, MAX_APP_FIELDS):
        raise Conflict(
            f"Together, apps can keep {MAX_APP_FIELDS} fields on each {record_type.replace('_', ' ')}, and {app_name} "
            "would add too many. Uninstall another app first."
        )
