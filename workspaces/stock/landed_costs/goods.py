"""Putting a landed cost into the value of its receipts, and of all that has become of their goods since."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from uuid import UUID

from sqlmodel import col, select

from services.base.dates import show_day
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.tools.context import Context, not_found
from workspaces.documents.arithmetic import share_out
from workspaces.items.queries import lock_items
from workspaces.ledger import journal
from workspaces.ledger.journal import NewEntry
from workspaces.stock.landed_costs.models import SOURCE, DeferredValue, LandedCost, LandedShare, ShareBy
from workspaces.stock.models import Movement
from workspaces.stock.revaluing import Day, postings_of, revalue
from workspaces.stock.terms import MoveKind

_ADD = """
    UPDATE stock_moves m SET landed_cost = nullif(coalesce(landed_cost, 0) + change, 0)
    FROM unnest($2::int[], $3::uuid[], $4::numeric[]) given (place, item, change)
    WHERE m.movement_id = $1 AND (m.position, m.item_id) = (place, item)"""


async def lock_receipts(db: Transaction, ids: Sequence[UUID]) -> Sequence[Movement]:
    query = select(Movement).where(col(Movement.id).in_(ids)).order_by(col(Movement.id))
    receipts = await db.all(query.with_for_update(key_share=True))
    if missing := set(ids) - {receipt.id for receipt in receipts}:
        raise not_found("stock movement", min(missing))
    for receipt in receipts:
        which = f"The {MoveKind(receipt.kind).noun} of {show_day(receipt.date)}"
        if receipt.kind != MoveKind.RECEIPT:
            raise Conflict(f"{which} is not a receipt from a supplier, so it cannot have a landed cost.")
        if receipt.reversed:
            raise Conflict(f"{which} has been reversed, so it cannot have a landed cost.")
    return receipts


async def add_shares(db: Transaction, cost: LandedCost, receipts: Sequence[Movement]) -> None:
    """One for each line of the receipts, with no amount yet."""
    weight = "stated_value" if cost.share_by == ShareBy.VALUE else "quantity"
    moves = await db.fetch(
        f"""SELECT movement_id, item_id, date, position, {weight} AS weight FROM stock_moves
            WHERE movement_id = ANY ($1) ORDER BY date, movement_id, position, item_id""",
        [receipt.id for receipt in receipts],
    )
    if not any(move["weight"] for move in moves):
        raise InvalidInput.at("share_by", "These goods cost nothing, so share the amount by quantity.")
    owner = {"workspace_id": cost.workspace_id, "landed_cost_id": cost.id, "amount": Decimal(0)}
    await db.insert(LandedShare, [owner | dict(move) | {"line": line} for line, move in enumerate(moves, 1)])


async def shares_of(db: Transaction, cost: LandedCost) -> Sequence[LandedShare]:
    return await db.all(
        select(LandedShare).where(LandedShare.landed_cost_id == cost.id).order_by(col(LandedShare.line))
    )


async def value_goods(ctx: Context, cost: LandedCost) -> None:
    """Bring its shares to what it now comes to, and value the later moves again. The landed cost must be locked."""
    db, shares = ctx.db, await shares_of(ctx.db, cost)
    due = share_out(cost.in_goods, [each.weight for each in shares], ctx.workspace.currency)
    changes: dict[UUID, list[tuple[int, UUID, Decimal]]] = defaultdict(list)
    for each, amount in zip(shares, due, strict=True):
        if amount != each.amount:
            changes[each.movement_id].append((each.position, each.item_id, amount - each.amount))
            each.amount = amount
    if not changes:
        return
    receipts = await lock_receipts(db, list(changes))
    items = await lock_items(db, (each.item_id for each in shares))
    # A period that has been reopened does not get the reversal of what was posted after it.
    earliest = await journal.first_open_day(db, cost.date)
    days: dict[date, Day] = defaultdict(lambda: defaultdict(Decimal))
    deferred: dict[tuple[UUID, date], Decimal] = defaultdict(Decimal)
    # One at a time, since two receipts may hold the same item.
    for receipt in receipts:
        await db.execute(_ADD, receipt.id, *zip(*changes[receipt.id], strict=True))
        [result] = await revalue(ctx, [receipt], items, cost_only=True)
        for day, amounts in result.postings.items():
            for key, amount in amounts.items():
                days[max(day, earliest)][key] += amount
        for booked in result.booked:
            for day, amount in booked.changes_by_day.items():
                deferred[booked.item.id, day] += amount
    memo = "Landed cost reversed" if cost.reversed else "Landed cost of goods"
    entries = (NewEntry(day, memo, SOURCE, cost.id, postings_of(amounts)) for day, amounts in sorted(days.items()))
    await journal.post_all(db, [entry for entry in entries if entry.postings])
    await db.add(
        *(
            DeferredValue(workspace_id=cost.workspace_id, item_id=item_id, date=day, posted_on=earliest, amount=amount)
            for (item_id, day), amount in deferred.items()
            if amount and day < earliest
        )
    )


async def require_no_landed_costs(db: Transaction, receipt: Movement) -> None:
    """Before a receipt is reversed. The freight may still be owed, so it is not dropped unasked."""
    if cost := await db.fetchrow(
        """SELECT c.id, c.description FROM landed_cost_shares s JOIN landed_costs c ON c.id = s.landed_cost_id
           WHERE s.movement_id = $1 AND NOT c.reversed LIMIT 1""",
        receipt.id,
    ):
        raise Conflict(
            f"That receipt has a landed cost, {cost['description']!r}. Reverse the landed cost first.",
            next_step=f"Use reverseLandedCost on {cost['id']}.",
        )
