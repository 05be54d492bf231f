"""Drafting a deposit on an order, and giving back what no invoice is left to deduct."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

from services.base.messages import Message
from services.tools.context import Context
from workspaces.documents.conversion import Progress
from workspaces.documents.document import Document
from workspaces.invoicing.converting import unsaved_draft
from workspaces.invoicing.deposits.amounts import Deposit, rate_of, uninvoiced, within
from workspaces.invoicing.deposits.reading import deposits_on
from workspaces.invoicing.deposits.taking import deposit_lines, make_deposit, taxed_today
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.drafting import save_draft
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.sources import Found, InvoiceRef, invoiced_of
from workspaces.invoicing.tools.credits import CreditInvoice, credit_invoice
from workspaces.orders.invoice_source import SOURCE
from workspaces.orders.models import SalesOrder


async def draft_deposit(
    ctx: Context, document: Document[SalesOrder], percent: Decimal, details: Mapping[str, Any]
) -> InvoiceDocument:
    lines = await deposit_lines(ctx.db, Found(SOURCE, document), percent)
    draft = await unsaved_draft(ctx, SOURCE, document.header, lines, details)
    await make_deposit(ctx, draft, document.header.id)
    return await save_draft(ctx, draft)


async def _spare(ctx: Context, document: Document[SalesOrder], progress: Progress) -> list[tuple[Deposit, Decimal]]:
    """What approved deposits hold beyond all that is still to be invoiced, as after an order was cut or cancelled."""
    order = document.header
    if not (deposits := [each for each in await deposits_on(ctx.db, [order.id]) if each.left and not each.is_draft]):
        return []
    to_come, spare = uninvoiced(progress, await taxed_today(ctx.db, Found(SOURCE, document)), order.currency), []
    for deposit in deposits:
        needed = within(deposit.left, to_come[rate_of(deposit)])
        to_come[rate_of(deposit)] -= needed
        if needed != deposit.left:
            spare.append((deposit, deposit.left - needed))
    return spare


async def spare_deposit_warnings(ctx: Context, document: Document[SalesOrder], progress: Progress) -> list[str]:
    return [
        Message(
            f"The deposit {number} is for more than is left to invoice. Credit the rest, and refund it if it was paid.",
            "Use creditSalesOrder, then refundPayment.",
        )
        for number in dict.fromkeys(deposit.number for deposit, _ in await _spare(ctx, document, progress))
    ]


async def credit_spare_deposits(
    ctx: Context, document: Document[SalesOrder], day: dt.date, reason: str | None
) -> list[InvoiceRef]:
    """The order must be locked."""
    lines: dict[UUID, list[dict[str, Any]]] = defaultdict(list)
    for deposit, amount in await _spare(ctx, document, (await invoiced_of(ctx.db, SOURCE, document)).progress):
        lines[deposit.invoice_id].append(
            {"line": deposit.line} | ({} if amount == deposit.whole else {"amount": amount})
        )
    notes = []
    for invoice_id, its in lines.items():
        dated = max(day, (await ctx.load(Invoice, invoice_id, "invoice")).invoice_date)
        args = CreditInvoice(invoice_id=invoice_id, lines=its, date=dated, reason=reason)
        notes.append(InvoiceRef(**dict(await credit_invoice.run(ctx, args))))
    return notes
