"""Confirming, closing and reopening an order."""

from typing import Literal

from services.base.money import ZERO
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.tool import Kind, NoUndo, tool
from services.tools.warnings import Confirmable
from workspaces.contacts.queries import read_contact, require_active
from workspaces.documents.document import Document, load_lines
from workspaces.invoicing.deposits.reading import deposits_on
from workspaces.orders.credit_control import credit_checked
from workspaces.orders.holding import LockedOrder, lock_goods, lock_order
from workspaces.orders.models import SALES_ORDER_KIND, SalesOrder
from workspaces.orders.quotes import follow_order
from workspaces.orders.reading import order_view
from workspaces.orders.schemas import SalesOrderId, SalesOrderView
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE, Invoicing, SalesOrderStatus
from workspaces.orders.writing import commitment, committed, note, settle


class ConfirmSalesOrder(Confirmable, SalesOrderId):
    pass


class RestoreSalesOrder(SalesOrderId):
    status: Literal["draft", "cancelled"]


@tool(
    Permission.SALES_WRITE,
    Kind.FINALISE,
    undo="restoreSalesOrder",
    varies_by_role=True,
    synonyms="accept approve reopen allocate reserve customer SO",
)
async def confirm_sales_order(ctx: Context, args: ConfirmSalesOrder) -> SalesOrderView:
    """Confirm a draft sales order, or reopen a closed or cancelled one. What is in stock is reserved, and the rest goes
    on back-order.

    Example: confirmSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    order = await ctx.load(SalesOrder, args.order_id, "sales order", lock=True)
    was, contact = order.status, require_active(await read_contact(ctx.db, order.contact_id, hold=True))
    async with credit_checked(ctx, contact, order.id, "confirm this order", confirmed=args.confirm):
        locked = await lock_goods(ctx, order)
        SALES_ORDER_LIFECYCLE.advance(order, "confirmed")
        document = await _changed(ctx, locked, was)
    ctx.record(commitment(ctx, order, "confirmed", committed(document)))
    if was == SalesOrderStatus.CLOSED:
        ctx.undo_with("closeSalesOrder", order_id=order.id)
    else:
        ctx.undo_with("restoreSalesOrder", order_id=order.id, status=was)
    return await order_view(ctx, document, locked.lines)


@tool(
    Permission.SALES_WRITE,
    Kind.FINALISE,
    undo="confirmSalesOrder",
    varies_by_role=True,
    synonyms="cancel delete customer SO rest remainder backorder",
)
async def close_sales_order(ctx: Context, args: SalesOrderId) -> SalesOrderView:
    """Cancel a sales order, or the rest of one that is partly delivered or invoiced. Its reserved stock goes to the
    next orders. What was delivered is still invoiced.

    Example: closeSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    locked = await lock_order(ctx, args.order_id)
    order, was = locked.order, locked.order.status
    SALES_ORDER_LIFECYCLE.advance(order, "closed")
    if not _has_started(locked):
        order.status = SalesOrderStatus.CANCELLED
    document = await _changed(ctx, locked, was)
    note(ctx, order, order.status, f"{order.status} {order.label}")
    if was == SalesOrderStatus.DRAFT:
        ctx.undo_with("restoreSalesOrder", order_id=order.id, status=was)
    else:
        ctx.undo_with("confirmSalesOrder", order_id=order.id, confirm=True)
    view = await order_view(ctx, document, locked.lines)
    if any((line.invoiced > line.delivered - line.returned) for line in view.lines if line.stocked):
        view.warnings.append("More is invoiced than was delivered. Credit the difference, or change the draft invoice.")
    return view


@tool(Permission.SALES_WRITE, Kind.FINALISE, undo=NoUndo("Confirm or cancel the order instead."), internal=True)
async def restore_sales_order(ctx: Context, args: RestoreSalesOrder) -> SalesOrderView:
    """Take back the making, confirming or cancelling of an order that has no deliveries or invoices.

    Example: restoreSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "status": "draft"})
    """
    locked = await lock_order(ctx, args.order_id)
    order, was = locked.order, locked.order.status
    if _has_started(locked):
        raise Conflict(f"The {order.label} has since been delivered or invoiced. Undo that first, or close the order.")
    if any(each.left for each in await deposits_on(ctx.db, [order.id])):
        raise Conflict(f"The {order.label} has a deposit. Delete, void or credit that first, or close the order.")
    order.status = args.status
    document = await _changed(ctx, locked, was)
    if args.status == "cancelled":
        note(ctx, order, "cancelled", f"cancelled {order.label}")
    else:
        ctx.record(commitment(ctx, order, "updated", ZERO))
    return await order_view(ctx, document, locked.lines)


def _has_started(locked: LockedOrder) -> bool:
    return locked.order.invoicing != Invoicing.NOT_INVOICED or any(line.delivered for line in locked.lines)


async def _changed(ctx: Context, locked: LockedOrder, was: str) -> Document[SalesOrder]:
    await follow_order(ctx, locked.order, was)
    await settle(ctx, locked)
    return Document(locked.order, await load_lines(ctx.db, SALES_ORDER_KIND, locked.order.id), None)
