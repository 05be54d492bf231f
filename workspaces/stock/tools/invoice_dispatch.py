"""Dispatching a sales invoice's goods in one step, and releasing what a cancelled invoice no longer needs."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.messages import joined
from services.base.money import ZERO, plain, round_total
from services.base.refusals import Conflict
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, Notice, View
from services.tools.tool import Kind, tool
from services.tools.warnings import one_question
from workspaces.contacts.credit import Subject, require_not_on_stop
from workspaces.invoicing.document import InvoiceDocument, load_invoice
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.schemas import InvoiceId
from workspaces.invoicing.stock_hooks import DispatchChoices, InvoiceGoods
from workspaces.invoicing.terms import Status
from workspaces.items.locations import find_location
from workspaces.items.queries import lock_items
from workspaces.stock.dispatch_questions import ask_about_earlier_goods, ask_if_counted, listed
from workspaces.stock.invoice_goods import goods_of
from workspaces.stock.models import Reservation
from workspaces.stock.order_hooks import OrderedGoods, lock_own_reservation, orders_of
from workspaces.stock.terms import MAX_LINES
from workspaces.stock.tools.movements import UNDO, Moved
from workspaces.stock.tools.reservations import DispatchStock, dispatch_reserved, open_reservation, resize

Units = dict[UUID, Decimal]
_RESERVED = """SELECT r.id, r.location_id, l.item_id, l.reserved FROM (
                   SELECT id, location_id FROM reservations WHERE {} AND open ORDER BY id FOR NO KEY UPDATE
               ) r, LATERAL (SELECT * FROM reservation_lines WHERE reservation_id = r.id AND reserved > 0 OFFSET 0) l
               ORDER BY r.id"""


class DispatchInvoice(DispatchChoices, InvoiceId):
    date: Day | None = Field(None, description="When the goods left. By default today.")
    confirm: bool = Field(False, description="True goes ahead after a question about a count or a stop.")


class DispatchedInvoice(View):
    invoice_id: UUID
    goods: InvoiceGoods
    currency: str
    cost: Decimal = Field(description="Of what this call dispatched.")
    movements: list[Moved]
    warnings: list[Notice]


@tool(Permission.STOCK_MOVE, Kind.FINALISE, undo=UNDO, synonyms="ship despatch fulfil fulfill deliver goods out")
async def dispatch_invoice(ctx: Context, args: DispatchInvoice) -> DispatchedInvoice:
    """Record that the stocked goods on an approved sales invoice have left, so that their cost is booked. It takes
    what is reserved for the invoice, then what is available, and warns of any shortfall. For only some of the goods
    use reserveStock and dispatchStock.

    Example: dispatchInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_invoice(ctx.db, args.invoice_id, lock=True)
    if document.header.status in (Status.DRAFT, Status.VOID):
        raise Conflict("Goods are dispatched only for an approved invoice, and this one is a draft or void.")
    with one_question(ctx):
        day = args.date or ctx.workspace.today()
        movements, warnings = await dispatch_goods(ctx, document, args, day, checks_stop=True)
    if not movements:
        raise Conflict(joined(warnings) or "This invoice has no goods that wait to be dispatched.")
    goods, currency = await goods_of(ctx.db, document), ctx.workspace.currency
    cost = round_total(sum((moved.cost for moved in movements), ZERO), currency)
    return DispatchedInvoice(
        invoice_id=args.invoice_id, goods=goods, currency=currency, cost=cost, movements=movements, warnings=warnings
    )


async def dispatch_approved(ctx: Context, invoice_id: UUID, choices: Mapping[str, Any]) -> list[str]:
    ctx.require(Permission.STOCK_MOVE, "dispatch an invoice's goods")
    args = DispatchInvoice(invoice_id=invoice_id, **choices)
    return (await dispatch_goods(ctx, await load_invoice(ctx.db, invoice_id), args, None))[1]


async def dispatch_goods(
    ctx: Context, document: InvoiceDocument, args: DispatchInvoice, day: dt.date | None, *, checks_stop: bool = False
) -> tuple[list[Moved], list[str]]:
    """The invoice must be locked. With no day, the goods leave on the invoice's date if they were in stock by then.

    An approval has checked the stop itself, and a count only records goods that have left.
    """
    invoice = document.header
    own = await ctx.db.fetch(_RESERVED.format("invoice_id = $1"), invoice.id)
    item_ids = {line.item_id for line in document.lines if line.item_id}
    loose = await ctx.db.fetch(
        _RESERVED.format("contact_id = $1 AND invoice_id IS NULL AND origin_id IS NULL"), invoice.contact_id
    )
    items = await lock_items(ctx.db, item_ids)
    if (goods := await goods_of(ctx.db, document)) is None:
        return [], []
    loose = [row for row in loose if row["item_id"] in item_ids]
    use_earlier = ask_about_earlier_goods(ctx, document, goods, loose, args.use_earlier_goods)
    wanted = {each.item_id: each.to_dispatch + (ZERO if use_earlier else each.sent_separately) for each in goods.items}
    if not args.confirm:
        await ask_if_counted(ctx, invoice, [item_id for item_id, quantity in wanted.items() if quantity])
    ordered = OrderedGoods([], [])
    if any(line.origin_id for line in document.lines) and any(wanted.values()):
        ordered = await orders_of(ctx).deliver(ctx, invoice.id, wanted, day, args.confirm)
    plan = _take(own, wanted)
    for (reservation_id, location_id), units in _take(loose if use_earlier else [], wanted).items():
        await resize(ctx, await ctx.load(Reservation, reservation_id, "reservation"), units, -1, offered=False)
        plan |= await _reserve(ctx, invoice, location_id, units)
    location = await find_location(ctx.db, args.location)
    available = await ctx.db.fetch(
        """SELECT NULL AS id, location_id, item_id, on_hand - reserved FROM stock_levels
           WHERE item_id = ANY ($1) AND location_id = $2""",
        list(wanted),
        location.id,
    )
    for units in _take(available, wanted).values():
        plan |= await _reserve(ctx, invoice, location.id, units)
    if plan and checks_stop and document.contact:
        subject = Subject("invoice", invoice.id, "dispatch these goods")
        require_not_on_stop(ctx, document.contact, subject, confirmed=args.confirm)
    movements = list(ordered.movements)
    for (reservation_id, location_id), units in plan.items():
        lines = [{"item_id": item_id, "quantity": quantity} for item_id, quantity in units.items()]
        date = day or await _day_of_leaving(ctx, invoice, location_id, units)
        part = DispatchStock(reservation_id=reservation_id, lines=lines, date=date)
        movements.append(await dispatch_reserved(ctx, await lock_own_reservation(ctx, reservation_id), part))
    if movements:
        summary = f"dispatched the goods of {invoice.label}"
        ctx.record(Effect("invoice.dispatched", invoice.id, summary, party_id=invoice.contact_id))
    warnings = [warning for moved in movements for warning in moved.warnings] + ordered.warnings
    if short := [f"{plain(quantity)} of {items[item_id].sku}" for item_id, quantity in wanted.items() if quantity]:
        warnings.append(f"There is not enough stock at {location.name}. Still to dispatch: {listed(short)}.")
        warnings += await _suspect_services(ctx, [item_id for item_id, quantity in wanted.items() if quantity])
    return movements, warnings


async def _suspect_services(ctx: Context, item_ids: list[UUID]) -> list[str]:
    """Items are stocked by default, so a service often is by mistake."""
    rows = await ctx.db.fetch(
        """SELECT sku FROM items i WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM stock_moves WHERE item_id = i.id)
           ORDER BY folded_sku""",
        item_ids,
    )
    advice = "If an item is a service, edit it so that it is not stocked, and it will need no dispatch."
    return [f"There has never been any stock of {listed([row['sku'] for row in rows])}. {advice}"] if rows else []


async def release_unneeded(ctx: Context, invoice_ids: Sequence[UUID], undoable: bool) -> None:
    """It needs no permission for stock, since goods must not stay promised to an invoice that is gone."""
    holding = "SELECT DISTINCT invoice_id FROM reservations WHERE invoice_id = ANY ($1) AND open ORDER BY 1"
    for row in await ctx.db.fetch(holding, invoice_ids):
        await _release(ctx, row["invoice_id"], undoable)


async def _release(ctx: Context, invoice_id: UUID, undoable: bool) -> None:
    if not (held := await ctx.db.fetch(_RESERVED.format("invoice_id = $1"), invoice_id)):
        return
    rows = await ctx.db.fetch(
        """SELECT item_id, g.reserved - CASE WHEN EXISTS (SELECT FROM invoices WHERE id = $2 AND status <> 'void')
                                             THEN greatest(g.owed - g.dispatched, 0) ELSE 0 END
           FROM unnest($3::uuid[]) item_id, invoice_goods($1, $2, item_id) g""",
        ctx.workspace.id,
        invoice_id,
        list({row["item_id"] for row in held}),
    )
    for (reservation_id, _), units in _take(held[::-1], {row[0]: row[1] for row in rows}).items():
        reservation = await ctx.load(Reservation, reservation_id, "reservation")
        await resize(ctx, reservation, units, -1, undoable=undoable and ctx.caller.may(Permission.STOCK_MOVE))


def _take(sources: list[Row], wanted: Units) -> dict[tuple[UUID, UUID], Units]:
    """How much of `wanted` each source can give, by its reservation and location. That much is taken off `wanted`."""
    taken: dict[tuple[UUID, UUID], Units] = defaultdict(dict)
    for reservation_id, location_id, item_id, there in sources:
        if (quantity := min(there, wanted.get(item_id, ZERO))) > 0:
            taken[reservation_id, location_id][item_id] = plain(quantity)
            wanted[item_id] -= quantity
    return taken


async def _reserve(ctx: Context, invoice: Invoice, location_id: UUID, units: Units) -> dict[tuple[UUID, UUID], Units]:
    made, entries = {}, list(units.items())
    for start in range(0, len(entries), MAX_LINES):
        reservation = Reservation(
            workspace_id=ctx.workspace.id,
            location_id=location_id,
            contact_id=invoice.contact_id,
            invoice_id=invoice.id,
            reference=invoice.reference or invoice.number,
        )
        made[reservation.id, location_id] = part = dict(entries[start : start + MAX_LINES])
        await open_reservation(ctx, reservation, part)
    return made


async def _day_of_leaving(ctx: Context, invoice: Invoice, location_id: UUID, units: Units) -> dt.date:
    """The invoice's date puts the cost in the same period as the sale, but stock may not be negative on any day."""
    today = ctx.workspace.today()
    if invoice.invoice_date >= today:
        return today
    was_short = await ctx.db.fetchval(
        """SELECT true FROM unnest($1::uuid[], $2::numeric[]) wanted (item_id, quantity), LATERAL (
               SELECT sum(m.quantity) OVER (ORDER BY m.date DESC, m.position DESC) AS added_since
               FROM stock_moves m JOIN stock_movements v ON v.id = m.movement_id
               WHERE m.item_id = wanted.item_id AND m.location_id = $3 AND m.date > $4 AND NOT v.reversed
           ) later
           WHERE (SELECT on_hand FROM stock_levels WHERE (item_id, location_id) = (wanted.item_id, $3))
                 - later.added_since < wanted.quantity LIMIT 1""",
        list(units),
        list(units.values()),
        location_id,
        invoice.invoice_date,
    )
    return today if was_short else invoice.invoice_date
