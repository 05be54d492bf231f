"""The list of sales orders, an order's page, and what is done from it."""

from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from fastapi import Response

from services.base.refusals import Refusal
from services.identity.permissions import Permission
from services.tools.fields import View
from services.tools.tool import CoreTool
from web.pages.documents import chosen_part
from web.pages.kit import Caution, WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.orders.deliveries import delivered_flash
from web.pages.orders.panels import find_orders
from web.pages.shared import delivery_flash, with_warnings
from web.pages.stock.moves import chosen_lines
from workspaces.orders.records import SALES_ORDER
from workspaces.orders.schemas import DeliveryView, SalesOrderView
from workspaces.orders.tools.confirming import close_sales_order, confirm_sales_order
from workspaces.orders.tools.deliveries import deliver_sales_order
from workspaces.orders.tools.invoices import OrderInvoice, credit_sales_order, invoice_sales_order
from workspaces.orders.tools.pages import examine_sales_order
from workspaces.orders.tools.sending import print_sales_order, send_sales_order

V = TypeVar("V", bound=View)

router = workspace_router()


@router.get("/sales-orders")
async def orders(page: WorkspacePage) -> Response:
    listed = await open_list(page, SALES_ORDER, page.query("query", "status", "contact_id"))
    return page.render("orders/list.html", listed=listed)


@router.get("/sales-orders/{order_id:uuid}")
async def order_page(page: WorkspacePage, order_id: UUID) -> Response:
    if page.may(Permission.STOCK_READ) and not page.may(Permission.SALES_READ):
        # Links to an order, such as those in the activity, lead the warehouse to its own view of it.
        return page.redirect(f"/picking/{order_id}")
    order = await page.run(examine_sales_order, {"order_id": order_id})
    others = []
    if order.to_invoice and page.can(invoice_sales_order.name):
        theirs = await find_orders(page, contact_id=order.contact_id, status="to_invoice", limit=49)
        others = [each for each in reversed(theirs) if each.order_id != order_id and each.currency == order.currency]
    return page.render("orders/record.html", order=order, others=others)


@router.get("/sales-orders/{order_id:uuid}/pdf")
async def pdf(page: WorkspacePage, order_id: UUID) -> Response:
    printed = await page.run(print_sales_order, {"order_id": order_id} | page.query("pro_forma"))
    return page.download(await printed.pdf(), printed.filename, "application/pdf", inline=True)


@router.post("/sales-orders/{order_id:uuid}/confirm")
async def confirm(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(page, order_id, confirm_sales_order, confirmed_flash)


@router.post("/sales-orders/{order_id:uuid}/close")
async def close(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(
        page, order_id, close_sales_order, lambda order: with_warnings(f"The order is {order.status}.", order.warnings)
    )


@router.post("/sales-orders/{order_id:uuid}/send")
async def send(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(page, order_id, send_sales_order, delivery_flash, to=page.listed("to"))


@router.post("/sales-orders/{order_id:uuid}/pro-forma")
async def send_pro_forma(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(page, order_id, send_sales_order, delivery_flash, to=page.listed("to"), pro_forma=True)


@router.post("/sales-orders/{order_id:uuid}/deposit")
async def deposit(page: WorkspacePage, order_id: UUID) -> Response:
    return await page.submit(
        invoice_sales_order,
        # Left empty, it must not invoice the goods instead.
        {"order_id": order_id} | ({} if page.text("deposit_percent").strip() else {"deposit_percent": 0}),
        then=lambda draft: _onward(page, order_id, draft),
        flash="Draft deposit invoice made.",
        again=lambda: order_page(page, order_id),
    )


@router.post("/sales-orders/{order_id:uuid}/credit")
async def credit(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(
        page, order_id, credit_sales_order, lambda made: f"Issued {', '.join(n.number for n in made.credit_notes)}."
    )


@router.post("/sales-orders/{order_id:uuid}/deliver")
async def deliver(page: WorkspacePage, order_id: UUID) -> Response:
    return await page.submit(
        deliver_sales_order,
        await chosen_lines(page, deliver_sales_order) | {"order_id": order_id},
        then=lambda delivery: _delivered(page, delivery),
        again=lambda: order_page(page, order_id),
    )


@router.post("/sales-orders/{order_id:uuid}/invoice")
async def invoice(page: WorkspacePage, order_id: UUID) -> Response:
    part = await chosen_part(page, invoice_sales_order)
    # Lines that a person names may be invoiced before they are delivered, as the form offers them.
    by = {"invoice_by": "ordered"} if page.text("_extent") in ("ordered", "lines") else {}
    return await page.submit(
        invoice_sales_order,
        part | by | {"order_id": order_id},
        then=lambda draft: _onward(page, order_id, draft),
        flash=_drafted,
        again=lambda: order_page(page, order_id),
    )


def confirmed_flash(order: SalesOrderView) -> str:
    short = " What is not in stock is on back-order." if order.on_back_order else ""
    return with_warnings(f"{order.number} is confirmed.{short}", order.warnings)


async def _delivered(page: WorkspacePage, delivery: DeliveryView) -> Response:
    here, done = f"/sales-orders/{delivery.order_id}", delivered_flash(delivery)
    if page.text("_invoice") != "true":
        return page.redirect(here, done)
    arguments = {"order_id": delivery.order_id, "idempotency_key": page.text("idempotency_key") or None}
    try:
        draft = await page.run(invoice_sales_order, arguments | {"invoice_by": "delivered"})
    except Refusal as refusal:
        # The goods have left, so the form that delivers them must not be shown again.
        return page.redirect(here, Caution(f"{done} No invoice was drafted. {refusal.sentence}"))
    return page.redirect(_onward(page, delivery.order_id, draft), type(done)(f"{done} {_drafted(draft)}"))


def _onward(page: WorkspacePage, order_id: UUID, draft: OrderInvoice) -> str:
    return f"/invoices/{draft.invoice_id}" if page.may(Permission.INVOICES_READ) else f"/sales-orders/{order_id}"


def _drafted(draft: OrderInvoice) -> str:
    return "Draft invoice made." if draft.created else "Nothing more can be invoiced now. This is the latest invoice."


async def _act(
    page: WorkspacePage, order_id: UUID, tool: CoreTool[Any, V], flash: Callable[[V], str], **extra: Any
) -> Response:
    return await page.submit(
        tool,
        {"order_id": order_id} | extra,
        then=f"/sales-orders/{order_id}",
        flash=flash,
        again=lambda: order_page(page, order_id),
    )
