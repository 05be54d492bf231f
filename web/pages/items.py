from uuid import UUID

from fastapi import Response
from fastapi.responses import JSONResponse

from services.identity.permissions import Permission
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import fields_in_use, load_panels
from workspaces.invoicing.tools.editor import prepare_editor
from workspaces.items.price_lists.tools import search_prices
from workspaces.items.records import ITEM
from workspaces.items.schemas import NUMBERS, ItemView
from workspaces.items.tools import create_item, save_item_supplier, search_items, update_item
from workspaces.ledger.terms import Side
from workspaces.stock.tools.levels import examine_item

router = workspace_router()
LINKS = [
    Link(Section.WAREHOUSE, 10, "Items", "/items", "package", Permission.ITEMS_READ, "products services inventory")
]
SHORTCUTS = [
    Link(Section.WAREHOUSE, 10, "New item", "/items/new", "package", Permission.ITEMS_WRITE, "product service")
]


@router.get("/items")
async def items(page: WorkspacePage) -> Response:
    return page.render("items/list.html", listed=await open_list(page, ITEM, page.query("query", "show")))


@router.get("/items/pick")
async def stocked_choices(page: WorkspacePage) -> Response:
    found = await page.run(search_items, {"query": page.text("query")[:300], "show": "stocked", "limit": 8})
    choices = [{"value": str(item.item_id), "label": item.sku, "hint": item.name} for item in found.items]
    return JSONResponse(choices, headers=page.site.headers())


@router.get("/items/new")
async def new(page: WorkspacePage) -> Response:
    return await _form(page, None)


@router.post("/items/new")
async def add(page: WorkspacePage) -> Response:
    return await page.submit(
        create_item, then=lambda item: f"/items/{item.item_id}", flash="Item added.", again=lambda: new(page)
    )


@router.get("/items/{item_id:uuid}")
async def item_page(page: WorkspacePage, item_id: UUID) -> Response:
    item = await page.run(examine_item, {"item_id": item_id})
    prices = await page.run(search_prices, {"item_id": item_id}) if page.can(search_prices.name) else None
    return page.render("items/record.html", item=item, prices=prices, panels=await load_panels(page, "item", item))


@router.post("/items/{item_id:uuid}/suppliers")
async def save_supplier(page: WorkspacePage, item_id: UUID) -> Response:
    emptied = [name for name in ("price", "pack_size", "lead_days") if not page.text(name).strip()]
    return await page.submit(
        save_item_supplier,
        {"item_id": item_id, "clear": emptied},
        then=f"/items/{item_id}",
        flash="Suppliers saved.",
        again=lambda: item_page(page, item_id),
    )


@router.get("/items/{item_id:uuid}/edit")
async def edit(page: WorkspacePage, item_id: UUID) -> Response:
    return await _form(page, await page.run(examine_item, {"item_id": item_id}))


@router.post("/items/{item_id:uuid}/edit")
async def save(page: WorkspacePage, item_id: UUID) -> Response:
    return await page.submit(
        update_item,
        {"item_id": item_id, "clear": [name for name in NUMBERS if not page.text(name).strip()]},
        then=f"/items/{item_id}",
        flash="Item saved.",
        again=lambda: edit(page, item_id),
    )


@router.post("/items/{item_id:uuid}/archive")
async def archive(page: WorkspacePage, item_id: UUID) -> Response:
    return await page.submit(
        update_item,
        {"item_id": item_id},
        then=f"/items/{item_id}",
        flash=lambda item: "Item archived." if item.archived else "Item restored.",
        again=lambda: item_page(page, item_id),
    )


async def _form(page: WorkspacePage, item: ItemView | None) -> Response:
    page.require(Permission.ITEMS_WRITE)
    sides = {side: await page.run(prepare_editor, {"side": side}) for side in Side}
    return page.render("items/form.html", item=item, sides=sides, custom_fields=await fields_in_use(page, ITEM))
