"""Taking returned or cancelled units off an order's invoices.

Invoices pay for an order's deliveries in turn, so a return is credited on the invoice that charged for its delivery.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from services.base.money import ZERO, plain
from services.db.transaction import Transaction
from services.tools.context import Context
from workspaces.invoicing.schemas import InvoiceId
from workspaces.invoicing.sources import InvoiceRef
from workspaces.invoicing.tools.credits import CreditInvoice, credit_invoice
from workspaces.invoicing.tools.drafts import UpdateInvoice, delete_invoice, update_invoice
from workspaces.orders.lines import APPROVED_LINES

_CHARGES = f"""
    SELECT *, (SELECT invoice_date FROM invoices WHERE id = invoice_id),
           (SELECT net <> 0 FROM invoice_lines WHERE (invoice_id, line) = (charges.invoice_id, charges.line))
    FROM (
        SELECT false AS is_draft, invoice_id, line, origin_line, quantity - credited
        FROM ({APPROVED_LINES.format("$1")}) a
        UNION ALL SELECT true, invoice_id, line, origin_line, quantity FROM invoice_lines
        WHERE origin_id = $1 AND (SELECT status FROM invoices WHERE id = invoice_id) = 'draft'
    ) charges ORDER BY 1, 2, 3"""


class Charge(NamedTuple):
    """The units that a line of an invoice still charges for, and those to take off it."""

    is_draft: bool
    invoice_id: UUID
    line: int
    order_line: int
    units: Decimal
    invoice_date: dt.date
    has_price: bool
    taken: Decimal = ZERO


async def charges_for(db: Transaction, order_id: UUID, spans: Mapping[int, tuple[Decimal, Decimal]]) -> list[Charge]:
    """The charges for some units of each line. A span says where those begin and end among all its invoiced units."""
    found, so_far = [], dict.fromkeys(spans, ZERO)
    for charge in (Charge(*row) for row in await db.fetch(_CHARGES, order_id)):
        if charge.order_line in spans and charge.units > 0:
            (first, last), start = spans[charge.order_line], so_far[charge.order_line]
            so_far[charge.order_line] += charge.units
            if (taken := min(last, start + charge.units) - max(first, start)) > 0:
                found.append(charge._replace(taken=plain(taken)))
    return found


def _by_invoice(charges: list[Charge]) -> dict[UUID, list[Charge]]:
    grouped = defaultdict(list)
    for charge in charges:
        grouped[charge.invoice_id].append(charge)
    return grouped


async def credit(ctx: Context, charges: list[Charge], day: dt.date, reason: str | None) -> list[InvoiceRef]:
    """One credit note for each approved invoice. Goods that were free need none."""
    notes = []
    for invoice_id, its in _by_invoice(charges).items():
        if any(charge.has_price for charge in its):
            lines = [{"line": charge.line, "quantity": charge.taken} for charge in its]
            args = CreditInvoice(invoice_id=invoice_id, lines=lines, date=max(day, its[0].invoice_date), reason=reason)
            notes.append(InvoiceRef(**dict(await credit_invoice.run(ctx, args))))
    return notes


async def lower_drafts(ctx: Context, charges: list[Charge]) -> None:
    """A draft that would have no line left is deleted."""
    for invoice_id, its in _by_invoice(charges).items():
        changes: list[dict[str, Any]] = [
            {"line": each.line}
            | ({"remove": True} if each.taken == each.units else {"quantity": each.units - each.taken})
            for each in its
        ]
        count = await ctx.db.fetchval(
            "SELECT count(*) FROM invoice_lines WHERE invoice_id = $1 AND deposit_id IS NULL", invoice_id
        )
        if count == sum("remove" in change for change in changes):
            await delete_invoice.run(ctx, InvoiceId(invoice_id=invoice_id))
        else:
            await update_invoice.run(ctx, UpdateInvoice(invoice_id=invoice_id, change_lines=changes))
