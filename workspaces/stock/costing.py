"""Moving-average cost. Nothing here touches the database.

A move's value depends only on the live moves before it. So a late entry or a reversal is followed by valuing the later
moves again, and taking it back gives exactly the values that there were.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from services.base.money import ZERO
from workspaces.documents.arithmetic import convert, share
from workspaces.stock.terms import MoveKind


@dataclass(slots=True)
class Step:
    """A move, with what costing needs of its movement."""

    date: date
    position: int
    movement_id: UUID
    kind: str
    location_id: UUID
    quantity: Decimal
    stated_value: Decimal | None
    landed_cost: Decimal | None
    unit_cost: Decimal | None
    order_line: int | None
    tracking_shares: list[Any] | None
    value: Decimal
    quantity_after: Decimal
    value_after: Decimal
    reservation_id: UUID | None
    reversed: bool


@dataclass(slots=True)
class StockBalance:
    quantity: Decimal = ZERO
    value: Decimal = ZERO

    def add(self, quantity: Decimal, value: Decimal) -> None:
        self.quantity += quantity
        self.value += value

    def worth(self, quantity: Decimal, currency: str) -> Decimal:
        """At the average. The last unit takes all that is left, so no quantity means no value."""
        return share(self.value, quantity, self.quantity, currency)


class Shortage(Exception):
    """The step takes more than is there."""

    def __init__(self, step: Step, there: Decimal) -> None:
        self.step, self.there = step, there


@dataclass(slots=True)
class Holding:
    """One item at one moment."""

    currency: str
    stock: StockBalance
    at: dict[UUID, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    # By reservation, what has been dispatched and has not come back. A return is valued from this.
    sent: dict[UUID | None, StockBalance] = field(default_factory=lambda: defaultdict(StockBalance))

    def take(self, step: Step) -> Decimal:
        """Move on past the step, and give its value."""
        if step.reversed:
            return ZERO
        if self.at[step.location_id] + step.quantity < 0:
            raise Shortage(step, self.at[step.location_id])
        self.at[step.location_id] += step.quantity
        if step.kind == MoveKind.TRANSFER:
            return ZERO
        value = self._value(step)
        self.stock.add(step.quantity, value)
        if step.reservation_id:
            self.sent[step.reservation_id].add(-step.quantity, -value)
        return value

    def _value(self, step: Step) -> Decimal:
        if step.kind == MoveKind.CUSTOMER_RETURN:
            sent = self.sent[step.reservation_id]
            if step.quantity > sent.quantity:
                raise Shortage(step, sent.quantity)
            return sent.worth(step.quantity, self.currency)
        if step.unit_cost is not None:
            return min(ZERO, convert(self.stock.quantity, step.unit_cost, self.currency) - self.stock.value)
        if step.quantity < 0:
            return ZERO - self.stock.worth(-step.quantity, self.currency)
        return (step.stated_value or ZERO) + (step.landed_cost or ZERO)
