"""Moving a landed cost out of its bill's expense. Whatever changes that locks the bill first."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlmodel import col, select

from services.base.money import ZERO, show_money
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.tools.context import Context
from workspaces.documents.arithmetic import share_out
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.ledger import journal
from workspaces.ledger.chart import load_chart
from workspaces.ledger.journal import Posting
from workspaces.ledger.terms import AccountType, SystemAccount
from workspaces.ledger.tracking import TrackingKey, grouping_key
from workspaces.stock.landed_costs.models import SOURCE, LandedCost, LandedExpense

# By account and tracking, in the workspace's currency.
Expenses = dict[tuple[UUID, TrackingKey], Decimal]

# A line may also be put straight on the accrual's account. The lots are the part of that account that is for goods.
_EXPENSES = f"""
    WITH documents AS (
        SELECT id, entry_id FROM invoices WHERE id = $1
        UNION ALL SELECT id, entry_id FROM invoices WHERE credits_invoice_id = $1 AND status <> 'void'
    )
    SELECT l.account_id, CASE WHEN a.type = '{AccountType.EXPENSE}' THEN l.tracking END, l.amount
    FROM documents d JOIN journal_lines l ON l.entry_id = d.entry_id JOIN accounts a ON a.id = l.account_id
    WHERE a.type = '{AccountType.EXPENSE}' OR a.use = '{SystemAccount.GOODS_NOT_BILLED}'
    UNION ALL SELECT (SELECT id FROM accounts WHERE use = '{SystemAccount.GOODS_NOT_BILLED}'), NULL, g.value
    FROM documents d JOIN goods_lots g ON g.source_id = d.id"""


async def lock_bill(ctx: Context, invoice_id: UUID) -> Invoice:
    bill = await ctx.load(Invoice, invoice_id, "bill", lock=True)
    if bill.kind is not InvoiceType.PURCHASE_INVOICE:
        raise InvalidInput.at("invoice_id", f"The {bill.label} is not a supplier's bill.")
    if bill.status == Status.DRAFT:
        raise Conflict(f"The {bill.label} is a draft. Approve it first.", next_step="Use approveInvoice.")
    if bill.status == Status.VOID:
        raise Conflict(f"The {bill.label} is void. Choose another bill.")
    return bill


async def costs_on(db: Transaction, bill_ids: Sequence[UUID]) -> Sequence[LandedCost]:
    """Locked, and the oldest first."""
    query = select(LandedCost).where(col(LandedCost.invoice_id).in_(bill_ids)).order_by(col(LandedCost.id))
    return await db.all(query.with_for_update(key_share=True))


async def _parts_of(db: Transaction, costs: Sequence[LandedCost]) -> Sequence[LandedExpense]:
    mine = col(LandedExpense.landed_cost_id).in_([cost.id for cost in costs])
    return await db.all(select(LandedExpense).where(mine).order_by(col(LandedExpense.id)))


async def _expenses_of(db: Transaction, bill_id: UUID) -> Expenses:
    """What the bill booked, less its credit notes."""
    expenses: Expenses = defaultdict(Decimal)
    for account_id, tracking, amount in await db.fetch(_EXPENSES, bill_id):
        expenses[account_id, grouping_key(tracking)] += amount
    return expenses


async def expenses_left(db: Transaction, bill_id: UUID) -> Expenses:
    """What is not yet in the cost of any goods. A discount on another account is negative."""
    left = await _expenses_of(db, bill_id)
    for account_id, tracking, taken in await db.fetch(
        """SELECT e.account_id, e.tracking, e.taken FROM landed_costs c
           JOIN landed_cost_expenses e ON e.landed_cost_id = c.id WHERE c.invoice_id = $1""",
        bill_id,
    ):
        left[account_id, grouping_key(tracking)] -= taken
    return {key: amount for key, amount in sorted(left.items()) if amount}


def total_of(expenses: Expenses) -> Decimal:
    return max(sum(expenses.values(), ZERO), ZERO)


async def choose_expenses(ctx: Context, bill: Invoice, amount: Decimal | None, account: str | None) -> Expenses:
    """Where the amount is to come from. With no amount, all that is left."""
    chart, base = await load_chart(ctx.db), ctx.workspace.currency
    left = await expenses_left(ctx.db, bill.id)
    wanted = chart.named(account, "account", or_archived=True) if account else None
    open_to = {key: value for key, value in left.items() if value > 0 and (not wanted or key[0] == wanted.id)}
    most = min(total_of(left), total_of(open_to))
    where = f" on {wanted.name}" if wanted else ""
    if not most:
        raise Conflict(f"The {bill.label} has no expense{where} that is not in the cost of goods already.")
    if (amount := amount or most) > most:
        raise InvalidInput.at(
            "amount",
            f"The {bill.label} has only {show_money(most, base)} of expense{where} left to put into the cost of "
            "goods. Tax that you reclaim does not count.",
        )
    accounts: dict[UUID, Decimal] = defaultdict(Decimal)
    for (account_id, _), value in open_to.items():
        accounts[account_id] += value
    if len(accounts) > 1 and amount != most:
        exact = [account_id for account_id, value in accounts.items() if value == amount]
        if len(exact) != 1:
            names = ", ".join(sorted(f"{chart.by_id[each].code} {chart.by_id[each].name}" for each in accounts))
            raise InvalidInput.at("account", f"Say which account of the {bill.label} this comes out of: {names}.")
        open_to = {key: value for key, value in open_to.items() if key[0] == exact[0]}
    return dict(zip(open_to, share_out(amount, list(open_to.values()), base), strict=True))


async def attach(ctx: Context, cost: LandedCost, bill: Invoice, chosen: Expenses) -> None:
    """For a landed cost that has no bill. Its amount becomes that of what was chosen."""
    cost.invoice_id, cost.contact_id, cost.amount = bill.id, bill.contact_id, total_of(chosen)
    cost.billed_on = await journal.first_open_day(ctx.db, bill.invoice_date)
    owner: dict[str, Any] = {"workspace_id": cost.workspace_id, "landed_cost_id": cost.id}
    parts = [
        LandedExpense(**owner, account_id=account_id, tracking=dict(key) or None, amount=amount)
        for (account_id, key), amount in chosen.items()
        if amount
    ]
    await ctx.db.add(*parts)
    await _take(ctx.db, cost, [(part, part.amount) for part in parts], cost.billed_on)


async def detach(db: Transaction, cost: LandedCost, day: date = date.min) -> None:
    """Give the bill its expense back, so that the landed cost is an accrual again."""
    parts = await _parts_of(db, [cost])
    await _take(db, cost, [(part, ZERO) for part in parts], day)
    await db.execute("DELETE FROM landed_cost_expenses WHERE landed_cost_id = $1", cost.id)
    cost.invoice_id, cost.billed_on, cost.credited = None, None, ZERO


async def share_bill(db: Transaction, bill_id: UUID, day: date = date.min) -> list[LandedCost]:
    """Let its landed costs take what the bill still has, the oldest first. Gives those whose credited part changed."""
    if not (costs := await costs_on(db, [bill_id])):
        return []
    left, parts, changed = await _expenses_of(db, bill_id), await _parts_of(db, costs), []
    for cost in costs:
        due = []
        for part in (part for part in parts if part.landed_cost_id == cost.id):
            key = part.account_id, grouping_key(part.tracking)
            amount = ZERO if cost.reversed else max(min(part.amount, left[key], total_of(left)), ZERO)
            left[key] -= amount
            due.append((part, amount))
        await _take(db, cost, due, day)
        if not cost.reversed and (credited := cost.amount - sum(amount for _, amount in due)) != cost.credited:
            cost.credited = credited
            changed.append(cost)
    return changed


async def require_room(ctx: Context, cost: LandedCost, bill: Invoice) -> None:
    """Before a reversed landed cost is restored: another may have taken its part of the bill meanwhile."""
    left = await expenses_left(ctx.db, bill.id)
    parts = await _parts_of(ctx.db, [cost])
    room = sum(min(part.amount, left.get((part.account_id, grouping_key(part.tracking)), ZERO)) for part in parts)
    if min(room, total_of(left)) < cost.amount - cost.credited:
        raise Conflict(f"The {bill.label} has since been credited, or put into the cost of other goods.")


async def _take(db: Transaction, cost: LandedCost, due: Sequence[tuple[LandedExpense, Decimal]], day: date) -> None:
    postings = [Posting(part.account_id, part.taken - amount, tracking=part.tracking) for part, amount in due]
    for part, amount in due:
        part.taken = amount
    if any(posting.amount for posting in postings):
        moved = -sum((posting.amount for posting in postings), ZERO)
        memo = "Landed cost taken from its bill" if moved > 0 else "Landed cost given back to its bill"
        on = await journal.first_open_day(db, max(day, cost.billed_on or day))
        await journal.post(db, on, memo, SOURCE, cost.id, [Posting(SystemAccount.GOODS_NOT_BILLED, moved), *postings])


async def only_account_of(db: Transaction, cost: LandedCost) -> str | None:
    """The account of its bill that it takes from, unless there are several."""
    accounts = {part.account_id for part in await _parts_of(db, [cost])}
    return str(accounts.pop()) if len(accounts) == 1 else None
