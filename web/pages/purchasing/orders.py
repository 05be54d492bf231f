from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from services.tools.fields import View
from services.tools.tool import CoreTool
from web.pages.documents import chosen_part, drop_blank_lines, live_totals, show_editor
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import delivery_flash
from web.pages.stock.moves import chosen_lines, places, told
from workspaces.invoicing.terms import Status
from workspaces.invoicing.tools.search import InvoiceInFull
from workspaces.ledger.terms import Side
from workspaces.purchasing.records import PURCHASE_ORDER
from workspaces.purchasing.tools.comparing import BillComparison, compare_bill
from workspaces.purchasing.tools.orders import (
    bill_purchase_order,
    create_purchase_order,
    update_purchase_order,
)
from workspaces.purchasing.tools.sending import (
    price_purchase_order,
    print_purchase_order,
    send_purchase_order,
)
from workspaces.stock.tools.history import get_purchase_order
from workspaces.stock.tools.levels import examine_item
from workspaces.stock.tools.receiving import receive_stock

V = TypeVar("V", bound=View)

router = workspace_router()


async def comparison_of(page: WorkspacePage, invoice: InvoiceInFull) -> BillComparison | None:
    if invoice.purchase_order_id is None or invoice.status is Status.VOID:
        return None
    return await page.run(compare_bill, {"invoice_id": invoice.invoice_id})


@router.get("/purchase-orders")
async def orders(page: WorkspacePage) -> Response:
    listed = await open_list(page, PURCHASE_ORDER, page.query("query", "status"))
    return page.render("purchasing/orders.html", listed=listed)


@router.get("/purchase-orders/new")
async def new(page: WorkspacePage) -> Response:
    """`?item_id=` starts it with that item's usual order."""
    lines = []
    if query := page.query("item_id"):
        item = await page.run(examine_item, query)
        line = {"item_id": item.item_id, "sku": item.sku, "description": item.description or item.name}
        lines = [
            line
            | {"quantity": item.reorder_quantity, "unit_price": None, "tax_type": item.purchase_tax_type}
            | dict.fromkeys(("discount_percent", "tax_rate", "account", "tracking"))
        ]
    return await _editor(page, {"lines": lines})


@router.post("/purchase-orders/new")
async def create(page: WorkspacePage) -> Response:
    drop_blank_lines(page)
    return await page.submit(
        create_purchase_order,
        then=lambda order: f"/purchase-orders/{order.order_id}",
        flash=lambda order: f"Made {order.number}. It has not been sent yet.",
        again=lambda: new(page),
    )


@router.post("/purchase-orders/totals")
async def totals(page: WorkspacePage) -> Response:
    return await live_totals(page, price_purchase_order, "totals")


@router.get("/purchase-orders/{order_id:uuid}")
async def order_page(page: WorkspacePage, order_id: UUID) -> Response:
    order = await page.run(get_purchase_order, {"order_id": order_id})
    return page.render("purchasing/order.html", order=order, locations=await places(page))


@router.get("/purchase-orders/{order_id:uuid}/pdf")
async def pdf(page: WorkspacePage, order_id: UUID) -> Response:
    printed = await page.run(print_purchase_order, {"order_id": order_id})
    return page.download(await printed.pdf(), printed.filename, "application/pdf", inline=True)


@router.get("/purchase-orders/{order_id:uuid}/edit")
async def edit(page: WorkspacePage, order_id: UUID) -> Response:
    return await _editor(page, dict(await page.run(get_purchase_order, {"order_id": order_id})))


@router.post("/purchase-orders/{order_id:uuid}/edit")
async def save(page: WorkspacePage, order_id: UUID) -> Response:
    drop_blank_lines(page)
    emptied = [name for name in ("exchange_rate", "expected_date", "reference", "notes") if not page.text(name).strip()]
    extra: dict[str, Any] = {"order_id": order_id, "clear": emptied}
    if page.text("_with_lines"):
        extra["lines"] = (await page.arguments(update_purchase_order)).get("lines", [])
    return await page.submit(
        update_purchase_order,
        extra,
        then=f"/purchase-orders/{order_id}",
        flash="Order saved.",
        again=lambda: edit(page, order_id),
    )


@router.post("/purchase-orders/{order_id:uuid}/receive")
async def receive(page: WorkspacePage, order_id: UUID) -> Response:
    lines = await chosen_lines(page, receive_stock)
    return await _act(page, order_id, receive_stock, lambda moved: told(moved, "Goods received."), **lines)


@router.post("/purchase-orders/{order_id:uuid}/send")
async def send(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(page, order_id, send_purchase_order, delivery_flash, to=page.listed("to"))


@router.post("/purchase-orders/{order_id:uuid}/close")
async def close(page: WorkspacePage, order_id: UUID) -> Response:
    return await _act(page, order_id, update_purchase_order, lambda order: f"The order is {order.status}.")


@router.post("/purchase-orders/{order_id:uuid}/bill")
async def bill(page: WorkspacePage, order_id: UUID) -> Response:
    return await page.submit(
        bill_purchase_order,
        await chosen_part(page, bill_purchase_order) | {"order_id": order_id},
        then=lambda draft: f"/invoices/{draft.invoice_id}",
        flash=lambda bill: (
            "Check this against the supplier's invoice before it is approved."
            if bill.created
            else "Nothing more can be billed now. This is the order's latest bill."
        ),
        again=lambda: order_page(page, order_id),
    )


async def _act(
    page: WorkspacePage, order_id: UUID, tool: CoreTool[Any, V], flash: Callable[[V], str], **extra: Any
) -> Response:
    return await page.submit(
        tool,
        {"order_id": order_id} | extra,
        then=f"/purchase-orders/{order_id}",
        flash=flash,
        again=lambda: order_page(page, order_id),
    )


async def _editor(page: WorkspacePage, start: dict[str, Any]) -> Response:
    page.require(Permission.STOCK_MOVE)
    return await show_editor(
        page, "purchasing/order_editor.html", PURCHASE_ORDER, Side.PURCHASE, start, locations=await places(page)
    )
