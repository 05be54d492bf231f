from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.messages import Message
from services.base.money import ZERO, exact_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.records import fields
from services.tools.context import Context, not_found
from services.tools.fields import Amount, Args, Day, Line, Positive
from services.tools.tool import Kind, NoUndo, tool
from services.tools.warnings import Confirmable, Doubt, ask_about
from workspaces.audit.history import HistoryItem, history_of
from workspaces.contacts.queries import surviving_id
from workspaces.invoicing.models import OpenItem
from workspaces.invoicing.plausibility import date_doubts
from workspaces.invoicing.settling import (
    account_holder,
    cancel,
    live_allocations,
    locked_items,
    require_alike,
    settleable,
)
from workspaces.ledger import journal
from workspaces.ledger.terms import Side
from workspaces.payments import records
from workspaces.payments.datasets import PAYMENTS
from workspaces.payments.models import Payment
from workspaces.payments.recording import PAYMENT, MoneyMoved, Payer, book
from workspaces.payments.views import PaymentSummary, PaymentView, payment_view
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage


class Share(Args):
    invoice_id: UUID
    amount: Annotated[Amount, Positive] | None = Field(None, description="By default as much as is due and left.")


class RecordPayment(MoneyMoved):
    invoice_id: UUID | None = None
    allocations: list[Share] = Field(default_factory=list, max_length=200, description="Several invoices, in order.")
    contact_id: UUID | None = Field(None, description="With no invoice: whose credit it becomes.")
    side: Side = Field(Side.SALES, description="With no invoice: sales for money received, purchase for money paid.")


class RefundPayment(MoneyMoved):
    credit_id: UUID = Field(description="The overpayment or credit note to refund.")


class PaymentId(Args):
    payment_id: UUID


class ReversePayment(Confirmable, PaymentId):
    reason: Line | None = None
    date: Day | None = Field(None, description="For a bounced payment, the day it bounced. By default its own date.")
    bounced: bool = Field(False, description="True if the bank took back a reconciled payment. Give date too.")


_BY_OPEN_ITEM = replace(
    records.PAYMENT, fields=[*records.PAYMENT.fields, fields.date("date", "Date", "o.date").sorted_as("o.date")]
)


class SearchPayments(ListArgs):
    query: Line | None = Field(None, description="Words from the contact's name or the reference, or an amount.")
    contact_id: UUID | None = None
    direction: Literal["in", "out"] | None = None
    unallocated: bool = Field(False, description="True finds only those with an amount left over as credit.")
    date_from: Day | None = None
    date_to: Day | None = None


class PaymentInFull(PaymentView):
    history: list[HistoryItem]


async def _existing(ctx: Context, args: MoneyMoved, payment_id: UUID) -> PaymentView | None:
    payment = await payment_view(ctx.db, payment_id)
    return payment if payment.is_refund == isinstance(args, RefundPayment) else None


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.FINALISE,
    undo="reversePayment",
    existing=_existing,
    everyday=60,
    synonyms="mark invoice paid pay bill settle customer supplier vendor receipt received deposit partial",
)
async def record_payment(ctx: Context, args: RecordPayment) -> PaymentView:
    """Mark an invoice or bill as paid: record money received from a customer, or paid to a supplier. It only books the
    payment: no money is moved. Give invoice_id, or allocations for several invoices of one contact. A part payment
    leaves the rest due, and an excess becomes the contact's credit, for applyCredit or refundPayment.

    Example: recordPayment({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "amount": 1440})
    """
    return await payment_view(ctx.db, await pay(ctx, args))


async def pay(ctx: Context, args: RecordPayment, deferred: list[Doubt] | None = None) -> UUID:
    if args.invoice_id and args.allocations:
        raise InvalidInput.at(
            "allocations",
            "Choose one invoice, or share the payment between several, but not both.",
            next_step="Give invoice_id or allocations, not both.",
        )
    shares = [Share(invoice_id=args.invoice_id)] if args.invoice_id else args.allocations
    if not shares:
        if args.contact_id is None:
            raise InvalidInput.at(
                "invoice_id",
                "Say what this pays: an invoice, several invoices, or a contact's account.",
                next_step="Give invoice_id, allocations, or else contact_id.",
            )
        contact = await account_holder(ctx.db, args.contact_id)
        payer = Payer(contact.contact_id, args.side, args.currency or contact.currency or ctx.workspace.currency)
        return await book(ctx, args, payer, [], deferred)
    if len({share.invoice_id for share in shares}) < len(shares):
        raise InvalidInput.at("allocations", "Name each invoice once.")
    await locked_items(ctx.db, [share.invoice_id for share in shares])
    items = [await settleable(ctx, share.invoice_id) for share in shares]
    for item in items:
        require_alike(items[0], item)
        if item.amount < 0:
            raise Conflict(
                f"The {item.label} is a credit, so it can be refunded or set against an invoice, but not paid.",
                next_step="Use refundPayment to pay it back, or applyCredit to use it.",
            )
    first = items[0]
    if await surviving_id(ctx.db, args.contact_id) not in (None, first.contact_id):
        raise InvalidInput.at(
            "contact_id", f"The {first.label} is another contact's.", next_step="Leave contact_id out."
        )
    targets = list(zip(items, _divide(args.amount, shares, items), strict=True))
    payer = Payer(first.contact_id, Side(first.side), first.currency)
    return await book(ctx, args, payer, targets, deferred)


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.FINALISE,
    undo="reversePayment",
    existing=_existing,
    synonyms="pay money back reimburse overpayment customer",
)
async def refund_payment(ctx: Context, args: RefundPayment) -> PaymentView:
    """Record a refund: unused credit that was paid back, to a customer or by a supplier. credit_id MUST be an
    overpayment or a credit note with enough left; examineContact lists them. To refund a paid invoice, use
    creditInvoice first.

    Example: refundPayment({"credit_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "amount": 59.5})
    """
    credit = (await locked_items(ctx.db, [args.credit_id])).get(args.credit_id)
    if credit is None:
        raise not_found("payment or approved credit note", args.credit_id)
    if args.amount > -credit.remaining:
        left = show_money(max(-credit.remaining, ZERO), credit.currency)
        raise Conflict(
            f"The {credit.label} has {left} of unused credit. To refund more, credit the invoice first.",
            next_step="Use creditInvoice.",
        )
    payer = Payer(credit.contact_id, Side(credit.side), credit.currency, is_refund=True)
    return await payment_view(ctx.db, await book(ctx, args, payer, [(credit, args.amount)]))


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.DESTROY,
    undo=NoUndo("A reversal is final. Record the payment again instead."),
    synonyms="undo delete cancel void bounced cheque check chargeback",
)
async def reverse_payment(ctx: Context, args: ReversePayment) -> PaymentView:
    """Take a payment or refund out of the books because it was a mistake or it bounced. Its invoices fall due again.
    If money was really paid back, use refundPayment instead.

    Example: reversePayment({"payment_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "reason": "Cheque bounced"})
    """
    payment = await ctx.load(Payment, args.payment_id, "payment")
    item = (await locked_items(ctx.db, [payment.id]))[payment.id]
    if item.cancelled_on:
        raise Conflict(f"The {item.label} has been reversed already.")
    charges = await locked_items(ctx.db, {a.charge_id for a in await live_allocations(ctx.db, item.id)} - {item.id})
    if refund := next((charge for charge in charges.values() if charge.source == PAYMENT), None):
        raise Conflict(
            f"Part of this was paid back by the {refund.label}. Reverse that first.", next_step=f"It is {refund.id}."
        )
    if not args.bounced:
        await journal.require_unreconciled(
            ctx.db,
            payment.entry_id,
            Message(
                "If the bank took the payment back, mark it as bounced and give the day on which that happened.",
                "Set bounced and date.",
            ),
        )
    elif args.date is None:
        raise InvalidInput.at("date", "Give the day on which the bank took it back.")
    if args.date and args.date != payment.date:
        doubts = date_doubts(ctx.workspace, f"reversal of the {item.label}", args.date)
        ask_about(ctx, doubts, confirmed=args.confirm, yes="Yes, reverse it")
    await cancel(ctx, item, payment.entry_id, args.date or payment.date, f"Reversal of {item.label}")
    # Taking back money received lowers the bank just as paying out does.
    measure = Measure.PAID_OUT if payment.direction == "in" else Measure.RECEIVED
    summary = f"reversed the {item.label}" + (f": {args.reason}" if args.reason else "")
    ctx.record(Effect("payment.reversed", item.id, summary, measure, abs(item.base_amount), item.contact_id))
    return await payment_view(ctx.db, payment.id)


@tool(Permission.PAYMENTS_READ, Kind.READ, synonyms="receipt refund allocation")
async def get_payment(ctx: Context, args: PaymentId) -> PaymentInFull:
    """Read a payment or refund, with the invoices that it settled and its history.

    Example: getPayment({"payment_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    view = await payment_view(ctx.db, args.payment_id)
    return PaymentInFull(**dict(view), history=await history_of(ctx, args.payment_id))


@tool(Permission.PAYMENTS_READ, Kind.READ, synonyms="receipts money received paid refunds history")
async def search_payments(ctx: Context, args: SearchPayments) -> ListPage[PaymentSummary]:
    """Find payments and refunds, latest date first. For what one settled use getPayment. Card spending with no bill
    is in queryData's bank_transactions.

    Example: searchPayments({"direction": "in", "date_from": "2027-01-01"})
    """
    # A payment and its open item have the same date and id. These filters have their indexes on the open item.
    listed = _BY_OPEN_ITEM if args.unallocated or args.contact_id else records.PAYMENT
    selection = await select_records(
        ctx,
        listed,
        args,
        ("contact_id", "eq", args.contact_id),
        ("direction", "eq", args.direction),
        ("date", "gte", args.date_from),
        ("date", "lte", args.date_to),
    )
    selection.search(args.query, PAYMENTS.searched)
    if args.unallocated:
        selection.where.add("o.remaining <> 0 AND o.source = 'payment'")
    return (await selection.find(PaymentSummary)).page(PaymentSummary)


def _divide(amount: Decimal, shares: list[Share], items: list[OpenItem]) -> list[Decimal]:
    """Stated amounts are kept. The rest of the payment goes to the other invoices in order."""
    left = amount - sum(share.amount or ZERO for share in shares)
    if left < 0:
        stated, paid = (show_money(each, items[0].currency) for each in (amount - left, amount))
        raise InvalidInput.at("allocations", f"These come to {stated}, which is more than the amount, {paid}.")
    parts = []
    for index, (share, item) in enumerate(zip(shares, items, strict=True)):
        field = f"allocations[{index}].amount"
        if share.amount is None:
            parts.append(min(left, item.remaining))
            left -= parts[-1]
        elif share.amount > item.remaining:
            raise InvalidInput.at(
                field, f"Only {show_money(item.remaining, item.currency)} is due on the {item.label}."
            )
        else:
            parts.append(exact_money(share.amount, item.currency, field))
    return parts
