"""The stock that is reserved for orders, and the queue of orders that wait for more.

An order's reservations name it as their origin. Whoever changes them holds the locks of their items.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from services.audit.effects import Effect
from services.base.ids import new_id
from services.base.money import ZERO, plain
from services.db.transaction import Row, Transaction
from services.tools.context import Context
from workspaces.items.models import Item
from workspaces.items.queries import lock_items
from workspaces.orders.lines import load_states
from workspaces.orders.models import SalesOrder
from workspaces.orders.quantities import LineState, Units, by_item, held_by, spread
from workspaces.stock.dispatch_questions import listed
from workspaces.stock.locations import LevelChange, change_levels

_ITEMS = "SELECT DISTINCT item_id FROM sales_order_lines WHERE order_id = $1 AND stocked"
_AVAILABLE = "SELECT item_id, on_hand - reserved FROM stock_levels WHERE item_id = ANY ($1) AND location_id = $2"
_OPEN = """
    WITH made AS (
        INSERT INTO reservations (workspace_id, id, location_id, contact_id, origin_id, reference, open)
        SELECT $1, *, true FROM unnest($2::uuid[], $3::uuid[], $4::uuid[], $5::uuid[], $6::text[])
    )
    INSERT INTO reservation_lines (workspace_id, reservation_id, item_id, quantity, reserved, dispatched, returned)
    SELECT $1, id, item, n, n, 0, 0 FROM unnest($7::uuid[], $8::uuid[], $9::numeric[]) given (id, item, n)"""
_HELD = """SELECT r.id, l.item_id, l.reserved FROM (
               SELECT id FROM reservations WHERE origin_id = $1 AND open ORDER BY id FOR NO KEY UPDATE
           ) r, LATERAL (SELECT * FROM reservation_lines WHERE reservation_id = r.id AND reserved > 0 OFFSET 0) l
           ORDER BY r.id DESC"""
_LOWER = """UPDATE reservation_lines l SET reserved = reserved - n
            FROM unnest($1::uuid[], $2::uuid[], $3::numeric[]) given (id, item, n)
            WHERE l.reservation_id = ANY ($1) AND (l.reservation_id, l.item_id) = (id, item)"""
_CLOSE = """UPDATE reservations r SET open = false WHERE id = ANY ($1)
            AND NOT EXISTS (SELECT FROM reservation_lines WHERE reservation_id = r.id AND reserved > 0 OFFSET 0)"""
# For each item at a location, its lines in turn until the units are used up.
_IN_TURN = """
    SELECT * FROM (
        SELECT l.order_id, o.number, o.contact_id, o.location_id, l.item_id, l.line,
               least(l.{column}, given.n + l.{column}
               - sum(l.{column}) OVER (PARTITION BY l.item_id, o.location_id ORDER BY {turn})) AS quantity
        FROM unnest($1::uuid[], $2::uuid[], $3::numeric[]) given (item, place, n),
             LATERAL (SELECT * FROM sales_order_lines WHERE item_id = item AND {column} > 0 OFFSET 0) l,
             LATERAL (SELECT * FROM sales_orders WHERE id = l.order_id OFFSET 0) o
        WHERE o.location_id = place
    ) lines WHERE quantity > 0 ORDER BY order_id, line"""
_OLDEST_WAITING = _IN_TURN.format(column="back_ordered", turn="l.order_date, l.order_id, l.line")
_NEWEST_HOLDING = _IN_TURN.format(column="reserved", turn="l.order_date DESC, l.order_id DESC, l.line DESC")
_SHIFT = """UPDATE sales_order_lines l SET reserved = reserved + n, back_ordered = back_ordered - n
            FROM unnest($1::uuid[], $2::int[], $3::numeric[]) given (id, number, n)
            WHERE l.order_id = ANY ($1) AND (l.order_id, l.line) = (id, number)"""


class Holder(NamedTuple):
    location_id: UUID
    contact_id: UUID
    order_id: UUID
    number: str


def holder_of(order: SalesOrder) -> Holder:
    return Holder(order.location_id, order.contact_id, order.id, order.number)


@dataclass(slots=True)
class LockedOrder:
    order: SalesOrder
    lines: list[LineState]
    items: dict[UUID, Item]


async def lock_order(ctx: Context, order_id: UUID) -> LockedOrder:
    return await lock_goods(ctx, await ctx.load(SalesOrder, order_id, "sales order", lock=True))


async def lock_goods(ctx: Context, order: SalesOrder, more_items: Iterable[UUID] = ()) -> LockedOrder:
    """For a locked order: its items, and only then its lines, which arriving goods change."""
    items = await lock_items(ctx.db, {*(row[0] for row in await ctx.db.fetch(_ITEMS, order.id)), *more_items})
    return LockedOrder(order, await load_states(ctx.db, order.id), items)


def described(units: Mapping[UUID, Decimal], items: Mapping[UUID, Item]) -> str:
    return listed([f"{plain(quantity):f} of {items[item_id].sku}" for item_id, quantity in units.items()])


async def reserve_outstanding(ctx: Context, locked: LockedOrder, held: Units) -> list[LevelChange]:
    """Reserve what is available of all that is outstanding, and release what no longer is. `held` is reserved now.

    The caller saves the lines, and then offers what this returns, which is the goods that were freed.
    """
    order, items = locked.order, locked.items
    needed = by_item((line.item_id, line.outstanding(order.status)) for line in locked.lines)
    short = {item_id: n - held.get(item_id, ZERO) for item_id, n in needed.items() if n > held.get(item_id, ZERO)}
    freed = {item_id: n - needed.get(item_id, ZERO) for item_id, n in held.items() if n > needed.get(item_id, ZERO)}
    available = await ctx.db.fetch(_AVAILABLE, list(short), order.location_id) if short else []
    taken = by_item((item_id, min(there, short[item_id])) for item_id, there in available)
    changes = taken | {item_id: -n for item_id, n in freed.items()}
    levels = [LevelChange(items[item_id], order.location_id, reserved=n) for item_id, n in changes.items()]
    await change_levels(ctx, levels)
    if freed:
        await lower_reservations(ctx.db, await open_reservations(ctx.db, order.id), freed)
    if taken:
        await add_reservations(ctx.db, {holder_of(order): taken})
    spread(locked.lines, by_item([*held.items(), *changes.items()]), order.status)
    return [change for change in levels if change.reserved < 0]


async def release_all(ctx: Context, locked: LockedOrder) -> list[LevelChange]:
    """For an order that moves to another location. It returns the goods that were freed."""
    order, held = locked.order, held_by(locked.lines)
    levels = [LevelChange(locked.items[item_id], order.location_id, reserved=-n) for item_id, n in held.items()]
    await change_levels(ctx, levels)
    await lower_reservations(ctx.db, await open_reservations(ctx.db, order.id), held)
    spread(locked.lines, {}, order.status)
    return levels


async def reservation_for_delivery(db: Transaction, order: SalesOrder, units: Units) -> UUID:
    """One that holds exactly these of the order's reserved goods."""
    held = await open_reservations(db, order.id)
    if len({row["id"] for row in held}) == 1 and {row["item_id"]: row["reserved"] for row in held} == units:
        only: UUID = held[0]["id"]
        return only
    await lower_reservations(db, held, units)
    return (await add_reservations(db, {holder_of(order): units}))[0]


async def open_reservations(db: Transaction, order_id: UUID) -> list[Row]:
    return await db.fetch(_HELD, order_id)


async def add_reservations(db: Transaction, wanted: Mapping[Holder, Units]) -> list[UUID]:
    ids = [new_id() for _ in wanted]
    lines = [(each, *line) for each, units in zip(ids, wanted.values(), strict=True) for line in units.items()]
    await db.execute(_OPEN, db.workspace_id, ids, *zip(*wanted, strict=True), *zip(*lines, strict=True))
    return ids


async def lower_reservations(db: Transaction, held: Sequence[Row], units: Units) -> None:
    left, lowered = dict(units), []
    for reservation_id, item_id, reserved in held:
        if quantity := min(reserved, left.get(item_id, ZERO)):
            lowered.append((reservation_id, item_id, quantity))
            left[item_id] -= quantity
    if lowered:
        await db.execute(_LOWER, *zip(*lowered, strict=True))
        await db.execute(_CLOSE, [each[0] for each in lowered])


async def offer(ctx: Context, changes: Sequence[LevelChange]) -> None:
    """Reserve the goods that these changes have made available for the oldest orders that wait for them."""
    gains = [(change, change.on_hand - change.reserved) for change in changes]
    if shares := await _shift(ctx, _OLDEST_WAITING, [(change, n) for change, n in gains if n > 0], 1):
        await add_reservations(ctx.db, shares)


async def take_back(ctx: Context, changes: Sequence[LevelChange]) -> None:
    """Before goods are lost, sent back or found never to have arrived. The newest orders give up theirs first."""
    rows = await ctx.db.fetch(
        "SELECT item_id, location_id, on_hand - reserved FROM stock_levels WHERE item_id = ANY ($1)",
        [change.item.id for change in changes],
    )
    left = defaultdict(Decimal, {(item_id, place): n for item_id, place, n in rows})
    for change in changes:
        left[change.item.id, change.location_id] += change.on_hand - change.reserved
    places = {(change.item.id, change.location_id): change for change in changes}
    short = [(change, -left[key]) for key, change in places.items() if left[key] < 0]
    for holder, units in (await _shift(ctx, _NEWEST_HOLDING, short, -1)).items():
        await lower_reservations(ctx.db, await open_reservations(ctx.db, holder.order_id), units)


async def _shift(
    ctx: Context, query: str, amounts: Sequence[tuple[LevelChange, Decimal]], sign: int
) -> dict[Holder, Units]:
    """Move units from back-order to reserved, or with a negative sign the other way, on the lines whose turn it is."""
    totals: dict[tuple[UUID, UUID], Decimal] = defaultdict(Decimal)
    for change, quantity in amounts:
        totals[change.item.id, change.location_id] += quantity
    columns = zip(*((*key, quantity) for key, quantity in totals.items()), strict=True)
    if not (rows := await ctx.db.fetch(query, *columns) if totals else []):
        return {}
    items = {change.item.id: change.item for change, _ in amounts}
    shifted = [(row["order_id"], row["line"], sign * row["quantity"]) for row in rows]
    await ctx.db.execute(_SHIFT, *zip(*shifted, strict=True))
    await change_levels(
        ctx, [LevelChange(items[row["item_id"]], row["location_id"], reserved=sign * row["quantity"]) for row in rows]
    )
    shares: dict[Holder, Units] = defaultdict(lambda: defaultdict(Decimal))
    for row in rows:
        shares[Holder(*(row[name] for name in Holder._fields))][row["item_id"]] += row["quantity"]
    event, summary = (
        ("reserved", "reserved {} for sales order {}")
        if sign > 0
        else ("back_ordered", "put {} on back-order for sales order {}")
    )
    for holder, units in shares.items():
        text = summary.format(described(units, items), holder.number)
        ctx.record(Effect(f"sales_order.{event}", holder.order_id, text, party_id=holder.contact_id))
    return shares


async def back_ordered_by_item(db: Transaction) -> dict[UUID, Decimal]:
    query = "SELECT item_id, sum(back_ordered) FROM sales_order_lines WHERE back_ordered > 0 GROUP BY 1"
    return dict(map(tuple, await db.fetch(query)))
