"""Putting an invoice in the books: its number, its journal entry and its open item, all at once."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from services.audit.effects import Effect, Foreign, Measure
from services.base.money import ZERO
from services.base.refusals import Conflict
from services.tools.context import Context
from workspaces.company.numbering import next_number
from workspaces.company.payment_terms import PaymentBasis
from workspaces.company.tools import CompanyView, read_company
from workspaces.contacts.schemas import ContactView
from workspaces.invoicing.arithmetic import TaxGroup, convert, group_key, share
from workspaces.invoicing.goods.matching import enter_bill, route_goods
from workspaces.invoicing.models import Invoice, OpenItem
from workspaces.invoicing.settling import INVOICE
from workspaces.invoicing.sheet import Sheet, groups_of
from workspaces.invoicing.terms import Status
from workspaces.ledger import journal
from workspaces.ledger.journal import Posting, Taxed
from workspaces.ledger.terms import SELF_ASSESSED, Side, Use

_PRINTED = {"name", "email", "street", "city", "region", "postal_code", "country", "tax_number"}


async def approve(ctx: Context, sheet: Sheet, *, tax_registered: bool) -> tuple[OpenItem, CompanyView]:
    """The sheet must be locked and have no blockers. A credit note is taxed as its invoice was."""
    invoice, contact, kind = sheet.invoice, sheet.contact, sheet.invoice.kind
    assert contact is not None
    company = await read_company(ctx.db)
    if invoice.due_date is None:
        invoice.due_date = due_date(invoice.invoice_date, company, contact) if kind.sign > 0 else invoice.invoice_date
    invoice.parties = parties_of(company, contact, tax_registered=tax_registered)
    invoice.status = Status.APPROVED if invoice.total else Status.PAID
    base_total = convert(invoice.total, invoice.exchange_rate or Decimal(1), ctx.workspace.currency)
    goods_account = await route_goods(ctx.db, sheet)
    postings, taxes = entry_for(sheet, ctx.workspace.currency, base_total, tax_registered)
    invoice.sequence, invoice.number = await next_number(ctx.db, kind)
    if kind.side is Side.SALES:
        await _require_not_brought_in(ctx, invoice)
    memo = invoice.label[0].upper() + invoice.label[1:]
    invoice.entry_id = await journal.post(ctx.db, invoice.invoice_date, memo, INVOICE, invoice.id, postings, taxes)
    if goods_account:
        await enter_bill(ctx, sheet, goods_account, postings)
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
        debt_effect("invoice.approved", f"approved {sheet.described}", item, item.base_amount, invoice.exchange_rate)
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


def entry_for(sheet: Sheet, base: str, base_total: Decimal, tax_registered: bool) -> tuple[list[Posting], list[Taxed]]:
    invoice, side, sign = sheet.invoice, sheet.invoice.kind.side, sheet.invoice.kind.sign

    def in_base(amount: Decimal) -> Decimal:
        return convert(amount, invoice.exchange_rate or Decimal(1), base)

    usual = Use.SALES if side is Side.SALES else Use.PURCHASES
    groups = {group.key: group for group in groups_of(invoice)}
    by_account: dict[UUID | Use, Decimal] = defaultdict(Decimal)
    for line in sheet.lines:
        group = groups[group_key(line)]
        # A business that is not registered cannot reclaim tax, so the tax is part of the cost.
        unreclaimed = ZERO
        if not tax_registered and group.net:
            unreclaimed = share(group.tax, line.net, group.net, invoice.currency)
        by_account[line.account_id or usual] += line.net + unreclaimed
    amounts = {account: in_base(amount) for account, amount in by_account.items()}

    taxes, charged = [], ZERO
    for group in _by_tax_type(sheet) if tax_registered else ():
        tax, assessed = in_base(group.tax), in_base(group.self_assessed)
        charged += tax
        output_tax, input_tax = (tax, ZERO) if side is Side.SALES else (assessed, tax + assessed)
        taxes.append(
            Taxed(
                side,
                group.tax_type or "",
                group.category or "",
                group.rate,
                sign * in_base(group.net),
                sign * output_tax,
                sign * input_tax,
            )
        )
    # Parts rounded one by one can miss the rounded whole by a unit or two. The largest takes it up.
    amounts[max(amounts, key=lambda account: abs(amounts[account]))] += base_total - charged - sum(amounts.values())
    debit = side.sign * sign
    postings = [Posting(account, -debit * amount) for account, amount in amounts.items()]
    return [Posting(side.control, debit * base_total), *postings], taxes


def _by_tax_type(sheet: Sheet) -> Iterator[TaxGroup]:
    """Types of one category and rate are taxed together, but a return keeps them apart, so their tax is shared out."""
    currency = sheet.invoice.currency
    for rest in groups_of(sheet.invoice):
        nets: dict[str | None, Decimal] = defaultdict(Decimal)
        for line in sheet.lines:
            if group_key(line) == rest.key:
                nets[line.tax_type] += line.net
        # The largest takes up the rounding, and any difference in the tax that a supplier stated.
        *others, rest.tax_type = sorted(nets, key=lambda tax_type: abs(nets[tax_type]))
        for tax_type in others:
            part = TaxGroup(tax_type, *rest.key, nets[tax_type])
            tax = share(part.net, rest.rate, Decimal(100), currency)
            part.tax, part.self_assessed = (ZERO, tax) if rest.category in SELF_ASSESSED else (tax, ZERO)
            rest.net -= part.net
            rest.tax -= part.tax
            rest.self_assessed -= part.self_assessed
            yield part
        yield rest
