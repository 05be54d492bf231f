"""Making and reversing a movement, with all that follows from it: its order or reservation, effects and result."""

import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field
from sqlmodel import col, select

from services.audit.effects import Effect, Measure
from services.base.dates import show_day
from services.base.money import ZERO, plain, round_money, show_money
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Args, Day, Line, View
from services.tools.spelling import renamed
from services.tools.tool import Existing, Kind, tool
from workspaces.items.models import Item
from workspaces.items.queries import lock_items
from workspaces.purchasing.models import PurchaseOrder
from workspaces.purchasing.orders import note_receipt
from workspaces.stock.booking import NewMove, book, take_effect
from workspaces.stock.landed_costs.goods import require_no_landed_costs
from workspaces.stock.models import Movement
from workspaces.stock.order_hooks import lock_own_reservation
from workspaces.stock.reservations import note_movement
from workspaces.stock.revaluing import Booked
from workspaces.stock.terms import ADJUSTING, MoveKind

UNDO = "undoStockMovement"
_EVENTS = {
    MoveKind.OPENING: "received",
    MoveKind.RECEIPT: "received",
    MoveKind.SUPPLIER_RETURN: "sent_back",
    MoveKind.DISPATCH: "dispatched",
    MoveKind.CUSTOMER_RETURN: "returned",
    MoveKind.TRANSFER: "transferred",
    MoveKind.COUNT: "counted",
}


class Dated(Args):
    date: Day | None = Field(None, description="By default today.")
    note: Annotated[Line | None, renamed("note", to="notes")] = None


class MovementId(Args):
    movement_id: UUID


class UndoMovement(MovementId):
    restore: bool = False


class MovedItem(View):
    item_id: UUID
    sku: str
    quantity: Decimal = Field(description="The change, negative for fewer. For a transfer, how many moved.")
    value: Decimal
    on_hand: Decimal
    available: Decimal


class Moved(View):
    movement_id: UUID
    kind: MoveKind
    date: dt.date
    currency: str
    cost: Decimal = Field(description="What the goods cost. For a count, the loss less any gain.")
    lines: list[MovedItem]
    warnings: list[str]


def new_movement(ctx: Context, kind: MoveKind, args: Dated, **links: Any) -> Movement:
    day = args.date or ctx.workspace.today()
    return Movement(workspace_id=ctx.workspace.id, kind=kind, date=day, note=args.note or None, **links)


async def make(
    ctx: Context, movement: Movement, moves: Sequence[NewMove], items: Mapping[UUID, Item], *, undoable: bool = True
) -> Moved:
    """Any order or reservation must be locked, and then the items."""
    booked = await book(ctx, movement, moves, items)
    if undoable:
        ctx.undo_with(UNDO, movement_id=movement.id)
    return await _conclude(ctx, movement, booked)


def existing_movement(*kinds: MoveKind) -> Existing:
    """For a tool that makes movements of these kinds."""

    async def read(ctx: Context, _: Args, movement_id: UUID) -> Moved | None:
        movement = await ctx.load(Movement, movement_id, "stock movement")
        if movement.kind not in kinds:
            return None
        rows = await ctx.db.fetch(
            """SELECT i.id AS item_id, i.sku, m.quantity, m.value, i.on_hand,
                      trim_scale(i.on_hand - i.reserved) AS available
               FROM (SELECT item_id, sum(value) AS value,
                            trim_scale(coalesce(sum(quantity) FILTER (WHERE kind <> $2 OR quantity > 0), 0)) AS quantity
                     FROM stock_moves WHERE movement_id = $1 GROUP BY 1) m
               JOIN items i ON i.id = m.item_id ORDER BY i.sku""",
            movement_id,
            MoveKind.TRANSFER,
        )
        warnings = [f"This {MoveKind(movement.kind).noun} has been reversed."] if movement.reversed else []
        return _moved(movement, [MovedItem(**row) for row in rows], ctx.workspace.currency, warnings)

    return read


@tool(Permission.STOCK_MOVE, Kind.DESTROY, undo=UNDO, synonyms="undo cancel inventory mistake")
async def reverse_stock_movement(ctx: Context, args: MovementId) -> Moved:
    """Take back a receipt, dispatch, return, transfer or count that was entered by mistake, on its own date.

    Example: reverseStockMovement({"movement_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _turn(ctx, args.movement_id, reverse=True)


@tool(Permission.STOCK_MOVE, Kind.DESTROY, undo=UNDO, internal=True)
async def undo_stock_movement(ctx: Context, args: UndoMovement) -> Moved:
    """Reverse a movement on its own date and at its own value, or restore one that was reversed.

    Example: undoStockMovement({"movement_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _turn(ctx, args.movement_id, reverse=not args.restore)


async def _turn(ctx: Context, movement_id: UUID, *, reverse: bool) -> Moved:
    [moved] = await turn_movements(ctx, [movement_id], reverse=reverse)
    ctx.undo_with(UNDO, movement_id=movement_id, restore=reverse)
    return moved


async def turn_movements(ctx: Context, ids: Sequence[UUID], *, reverse: bool, for_origin: bool = False) -> list[Moved]:
    """Reverse or restore movements, no two of which share an item. `for_origin` is for a sales order's own."""
    query = select(Movement).where(col(Movement.id).in_(ids)).order_by(col(Movement.id))
    movements = await ctx.db.all(query.with_for_update(key_share=True))
    if missing := set(ids) - {movement.id for movement in movements}:
        raise not_found("stock movement", min(missing))
    for movement in movements:
        if movement.kind in ADJUSTING:
            ctx.require(Permission.STOCK_ADJUST, "reverse a count or opening stock")
        if movement.reversed == reverse:
            raise Conflict(f"That {MoveKind(movement.kind).noun} is {'already' if reverse else 'not'} reversed.")
        if reverse and movement.kind == MoveKind.RECEIPT:
            await require_no_landed_costs(ctx.db, movement)
        if movement.order_id:
            await ctx.load(PurchaseOrder, movement.order_id, "purchase order", lock=True)
        if movement.reservation_id and not for_origin:
            await lock_own_reservation(ctx, movement.reservation_id)
    rows = await ctx.db.fetch("SELECT item_id FROM stock_moves WHERE movement_id = ANY ($1)", ids)
    items = await lock_items(ctx.db, (row["item_id"] for row in rows))
    for movement in movements:
        movement.reversed = reverse
    done = await take_effect(ctx, movements, items)
    return [await _conclude(ctx, movement, booked) for movement, booked in zip(movements, done, strict=True)]


async def _conclude(ctx: Context, movement: Movement, booked: list[Booked]) -> Moved:
    kind, currency, sign = MoveKind(movement.kind), ctx.workspace.currency, -1 if movement.reversed else 1
    if movement.order_id:
        received = [(each.item.id, s.order_line, sign * s.quantity) for each in booked for s in each.steps]
        await note_receipt(ctx, movement.order_id, received)
    lines = []
    for each in booked:
        item = each.item
        quantity = sum((s.quantity for s in each.steps if kind is not MoveKind.TRANSFER or s.quantity > 0), ZERO)
        line = MovedItem(
            item_id=item.id,
            sku=item.sku,
            quantity=plain(sign * quantity + ZERO),
            value=round_money(sum(each.values, ZERO), currency),
            on_hand=item.on_hand,
            available=plain(item.on_hand - item.reserved),
        )
        lines.append(line)
        ctx.record(_effect(movement, each, line, currency))
    if movement.reservation_id:
        await note_movement(ctx, movement.reservation_id, kind, {line.item_id: line.quantity for line in lines})
    return _moved(movement, lines, currency, [warning for each in booked for warning in _warnings(each)])


def _moved(movement: Movement, lines: list[MovedItem], currency: str, warnings: list[str]) -> Moved:
    kind, value = MoveKind(movement.kind), sum((line.value for line in lines), ZERO)
    return Moved(
        movement_id=movement.id,
        kind=kind,
        date=movement.date,
        currency=currency,
        cost=round_money(-value if kind is MoveKind.COUNT else abs(value), currency),
        lines=lines,
        warnings=warnings,
    )


def _effect(movement: Movement, booked: Booked, line: MovedItem, currency: str) -> Effect:
    kind = MoveKind(movement.kind)
    what = f"{kind.noun} of {line.sku} on {movement.date}: {line.quantity:+f}"
    if kind is not MoveKind.TRANSFER:
        what += f", {show_money(line.value, currency)}"
    event, verb = ("move_reversed", "reversed") if movement.reversed else (_EVENTS[kind], "booked")
    if kind not in ADJUSTING:
        return Effect(f"stock.{event}", line.item_id, f"{verb} the {what}", party_id=movement.contact_id)
    # A gain does not offset a loss.
    size = sum((abs(value) for value in booked.values), ZERO)
    return Effect(f"stock.{event}", line.item_id, f"{verb} the {what}", Measure.STOCK_ADJUSTED, size)


def _warnings(booked: Booked) -> list[str]:
    sku, warnings = booked.item.sku, []
    if booked.later_moves_revalued:
        warnings.append(f"The cost of {booked.later_moves_revalued} later move(s) of {sku} was corrected.")
    if booked.counted_later_on:
        warnings.append(
            f"{sku} was counted since, on {show_day(booked.counted_later_on)}. If that included these, count again."
        )
    return warnings
