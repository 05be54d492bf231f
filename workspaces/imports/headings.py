"""Which of a table's columns is which: by its heading, as it was corrected last time, or as the caller says."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from services.base.money import UNITS
from services.base.refusals import InvalidInput
from workspaces.imports.files import Cell, text_of
from workspaces.imports.values import date_readings

IGNORE = "ignore"


def key_of(heading: Cell) -> str:
    """What is left of a heading without its case, accents, spaces and signs."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text_of(heading)[:100]).casefold()))


def signature_of(headings: Sequence[Cell]) -> str:
    """The same for every file that has these headings in this order."""
    return hashlib.sha256(",".join(map(key_of, headings)).encode()).hexdigest()[:32]


def letter_of(place: int) -> str:
    return (letter_of(place // 26 - 1) if place >= 26 else "") + chr(65 + place % 26)


def require_fields(fields: Mapping[str, str], named: set[str], argument: str) -> None:
    if wrong := named - fields.keys():
        raise InvalidInput.at(argument, f"{min(wrong)!r} is not a field. Choose from: {', '.join(fields)}.")


class Claim(NamedTuple):
    """A heading that means `field` in some files, whatever it means in others."""

    heading: str
    field: str
    # Those files have a column that is headed by one of these, or is matched to one.
    beside: Sequence[str]
    # Being matched to one is not enough.
    beside_headings_only: bool = False


class Headings:
    """The headings that one kind of file may have."""

    def __init__(self, fields: Mapping[str, str], corrections: Mapping[str, str], signatures: set[str]) -> None:
        require_fields(fields, set(corrections.values()) - {IGNORE, ""}, "columns")
        self.signatures = signatures
        self.corrected = {key_of(heading) for heading in corrections if not re.fullmatch("[A-Z]{1,2}", heading)}
        self.ranked = {
            key_of(heading): (rank, name)
            for name, others in fields.items()
            for rank, heading in enumerate([name, *filter(None, others.split(","))])
        }

    def match(self, heading: Cell) -> tuple[int, str] | None:
        # A unit may follow, as in "Amount (GBP)".
        bare = re.sub(r"\b[A-Z]{3}\b", lambda code: "" if code[0] in UNITS else code[0], text_of(heading)[:100])
        # "Account #" is a number, though "Account" is a name.
        spelt = re.sub(r"(?<=\w) ?#", " number", bare)
        return self.ranked.get(key_of(spelt)) or self.ranked.get(key_of(heading)) or self.ranked.get(key_of(bare))

    def count(self, cells: Sequence[Cell]) -> int:
        """How many of a row's cells are known as headings."""
        if self.signatures and any(cells) and signature_of(cells) in self.signatures:
            return len(cells)
        cells = [cell for cell in cells[:200] if cell != ""]
        found = sum(bool(self.match(cell)) or key_of(cell) in self.corrected for cell in cells)
        # A statement's line may well say "Debit", but a heading is seldom a date.
        return 0 if found < 3 and any(map(date_readings, cells)) else found

    def fields_of(self, headings: Sequence[str], claims: Sequence[Claim] = ()) -> dict[int, str]:
        headed = set(map(key_of, headings))
        present = headed | set(map(key_of, self._matched(headings).values()))
        places = {heading.casefold(): place for place, heading in reversed(list(enumerate(headings)))}
        claimed = {
            places[each.heading.casefold()]: each.field
            for each in claims
            if each.heading.casefold() in places
            if not (headed if each.beside_headings_only else present).isdisjoint(map(key_of, each.beside))
        }
        rest = self._matched(["" if place in claimed else heading for place, heading in enumerate(headings)])
        return {place: name for place, name in rest.items() if name not in claimed.values()} | claimed

    def _matched(self, headings: Sequence[str]) -> dict[int, str]:
        found = sorted((match, place) for place, heading in enumerate(headings) if (match := self.match(heading)))
        places = {name: place for (_, name), place in reversed(found)}
        return {place: name for name, place in places.items()}


def corrected(matched: dict[int, str], headings: Sequence[str], corrections: Mapping[str, str]) -> dict[int, str]:
    places = {key_of(heading): place for place, heading in reversed(list(enumerate(headings))) if key_of(heading)}
    letters = {letter_of(place): place for place in range(len(headings))}
    chosen: dict[int, str] = {}
    for heading, name in corrections.items():
        if (place := letters.get(heading, places.get(key_of(heading)))) is None:
            raise InvalidInput.at("columns", f"No column is headed {heading!r}. Use a heading or a letter.")
        if name not in (IGNORE, "") and name in chosen.values():
            raise InvalidInput.at("columns", f"Only one column can be the {name.replace('_', ' ')}.")
        chosen[place] = name
    kept = {place: name for place, name in matched.items() if name not in chosen.values()}
    return {place: name for place, name in (kept | chosen).items() if name not in (IGNORE, "")}
