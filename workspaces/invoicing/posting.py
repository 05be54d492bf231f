"""The journal entry of an invoice, a bill or a credit note."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from services.base.money import ZERO
from services.tools.context import Context
from workspaces.documents.arithmetic import PricedLine, TaxGroup, convert, group_key, share, share_out, tax_groups
from workspaces.documents.document import groups_of
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.models import Invoice
from workspaces.ledger.journal import Posting, Taxed, declared_tax
from workspaces.ledger.taxes import unreclaimable_types
from workspaces.ledger.terms import SELF_ASSESSED, Side, SystemAccount
from workspaces.ledger.tracking import TrackingKey, grouping_key


class Entry(NamedTuple):
    postings: list[Posting]
    taxes: list[Taxed]
    # By line number and in the document's currency: the line's net, with any tax that is not reclaimed.
    amounts: dict[int, Decimal]


async def entry_for(ctx: Context, document: InvoiceDocument, base_total: Decimal, *, tax_registered: bool) -> Entry:
    invoice, base = document.header, ctx.workspace.currency
    side, sign, rate = invoice.kind.side, invoice.kind.sign, invoice.exchange_rate or Decimal(1)
    groups = list(_by_tax_type(document))
    if tax_registered:
        unreclaimed = await _unreclaimed_types(ctx, invoice, groups)
    else:
        # Such a business declares nothing. It only bears the tax that its suppliers charge.
        unreclaimed = {group.tax_type for group in groups if group.tax}
    amounts = _line_amounts(document, [group for group in groups if group.tax_type in unreclaimed])
    usual = SystemAccount.SALES if side is Side.SALES else SystemAccount.PURCHASES
    by_account: dict[tuple[UUID | SystemAccount, TrackingKey], Decimal] = defaultdict(Decimal)
    for line in document.lines:
        by_account[line.account_id or usual, grouping_key(line.tracking)] += amounts[line.line]
    booked = {account: convert(amount, rate, base) for account, amount in by_account.items()}

    taxes, rest, exchange = [], base_total, ZERO
    for group, tax in zip(groups, _tax_in_base(invoice, groups, base), strict=True) if tax_registered else ():
        net, assessed = convert(group.net, rate, base), convert(group.self_assessed, rate, base)
        if group.tax_type in unreclaimed:
            output_tax, input_tax = assessed, ZERO
            rest += assessed
        else:
            output_tax, input_tax = (tax, ZERO) if side is Side.SALES else (assessed, tax + assessed)
            # The supplier is owed the tax at our exchange rate, and it is reclaimed at theirs.
            owed = convert(group.tax, rate, base)
            rest, exchange = rest - owed, exchange + owed - tax
        kind = (side, group.tax_type or "", group.category or "", group.rate)
        taxes.append(Taxed(*kind, sign * net, sign * output_tax, sign * input_tax))
    # Parts rounded one by one can miss the rounded whole by a unit or two. The largest takes it up.
    booked[max(booked, key=lambda account: abs(booked[account]))] += rest - sum(booked.values())
    debit = side.sign * sign
    postings = [
        Posting(account, -debit * amount, tracking=dict(key) or None) for (account, key), amount in booked.items()
    ]
    postings.append(Posting(SystemAccount.EXCHANGE, -debit * exchange))
    return Entry([Posting(side.control, debit * base_total), *postings], taxes, amounts)


async def _unreclaimed_types(ctx: Context, invoice: Invoice, groups: Sequence[TaxGroup]) -> Collection[str | None]:
    if invoice.kind.side is Side.SALES or not any(group.tax or group.self_assessed for group in groups):
        return ()
    if invoice.credits_invoice_id is None:
        return (await unreclaimable_types(ctx.db, ctx.workspace.country)).keys()
    # A credit gives back input tax only where its bill reclaimed some, whatever the tax type has become since.
    bill = await ctx.load(Invoice, invoice.credits_invoice_id, "bill")
    await _credit_stated_base_tax(ctx, bill, invoice)
    reclaimed = {line["tax_type"] for line in await declared_tax(ctx.db, [bill.entry_id]) if line["input_tax"]}
    return {group.tax_type for group in groups} - reclaimed


async def _credit_stated_base_tax(ctx: Context, bill: Invoice, note: Invoice) -> None:
    """Credits take back the tax at the supplier's exchange rate too, and together exactly what was stated."""
    if bill.stated_base_tax is not None and bill.tax_total:
        [(tax, base_tax)] = await ctx.db.fetch(
            """SELECT coalesce(sum(tax_total), 0), coalesce(sum(stated_base_tax), 0) FROM invoices
               WHERE credits_invoice_id = $1 AND id <> $2 AND status <> 'void'""",
            bill.id,
            note.id,
        )
        so_far = share(bill.stated_base_tax, tax + note.tax_total, bill.tax_total, ctx.workspace.currency)
        note.stated_base_tax = so_far - base_tax


def _tax_in_base(invoice: Invoice, groups: Sequence[TaxGroup], base: str) -> list[Decimal]:
    if invoice.stated_base_tax is not None and invoice.tax_total:
        return share_out(invoice.stated_base_tax, [group.tax for group in groups], base)
    return [convert(group.tax, invoice.exchange_rate or Decimal(1), base) for group in groups]


def _line_amounts(document: InvoiceDocument, unreclaimed: Sequence[TaxGroup]) -> dict[int, Decimal]:
    amounts = {line.line: line.net for line in document.lines}
    for group in unreclaimed:
        lines = [line for line in document.lines if (line.tax_type, group_key(line)) == (group.tax_type, group.key)]
        taxes = [_own_tax(line, document.header.currency) for line in lines]
        # The group's tax was rounded once, or stated by the supplier. Its largest line takes up the difference.
        taxes[taxes.index(max(taxes, key=abs))] += group.tax + group.self_assessed - sum(taxes)
        for line, tax in zip(lines, taxes, strict=True):
            amounts[line.line] += tax
    return amounts


def _own_tax(line: PricedLine, currency: str) -> Decimal:
    if line.gross is not None and line.charged_rate:
        return line.gross - line.net
    return share(line.net, line.tax_rate or ZERO, Decimal(100), currency)


def _by_tax_type(document: InvoiceDocument) -> Iterator[TaxGroup]:
    """Types of one category and rate are taxed together, but a return keeps them apart, so their tax is shared out."""
    currency = document.header.currency
    for rest in groups_of(document.header):
        nets: dict[str | None, Decimal] = defaultdict(Decimal)
        for line in document.lines:
            if group_key(line) == rest.key:
                nets[line.tax_type] += line.net
        # The largest takes up the rounding, and any difference in the tax that a supplier stated.
        *others, rest.tax_type = sorted(nets, key=lambda tax_type: abs(nets[tax_type]))
        for tax_type in others:
            part = TaxGroup(tax_type, *rest.key, nets[tax_type])
            tax = share(part.net, rest.rate, Decimal(100), currency)
            own = [line for line in document.lines if (line.tax_type, group_key(line)) == (tax_type, rest.key)]
            if rest.category not in SELF_ASSESSED and any(line.tax_amount is not None for line in own):
                tax = tax_groups(own, currency)[0].tax
            part.tax, part.self_assessed = (ZERO, tax) if rest.category in SELF_ASSESSED else (tax, ZERO)
            rest.net -= part.net
            rest.tax -= part.tax
            rest.self_assessed -= part.self_assessed
            yield part
        yield rest
