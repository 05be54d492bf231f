"""Finding rows by what a person remembers of them: a few words, an amount, or both, as in "Shell 492"."""

import datetime as dt
import re
from collections.abc import Iterable
from decimal import Decimal

from services.db.conditions import Conditions
from services.records.fields import FieldType, RecordField
from workspaces.records.lists.filters import Comparison, condition_for
from workspaces.records.lists.operators import Op

_MOST_WORDS = 8
# 492, £492.50, 1,204.50 and 1.204,50. A mark before exactly three digits parts thousands. 0492 is a reference.
_AMOUNT = re.compile(
    r"-?[£$€¥]?-?([1-9][0-9]{0,2}(?:[,.'][0-9]{3}){1,4}|[1-9][0-9]{0,14}|0)(?:[.,]([0-9]{1,2}))?[£$€¥]?"
)
_DAY = re.compile(r"(?:19|20|21)[0-9]{2}-[0-9]{2}-[0-9]{2}")


def amounts_meant(text: str | None) -> tuple[Decimal, Decimal] | None:
    """The lowest amount that the text stands for, and the first above it that it does not: 492 finds 492.60 too."""
    if not (found := _AMOUNT.fullmatch(text or "")):
        return None
    whole = re.sub(r"\D", "", found[1])
    lowest = Decimal(f"{whole}.{found[2]}" if found[2] else whole)
    return lowest, lowest + (Decimal("0.0001") if found[2] else 1)


def amount_is(where: Conditions, text: str | None, *amounts: str) -> str:
    """SQL for whether one of these expressions is the amount that the text stands for, whatever its sign."""
    if not (amounts and (meant := amounts_meant(text))):
        return "false"
    lowest, above = (where.bind(each) for each in meant)
    return " OR ".join(f"abs({each}) >= {lowest}::numeric AND abs({each}) < {above}::numeric" for each in amounts)


def add_search(where: Conditions, fields: Iterable[RecordField], query: str | None) -> None:
    """Each word must be part of one of the texts, or be one of the amounts or dates."""
    searched = list(fields)
    # Past the limit, the rest is looked for as one phrase.
    for word in (query or "").split(maxsplit=_MOST_WORDS - 1):
        ways = [Comparison(each, Op.CONTAINS, word) for each in searched if each.type is FieldType.TEXT]
        if day := _day_meant(word):
            ways += [Comparison(each, Op.EQ, day) for each in searched if each.type is FieldType.DATE]
        money = [each.expression for each in searched if each.type is FieldType.MONEY]
        where.include(" OR ".join([amount_is(where, word, *money), *(condition_for(where, each) for each in ways)]))


def _day_meant(word: str) -> dt.date | None:
    try:
        return dt.date.fromisoformat(word) if _DAY.fullmatch(word) else None
    except ValueError:
        return None
