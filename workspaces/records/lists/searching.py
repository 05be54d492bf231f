"""Finding rows by what a person remembers of them: a few words, an amount, or both, as in "Shell 492"."""

import re
from collections.abc import Iterable
from decimal import Decimal

from services.db.conditions import Conditions
from services.records.fields import FieldType, RecordField
from workspaces.records.lists.filters import Comparison, condition_for
from workspaces.records.lists.operators import Op

_MOST_WORDS = 8
# 492, £492.50, 1,204.50 and 1.204,50. A mark before exactly three digits parts thousands.
_AMOUNT = re.compile(r"-?[£$€¥]?-?([0-9]{1,3}(?:[,.'][0-9]{3}){1,4}|[0-9]{1,15})(?:[.,]([0-9]{1,2}))?[£$€¥]?")


def amounts_meant(text: str | None) -> tuple[Decimal, Decimal] | None:
    """The lowest amount that the text stands for, and the first above it that it does not: 492 finds 492.60 too."""
    if not (found := _AMOUNT.fullmatch(text or "")):
        return None
    whole = re.sub(r"\D", "", found[1])
    lowest = Decimal(f"{whole}.{found[2]}" if found[2] else whole)
    return lowest, lowest + (Decimal("0.0001") if found[2] else 1)


def amount_between(amount: str, lowest: str, above: str) -> str:
    """SQL. The sign does not matter, and `abs` would keep an index from being used."""
    return f"""({amount} >= {lowest}::numeric AND {amount} < {above}::numeric
                OR {amount} <= -{lowest}::numeric AND {amount} > -{above}::numeric)"""


def add_search(where: Conditions, fields: Iterable[RecordField], query: str | None) -> None:
    """Each word must be part of one of the texts, or be one of the amounts."""
    searched = list(fields)
    # Past the limit, the rest is looked for as one phrase.
    for word in (query or "").split(maxsplit=_MOST_WORDS - 1):
        texts = [each for each in searched if each.type is FieldType.TEXT]
        ways = [condition_for(where, Comparison(each, Op.CONTAINS, word)) for each in texts]
        money = [each for each in searched if each.type is FieldType.MONEY]
        if money and (amounts := amounts_meant(word)):
            bounds = [where.bind(each) for each in amounts]
            ways += [amount_between(f"({each.expression})", *bounds) for each in money]
        where.include(" OR ".join(ways) or "false")
