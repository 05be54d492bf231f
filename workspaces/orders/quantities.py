"""What follows from the quantities on an order's lines. Nothing here touches the database."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from services.base.money import ZERO, plain
from workspaces.orders.terms import LIVE, InvoiceBy, SalesOrderStatus

Units = dict[UUID, Decimal]


@dataclass(slots=True)
class LineState:
    """An order's line without its prices."""

    line: int
    item_id: UUID | None
    sku: str | None
    description: str
    ordered: Decimal
    stocked: bool
    reserved: Decimal = ZERO
    back_ordered: Decimal = ZERO
    delivered: Decimal = ZERO
    returned: Decimal = ZERO
    replaced: Decimal = ZERO
    returned_invoiced: Decimal = ZERO
    # The units on approved invoices, and on those invoices' credit notes.
    approved: Decimal = ZERO
    credited: Decimal = ZERO

    @property
    def kept(self) -> Decimal:
        return self.delivered - self.returned

    def outstanding(self, status: str) -> Decimal:
        """Still to deliver. A return adds to it only if the goods are to be delivered again."""
        return plain(self.ordered - self.delivered + self.replaced) if self.stocked and status in LIVE else ZERO

    def chargeable(self, status: str) -> Decimal:
        """What the customer pays for in the end."""
        if status == SalesOrderStatus.CANCELLED:
            return ZERO
        if status == SalesOrderStatus.DRAFT or not self.stocked:
            return self.ordered
        return self.kept + self.outstanding(status)

    def given_back(self, status: str) -> Decimal:
        """The credited units that no longer count as invoiced, because they came back or will never be delivered.

        Any other credit is an allowance, and must not make the order ask for another invoice.
        """
        return max(min(self.credited, max(self.returned_invoiced, self.approved - self.chargeable(status))), ZERO)

    def due(self, status: str, by: str = InvoiceBy.ORDERED) -> Decimal:
        """What its invoices should come to by now, before their credit notes."""
        by_delivery = self.stocked and by == InvoiceBy.DELIVERED
        return plain((self.kept if by_delivery else self.chargeable(status)) + self.given_back(status))

    def to_credit(self, status: str) -> Decimal:
        if not self.stocked:
            return ZERO
        charged = self.approved - self.credited
        came_back = min(self.returned_invoiced - self.credited, charged - self.kept)
        return plain(max(came_back, charged - self.chargeable(status), ZERO))


class Due(dict[int, Decimal]):
    """By line, what is to be invoiced in all. It keeps the lines, since the order's status needs more of them."""

    def __init__(self, lines: Sequence[LineState], status: str) -> None:
        super().__init__({line.line: line.due(status) for line in lines})
        self.lines = lines


def by_item(quantities: Iterable[tuple[UUID | None, Decimal]]) -> Units:
    totals: Units = defaultdict(Decimal)
    for item_id, quantity in quantities:
        if item_id and quantity:
            totals[item_id] += quantity
    return dict(totals)


def held_by(lines: Iterable[LineState]) -> Units:
    return by_item((line.item_id, line.reserved) for line in lines)


def spread(lines: Iterable[LineState], held: Mapping[UUID, Decimal], status: str) -> None:
    """Share what is reserved for the order among its lines, the first first. The rest is on back-order."""
    left = dict(held)
    for line in lines:
        if line.stocked and line.item_id:
            outstanding = line.outstanding(status)
            line.reserved = plain(min(outstanding, left.get(line.item_id, ZERO)))
            line.back_ordered = plain(outstanding - line.reserved)
            left[line.item_id] = left.get(line.item_id, ZERO) - line.reserved


def status_of(lines: Sequence[LineState], status: str, *, all_invoiced: bool) -> SalesOrderStatus:
    if status not in LIVE:
        return SalesOrderStatus(status)
    some_delivered = any(line.delivered for line in lines)
    if any(line.outstanding(status) for line in lines):
        return SalesOrderStatus.PARTLY_DELIVERED if some_delivered else SalesOrderStatus.CONFIRMED
    if all_invoiced:
        return SalesOrderStatus.COMPLETED
    return SalesOrderStatus.DELIVERED if some_delivered else SalesOrderStatus.CONFIRMED
