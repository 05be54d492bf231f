"""What the pages of orders need besides the tools that agents use."""

from uuid import UUID

from pydantic import Field

from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, Notice, View
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.contacts.addresses import delivery_address
from workspaces.contacts.queries import read_contact
from workspaces.contacts.recipients import default_recipients
from workspaces.documents.document import load_document
from workspaces.documents.editing import DocumentTerms, Totals, preview
from workspaces.ledger.terms import Side
from workspaces.orders.models import SALES_ORDER_KIND
from workspaces.orders.reading import delivery_view, order_view
from workspaces.orders.schemas import DeliveryAddress, DeliveryId, DeliveryView, SalesOrderId, SalesOrderView


class PriceSalesOrder(DocumentTerms):
    contact_id: UUID | None = None
    date: Day | None = None


class PricedSalesOrder(View):
    totals: Totals | None = None
    problem: Notice | None = None
    addresses: list[DeliveryAddress] = Field(description="The customer's, with the default for deliveries first.")


class ExaminedSalesOrder(SalesOrderView):
    default_to: list[str] = Field(description="Whom it is emailed to by default.")
    history: list[HistoryItem]


class ExaminedDelivery(DeliveryView):
    history: list[HistoryItem]


@tool(Permission.SALES_WRITE, Kind.READ, pages_only=True, varies_by_role=True)
async def price_sales_order(ctx: Context, args: PriceSalesOrder) -> PricedSalesOrder:
    """What an order with these lines would come to. Nothing is saved.

    Example: priceSalesOrder({"currency": "GBP", "lines": [{"description": "Mugs", "unit_price": 4}]})
    """
    totals, problem = await preview(ctx, Side.SALES, args, args.contact_id, args.date)
    addresses = []
    if args.contact_id and ctx.caller.may(Permission.CONTACTS_READ):
        contact = await read_contact(ctx.db, args.contact_id)
        known = {each.label: each for each in (delivery_address(contact), *contact.addresses) if each}
        addresses = [DeliveryAddress(**dict(each)) for each in known.values()]
    return PricedSalesOrder(totals=totals, problem=problem, addresses=addresses)


@tool(Permission.SALES_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def examine_sales_order(ctx: Context, args: SalesOrderId) -> ExaminedSalesOrder:
    """A sales order with its history.

    Example: examineSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_document(ctx.db, SALES_ORDER_KIND, args.order_id)
    return ExaminedSalesOrder(
        **dict(await order_view(ctx, document)),
        default_to=default_recipients(ctx, document.contact, "sales_order"),
        history=await history_of(ctx, args.order_id, with_mail=True),
    )


@tool(Permission.STOCK_READ, Kind.READ, pages_only=True)
async def examine_delivery(ctx: Context, args: DeliveryId) -> ExaminedDelivery:
    """A delivery with its history.

    Example: examineDelivery({"delivery_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    delivery = await delivery_view(ctx, args.delivery_id)
    return ExaminedDelivery(**dict(delivery), history=await history_of(ctx, args.delivery_id))
