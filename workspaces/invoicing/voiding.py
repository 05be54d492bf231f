"""Voiding invoices, in as many statements for many as for one."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple
from uuid import UUID

from sqlmodel import col, select

from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.tools.context import Context
from workspaces.invoicing.approval import debt_effect
from workspaces.invoicing.deposits.booking import require_voidable
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.goods.hooks import bill_hooks
from workspaces.invoicing.goods.matching import withdraw
from workspaces.invoicing.models import Invoice, OpenItem
from workspaces.invoicing.origins import follow_credit, release_origins
from workspaces.invoicing.settling import Cancellation, allocations_of, cancel_all, locked_items
from workspaces.invoicing.stock_hooks import release_unneeded_stock
from workspaces.invoicing.terms import LIFECYCLE, Action, Status
from workspaces.ledger.journal import Reversal
from workspaces.ledger.terms import Side
from workspaces.mail.deliveries import withdraw_mail

VOIDED = "It was voided before the email went out."


class Voiding(NamedTuple):
    document: InvoiceDocument
    item: OpenItem
    day: date
    reason: str | None = None


async def refusals_to_void(db: Transaction, items: Collection[OpenItem]) -> dict[UUID, Conflict]:
    """Why some of these invoices cannot be voided, by their ids. Their contacts' accounts must be locked."""
    by_id = {item.id: item for item in items}
    pairs = [
        (by_id[item_id], each.charge_id if each.credit_id == item_id else each.credit_id)
        for item_id, allocations in (await allocations_of(db, by_id)).items()
        for each in allocations
        if each.released_on is None
    ]
    others, refusals = await locked_items(db, {other_id for _, other_id in pairs}) if pairs else {}, {}
    for item, other_id in pairs:
        # A credit note simply comes off the invoices that it was set against. Money that has moved does not.
        if item.id not in refusals and (item.amount > 0 or others[other_id].source != item.source):
            refusals[item.id] = Conflict(
                f"The {item.label} cannot be voided while the {others[other_id].label} is set against it. Credit it "
                "instead, or first take that back.",
                next_step="Use creditInvoice, or first reversePayment, releaseCredit or writeOffInvoice.",
            )
    credits = "SELECT credits_invoice_id, number FROM invoices WHERE credits_invoice_id = ANY ($1) AND status <> 'void'"
    for item_id, number in await db.fetch(credits, list(by_id)):
        credited = f"The {by_id[item_id].label} has been credited by {number}. Void that first, or credit the rest."
        refusals.setdefault(item_id, Conflict(credited))
    return refusals


async def void_all(ctx: Context, voidings: Sequence[Voiding]) -> list[str]:
    """The invoices must be locked, and none may be among `refusals_to_void`. Gives warnings."""
    cancellations = []
    for document, item, day, _ in voidings:
        assert document.header.entry_id is not None
        cancellations.append(Cancellation(item, Reversal(document.header.entry_id, day, f"Void of {item.label}")))
    await cancel_all(ctx, cancellations)
    days = {each.item.id: each.day for each in voidings}
    for each in voidings:
        LIFECYCLE.advance(each.document.header, Action.VOID)
    await ctx.db.update([each.document.header for each in voidings], "status")
    # A receipt locks its order before its items, and so must this.
    for each in voidings:
        await release_origins(ctx.db, each.document)
        await require_voidable(ctx.db, each.document)
        await follow_credit(ctx.db, each.document)
    await withdraw(ctx, days)
    await release_unneeded_stock(ctx, *days, undoable=False)
    await withdraw_mail(ctx.db, list(days), VOIDED)
    for document, item, _, reason in voidings:
        summary = f"voided {document.described}" + (f": {reason}" if reason else "")
        ctx.record(debt_effect("invoice.voided", summary, item, -item.base_amount))
    bills = [(each.document.header, each.day) for each in voidings if each.item.side == Side.PURCHASE]
    return await bill_hooks(ctx).voided(ctx, bills) if bills else []


async def void_imported(ctx: Context, ids: list[UUID]) -> list[UUID]:
    """Void those that can be, each on its own date, and say which they were."""
    items = await locked_items(ctx.db, ids)
    query = select(Invoice).where(col(Invoice.id).in_(ids), Invoice.status == Status.APPROVED).order_by(col(Invoice.id))
    invoices = await ctx.db.all(query.with_for_update(key_share=True))
    refused = await refusals_to_void(ctx.db, items.values())
    # Their lines are not needed, since none bills a quote or an order.
    going = [
        Voiding(InvoiceDocument(each, [], None), items[each.id], each.invoice_date)
        for each in invoices
        if each.id not in refused
    ]
    if going:
        await void_all(ctx, going)
    return [each.item.id for each in going]
