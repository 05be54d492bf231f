from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlmodel import select

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.ids import new_id
from services.base.money import ZERO, exact_money, show_money
from services.base.refusals import Conflict, InvalidInput, NotFound
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Args, Day, Positive, Text, View
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable
from workspaces.documents.document import groups_of, insert_lines
from workspaces.documents.pricing import totals_of
from workspaces.documents.schemas import MAX_LINES
from workspaces.invoicing.approval import approve
from workspaces.invoicing.credit_state import credited_lines
from workspaces.invoicing.crediting import LineCredit, credit_groups, credit_lines, require_tax_left
from workspaces.invoicing.deposits.booking import credit_stored_nets, lock_orders
from workspaces.invoicing.deposits.deducting import charged_with_deposits, goods_alone
from workspaces.invoicing.document import InvoiceDocument, invoice_for, invoice_view, load_invoice
from workspaces.invoicing.drafting import provisional_number
from workspaces.invoicing.goods.hooks import bill_hooks
from workspaces.invoicing.models import INVOICE_KIND, Invoice, OpenItem
from workspaces.invoicing.origins import follow_credit
from workspaces.invoicing.plausibility import ask_if_dated_later
from workspaces.invoicing.schemas import InvoiceId, InvoiceView
from workspaces.invoicing.settling import (
    WRITE_OFF,
    allocate,
    live_allocations,
    locked_items,
    release,
    settleable,
    unused_credit,
)
from workspaces.invoicing.stock_hooks import release_unneeded_stock, warn_of_goods_still_out
from workspaces.invoicing.terms import Action, InvoiceType, Status
from workspaces.ledger.terms import Side


class CreditInvoice(Confirmable, InvoiceId):
    lines: list[LineCredit] = Field(default_factory=list, max_length=MAX_LINES, description="By default all of it.")
    date: Day | None = None
    reason: Text | None = Field(None, description="Printed on the credit note.")


class CreditNote(InvoiceView):
    invoice_amount_due: Decimal = Field(description="What is still due on the invoice that was credited.")


class ApplyCredit(InvoiceId):
    credit_id: UUID | None = Field(None, description="A credit note or payment. By default the oldest credit first.")
    amount: Annotated[Amount, Positive] | None = Field(None, description="By default as much as fits.")


class ReleaseCredit(Args):
    invoice_id: UUID
    credit_id: UUID = Field(description="The credit note or payment to take off it.")
    allocation_id: UUID | None = Field(None, description="If it was applied more than once, just this one.")


class CreditMoved(View):
    invoice_id: UUID
    amount: Decimal
    currency: str
    amount_due: Decimal


async def _existing(ctx: Context, args: CreditInvoice, note_id: UUID) -> CreditNote | None:
    note = await load_invoice(ctx.db, note_id)
    if note.header.credits_invoice_id != args.invoice_id:
        return None
    invoice = await ctx.load(Invoice, args.invoice_id, "invoice")
    return CreditNote(**dict(await invoice_view(ctx.db, ctx.workspace, note)), invoice_amount_due=invoice.amount_due)


@tool(
    Permission.INVOICES_APPROVE,
    Kind.FINALISE,
    undo="voidInvoice",
    existing=_existing,
    synonyms="credit note memo refund return partial overcharged",
)
async def credit_invoice(ctx: Context, args: CreditInvoice) -> CreditNote:
    """Issue an approved credit note for all or part of an approved invoice or bill, at that invoice's prices and
    rates. It lessens what is due; any more stays as the contact's credit, for applyCredit or refundPayment. The
    result is the credit note.

    Example: creditInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "lines": [{"line": 1,
    "quantity": 1}], "reason": "Returned damaged"})
    """
    await locked_items(ctx.db, [args.invoice_id])
    original = await invoice_for(ctx, args.invoice_id, Action.CREDIT)
    invoice = original.header
    await lock_orders(ctx.db, original.lines)
    prepaid = any(line.is_deduction for line in original.lines)
    if (invoice.total <= 0 and not prepaid) or invoice.kind.sign < 0:
        raise Conflict(
            f"The {invoice.label} charges nothing, so it cannot be credited. To cancel it, void it.",
            next_step="Use voidInvoice.",
        )
    if invoice.written_off:
        raise Conflict(
            f"The {invoice.label} has a write-off on it. Reverse that first.", next_step="Use writeOffInvoice."
        )
    day = args.date or max(ctx.workspace.today(), invoice.invoice_date)
    if day < invoice.invoice_date:
        raise InvalidInput.at(
            "date", f"A credit note cannot be dated before its invoice, {show_day(invoice.invoice_date)}."
        )
    earlier = await ctx.db.all(
        select(Invoice).where(Invoice.credits_invoice_id == invoice.id, Invoice.status != Status.VOID)
    )
    so_far = await credited_lines(ctx.db, invoice.id)
    wanted = args.lines or (goods_alone(original.lines, so_far) if prepaid else [])
    lines = credit_lines(original.lines, so_far, wanted, invoice.currency, invoice.kind.side)
    await credit_stored_nets(ctx.db, invoice, lines)
    earlier_groups = [group for note in earlier for group in groups_of(note)]
    charged = charged_with_deposits(original, so_far)
    groups = credit_groups(charged, earlier_groups, lines, invoice.currency)
    if any(line.tax_amount is not None for line in args.lines):
        require_tax_left(charged, [*earlier_groups, *groups], invoice.currency)
    totals = totals_of(groups, invoice.currency)
    left = totals_of(charged, invoice.currency)["total"] - sum(note.total for note in earlier)
    if not 0 < totals["total"] <= left:
        shown = show_money(left, invoice.currency)
        raise Conflict(
            f"The {invoice.label} has {shown} left to credit, and that comes to "
            f"{show_money(totals['total'], invoice.currency)}."
        )

    ask_if_dated_later(ctx, "credit note", day, invoice.invoice_date, confirmed=args.confirm)
    is_sale = invoice.kind.side is Side.SALES
    note = Invoice(
        **invoice.model_dump(include={"workspace_id", "contact_id", "currency", "exchange_rate", "prices_include_tax"}),
        **totals,
        id=(note_id := new_id()),
        type=InvoiceType.SALES_CREDIT_NOTE if is_sale else InvoiceType.PURCHASE_CREDIT_NOTE,
        status=Status.DRAFT,
        number=provisional_number(note_id),
        invoice_date=day,
        reference=invoice.number,
        notes=args.reason or None,
        credits_invoice_id=invoice.id,
    )
    document = InvoiceDocument(note, lines, original.contact)
    await ctx.db.add(note)
    await insert_lines(ctx.db, INVOICE_KIND, document.header, document.lines)
    assert invoice.parties is not None
    credit, _ = await approve(ctx, document, tax_registered=invoice.parties["company"]["tax_registered"])
    ctx.record(
        Effect("invoice.credited", invoice.id, f"credited {invoice.label} with {note.number}", party_id=note.contact_id)
    )
    charge = (await locked_items(ctx.db, [invoice.id]))[invoice.id]
    if amount := min(charge.remaining, note.total):
        await allocate(ctx, charge, credit, amount, day)
    if any(line.origin_id for line in original.lines):
        await follow_credit(ctx.db, document)
    view = await invoice_view(ctx.db, ctx.workspace, document)
    if not is_sale:
        view.warnings += await bill_hooks(ctx).credited(ctx, invoice.id, day)
    if is_sale and any(line.item_id for line in lines):
        await release_unneeded_stock(ctx, invoice.id)
        view.warnings += await warn_of_goods_still_out(ctx, original)
    return CreditNote(**dict(view), invoice_amount_due=charge.remaining)


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.FINALISE,
    undo="releaseCredit",
    synonyms="allocate offset use credit note overpayment prepayment deposit against invoice",
)
async def apply_credit(ctx: Context, args: ApplyCredit) -> CreditMoved:
    """Set a contact's unused credit, from credit notes or overpayments, against one of their approved invoices or
    bills. No money moves. examineContact shows what credit they have.

    Example: applyCredit({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    charge = await settleable(ctx, args.invoice_id)
    if charge.remaining <= 0:
        raise Conflict(f"Nothing is due on the {charge.label}.")
    credits = await unused_credit(ctx, charge.contact_id, charge.side, charge.currency, args.credit_id)
    possible = min(charge.remaining, -sum((credit.remaining for credit in credits), ZERO))
    amount = left = exact_money(args.amount or possible, charge.currency, "amount")
    if not 0 < amount <= possible:
        shown = show_money(possible, charge.currency)
        raise Conflict(f"{shown} of credit can be set against the {charge.label}.", next_step="See examineContact.")
    for credit in credits:
        if part := min(left, -credit.remaining):
            allocation = await allocate(ctx, charge, credit, part, ctx.workspace.today())
            left -= part
            summary = f"set {show_money(part, charge.currency)} of the {credit.label} against the {charge.label}"
            ctx.record(Effect(f"{credit.source}.applied", credit.id, summary, party_id=credit.contact_id))
            ctx.undo_with("releaseCredit", invoice_id=charge.id, credit_id=credit.id, allocation_id=allocation.id)
    return CreditMoved(invoice_id=charge.id, amount=amount, currency=charge.currency, amount_due=charge.remaining)


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.FINALISE,
    undo="applyCredit",
    synonyms="unallocate unapply remove allocation wrong invoice",
)
async def release_credit(ctx: Context, args: ReleaseCredit) -> CreditMoved:
    """Take a payment or credit note off an invoice that it was wrongly set against. The invoice is due again, and
    the amount becomes the contact's credit, for applyCredit. If the money never came, use reversePayment.

    Example: releaseCredit({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "credit_id":
    "0199c3a2-9d40-7a12-8e77-51c0b9f3d622"})
    """
    charge = await settleable(ctx, args.invoice_id)
    allocations = [
        allocation
        for allocation in await live_allocations(ctx.db, charge.id)
        if (allocation.charge_id, allocation.credit_id) == (charge.id, args.credit_id)
        and args.allocation_id in (None, allocation.id)
    ]
    credit = await ctx.db.get(OpenItem, args.credit_id)
    if not allocations or credit is None:
        raise NotFound(f"That is not set against the {charge.label}.", next_step="getInvoice lists what is.")
    if credit.source == WRITE_OFF:
        raise Conflict(
            "A write-off cannot become credit. To take it back, reverse it.",
            next_step="Use writeOffInvoice with reverse.",
        )
    for allocation in allocations:
        await release(ctx, allocation, ctx.workspace.today())
    amount = sum((allocation.amount for allocation in allocations), ZERO)
    summary = f"took {show_money(amount, charge.currency)} of the {credit.label} off the {charge.label}"
    ctx.record(Effect(f"{credit.source}.released", credit.id, summary, party_id=credit.contact_id))
    ctx.undo_with("applyCredit", invoice_id=charge.id, credit_id=credit.id, amount=amount)
    return CreditMoved(invoice_id=charge.id, amount=amount, currency=charge.currency, amount_due=charge.remaining)
