"""The only code that adds stock moves, and their entries in the journal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from uuid import UUID

from services.base.dates import show_day
from services.base.ids import new_id
from services.base.money import ZERO
from services.base.refusals import InvalidInput
from services.tools.context import Context
from workspaces.invoicing.goods import matching
from workspaces.items.models import Item
from workspaces.ledger import journal
from workspaces.ledger.journal import NewEntry, Posting
from workspaces.ledger.terms import SystemAccount
from workspaces.stock.costing import StockBalance
from workspaces.stock.locations import LevelChange, change_levels, set_first_levels
from workspaces.stock.models import Move, Movement
from workspaces.stock.order_hooks import orders_of
from workspaces.stock.revaluing import Booked, Revalued, postings_of, revalue
from workspaces.stock.terms import ACCOUNTS, BILLED, MoveKind

SOURCE = "stock_movement"
# For each item, its last position in the day, and how the reservation's invoice tracks it.
_PLACES = """
    WITH parts AS (
        SELECT item_id, tracking, sum(quantity)::text AS quantity FROM invoice_lines
        WHERE invoice_id = (SELECT invoice_id FROM reservations WHERE id = $3) AND quantity > 0 GROUP BY 1, 2
    ), shares AS (
        SELECT item_id AS id, jsonb_agg(jsonb_build_array(tracking, quantity)) AS shares FROM parts
        GROUP BY 1 HAVING count(tracking) > 0
    )
    SELECT id, (SELECT coalesce(max(position), 0) FROM stock_moves WHERE item_id = id AND date = $2), shares
    FROM unnest($1::uuid[]) id LEFT JOIN shares USING (id)"""


@dataclass(frozen=True, slots=True)
class NewMove:
    item_id: UUID
    kind: MoveKind
    location_id: UUID
    quantity: Decimal
    stated_value: Decimal | None = None
    unit_cost: Decimal | None = None
    order_line: int | None = None


async def book(ctx: Context, movement: Movement, moves: Sequence[NewMove], items: Mapping[UUID, Item]) -> list[Booked]:
    """Put the moves last in their day. Their items must be locked."""
    _require_past(ctx, movement.date)
    await ctx.db.add(movement)
    rows = await ctx.db.fetch(_PLACES, list(items), movement.date, movement.reservation_id)
    last, shares = ({row[0]: row[column] for row in rows} for column in (1, 2))
    shared = {"workspace_id": movement.workspace_id, "movement_id": movement.id, "date": movement.date}
    unvalued = dict.fromkeys(("value", "quantity_after", "value_after"), ZERO)
    await ctx.db.insert(
        Move,
        [
            shared
            | unvalued
            | asdict(move)
            | {"position": last[move.item_id] + n, "tracking_shares": shares[move.item_id]}
            for n, move in enumerate(moves, 1)
        ],
    )
    return (await take_effect(ctx, [movement], items))[0]


async def book_first_stock(ctx: Context, day: date, stock: Mapping[UUID, StockBalance]) -> dict[UUID, UUID]:
    """Opening stock for items that were just inserted with these totals, and so have no other moves to revalue.

    Each gets a movement of its own, so that it can be reversed alone. Gives those by item.
    """
    if not stock:
        return {}
    db, kind = ctx.db, MoveKind.OPENING
    _require_past(ctx, day)
    await journal.require_open(db, day)
    location_id = await set_first_levels(db, {item_id: heap.quantity for item_id, heap in stock.items()})
    movements = {item_id: new_id() for item_id in stock}
    shared = {"workspace_id": db.workspace_id, "kind": kind, "date": day}
    await db.insert(Movement, [shared | {"id": movement_id, "reversed": False} for movement_id in movements.values()])
    moves, entries = [], []
    for item_id, heap in stock.items():
        move = {"item_id": item_id, "position": 1, "movement_id": movements[item_id], "location_id": location_id}
        amounts = dict.fromkeys(("quantity", "quantity_after"), heap.quantity)
        moves.append(shared | move | amounts | dict.fromkeys(("stated_value", "value", "value_after"), heap.value))
        if heap.value:
            postings = [Posting(SystemAccount.STOCK, heap.value), Posting(ACCOUNTS[kind], -heap.value)]
            entries.append(NewEntry(day, f"Stock {kind.noun}", SOURCE, movements[item_id], postings))
    await db.insert(Move, moves)
    await journal.post_all(db, entries)
    return movements


def _require_past(ctx: Context, day: date) -> None:
    if day > ctx.workspace.today():
        raise InvalidInput.at("date", f"Stock cannot move in the future. Today is {show_day(ctx.workspace.today())}.")


async def take_effect(ctx: Context, movements: Sequence[Movement], items: Mapping[UUID, Item]) -> list[list[Booked]]:
    """Bring levels, values and the journal in line with movements that are new, or just reversed or restored.

    No two may share an item. Gives what each of them did.
    """
    await journal.require_open(ctx.db, min(movement.date for movement in movements))
    results = await revalue(ctx, movements, items)
    changes = [change for result in results for change in _level_changes(result)]
    # A transfer is a choice, so it leaves orders their goods. A loss or a mistake is a fact.
    is_transfer = movements[0].kind == MoveKind.TRANSFER and not movements[0].reversed
    if not is_transfer and any(change.on_hand < change.reserved and change.item.reserved for change in changes):
        await orders_of(ctx).take_back(ctx, changes)
    await change_levels(ctx, changes)
    await orders_of(ctx).offer(ctx, changes)
    await journal.post_all(ctx.db, [entry for result in results for entry in _entries(result)])
    for result in results:
        await _match_with_bills(ctx, result.movement, result.booked)
    return [result.booked for result in results]


def _level_changes(result: Revalued) -> Iterator[LevelChange]:
    sign = -1 if result.movement.reversed else 1
    for each in result.booked:
        # Outgoing first, so that a transfer is refused for what it takes rather than for what it adds.
        for step in sorted(each.steps, key=lambda step: sign * step.quantity > 0):
            held = sign * step.quantity if step.kind == MoveKind.DISPATCH else ZERO
            yield LevelChange(each.item, step.location_id, on_hand=sign * step.quantity, reserved=held)


def _entries(result: Revalued) -> Iterator[NewEntry]:
    movement = result.movement
    what = f"Stock {MoveKind(movement.kind).noun}{' reversed' if movement.reversed else ''}"
    for day, amounts in sorted(result.postings.items()):
        if postings := postings_of(amounts):
            memo = what if day == movement.date else f"Cost corrected: {what.lower()} of {movement.date}"
            yield NewEntry(day, memo, SOURCE, movement.id, postings)


async def _match_with_bills(ctx: Context, movement: Movement, booked: list[Booked]) -> None:
    if movement.kind in BILLED and movement.reversed:
        await matching.withdraw(ctx, {movement.id: movement.date})
    elif movement.kind in BILLED:
        for each in booked:
            for step in each.steps:
                value = step.stated_value or ZERO
                await matching.enter(
                    ctx, movement.id, each.item.id, movement.contact_id, step.date, step.quantity, value
                )
