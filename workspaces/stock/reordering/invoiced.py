"""Goods that look available, but are sold: they are on an invoice and have not been dispatched."""

from collections import defaultdict
from decimal import Decimal
from uuid import UUID

from services.base.money import ZERO
from services.tools.context import Context
from workspaces.stock.invoice_goods import WHERE_SOME_WAIT, waiting_goods
from workspaces.stock.order_hooks import orders_of

_WAITING = f"SELECT invoice_id, contact_id, item_id, quantity FROM {waiting_goods(WHERE_SOME_WAIT)} w"
# What is set aside for a customer on no invoice is most likely the same goods, as it is when they are dispatched.
_RESERVED = """SELECT r.contact_id, l.item_id, l.reserved FROM reservations r
               JOIN reservation_lines l ON l.reservation_id = r.id
               WHERE r.open AND r.origin_id IS NULL AND (r.invoice_id IS NULL OR r.invoice_id = ANY ($1))"""


async def invoiced_and_not_reserved(ctx: Context) -> dict[UUID, Decimal]:
    """By item. Units on a sales order are left out, since those are either reserved or on back-order."""
    if not (waiting := await ctx.db.fetch(_WAITING)):
        return {}
    invoice_ids = list({row["invoice_id"] for row in waiting})
    on_orders = await orders_of(ctx).awaited(ctx.db, invoice_ids)
    owed: dict[tuple[UUID, UUID], Decimal] = defaultdict(Decimal)
    for invoice_id, contact_id, item_id, quantity in waiting:
        owed[contact_id, item_id] += max(quantity - on_orders[invoice_id].get(item_id, ZERO), ZERO)
    for contact_id, item_id, reserved in await ctx.db.fetch(_RESERVED, invoice_ids):
        owed[contact_id, item_id] -= reserved
    found: dict[UUID, Decimal] = defaultdict(Decimal)
    for (_, item_id), quantity in owed.items():
        if quantity > 0:
            found[item_id] += quantity
    return found
