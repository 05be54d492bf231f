"""The tax that a shop states on a line of a sale. It may round otherwise than we do, but never be another tax."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from services.base.messages import Message
from services.base.money import UNITS, ZERO, exact_money, plain, round_money, show_money
from services.base.refusals import InvalidInput
from workspaces.documents.arithmetic import PricedLine, group_key, share, tax_groups
from workspaces.documents.schemas import LineChange
from workspaces.ledger.terms import Side

# These are in the currency's smallest unit. A shop may round several taxes on one line, or the tax on each unit sold.
_FOR_A_LINE = 2
_FOR_EACH_UNIT = Decimal("0.5")
# For all the lines at one rate. EN 16931 rejects an invoice whose tax is off by 1.00.
_TOO_FAR = 100
# A change to one of these makes the line another sale than the one whose tax was stated.
_TAXED_BY = ("quantity", "unit_price", "discount_percent", "tax_rate", "tax_type", "item_id")


def checked_tax(line: PricedLine, stated: Decimal, units: Decimal, side: Side, currency: str, field: str) -> Decimal:
    """The stated tax, if rounding on a line of so many units explains it."""
    if side is not Side.SALES:
        raise InvalidInput.at(
            field,
            "Only a sale takes a stated tax on each line.",
            next_step="Give a supplier's tax as stated_tax or stated_taxes.",
        )
    tax, rate = exact_money(stated, currency, field), line.charged_rate
    if tax and not rate:
        raise InvalidInput.at(field, "This line has no tax rate above 0, so it cannot carry any tax.")
    computed = share(line.amount, rate, 100 + (ZERO if line.gross is None else rate), currency)
    slack = UNITS[currency] * (_FOR_A_LINE + _FOR_EACH_UNIT * abs(units))
    if abs(tax - computed) > slack or tax * line.amount < 0 or abs(tax) > abs(line.amount):
        raise InvalidInput.at(
            field,
            f"The stated tax is {show_money(tax, currency)}, but {plain(rate):f}% gives "
            f"{show_money(computed, currency)}, and rounding does not explain the difference. Check the rate, the "
            "discount, and whether the price includes its tax.",
        )
    return tax


def outdated_taxes_removed(lines: Sequence[dict[str, Any]], changes: Sequence[LineChange]) -> list[dict[str, Any]]:
    """For stored lines as arguments, before these changes are made to them."""
    outdated = {
        change.line
        for change in changes
        if change.line <= len(lines)
        if change.sku or any(getattr(change, name) not in (None, lines[change.line - 1][name]) for name in _TAXED_BY)
    }
    return [line | {"tax_amount": None} if number in outdated else line for number, line in enumerate(lines, 1)]


def line_tax_blockers(lines: Sequence[PricedLine], currency: str) -> Iterator[str]:
    """Many small differences must not add up to a large one."""
    for difference, sentence, _ in _differences(lines, currency):
        if difference >= _TOO_FAR:
            yield Message(
                f"{sentence} The difference must be less than {show_money(UNITS[currency] * _TOO_FAR, currency)}.",
                "Correct tax_amount on the lines, or leave it out.",
            )


def line_tax_warnings(lines: Sequence[PricedLine], currency: str) -> Iterator[str]:
    for difference, sentence, count in _differences(lines, currency):
        if _FOR_A_LINE * count < difference < _TOO_FAR:
            yield sentence


def _differences(lines: Sequence[PricedLine], currency: str) -> Iterator[tuple[Decimal, str, int]]:
    """For each rate with stated tax: how many smallest units it is off, a sentence, and how many lines state it."""
    counts: dict[object, int] = defaultdict(int)
    for line in lines:
        if line.tax_amount is not None and line.charged_rate:
            counts[group_key(line)] += 1
    for group in tax_groups(lines, currency) if counts else ():
        if group.key in counts:
            computed = round_money(group.net * group.rate / 100, currency)
            theirs, ours = (show_money(each, currency) for each in (group.tax, computed))
            sentence = f"The tax stated at {plain(group.rate):f}% comes to {theirs}, but that rate gives {ours}."
            yield abs(group.tax - computed) / UNITS[currency], sentence, counts[group.key]
