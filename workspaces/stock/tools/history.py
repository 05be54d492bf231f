"""Lists of moves, and the records that they belong to."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.identity.permissions import Permission
from services.records.fields import FieldType
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.contacts.queries import read_contact
from workspaces.contacts.recipients import default_recipients
from workspaces.purchasing.models import PurchaseOrder
from workspaces.purchasing.orders import OrderId, OrderView, order_view
from workspaces.records.lists.ordering import SortKey
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage
from workspaces.stock.models import Reservation
from workspaces.stock.records import STOCK_MOVEMENT
from workspaces.stock.reservations import ReservationView, reservation_views
from workspaces.stock.terms import MoveKind

_MOST_FOR_A_RECORD = 500
_DATE, _POSITION = SortKey("m.date", FieldType.DATE), SortKey("m.position", FieldType.NUMBER)
_MOVEMENT, _ITEM = SortKey("m.movement_id", FieldType.REFERENCE), SortKey("m.item_id", FieldType.REFERENCE)


class SearchStockMoves(ListArgs):
    item_id: UUID | None = None
    movement_id: UUID | None = None


class ReservationId(Args):
    reservation_id: UUID


class MoveView(View):
    movement_id: UUID
    date: dt.date
    position: int
    kind: MoveKind
    item_id: UUID
    sku: str
    location: str
    quantity: Decimal
    value: Decimal
    quantity_after: Decimal
    contact_name: str | None
    reservation_id: UUID | None
    order_id: UUID | None
    note: str | None
    reversed: bool


class OrderInFull(OrderView):
    contact_email: str | None
    default_to: list[str] = Field(default_factory=list, description="Whom it is emailed to by default.")
    moves: list[MoveView]
    history: list[HistoryItem]


class ReservationInFull(ReservationView):
    moves: list[MoveView]
    history: list[HistoryItem]


async def latest_moves(ctx: Context, limit: int, **equal: UUID) -> list[MoveView]:
    """Of an item_id, an order_id or a reservation_id."""
    return (await _moves(ctx, ListArgs().model_copy(update={"limit": limit}), **equal)).items


async def _moves(ctx: Context, args: ListArgs, **equal: UUID | None) -> ListPage[MoveView]:
    selection = await select_records(ctx, STOCK_MOVEMENT, args, *((key, "eq", value) for key, value in equal.items()))
    # Each order is that of an index. Only within a day does its position tell an item's moves apart.
    ties = [_DATE, _POSITION] if equal.get("item_id") else [_MOVEMENT, _POSITION, _ITEM]
    return (await selection.find(MoveView, {"position": "m.position"}, ties=ties)).page(MoveView)


@tool(Permission.STOCK_READ, Kind.READ, synonyms="inventory movements history ledger")
async def search_stock_moves(ctx: Context, args: SearchStockMoves) -> ListPage[MoveView]:
    """List the history of stock (inventory) moves, latest date first.

    Example: searchStockMoves({})
    """
    return await _moves(ctx, args, item_id=args.item_id, movement_id=args.movement_id)


@tool(Permission.STOCK_READ, Kind.READ, varies_by_role=True, synonyms="PO details")
async def get_purchase_order(ctx: Context, args: OrderId) -> OrderInFull:
    """Read a purchase order, with its receipts and history.

    Example: getPurchaseOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    order = await ctx.load(PurchaseOrder, args.order_id, "purchase order")
    contact = await read_contact(ctx.db, order.contact_id) if order.contact_id else None
    return OrderInFull(
        **dict(await order_view(ctx, order)),
        moves=await latest_moves(ctx, _MOST_FOR_A_RECORD, order_id=order.id),
        contact_email=contact.email if contact and ctx.caller.may(Permission.CONTACTS_READ) else None,
        default_to=default_recipients(ctx, contact, "purchase_order"),
        history=await history_of(ctx, order.id, with_mail=True),
    )


@tool(Permission.STOCK_READ, Kind.READ, synonyms="allocated held stock")
async def get_reservation(ctx: Context, args: ReservationId) -> ReservationInFull:
    """Read a reservation, with its dispatches, returns and history.

    Example: getReservation({"reservation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    reservation = await ctx.load(Reservation, args.reservation_id, "reservation")
    [view] = await reservation_views(ctx.db, [reservation.id])
    moves = await latest_moves(ctx, _MOST_FOR_A_RECORD, reservation_id=reservation.id)
    return ReservationInFull(**dict(view), moves=moves, history=await history_of(ctx, reservation.id))
