"""Filling in a step's arguments from earlier steps' results, and from its row if it repeats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from services.base.jsonio import dumps
from services.base.messages import Message, with_sentence
from services.base.refusals import InvalidInput
from services.tools.validation import validate
from workspaces.agent_controls.plans.arithmetic import Formula, evaluate, is_out_of_order
from workspaces.agent_controls.plans.schemas import Row

# A short reference can stand for a large result, so a small plan could otherwise grow without bound.
MAX_REFERENCED_BYTES = 2**20
# The same for a step that repeats, whose arguments count once for each row.
MAX_REPEATED_BYTES = 8 * 2**20
# A row's field is a query's column, such as date:month, or any name that the caller gave it.
# The key of an app's field begins with its slug, which may have hyphens.
_PATH = r"(\d{1,3}\.[\w.]{0,100}custom\.[\w.-]{1,90}|\d{1,3}\.[\w.]{1,200}|row\.[^{}]{1,200}?)"
_REFERENCE = re.compile(r"\{\{\s{0,9}" + _PATH + r"\s{0,9}\}\}")
# In a step that repeats, a backslash before the braces keeps them as text. Any others are a mistaken reference.
_IN_TEXT = re.compile(r"\\\{\{|" + _REFERENCE.pattern + r"|(\{\{[^{}]{1,200}\}\})")
# Without its braces, "1.04" is a number.
_BARE = re.compile(r"(?!\d+\.\d)" + _PATH)
_OUT_OF_ORDER = Message(
    "A formula multiplies, divides, adds, subtracts and then rounds, whichever is written first.",
    "For another order, give one formula as the `from` of the next.",
)


class EmptyOperand(InvalidInput):
    """A formula was given a field that has no value."""


@dataclass
class References:
    earlier: Sequence[Row]
    row: Row | None = None
    size: int = 0
    # What a row's caller may not have meant.
    doubts: list[str] = field(default_factory=list)

    def resolve(self, value: Any) -> Any:
        if isinstance(value, dict):
            if self.row is not None and _is_formula(value):
                return self._calculate(value)
            return {key: self.resolve(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.resolve(inner) for inner in value]
        if not isinstance(value, str):
            return value
        if reference := _REFERENCE.fullmatch(value):
            return self.look_up(reference[1])
        # What is put in is not read again, so a record's own text can never act as a reference.
        return value if self.row is None else _IN_TEXT.sub(self._in_text, value)

    def _in_text(self, found: re.Match[str]) -> str:
        if found[2]:
            raise InvalidInput(
                f"{found[2]} is not a reference.",
                next_step="Write {{row.FIELD}} or {{1.FIELD}}, or put a backslash before the braces to keep them.",
            )
        if not found[1]:
            return "{{"
        if not (text := _as_text(self.look_up(found[1]))):
            self.doubts.append(with_sentence(f"{found[1]} is empty, so a text has a gap.", "A text has a gap."))
        return text

    def _calculate(self, given: Row) -> Decimal:
        formula = validate(Formula, {name: self._operand(each) for name, each in given.items()})
        if is_out_of_order([*given]):
            self.doubts.append(_OUT_OF_ORDER)
        if not (result := evaluate(formula)) and formula.exact():
            self.doubts.append("The new value is rounded to 0.")
        return result

    def look_up(self, path: str) -> Any:
        origin, _, rest = path.partition(".")
        found = _follow(path, self._origin(path, origin), rest)
        self.size += len(dumps(found))
        if self.size > MAX_REFERENCED_BYTES:
            raise InvalidInput("Its references stand for more than 1 MB. Refer to single fields.")
        return found

    def _origin(self, path: str, origin: str) -> Row:
        if origin == "row":
            if self.row is None:
                raise InvalidInput("This step refers to a row, but does not repeat.", next_step="Give it for_each.")
            return self.row
        if not 1 <= int(origin) <= len(self.earlier):
            raise InvalidInput(
                "This step refers to a step that does not come before it.",
                next_step=f"{{{{{path}}}}} does not name an earlier step. Steps count from 1.",
            )
        return self.earlier[int(origin) - 1]

    def _operand(self, given: Any) -> Any:
        if _is_formula(given):
            return self._calculate(given)
        if not (path := path_in(given)):
            return given
        if (found := self.look_up(path)) in (None, ""):
            raise EmptyOperand(
                "A value that the calculation needs is empty.",
                next_step=f"That is {path}. Leave such rows out, as the filter not_empty does.",
            )
        return found


def as_literal(text: str) -> str:
    """For a repeated step's arguments: text that stays as it is, even if it looks like a reference."""
    return text.replace("{{", "\\{{")


def path_in(value: Any) -> str | None:
    """Where only a reference can stand, its braces may be left out."""
    found = isinstance(value, str) and (_REFERENCE.fullmatch(value) or _BARE.fullmatch(value))
    return found[1] if found else None


def _is_formula(value: Any) -> bool:
    return isinstance(value, dict) and bool(path_in(value.get("from")) or _is_formula(value.get("from")))


def _follow(path: str, found: Any, rest: str) -> Any:
    while rest:
        # A query's column, such as custom.colour, has a dot in its name.
        part, _, rest = (rest, "", "") if isinstance(found, dict) and rest in found else rest.partition(".")
        try:
            found = found[int(part) if isinstance(found, list) else part]
        except (LookupError, TypeError, ValueError):
            known = f" It has: {', '.join(found)}." if isinstance(found, dict) else ""
            known += ' To calculate, give {"from": "row.FIELD", "multiply": 1.04}.' * bool(set(path) & set("*/+"))
            sentence, source = (
                ("This step refers to something that its row does not have.", "row")
                if path.startswith("row.")
                else ("This step refers to something that the earlier step did not give.", "result")
            )
            raise InvalidInput(
                sentence, next_step=f"{{{{{path}}}}} names {part!r}, which that {source} does not have.{known}"
            ) from None
    return found


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    if isinstance(value, dict | Decimal | bool):
        return dumps(value).decode()
    return "" if value is None else str(value)
