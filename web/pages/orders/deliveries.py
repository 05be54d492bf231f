"""Picking, delivering and taking goods back. These pages run no tool that gives a price."""

from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import with_warnings
from web.pages.stock.moves import chosen_lines, places
from workspaces.orders.records import DELIVERY
from workspaces.orders.schemas import DeliveryView
from workspaces.orders.tools.deliveries import deliver_sales_order, get_pick_list, reverse_delivery
from workspaces.orders.tools.pages import examine_delivery
from workspaces.orders.tools.returns import Returned, return_delivery
from workspaces.orders.tools.search import search_pick_lists
from workspaces.orders.tools.sending import print_delivery, print_pick_list

router = workspace_router()


@router.get("/picking")
async def queue(page: WorkspacePage) -> Response:
    return page.render("orders/picking.html", found=await page.run(search_pick_lists, page.query("query", "cursor")))


@router.get("/picking/{order_id:uuid}")
async def pick(page: WorkspacePage, order_id: UUID) -> Response:
    return page.render("orders/pick.html", order=await page.run(get_pick_list, {"order_id": order_id}))


@router.post("/picking/{order_id:uuid}")
async def deliver(page: WorkspacePage, order_id: UUID) -> Response:
    return await page.submit(
        deliver_sales_order,
        await chosen_lines(page, deliver_sales_order) | {"order_id": order_id},
        then=lambda delivery: f"/deliveries/{delivery.delivery_id}",
        flash=delivered_flash,
        again=lambda: pick(page, order_id),
    )


@router.get("/picking/{order_id:uuid}/pdf")
async def pick_list_pdf(page: WorkspacePage, order_id: UUID) -> Response:
    printed = await page.run(print_pick_list, {"order_id": order_id})
    return page.download(await printed.pdf(), f"pick-list-{printed.filename}", "application/pdf", inline=True)


@router.get("/deliveries")
async def deliveries(page: WorkspacePage) -> Response:
    return page.render("orders/deliveries.html", listed=await open_list(page, DELIVERY, page.query("query")))


@router.get("/deliveries/{delivery_id:uuid}")
async def delivery_page(page: WorkspacePage, delivery_id: UUID) -> Response:
    delivery = await page.run(examine_delivery, {"delivery_id": delivery_id})
    if not page.may(Permission.SALES_READ):
        # A call's own page gives the cost of the goods.
        delivery.history = [each.model_copy(update={"call_id": None}) for each in delivery.history]
    return page.render("orders/delivery.html", delivery=delivery, locations=await places(page))


@router.get("/deliveries/{delivery_id:uuid}/pdf")
async def delivery_note_pdf(page: WorkspacePage, delivery_id: UUID) -> Response:
    printed = await page.run(print_delivery, {"delivery_id": delivery_id})
    return page.download(await printed.pdf(), printed.filename, "application/pdf", inline=True)


@router.post("/deliveries/{delivery_id:uuid}/return")
async def take_back(page: WorkspacePage, delivery_id: UUID) -> Response:
    return await page.submit(
        return_delivery,
        await chosen_lines(page, return_delivery) | {"delivery_id": delivery_id},
        then=f"/deliveries/{delivery_id}",
        flash=_returned,
        again=lambda: delivery_page(page, delivery_id),
    )


@router.post("/deliveries/{delivery_id:uuid}/reverse")
async def reverse(page: WorkspacePage, delivery_id: UUID) -> Response:
    return await page.submit(
        reverse_delivery,
        {"delivery_id": delivery_id},
        then=f"/deliveries/{delivery_id}",
        flash=lambda delivery: with_warnings("Delivery reversed.", delivery.warnings),
        again=lambda: delivery_page(page, delivery_id),
    )


def delivered_flash(delivery: DeliveryView) -> str:
    return with_warnings(f"Delivered as {delivery.number}.", delivery.warnings)


def _returned(returned: Returned) -> str:
    numbers = ", ".join(note.number for note in returned.credit_notes)
    return with_warnings(f"The goods are back in stock{numbers and f', and credited on {numbers}'}.", returned.warnings)
