"""Editing lines one by one, keeping them to a bounded size, and an edit's reversal in proportion to the edit."""

from collections.abc import Sequence
from typing import Any

from services.base.refusals import InvalidInput, TooLarge
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.schemas import AddedLine, LineChange, LineInput

MAX_TEXT = 1_000_000
# What a line takes afresh from a new item.
_FROM_ITEM = ("item_id", "sku", "description", "unit_price", "priced_as", "tax_rate", "tax_type", "account")


def check_total_text(lines: Sequence[PricedLine], before: Sequence[PricedLine] = ()) -> None:
    """A draft that is already past the limit can still be edited, as long as the edit adds no text."""
    if (length := _text_length(lines)) > max(MAX_TEXT, _text_length(before)):
        raise TooLarge.at(
            "lines",
            f"The descriptions on one document may have {MAX_TEXT:,} characters in all, and these have {length:,}. "
            "Shorten them, split the document, or attach the details as a file.",
        )


def _text_length(lines: Sequence[PricedLine]) -> int:
    return sum(len(line.description) for line in lines)


def edits_between(old: Sequence[dict[str, Any]], new: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The arguments that turn the old lines into the new, without the lines that stay."""
    shorter = min(len(old), len(new))
    same_at_end = next((count for count in range(shorter) if old[-1 - count] != new[-1 - count]), shorter)
    old, new = old[: len(old) - same_at_end], new[: len(new) - same_at_end]
    same = {number for number, (was, now) in enumerate(zip(old, new, strict=False), 1) if was == now}
    return {
        "change_lines": [{"line": number, "remove": True} for number in range(1, len(old) + 1) if number not in same],
        "add_lines": [line | {"line": number} for number, line in enumerate(new, 1) if number not in same],
    }


def edited_lines(
    stored: list[dict[str, Any]],
    replacing: Sequence[LineInput] | None,
    changes: Sequence[LineChange],
    additions: Sequence[AddedLine],
) -> list[dict[str, Any]]:
    """The lines as arguments, after a call's `lines`, `change_lines` and `add_lines`."""
    numbered = dict(enumerate(stored if replacing is None else [line.model_dump() for line in replacing], 1))
    for index, change in enumerate(changes):
        if change.line not in numbered:
            raise InvalidInput.at(f"change_lines[{index}].line", f"There is no line {change.line}.")
        given = change.given("line", "remove")
        # A new rate or type replaces both, or the old one would contradict it.
        untaxed = {"tax_rate": None, "tax_type": None} if given.keys() & {"tax_rate", "tax_type"} else {}
        line = numbered[change.line]
        if change.tracking:
            given["tracking"] = (line["tracking"] or {}) | change.tracking
        if change.sku == "":
            line = line | {"item_id": None}
        elif change.sku or change.item_id not in (None, line["item_id"]):
            line = line | dict.fromkeys(_FROM_ITEM)
        if "unit_price" in given:
            line = line | {"priced_as": None}
        numbered[change.line] = line | untaxed | given
        if change.remove:
            del numbered[change.line]
    lines = list(numbered.values())
    for added in additions:
        lines.insert(added.line - 1 if added.line else len(lines), added.model_dump(exclude={"line"}))
    return lines
