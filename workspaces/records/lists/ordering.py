"""A list's order, and the cursor that continues it from a row however many rows tie or have no value."""

import datetime as dt
import re
import zlib
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

from pydantic import Field
from sqlmodel import SQLModel

from services.base.refusals import InvalidInput
from services.db.conditions import Conditions
from services.db.paging import read_cursor
from services.db.transaction import Row
from services.records.fields import FieldType, RecordField
from workspaces.records.lists.fields import Fields, folded

# Text is sorted by its beginning, so that a cursor stays short.
_SORTED_LENGTH = 64
_COLUMN = re.compile(r"r\.(\w+)")
_NUMBER = Annotated[Decimal, Field(max_digits=60)]
_SHAPES: dict[FieldType, Any] = {
    FieldType.NUMBER: _NUMBER,
    FieldType.MONEY: _NUMBER,
    FieldType.DATE: dt.date,
    FieldType.MOMENT: dt.datetime,
    FieldType.YES_NO: bool,
    FieldType.REFERENCE: UUID,
}


class SortKey(NamedTuple):
    sql: str
    type: FieldType
    downward: bool = False
    # Rows without a value come last in either direction.
    nullable: bool = False


def sort_keys(fields: Fields, order_by: Sequence[str], filled: Collection[str] = ()) -> list[SortKey]:
    """`filled` are the keys of the fields that the list's filters require a value in."""
    keys: dict[str, SortKey] = {}
    for index, each in enumerate(order_by):
        name, path = each.strip().removeprefix("-"), f"order_by[{index}]"
        field = fields.named(name, path, "sort")
        if field.key in keys:
            raise InvalidInput.at(path, f"The list is sorted by {field.label} twice. Leave one out.")
        key = _sort_key(field, fields.table)
        keys[field.key] = key._replace(downward=each.strip() != name, nullable=key.nullable and field.key not in filled)
    return list(keys.values())


def _sort_key(field: RecordField, table: str) -> SortKey:
    if field.sorts_by:
        return SortKey(field.sorts_by.expression, field.sorts_by.type)
    named, model = _COLUMN.fullmatch(field.expression), SQLModel.metadata.tables.get(table)
    column = model.columns.get(named[1]) if named and model is not None else None
    nullable, sql = column is None or bool(column.nullable), f"({field.expression})"
    if field.type is FieldType.TAGS:
        sql, nullable = f"nullif(array_to_string({sql}, ' '), '')", True
    if field.type in (FieldType.TEXT, FieldType.TAGS, FieldType.CHOICE):
        sql = f'left({folded(sql)}, {_SORTED_LENGTH}) COLLATE "C"'
    return SortKey(sql, field.type, nullable=nullable)


def order_clause(keys: Sequence[SortKey]) -> str:
    # An index that is read backwards gives nulls first, so NULLS LAST is said only where there may be some.
    return ", ".join(key.sql + (" DESC" + " NULLS LAST" * key.nullable if key.downward else "") for key in keys)


def key_columns(keys: Sequence[SortKey]) -> str:
    return ", ".join(f"{key.sql} AS sort_key_{place}" for place, key in enumerate(keys))


def place_of(row: Row, keys: Sequence[SortKey]) -> list[object]:
    """What a cursor holds. A JSON number would be read back as a float."""
    values = (row[f"sort_key_{place}"] for place in range(len(keys)))
    return [_mark(keys), *(str(value) if isinstance(value, Decimal) else value for value in values)]


def add_cursor(where: Conditions, keys: Sequence[SortKey], cursor: str | None) -> None:
    """Leave out the rows up to the one that the cursor was made from."""
    shapes = [_SHAPES.get(key.type, str) | None if key.nullable else _SHAPES.get(key.type, str) for key in keys]
    shape: Any = tuple[Literal[_mark(keys)], *shapes]  # type: ignore[misc]
    if (place := read_cursor(cursor, shape)) is None:
        return
    bound = [None if value is None else where.bind(value) for value in place[1:]]
    if len({key.downward for key in keys}) == 1 and not any(key.nullable for key in keys):
        # An index can start from a row comparison.
        sign = "<" if keys[0].downward else ">"
        where.include(f"({', '.join(key.sql for key in keys)}) {sign} ({', '.join(map(str, bound))})")
        return
    later = "false"
    for key, value in reversed(list(zip(keys, bound, strict=True))):
        if value is None:
            later = f"{key.sql} IS NULL AND ({later})"
        else:
            beyond = f"{key.sql} {'<' if key.downward else '>'} {value}" + f" OR {key.sql} IS NULL" * key.nullable
            later = f"{beyond} OR {key.sql} = {value} AND ({later})"
    where.include(later)


def _mark(keys: Sequence[SortKey]) -> int:
    """Tells a cursor of another order. Today's date is left out, so that a cursor outlasts midnight."""
    return zlib.crc32(re.sub(r"DATE '.{10}'", "", order_clause(keys)).encode())
