"""What each item needs, and from whom."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO, plain
from services.tools.context import Context
from services.tools.fields import View
from workspaces.stock.order_hooks import orders_of
from workspaces.stock.reordering.invoiced import invoiced_and_not_reserved
from workspaces.stock.reordering.quantities import (
    DEMAND_DAYS,
    FEWEST_DEMAND_DAYS,
    Position,
    quantity_to_order,
    reason_for,
)

# $3 is today and $4 the workspace's currency. `c` is the supplier: the one chosen for the item, else its preferred
# one, else any other of its own, else the last that it was ordered from.
_POSITIONS = f"""
    SELECT i.id AS item_id, i.sku, i.name, i.on_hand - i.reserved AS available, i.reorder_level, i.reorder_quantity,
           ordered.on_order, ordered.open_orders, sales.sold, c.id AS contact_id, c.name AS contact_name,
           s.code AS supplier_code, s.pack_size, s.lead_days, money.currency,
           least(greatest($3 - (SELECT min(date) FROM stock_moves WHERE item_id = i.id), {FEWEST_DEMAND_DAYS}),
                 {DEMAND_DAYS}) AS sold_in,
           coalesce(s.price, CASE WHEN money.currency = $4 THEN i.purchase_price END, (
               SELECT l.unit_price * (100 - l.discount_percent) / 100
               FROM purchase_order_lines l JOIN purchase_orders o ON o.id = l.order_id
               WHERE l.item_id = i.id AND (o.contact_id, o.currency) = (c.id, money.currency) AND l.gross IS NULL
               ORDER BY o.sequence DESC LIMIT 1)) AS unit_price
    FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY wanted (item, supplier, place)
    CROSS JOIN LATERAL (SELECT * FROM items WHERE id = item OFFSET 0) i
    LEFT JOIN LATERAL (SELECT * FROM contacts WHERE id = coalesce(
        supplier,
        (SELECT s.contact_id FROM item_suppliers s JOIN contacts k ON k.id = s.contact_id
         WHERE s.item_id = i.id AND NOT k.archived ORDER BY s.preferred DESC, s.contact_id LIMIT 1),
        (SELECT o.contact_id FROM purchase_order_lines l JOIN purchase_orders o ON o.id = l.order_id
         JOIN contacts k ON k.id = o.contact_id WHERE l.item_id = i.id AND NOT k.archived
           AND (o.status <> 'closed' OR l.outstanding < l.quantity) ORDER BY o.sequence DESC LIMIT 1)
    ) OFFSET 0) c ON true
    LEFT JOIN item_suppliers s ON (s.item_id, s.contact_id) = (i.id, c.id),
    LATERAL (SELECT coalesce(s.currency, c.currency, $4) AS currency) money,
    LATERAL (
        SELECT coalesce(sum(l.outstanding), 0) AS on_order,
               coalesce(array_agg(DISTINCT o.number), '{{}}') AS open_orders
        FROM purchase_order_lines l JOIN purchase_orders o ON o.id = l.order_id
        WHERE l.item_id = i.id AND l.outstanding > 0 AND o.status = 'open'
    ) ordered,
    LATERAL (
        SELECT coalesce(-sum(m.quantity), 0) AS sold FROM stock_moves m
        WHERE m.item_id = i.id AND m.date > $5 AND m.kind IN ('dispatch', 'customer_return')
          AND NOT (SELECT reversed FROM stock_movements WHERE id = m.movement_id)
    ) sales ORDER BY place"""
# Only an item that is low, is waited for or has a lead time can need an order, so the others' sales are not read.
_CANDIDATES = """
    SELECT id FROM items i WHERE stocked AND NOT archived AND (is_low OR id = ANY ($1) OR reorder_level IS NOT NULL
        AND EXISTS (SELECT FROM item_suppliers WHERE item_id = i.id AND lead_days > 0)) ORDER BY folded_sku"""


class _Waiting(NamedTuple):
    """By item, what customers wait for and no stock is reserved for."""

    back_ordered: dict[UUID, Decimal]
    invoiced: dict[UUID, Decimal]


class Suggestion(View):
    item_id: UUID
    sku: str
    name: str
    quantity: Decimal = Field(description="To order, in units, rounded up to whole packs.")
    reason: str
    contact_id: UUID | None = Field(description="The supplier. Null if the item has none.")
    contact_name: str | None
    supplier_code: str | None
    currency: str
    unit_price: Decimal | None = Field(description="Null if no price is known in that currency.")
    pack_size: Decimal | None
    lead_days: int | None
    available: Decimal
    back_ordered: Decimal
    invoiced: Decimal = Field(description="On invoices, and neither dispatched nor reserved.")
    on_order: Decimal
    open_orders: list[str] = Field(description="The numbers of the purchase orders that on_order is on.")
    lead_time_demand: Decimal = Field(description="What will sell before an order arrives, by recent sales.")
    reorder_level: Decimal | None


async def suggestions(ctx: Context) -> list[Suggestion]:
    """For the items that need an order, by SKU."""
    waiting = await _waiting(ctx)
    ids = [row["id"] for row in await ctx.db.fetch(_CANDIDATES, [*waiting.back_ordered, *waiting.invoiced])]
    return [each for each in await _worked_out(ctx, ids, [None] * len(ids), waiting) if each.quantity]


async def suggestions_for(ctx: Context, ids: Sequence[UUID], suppliers: Sequence[UUID | None]) -> list[Suggestion]:
    """One for each of these items, on the terms of its supplier if one is given. Its quantity may be 0."""
    return await _worked_out(ctx, ids, suppliers, await _waiting(ctx))


async def _waiting(ctx: Context) -> _Waiting:
    return _Waiting(await orders_of(ctx).back_ordered(ctx.db), await invoiced_and_not_reserved(ctx))


async def _worked_out(
    ctx: Context, ids: Sequence[UUID], suppliers: Sequence[UUID | None], waiting: _Waiting
) -> list[Suggestion]:
    today, found = ctx.workspace.today(), []
    since = today - timedelta(days=DEMAND_DAYS)
    for stored in await ctx.db.fetch(_POSITIONS, ids, suppliers, today, ctx.workspace.currency, since):
        row: dict[str, Any] = dict(stored)
        row |= {name: units.get(row["item_id"], ZERO) for name, units in waiting._asdict().items()}
        row |= {name: plain(round(value, 6)) for name, value in row.items() if isinstance(value, Decimal)}
        position = Position(**{each.name: row[each.name] for each in fields(Position)})
        quantity = quantity_to_order(position)
        reason = reason_for(position) if quantity else ""
        found.append(Suggestion(**row, quantity=quantity, reason=reason, lead_time_demand=position.lead_time_demand))
    return found
