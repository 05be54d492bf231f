"""Booking a delivery, and choosing the lines that a caller's items stand for."""

import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.money import ZERO, plain
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.tools.context import Context
from workspaces.company.numbering import next_number
from workspaces.contacts.credit import Subject, require_not_on_stop
from workspaces.contacts.queries import read_contact
from workspaces.items.queries import item_ids
from workspaces.items.schemas import ItemRef, Units
from workspaces.orders.holding import LockedOrder, described, reservation_for_delivery
from workspaces.orders.invoice_source import follow_lines
from workspaces.orders.lines import save_states
from workspaces.orders.models import OrderDelivery, OrderDeliveryLine
from workspaces.orders.quantities import LineState, by_item, held_by, spread
from workspaces.orders.records import DELIVERY
from workspaces.orders.writing import note
from workspaces.stock.booking import NewMove
from workspaces.stock.models import Movement
from workspaces.stock.reservations import NO_QUANTITY
from workspaces.stock.terms import MAX_LINES, MoveKind
from workspaces.stock.tools.movements import Moved, make


class GoodsLine(ItemRef):
    quantity: Units
    line: int | None = Field(None, ge=1, description="Instead of an item: the order's line.")


GoodsLines = Annotated[list[GoodsLine], Field(min_length=1, max_length=MAX_LINES), NO_QUANTITY]


async def choose_lines(
    db: Transaction, lines: Sequence[LineState], room: Mapping[int, Decimal], given: Sequence[GoodsLine], state: str
) -> dict[int, Decimal]:
    """By line, within its room. An item that is on several lines fills them in turn. `state` names that room."""
    left, chosen = dict(room), dict.fromkeys(room, ZERO)
    wanted = list(enumerate(zip(given, await item_ids(db, given), strict=True)))
    # Those that name their line come first, so that the others do not take their room.
    for index, (want, item_id) in sorted(wanted, key=lambda each: each[1][0].line is None):
        if item_id is None and want.line is None:
            problem = "Say which item this is."
            raise InvalidInput.at(f"lines[{index}].sku", problem, next_step="Give sku, item_id or the order's line.")
        fitting = [
            line
            for line in lines
            if line.line in room and want.line in (None, line.line) and item_id in (None, line.item_id)
        ]
        if not fitting:
            raise InvalidInput.at(f"lines[{index}]", f"None of this is {state}.")
        if want.quantity > (most := sum((left[line.line] for line in fitting), ZERO)):
            problem = f"{plain(most):f} of {fitting[0].sku} are {state}, which is fewer than {want.quantity:f}."
            raise InvalidInput.at(f"lines[{index}].quantity", problem)
        quantity = want.quantity
        for line in fitting:
            part = min(quantity, left[line.line])
            left[line.line], chosen[line.line], quantity = (
                left[line.line] - part,
                chosen[line.line] + part,
                quantity - part,
            )
    return {number: plain(quantity) for number, quantity in chosen.items() if quantity}


async def deliver(
    ctx: Context,
    locked: LockedOrder,
    chosen: Mapping[int, Decimal],
    day: dt.date,
    reference: str | None = None,
    notes: str | None = None,
    *,
    confirmed: bool = False,
) -> tuple[OrderDelivery, Moved]:
    """`chosen` is by line, and within what is outstanding."""
    db, order, lines = ctx.db, locked.order, locked.lines
    if day < order.order_date:
        raise InvalidInput.at("date", f"This is before the order's own date, {show_day(order.order_date)}.")
    subject = Subject("sales_order", order.id, "deliver this order")
    require_not_on_stop(ctx, await read_contact(db, order.contact_id, hold=True), subject, confirmed=confirmed)
    units, held = by_item((lines[number - 1].item_id, n) for number, n in chosen.items()), held_by(lines)
    for item_id, quantity in units.items():
        if quantity > (there := held.get(item_id, ZERO)):
            raise Conflict(
                f"Only {plain(there):f} of {locked.items[item_id].sku} are in stock for the {order.label}, and the "
                "rest is on back-order. Deliver those, or first book in the goods that have arrived.",
                next_step="Leave lines out to deliver all that is reserved, or use receiveStock.",
            )
        held[item_id] -= quantity
    reservation_id, kind = await reservation_for_delivery(db, order, units), MoveKind.DISPATCH
    shared: dict[str, Any] = {
        "workspace_id": order.workspace_id,
        "contact_id": order.contact_id,
        "reservation_id": reservation_id,
    }
    movement = Movement(**shared, kind=kind, date=day)
    moves = [NewMove(item_id, kind, order.location_id, -quantity) for item_id, quantity in units.items()]
    moved = await make(ctx, movement, moves, {item_id: locked.items[item_id] for item_id in units}, undoable=False)
    sequence, number = await next_number(db, DELIVERY.series[0])
    delivery = OrderDelivery(
        **shared,
        sequence=sequence,
        number=number,
        order_id=order.id,
        movement_id=movement.id,
        date=day,
        delivery_address=order.delivery_address,
        reference=reference or None,
        notes=notes or None,
    )
    await db.insert(OrderDelivery, [delivery.model_dump()])
    key = {"workspace_id": order.workspace_id, "delivery_id": delivery.id, "returned": ZERO}
    await db.insert(
        OrderDeliveryLine,
        [key | {"line": n, "item_id": lines[n - 1].item_id, "quantity": quantity} for n, quantity in chosen.items()],
    )
    for n, quantity in chosen.items():
        lines[n - 1].delivered += quantity
    spread(lines, held, order.status)
    await save_states(db, order.id, lines)
    await follow_lines(db, order, lines)
    what = described(units, locked.items)
    note_delivery(ctx, delivery, "created", f"made {delivery.label} for {order.label}: {what}")
    note(ctx, order, "delivered", f"delivered {what} on {delivery.number}")
    ctx.undo_with("reverseDelivery", delivery_id=delivery.id)
    return delivery, moved


def note_delivery(ctx: Context, delivery: OrderDelivery, event: str, summary: str) -> None:
    """The warehouse reads these, so a summary holds no amount of money.

    A call is listed by its first effect, so this goes before those of its stock moves, which give their cost.
    """
    place = next((n for n, each in enumerate(ctx.effects) if each.event.startswith("stock.")), len(ctx.effects))
    ctx.effects.insert(place, Effect(f"delivery.{event}", delivery.id, summary, party_id=delivery.contact_id))


async def delivered_lines(db: Transaction, delivery_id: UUID) -> dict[int, Decimal]:
    """By the order's line, what the customer still has of this delivery."""
    query = "SELECT line, quantity - returned FROM order_delivery_lines WHERE delivery_id = $1 ORDER BY line"
    return dict(map(tuple, await db.fetch(query, delivery_id)))
