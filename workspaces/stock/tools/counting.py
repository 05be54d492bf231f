"""Moving stock between locations, and correcting it to what is really there."""

from datetime import date
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, Name
from services.tools.tool import Kind, tool
from workspaces.documents.arithmetic import convert
from workspaces.items.locations import find_location
from workspaces.items.models import Item
from workspaces.items.queries import lock_items, require_item_ids
from workspaces.items.schemas import Cost, Count, ItemRef, Units
from workspaces.stock.booking import NewMove
from workspaces.stock.reservations import NO_QUANTITY, StockLines, quantities_of
from workspaces.stock.revaluing import heap_at
from workspaces.stock.terms import MAX_LINES, MoveKind
from workspaces.stock.tools.before_counting import settle_invoiced_goods
from workspaces.stock.tools.movements import UNDO, Dated, Moved, existing_movement, make, new_movement


class TransferStock(Dated):
    lines: StockLines
    from_location: Line | None = Field(None, description="If not the default location.")
    to_location: Name


class CountLine(ItemRef):
    quantity: Count | None = Field(None, description="How many are there, reserved ones included.")
    write_off: Units | None = Field(None, description="Instead: how many were lost or spoiled.")
    write_down_to: Cost | None = Field(None, description="Lowers the value of each unit, at every location, to this.")
    unit_cost: Cost | None = Field(None, description="For any extra found. By default the average cost.")


class CountStock(Dated):
    lines: Annotated[list[CountLine], NO_QUANTITY] = Field(min_length=1, max_length=MAX_LINES)
    location: Line | None = None
    confirm: bool = Field(False, description="True if goods that are invoiced but not dispatched are in the count.")
    dispatch_invoiced: bool = Field(False, description="True if those goods have left: they are dispatched first.")


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo=UNDO,
    existing=existing_movement(MoveKind.TRANSFER),
    synonyms="move inventory between warehouses locations",
)
async def transfer_stock(ctx: Context, args: TransferStock) -> Moved:
    """Move available stock from one location to another. Its value does not change. getStock names the locations.

    Example: transferStock({"lines": [{"sku": "MUG-01", "quantity": 6}], "to_location": "Shop"})
    """
    source = await find_location(ctx.db, args.from_location, "from_location")
    target = await find_location(ctx.db, args.to_location, "to_location")
    if source.id == target.id:
        raise InvalidInput.at("to_location", f"The stock is at {source.name} already. Choose another location.")
    wanted, kind = await quantities_of(ctx.db, args.lines), MoveKind.TRANSFER
    moves = [
        NewMove(item_id, kind, location.id, sign * quantity)
        for item_id, quantity in wanted.items()
        for location, sign in ((source, -1), (target, 1))
    ]
    return await make(ctx, new_movement(ctx, kind, args), moves, await lock_items(ctx.db, wanted))


@tool(
    Permission.STOCK_ADJUST,
    Kind.FINALISE,
    undo=UNDO,
    existing=existing_movement(MoveKind.COUNT),
    everyday=220,
    synonyms="stocktake take inventory adjustment correct quantity damaged broken lost shrinkage write off",
)
async def count_stock(ctx: Context, args: CountStock) -> Moved:
    """Adjust stock (inventory): record a stocktake at one location, or write stock off or down. The difference is
    booked as a loss or gain, and items left out stay as they are. If fewer are there than are reserved, first use
    releaseStock. If some of the goods are invoiced but not dispatched, it asks first whether they have left.

    Example: countStock({"lines": [{"sku": "MUG-01", "quantity": 19}, {"sku": "TEA-02", "write_off": 1}]})
    """
    location = await find_location(ctx.db, args.location)
    ids = await require_item_ids(ctx.db, args.lines)
    movement = new_movement(ctx, MoveKind.COUNT, args)
    counted = [item_id for item_id, line in zip(ids, args.lines, strict=True) if line.quantity is not None]
    warnings = []
    if counted and (args.dispatch_invoiced or not args.confirm):
        warnings = await settle_invoiced_goods(ctx, counted, location, movement.date, dispatch=args.dispatch_invoiced)
    items = await lock_items(ctx.db, ids)
    moves = []
    for index, (item_id, line) in enumerate(zip(ids, args.lines, strict=True)):
        field = f"lines[{index}]"
        if item_id in ids[:index]:
            raise InvalidInput.at(
                f"{field}.quantity", f"{items[item_id].sku} is here twice. Give its total on one line."
            )
        moves += await _corrections(ctx, items[item_id], line, location.id, movement.date, field)
    moved = await make(ctx, movement, moves, items)
    moved.warnings += warnings
    return moved


async def _corrections(
    ctx: Context, item: Item, line: CountLine, location_id: UUID, day: date, field: str
) -> list[NewMove]:
    if line.quantity is not None and line.write_off:
        raise InvalidInput.at(
            f"{field}.write_off",
            "Give a counted quantity or a quantity to write off, but not both.",
            next_step="Give quantity or write_off.",
        )
    currency, heap, moves = ctx.workspace.currency, await heap_at(ctx.db, item.id, day), []
    if line.quantity is not None:
        difference = line.quantity - await _on_hand_then(ctx, item, location_id, day)
        cost = line.unit_cost if line.unit_cost is not None or heap.quantity else item.purchase_price
        if difference <= 0:
            value = None
        elif cost is not None:
            value = convert(difference, cost, currency)
        elif heap.quantity:
            value = heap.worth(difference, currency)
        else:
            raise InvalidInput.at(f"{field}.unit_cost", f"There were no {item.sku} to take a cost from. Give one.")
        moves.append(NewMove(item.id, MoveKind.COUNT, location_id, difference, value))
    if line.write_off:
        moves.append(NewMove(item.id, MoveKind.WRITE_OFF, location_id, -line.write_off))
    if line.write_down_to is not None:
        if convert(heap.quantity, line.write_down_to, currency) >= heap.value:
            raise InvalidInput.at(f"{field}.write_down_to", f"{item.sku} is not valued above this. Give a lower value.")
        moves.append(NewMove(item.id, MoveKind.WRITE_DOWN, location_id, ZERO, unit_cost=line.write_down_to))
    if not moves:
        raise InvalidInput.at(
            f"{field}.quantity",
            "Give the quantity counted, a quantity to write off, or a lower value for each unit.",
            next_step="Give quantity, write_off or write_down_to.",
        )
    return moves


async def _on_hand_then(ctx: Context, item: Item, location_id: UUID, day: date) -> Decimal:
    quantity: Decimal = await ctx.db.fetchval(
        """SELECT coalesce((SELECT on_hand FROM stock_levels WHERE item_id = $1 AND location_id = $2), 0)
                  - coalesce(sum(m.quantity), 0)
           FROM stock_moves m JOIN stock_movements v ON v.id = m.movement_id
           WHERE m.item_id = $1 AND m.location_id = $2 AND m.date > $3 AND NOT v.reversed""",
        item.id,
        location_id,
        day,
    )
    return quantity
