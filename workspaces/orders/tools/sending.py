"""An order and its deliveries as they are printed and mailed."""

from pydantic import Field

from services.audit.effects import Effect
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.documents.document import load_document
from workspaces.documents.mailing import NO_RECALL, Covering, Delivery, Letter, mail_contact, send_document
from workspaces.documents.printing import Printable
from workspaces.mail.queueing import MailKind
from workspaces.orders.models import SALES_ORDER_KIND
from workspaces.orders.printed import (
    PRO_FORMA,
    PackingPaper,
    printed_delivery,
    printed_order,
    printed_pick_list,
    printed_pro_forma,
    title_of,
)
from workspaces.orders.reading import delivery_view, pick_list
from workspaces.orders.schemas import DeliveryId, SalesOrderId
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE, SalesOrderStatus

ORDER_MAIL = MailKind(
    "sales_order",
    "sales_order.send",
    "/sales-orders/{}",
    Permission.SALES_READ,
    ("sales_orders", "sent_at"),
    ("number", "reference", "total"),
)


class PrintSalesOrder(SalesOrderId):
    pro_forma: bool = Field(False, description="True makes it a pro-forma invoice, which posts nothing.")


class SendSalesOrder(Covering, PrintSalesOrder):
    pass


@tool(Permission.SALES_READ, Kind.READ, pages_only=True)
async def print_sales_order(ctx: Context, args: PrintSalesOrder) -> Printable:
    """All that goes on the PDF of an order's confirmation, or of its pro-forma invoice.

    Example: printSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    printer = printed_pro_forma if args.pro_forma else printed_order
    return await printer(ctx, await load_document(ctx.db, SALES_ORDER_KIND, args.order_id))


@tool(Permission.STOCK_READ, Kind.READ, pages_only=True)
async def print_pick_list(ctx: Context, args: SalesOrderId) -> PackingPaper:
    """All that goes on the PDF of an order's pick list.

    Example: printPickList({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await printed_pick_list(ctx, await pick_list(ctx, args.order_id))


@tool(Permission.STOCK_READ, Kind.READ, pages_only=True)
async def print_delivery(ctx: Context, args: DeliveryId) -> PackingPaper:
    """All that goes on the PDF of a delivery note.

    Example: printDelivery({"delivery_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await printed_delivery(ctx, await delivery_view(ctx, args.delivery_id))


@tool(
    Permission.SALES_WRITE,
    Kind.SEND,
    undo=NO_RECALL,
    synonyms="email mail confirmation acknowledgement customer SO proforma",
)
async def send_sales_order(ctx: Context, args: SendSalesOrder) -> Delivery:
    """Email a sales order's confirmation to the customer, as a PDF. It says what is on back-order. With pro_forma it
    is a pro-forma invoice instead.

    Example: sendSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_document(ctx.db, SALES_ORDER_KIND, args.order_id, lock=True)
    order = document.header
    SALES_ORDER_LIFECYCLE.require(order, "sent")
    assert document.contact is not None
    if args.pro_forma:
        text = f"Attached is a pro-forma invoice for your order, {order.number}."
        letter = Letter(ORDER_MAIL, order, f"{PRO_FORMA} {order.number}", text, await printed_pro_forma(ctx, document))
        effect = Effect("sales_order.sent", order.id, f"sent a pro-forma invoice for {order.label}")
        return await mail_contact(ctx, document.contact, args, letter, effect)
    text = f"Thank you for your order. Attached is our confirmation, {order.number}."
    if order.status == SalesOrderStatus.DRAFT:
        text = f"Attached is a draft of your order, {order.number}. Please check it."
    letter = Letter(ORDER_MAIL, order, f"{title_of(order)} {order.number}", text, await printed_order(ctx, document))
    effect = Effect("sales_order.sent", order.id, f"sent {order.label}")
    return await mail_contact(ctx, document.contact, args, letter, effect)


async def mail_order(runtime: Runtime, job: Job) -> None:
    await send_document(runtime, job, ORDER_MAIL, SALES_ORDER_KIND, SALES_ORDER_LIFECYCLE)
