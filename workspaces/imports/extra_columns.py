"""A file's columns of tags, external ids and custom fields, for any kind of record that is imported row by row."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from uuid import UUID

from services.base.jsonio import dumps
from services.base.refusals import Conflict, InvalidInput
from services.records.fields import FieldType
from services.records.types import RecordType
from services.tools.validation import validate
from workspaces.imports.flow import Run
from workspaces.imports.headings import Claim
from workspaces.imports.rows import DASHES, open_table, plain_text, with_figures
from workspaces.imports.schemas import ImportFigures
from workspaces.imports.tables import Layout, Row, key_of
from workspaces.records.custom_values import stored_value
from workspaces.records.extra_fields import custom_fields, marked_custom, source_of
from workspaces.records.extras import hold_definitions, release_from_deleted
from workspaces.records.models import CustomField, RecordExtras
from workspaces.records.schemas import NewExtras

_STANDARD = {"tags": "Tag", "external_id": ""}
# A contact has no field of just this name, so a custom field that has it is the better place.
_ONLY_NOTED = ("account_number", "company_number", "kind", "terms", "person", "job_title")
# Nor had it these at first, and a custom field that stood in for one keeps its column. By name, the file's field.
_ADDED_LATER = {name: name for name in ("credit_limit", "on_stop", "website")} | {"account_code": "account_number"}
# The same goes for these, in a file that also has the column that they would otherwise stand in for.
_NOTED_BESIDE = dict.fromkeys(("company", "first_name", "middle_name", "last_name"), ("name",)) | {"mobile": ("phone",)}
_BATCH = 2000


class RowExtras(NamedTuple):
    tags: list[str]
    custom: dict[str, Any]
    external_id: str | None


@dataclass
class ExtraColumns:
    record_type: RecordType
    # By row. One that has none is left out.
    of_row: dict[int, RowExtras] = field(default_factory=dict)
    # By row, the record here that has its external id already.
    taken: dict[int, UUID] = field(default_factory=dict)
    _kept: list[tuple[UUID, RowExtras]] = field(default_factory=list)

    def keep(self, row: int, record_id: UUID) -> dict[str, object]:
        """Note that this row becomes this record. Gives its extras as a preview shows them."""
        if not (extras := self.of_row.get(row)):
            return {}
        self._kept.append((record_id, extras))
        custom = {f"custom_{key}": _for_preview(value) for key, value in extras.custom.items()}
        return {"tags": ", ".join(extras.tags), "external_id": extras.external_id} | custom

    async def store(self, run: Run) -> None:
        shared = {"workspace_id": run.ctx.workspace.id, "record_type": self.record_type.name}
        async for batch in run.batches(self._kept, _BATCH):
            rows = [{"id": key, "tags": each.tags, "custom": each.custom} for key, each in batch if any(each[:2])]
            await run.ctx.db.insert(RecordExtras, [shared | row for row in rows])
            ids = [{"record_id": key, "external_id": each.external_id} for key, each in batch if each.external_id]
            if ids and len(ids) != await run.ctx.db.fetchval(
                """WITH added AS (
                       INSERT INTO external_ids
                       SELECT * FROM json_populate_recordset(NULL::external_ids, $1::text::json)
                       ON CONFLICT DO NOTHING RETURNING true
                   ) SELECT count(*) FROM added""",
                dumps([shared | {"source": source_of(run.ctx.caller)} | each for each in ids]).decode(),
            ):
                raise Conflict("One of the file's external IDs was given to another record meanwhile. Import it again.")


async def open_with_extras(run: Run, data: bytes, args: ImportFigures, record_type: RecordType) -> ExtraColumns:
    """`open_table`, with the extra columns known and read. A date's order is settled over the whole file."""
    db = run.ctx.db
    await hold_definitions(db, record_type.name)
    defined = [each for each in await custom_fields(db, record_type.name) if not each.archived]
    run.layout = _with_headings(run.layout, record_type, defined)
    await open_table(run, data, args)
    columns = ExtraColumns(record_type, await asyncio.to_thread(_read, run, args, defined))
    rows = {each.external_id: number for number, each in columns.of_row.items() if each.external_id}
    if rows:
        source = source_of(run.ctx.caller)
        await release_from_deleted(db, record_type, source, list(rows))
        query = """SELECT external_id, record_id FROM external_ids
                   WHERE (record_type, source) = ($1, $2) AND external_id = ANY ($3)"""
        columns.taken = {rows[each[0]]: each[1] for each in await db.fetch(query, record_type.name, source, list(rows))}
    return columns


def _with_headings(layout: Layout, record_type: RecordType, defined: Sequence[CustomField]) -> Layout:
    """A custom field is known by its label or its key, unless that is the very name of one of the record's own."""
    exported = {record_type.id_argument, "updated_at", *_STANDARD, *(each.key for each in record_type.fields)}
    own = {key_of(name) for name in (*layout.fields, *exported) if name not in (*_ONLY_NOTED, *_ADDED_LATER)} | {""}
    custom, claims = {}, list(layout.claims)
    for each in defined:
        name, as_field = f"custom_{each.key}", each.label.casefold().replace(" ", "_")
        headings = (marked_custom(each.label), each.label, each.key)
        custom[name] = ",".join(heading.replace(",", " ") for heading in headings if key_of(heading) not in own)
        # An export has the record's id, and there this heading can only mean the custom field.
        as_exported = marked_custom(each.label) if as_field in exported else each.label
        claims.append(Claim(as_exported, name, (record_type.id_argument, *_NOTED_BESIDE.get(as_field, ()))))
        if as_field in _ADDED_LATER and as_field in exported:
            claims.append(Claim(each.label, _ADDED_LATER[as_field], (as_exported,), beside_headings_only=True))
    return replace(layout, fields={**layout.fields, **_STANDARD, **custom}, claims=claims)


def _read(run: Run, args: ImportFigures, defined: Sequence[CustomField]) -> dict[int, RowExtras]:
    by_name = {f"custom_{each.key}": each for each in defined}
    rows = _rows(run, args, by_name)
    found, first_rows = {}, dict[str, int]()
    for row in rows:
        custom = {}
        for name in filter(by_name.__contains__, row.values):
            with run.trying(row, **{by_name[name].key: name}):
                custom[by_name[name].key] = stored_value(by_name[name], row.values[name], run.ctx.workspace.currency)
        with run.trying(row):
            given = validate(NewExtras, {name: row.values.get(name) for name in _STANDARD})
            if given.external_id and (first := first_rows.setdefault(given.external_id, row.number)) != row.number:
                raise InvalidInput.at("external_id", f"Row {first} has this external ID too.")
            filled = {key: value for key, value in custom.items() if value is not None}
            found[row.number] = RowExtras(given.tags or [], filled, given.external_id)
    return found


def _rows(run: Run, args: ImportFigures, by_name: dict[str, CustomField]) -> list[Row]:
    """Only these columns of the table's lines, with their dates and numbers read as the file writes them."""
    wanted, corrections = {*_STANDARD, *by_name}, args.corrected_rows
    if wanted.isdisjoint(run.table.places) and all(map(wanted.isdisjoint, corrections.values())):
        return []
    dates, amounts, factors = (
        [name for name, each in by_name.items() if each.type == kind]
        for kind in (FieldType.DATE, FieldType.MONEY, FieldType.NUMBER)
    )
    figures, rows = {*dates, *amounts, *factors}, []
    for number, cells in run.table.lines:
        every = run.table.values_of(cells) | corrections.get(number, {})
        filled = {name: cell for name, cell in every.items() if name in wanted and cell not in ("", *DASHES)}
        if values := {name: cell if name in figures else plain_text(cell) for name, cell in filled.items()}:
            rows.append(Row(number, values))
    whole, run.layout = run.layout, replace(run.layout, dates=dates, amounts=amounts, factors=factors)
    try:
        return with_figures(run, rows, args, run.ctx.workspace.currency)
    finally:
        run.layout = whole


def _for_preview(value: object) -> object:
    return ("yes" if value else "no") if isinstance(value, bool) else value
