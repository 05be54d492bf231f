"""Finding the table in a file, and which of its columns is which."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from services.base.money import UNITS
from services.base.refusals import InvalidInput, TooLarge
from workspaces.imports.files import TOP_ROWS, Cell, Rows, as_text, csv_rows, is_workbook, text_of
from workspaces.imports.schemas import ColumnMatch, ImportFile
from workspaces.imports.values import date_readings, number_readings
from workspaces.imports.workbooks import sheets_of

IGNORE = "ignore"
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
    # Tells the columns of a file without headings by what is in them.
    recognise: Callable[[Sequence[Line]], dict[int, str]] | None = None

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
    warnings: list[str] = field(default_factory=list)

    def heading_of(self, name: str) -> str:
        return self.columns[self.places[name]].heading if name in self.places else ""

    def column_of(self, name: str) -> str | None:
        return self.columns[self.places[name]].label if name in self.places else None


def key_of(heading: Cell) -> str:
    """What is left of a heading without its case, accents, spaces and signs."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text_of(heading)[:100]).casefold()))


def read_table(data: bytes, layout: Layout, args: ImportFile) -> Table:
    known, table = _Headings(layout, args.columns), Table()
    if not is_workbook(data):
        _fill(table, _lines(csv_rows(as_text(data, table.warnings), known.count), layout), layout, known, args)
        return table
    sheets = {name: (list(islice(rest, TOP_ROWS)), rest) for name, rest in sheets_of(data)}
    names = [name for name in sheets if not args.sheet or name.casefold() == args.sheet.casefold()]
    if not names:
        raise InvalidInput.at("sheet", f"The sheets that hold anything are: {', '.join(sheets) or 'none'}.")
    chosen = max(names, key=lambda name: max(map(known.count, sheets[name][0]), default=0))
    _fill(table, _lines((row for part in sheets[chosen] for row in part), layout), layout, known, args)
    if len(names) > 1:
        table.warnings.append(f"Only the sheet {chosen} was read, of {', '.join(names)}.")
    return table


class _Headings:
    def __init__(self, layout: Layout, corrections: Mapping[str, str]) -> None:
        if wrong := set(corrections.values()) - {*layout.fields, IGNORE, ""}:
            raise InvalidInput.at("columns", f"{min(wrong)!r} is not a field. Choose from: {', '.join(layout.fields)}.")
        self.corrected = {key_of(heading) for heading in corrections if not re.fullmatch("[A-Z]{1,2}", heading)}
        self.ranked = {
            key_of(heading): (rank, name)
            for name, others in layout.fields.items()
            for rank, heading in enumerate([name, *filter(None, others.split(","))])
        }

    def match(self, heading: Cell) -> tuple[int, str] | None:
        # A unit may follow, as in "Amount (GBP)".
        bare = re.sub(r"\b[A-Z]{3}\b", lambda code: "" if code[0] in UNITS else code[0], text_of(heading)[:100])
        return self.ranked.get(key_of(heading)) or self.ranked.get(key_of(bare))

    def count(self, cells: Sequence[Cell]) -> int:
        cells = [cell for cell in cells[:200] if cell != ""]
        found = sum(bool(self.match(cell)) or key_of(cell) in self.corrected for cell in cells)
        # A statement's line may well say "Debit", but a heading is seldom a date.
        return 0 if found < 3 and any(map(date_readings, cells)) else found


def _lines(rows: Rows, layout: Layout) -> list[Line]:
    lines = []
    for number, cells in enumerate(rows, 1):
        if cells.count("") < len(cells):
            lines.append(Line(number, cells))
        if len(lines) > layout.max_rows + TOP_ROWS or number > _MAX_LINES:
            raise too_many(layout)
    if not lines:
        raise InvalidInput("The file is empty.")
    return lines


def too_many(layout: Layout) -> TooLarge:
    return TooLarge(f"The file has more than {layout.max_rows:,} rows. Split it into parts.")


def _fill(table: Table, lines: list[Line], layout: Layout, known: _Headings, args: ImportFile) -> None:
    header = _header(lines, known, args.header_row, table)
    headings = [text_of(cell) for cell in header.cells] if header else []
    if header:
        table.header_row = header.number
        lines = [line for line in lines if line.number > header.number and line.cells != header.cells]
    while lines and _is_footer(lines[-1].cells):
        table.warnings.append(f"Row {lines.pop().number} is a total or a footer, and is left out.")
    if len(lines) > layout.max_rows:
        raise too_many(layout)
    table.overlong = _overlong(lines, len(headings)) if header else []
    skipped = set(table.overlong)
    table.lines = [line for line in lines if line.number not in skipped]
    headings = headings or [""] * max((len(line.cells) for line in lines), default=0)
    matched = _by_heading(headings, known) if header else layout.recognise(lines) if layout.recognise else {}
    table.places = {name: place for place, name in _corrected(matched, headings, args.columns).items()}
    _describe_columns(table, headings, lines)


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
        shown = ColumnMatch(letter=_letter(place), heading=heading[:100], field=names.get(place), example=example)
        table.columns.append(shown)
    if unread := [column.label for column in table.columns if column.example and not column.field]:
        more = f" and {len(unread) - 20} more" if len(unread) > 20 else ""
        table.warnings.append(f"These columns hold something, and are not read: {', '.join(unread[:20])}{more}.")


def _header(lines: list[Line], known: _Headings, given: int | None, table: Table) -> Line | None:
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


def _by_heading(headings: list[str], known: _Headings) -> dict[int, str]:
    found = sorted((match, place) for place, heading in enumerate(headings) if (match := known.match(heading)))
    places = {name: place for (_, name), place in reversed(found)}
    return {place: name for name, place in places.items()}


def _corrected(matched: dict[int, str], headings: list[str], corrections: Mapping[str, str]) -> dict[int, str]:
    places = {key_of(heading): place for place, heading in reversed(list(enumerate(headings))) if key_of(heading)}
    letters = {_letter(place): place for place in range(len(headings))}
    chosen: dict[int, str] = {}
    for heading, name in corrections.items():
        if (place := letters.get(heading, places.get(key_of(heading)))) is None:
            raise InvalidInput.at("columns", f"No column is headed {heading!r}. Use a heading or a letter.")
        if name not in (IGNORE, "") and name in chosen.values():
            raise InvalidInput.at("columns", f"Only one column can be the {name.replace('_', ' ')}.")
        chosen[place] = name
    kept = {place: name for place, name in matched.items() if name not in chosen.values()}
    return {place: name for place, name in (kept | chosen).items() if name not in (IGNORE, "")}


def _letter(place: int) -> str:
    return (_letter(place // 26 - 1) if place >= 26 else "") + chr(65 + place % 26)
