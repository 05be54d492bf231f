"""Finding the table in a file. Everything that reads a file's bytes is reached from `read_table`.

It runs in the process pool, so the functions in a `Layout` must be at the top of their modules.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from services.base.refusals import InvalidInput
from workspaces.imports.files import TOP_ROWS, Cell, Rows, as_text, csv_rows, is_zip, text_of, too_many_rows
from workspaces.imports.headings import IGNORE, Claim, Headings, corrected, letter_of, require_fields, signature_of
from workspaces.imports.headings import key_of as key_of
from workspaces.imports.schemas import ColumnMatch, Habits, ImportFile
from workspaces.imports.values import date_readings, number_readings
from workspaces.imports.workbooks import sheets_of

_MAX_LINES = 1_048_576
_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?", re.IGNORECASE)
# QuickBooks ends a report with when it was made.
_STAMP = re.compile(r"(\w+ basis )?\w+day, .{5,30}\d{4},? \d\d?:\d\d.{0,30}", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    cells: Sequence[Cell]


class Row(NamedTuple):
    number: int
    # By field, without the empty ones.
    values: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Layout:
    # Each field's other headings, with commas between them. Of two columns, that with the earlier heading wins.
    # The field's own name comes first, unless it is among them.
    fields: Mapping[str, str]
    # One field of each group must have a column.
    required: Sequence[Sequence[str]]
    max_rows: int
    dates: Sequence[str] = ()
    amounts: Sequence[str] = ()
    # Numbers that are not money: quantities and rates.
    factors: Sequence[str] = ()
    claims: Sequence[Claim] = ()
    # Adds, to the columns that are known by their headings, those that can be told by what is in them.
    recognise: Callable[[Sequence[Line], dict[int, str]], dict[int, str]] | None = None
    # Turns a format that is no table into headings and rows, or gives None. It takes the file's bytes, its text unless
    # it is a ZIP, and a function that decodes the files in a ZIP. It keeps to `max_rows` by itself.
    convert: Callable[[bytes, str | None, Callable[[bytes], str]], list[Sequence[Cell]] | None] | None = None

    @property
    def numbers(self) -> Sequence[str]:
        return (*self.amounts, *self.factors)


@dataclass
class Table:
    header_row: int | None = None
    columns: list[ColumnMatch] = field(default_factory=list)
    # The column of each field.
    places: dict[str, int] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    # Rows that have more cells than there are headings. They are not among the lines.
    overlong: list[int] = field(default_factory=list)
    footers: list[int] = field(default_factory=list)
    # Every row of the file that is not empty, whatever has become of it.
    source: list[Line] = field(default_factory=list)
    # Whether the file was in a format of `Layout.convert`.
    converted: bool = False
    habits: Habits = field(default_factory=Habits)
    warnings: list[str] = field(default_factory=list)

    def lines_from(self, number: int, count: int) -> list[Line]:
        start = bisect_left(self.source, number, key=lambda line: line.number)
        return self.source[start : start + count]

    def cells_of(self, number: int) -> Sequence[Cell]:
        return next((line.cells for line in self.lines_from(number, 1) if line.number == number), ())

    def values_of(self, cells: Sequence[Cell]) -> dict[str, Cell]:
        return {name: cells[place] for name, place in self.places.items() if place < len(cells)}

    def heading_of(self, name: str) -> str:
        return self.columns[self.places[name]].heading if name in self.places else ""

    def column_of(self, name: str) -> str | None:
        return self.columns[self.places[name]].label if name in self.places else None


def read_table(data: bytes, layout: Layout, args: ImportFile, remembered: Sequence[Habits] = ()) -> Table:
    """`remembered` says how earlier files from the same source were read, the latest first."""
    require_fields(layout.fields, {each.field for each in args.corrections}, "corrections")
    known, table = Headings(layout.fields, args.columns, {each.headings for each in remembered}), Table()
    usual_encoding = next((each.encoding for each in remembered), None)

    def decode(content: bytes) -> str:
        return as_text(content, args.encoding, usual_encoding, table.warnings)

    text = None if is_zip(data) else decode(data)
    if layout.convert and (converted := layout.convert(data, text, decode)):
        table.converted, table.source = True, [Line(*each) for each in enumerate(converted, 1)]
    else:
        rows = _sheet(data, known, args.sheet, table.warnings) if text is None else csv_rows(text, known.count)
        table.source = _lines(rows, layout)
    headings = _find_rows(table, layout, known, args)
    _find_columns(table, headings, layout, known, args, remembered)
    table.habits.encoding = args.encoding or usual_encoding
    return table


def _sheet(data: bytes, known: Headings, wanted: str | None, warnings: list[str]) -> Rows:
    sheets = {name: (list(islice(rest, TOP_ROWS)), rest) for name, rest in sheets_of(data)}
    names = [name for name in sheets if not wanted or name.casefold() == wanted.casefold()]
    if not names:
        raise InvalidInput.at("sheet", f"The sheets that hold anything are: {', '.join(sheets) or 'none'}.")
    chosen = max(names, key=lambda name: max(map(known.count, sheets[name][0]), default=0))
    if len(names) > 1:
        warnings.append(f"Only the sheet {chosen} was read, of {', '.join(names)}.")
    return (row for part in sheets[chosen] for row in part)


def _lines(rows: Rows, layout: Layout) -> list[Line]:
    lines = []
    for number, cells in enumerate(rows, 1):
        if cells.count("") < len(cells):
            lines.append(Line(number, cells))
        if len(lines) > layout.max_rows + TOP_ROWS or number > _MAX_LINES:
            raise too_many_rows(layout.max_rows)
    if not lines:
        raise InvalidInput("The file is empty.")
    return lines


def _find_rows(table: Table, layout: Layout, known: Headings, args: ImportFile) -> list[str]:
    """Sort the file's rows into lines, footers and overlong ones. Returns the headings."""
    changed = {"skip_rows": args.skip_rows, "keep_rows": args.keep_rows, "corrections": args.corrected_rows}
    for argument, numbers in changed.items():
        if missing := next((number for number in numbers if not table.cells_of(number)), None):
            raise InvalidInput.at(argument, f"Row {missing} is empty, or past the end of the file.")
    header = _header(table.source, known, args.header_row, table)
    skipped, insisted = set(args.skip_rows), {*args.keep_rows, *args.corrected_rows}
    lines = [line for line in table.source if line.number not in skipped]
    if header:
        table.header_row = header.number
        lines = [line for line in lines if line.number > header.number and line.cells != header.cells]
    while lines and lines[-1].number not in insisted and _is_footer(lines[-1].cells):
        table.footers.insert(0, lines.pop().number)
    if len(lines) > layout.max_rows and not table.converted:
        raise too_many_rows(layout.max_rows)
    overlong = set(_overlong(lines, len(header.cells))) - insisted if header else set()
    table.overlong, table.lines = sorted(overlong), [line for line in lines if line.number not in overlong]
    if header:
        return [text_of(cell) for cell in header.cells]
    return [""] * max((len(line.cells) for line in lines), default=0)


def _find_columns(
    table: Table, headings: list[str], layout: Layout, known: Headings, args: ImportFile, remembered: Sequence[Habits]
) -> None:
    matched = known.fields_of(headings, layout.claims)
    if layout.recognise and not table.converted:
        matched = layout.recognise(table.lines, matched)
    signature = signature_of(headings)
    earlier = next((each for each in remembered if each.headings == signature), Habits())
    if earlier.columns:
        table.warnings.append("The columns are read as you corrected them for an earlier file like this one.")
    fields = corrected(corrected(matched, headings, earlier.columns), headings, args.columns)
    changes = {letter_of(at): fields.get(at, IGNORE) for at in matched | fields if fields.get(at) != matched.get(at)}
    table.habits = earlier.model_copy(update={"headings": signature, "columns": changes})
    table.places = {name: place for place, name in fields.items()}
    _describe_columns(table, headings, table.lines)


def _overlong(lines: list[Line], width: int) -> list[int]:
    """A separator without quotes moves the later cells along, and the one that is pushed out may well be empty."""
    longer = [line for line in lines if len(line.cells) > width]
    is_habit = 2 * len(longer) > len(lines)
    return [line.number for line in longer if any(line.cells[width:]) or (not is_habit and line.cells[width - 1])]


def _describe_columns(table: Table, headings: list[str], lines: list[Line]) -> None:
    names, examples = {place: name for name, place in table.places.items()}, dict[int, str]()
    for line in lines:
        if len(examples) >= len(headings):
            break
        for place, cell in enumerate(line.cells):
            if cell != "" and place not in examples:
                examples[place] = text_of(cell)[:100]
    for place, heading in enumerate(headings):
        example = examples.get(place, "")
        shown = ColumnMatch(letter=letter_of(place), heading=heading[:100], field=names.get(place), example=example)
        table.columns.append(shown)


def unread_columns(table: Table, other_rows: Container[int]) -> list[str]:
    """A warning, if a record has something in a column that has no field. Headings and totals are no records."""
    unread = [at for at, column in enumerate(table.columns) if column.example and not column.field]
    lines = [
        line.cells
        for line in table.lines_from((table.header_row or 0) + 1, _MAX_LINES)
        if line.number not in other_rows
    ]
    labels = [table.columns[at].label for at in unread if any(at < len(cells) and cells[at] != "" for cells in lines)]
    more = f" and {len(labels) - 20} more" if len(labels) > 20 else ""
    return [f"These columns hold something, and are not read: {', '.join(labels[:20])}{more}."] if labels else []


def _header(lines: list[Line], known: Headings, given: int | None, table: Table) -> Line | None:
    if given is not None:
        header = next((line for line in lines if line.number == given), None)
        if given and header is None:
            raise InvalidInput.at("header_row", f"Row {given} is empty.")
        return header
    top = lines[:TOP_ROWS]
    if known.count((best := max(top, key=lambda line: known.count(line.cells))).cells):
        # One known word further down is more likely a value than a heading, unless only titles come before it.
        filled = len(best.cells) - best.cells.count("")
        earlier = (line.cells for line in top if line.number < best.number)
        if known.count(best.cells) > 1 or all(len(cells) - cells.count("") < max(filled, 2) for cells in earlier):
            return best
    widest = max(top, key=lambda line: len(line.cells) - line.cells.count(""))
    if any(date_readings(cell) or number_readings(cell) or "@" in text_of(cell) for cell in widest.cells):
        return None
    table.warnings.append(f"Row {widest.number} is taken to hold the headings, though none of them is known.")
    return widest


def _is_footer(cells: Sequence[Cell]) -> bool:
    first, *rest = [cell for cell in cells if cell != ""]
    if _TOTAL.fullmatch(text_of(first)):
        return all(map(number_readings, rest))
    return not rest and (not key_of(first) or bool(_STAMP.fullmatch(text_of(first))))
