"""How much of an item to order, and why. Nothing here touches the database."""

from dataclasses import dataclass
from decimal import Decimal
from math import ceil, floor

from services.base.money import ZERO, plain

# Sales are averaged over this many days, or over fewer for a new item.
DEMAND_DAYS, FEWEST_DEMAND_DAYS = 90, 30
# An item with no usual order is ordered for this long.
COVER_DAYS = 30


@dataclass(frozen=True, slots=True)
class Position:
    """One item, over all locations."""

    available: Decimal
    back_ordered: Decimal
    on_order: Decimal
    sold: Decimal
    # The days in which that many were sold.
    sold_in: int
    lead_days: int | None
    reorder_level: Decimal | None
    reorder_quantity: Decimal | None
    pack_size: Decimal | None
    # On invoices, and neither dispatched nor reserved.
    invoiced: Decimal = ZERO

    def sales_in(self, days: int) -> Decimal:
        return Decimal(ceil(max(self.sold, ZERO) * days / self.sold_in))

    @property
    def lead_time_demand(self) -> Decimal:
        """An item with no reorder level is bought only for the orders that wait for it."""
        return ZERO if self.reorder_level is None else self.sales_in(self.lead_days or 0)

    @property
    def projected(self) -> Decimal:
        """What would be left on the day when an order of today arrives."""
        return self.available - self.back_ordered - self.invoiced + self.on_order - self.lead_time_demand


def units_needed(position: Position) -> Decimal:
    """Always enough to end the need, so that asking again after ordering suggests nothing."""
    if position.reorder_level is None:
        return max(-position.projected, ZERO)
    if (short := position.reorder_level - position.projected) < 0:
        return ZERO
    usual = position.reorder_quantity or short + position.sales_in(COVER_DAYS)
    # An item is still low at its level, so it takes one more.
    return usual if usual > short else Decimal(floor(short) + 1)


def quantity_to_order(position: Position) -> Decimal:
    needed, pack = units_needed(position), position.pack_size
    return plain(ceil(needed / pack) * pack if pack else needed)


def reason_for(position: Position) -> str:
    p, needed = position, units_needed(position)
    counts = [(p.back_ordered, "on back-order"), (p.invoiced, "invoiced and not dispatched"), (p.on_order, "on order")]
    parts = [", ".join([f"{_n(p.available)} available", *(f"{_n(n)} {what}" for n, what in counts if n)]) + "."]
    if p.lead_time_demand:
        days = f"{p.lead_days} day{'s' * (p.lead_days != 1)}"
        parts.append(f"About {_n(p.lead_time_demand)} will sell in the {days} that delivery takes.")
    outcome = f"That leaves {_n(p.projected)}" if p.projected >= 0 else f"That is {_n(-p.projected)} short"
    if p.reorder_level is None:
        parts.append(f"{outcome}.")
    elif p.projected == p.available:
        parts.append(f"The reorder level is {_n(p.reorder_level)}.")
    else:
        parts.append(f"{outcome}, and the reorder level is {_n(p.reorder_level)}.")
    if p.reorder_level is not None:
        cover = f", with {COVER_DAYS} days of sales" if not p.reorder_quantity and p.sales_in(COVER_DAYS) else ""
        is_usual = needed == p.reorder_quantity
        parts.append(f"The usual order is {_n(needed)}." if is_usual else f"It takes {_n(needed)} to pass it{cover}.")
    if p.pack_size and quantity_to_order(p) != needed:
        parts.append(f"It comes in packs of {_n(p.pack_size)}.")
    return " ".join(parts)


def _n(quantity: Decimal) -> str:
    return f"{plain(quantity):,f}"
