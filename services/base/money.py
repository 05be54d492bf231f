"""Rounding and showing amounts of money."""

from decimal import ROUND_HALF_UP, Decimal

from iso4217 import Currency

from services.base.refusals import InvalidInput

ZERO = Decimal(0)
# A JSON reader that uses doubles keeps 15 digits exactly.
MAX_DIGITS = 15
UNITS: dict[str, Decimal] = {c.code: Decimal(1).scaleb(-c.exponent) for c in Currency if c.exponent is not None}


def round_money(amount: Decimal, currency: str) -> Decimal:
    """Round to the currency's ISO 4217 unit, ties away from zero."""
    if abs(amount) >= UNITS[currency].scaleb(MAX_DIGITS):
        raise InvalidInput(f"That comes to more than the {MAX_DIGITS} digits that an amount may have. Check it.")
    return round_total(amount, currency)


def round_total(amount: Decimal, currency: str) -> Decimal:
    """For a sum of what is stored. It has no limit, since a report must answer whatever the books come to."""
    # Adding zero turns -0.00 into 0.00.
    return amount.quantize(UNITS[currency], ROUND_HALF_UP) + ZERO


def exact_money(amount: Decimal, currency: str, field: str) -> Decimal:
    """An amount that a caller stated. Rounding it would book something that they did not say."""
    rounded = round_money(amount, currency)
    if rounded != amount:
        raise InvalidInput.at(field, f"{amount:f} is finer than {currency}'s smallest unit, {UNITS[currency]}.")
    return rounded


def show_money(amount: Decimal, currency: str) -> str:
    return f"{currency} {amount.quantize(UNITS[currency], ROUND_HALF_UP):,}"


def plain(number: Decimal) -> Decimal:
    """The number without trailing zeros, for quantities and rates."""
    return Decimal(f"{number.normalize():f}")
