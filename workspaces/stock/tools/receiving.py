"""Goods that come from a supplier or go back to one, and goods that a customer returns."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO, plain
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import ExchangeRate, Line
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable
from workspaces.contacts.queries import choose_contact
from workspaces.documents.arithmetic import convert, share
from workspaces.documents.rates import required_rate
from workspaces.invoicing.plausibility import ask_about_rate
from workspaces.items.locations import find_location
from workspaces.items.queries import item_ids, lock_items, require_item_ids
from workspaces.items.schemas import Cost, ItemRef, Units
from workspaces.ledger.taxes import is_reclaimable
from workspaces.ledger.terms import SELF_ASSESSED
from workspaces.purchasing.models import OrderLine, PurchaseOrder
from workspaces.purchasing.orders import order_lines
from workspaces.purchasing.terms import ORDER_LIFECYCLE
from workspaces.stock.booking import NewMove
from workspaces.stock.order_hooks import lock_own_reservation
from workspaces.stock.reservations import NO_QUANTITY, StockLines, draw_on, lines_of, quantities_of
from workspaces.stock.terms import MAX_LINES, MoveKind
from workspaces.stock.tools.movements import UNDO, Dated, Moved, existing_movement, make, new_movement


class ReceiptLine(ItemRef):
    quantity: Units
    unit_cost: Cost | None = None
    line: int | None = Field(None, ge=1, description="Instead of an item: the order's line.")


class ReceiveStock(Confirmable, Dated, ItemRef):
    quantity: Units | None = None
    unit_cost: Cost | None = Field(
        None, description="In the workspace's currency, with only the tax that cannot be reclaimed."
    )
    lines: Annotated[list[ReceiptLine] | None, NO_QUANTITY] = Field(
        None, min_length=1, max_length=MAX_LINES, description="For several items."
    )
    order_id: UUID | None = Field(None, description="Sets the costs. With no item or lines, all that is outstanding.")
    exchange_rate: ExchangeRate | None = Field(None, description="For an order in another currency.")
    contact_id: UUID | None = Field(None, description="The supplier.")
    location: Line | None = Field(None, description="A name from getStock, if not the order's or the default one.")
    opening: bool = Field(False, description="Stock owned before these books began. No bill will follow.")


class ReturnStock(Dated):
    reservation_id: UUID | None = Field(None, description="For a customer's return: what they were dispatched under.")
    supplier_id: Annotated[UUID | None, renamed("supplier_id", to="contact_id")] = Field(
        None, description="Instead, the contact that goods are sent back to."
    )
    lines: StockLines | None = Field(None, description="From a customer, by default all that was dispatched.")
    location: Line | None = None


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo=UNDO,
    existing=existing_movement(MoveKind.RECEIPT, MoveKind.OPENING),
    everyday=190,
    synonyms="inventory goods in received delivery arrived book in restock PO",
)
async def receive_stock(ctx: Context, args: ReceiveStock) -> Moved:
    """Book in a delivery of stock (inventory) that has arrived: one item with quantity and unit_cost, several lines, or
    all or part of a purchase order. Their value enters the books now, and the supplier's bill for these items does not
    add it again.

    Example: receiveStock({"sku": "MUG-01", "quantity": 10, "unit_cost": 4})
    """
    lines, field = args.lines, "lines[{}]."
    if single := args.model_dump(include={"item_id", "sku", "quantity", "unit_cost"}, exclude_none=True):
        if lines:
            raise InvalidInput.at("lines", "Give one item or lines, but not both.")
        if args.quantity is None:
            raise InvalidInput.at("quantity", "This is required.")
        lines, field = [ReceiptLine(**single)], ""
    if args.order_id:
        return await _receive_order(ctx, args, args.order_id, lines, field)
    if not lines:
        raise InvalidInput.at(
            "item_id",
            "Say what arrived: an item with its quantity, several lines, or an order.",
            next_step="Give item_id and quantity, lines, or an order_id.",
        )
    if args.exchange_rate not in (None, 1):
        raise InvalidInput.at("exchange_rate", f"Without an order, give costs in {ctx.workspace.currency} and no rate.")
    if args.opening:
        ctx.require(Permission.STOCK_ADJUST, "enter opening stock")
    kind = MoveKind.OPENING if args.opening else MoveKind.RECEIPT
    supplier = await choose_contact(ctx, args.contact_id, None)
    location = await find_location(ctx.db, args.location)
    ids = await require_item_ids(ctx.db, lines, field)
    items = await lock_items(ctx.db, ids)
    moves, base = [], ctx.workspace.currency
    borne = {} if args.opening or all(line.unit_cost is not None for line in lines) else await _borne_rates(ctx)
    for index, (item_id, line) in enumerate(zip(ids, lines, strict=True)):
        cost = items[item_id].purchase_price if line.unit_cost is None else line.unit_cost
        if cost is None:
            raise InvalidInput.at(f"{field.format(index)}unit_cost", f"Say what one {items[item_id].sku} cost.")
        value = convert(line.quantity, cost, base)
        if line.unit_cost is None:
            # An item's price is before tax.
            value += share(value, borne.get(items[item_id].purchase_tax_type, ZERO), Decimal(100), base)
        moves.append(NewMove(item_id, kind, location.id, line.quantity, value))
    return await make(
        ctx, new_movement(ctx, kind, args, contact_id=supplier.contact_id if supplier else None), moves, items
    )


@tool(
    Permission.STOCK_MOVE,
    Kind.FINALISE,
    undo=UNDO,
    existing=existing_movement(MoveKind.CUSTOMER_RETURN, MoveKind.SUPPLIER_RETURN),
    synonyms="customer returned goods RMA faulty inventory back supplier vendor",
)
async def return_stock(ctx: Context, args: ReturnStock) -> Moved:
    """Take back dispatched goods from a customer, at the cost that they left at, or send goods back to a supplier.
    reservation_id or contact_id MUST be set. This moves no money: for that use creditInvoice.

    Example: returnStock({"reservation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "lines": [{"sku": "MUG-01",
    "quantity": 2}]})
    """
    if args.reservation_id and not args.supplier_id:
        reservation = await lock_own_reservation(ctx, args.reservation_id)
        lines = await lines_of(ctx.db, reservation.id)
        out = {item_id: line.dispatched - line.returned for item_id, line in lines.items()}
        wanted = await draw_on(ctx.db, out, args.lines, "out with the customer")
        location_id = (await find_location(ctx.db, args.location)).id if args.location else reservation.location_id
        kind, sign = MoveKind.CUSTOMER_RETURN, 1
        movement = new_movement(ctx, kind, args, reservation_id=reservation.id, contact_id=reservation.contact_id)
    elif not args.reservation_id and (supplier := await choose_contact(ctx, args.supplier_id, None)):
        if not args.lines:
            raise InvalidInput.at("lines", "Say what is sent back.")
        wanted = await quantities_of(ctx.db, args.lines)
        location_id = (await find_location(ctx.db, args.location)).id
        kind, sign = MoveKind.SUPPLIER_RETURN, -1
        movement = new_movement(ctx, kind, args, contact_id=supplier.contact_id)
    else:
        raise InvalidInput.at(
            "supplier_id",
            "Choose the supplier. A customer's return is booked on their reservation instead.",
            next_step="For a customer's return give a reservation_id.",
        )
    moves = [NewMove(item_id, kind, location_id, sign * quantity) for item_id, quantity in wanted.items()]
    return await make(ctx, movement, moves, await lock_items(ctx.db, wanted))


async def _receive_order(
    ctx: Context, args: ReceiveStock, order_id: UUID, given: Sequence[ReceiptLine] | None, field: str
) -> Moved:
    order = await ctx.load(PurchaseOrder, order_id, "purchase order", lock=True)
    ORDER_LIFECYCLE.require(order, "received")
    if (
        args.opening
        or args.contact_id not in (None, order.contact_id)
        or any(g.unit_cost is not None for g in given or ())
    ):
        raise InvalidInput.at(
            "order_id",
            "An order sets the supplier and the costs, so they cannot be given too.",
            next_step="Leave out unit_cost, contact_id and opening.",
        )
    rate = required_rate(ctx.workspace, order.currency, args.exchange_rate or order.exchange_rate)
    lines = {line.line: line for line in await order_lines(ctx.db, order.id)}
    arrived = _spread(order, lines, given or (), await item_ids(ctx.db, given or (), field))
    location_id = (await find_location(ctx.db, args.location)).id if args.location else order.location_id
    moves, borne, total = [], await _borne_rates(ctx), Decimal(0)
    for number, quantity in arrived.items():
        line = lines[number]
        assert line.item_id is not None
        cost = _cost_of(line, quantity, order.currency, with_tax=line.tax_type in borne)
        total += cost
        value = convert(cost, rate or Decimal(1), ctx.workspace.currency)
        moves.append(NewMove(line.item_id, MoveKind.RECEIPT, location_id, quantity, value, order_line=number))
    await ask_about_rate(ctx, order.currency, args.exchange_rate, total, confirmed=args.confirm)
    items = await lock_items(ctx.db, (move.item_id for move in moves))
    movement = new_movement(ctx, MoveKind.RECEIPT, args, order_id=order.id, contact_id=order.contact_id)
    return await make(ctx, movement, moves, items)


def _spread(
    order: PurchaseOrder, lines: Mapping[int, OrderLine], given: Sequence[ReceiptLine], ids: Sequence[UUID | None]
) -> dict[int, Decimal]:
    """How many arrived for each line of the order. An item that is on several lines fills them in turn."""
    room = {number: line.outstanding for number, line in lines.items() if line.outstanding}
    if not room:
        raise Conflict(
            f"The {order.label} has no stocked item to receive. Close it instead.",
            next_step="Close it with updatePurchaseOrder.",
        )
    if not given:
        return room
    arrived: dict[int, Decimal] = {}
    for receipt, item_id in zip(given, ids, strict=True):
        if item_id is None and receipt.line is None:
            raise InvalidInput.at(
                "item_id", "Say which item arrived.", next_step="Give item_id, sku or the order's line."
            )
        left = receipt.quantity
        for number in room:
            if receipt.line in (None, number) and item_id in (None, lines[number].item_id):
                part = min(left, room[number])
                arrived[number], room[number], left = arrived.get(number, ZERO) + part, room[number] - part, left - part
        if left:
            raise Conflict(
                f"Of those {receipt.quantity}, only {plain(receipt.quantity - left)} are outstanding on the "
                f"{order.label}. Receive any extra separately, without the order.",
                next_step="Receive it without order_id.",
            )
    return {number: quantity for number, quantity in arrived.items() if quantity}


async def _borne_rates(ctx: Context) -> dict[str | None, Decimal]:
    """The rate of each tax type whose tax cannot be reclaimed, and so is part of what the goods cost."""
    types = await ctx.db.fetch("SELECT * FROM tax_types")
    if ctx.workspace.tax_registered:
        return {each["code"]: each["rate"] for each in types if not is_reclaimable(each, ctx.workspace.country)}
    # Such a business needs no type on a line, and never declares tax itself.
    return {None: ZERO} | {each["code"]: each["rate"] for each in types if each["category"] not in SELF_ASSESSED}


def _cost_of(line: OrderLine, quantity: Decimal, currency: str, *, with_tax: bool) -> Decimal:
    """Worked out from all that has arrived so far, so that the parts come to exactly the line."""
    whole = line.net
    if with_tax:
        included = ZERO if line.gross is None else line.gross - line.net
        whole += included or share(whole, line.tax_rate or ZERO, Decimal(100), currency)
    before = line.quantity - (line.outstanding or ZERO)
    return share(whole, before + quantity, line.quantity, currency) - share(whole, before, line.quantity, currency)
