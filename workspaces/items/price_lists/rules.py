"""Which of a list's prices holds for a line. Nothing here touches the database."""

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from services.base.money import plain


class Scope(NamedTuple):
    """What a price is for. A list has at most one price for each."""

    item_id: UUID | None
    # Without its letter case.
    category: str | None
    min_quantity: Decimal
    date_from: dt.date | None
    date_to: dt.date | None


class Rule(NamedTuple):
    item_id: UUID | None
    category: str | None
    min_quantity: Decimal
    price: Decimal | None
    discount_percent: Decimal | None
    date_from: dt.date | None
    date_to: dt.date | None

    @property
    def scope(self) -> Scope:
        category = self.category and self.category.casefold()
        return Scope(self.item_id, category, self.min_quantity, self.date_from, self.date_to)

    @property
    def terms(self) -> list[str]:
        """What a line says about it, after the list's name."""
        off = [] if self.discount_percent is None else [f"{plain(self.discount_percent):f}% off"]
        return off + [f"{plain(self.min_quantity):f} or more"] * bool(self.min_quantity)


def rules_for(rules: Iterable[Rule], item_id: UUID, category: str | None, quantity: Decimal) -> list[Rule]:
    """Those that the line has reached, the winner first. A returned quantity reaches what a sold one would."""
    scopes = {(item_id, None), (None, category and category.casefold()), (None, None)}
    reached = [each for each in rules if each.scope[:2] in scopes and each.min_quantity <= abs(quantity)]
    return sorted(reached, key=_rank, reverse=True)


def _rank(rule: Rule) -> tuple[object, ...]:
    """The most specific, then the highest break. Of two that are left, an offer beats the standing price."""
    soonest_to_end = dt.date.max - (rule.date_to or dt.date.max)
    return bool(rule.item_id), bool(rule.category), rule.min_quantity, rule.date_from or dt.date.min, soonest_to_end
