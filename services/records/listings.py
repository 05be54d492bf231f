"""A list or a report that can be exported as a spreadsheet, and where the rows are in its tool's result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Values = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Listing:
    # As it is in the export's address and file name: "purchase-orders".
    name: str
    tool: str
    # The list that gives the rows, then any list inside each of its entries. Outer fields repeat on every row.
    path: tuple[str, ...] = ("items",)
    # Fields of the whole result that every row carries, so that a file says what it is a report of.
    along: tuple[str, ...] = ()
    fixed: Mapping[str, object] = field(default_factory=dict)
    # Where a list of several leaves out each entry's lines: the argument that asks the tool for one entry in full.
    in_full_by: str | None = None
    # The tool that takes that argument and gives the entry, if it is not the list's own. It needs the same permission.
    in_full_from: str | None = None
    # Rows for above the first page and below the last.
    before: Callable[[Any], Iterable[Values]] | None = None
    after: Callable[[Any], Iterable[Values]] | None = None
    # Fields that only those rows have.
    more_columns: tuple[str, ...] = ()
    # Whether the first page's rows may have more fields, such as a column for each option. Those head their columns.
    open_ended: bool = False
    # For a result whose own entries are not the rows: the rows' fields.
    columns: tuple[str, ...] = ()
