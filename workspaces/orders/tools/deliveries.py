"""Picking and delivering. The warehouse uses these, so nothing here gives a price, also not in a refusal."""

from uuid import UUID

from pydantic import Field

from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, Line, Text
from services.tools.tool import Kind, NoUndo, tool
from services.tools.warnings import Confirmable
from workspaces.orders.delivering import GoodsLines, choose_lines, deliver, delivered_lines, note_delivery
from workspaces.orders.holding import LockedOrder, lock_order
from workspaces.orders.models import OrderDelivery
from workspaces.orders.quantities import by_item, held_by
from workspaces.orders.reading import delivery_view, pick_list
from workspaces.orders.schemas import DeliveryId, DeliveryView, PickList, SalesOrderId
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE
from workspaces.orders.writing import note, settle
from workspaces.stock.models import Reservation
from workspaces.stock.tools.movements import turn_movements


class DeliverSalesOrder(Confirmable, SalesOrderId):
    lines: GoodsLines | None = Field(None, description="By default all that is reserved for it.")
    date: Day | None = Field(None, description="When the goods left. By default today.")
    reference: Line | None = Field(None, description="Such as the carrier and the tracking number.")
    notes: Text | None = Field(None, description="Printed on the delivery note.")


@tool(Permission.STOCK_READ, Kind.READ, synonyms="picking packing slip warehouse sales order")
async def get_pick_list(ctx: Context, args: SalesOrderId) -> PickList:
    """Read what to pick for a sales order and where it goes, without prices. Next comes deliverSalesOrder.

    Example: getPickList({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await pick_list(ctx, args.order_id)


@tool(Permission.STOCK_READ, Kind.READ, synonyms="shipment delivery note packing slip")
async def get_delivery(ctx: Context, args: DeliveryId) -> DeliveryView:
    """Read one delivery of a sales order, with what has been returned of it.

    Example: getDelivery({"delivery_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await delivery_view(ctx, args.delivery_id)


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo="reverseDelivery",
    synonyms="ship despatch dispatch fulfil fulfill customer SO part backorder shipment",
)
async def deliver_sales_order(ctx: Context, args: DeliverSalesOrder) -> DeliveryView:
    """Deliver the goods that are reserved for a confirmed sales order, all or some. They leave stock, their cost is
    booked, and the rest stays on the order. This makes no invoice: for that use invoiceSalesOrder.

    Example: deliverSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "lines": [{"sku": "MUG-01",
    "quantity": 5}]})
    """
    locked = await lock_order(ctx, args.order_id)
    order, lines = locked.order, locked.lines
    SALES_ORDER_LIFECYCLE.require(order, "delivered")
    if args.lines:
        room = {line.line: line.outstanding(order.status) for line in lines if line.stocked}
        chosen = await choose_lines(ctx.db, lines, room, args.lines, f"left to deliver on the {order.label}")
    elif not (chosen := {line.line: line.reserved for line in lines if line.reserved}):
        if not any(line.back_ordered for line in lines):
            raise Conflict(f"The {order.label} has no stocked goods to deliver.", next_step="Use invoiceSalesOrder.")
        raise Conflict(
            f"All that is left of the {order.label} is on back-order. Goods are reserved for it as they arrive.",
            next_step="Book them in with receiveStock.",
        )
    delivery, moved = await deliver(
        ctx, locked, chosen, args.date or ctx.workspace.today(), args.reference, args.notes, confirmed=args.confirm
    )
    return await delivery_view(ctx, delivery.id, moved.warnings)


@tool(
    Permission.STOCK_MOVE,
    Kind.DESTROY,
    undo=NoUndo("Deliver the order again instead."),
    synonyms="cancel undo shipment mistake",
)
async def reverse_delivery(ctx: Context, args: DeliveryId) -> DeliveryView:
    """Take back a delivery that was entered by mistake, on its own date. Its goods are reserved for the order again.
    If the goods did leave and came back, use returnDelivery.

    Example: reverseDelivery({"delivery_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    delivery, locked = await lock_delivery(ctx, args.delivery_id)
    order, lines = locked.order, locked.lines
    if await ctx.db.fetchval("SELECT true FROM order_returns WHERE delivery_id = $1 LIMIT 1", delivery.id):
        raise Conflict(f"Some of the {delivery.label} has been returned. Undo that return first.")
    if (await ctx.load(Reservation, delivery.reservation_id, "reservation")).location_id != order.location_id:
        raise Conflict(f"The {order.label} has since moved to another location. Move it back first, or book a return.")
    [moved] = await turn_movements(ctx, [delivery.movement_id], reverse=True, for_origin=True)
    quantities = await delivered_lines(ctx.db, delivery.id)
    for number, quantity in quantities.items():
        lines[number - 1].delivered -= quantity
    delivery.reversed = True
    back = [(lines[number - 1].item_id, quantity) for number, quantity in quantities.items()]
    await settle(ctx, locked, by_item([*held_by(lines).items(), *back]))
    note_delivery(ctx, delivery, "reversed", f"reversed {delivery.label}")
    note(ctx, order, "updated", f"reversed {delivery.label} of {order.label}")
    warnings = moved.warnings
    if any(lines[n - 1].approved - lines[n - 1].credited > lines[n - 1].kept for n in quantities):
        warnings.append("These goods have been invoiced, so the invoice now waits for them.")
    return await delivery_view(ctx, delivery.id, warnings)


async def lock_delivery(ctx: Context, delivery_id: UUID) -> tuple[OrderDelivery, LockedOrder]:
    """A delivery changes only under the lock of its order."""
    locked = await lock_order(ctx, (await ctx.load(OrderDelivery, delivery_id, "delivery")).order_id)
    delivery = await ctx.load(OrderDelivery, delivery_id, "delivery")
    if delivery.reversed:
        raise Conflict(f"The {delivery.label} has been reversed.")
    return delivery, locked
