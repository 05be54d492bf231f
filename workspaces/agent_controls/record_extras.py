"""A change of a record's tags, custom fields or external id: whose work it is, and how an approver reads it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from services.db.changes import Change, Changes, Values
from services.db.transaction import Transaction
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.inspection import ShownField, ShownRecord
from workspaces.records.custom_values import show_value
from workspaces.records.extra_fields import custom_fields
from workspaces.records.models import CustomField

TABLE = "record_extras"
EXTERNAL_IDS = "external_ids"


def retagged(record_types: Mapping[str, RecordType], changes: Changes) -> Iterator[tuple[RecordType, str]]:
    """The records whose extras were changed, other than those that the call made."""
    new = {row["id"] for each in record_types.values() for row in changes.added(each.table)}
    for table, column in ((TABLE, "id"), (EXTERNAL_IDS, "record_id")):
        for row in (change.row for change in changes.of(table)):
            if row[column] not in new and row["record_type"] in record_types:
                yield record_types[row["record_type"]], row[column]


async def labels_of(ctx: Context, changes: Changes) -> dict[str, str]:
    """What people call the retagged records, by id."""
    ids, labels = defaultdict(list), dict[str, str]()
    for record_type, record_id in retagged(ctx.runtime.record_types, changes):
        ids[record_type.name].append(record_id)
    for name, wanted in ids.items():
        kind = ctx.runtime.record_types[name]
        query = f"SELECT r.id::text, {kind.label} FROM {kind.rows} AND r.id = ANY ($1::text[]::uuid[])"
        labels.update(map(tuple, await ctx.db.fetch(query, wanted)))
    return labels


async def fields_of(db: Transaction, changes: Changes) -> dict[str, Sequence[CustomField]]:
    """The custom fields of each type of record whose extras were written."""
    return {name: await custom_fields(db, name) for name in {change.row["record_type"] for change in changes.of(TABLE)}}


def extras_card(
    change: Change, fields_by_type: Mapping[str, Sequence[CustomField]], currency: str, names: Mapping[str, str]
) -> ShownRecord:
    row = change.row
    defined = fields_by_type[row["record_type"]]

    def texts(values: Values | None) -> list[str]:
        tags, custom = (values["tags"], values["custom"]) if values else ([], {})
        shown = (show_value(each.type, custom[each.key], currency) if each.key in custom else "" for each in defined)
        return [", ".join(tags), *shown]

    labels = ["Tags", *(each.label for each in defined)]
    fields = [
        ShownField(label=label, value=now, was=was if change.before else None)
        for label, was, now in zip(labels, texts(change.before), texts(change.after), strict=True)
        if was != now
    ]
    title = f"Tags and custom fields of {_whose(row['id'], row, names)}"
    return ShownRecord(title=title, change="changed" if change.before else "added", fields=fields, tables=[])


def external_id_card(change: Change, names: Mapping[str, str]) -> ShownRecord:
    row, was = change.row, change.before["external_id"] if change.before else None
    field = ShownField(label="External ID", value=row["external_id"] if change.after else "", was=was)
    title = f"External ID of {_whose(row['record_id'], row, names)}"
    return ShownRecord(title=title, change="changed" if change.before else "added", fields=[field], tables=[])


def _whose(record_id: str, row: Values, names: Mapping[str, str]) -> str:
    return names.get(record_id) or f"the {row['record_type'].replace('_', ' ')}"
