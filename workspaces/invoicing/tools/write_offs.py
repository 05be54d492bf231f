"""Giving up on what is due. A write-off is an open item set against the invoice, as a payment is."""

import datetime as dt
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlmodel import select

from services.audit.effects import Effect, Measure
from services.base.dates import show_day
from services.base.ids import new_id
from services.base.money import ZERO, exact_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Day, Line, Positive
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable
from workspaces.documents.arithmetic import share
from workspaces.invoicing.approval import debt_effect
from workspaces.invoicing.document import invoice_view, load_invoice
from workspaces.invoicing.models import Invoice, OpenItem, WriteOff
from workspaces.invoicing.plausibility import ask_if_dated_later
from workspaces.invoicing.schemas import InvoiceId, InvoiceState
from workspaces.invoicing.settling import INVOICE, WRITE_OFF, allocate, cancel, locked_items, settleable
from workspaces.ledger import journal
from workspaces.ledger.chart import load_chart
from workspaces.ledger.journal import Posting, Taxed
from workspaces.ledger.terms import Side, SystemAccount


class WriteOffInvoice(Confirmable, InvoiceId):
    amount: Annotated[Amount, Positive] | None = Field(None, description="With tax. By default all that is due.")
    date: Day | None = Field(None, description="By default today.")
    reason: Line | None = None
    account: Line | None = Field(None, description="By default bad debts, or purchases for a bill.")
    adjust_tax: bool = Field(False, description="True takes its share of the tax back in the return. Ask the user.")
    forgive: bool = Field(False, description="True lets the customer off, so their copy stops showing it as due.")
    reverse: bool = Field(False, description="True takes back its write-offs instead, as when they pay after all.")
    write_off_id: UUID | None = Field(None, description="With reverse: only this one.")


@tool(
    Permission.INVOICES_VOID,
    Kind.FINALISE,
    undo="writeOffInvoice",
    synonyms="bad debt uncollectable irrecoverable never pay small balance",
)
async def write_off_invoice(ctx: Context, args: WriteOffInvoice) -> InvoiceState:
    """Write off what will never be paid on an approved invoice or bill: a bad debt, or a few pence short. The sale
    stands, the loss is booked, and no mail is sent. If the invoice was wrong use creditInvoice instead.

    Example: writeOffInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "reason": "In liquidation"})
    """
    if args.write_off_id and not args.reverse:
        raise InvalidInput.at(
            "write_off_id",
            "A write-off is chosen only in order to reverse it.",
            next_step="This goes with reverse. Leave it out to write something off.",
        )
    if args.reverse and args.amount:
        raise InvalidInput.at("amount", "A write-off is reversed whole. Reverse it, then write off what is still lost.")
    charge = await settleable(ctx, args.invoice_id)
    await (_reverse if args.reverse else _write_off)(ctx, args, charge)
    what = "reversal of a write-off" if args.reverse else "write-off"
    ask_if_dated_later(ctx, what, args.date, charge.date, confirmed=args.confirm)
    document = await load_invoice(ctx.db, charge.id)
    return InvoiceState(**dict(await invoice_view(ctx.db, ctx.workspace, document, line_limit=len(document.lines))))


async def _write_off(ctx: Context, args: WriteOffInvoice, charge: OpenItem) -> None:
    if charge.remaining <= 0:
        raise Conflict(f"Nothing is due on the {charge.label}.")
    amount = exact_money(args.amount or charge.remaining, charge.currency, "amount")
    if amount > charge.remaining:
        due = show_money(charge.remaining, charge.currency)
        raise InvalidInput.at("amount", f"Only {due} is due on the {charge.label}.")
    day = args.date or max(ctx.workspace.today(), charge.date)
    if day < charge.date:
        raise InvalidInput.at("date", f"A write-off cannot be dated before its invoice, {show_day(charge.date)}.")
    invoice, side = await ctx.load(Invoice, charge.id, "invoice", lock=True), Side(charge.side)
    # At the invoice's own rate, so there is no exchange difference.
    base = share(charge.base_remaining, amount, charge.remaining, ctx.workspace.currency)
    taxes = await _tax_back(ctx, invoice, amount) if args.adjust_tax else []
    account: UUID | SystemAccount = SystemAccount.BAD_DEBTS if side is Side.SALES else SystemAccount.PURCHASES
    if args.account:
        account = (await load_chart(ctx.db)).for_line(args.account, "account").id
    loss = side.sign * base + sum((tax.output_tax - tax.input_tax for tax in taxes), ZERO)
    postings = [Posting(account, loss), Posting(side.control, -side.sign * base)]
    entry_id = await journal.post(ctx.db, day, f"Write-off of {invoice.label}", INVOICE, invoice.id, postings, taxes)
    item = OpenItem(
        **charge.model_dump(include={"workspace_id", "side", "contact_id", "currency"}),
        id=new_id(),
        source=WRITE_OFF,
        label=f"write-off of {invoice.label}",
        date=day,
        due_date=day,
        amount=-amount,
        base_amount=-base,
        remaining=-amount,
        base_remaining=-base,
    )
    await ctx.db.add(item)
    chosen = args.model_dump(include={"reason", "account", "adjust_tax", "forgive"})
    await ctx.db.add(
        WriteOff(workspace_id=item.workspace_id, id=item.id, invoice_id=invoice.id, entry_id=entry_id, **chosen)
    )
    invoice.written_off += amount
    await allocate(ctx, charge, item, amount, day)
    summary = f"wrote off {show_money(amount, charge.currency)} of {invoice.label}" + _because(args)
    ctx.record(Effect("invoice.written_off", invoice.id, summary, Measure.WRITTEN_OFF, base, charge.contact_id))
    ctx.undo_with("writeOffInvoice", invoice_id=invoice.id, reverse=True, write_off_id=item.id, date=day, confirm=True)


async def _reverse(ctx: Context, args: WriteOffInvoice, charge: OpenItem) -> None:
    made = await ctx.db.all(select(WriteOff).where(WriteOff.invoice_id == charge.id))
    items = await locked_items(ctx.db, [write_off.id for write_off in made])
    live = [each for each in made if not items[each.id].cancelled_on and args.write_off_id in (None, each.id)]
    if not live:
        raise Conflict(
            f"The {charge.label} has no such write-off to reverse.",
            next_step="getInvoice lists what is set against it.",
        )
    for write_off in live:
        item = items[write_off.id]
        day: dt.date = args.date or max(ctx.workspace.today(), item.date)
        await cancel(ctx, item, write_off.entry_id, day, f"Reversal of {item.label}")
        (await ctx.load(Invoice, charge.id, "invoice", lock=True)).written_off += item.amount
        summary = f"reversed the {item.label}, {show_money(-item.amount, item.currency)}" + _because(args)
        ctx.record(debt_effect("invoice.write_off_reversed", summary, charge, -item.base_amount))
        again = write_off.model_dump(include={"invoice_id", "reason", "account", "adjust_tax", "forgive"})
        ctx.undo_with("writeOffInvoice", amount=-item.amount, date=day, confirm=True, **again)


async def _tax_back(ctx: Context, invoice: Invoice, amount: Decimal) -> list[Taxed]:
    """The amount's share of the invoice's tax that credit notes and earlier write-offs have not taken back."""
    taken = await ctx.db.fetch(
        """SELECT entry_id, total AS amount FROM invoices WHERE credits_invoice_id = $1 AND status <> 'void'
           UNION ALL SELECT w.entry_id, -o.amount FROM write_offs w JOIN open_items o USING (id)
           WHERE w.invoice_id = $1 AND w.adjust_tax AND o.cancelled_on IS NULL""",
        invoice.id,
    )
    left = abs(invoice.total) - sum(row["amount"] for row in taken)
    lines = await journal.declared_tax(ctx.db, [invoice.entry_id, *(row["entry_id"] for row in taken)])
    declared = [line for line in lines if line["output_tax"] != line["input_tax"]]

    def part(whole: Decimal) -> Decimal:
        # More than is left can be due, if a credit note was set against another invoice.
        return share(whole, min(amount, left), left, ctx.workspace.currency)

    taxes = []
    for tax_type, category, rate, net, output_tax, input_tax in declared:
        kind = (invoice.kind.side, tax_type, category, rate)
        if ctx.workspace.country == "GB":
            # The UK's bad debt relief goes in box 4 on either side, and leaves the net figures alone.
            taxes.append(Taxed(*kind, ZERO, ZERO, part(output_tax - input_tax)))
        else:
            taxes.append(Taxed(*kind, -part(net), -part(output_tax), -part(input_tax)))
    return taxes


def _because(args: WriteOffInvoice) -> str:
    return f": {args.reason}" if args.reason else ""
