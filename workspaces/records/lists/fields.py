"""The fields of a record type that one caller may filter by, sort by and see."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from services.base.refusals import InvalidInput
from services.base.suggestions import did_you_mean
from services.records.datasets import Dataset, own_id
from services.records.fields import TODAY, RecordField
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import View
from services.tools.spelling import own_name
from workspaces.records.extra_fields import extra_fields, standard_fields


class Fields(Mapping[str, RecordField]):
    """By key. One that needs a permission that the caller lacks is not among them."""

    def __init__(
        self, ctx: Context, source: RecordType | Dataset, more: Iterable[RecordField] = (), hint: str = ""
    ) -> None:
        """`hint` ends the refusal of a wrong name."""
        self._ctx, self._type, self._hint = ctx, source, hint and f" {hint}"
        self.table = source.table
        own = declared_fields(source) if isinstance(source, RecordType) else source.fields
        declared = {each.key: each for each in (*own, *more)}
        self._withheld = {key: each for key, each in declared.items() if each.needs and not ctx.caller.may(each.needs)}
        self._today = f"DATE '{ctx.workspace.today()}'"
        self._fields = {
            key: replace(each, sql=each.sql.replace(TODAY, self._today)) if each.sql and TODAY in each.sql else each
            for key, each in declared.items()
            if key not in self._withheld
        }

    def __getitem__(self, key: str) -> RecordField:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def is_withheld(self, key: str) -> bool:
        return key.removeprefix("-") in self._withheld

    def named(self, key: str, path: str, verb: str) -> RecordField:
        """The field that the argument at `path` names, in order to filter or sort, as `verb` says."""
        key = own_name(key, self._fields)
        purpose = verb if verb in ("show", "measure") else f"{verb} by"
        if (withheld := self._withheld.get(key)) and withheld.needs:
            self._ctx.require(withheld.needs, f"{purpose} {withheld.label}")
        if key not in self._fields and "custom." in key:
            name = key.partition("custom.")[2][:60]
            in_use = ", ".join(each for each in self._fields if "custom." in each) or "none"
            raise InvalidInput.at(
                path,
                f"{self._type.plural.capitalize()} have no custom field “{name}” to {purpose}. "
                "It may have been archived.",
                next_step=f"{did_you_mean(key, self._fields)}The custom fields in use are: {in_use}.{self._hint}",
            )
        if key not in self._fields:
            raise InvalidInput.at(
                path,
                f"{self._type.plural.capitalize()} have no field “{key[:60]}” to {purpose}.",
                next_step=f"{did_you_mean(key, self._fields)}The fields are {', '.join(self._fields)}.{self._hint}",
            )
        return self._fields[key]

    def select(self, view: type[View] | None, columns: Mapping[str, str] | None = None) -> str:
        """As `select_list`, with NULL for what the caller may not see."""
        known = {key: each.expression for key, each in self._fields.items()} | dict.fromkeys(self._withheld, "NULL")
        return _select(view, known | dict(columns or {})).replace(TODAY, self._today)


def folded(text: str) -> str:
    """SQL for a text without letter case or accents. For ASCII, `lower` gives the same several times as fast."""
    if not re.fullmatch(r"\(?[\w.]+\)?", text):
        # Only a column is cheap enough to read three times.
        return f"fold({text})"
    return f"""(CASE WHEN octet_length({text}) = length({text}) THEN lower({text} COLLATE "C")
                     ELSE fold({text}) COLLATE "C" END)"""


def declared_fields(record_type: RecordType) -> list[RecordField]:
    return [own_id(record_type), *record_type.fields, *record_type.listing.line_fields]


def select_list(record_type: RecordType, view: type[View], columns: Mapping[str, str] | None = None) -> str:
    """What follows SELECT, to read records as the view: `id`, and its fields that are declared or among `columns`."""
    declared = {each.key: each.expression for each in declared_fields(record_type) if not each.needs}
    return _select(view, declared | dict(columns or {}))


def _select(view: type[View] | None, expressions: Mapping[str, str]) -> str:
    names = [name for name in view.model_fields if name in expressions] if view else []
    return ", ".join(["r.id", *(f'{expressions[name]} AS "{name}"' for name in names)])


async def load_fields(ctx: Context, record_type: RecordType, wanted: Sequence[str] | None = None) -> Fields:
    """With the custom fields, unless `wanted` says which keys will be asked for and all of them are built in."""
    built_in = Fields(ctx, record_type, standard_fields(record_type, ctx.caller))
    if wanted is not None and all(key.removeprefix("-") in built_in for key in wanted):
        return built_in
    return Fields(ctx, record_type, await extra_fields(ctx.db, record_type, ctx.caller))


def listed_type(ctx: Context, name: str) -> RecordType:
    """The record type that a caller names, if they may see its list."""
    listed = {each.name: each for each in ctx.runtime.record_types.values() if each.search_tool}
    if name not in listed:
        raise InvalidInput.at("record_type", "There is no such list.", next_step=f"Choose from {', '.join(listed)}.")
    ctx.require(listed[name].read, f"see {listed[name].plural}")
    return listed[name]


async def read_values(
    ctx: Context, record_type: RecordType, fields: Iterable[RecordField], ids: Sequence[UUID]
) -> dict[UUID, dict[str, Any]]:
    """By id and then by key, for columns that a search tool's items lack. A line's fields are left out."""
    wanted = {each.key: each.expression for each in fields if each not in record_type.listing.line_fields}
    if not (ids and wanted):
        return {}
    rows = await ctx.db.fetch(
        f"""SELECT r.id, {", ".join(wanted.values())} FROM {record_type.table} r {record_type.joins}
            WHERE ({record_type.listing.where or record_type.where}) AND r.id = ANY ($1)""",
        ids,
    )
    return {record_id: dict(zip(wanted, values, strict=True)) for record_id, *values in rows}
