"""Taking an order and changing it."""

from typing import Any
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.contacts import start_for_contact
from web.pages.documents import drop_blank_lines, live_totals, show_editor
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.orders.record import confirmed_flash
from web.pages.sales.quotes import quote_page
from web.pages.shared import with_warnings
from web.pages.stock.moves import places
from workspaces.ledger.terms import Side
from workspaces.orders.records import SALES_ORDER
from workspaces.orders.schemas import SalesOrderView
from workspaces.orders.terms import SalesOrderStatus
from workspaces.orders.tools.orders import create_sales_order, update_sales_order
from workspaces.orders.tools.pages import price_sales_order
from workspaces.orders.tools.search import get_sales_order

router = workspace_router()
_CLEARABLE = ("exchange_rate", "expected_date", "reference", "notes", "delivery_instructions")
_NOT_COPIED = ("order_id", "number", "order_date", "expected_date", "reference", "exchange_rate")


@router.get("/sales-orders/new")
async def new(page: WorkspacePage) -> Response:
    """`?contact_id=` starts it for that contact, and `?copy=` from another order."""
    page.require(Permission.SALES_WRITE)
    if copied := page.parameters.get("copy"):
        start = dict(await page.run(get_sales_order, {"order_id": copied})) | dict.fromkeys(_NOT_COPIED)
    else:
        start = await start_for_contact(page)
    return await _editor(page, start)


@router.post("/sales-orders/new")
async def create(page: WorkspacePage) -> Response:
    drop_blank_lines(page)
    return await page.submit(create_sales_order, then=_path, flash=_made, again=lambda: new(page))


@router.post("/quotes/{quote_id:uuid}/order")
async def from_quote(page: WorkspacePage, quote_id: UUID) -> Response:
    extra = {"quote_id": quote_id}
    return await page.submit(
        create_sales_order, extra, then=_path, flash=_made, again=lambda: quote_page(page, quote_id)
    )


@router.post("/sales-orders/totals")
async def totals(page: WorkspacePage) -> Response:
    """A saved order's form has no field for its customer, so the address names them."""
    return await live_totals(page, price_sales_order, "totals", page.query("contact_id"), "orders/live.html")


@router.get("/sales-orders/{order_id:uuid}/edit")
async def edit(page: WorkspacePage, order_id: UUID) -> Response:
    page.require(Permission.SALES_WRITE)
    return await _editor(page, dict(await page.run(get_sales_order, {"order_id": order_id})))


@router.post("/sales-orders/{order_id:uuid}/edit")
async def save(page: WorkspacePage, order_id: UUID) -> Response:
    drop_blank_lines(page)
    lines = (await page.arguments(update_sales_order)).get("lines", [])
    emptied = [name for name in _CLEARABLE if not page.text(name).strip()]
    return await page.submit(
        update_sales_order,
        {"order_id": order_id, "lines": lines, "clear": emptied},
        then=_path,
        flash=lambda order: with_warnings("Order saved.", order.warnings),
        again=lambda: edit(page, order_id),
    )


def _path(order: SalesOrderView) -> str:
    return f"/sales-orders/{order.order_id}"


def _made(order: SalesOrderView) -> str:
    return f"Saved as the draft {order.number}." if order.status == SalesOrderStatus.DRAFT else confirmed_flash(order)


async def _editor(page: WorkspacePage, start: dict[str, Any]) -> Response:
    locations = await places(page) if page.can("listLocations") else []
    return await show_editor(page, "orders/editor.html", SALES_ORDER, Side.SALES, start, locations=locations)
