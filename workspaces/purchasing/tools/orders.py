from collections.abc import Sequence
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.messages import Message
from services.base.money import show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, Currency, Day, ExchangeRate, Line
from services.tools.spelling import RenamedValues, renamed
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable, one_question
from workspaces.company.numbering import next_number, numbers_meant
from workspaces.contacts.queries import contacts_named, require_active, require_contact
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.conversion import Part
from workspaces.documents.copying import TERMS, standing_inputs, terms_of
from workspaces.documents.document import Document, line_rows, load_document
from workspaces.documents.editing import DocumentEdits, DocumentTerms, revise
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.line_edits import edits_between
from workspaces.documents.rates import foreign_rate
from workspaces.documents.schemas import MAX_LINES, LineInput
from workspaces.invoicing.converting import invoice_part
from workspaces.invoicing.document import invoice_view
from workspaces.invoicing.plausibility import ask_about_rate
from workspaces.invoicing.schemas import InvoiceView
from workspaces.invoicing.sources import follow
from workspaces.items.locations import find_location
from workspaces.items.queries import read_items
from workspaces.ledger.terms import Side
from workspaces.purchasing.invoice_source import SOURCE, arrived
from workspaces.purchasing.models import ORDER_KIND, OrderLine, PurchaseOrder
from workspaces.purchasing.orders import (
    COLUMNS,
    OrderId,
    OrderView,
    order_lines,
    order_view,
    order_views,
    progress_of,
)
from workspaces.purchasing.records import PURCHASE_ORDER
from workspaces.purchasing.terms import ORDER_LIFECYCLE, Billing, OrderStatus
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage
from workspaces.records.lists.searching import amount_is

SERIES = "purchase_order"
# Like its lines, these stay once it has been received or billed.
_PRICING = {"currency", "prices_include_tax"}
_Lines = Annotated[list[LineInput], Field(min_length=1, max_length=MAX_LINES), IfEmpty("Enter at least one line.")]


class OrderDetails(Args):
    order_date: Annotated[Day | None, renamed("order_date", to="date")] = None
    expected_date: Day | None = Field(None, description="After this day an open order is late.")
    location: Line | None = Field(None, description="Where to deliver, if not to the default location.")


class CreatePurchaseOrder(Confirmable, OrderDetails, DocumentTerms):
    contact_id: UUID | None = None
    contact_name: Line | None = None
    currency: Currency | None = Field(None, description="By default the supplier's, else the workspace's.")
    lines: _Lines


class UpdatePurchaseOrder(OrderDetails, DocumentEdits, OrderId):
    lines: _Lines | None = Field(None, description="Replaces every line, while nothing is received or billed.")
    closed: bool | None = Field(None, description="True cancels whatever is outstanding. False reopens it.")
    clear: list[Literal["exchange_rate", "expected_date", "reference", "notes"]] = Field(default_factory=list)


class BillPurchaseOrder(Part, OrderId):
    reference: Line | None = Field(None, description="The supplier's invoice number.")
    invoice_date: Annotated[Day | None, renamed("invoice_date", to="date")] = None
    exchange_rate: ExchangeRate | None = None
    received_only: bool = Field(False, description="Bill only the goods that have arrived, as for a closed order.")


class OrderBill(InvoiceView):
    created: bool = Field(description="False if nothing was left to bill.")
    billing: Billing


class SearchPurchaseOrders(ListArgs):
    query: Line | None = Field(None, description="A number, a supplier's name or a total.")
    order_id: UUID | None = None
    status: Annotated[Literal["open", "late", "received", "closed"], RenamedValues({"late": "overdue"})] | None = None


@tool(
    Permission.STOCK_MOVE,
    Kind.CREATE,
    undo="updatePurchaseOrder",
    synonyms="new raise PO buy reorder restock stock supplier vendor",
)
async def create_purchase_order(ctx: Context, args: CreatePurchaseOrder) -> OrderView:
    """Create a new purchase order (PO), to buy from a supplier. A line's item_id or sku fills in its price and tax.
    Nothing is sent or booked: use receiveStock as the goods arrive, and billPurchaseOrder for the supplier's bill.

    Example: createPurchaseOrder({"contact_name": "Potter", "lines": [{"sku": "MUG-01", "quantity": 200}]})
    """
    supplier = require_active(await require_contact(ctx, args.contact_id, args.contact_name))
    columns, lines = await revise(
        ctx,
        Side.PURCHASE,
        {"currency": supplier.currency or ctx.workspace.currency},
        args,
        priced_for=PricedFor(supplier),
    )
    sequence, number = await next_number(ctx.db, PURCHASE_ORDER.series_named(SERIES))
    order = PurchaseOrder(
        workspace_id=ctx.workspace.id,
        sequence=sequence,
        number=number,
        status=OrderStatus.OPEN,
        contact_id=supplier.contact_id,
        location_id=(await find_location(ctx.db, args.location)).id,
        order_date=args.order_date or ctx.workspace.today(),
        expected_date=args.expected_date,
        **columns,
    )
    _check_dates(order)
    await ctx.db.add(order)
    await _write_lines(ctx, order, lines)
    await ask_about_rate(ctx, order.currency, args.exchange_rate, order.total, confirmed=args.confirm)
    summary = f"made {order.label} to {supplier.name}, {show_money(order.total, order.currency)}"
    ctx.record(Effect("purchase_order.created", order.id, summary, party_id=order.contact_id))
    ctx.undo_with("updatePurchaseOrder", order_id=order.id, closed=True)
    return await order_view(ctx, order)


@tool(
    Permission.STOCK_MOVE, Kind.UPDATE, undo="updatePurchaseOrder", varies_by_role=True, synonyms="edit amend cancel PO"
)
async def update_purchase_order(ctx: Context, args: UpdatePurchaseOrder) -> OrderView:
    """Change, close or reopen a purchase order. Whatever is left out stays, and so does its number.

    Example: updatePurchaseOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "closed": true})
    """
    document = await load_document(ctx.db, ORDER_KIND, args.order_id, lock=True)
    order = document.header
    given = args.model_dump(include={*TERMS, "order_date", "expected_date"} - _PRICING, exclude_unset=True)
    changes: dict[str, Any] = dict.fromkeys(args.clear) | given
    before = {name: getattr(order, name) for name in changes}
    with one_question(ctx):
        if args.edits_lines or any(getattr(args, name) not in (None, getattr(order, name)) for name in _PRICING):
            before |= await _reprice(ctx, document, args)
        order.sqlmodel_update({name: value or None for name, value in changes.items()})
        order.exchange_rate = foreign_rate(ctx.workspace, order.currency, order.exchange_rate)
        await ask_about_rate(ctx, order.currency, args.exchange_rate, order.total, confirmed=args.confirm)
    _check_dates(order)
    if args.location:
        before["location"] = str(order.location_id)
        order.location_id = (await find_location(ctx.db, args.location)).id
    event = "updated"
    if args.closed == (order.status != OrderStatus.CLOSED):
        before["closed"], event = not args.closed, "closed" if args.closed else "reopened"
        ORDER_LIFECYCLE.advance(order, event)
        if not args.closed:
            order.status = progress_of(await order_lines(ctx.db, order.id))
        await follow(ctx.db, SOURCE, document)
    if before:
        ctx.record(Effect(f"purchase_order.{event}", order.id, f"{event} {order.label}", party_id=order.contact_id))
        emptied = [name for name, value in before.items() if value is None]
        ctx.undo_with("updatePurchaseOrder", order_id=order.id, clear=emptied, confirm=True, **before)
    return await order_view(ctx, order)


@tool(Permission.INVOICES_DRAFT, Kind.CREATE, undo="deleteInvoice", synonyms="convert PO supplier vendor invoice")
async def bill_purchase_order(ctx: Context, args: BillPurchaseOrder) -> OrderBill:
    """Draft the supplier's bill for what is left of a purchase order, or for one delivery. With nothing left, drafts
    included, it returns the latest bill. If the supplier charged other prices use updateInvoice, then approveInvoice.

    Example: billPurchaseOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "reference": "P-8841"})
    """
    ctx.require(Permission.STOCK_READ, "bill a purchase order")
    document = await load_document(ctx.db, ORDER_KIND, args.order_id, lock=True)
    order = document.header
    details = {"exchange_rate": order.exchange_rate, "notes": f"For {order.label}.", "purchase_order_id": order.id}
    details |= args.model_dump(include={"reference", "invoice_date", "exchange_rate"}, exclude_unset=True)
    ready = await arrived(ctx.db, order.id) if args.received_only else None
    bill, created = await invoice_part(ctx, SOURCE, document, args, details, ready)
    if bill is None:
        raise Conflict(f"Nothing has been received on the {order.label}, so there is nothing to bill.")
    view = await invoice_view(ctx.db, ctx.workspace, bill)
    if created:
        which = "the bill for" if order.billing == Billing.BILLED else "a bill for part of"
        ctx.record(
            Effect("purchase_order.billed", order.id, f"drafted {which} {order.label}", party_id=order.contact_id)
        )
    else:
        ctx.require(Permission.INVOICES_READ, "see the bill that this order has already")
        view.warnings.append(
            Message(
                f"All that has arrived on the {order.label} is billed already, so no bill was made. "
                "This is its latest bill.",
                "Use receiveStock for a new delivery, and then bill it.",
            )
            if args.received_only and order.billing != Billing.BILLED
            else f"The {order.label} had this bill already. Nothing was changed."
        )
    return OrderBill(**dict(view), created=created, billing=order.billing)


@tool(Permission.STOCK_READ, Kind.READ, varies_by_role=True, synonyms="PO supplier vendor open outstanding late")
async def search_purchase_orders(ctx: Context, args: SearchPurchaseOrders) -> ListPage[OrderView]:
    """Find purchase orders, newest first. To see one's lines and what is outstanding, give its order_id or number.

    Example: searchPurchaseOrders({"status": "overdue"})
    """
    status = ("late", "eq", True) if args.status == "late" else ("status", "eq", args.status)
    selection = await select_records(ctx, PURCHASE_ORDER, args, ("order_id", "eq", args.order_id), status)
    if args.query:
        named = await contacts_named(ctx.db, args.query)
        numbers = await numbers_meant(ctx.db, args.query, PURCHASE_ORDER)
        by_total = amount_is(selection.where, args.query, "r.total")
        selection.where.add("number = ANY ({}) OR contact_id = ANY ({}) OR " + by_total, numbers, named)
    found = await selection.find(OrderView, COLUMNS)
    return found.page(OrderView, await order_views(ctx, found.rows))


def _check_dates(order: PurchaseOrder) -> None:
    if order.expected_date and order.expected_date < order.order_date:
        raise InvalidInput.at("expected_date", f"This is before the order's own date, {show_day(order.order_date)}.")


async def _reprice(ctx: Context, document: Document[PurchaseOrder], args: UpdatePurchaseOrder) -> dict[str, Any]:
    """Gives the arguments that change it back."""
    order, stored = document.header, document.lines
    received = any(line.outstanding not in (None, line.quantity) for line in await order_lines(ctx.db, order.id))
    if received or order.billing != Billing.NOT_BILLED:
        raise Conflict(f"The {order.label} has been received or billed, so its lines stay. Close it and make another.")
    before = terms_of(order) | {"lines": await standing_inputs(ctx.db, Side.PURCHASE, stored)}
    columns, document.lines = await revise(
        ctx, Side.PURCHASE, before, args, stored, priced_for=PricedFor(document.contact)
    )
    order.sqlmodel_update(columns)
    await _write_lines(ctx, order, document.lines, stored)
    if order.currency == before["currency"]:
        before |= edits_between(await standing_inputs(ctx.db, Side.PURCHASE, document.lines), before.pop("lines"))
    return before


async def _write_lines(
    ctx: Context, order: PurchaseOrder, lines: Sequence[PricedLine], stored: Sequence[PricedLine] = ()
) -> None:
    if not lines:
        raise InvalidInput.at("lines", "Keep at least one line, or close the order.")
    items = await read_items(ctx.db, (line.item_id for line in lines if line.item_id))
    rows, had = line_rows(ORDER_KIND, order, lines), {line.item_id for line in stored}
    for index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        item = items[line.item_id] if line.item_id else None
        if item and item.archived and line.item_id not in had:
            raise InvalidInput.at(
                f"lines[{index}].item_id",
                f"{item.sku} is archived. Restore it first.",
                next_step="Restore it with updateItem.",
            )
        stocked = item is not None and item.stocked
        if line.quantity <= 0 or (stocked and line.unit_price < 0):
            wrong = "quantity" if line.quantity <= 0 else "unit_price"
            raise InvalidInput.at(f"lines[{index}].{wrong}", "Give a number greater than 0.")
        row["outstanding"] = line.quantity if stocked else None
    if stored:
        await ctx.db.execute("DELETE FROM purchase_order_lines WHERE order_id = $1", order.id)
    await ctx.db.insert(OrderLine, rows)
