"""An invoice's goods that are on an order leave only by that order's deliveries, so they cannot leave twice."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from uuid import UUID

from services.base.messages import Message
from services.base.money import ZERO
from services.db.transaction import Row, Transaction
from services.tools.context import Context
from workspaces.orders.delivering import deliver
from workspaces.orders.holding import described, lock_order
from workspaces.orders.quantities import Units, by_item
from workspaces.stock.order_hooks import OrderedGoods

_AWAITED = """
    SELECT origin_id, item_id, quantity - coalesce((
        SELECT dispatched FROM origin_goods($1, origin_id, item_id) WHERE invoice_id = invoice), 0) AS quantity, invoice
    FROM (SELECT origin_id, item_id, invoice_id AS invoice, sum(quantity) AS quantity FROM invoice_lines l
          WHERE invoice_id = ANY ($2) AND EXISTS (
              SELECT FROM sales_order_lines WHERE order_id = l.origin_id AND item_id = l.item_id AND stocked OFFSET 0)
          GROUP BY 1, 2, 3) lines ORDER BY 1, 2"""


async def _awaited(db: Transaction, invoice_ids: Sequence[UUID]) -> list[Row]:
    return await db.fetch(_AWAITED, db.workspace_id, invoice_ids)


async def awaited_on_orders(db: Transaction, invoice_ids: Sequence[UUID]) -> dict[UUID, Units]:
    found: dict[UUID, Units] = {invoice_id: {} for invoice_id in invoice_ids}
    for _, item_id, quantity, invoice_id in await _awaited(db, invoice_ids):
        found[invoice_id][item_id] = found[invoice_id].get(item_id, ZERO) + quantity
    return found


async def deliver_for_invoice(
    ctx: Context, invoice_id: UUID, wanted: Units, day: dt.date | None, confirmed: bool
) -> OrderedGoods:
    """Deliver what is reserved of the units that wait on orders, and take all of those units off `wanted`."""
    by_order: dict[UUID, Units] = {}
    for order_id, item_id, awaited, _ in await _awaited(ctx.db, [invoice_id]):
        if (quantity := min(awaited, wanted.get(item_id, ZERO))) > 0:
            by_order.setdefault(order_id, {})[item_id] = quantity
            wanted[item_id] -= quantity
    done = OrderedGoods([], [])
    for order_id, units in by_order.items():
        locked = await lock_order(ctx, order_id)
        chosen: dict[int, Decimal] = {}
        for line in locked.lines:
            if line.item_id in units and (quantity := min(line.reserved, units[line.item_id])):
                chosen[line.line] = quantity
                units[line.item_id] -= quantity
        if chosen:
            done.movements.append(
                (await deliver(ctx, locked, chosen, day or ctx.workspace.today(), confirmed=confirmed))[1]
            )
        if short := by_item(units.items()):
            sentence = f"The {locked.order.label} has no stock ready for {described(short, locked.items)}."
            done.warnings.append(Message(f"{sentence} Deliver those from the order.", "Use deliverSalesOrder."))
    return done
