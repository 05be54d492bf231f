"""Stock that is promised to someone, and what has become of it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlmodel import select

from services.audit.effects import Effect
from services.base.money import plain
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import View
from workspaces.items.queries import read_items, require_item_ids
from workspaces.items.schemas import ItemRef, Units
from workspaces.records.lists.fields import select_list
from workspaces.stock.models import ReservationLine, reservation_label
from workspaces.stock.records import RESERVATION
from workspaces.stock.terms import MAX_LINES, MoveKind

# One statement for the lines and the header, since every delivery and dispatch pays for it.
_MOVED = """
    WITH changed AS (
        UPDATE reservation_lines SET returned = returned + back, reserved = reserved + n - back,
                                     dispatched = dispatched - n + back
        FROM (SELECT item, n, CASE WHEN $4 THEN n ELSE 0 END AS back
              FROM unnest($2::uuid[], $3::numeric[]) given (item, n)) given
        WHERE reservation_id = $1 AND item_id = item RETURNING reserved
    )
    UPDATE reservations SET open = EXISTS (SELECT FROM changed WHERE reserved > 0) OR EXISTS (
        SELECT FROM reservation_lines WHERE reservation_id = $1 AND item_id <> ALL ($2) AND reserved > 0)
    WHERE id = $1 RETURNING reference, contact_id, (SELECT min(reserved) FROM changed) AS least_left"""


class StockLine(ItemRef):
    quantity: Units


NO_QUANTITY = IfEmpty("Enter a quantity for at least one line.")
StockLines = Annotated[list[StockLine], Field(min_length=1, max_length=MAX_LINES), NO_QUANTITY]


class ReservedItem(View):
    item_id: UUID
    sku: str
    name: str
    quantity: Decimal
    reserved: Decimal = Field(description="Still to dispatch.")
    dispatched: Decimal
    returned: Decimal


class ReservationView(View):
    reservation_id: UUID
    created_at: dt.datetime
    status: str = Field(description="open, dispatched or released.")
    reference: str | None
    contact_id: UUID | None
    contact_name: str | None
    invoice_id: UUID | None
    order_id: UUID | None = Field(description="A sales order, through which alone these goods move.")
    location: str
    lines: list[ReservedItem]


async def quantities_of(db: Transaction, lines: Sequence[StockLine]) -> dict[UUID, Decimal]:
    """By item. Several lines for one item are added up, since they draw on the same stock."""
    totals: dict[UUID, Decimal] = defaultdict(Decimal)
    for item_id, line in zip(await require_item_ids(db, lines), lines, strict=True):
        totals[item_id] += line.quantity
    return totals


async def lines_of(db: Transaction, reservation_id: UUID) -> dict[UUID, ReservationLine]:
    lines = await db.all(select(ReservationLine).where(ReservationLine.reservation_id == reservation_id))
    return {line.item_id: line for line in lines}


async def draw_on(
    db: Transaction, limits: Mapping[UUID, Decimal], lines: Sequence[StockLine] | None, state: str
) -> dict[UUID, Decimal]:
    """What the lines ask for, within the limits. With no lines, all that there is."""
    wanted = await quantities_of(db, lines) if lines else {item_id: most for item_id, most in limits.items() if most}
    if not wanted:
        raise Conflict(f"Nothing on this reservation is {state}.", next_step="See searchReservations.")
    for item_id, quantity in wanted.items():
        if quantity > (most := limits.get(item_id, Decimal(0))):
            sku = (await read_items(db, [item_id]))[item_id].sku
            raise Conflict(f"On this reservation {plain(most)} of {sku} are {state}, which is fewer than {quantity}.")
    return wanted


async def note_movement(ctx: Context, reservation_id: UUID, kind: MoveKind, changes: Mapping[UUID, Decimal]) -> None:
    """`changes` are to the quantities on hand."""
    is_return = kind is MoveKind.CUSTOMER_RETURN
    [row] = await ctx.db.fetch(_MOVED, reservation_id, list(changes), list(changes.values()), is_return)
    if row["least_left"] < 0:
        raise Conflict("Those goods have since been released or dispatched.")
    label = reservation_label(row["reference"])
    went_out = min(changes.values()) < 0
    if went_out == (kind is MoveKind.DISPATCH):
        event, summary = "dispatched" if went_out else "returned", f"booked a {kind.noun} on the {label}"
    else:
        event, summary = "move_reversed", f"reversed a {kind.noun} on the {label}"
    ctx.record(Effect(f"reservation.{event}", reservation_id, summary, party_id=row["contact_id"]))


async def reservation_views(db: Transaction, ids: Sequence[UUID]) -> list[ReservationView]:
    """In the order of the ids."""
    lines = defaultdict(list)
    for row in await db.fetch(
        """SELECT l.reservation_id, l.item_id, i.sku, i.name, l.quantity, trim_scale(l.reserved) AS reserved,
                  trim_scale(l.dispatched) AS dispatched, trim_scale(l.returned) AS returned
           FROM reservation_lines l JOIN items i ON i.id = l.item_id
           WHERE l.reservation_id = ANY ($1) ORDER BY i.folded_sku""",
        ids,
    ):
        lines[row["reservation_id"]].append(ReservedItem(**row))
    rows = await db.fetch(
        f"""SELECT {select_list(RESERVATION, ReservationView)} FROM reservations r
            WHERE r.id = ANY ($1) ORDER BY array_position($1, r.id)""",
        ids,
    )
    return [ReservationView(**row, lines=lines[row["id"]]) for row in rows]
