"""An invoice's sums, as EN 16931 does them. Nothing here touches the database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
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


def line_net(quantity: Decimal, unit_price: Decimal, discount_percent: Decimal, currency: str) -> Decimal:
    gross = _WIDE.multiply(quantity, unit_price)
    return round_money(_WIDE.multiply(gross, 100 - discount_percent).scaleb(-2, _WIDE), currency)


def group_key(line: PricedLine) -> tuple[str | None, Decimal]:
    return line.tax_category, line.tax_rate or ZERO


def tax_groups(lines: Iterable[PricedLine], currency: str) -> list[TaxGroup]:
    """Tax is worked out once for each group. Line by line, rounding would add up."""
    groups: dict[tuple[str | None, Decimal], TaxGroup] = {}
    included: dict[tuple[str | None, Decimal], Decimal] = {}
    for line in lines:
        key = group_key(line)
        if key not in groups:
            groups[key] = TaxGroup(line.tax_type, *key, ZERO)
        groups[key].net += line.net
        if line.gross is not None:
            included[key] = included.get(key, ZERO) + line.gross - line.net
    for key, group in groups.items():
        tax = round_money(group.net * group.rate / 100, currency)
        if group.category in SELF_ASSESSED:
            group.self_assessed = tax
        else:
            group.tax = included.get(key, tax)
    return list(groups.values())


def take_out_tax(lines: Sequence[PricedLine], currency: str, stated_tax: Decimal | None = None) -> None:
    """Split amounts that include their tax. A group's tax is rounded once, and its nets add up to the rest."""
    so_far: dict[tuple[str | None, Decimal], tuple[Decimal, Decimal]] = {}
    for line in lines:
        line.gross = line.amount
        gross, tax_before = so_far.get(group_key(line), (ZERO, ZERO))
        gross += line.gross
        tax = share(gross, line.charged_rate, 100 + line.charged_rate, currency)
        line.net = line.gross - (tax - tax_before)
        so_far[group_key(line)] = gross, tax
    if stated_tax is not None and (taxed := [line for line in lines if line.charged_rate]):
        largest = max(taxed, key=lambda line: abs(line.amount))
        largest.net -= stated_tax - sum(tax for _, tax in so_far.values())


def with_tax(price: Decimal, rate: Decimal, currency: str) -> Decimal:
    return round_price(_WIDE.multiply(price, 100 + rate).scaleb(-2, _WIDE), currency, like=(price, currency))


def round_price(price: Decimal, currency: str, *, like: tuple[Decimal, str]) -> Decimal:
    """To whole pence or cents if the price that it was worked out from is in them. A finer one stays fine."""
    original, its_currency = like
    step = _FINEST_PRICE if original % UNITS[its_currency] else UNITS[currency]
    return plain(price.quantize(step, ROUND_HALF_UP))


def book_stated_tax(groups: Sequence[TaxGroup], stated: Decimal) -> bool:
    """Make the groups' tax add up to what a supplier stated. False if no group can carry the difference."""
    difference = stated - sum(group.tax for group in groups)
    taxed = [group for group in groups if group.rate and group.category not in SELF_ASSESSED]
    if difference and taxed:
        max(taxed, key=lambda group: abs(group.tax)).tax += difference
    return bool(taxed) or not difference


def share(whole: Decimal, part: Decimal, of: Decimal, currency: str) -> Decimal:
    """`whole * part / of`, rounded. It is exactly `whole` when the part is everything, so nothing is left over."""
    return whole if part == of else round_money(_WIDE.divide(_WIDE.multiply(whole, part), of), currency)


def convert(amount: Decimal, rate: Decimal, currency: str) -> Decimal:
    return round_money(_WIDE.multiply(amount, rate), currency)
