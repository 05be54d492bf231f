"""A document's sums, as EN 16931 does them. Nothing here touches the database."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import accumulate, pairwise
from typing import NamedTuple
from uuid import UUID

from services.base.money import UNITS, ZERO, plain, round_money
from workspaces.ledger.terms import SELF_ASSESSED

# Wide enough that a product of the largest quantity, price and discount is exact.
_WIDE = Context(prec=60)
_FINEST_PRICE = Decimal("0.000001")


@dataclass(slots=True)
class PricedLine:
    line: int
    description: str
    quantity: Decimal
    unit_price: Decimal
    discount_percent: Decimal
    tax_type: str | None
    tax_category: str | None
    tax_rate: Decimal | None
    account_id: UUID | None
    net: Decimal
    credits_line: int | None = None
    credits_quantity: Decimal | None = None
    item_id: UUID | None = None
    # With its tax, where the prices include it.
    gross: Decimal | None = None
    origin_id: UUID | None = None
    origin_line: int | None = None
    tracking: dict[str, str] | None = None
    # Only on a line with an item.
    price_source: str | None = None
    price_note: str | None = None
    # As a shop stated it, in place of what the rate gives.
    tax_amount: Decimal | None = None
    # On a line that takes, deducts or credits a deposit: its order, and the deposit's own invoice and line.
    deposit_order_id: UUID | None = None
    deposit_id: UUID | None = None
    deposit_line: int | None = None

    @property
    def is_deduction(self) -> bool:
        return self.deposit_id is not None and self.quantity < 0

    @property
    def amount(self) -> Decimal:
        """What its quantity and price come to."""
        return self.net if self.gross is None else self.gross

    @property
    def charged_rate(self) -> Decimal:
        return ZERO if self.tax_category in SELF_ASSESSED else self.tax_rate or ZERO


@dataclass(slots=True)
class TaxGroup:
    """All the lines of one category and rate."""

    tax_type: str | None
    category: str | None
    rate: Decimal
    net: Decimal
    # Added to the total.
    tax: Decimal = ZERO
    # Declared by the buyer instead, and not part of the total.
    self_assessed: Decimal = ZERO

    @property
    def key(self) -> tuple[str | None, Decimal]:
        return self.category, self.rate


class StatedTax(NamedTuple):
    """A supplier's own figures, which are booked in place of what the rates give."""

    total: Decimal | None
    by_rate: Mapping[Decimal, Decimal]


def line_net(quantity: Decimal, unit_price: Decimal, discount_percent: Decimal, currency: str) -> Decimal:
    gross = _WIDE.multiply(quantity, unit_price)
    return round_money(_WIDE.multiply(gross, 100 - discount_percent).scaleb(-2, _WIDE), currency)


def group_key(line: PricedLine) -> tuple[str | None, Decimal]:
    return line.tax_category, line.tax_rate or ZERO


def tax_groups(lines: Iterable[PricedLine], currency: str) -> list[TaxGroup]:
    """Tax is worked out once for each group, on the lines that state none. Line by line, rounding would add up."""
    groups: dict[tuple[str | None, Decimal], TaxGroup] = {}
    # The net and the tax of the lines whose tax is known: it was in their price, or it was stated.
    known: dict[tuple[str | None, Decimal], tuple[Decimal, Decimal]] = {}
    for line in lines:
        key = group_key(line)
        if key not in groups:
            groups[key] = TaxGroup(line.tax_type, *key, ZERO)
        groups[key].net += line.net
        if (own := line.tax_amount if line.gross is None else line.gross - line.net) is not None:
            net, tax = known.get(key, (ZERO, ZERO))
            known[key] = net + line.net, tax + own
    for key, group in groups.items():
        if group.category in SELF_ASSESSED:
            group.self_assessed = round_money(group.net * group.rate / 100, currency)
        else:
            net, tax = known.get(key, (ZERO, ZERO))
            group.tax = tax + round_money((group.net - net) * group.rate / 100, currency)
    return list(groups.values())


def take_out_tax(lines: Sequence[PricedLine], currency: str, stated: StatedTax | None = None) -> None:
    """Split amounts that include their tax. A group's tax is rounded once, and its nets add up to the rest."""
    so_far: dict[tuple[str | None, Decimal], tuple[Decimal, Decimal]] = {}
    for line in lines:
        line.gross = line.amount
        if line.tax_amount is not None:
            line.net = line.gross - line.tax_amount
            continue
        gross, tax_before = so_far.get(group_key(line), (ZERO, ZERO))
        gross += line.gross
        tax = share(gross, line.charged_rate, 100 + line.charged_rate, currency)
        line.net = line.gross - (tax - tax_before)
        so_far[group_key(line)] = gross, tax
    if stated:
        groups = tax_groups(lines, currency)
        book_stated_tax(groups, stated)
        for group in groups:
            largest = max((line for line in lines if group_key(line) == group.key), key=lambda line: abs(line.amount))
            largest.net -= group.tax - so_far[group.key][1]


def with_tax(price: Decimal, rate: Decimal, currency: str) -> Decimal:
    return round_price(_WIDE.multiply(price, 100 + rate).scaleb(-2, _WIDE), currency, like=(price, currency))


def less_discount(price: Decimal, percent: Decimal) -> Decimal:
    """Not rounded to pence, so that any quantity comes to what the same discount on its line would give."""
    return plain(_WIDE.multiply(price, 100 - percent).scaleb(-2, _WIDE).quantize(_FINEST_PRICE, ROUND_HALF_UP))


def unit_price_of(pack_price: Decimal, pack_size: Decimal) -> Decimal:
    return plain(_WIDE.divide(pack_price, pack_size).quantize(_FINEST_PRICE, ROUND_HALF_UP, _WIDE))


def round_price(price: Decimal, currency: str, *, like: tuple[Decimal, str]) -> Decimal:
    """To whole pence or cents if the price that it was worked out from is in them. A finer one stays fine."""
    original, its_currency = like
    step = _FINEST_PRICE if original % UNITS[its_currency] else UNITS[currency]
    return plain(price.quantize(step, ROUND_HALF_UP))


def book_stated_tax(groups: Sequence[TaxGroup], stated: StatedTax) -> None:
    """Give each rate its stated tax. What the total still misses goes to a rate that has none stated, if any."""
    taxed = [group for group in groups if group.rate and group.category not in SELF_ASSESSED]
    for rate, tax in stated.by_rate.items():
        if at_rate := [group for group in taxed if group.rate == rate]:
            max(at_rate, key=lambda group: abs(group.tax)).tax += tax - sum(group.tax for group in at_rate)
    if stated.total is not None and taxed:
        largest = max(taxed, key=lambda group: (group.rate not in stated.by_rate, abs(group.tax)))
        largest.tax += stated.total - sum(group.tax for group in groups)


def share(whole: Decimal, part: Decimal, of: Decimal, currency: str) -> Decimal:
    """`whole * part / of`, rounded. It is exactly `whole` when the part is everything, so nothing is left over."""
    return whole if part == of else round_money(_WIDE.divide(_WIDE.multiply(whole, part), of), currency)


def share_out(whole: Decimal, weights: Sequence[Decimal], currency: str) -> list[Decimal]:
    """Parts in proportion to the weights, which add up to exactly the whole. The weights must not add up to 0."""
    total = sum(weights, ZERO)
    so_far = [ZERO, *(share(whole, weight, total, currency) for weight in accumulate(weights))]
    return [later - earlier for earlier, later in pairwise(so_far)]


def convert(amount: Decimal, rate: Decimal, currency: str) -> Decimal:
    return round_money(_WIDE.multiply(amount, rate), currency)
