"""A bill, line by line, against its purchase order and the goods that have arrived."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from enum import StrEnum
from uuid import UUID

from pydantic import Field

from services.base.money import UNITS, ZERO, plain, round_money, show_money
from services.db.transaction import Transaction
from services.tools.fields import View
from workspaces.documents.arithmetic import PricedLine, share
from workspaces.documents.document import Document
from workspaces.invoicing.models import Invoice
from workspaces.purchasing.models import PurchaseOrder

_MOST_SENTENCES = 10
_RECEIVED = (
    "SELECT line, quantity - outstanding FROM purchase_order_lines WHERE order_id = $1 AND outstanding IS NOT NULL"
)
# The bills that come before this one, less their credits. A later draft does not make an earlier one look wrong.
_BILLED_BEFORE = """
    SELECT l.origin_line, sum(l.quantity - (
        SELECT coalesce(sum(c.credits_quantity), 0) FROM invoices n JOIN invoice_lines c ON c.invoice_id = n.id
        WHERE n.credits_invoice_id = i.id AND n.status <> 'void' AND c.credits_line = l.line))
    FROM invoice_lines l JOIN invoices i ON i.id = l.invoice_id
    WHERE l.origin_id = $1 AND l.origin_line IS NOT NULL AND i.status <> 'void' AND i.id <> $2
      AND (i.id < $2 OR $3 AND i.status <> 'draft') GROUP BY 1"""


class Difference(StrEnum):
    PRICE = "price"
    NOT_ORDERED = "not_ordered"
    MORE_THAN_ORDERED = "more_than_ordered"
    MORE_THAN_RECEIVED = "more_than_received"
    LESS_THAN_RECEIVED = "less_than_received"


class ComparedLine(View):
    line: int
    description: str
    order_line: int | None = None
    ordered: Decimal | None = Field(None, description="Of its item, on all of the order's lines, as the next two are.")
    received: Decimal | None = Field(None, description="Null on a line that is not for stock.")
    billed_before: Decimal | None = None
    quantity: Decimal
    order_price: Decimal | None = Field(None, description="For one, after any discount and before tax.")
    price: Decimal
    price_difference: Decimal | None = Field(None, description="What the line charges above the order, before tax.")
    differences: list[Difference]


async def compare(db: Transaction, order: Document[PurchaseOrder], bill: Document[Invoice]) -> list[ComparedLine]:
    """Quantities are added up by item, since a supplier may put two of the order's lines on one."""
    its, order_id = {line.line: line for line in order.lines}, order.header.id

    def by_item(quantities: dict[int, Decimal]) -> dict[UUID | int, Decimal]:
        totals: dict[UUID | int, Decimal] = defaultdict(Decimal)
        for number, quantity in quantities.items():
            totals[its[number].item_id or number] += quantity
        return totals

    ordered = by_item({line.line: line.quantity for line in order.lines})
    received = by_item(dict(map(tuple, await db.fetch(_RECEIVED, order_id))))
    is_draft = bill.header.entry_id is None
    billed = by_item(dict(map(tuple, await db.fetch(_BILLED_BEFORE, order_id, bill.header.id, is_draft))))
    rows, last = [], {}
    for line in bill.lines:
        shown = {"line": line.line, "description": line.description, "quantity": line.quantity, "price": _price(line)}
        if (origin := its.get(line.origin_line or 0) if line.origin_id == order_id else None) is None:
            rows.append(ComparedLine(**shown, differences=[Difference.NOT_ORDERED] if line.net else []))
            continue
        key = origin.item_id or origin.line
        row = ComparedLine(
            **shown,
            order_line=origin.line,
            ordered=plain(ordered[key]),
            received=plain(received[key]) if key in received else None,
            billed_before=plain(billed[key]),
            order_price=_price(origin),
            differences=[],
        )
        if order.header.currency == bill.header.currency:
            row.price_difference = _charged_above(origin, line, bill.header.currency)
            row.differences += [Difference.PRICE] if row.price_difference else []
        billed[key] += line.quantity
        rows.append(row)
        last[key] = row
    for key, row in last.items():
        if billed[key] > ordered[key]:
            row.differences.append(Difference.MORE_THAN_ORDERED)
        if row.received is not None and billed[key] != row.received:
            is_more = billed[key] > row.received
            row.differences.append(Difference.MORE_THAN_RECEIVED if is_more else Difference.LESS_THAN_RECEIVED)
    return rows


def _price(line: PricedLine) -> Decimal:
    price = line.unit_price * (100 - line.discount_percent) / 100
    return plain(round(price if line.gross is None else price * 100 / (100 + line.charged_rate), 6))


def _charged_above(ordered: PricedLine, billed: PricedLine, currency: str) -> Decimal:
    difference = round_money(billed.net - share(ordered.net, billed.quantity, ordered.quantity, currency), currency)
    # Taking the tax out of only one of the two prices can leave a penny.
    is_rounding = (ordered.gross is None) != (billed.gross is None) and abs(difference) <= UNITS[currency]
    return round_money(ZERO, currency) if is_rounding or _price(ordered) == _price(billed) else difference


async def differences_of(db: Transaction, order: Document[PurchaseOrder], bill: Document[Invoice]) -> list[str]:
    return describe(order.header, bill.header, await compare(db, order, bill))


def describe(order: PurchaseOrder, bill: Invoice, rows: list[ComparedLine]) -> list[str]:
    """What would have the business pay more or less than it agreed. A bill for a part of the goods is no such thing."""
    sentences = list(_sentences(order, bill, rows))
    if (more := len(sentences) - _MOST_SENTENCES) > 0:
        return [*sentences[:_MOST_SENTENCES], f"It differs from the {order.label} in {more} more places."]
    return sentences


def _sentences(order: PurchaseOrder, bill: Invoice, rows: list[ComparedLine]) -> Iterator[str]:
    """Billing more than was ordered has a warning of its own, which every kind of document shares."""
    currency = bill.currency
    if bill.contact_id != order.contact_id:
        yield f"This bill is not from the supplier of the {order.label}."
    if currency != order.currency:
        yield f"This bill is in {currency} and the {order.label} in {order.currency}, so prices were not compared."
    for row in rows:
        if Difference.NOT_ORDERED in row.differences:
            yield f"Line {row.line} is not on the {order.label}."
        if row.price_difference and row.order_price is not None:
            yield (
                f"Line {row.line} is billed at {_each(row.price, currency)}, and was ordered at "
                f"{_each(row.order_price, currency)}. That is {show_money(abs(row.price_difference), currency)} "
                f"{'more' if row.price_difference > 0 else 'less'}, before tax."
            )
        if Difference.MORE_THAN_RECEIVED in row.differences:
            billed = plain(row.quantity + (row.billed_before or ZERO))
            yield f"Line {row.line} brings the quantity billed to {billed:f}, but you have received {row.received:f}."


def _each(price: Decimal, currency: str) -> str:
    return f"{currency} {price:,f}" if price % UNITS[currency] else show_money(price, currency)
