"""Putting an invoice in the books: its number, its journal entry and its open item, all at once."""

from datetime import date
from decimal import Decimal
from typing import Any

from services.audit.effects import Effect, Foreign, Measure
from services.base.refusals import Conflict
from services.tools.context import Context
from workspaces.company.numbering import next_number
from workspaces.company.payment_terms import PaymentBasis
from workspaces.company.tools.details import CompanyView, read_company
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import convert
from workspaces.invoicing import records
from workspaces.invoicing.deposits.booking import book_deposits
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.goods.matching import enter_bill, route_goods
from workspaces.invoicing.models import Invoice, OpenItem
from workspaces.invoicing.posting import entry_for
from workspaces.invoicing.settling import INVOICE
from workspaces.invoicing.terms import Status
from workspaces.ledger import journal
from workspaces.ledger.terms import Side

_PRINTED = {"name", "email", "street", "city", "region", "postal_code", "country", "tax_number"}


async def approve(ctx: Context, document: InvoiceDocument, *, tax_registered: bool) -> tuple[OpenItem, CompanyView]:
    """The document must be locked and have no blockers. A credit note is taxed as its invoice was."""
    invoice, contact, kind = document.header, document.contact, document.header.kind
    assert contact is not None
    company = await read_company(ctx.db)
    if invoice.due_date is None:
        invoice.due_date = due_date(invoice.invoice_date, company, contact) if kind.sign > 0 else invoice.invoice_date
    invoice.parties = parties_of(company, contact, tax_registered=tax_registered)
    invoice.status = Status.APPROVED if invoice.total else Status.PAID
    base_total = convert(invoice.total, invoice.exchange_rate or Decimal(1), ctx.workspace.currency)
    goods_account = await route_goods(ctx.db, document)
    postings, taxes, amounts = await entry_for(ctx, document, base_total, tax_registered=tax_registered)
    postings = await book_deposits(ctx, document, postings)
    invoice.sequence, invoice.number = await next_number(ctx.db, records.INVOICE.series_named(kind))
    if kind.side is Side.SALES:
        await _require_not_brought_in(ctx, invoice)
    memo = invoice.label[0].upper() + invoice.label[1:]
    invoice.entry_id = await journal.post(ctx.db, invoice.invoice_date, memo, INVOICE, invoice.id, postings, taxes)
    if goods_account:
        await enter_bill(ctx, document, goods_account, postings, amounts)
    item = OpenItem(
        workspace_id=ctx.workspace.id,
        id=invoice.id,
        source=INVOICE,
        label=invoice.label,
        side=kind.side,
        contact_id=contact.contact_id,
        currency=invoice.currency,
        date=invoice.invoice_date,
        due_date=invoice.due_date,
        amount=invoice.total * kind.sign,
        base_amount=base_total * kind.sign,
        remaining=invoice.total * kind.sign,
        base_remaining=base_total * kind.sign,
    )
    await ctx.db.add(item)
    ctx.record(
        debt_effect("invoice.approved", f"approved {document.described}", item, item.base_amount, invoice.exchange_rate)
    )
    ctx.undo_with("voidInvoice", invoice_id=invoice.id)
    return item, company


async def _require_not_brought_in(ctx: Context, invoice: Invoice) -> None:
    """Invoices from the old books keep their numbers, which the series may come to."""
    if await ctx.db.fetchval(
        "SELECT true FROM invoices WHERE number = $1 AND type = $2 AND sequence IS NULL AND status <> 'void'",
        invoice.number,
        invoice.type,
    ):
        raise Conflict(
            f"The next number, {invoice.number}, came in from the old books and cannot be given twice. Ask an admin to "
            f"change the prefix or the first number at {ctx.workspace.address}/settings/numbering."
        )


def parties_of(company: CompanyView, contact: ContactView, *, tax_registered: bool) -> dict[str, Any]:
    """What an invoice freezes. `tax_registered` is how it was booked, which the company's details may no longer say."""
    return {
        "company": company.model_dump() | {"tax_registered": tax_registered},
        "contact": contact.model_dump(include=_PRINTED),
    }


def due_date(dated: date, company: CompanyView, contact: ContactView) -> date:
    """A contact's own days count from the invoice's date unless it has a basis of its own too."""
    if contact.payment_days is None:
        return PaymentBasis(contact.payment_basis or company.payment_basis).due_date(dated, company.payment_days)
    return PaymentBasis(contact.payment_basis or PaymentBasis.AFTER_DATE).due_date(dated, contact.payment_days)


def debt_effect(event: str, summary: str, item: OpenItem, base_change: Decimal, rate: Decimal | None = None) -> Effect:
    """Whatever lessens a debt counts as credited, be it a credit note, a negative invoice or a void.

    Give `rate` when a foreign item is first booked.
    """
    adding = Measure.INVOICED if item.side == Side.SALES else Measure.BILLED
    # At a low enough rate, the change rounds to nothing and has no sign.
    measure = Measure.CREDITED if (item.amount if rate else base_change) < 0 else adding
    foreign = Foreign(item.currency, abs(item.amount), rate) if rate else None
    return Effect(event, item.id, summary, measure, abs(base_change), item.contact_id, foreign=foreign)
