"""Goods that a customer sends back."""

from collections.abc import Mapping
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.messages import Message
from services.base.money import ZERO
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Args, Day, Line
from services.tools.tool import Kind, NoUndo, tool
from workspaces.invoicing.sources import InvoiceRef
from workspaces.items.locations import find_location
from workspaces.orders.crediting import Charge, charges_for, credit, lower_drafts
from workspaces.orders.delivering import GoodsLines, choose_lines, delivered_lines, note_delivery
from workspaces.orders.holding import LockedOrder, described
from workspaces.orders.lines import load_states
from workspaces.orders.models import OrderDelivery, ReturnedLine
from workspaces.orders.quantities import by_item
from workspaces.orders.reading import delivery_view
from workspaces.orders.schemas import DeliveryId, DeliveryView
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE
from workspaces.orders.tools.deliveries import lock_delivery
from workspaces.orders.writing import note, settle
from workspaces.stock.booking import NewMove
from workspaces.stock.models import Movement
from workspaces.stock.terms import MoveKind
from workspaces.stock.tools.movements import make, turn_movements

_KEPT_SO_FAR = """SELECT l.line, sum(l.quantity - l.returned) FROM order_deliveries d
                  JOIN order_delivery_lines l ON l.delivery_id = d.id
                  WHERE d.order_id = $1 AND d.sequence <= $2 AND NOT d.reversed GROUP BY 1"""
_ON_DELIVERY = """UPDATE order_delivery_lines l SET returned = returned + n
                  FROM unnest($2::int[], $3::numeric[]) given (number, n) WHERE delivery_id = $1 AND line = number"""
_ON_RESERVATION = """UPDATE reservation_lines SET returned_invoiced = coalesce(returned_invoiced, 0) + n
                     FROM unnest($2::uuid[], $3::numeric[]) given (item, n)
                     WHERE reservation_id = $1 AND item_id = item"""


class ReturnDelivery(DeliveryId):
    lines: GoodsLines | None = Field(None, description="By default all that the customer still has of it.")
    deliver_again: bool = Field(description="True if they are to get these goods again. False if they do without.")
    credit: bool | None = Field(
        None, description="By default what was invoiced is credited, if your role may. False leaves invoices alone."
    )
    date: Day | None = Field(None, description="When they came back. By default today.")
    reason: Line | None = Field(None, description="Printed on the credit note.")
    location: Line | None = Field(None, description="Where they are put, if not at the order's location.")


class Returned(DeliveryView):
    credit_notes: list[InvoiceRef]


class UndoReturn(Args):
    movement_id: UUID


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo="undoDeliveryReturn",
    varies_by_role=True,
    synonyms="customer sent back goods RMA faulty replace exchange sales order",
)
async def return_delivery(ctx: Context, args: ReturnDelivery) -> Returned:
    """Take back goods of a sales order's delivery, at the cost that they left at. If they were invoiced, this also
    issues the credit note, or lowers the draft invoice. Replacements are invoiced when they are delivered.

    Example: returnDelivery({"delivery_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "lines": [{"sku": "MUG-01",
    "quantity": 2}], "deliver_again": false})
    """
    delivery, locked = await lock_delivery(ctx, args.delivery_id)
    db, order, day = ctx.db, locked.order, args.date or ctx.workspace.today()
    if args.deliver_again:
        SALES_ORDER_LIFECYCLE.require(order, "delivered again")
    if day < delivery.date:
        raise InvalidInput.at("date", f"This is before the goods left, on {show_day(delivery.date)}.")
    room = await delivered_lines(db, delivery.id)
    if args.lines:
        chosen = await choose_lines(db, locked.lines, room, args.lines, f"with the customer from the {delivery.label}")
    elif not (chosen := {number: quantity for number, quantity in room.items() if quantity}):
        raise Conflict(f"All of the {delivery.label} has been returned already.")
    kept = dict(map(tuple, await db.fetch(_KEPT_SO_FAR, order.id, delivery.sequence)))
    charges = await charges_for(db, order.id, {n: (kept[n] - quantity, kept[n]) for n, quantity in chosen.items()})
    drafts, approved = ([each for each in charges if each.is_draft is is_draft] for is_draft in (True, False))
    warnings: list[str] = []
    lowers = _may(ctx, args, drafts, Permission.INVOICES_DRAFT, warnings)
    credits = _may(ctx, args, approved, Permission.INVOICES_APPROVE, warnings)
    if lowers:
        await lower_drafts(ctx, drafts)

    kind = MoveKind.CUSTOMER_RETURN
    movement = Movement(
        **delivery.model_dump(include={"workspace_id", "contact_id", "reservation_id"}),
        kind=kind,
        date=day,
        note=args.reason or None,
    )
    invoiced = {
        n: sum((each.taken for each in (approved if lowers else charges) if each.order_line == n), ZERO) for n in chosen
    }
    await _count(ctx, delivery, locked, chosen, invoiced, deliver_again=args.deliver_again)
    units = by_item((locked.lines[number - 1].item_id, quantity) for number, quantity in chosen.items())
    place = (await find_location(db, args.location)).id if args.location else order.location_id
    moves = [NewMove(item_id, kind, place, quantity) for item_id, quantity in units.items()]
    moved = await make(ctx, movement, moves, {item_id: locked.items[item_id] for item_id in units}, undoable=False)
    key = {"workspace_id": order.workspace_id, "movement_id": movement.id, "delivery_id": delivery.id}
    await db.insert(
        ReturnedLine,
        [
            key | {"line": n, "quantity": quantity, "invoiced": invoiced[n], "deliver_again": args.deliver_again}
            for n, quantity in chosen.items()
        ],
    )
    what = described(units, locked.items) + (", to be delivered again" if args.deliver_again else "")
    note_delivery(ctx, delivery, "returned", f"took a return on {delivery.label}: {what}")
    note(ctx, order, "returned", f"took a return on {order.label}: {what}")
    ctx.undo_with("undoDeliveryReturn", movement_id=movement.id)
    notes = await credit(ctx, approved, day, args.reason) if credits else []
    view = await delivery_view(ctx, delivery.id, [*moved.warnings, *warnings])
    return Returned(**dict(view), credit_notes=notes)


@tool(Permission.STOCK_MOVE, Kind.DESTROY, undo=NoUndo("Book the return again instead."), internal=True)
async def undo_delivery_return(ctx: Context, args: UndoReturn) -> DeliveryView:
    """Reverse a return on its own date.

    Example: undoDeliveryReturn({"movement_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    find = "SELECT delivery_id FROM order_returns WHERE movement_id = $1 LIMIT 1"
    if (delivery_id := await ctx.db.fetchval(find, args.movement_id)) is None:
        raise not_found("return", args.movement_id)
    delivery, locked = await lock_delivery(ctx, delivery_id)
    rows = await ctx.db.fetch("DELETE FROM order_returns WHERE movement_id = $1 RETURNING *", args.movement_id)
    if not rows:
        raise Conflict("That return has been reversed already.")
    again = rows[0]["deliver_again"]
    for row in rows if again else ():
        line = locked.lines[row["line"] - 1]
        if line.ordered - line.delivered + line.replaced < row["quantity"]:
            raise Conflict("Those goods have since been delivered again. Undo that delivery first.")
    quantities, invoiced = ({row["line"]: -row[name] for row in rows} for name in ("quantity", "invoiced"))
    await _count(ctx, delivery, locked, quantities, invoiced, deliver_again=again)
    [moved] = await turn_movements(ctx, [args.movement_id], reverse=True, for_origin=True)
    note_delivery(ctx, delivery, "return_reversed", f"reversed a return on {delivery.label}")
    return await delivery_view(ctx, delivery.id, moved.warnings)


def _may(ctx: Context, args: ReturnDelivery, charges: list[Charge], needs: Permission, warnings: list[str]) -> bool:
    """The warehouse can take goods back without seeing an invoice. The order then shows that a credit is due."""
    if not charges or args.credit is False:
        return False
    if args.credit or ctx.caller.may(needs):
        ctx.require(needs, "credit returned goods")
        return True
    warnings.append(
        Message(
            "These goods are on an invoice that your role may not change. Ask someone in finance to credit them.",
            "They can use creditSalesOrder, or updateInvoice for a draft.",
        )
    )
    return False


async def _count(
    ctx: Context,
    delivery: OrderDelivery,
    locked: LockedOrder,
    quantities: Mapping[int, Decimal],
    invoiced: Mapping[int, Decimal],
    *,
    deliver_again: bool,
) -> None:
    """Add returned units, by line, to all that counts them. It comes before the move, whose goods it may wait for."""
    lines = locked.lines = await load_states(ctx.db, locked.order.id)
    for number, quantity in quantities.items():
        line = lines[number - 1]
        line.returned += quantity
        line.replaced += quantity if deliver_again else ZERO
        line.returned_invoiced += invoiced[number]
    await ctx.db.execute(_ON_DELIVERY, delivery.id, list(quantities), list(quantities.values()))
    if units := by_item((lines[number - 1].item_id, quantity) for number, quantity in invoiced.items()):
        await ctx.db.execute(_ON_RESERVATION, delivery.reservation_id, list(units), list(units.values()))
    await settle(ctx, locked)
