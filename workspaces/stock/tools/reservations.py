from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import plain
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Line
from services.tools.spelling import Unlisted
from services.tools.tool import Kind, tool
from workspaces.contacts.credit import Subject, require_not_on_stop
from workspaces.contacts.queries import choose_contact, contacts_named, read_contact
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.items.locations import find_location
from workspaces.items.queries import lock_items
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage
from workspaces.stock.booking import NewMove
from workspaces.stock.locations import LevelChange, change_levels
from workspaces.stock.models import Reservation, ReservationLine
from workspaces.stock.order_hooks import lock_own_reservation, orders_of
from workspaces.stock.records import RESERVATION
from workspaces.stock.reservations import (
    ReservationView,
    StockLines,
    draw_on,
    lines_of,
    quantities_of,
    reservation_views,
)
from workspaces.stock.terms import MAX_LINES, MoveKind
from workspaces.stock.tools.movements import UNDO, Dated, Moved, existing_movement, make, new_movement


class ReserveStock(Args):
    lines: StockLines | None = None
    invoice_id: UUID | None = Field(None, description="Instead of lines: a sales invoice, for its stocked items.")
    contact_id: UUID | None = None
    contact_name: Line | None = None
    reference: Line | None = Field(None, description="Such as the customer's order number.")
    location: Line | None = Field(None, description="A name from getStock, if not the default one.")


class PartOfReservation(Args):
    reservation_id: UUID
    lines: StockLines | None = Field(None, description="By default all that is still reserved.")


class DispatchStock(Dated, PartOfReservation):
    # A person's answer when the customer is on stop. An agent waits for a person instead.
    confirm: Unlisted[bool] = False


class SearchReservations(ListArgs):
    query: Line | None = Field(None, description="A reference, a SKU or a contact's name.")
    include_finished: bool = False


@tool(
    Permission.STOCK_MOVE,
    Kind.CREATE,
    undo="releaseStock",
    everyday=200,
    synonyms="allocate hold inventory customer order",
)
async def reserve_stock(ctx: Context, args: ReserveStock) -> ReservationView:
    """Set stock aside for an order, so that nobody else can take it. If any line is short, nothing is reserved.
    Then use dispatchStock when it leaves, or releaseStock. To send all of an invoice's goods use dispatchInvoice.

    Example: reserveStock({"lines": [{"sku": "MUG-01", "quantity": 12}], "contact_name": "Acme"})
    """
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    reservation = Reservation(
        workspace_id=ctx.workspace.id,
        location_id=(await find_location(ctx.db, args.location)).id,
        contact_id=contact.contact_id if contact else None,
        reference=args.reference or None,
    )
    if args.lines and not args.invoice_id:
        wanted = await quantities_of(ctx.db, args.lines)
    elif args.invoice_id and not args.lines:
        wanted = await _for_invoice(ctx, reservation, args.invoice_id)
    else:
        raise InvalidInput.at(
            "lines", "Reserve some lines or an invoice's goods, but not both.", next_step="Give lines or an invoice_id."
        )
    await open_reservation(ctx, reservation, wanted)
    return (await reservation_views(ctx.db, [reservation.id]))[0]


async def open_reservation(ctx: Context, reservation: Reservation, wanted: Mapping[UUID, Decimal]) -> None:
    await ctx.db.add(reservation)
    await _hold(ctx, reservation, wanted, 1)
    key: dict[str, Any] = {"workspace_id": ctx.workspace.id, "reservation_id": reservation.id}
    await ctx.db.add(*(ReservationLine(**key, item_id=item, quantity=n, reserved=n) for item, n in wanted.items()))
    ctx.undo_with("releaseStock", reservation_id=reservation.id)


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo="restoreReservation",
    synonyms="unreserve cancel reservation free inventory",
)
async def release_stock(ctx: Context, args: PartOfReservation) -> ReservationView:
    """Make reserved stock available again, all of it or some, when an order is cancelled or cut.

    Example: releaseStock({"reservation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _resize(ctx, args, -1)


@tool(Permission.STOCK_MOVE, Kind.FINALISE, undo="releaseStock", internal=True)
async def restore_reservation(ctx: Context, args: PartOfReservation) -> ReservationView:
    """Reserve again what was released.

    Example: restoreReservation({"reservation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _resize(ctx, args, 1)


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo=UNDO,
    existing=existing_movement(MoveKind.DISPATCH),
    everyday=210,
    synonyms="ship despatch fulfil fulfill deliver reserved order goods out",
)
async def dispatch_stock(ctx: Context, args: DispatchStock) -> Moved:
    """Ship an order: record that reserved goods have left, all or some. Their average cost goes to cost of goods sold.
    Stock MUST first be reserved with reserveStock. This makes no invoice: for that use createInvoice.

    Example: dispatchStock({"reservation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "lines": [{"sku": "MUG-01",
    "quantity": 5}]})
    """
    reservation = await lock_own_reservation(ctx, args.reservation_id)
    if reservation.contact_id:
        subject = Subject("reservation", reservation.id, "dispatch these goods")
        contact = await read_contact(ctx.db, reservation.contact_id, hold=True)
        require_not_on_stop(ctx, contact, subject, confirmed=args.confirm)
    return await dispatch_reserved(ctx, reservation, args)


async def dispatch_reserved(ctx: Context, reservation: Reservation, args: DispatchStock) -> Moved:
    """The reservation must be locked, and the customer's stop considered."""
    held = {item_id: line.reserved for item_id, line in (await lines_of(ctx.db, reservation.id)).items()}
    wanted = await draw_on(ctx.db, held, args.lines, "still reserved")
    kind = MoveKind.DISPATCH
    movement = new_movement(ctx, kind, args, reservation_id=reservation.id, contact_id=reservation.contact_id)
    moves = [NewMove(item_id, kind, reservation.location_id, -quantity) for item_id, quantity in wanted.items()]
    return await make(ctx, movement, moves, await lock_items(ctx.db, wanted))


@tool(Permission.STOCK_READ, Kind.READ, synonyms="allocated held stock waiting to ship pick")
async def search_reservations(ctx: Context, args: SearchReservations) -> ListPage[ReservationView]:
    """Find what is waiting for dispatchStock, newest first. To find a dispatched order for returnStock, set
    include_finished.

    Example: searchReservations({"query": "acme"})
    """
    selection = await select_records(ctx, RESERVATION, args)
    if not (args.include_finished or selection.filters_by("status")):
        selection.where.add("open")
    if args.query:
        selection.where.add(
            """reference = ANY ({}) OR contact_id = ANY ({}) OR id = ANY (ARRAY(
                   SELECT reservation_id FROM reservation_lines
                   WHERE item_id = (SELECT id FROM items WHERE folded_sku = lower({}) AND NOT archived)))""",
            [args.query, args.query.upper()],
            await contacts_named(ctx.db, args.query),
            args.query,
        )
    found = await selection.find()
    return found.page(ReservationView, await reservation_views(ctx.db, [row["id"] for row in found.rows]))


async def _for_invoice(ctx: Context, reservation: Reservation, invoice_id: UUID) -> dict[UUID, Decimal]:
    ctx.require(Permission.INVOICES_READ, "reserve an invoice's items")
    invoice = await ctx.load(Invoice, invoice_id, "invoice", lock=True)
    if invoice.kind is not InvoiceType.SALES_INVOICE or invoice.status == Status.VOID:
        raise Conflict(f"Stock is reserved only for sales invoices that are not void, and this is {invoice.label}.")
    # Less what is credited and what earlier reservations hold or have sent, so that asking twice does not ship twice.
    rows = await ctx.db.fetch(
        """SELECT i.id, g.owed - g.reserved - g.dispatched FROM items i, invoice_goods(i.workspace_id, $1, i.id) g
           WHERE i.id = ANY (ARRAY(SELECT item_id FROM invoice_lines WHERE invoice_id = $1)) AND i.stocked
             AND g.owed > g.reserved + g.dispatched""",
        invoice.id,
    )
    on_orders = (await orders_of(ctx).awaited(ctx.db, [invoice.id]))[invoice.id]
    wanted = {item_id: plain(left) for item_id, n in rows if (left := n - on_orders.get(item_id, 0)) > 0}
    if not wanted:
        state = "on a sales order, reserved or dispatched" if on_orders else "reserved or dispatched"
        raise Conflict(f"The {invoice.label} has no stocked item that is not already {state}.")
    if len(wanted) > MAX_LINES:
        raise Conflict(
            f"A reservation holds at most {MAX_LINES} items. Reserve these in parts.",
            next_step="Give each part as lines.",
        )
    reservation.invoice_id = invoice.id
    reservation.contact_id = reservation.contact_id or invoice.contact_id
    reservation.reference = reservation.reference or invoice.reference or invoice.number
    return wanted


async def _resize(ctx: Context, args: PartOfReservation, sign: int) -> ReservationView:
    reservation = await lock_own_reservation(ctx, args.reservation_id)
    lines = await lines_of(ctx.db, reservation.id)
    limits = {
        item_id: line.reserved if sign < 0 else line.quantity - line.reserved - line.dispatched
        for item_id, line in lines.items()
    }
    wanted = await draw_on(ctx.db, limits, args.lines, "still reserved" if sign < 0 else "released")
    await resize(ctx, reservation, wanted, sign)
    return (await reservation_views(ctx.db, [reservation.id]))[0]


async def resize(
    ctx: Context,
    reservation: Reservation,
    wanted: Mapping[UUID, Decimal],
    sign: int,
    *,
    undoable: bool = True,
    offered: bool = True,
) -> None:
    """Release these units of a locked reservation or, with a positive sign, reserve them again.

    Released goods go to the orders that wait for them, unless `offered` is false.
    """
    lines = await lines_of(ctx.db, reservation.id)
    changes = await _hold(ctx, reservation, wanted, sign)
    if offered:
        await orders_of(ctx).offer(ctx, changes)
    for item_id, quantity in wanted.items():
        lines[item_id].reserved += sign * quantity
    reservation.open = any(line.reserved for line in lines.values())
    if undoable:
        again = [{"item_id": item_id, "quantity": quantity} for item_id, quantity in wanted.items()]
        ctx.undo_with("restoreReservation" if sign < 0 else "releaseStock", reservation_id=reservation.id, lines=again)


async def _hold(ctx: Context, reservation: Reservation, wanted: Mapping[UUID, Decimal], sign: int) -> list[LevelChange]:
    items = await lock_items(ctx.db, wanted)
    place = reservation.location_id
    changes = [LevelChange(items[each], place, reserved=sign * units) for each, units in wanted.items()]
    await change_levels(ctx, changes)
    verb = "reserved" if sign > 0 else "released"
    what = ", ".join(f"{plain(quantity)} of {items[item_id].sku}" for item_id, quantity in wanted.items())
    ctx.record(Effect(f"reservation.{verb}", reservation.id, f"{verb} {what}", party_id=reservation.contact_id))
    return changes
