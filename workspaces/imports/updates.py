"""Changing the records that a file's rows match, each through the tool that changes one."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from services.base.ids import ID_PATTERN
from services.base.refusals import InvalidInput
from services.calls.steps import run_step, tentatively
from services.tools.tool import CoreTool
from services.tools.validation import validate
from workspaces.agent_controls.plans.schemas import MAX_ROWS_IN_A_CALL
from workspaces.imports.extra_columns import ExtraColumns
from workspaces.imports.flow import Run
from workspaces.imports.rows import DASHES
from workspaces.imports.schemas import Difference, FieldDifference, ImportUpdates
from workspaces.imports.tables import Layout, Row
from workspaces.records.extras import read_extras

# The most rows in a file that updates, since each is compared with its record.
MAX_ROWS = 20_000
ID_FIELD = "record_id"
_IS_ID = re.compile(ID_PATTERN).fullmatch


@dataclass(frozen=True, slots=True)
class Match:
    row: Row
    record_id: UUID
    label: str
    # By the update tool's argument: what the record has, and what the row's filled cells say.
    stored: Mapping[str, Any]
    given: dict[str, Any]
    # The arguments whose columns the file has, and whose cells are empty.
    empty: Collection[str]
    # Changes that are no single field's: their arguments, and how a preview shows them.
    more: Mapping[str, Any] = field(default_factory=dict)
    more_shown: Sequence[FieldDifference] = ()


def for_updates(layout: Layout, id_heading: str, *keys: str) -> Layout:
    """A row needs no more than what finds its record."""
    return replace(
        layout,
        fields={**layout.fields, ID_FIELD: id_heading},
        required=[(*layout.required[0], *keys, ID_FIELD, "external_id")],
        max_rows=min(layout.max_rows, MAX_ROWS),
    )


def id_in(row: Row, extras: ExtraColumns, present: Collection[UUID]) -> UUID | None:
    """The record that the row names by our id or by its external id. Another package's id names nothing here."""
    given = row.values.get(ID_FIELD, "").lower()
    return UUID(given) if _IS_ID(given) and UUID(given) in present else extras.taken.get(row.number)


def ids_named(rows: Sequence[Row], extras: ExtraColumns) -> list[str]:
    """Whatever could be an id, for loading the records that `id_in` looks among."""
    given = (str(row.values.get(ID_FIELD, "")).lower() for row in rows)
    return [*filter(_IS_ID, given), *map(str, extras.taken.values())]


def is_empty(run: Run, row: Row, *fields: str) -> bool:
    """The file has one of these columns, and the row has nothing in any."""
    return not run.table.places.keys().isdisjoint(fields) and row.values.keys().isdisjoint(fields)


async def update_records(
    run: Run, args: ImportUpdates, extras: ExtraColumns, matches: Sequence[Match], blanks: Mapping[str, Any]
) -> None:
    """`blanks` gives the argument's value that empties a field, where that is not "". None stands for `clear`."""
    kind = extras.record_type
    tool = run.ctx.runtime.tools[kind.update_tools[0]]
    assert isinstance(tool, CoreTool)
    stored_extras = await read_extras(run.ctx, kind, [each.record_id for each in matches])
    first_rows, changes, same, spared = dict[UUID, int](), [], [], []
    for match in matches:
        with run.trying(match.row, sales_tax_type="sales_tax", purchase_tax_type="purchase_tax"):
            if (first := first_rows.setdefault(match.record_id, match.row.number)) != match.row.number:
                copied = " If this row is a new record, empty its ID." * (ID_FIELD in match.row.values)
                raise InvalidInput(f"Row {first} is about {match.label} too. Skip one of them.{copied}")
            was, now, empty = _compared(run, tool, extras, match, stored_extras[match.record_id])
            if lost := [name for name in empty if was.get(name) not in (None, "", [])]:
                if args.clear_empty:
                    now |= dict.fromkeys(lost)
                else:
                    spared.append(match.row.number)
            changed = {name: new for name, new in sorted(now.items()) if new != was.get(name)}
            if changed or match.more:
                changes.append((match, was, changed))
            else:
                same.append(match.row.number)
    run.known += len(same)
    run.left_out(same, "the same as what is here")
    run.note(spared, "An empty cell leaves its field as it is")
    if is_too_many(run, len(changes)):
        return
    async for batch in run.batches(changes, 50):
        for match, was, changed in batch:
            with run.trying(match.row):
                async with tentatively(run.ctx):
                    await run_step(
                        run.ctx, tool, {kind.id_argument: match.record_id, **_arguments(changed, blanks), **match.more}
                    )
                fields = [
                    FieldDifference(field=name, was=shown_text(was.get(name)), now=shown_text(new))
                    for name, new in changed.items()
                ]
                run.differences.append(
                    Difference(
                        row=match.row.number,
                        record_id=match.record_id,
                        record=match.label,
                        fields=[*fields, *match.more_shown],
                    )
                )


def is_too_many(run: Run, count: int) -> bool:
    """Notes the problem, if one import cannot change so many records."""
    if count > MAX_ROWS_IN_A_CALL:
        most = f"One import can change {MAX_ROWS_IN_A_CALL:,} records, and this would change {count:,}."
        run.problem(None, None, f"{most} Split the file.")
    return count > MAX_ROWS_IN_A_CALL


def _compared(
    run: Run, tool: CoreTool[Any, Any], extras: ExtraColumns, match: Match, stored: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """By field: what the record has, and what the row gives it once that is normalised. Then the empty cells."""
    id_argument = extras.record_type.id_argument
    now = validate(tool.args, match.given | {id_argument: match.record_id}).given(id_argument)
    now |= {name: [each.model_dump(mode="json") for each in new] for name, new in now.items() if _has_entries(new)}
    was = {**match.stored, "tags": stored["tags"], "external_id": stored["external_id"]}
    was |= {f"custom_{key}": value for key, value in stored["custom"].items()}
    if given := extras.of_row.get(match.row.number):
        now |= {f"custom_{key}": value for key, value in given.custom.items()}
        now |= {"tags": given.tags} if given.tags and set(given.tags) != set(was["tags"]) else {}
        now |= {"external_id": given.external_id} if given.external_id else {}
    # An external id is how a sync finds the record again, so no empty cell takes it away.
    columns = [name for name in run.table.places if name == "tags" or name.startswith("custom_")]
    return was, now, [*match.empty, *(name for name in columns if match.row.values.get(name, "-") in DASHES)]


def _has_entries(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(each, BaseModel) for each in value)


def _arguments(changed: Mapping[str, Any], blanks: Mapping[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, new in changed.items():
        if name.startswith("custom_"):
            arguments.setdefault("custom", {})[name.removeprefix("custom_")] = new
        elif new is not None:
            arguments[name] = new
        elif (blank := blanks.get(name, "")) is None:
            arguments.setdefault("clear", []).append(name)
        else:
            arguments[name] = blank
    return arguments


def shown_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ("; " if value and isinstance(value[0], dict) else ", ").join(map(shown_text, value))
    if isinstance(value, dict):
        # Postgres does not keep the order of an object's keys, so what names the entry is put first.
        names = sorted(value, key=lambda name: name not in ("name", "label"))
        return ", ".join("default" if value[name] is True else shown_text(value[name]) for name in names if value[name])
    return "" if value is None else f"{value:f}" if isinstance(value, Decimal) else str(value)
