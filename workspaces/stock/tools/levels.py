"""How much there is of an item, and everything else about it."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.money import ZERO, plain, round_total
from services.db.transaction import Row, Transaction
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import View
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.items.queries import read_item, require_item_ids
from workspaces.items.schemas import ItemRef, ItemView
from workspaces.stock.tools.history import MoveView, latest_moves

_SHOWN = 10


class LevelView(View):
    location: str
    on_hand: Decimal
    reserved: Decimal
    available: Decimal


class StockView(View):
    item_id: UUID
    sku: str
    stocked: bool
    on_hand: Decimal
    reserved: Decimal
    available: Decimal
    on_order: Decimal
    received_not_billed: Decimal = Field(description="Units. Negative if more were billed than have arrived.")
    currency: str
    value: Decimal
    average_cost: Decimal | None
    low: bool
    locations: list[LevelView] = Field(description="The default one first.")


class Promised(View):
    reservation_id: UUID
    reference: str | None
    contact_name: str | None
    reserved: Decimal


class Awaited(View):
    order_id: UUID
    number: str
    contact_name: str
    expected_date: dt.date | None
    outstanding: Decimal


class Traded(View):
    invoice_id: UUID
    type: str
    number: str
    status: str
    invoice_date: dt.date
    contact_name: str | None
    quantity: Decimal
    unit_price: Decimal
    currency: str


class StockInFull(StockView):
    reservations: list[Promised]
    orders: list[Awaited]
    recent_moves: list[MoveView]


class ExaminedItem(ItemView):
    notes: list[str] = Field(description="What needs attention.")
    stock: StockInFull | None = Field(description="Null if it is not stocked, or your role may not see stock.")
    recent_invoices: list[Traded] | None = Field(description="Null if your role may not see invoices.")
    history: list[HistoryItem]


@tool(
    Permission.STOCK_READ,
    Kind.READ,
    everyday=180,
    synonyms="inventory level quantity how many left in stock availability product",
)
async def get_stock(ctx: Context, args: ItemRef) -> StockView:
    """Check a product's stock level (inventory): how many are on hand, reserved, available and on order, at each
    location, and what they are worth. For its reservations, orders and moves use examineItem.

    Example: getStock({"sku": "MUG-01"})
    """
    [item_id] = await require_item_ids(ctx.db, [args], "")
    return await _stock_of(ctx, item_id, await _awaited(ctx.db, item_id, 1))


@tool(
    Permission.ITEMS_READ,
    Kind.READ,
    varies_by_role=True,
    everyday=120,
    synonyms="product SKU details cost margin price",
)
async def examine_item(ctx: Context, args: ItemRef) -> ExaminedItem:
    """Everything to know before selling or ordering a product (an item), in one call: prices, stock, who it is reserved
    for, what is on order, and its latest moves and invoices. For the quantities alone, getStock is enough.

    Example: examineItem({"sku": "MUG-01"})
    """
    item = await read_item(ctx.db, args)
    sees_stock = ctx.caller.may(Permission.STOCK_READ)
    stock = await _in_full(ctx, item.item_id) if item.stocked and sees_stock else None
    history = await history_of(ctx, item.item_id, _SHOWN)
    return ExaminedItem(
        **dict(item),
        notes=_notes(item, stock, ctx.workspace.today(), ctx.workspace.currency),
        stock=stock,
        recent_invoices=await _traded(ctx.db, item.item_id) if ctx.caller.may(Permission.INVOICES_READ) else None,
        history=[entry for entry in history if sees_stock or entry.event.startswith("item.")],
    )


async def _awaited(db: Transaction, item_id: UUID, limit: int) -> list[Row]:
    """The first lines that are on order, each with the sum of them all."""
    return await db.fetch(
        """SELECT *, (SELECT name FROM contacts WHERE id = contact_id) AS contact_name FROM (
               SELECT o.id AS order_id, o.number, o.contact_id, o.expected_date, l.outstanding,
                      sum(l.outstanding) OVER () AS on_order
               FROM purchase_order_lines l JOIN purchase_orders o ON o.id = l.order_id
               WHERE l.item_id = $1 AND l.outstanding > 0 AND o.status = 'open' ORDER BY o.expected_date, o.id LIMIT $2
           ) soonest ORDER BY expected_date, order_id""",
        item_id,
        limit,
    )


async def _stock_of(ctx: Context, item_id: UUID, awaited: list[Row]) -> StockView:
    row = await ctx.db.fetchrow(
        """SELECT id AS item_id, sku, stocked, on_hand, reserved, trim_scale(on_hand - reserved) AS available,
                   value AS worth, trim_scale(unbilled) AS received_not_billed, is_low AS low
            FROM items i WHERE id = $1""",
        item_id,
    )
    if row is None:
        raise not_found("item", item_id)
    levels = await ctx.db.fetch(
        """SELECT p.name AS location, coalesce(l.on_hand, 0) AS on_hand, coalesce(l.reserved, 0) AS reserved,
                  trim_scale(coalesce(l.on_hand - l.reserved, 0)) AS available
           FROM stock_locations p LEFT JOIN stock_levels l ON l.location_id = p.id AND l.item_id = $1
           WHERE NOT p.archived ORDER BY p.is_default DESC, p.name""",
        item_id,
    )
    return StockView(
        **row,
        on_order=plain(awaited[0]["on_order"]) if awaited else ZERO,
        currency=ctx.workspace.currency,
        value=round_total(row["worth"], ctx.workspace.currency),
        average_cost=average(row["worth"], row["on_hand"]),
        locations=[LevelView(**level) for level in levels],
    )


def average(value: Decimal, quantity: Decimal) -> Decimal | None:
    """For showing only. Costs are worked out from the totals."""
    return plain(round(value / quantity, 6)) if quantity else None


async def _in_full(ctx: Context, item_id: UUID) -> StockInFull:
    db = ctx.db
    promised = await db.fetch(
        """SELECT r.id AS reservation_id, r.reference, trim_scale(l.reserved) AS reserved,
                  (SELECT name FROM contacts WHERE id = r.contact_id) AS contact_name
           FROM (SELECT * FROM reservation_lines WHERE item_id = $1 AND reserved > 0 ORDER BY reservation_id LIMIT 25) l
           JOIN reservations r ON r.id = l.reservation_id ORDER BY r.id""",
        item_id,
    )
    awaited = await _awaited(db, item_id, 25)
    return StockInFull(
        **dict(await _stock_of(ctx, item_id, awaited)),
        reservations=[Promised(**row) for row in promised],
        orders=[Awaited(**row) for row in awaited],
        recent_moves=await latest_moves(ctx, _SHOWN, item_id=item_id),
    )


async def _traded(db: Transaction, item_id: UUID) -> list[Traded]:
    rows = await db.fetch(
        """SELECT l.invoice_id, i.type, i.number, i.status, i.invoice_date, l.quantity, l.unit_price, i.currency,
                  (SELECT name FROM contacts WHERE id = i.contact_id) AS contact_name
           FROM (SELECT * FROM invoice_lines WHERE item_id = $1 ORDER BY invoice_id DESC LIMIT $2) l
           JOIN invoices i ON i.id = l.invoice_id ORDER BY i.invoice_date DESC, i.id DESC""",
        item_id,
        _SHOWN,
    )
    return [Traded(**row) for row in rows]


def _notes(item: ItemView, stock: StockInFull | None, today: dt.date, currency: str) -> list[str]:
    notes = ["It is archived."] if item.archived else []
    if stock is None:
        return notes
    if stock.low:
        advice = f"Another {stock.on_order:f} are on order." if stock.on_order else "None are on order."
        notes.append(
            f"Only {stock.available:f} are available, and its reorder level is {item.reorder_level:f}. {advice}"
        )
    notes += [
        f"{o.number} was expected on {show_day(o.expected_date)}."
        for o in stock.orders
        if (o.expected_date or today) < today
    ]
    if item.sales_price is not None and stock.average_cost and item.sales_price < stock.average_cost:
        notes.append(f"Its sales price is below its average cost of {currency} {plain(stock.average_cost):,f}.")
    if stock.received_not_billed < 0:
        notes.append(f"{-stock.received_not_billed} more have been billed than received.")
    return notes
