"""A query's result, with what a page or a spreadsheet needs to show each column."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from services.records.fields import FieldType, RecordField


class Column(NamedTuple):
    # As the caller wrote it.
    name: str
    label: str
    type: FieldType
    # What it shows or measures.
    field: RecordField | None
    is_measure: bool = False
    is_percent: bool = False
    span: str | None = None
    # For money that has a currency of its own: the one that all the rows have, if they do.
    currency: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    columns: list[Column]
    rows: list[list[Any]]
    totals: dict[str, Any]
    # Whether the caller's `limit` left rows out, and whether the most that one result may have did.
    is_limited: bool
    is_capped: bool
    # Without a grouping, measures have a row even if nothing matches.
    has_matches: bool
