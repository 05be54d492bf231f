"""An order's lines and a refund's share of them, so that both come to the shop's figure exactly."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from itertools import accumulate, pairwise
from typing import Literal

from iso4217 import Currency

from .orders import Item, Order, Problem, Refund

Kind = Literal["product", "shipping", "fee"]
_ZERO = Decimal(0)


@dataclass(frozen=True)
class Line:
    item: Item
    kind: Kind
    # With its tax. A refund is an amount with tax too, so it can be credited to the cent.
    gross: Decimal
    tax: Decimal

    @property
    def description(self) -> str:
        name = self.item.name or self.kind.capitalize()
        if self.kind == "shipping" and "shipping" not in name.casefold():
            return f"Shipping: {name}"
        return f"{name} ({self.item.sku})" if self.item.sku else name

    @property
    def quantity_and_price(self) -> tuple[Decimal, Decimal]:
        """Tradehall multiplies them again. Six decimals in a price are enough for that below a thousand units."""
        quantity = self.item.quantity
        if 0 < quantity < 1000 and quantity == round(quantity, 4):
            return quantity, round(self.gross / quantity, 6)
        return Decimal(1), self.gross


@dataclass(frozen=True)
class Credit:
    # For each of the order's lines.
    amounts: list[Decimal]
    # The places of the lines that share a part of the refund for which the shop names no item.
    shared_over: list[int]


def unit_of(currency: str) -> Decimal:
    with suppress(ValueError):
        if (decimals := Currency(currency).exponent) is not None:
            return Decimal(1).scaleb(-decimals)
    raise Problem(f"Its currency, {currency}, is not one that books can be kept in.")


def rounded(amount: Decimal, unit: Decimal) -> Decimal:
    return amount.quantize(unit, ROUND_HALF_UP)


def rates_of(item: Item) -> tuple[int, ...]:
    charged = [tax.id for tax in item.taxes if tax.total] or [tax.id for tax in item.taxes if tax.total is not None]
    return tuple(sorted(charged))


def lines_of(order: Order) -> list[Line]:
    unit = unit_of(order.currency)
    kinds: list[tuple[Item, Kind]] = [(item, "product") for item in order.line_items]
    kinds += [(item, "shipping") for item in order.shipping_lines if item.total or item.total_tax]
    kinds += [(item, "fee") for item in order.fee_lines if item.total or item.total_tax]
    items = [item for item, _ in kinds]
    total, tax = rounded(order.total, unit), rounded(order.total_tax, unit)
    if not items or total < 0:
        raise Problem("Its total is below zero." if items else "It has no items.")
    grosses = [item.total + item.total_tax for item in items]
    for what, stated, parts in (("total", total, grosses), ("tax", tax, [item.total_tax for item in items])):
        # More than rounding explains, as when a plugin takes a gift card off the total.
        if abs(sum(parts) - stated) > unit * sum(map(bool, parts)):
            found = rounded(sum(parts, _ZERO), unit)
            raise Problem(f"Its {what} is {stated} {order.currency}, but its lines come to {found}.")
    figures = zip(kinds, _round_to(total, grosses, unit), _taxes(order, items, tax, unit), strict=True)
    return [Line(item, kind, gross, its_tax) for (item, kind), gross, its_tax in figures]


def credit_for(refund: Refund, lines: Sequence[Line], left: Sequence[Decimal], unit: Decimal) -> Credit:
    """`left` is what earlier refunds have left of each line. The refund's amount counts for more than its items."""
    amount = rounded(refund.amount, unit)
    if not 0 < amount <= sum(left):
        raise Problem(f"A refund of {amount} does not fit in what is left of the order, {sum(left)}.")
    if amount == sum(left):
        return Credit(list(left), [])
    named = _named_amounts(refund, lines, left, unit)
    if (rest := amount - sum(named)) <= 0:
        return Credit(_share_out(amount, named, unit), [])
    room = [whole - part for whole, part in zip(left, named, strict=True)]
    room_in_named = [each if part else _ZERO for each, part in zip(room, named, strict=True)]
    is_rounding = rest <= unit * sum(map(bool, named))
    if is_rounding and rest <= sum(room_in_named):
        room = room_in_named
    amounts = [part + more for part, more in zip(named, _share_out(rest, room, unit), strict=True)]
    return Credit(amounts, [] if is_rounding else [place for place, each in enumerate(room) if each])


def stated_taxes(refund: Refund, lines: Sequence[Line], credit: Credit, unit: Decimal) -> dict[int, Decimal]:
    """The shop's tax, by the place of each line that is credited just as the refund names it, with its tax."""
    return {
        place: tax
        for place, item in _named_items(refund, lines)
        if (amount := credit.amounts[place]) == rounded(-item.total - item.total_tax, unit)
        and (tax := rounded(-item.total_tax, unit))
        and abs(tax - lines[place].tax * amount / lines[place].gross) <= unit
    }


def _named_items(refund: Refund, lines: Sequence[Line]) -> list[tuple[int, Item]]:
    places = {str(line.item.id): place for place, line in enumerate(lines) if line.gross}
    items = (*refund.line_items, *refund.shipping_lines, *refund.fee_lines)
    return [(places[item.refunded_item], item) for item in items if item.refunded_item in places]


def _named_amounts(refund: Refund, lines: Sequence[Line], left: Sequence[Decimal], unit: Decimal) -> list[Decimal]:
    named = [_ZERO] * len(lines)
    for place, item in _named_items(refund, lines):
        line, gross = lines[place], -item.total - item.total_tax
        if abs(item.total_tax) > abs(line.tax * gross / line.gross) + 2 * unit:
            raise Problem("A refund gives back more tax than its share of the price, which the app cannot book.")
        low, high = sorted((_ZERO, left[place]))
        named[place] = min(max(named[place] + rounded(gross, unit), low), high)
    return named


def _taxes(order: Order, items: Sequence[Item], whole: Decimal, unit: Decimal) -> list[Decimal]:
    """First by rate and then by line, so that the tax at each rate is the shop's too."""
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for place, item in enumerate(items):
        groups[rates_of(item)].append(place)
    stated: dict[tuple[int, ...], Decimal]
    stated = {(line.rate_id,): line.tax_total + line.shipping_tax_total for line in order.tax_lines}
    sums = []
    for rates, places in groups.items():
        parts = [items[place].total_tax for place in places]
        close = rates in stated and abs(stated[rates] - sum(parts)) <= unit * sum(map(bool, parts))
        sums.append(stated[rates] if close else sum(parts, _ZERO))
    taxes: dict[int, Decimal] = {}
    for places, tax in zip(groups.values(), _round_to(whole, sums, unit), strict=True):
        taxes.update(zip(places, _round_to(tax, [items[place].total_tax for place in places], unit), strict=True))
    return [taxes[place] for place in range(len(items))]


def _round_to(whole: Decimal, parts: Sequence[Decimal], unit: Decimal) -> list[Decimal]:
    """Rounded parts that add up to the whole. Each odd cent goes to the part that rounding moved furthest."""
    result = [rounded(part, unit) for part in parts]
    while missing := whole - sum(result):
        step = unit.copy_sign(missing)
        movable = [place for place, part in enumerate(parts) if part and (result[place] + step) * part >= 0]
        if not movable:
            raise Problem("Its lines do not add up to its total.")
        result[max(movable, key=lambda place: ((parts[place] - result[place]) / step, abs(parts[place])))] += step
    return result


def _share_out(whole: Decimal, weights: Sequence[Decimal], unit: Decimal) -> list[Decimal]:
    total = sum(weights)
    so_far = [_ZERO, *(rounded(whole * weight / total, unit) for weight in accumulate(weights))]
    return [later - earlier for earlier, later in pairwise(so_far)]
