"""How much of an order a deposit takes, and how much of it an invoice deducts. Nothing here touches the database.

Amounts are as the order is priced: before tax, or with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol
from uuid import UUID

from services.base.money import ZERO
from workspaces.documents.arithmetic import PricedLine, share, share_out
from workspaces.documents.conversion import Progress

Rate = str | Decimal
ByRate = defaultdict[Rate, Decimal]


class Taxed(Protocol):
    tax_type: str | None
    tax_rate: Decimal | None


@dataclass(slots=True)
class Deposit:
    """One line of a deposit invoice."""

    order_id: UUID
    invoice_id: UUID
    line: int
    number: str
    is_draft: bool
    exchange_rate: Decimal
    tax_type: str | None
    tax_category: str | None
    tax_rate: Decimal | None
    account_id: UUID
    whole: Decimal
    # What no invoice has deducted and no credit note has taken back. Drafts count.
    left: Decimal
    net_left: Decimal
    # The same by the books, which know no drafts; and that net in the workspace's currency.
    held: Decimal
    net_held: Decimal
    base_held: Decimal


def rate_of(line: Taxed) -> Rate:
    return line.tax_type or line.tax_rate or ZERO


def by_rate(amounts: Iterable[tuple[Taxed, Decimal]]) -> ByRate:
    totals: ByRate = defaultdict(Decimal)
    for line, amount in amounts:
        totals[rate_of(line)] += amount
    return totals


def within(amount: Decimal, limit: Decimal) -> Decimal:
    """Both may be negative, at a rate that has only a discount."""
    return min(amount, limit, key=abs) if amount * limit > 0 else ZERO


def uninvoiced(progress: Progress, lines: Sequence[PricedLine], currency: str) -> ByRate:
    """`lines` are the order's, with the tax that an invoice would give them today."""

    def left(line: PricedLine) -> Decimal:
        done = progress.done(line.line)
        up_to = share(line.amount, done + progress.left(line.line), line.quantity, currency)
        return up_to - share(line.amount, done, line.quantity, currency)

    return by_rate((line, left(line)) for line in ([] if progress.finished else lines) if line.quantity)


def room_for_more(to_invoice: ByRate, taken: ByRate) -> ByRate:
    return defaultdict(Decimal, {rate: within(amount - taken[rate], amount) for rate, amount in to_invoice.items()})


def deductions(
    deposits: Sequence[Deposit], charged: ByRate, to_come: ByRate, currency: str
) -> list[tuple[Deposit, Decimal]]:
    """At each rate, an invoice deducts its share of what is left. The last takes the rest, up to what it charges."""
    parts: list[tuple[Deposit, Decimal]] = []
    for rate, left in by_rate((each, each.left) for each in deposits).items():
        if left and charged[rate]:
            of = charged[rate] + (to_come[rate] if to_come[rate] * charged[rate] > 0 else ZERO)
            amount = within(share(left, charged[rate], of, currency), charged[rate])
            its = [each for each in deposits if rate_of(each) == rate]
            parts += zip(its, share_out(amount, [each.left for each in its], currency), strict=True)
    return sorted(((each, amount) for each, amount in parts if amount), key=lambda p: (p[0].invoice_id, p[0].line))
