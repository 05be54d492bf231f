"""Taking an order and changing it."""

from dataclasses import replace
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.money import ZERO, show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, Currency, Day, Line, Text
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from services.tools.warnings import one_question
from workspaces.company.numbering import next_number
from workspaces.contacts.addresses import delivery_address
from workspaces.contacts.entries import AddressDetails
from workspaces.contacts.queries import read_contact, require_active, require_contact
from workspaces.contacts.schemas import ContactView
from workspaces.documents.copying import TERMS, standing_inputs, terms_of
from workspaces.documents.document import Document
from workspaces.documents.editing import DocumentEdits, DocumentTerms, revise
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.line_edits import edits_between
from workspaces.documents.rates import foreign_rate
from workspaces.documents.schemas import MAX_LINES, LineInput
from workspaces.invoicing.deposits.reading import deposits_on
from workspaces.invoicing.plausibility import ask_about_rate
from workspaces.invoicing.sources import invoiced_of
from workspaces.items.locations import find_location
from workspaces.items.queries import lock_items
from workspaces.ledger.terms import Side
from workspaces.orders.credit_control import credit_checked
from workspaces.orders.holding import LockedOrder, lock_goods, offer, release_all, reserve_outstanding
from workspaces.orders.invoice_source import SOURCE, follow_lines
from workspaces.orders.models import SalesOrder
from workspaces.orders.quantities import held_by
from workspaces.orders.quotes import take_quote
from workspaces.orders.reading import load_order, order_view
from workspaces.orders.records import SALES_ORDER
from workspaces.orders.schemas import DeliveryAddress, SalesOrderId, SalesOrderView
from workspaces.orders.terms import LIVE, SALES_ORDER_LIFECYCLE, InvoiceBy, Invoicing, SalesOrderStatus
from workspaces.orders.writing import commitment, committed, insert_order_lines, note, settle, states_for

_PRICING = {"currency", "prices_include_tax"}
_DETAILS = {*TERMS, "order_date", "expected_date", "delivery_instructions", "invoice_by"} - _PRICING
_Lines = Annotated[list[LineInput], Field(min_length=1, max_length=MAX_LINES), IfEmpty("Enter at least one line.")]


class SalesOrderDetails(Args):
    order_date: Annotated[Day | None, renamed("order_date", to="date")] = Field(
        None, description="By default today. Goods go to the oldest orders first."
    )
    expected_date: Day | None = Field(None, description="The day promised. After it the order is late.")
    location: Line | None = Field(None, description="Where the goods leave from, if not the default location.")
    deliver_to: Line | None = Field(None, description="One of the contact's addresses, by label, if not the default.")
    delivery_instructions: Text | None = Field(None, description="For the warehouse and the driver.")
    invoice_by: InvoiceBy | None = Field(None, description="For stocked lines. By default delivered.")


class CreateSalesOrder(SalesOrderDetails, DocumentTerms):
    contact_id: UUID | None = None
    contact_name: Line | None = Field(None, description="Finds the contact by name when you have no contact_id.")
    quote_id: UUID | None = Field(None, description="Instead of a contact and lines: the quote that they accepted.")
    currency: Currency | None = Field(None, description="By default the customer's, else the workspace's.")
    reference: Line | None = Field(None, description="The customer's order number.")
    lines: _Lines | None = None
    confirm: bool = Field(False, description="True confirms it at once, and reserves what is available.")
    past_credit_limit: bool = Field(False, description="True goes past their stop or credit limit. Ask the user first.")


class UpdateSalesOrder(SalesOrderDetails, DocumentEdits, SalesOrderId):
    delivery_address: AddressDetails | None = Field(None, description="Instead of deliver_to, for this order only.")
    lines: _Lines | None = Field(None, description="Replaces every line.")
    clear: list[
        Literal["exchange_rate", "expected_date", "reference", "notes", "delivery_address", "delivery_instructions"]
    ] = Field(default_factory=list, description="Fields to empty.")


@tool(
    Permission.SALES_WRITE,
    Kind.CREATE,
    undo="restoreSalesOrder",
    varies_by_role=True,
    synonyms="new take enter customer ordered SO backorder accepted quote",
)
async def create_sales_order(ctx: Context, args: CreateSalesOrder) -> SalesOrderView:
    """Take a customer's order, from lines or from a quote. With confirm it reserves what is in stock and puts the rest
    on back-order; without, it is a draft for confirmSalesOrder. Next come deliverSalesOrder and invoiceSalesOrder.

    Example: createSalesOrder({"contact_name": "Acme", "lines": [{"sku": "MUG-01", "quantity": 80}], "confirm": true})
    """
    if args.quote_id:
        contact, terms = await take_quote(ctx, args.quote_id, args)
    else:
        contact = await require_contact(ctx, args.contact_id, args.contact_name)
        terms = {"currency": contact.currency or ctx.workspace.currency}
        if not args.lines:
            raise InvalidInput.at("lines", "Enter at least one line.")
    require_active(contact)
    if args.confirm:
        contact = await read_contact(ctx.db, contact.contact_id, hold=True)
    columns, lines = await revise(ctx, Side.SALES, terms, args, priced_for=PricedFor(contact, args.order_date))
    location = await find_location(ctx.db, args.location)
    order = SalesOrder(
        workspace_id=ctx.workspace.id,
        status=SalesOrderStatus.CONFIRMED if args.confirm else SalesOrderStatus.DRAFT,
        contact_id=contact.contact_id,
        location_id=location.id,
        quote_id=args.quote_id,
        order_date=args.order_date or ctx.workspace.today(),
        expected_date=args.expected_date,
        delivery_address=_address(contact, args.deliver_to),
        delivery_instructions=args.delivery_instructions or None,
        invoice_by=args.invoice_by or InvoiceBy.DELIVERED,
        **columns,
    )
    _check_dates(order)
    document = Document(order, lines, contact)
    passed = args.past_credit_limit
    async with credit_checked(
        ctx, contact, order.id, "confirm this order", confirmed=passed, answered_by="past_credit_limit"
    ):
        items = await lock_items(ctx.db, {line.item_id for line in lines if line.item_id})
        states = states_for(lines, items)
        order.sequence, order.number = await next_number(ctx.db, SALES_ORDER.series[0])
        await reserve_outstanding(ctx, LockedOrder(order, states, items), {})
        await follow_lines(ctx.db, order, states)
        await ctx.db.add(order)
        await insert_order_lines(ctx, document, states)
    note(ctx, order, "created", f"took {order.label} from {contact.name}, {show_money(order.total, order.currency)}")
    if args.confirm:
        ctx.record(commitment(ctx, order, "confirmed", committed(document)))
    ctx.undo_with("restoreSalesOrder", order_id=order.id, status=SalesOrderStatus.CANCELLED)
    return await order_view(ctx, document, states)


@tool(
    Permission.SALES_WRITE,
    Kind.UPDATE,
    undo="updateSalesOrder",
    varies_by_role=True,
    synonyms="edit amend change customer SO quantity",
)
async def update_sales_order(ctx: Context, args: UpdateSalesOrder) -> SalesOrderView:
    """Change a sales order, also a confirmed one, whose reserved stock then follows. Whatever is left out stays. A line
    cannot fall below what has been delivered or invoiced. To cancel the rest use closeSalesOrder.

    Example: updateSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "change_lines": [{"line": 1,
    "quantity": 60}]})
    """
    document = await load_order(ctx, args.order_id, lock=True)
    order = document.header
    SALES_ORDER_LIFECYCLE.require(order, "changed")
    contact = document.contact = await read_contact(ctx.db, order.contact_id, hold=True)
    was_committed, old_currency = committed(document), order.currency
    with one_question(ctx):
        async with credit_checked(ctx, contact, order.id, "raise this order", confirmed=args.confirm):
            before = await _change(ctx, document, contact, args)
    if before:
        added = committed(document) - (was_committed if order.currency == old_currency else ZERO)
        ctx.record(commitment(ctx, order, "updated", added if order.status in LIVE else ZERO))
        emptied = [name for name, value in before.items() if value is None]
        ctx.undo_with("updateSalesOrder", order_id=order.id, clear=emptied, confirm=True, **before | {"reprice": False})
    return await order_view(ctx, document)


async def _change(
    ctx: Context, document: Document[SalesOrder], contact: ContactView, args: UpdateSalesOrder
) -> dict[str, Any]:
    """Gives the arguments that change it back."""
    order, stored = document.header, document.lines
    changes: dict[str, Any] = dict.fromkeys(args.clear) | args.model_dump(include=_DETAILS, exclude_none=True)
    if args.deliver_to or args.delivery_address:
        changes["delivery_address"] = _address(contact, args.deliver_to, args.delivery_address)
    before = {name: getattr(order, name) for name in changes}
    progress = (await invoiced_of(ctx.db, SOURCE, document)).progress
    invoiced = {line.line: progress.done(line.line) for line in stored}
    repriced = any(getattr(args, name) not in (None, getattr(order, name)) for name in _PRICING)
    if repriced and order.invoicing != Invoicing.NOT_INVOICED:
        raise Conflict(f"The {order.label} has been invoiced, so its currency and the way it is taxed stay.")
    if repriced and await deposits_on(ctx.db, [order.id]):
        raise Conflict(f"The {order.label} has a deposit, so its currency and the way it is taxed stay.")
    # Prices that a quote or a confirmation has agreed stay, so that a new date can move an order up the queue.
    is_agreed = order.status != SalesOrderStatus.DRAFT or order.quote_id is not None
    day = args.order_date or order.order_date
    priced_for = PricedFor(contact, day, changed=day != order.order_date and not is_agreed)
    if args.edits_lines or repriced or priced_for.changed:
        before |= await _reprice(ctx, document, args, priced_for, {n for n, done in invoiced.items() if done})
    order.sqlmodel_update({name: value or None for name, value in changes.items()})
    order.exchange_rate = foreign_rate(ctx.workspace, order.currency, order.exchange_rate)
    await ask_about_rate(ctx, order.currency, args.exchange_rate, order.total, confirmed=args.confirm)
    _check_dates(order)
    locked = await lock_goods(ctx, order, (line.item_id for line in document.lines if line.item_id))
    freed = []
    if args.location and (location := await find_location(ctx.db, args.location)).id != order.location_id:
        before["location"], freed = str(order.location_id), await release_all(ctx, locked)
        order.location_id = location.id
    held = held_by(locked.lines)
    if document.lines != stored or "order_date" in changes:
        locked.lines = states_for(document.lines, locked.items, locked.lines, invoiced)
        await ctx.db.execute("DELETE FROM sales_order_lines WHERE order_id = $1", order.id)
        await insert_order_lines(ctx, document, locked.lines)
    await settle(ctx, locked, held)
    await offer(ctx, freed)
    return before


def _address(contact: ContactView, label: str | None, given: AddressDetails | None = None) -> dict[str, Any] | None:
    if label and given:
        raise InvalidInput.at("deliver_to", "Choose one of their addresses or give another, but not both.")
    found = given or delivery_address(contact, label)
    return found.model_dump(include=set(DeliveryAddress.model_fields)) if found else None


def _check_dates(order: SalesOrder) -> None:
    if order.expected_date and order.expected_date < order.order_date:
        raise InvalidInput.at("expected_date", f"This is before the order's own date, {show_day(order.order_date)}.")


async def _reprice(
    ctx: Context, document: Document[SalesOrder], args: UpdateSalesOrder, priced_for: PricedFor, invoiced: set[int]
) -> dict[str, Any]:
    """Gives the arguments that change it back."""
    order, stored = document.header, document.lines
    before = terms_of(order) | {"lines": await standing_inputs(ctx.db, Side.SALES, stored)}
    # A line with no source is not looked up. One that is partly invoiced keeps its price, so that its parts agree.
    kept = [replace(line, price_source=None) if line.line in invoiced and not args.reprice else line for line in stored]
    columns, document.lines = await revise(ctx, Side.SALES, before, args, kept, priced_for=priced_for)
    order.sqlmodel_update(columns)
    if order.currency == before["currency"]:
        before |= edits_between(await standing_inputs(ctx.db, Side.SALES, document.lines), before.pop("lines"))
    return before
