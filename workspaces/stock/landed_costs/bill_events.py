"""What becomes of landed costs when a bill is approved, credited or voided."""

from collections.abc import Sequence
from datetime import date
from uuid import UUID

from sqlmodel import col, select

from services.base.messages import Message
from services.base.money import show_money
from services.tools.context import Context
from workspaces.invoicing.models import Invoice
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import SystemAccount
from workspaces.stock.landed_costs.bills import Expenses, attach, costs_on, detach, expenses_left, share_bill, total_of
from workspaces.stock.landed_costs.goods import value_goods
from workspaces.stock.landed_costs.models import LandedCost
from workspaces.stock.landed_costs.views import described, record_effect

_MOST_NAMED = 5


async def after_bill_approved(ctx: Context, bill: Invoice) -> list[str]:
    """Clear an accrual that is surely for this bill, and point out those that may be."""
    awaiting = select(LandedCost).where(col(LandedCost.invoice_id).is_(None), ~col(LandedCost.reversed))
    theirs = (col(LandedCost.contact_id) == bill.contact_id) | col(LandedCost.contact_id).is_(None)
    costs = await ctx.db.all(awaiting.where(theirs).order_by(col(LandedCost.id)).with_for_update(key_share=True))
    if not costs or not total_of(left := await expenses_left(ctx.db, bill.id)):
        return []
    accrual = (await load_chart(ctx.db)).used_for(SystemAccount.GOODS_NOT_BILLED).id, ()
    # Either the bill was put on the accrual's account, or it is all expense and from the supplier who was named.
    offered: Expenses = {accrual: left[accrual]} if accrual in left else left
    same = [cost for cost in costs if cost.amount == total_of(offered) and (cost.contact_id or accrual in left)]
    if len(same) == 1 and min(offered.values()) > 0 and total_of(offered) <= total_of(left):
        await attach(ctx, same[0], bill, offered)
        record_effect(ctx, same[0], "billed", f"set the {bill.label} against")
        return [f"This bill clears the {described(ctx, same[0])}, so that amount is not an expense."]
    likely = [
        cost for cost in costs if cost.contact_id or accrual in left or cost.amount in (*left.values(), total_of(left))
    ]
    return [
        Message(
            f"The {described(ctx, cost)} awaits its bill. If this is that bill, choose it on the landed cost, or the "
            "amount is booked twice.",
            f"Use updateLandedCost on {cost.id} with this invoice_id.",
        )
        for cost in likely[:_MOST_NAMED]
    ]


async def after_credit(ctx: Context, bill_id: UUID, day: date) -> list[str]:
    """A credit note of the bill was approved or voided. Goods never cost more freight than is left on the bill."""
    warnings = []
    for cost in await share_bill(ctx.db, bill_id, day):
        await value_goods(ctx, cost)
        record_effect(ctx, cost, "updated", "corrected")
        now = show_money(cost.in_goods, ctx.workspace.currency)
        warnings.append(f"The {described(ctx, cost)} came from this bill. Its goods now bear {now} of it.")
    return warnings


async def after_voids(ctx: Context, voided: Sequence[tuple[Invoice, date]]) -> list[str]:
    """The goods keep their cost and wait for another bill, as they do when their own bill is voided."""
    days = {document.id: day for document, day in voided}
    warnings: list[str] = []
    for cost in await costs_on(ctx.db, list(days)):
        assert cost.invoice_id is not None
        await detach(ctx.db, cost, days[cost.invoice_id])
        if not cost.reversed:
            record_effect(ctx, cost, "updated", "took the voided bill off")
            warnings.append(
                Message(
                    f"The {described(ctx, cost)} stays in its goods, and awaits another bill. If none will come, "
                    "reverse the landed cost.",
                    f"Use reverseLandedCost on {cost.id}.",
                )
            )
    for note, day in voided:
        if note.credits_invoice_id:
            await ctx.load(Invoice, note.credits_invoice_id, "bill", lock=True)
            warnings += await after_credit(ctx, note.credits_invoice_id, day)
    return warnings
