"""Tags, custom fields, `external_id` and `updated_at` as fields of a record type, for filters, sorting and exports."""

from collections.abc import Sequence
from dataclasses import replace

from sqlmodel import col, select

from services.db.transaction import Row, Transaction
from services.identity.caller import Caller
from services.records.fields import Elsewhere, FieldType, RecordField
from services.records.types import RecordType
from workspaces.records.custom_values import URL
from workspaces.records.models import CustomField

UPDATED_AT = "greatest((SELECT updated_at FROM record_versions WHERE record_id = r.id), r.created_at)"
_TAGS = "coalesce((SELECT tags FROM record_extras WHERE id = r.id), '{}')"
_CASTS = {FieldType.NUMBER: "numeric", FieldType.MONEY: "numeric", FieldType.DATE: "date", FieldType.YES_NO: "boolean"}
# For a FROM clause: the workspace's own fields and its apps', each under the key that it has in `custom`.
DEFINITIONS = """(
    SELECT id, record_type, key, label, type, choices, former_choices, archived, NULL AS app, NULL AS app_name
    FROM custom_fields UNION ALL
    SELECT id, record_type, app || '.' || key, label, type, choices, former_choices, false, app, app_name
    FROM app_fields WHERE retired_at IS NULL
) definitions"""
OWN_FIRST = "ORDER BY app NULLS FIRST, id"


def source_of(caller: Caller) -> str:
    """Whose external ids the caller reads and writes."""
    return caller.app or ""


async def custom_fields(db: Transaction, record_type: str) -> Sequence[CustomField]:
    """Archived ones too, in the order in which they were added."""
    query = select(CustomField).where(CustomField.record_type == record_type)
    return await db.all(query.order_by(col(CustomField.id)))


def standard_fields(record_type: RecordType, caller: Caller) -> list[RecordField]:
    source = f"source = {literal(source_of(caller))}"
    own = f"(SELECT external_id FROM external_ids WHERE record_id = r.id AND {source})"
    # A list that holds other types' records too, as the journal does, must find those by their tags as well.
    of_type = "true" if record_type.listing.where else f"record_type = {literal(record_type.name)}"
    all_own = f"SELECT record_id FROM external_ids WHERE {of_type} AND {source}"
    return [
        RecordField("tags", "Tags", FieldType.TAGS, _TAGS, elsewhere=_in_extras(of_type, "tags")),
        RecordField(
            "external_id",
            "External ID",
            FieldType.TEXT,
            own,
            exact=True,
            elsewhere=Elsewhere("r.id", all_own, "external_id"),
        ),
        RecordField("updated_at", "Last changed", FieldType.MOMENT, UPDATED_AT),
    ]


async def extra_fields(db: Transaction, record_type: RecordType, caller: Caller) -> list[RecordField]:
    # Every list's page asks, and the ORM would cost more than the query.
    rows = await db.fetch(
        f"SELECT * FROM {DEFINITIONS} WHERE record_type = $1 AND NOT archived {OWN_FIRST}", record_type.name
    )
    standard = standard_fields(record_type, caller)
    taken = {each.label.casefold() for each in (*record_type.fields, *standard)}
    custom = (_as_app_field(row) if row["app"] else _as_field(row) for row in rows)
    return [
        *standard,
        *(replace(c, label=marked_custom(c.label)) if c.label.casefold() in taken else c for c in custom),
    ]


def marked_custom(label: str) -> str:
    """What a custom field is called in a list or a file, where a built-in field has the same name."""
    return f"{label} (custom field)"


def marked_as_apps(label: str, app_name: str) -> str:
    """What an app's field is called among other fields."""
    return f"{label} ({app_name})"


def _as_app_field(defined: Row) -> RecordField:
    is_link = defined["type"] == URL
    kind = FieldType.TEXT if is_link else FieldType(defined["type"])
    of_field = f"field_id = '{defined['id']}'"
    # Postgres may test a value before its row's field.
    value = f"(CASE WHEN {of_field} THEN value ->> 0 END)::{_CASTS.get(kind, 'text')}"
    return RecordField(
        f"custom.{defined['key']}",
        marked_as_apps(defined["label"], defined["app_name"]),
        kind,
        f"(SELECT {value} FROM app_values WHERE id = r.id AND {of_field})",
        choices=(*defined["choices"], *defined["former_choices"]),
        elsewhere=Elsewhere("r.id", f"SELECT id FROM app_values WHERE {of_field}", value),
        app=defined["app"],
        is_link=is_link,
    )


def _as_field(defined: Row) -> RecordField:
    kind = FieldType(defined["type"])
    # Postgres may test a value before its row's record type, and another type may keep text under the same key.
    of_type = f"record_type = {literal(defined['record_type'])}"
    value = f"(CASE WHEN {of_type} THEN custom ->> {literal(defined['key'])} END)::{_CASTS.get(kind, 'text')}"
    return RecordField(
        f"custom.{defined['key']}",
        defined["label"],
        kind,
        f"(SELECT {value} FROM record_extras WHERE id = r.id)",
        choices=(*defined["choices"], *defined["former_choices"]),
        elsewhere=_in_extras(of_type, value),
    )


def _in_extras(of_type: str, value: str) -> Elsewhere:
    return Elsewhere("r.id", f"SELECT id FROM record_extras WHERE {of_type}", value)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
