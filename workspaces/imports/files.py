"""From a file's bytes to rows of cells, within the limits."""

import base64
import csv
import datetime as dt
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice

from services.base.refusals import InvalidInput, TooLarge

# In base64 this still fits a request.
MAX_BYTES = 12_000_000
MAX_COLUMNS = 500
MAX_CELLS = 8_000_000
# Headings are looked for among this many rows.
TOP_ROWS = 50

# Only a workbook has cells that are not text.
Cell = str | Decimal | dt.date
Rows = Iterable[Sequence[Cell]]

_SEPARATORS = ",;\t|"
_BREAK = re.compile(r'[\s,;|"<>]', re.ASCII)
# The two ways in which an export stops a spreadsheet from calculating a text, or dropping its zeros.
_GUARDED = re.compile(r"""'('*[=+\-@\t\r].*)|="([^"]*)\"""", re.DOTALL)


def decode(content_base64: str) -> bytes:
    packed = "".join(content_base64.split())
    if len(packed) > MAX_BYTES * 4 // 3:
        raise TooLarge.at("content_base64", f"The file is larger than {MAX_BYTES // 10**6} MB. Split it into parts.")
    try:
        data = base64.b64decode(packed, validate=True)
    except ValueError:
        raise InvalidInput.at("content_base64", "This is not base64. Send the file's bytes, encoded.") from None
    if not data.strip():
        raise InvalidInput.at("content_base64", "The file is empty.")
    return data


def is_workbook(data: bytes) -> bool:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput("This is an old .xls workbook, or one with a password. Save it as plain .xlsx or CSV.")
    return data.startswith(b"PK\x03\x04")


def as_text(data: bytes, warnings: list[str]) -> str:
    from charset_normalizer import from_bytes

    # A table is not prose, so its looks are given no say: by them, good UTF-8 with a € passes for Windows-1252.
    found = from_bytes(data, steps=1, chunk_size=1, threshold=100, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if found is None or "\0" in (text := str(found)) or text.startswith("%PDF"):
        raise InvalidInput("This is not a workbook, nor text in an encoding that can be read. Save it as CSV UTF-8.")
    if found.encoding == "cp1252" and (examples := _beyond_ascii(text)):
        warnings.append(
            "The file is not UTF-8, so it was read as Windows-1252, which has only Western European letters. "
            f"Words from it: {examples}. If they look garbled, save the file as CSV UTF-8 and use that."
        )
    return text


def _beyond_ascii(text: str) -> str:
    """A few words that show how the file was decoded. The preview's first rows may have none."""
    places = (found.start() for found in islice(re.finditer(r"[^\x00-\x7f]\S{0,20}", text), 5))
    words = (_BREAK.split(text[max(0, at - 20) : at])[-1] + _BREAK.split(text[at : at + 20])[0] for at in places)
    return ", ".join(dict.fromkeys(words))


def csv_rows(text: str, known_headings: Callable[[Sequence[Cell]], int]) -> Iterator[tuple[str, ...]]:
    separator = _separator(text[:100_000], known_headings)
    number = 0
    try:
        for number, cells in enumerate(_split(text, separator, strict=True), 1):
            if len(cells) > MAX_COLUMNS:
                raise TooLarge(f"Row {number} has more than {MAX_COLUMNS} columns. Remove those that are not needed.")
            yield tuple([cell and _unguarded(cell.strip()) for cell in cells])
    except csv.Error as error:
        raise InvalidInput(
            f"Row {number + 1} cannot be read ({error}). Look there for a quotation mark that is not closed or doubled."
        ) from None


def _split(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    # A StringIO would keep four bytes for every character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(start: str, known_headings: Callable[[Sequence[Cell]], int]) -> str:
    """The one that lays bare the most headings: titles and decimal commas mislead a look at the shape alone."""
    found = {each: max(map(known_headings, islice(_split(start, each), TOP_ROWS)), default=0) for each in _SEPARATORS}
    best = [each for each in _SEPARATORS if found[each] == max(found.values())]
    if len(best) > 1:
        import clevercsv

        with suppress(clevercsv.Error):
            dialect = clevercsv.Detector().detect(start[:4000], delimiters=best)
            if dialect and dialect.delimiter and dialect.delimiter in best:
                return dialect.delimiter
    return best[0]


def _unguarded(cell: str) -> str:
    found = _GUARDED.fullmatch(cell) if cell[:1] in "'=" else None
    return (found[1] or found[2]).strip() if found else cell


def text_of(cell: object) -> str:
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)
