"""Working out a credit note for part of an invoice.

Each figure is what all the credits so far should come to, less what the earlier ones did. So the last credit takes up
the rounding, and together they never pass the invoice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from pydantic import Field

from services.base.money import ZERO, exact_money, plain, round_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.tools.fields import Amount, Quantity
from workspaces.documents.arithmetic import PricedLine, TaxGroup, group_key, share, tax_groups
from workspaces.invoicing.line_tax import checked_tax, line_tax_blockers
from workspaces.invoicing.schemas import LineTax
from workspaces.ledger.terms import SELF_ASSESSED, Side


class LineCredit(LineTax):
    line: int = Field(ge=1, description="The invoice's line, from 1.")
    quantity: Quantity | None = Field(None, description="How many units. By default all that are left.")
    amount: Amount | None = Field(
        None, description="Instead of a quantity: an amount, before tax unless the prices include it."
    )


@dataclass(slots=True)
class Credited:
    """What has been taken back of one line."""

    quantity: Decimal = ZERO
    net: Decimal = ZERO
    # As the line was priced: its net, or with its tax.
    amount: Decimal = ZERO
    # Counted only where the credits' lines have a tax of their own.
    tax: Decimal = ZERO


def credit_lines(
    lines: Sequence[PricedLine],
    so_far: dict[int, Credited],
    wanted: Sequence[LineCredit],
    currency: str,
    side: Side = Side.SALES,
) -> list[PricedLine]:
    """With nothing wanted, all that is left. Adds what it takes to `so_far`."""
    wanted = wanted or [
        LineCredit(line=line.line) for line in lines if so_far.get(line.line, Credited()).amount != line.amount
    ]
    lines, credits = _with_own_taxes(lines, currency), []
    for index, want in enumerate(wanted):
        field = f"lines[{index}]"
        if want.line > len(lines):
            raise InvalidInput.at(f"{field}.line", f"The invoice has only {len(lines)} lines.")
        if want.amount is not None and want.quantity is not None:
            raise InvalidInput.at(field, "Give a quantity or an amount, not both.")
        credited = so_far.setdefault(want.line, Credited())
        credit = _credit_line(line := lines[want.line - 1], credited, want, currency, field)
        if want.tax_amount is not None:
            tax = checked_tax(credit, want.tax_amount, line.quantity, side, currency, f"{field}.tax_amount")
            credit.tax_amount, credit.net = tax, credit.net if credit.gross is None else credit.gross - tax
        elif line.tax_amount is not None and credit.gross is not None:
            credit.tax_amount = credit.gross - credit.net
        elif line.tax_amount is not None:
            credit.tax_amount = share(line.tax_amount, credited.net + credit.net, line.net, currency) - credited.tax
        credited.tax += credit.tax_amount or ZERO
        credited.quantity += credit.credits_quantity or ZERO
        credited.net += credit.net
        credited.amount += credit.amount
        # It comes from the invoice's line, and not from the quote or order that the invoice bills.
        credits.append(replace(credit, line=index + 1, credits_line=want.line, origin_id=None, origin_line=None))
    if any(want.tax_amount is not None for want in wanted):
        for blocker in line_tax_blockers(credits, currency):
            raise InvalidInput.at("lines", blocker)
    return credits


def _with_own_taxes(lines: Sequence[PricedLine], currency: str) -> Sequence[PricedLine]:
    """At a rate where some lines state their tax, the others share the rest, so that each can be credited alone."""
    nets = {group_key(line): ZERO for line in lines if line.tax_amount is not None and line.gross is None}
    taxed = list(lines)
    for index, line in enumerate(lines):
        if line.tax_amount is None and (key := group_key(line)) in nets:
            before, nets[key] = nets[key], nets[key] + line.net
            earlier, later = (share(net, line.charged_rate, Decimal(100), currency) for net in (before, nets[key]))
            taxed[index] = replace(line, tax_amount=later - earlier)
    return taxed


def _credit_line(line: PricedLine, credited: Credited, want: LineCredit, currency: str, field: str) -> PricedLine:
    quantity_left, left = line.quantity - credited.quantity, line.amount - credited.amount
    basis = "before tax" if line.gross is None else "with tax"
    too_much = Conflict(
        f"Line {line.line} has only {show_money(left, currency)} {basis}, and {quantity_left} of its units, left to "
        "credit."
    )
    if want.amount is not None:
        quantity, amount = ZERO, exact_money(want.amount, currency, f"{field}.amount")
        by_units = None
    else:
        quantity = quantity_left if want.quantity is None else want.quantity
        if quantity * line.quantity <= 0 or abs(quantity) > abs(quantity_left):
            raise too_much
        before = share(line.amount, credited.quantity, line.quantity, currency)
        by_units = share(line.amount, credited.quantity + quantity, line.quantity, currency) - before
        amount = left if quantity == quantity_left else by_units
    if amount * line.amount < 0 or abs(amount) > abs(left) or not (amount or quantity):
        raise too_much
    credit = replace(line, quantity=quantity, net=amount, credits_quantity=quantity)
    if line.gross is not None:
        credit.gross = amount
        credit.net = share(line.net, credited.amount + amount, line.gross, currency) - credited.net
    if amount == by_units:
        return credit
    return replace(credit, quantity=Decimal(1), unit_price=amount, discount_percent=ZERO)


def credit_groups(
    invoiced: Sequence[TaxGroup], earlier: Sequence[TaxGroup], lines: Sequence[PricedLine], currency: str
) -> list[TaxGroup]:
    originals = {group.key: group for group in invoiced}
    groups = tax_groups(lines, currency)
    for group in groups:
        own = [line for line in lines if group_key(line) == group.key]
        stated = [line for line in own if line.tax_amount is not None and group.category not in SELF_ASSESSED]
        # Tax that was in the prices has been shared out with them, and so has stated tax.
        if len(stated) == len(own) or (lines[0].gross is not None and group.category not in SELF_ASSESSED):
            continue
        original, before = originals[group.key], [g for g in earlier if g.key == group.key]
        net = group.net + sum(g.net for g in before)
        whole = original.tax + original.self_assessed
        due = round_money((net - sum(line.net for line in stated)) * group.rate / 100, currency)
        due = whole if net == original.net else due + sum(line.tax_amount or ZERO for line in stated)
        # A supplier may have stated less tax than the rate gives.
        if abs(net) <= abs(original.net) and abs(due) > abs(whole):
            due = whole
        tax = due - sum(g.tax + g.self_assessed for g in before)
        group.tax, group.self_assessed = (ZERO, tax) if group.category in SELF_ASSESSED else (tax, ZERO)
    return groups


def require_tax_left(invoiced: Sequence[TaxGroup], credited: Sequence[TaxGroup], currency: str) -> None:
    """Credits that state their own tax must not take back more of it than was charged."""
    for group in invoiced:
        parts = [each for each in credited if each.key == group.key]
        net, tax = sum((each.net for each in parts), ZERO), sum((each.tax for each in parts), ZERO)
        # Before a discount's line is credited too, the credits can rightly pass the invoice.
        if abs(tax) > abs(group.tax) and abs(net) <= abs(group.net):
            raise Conflict(
                f"The invoice charged {show_money(group.tax, currency)} of tax at {plain(group.rate):f}%, and its "
                f"credit notes would take back {show_money(tax, currency)}.",
                next_step="Lower tax_amount, or leave it out to credit what is left.",
            )
