from typing import Any
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import InnerPage, Panel, fields_in_use
from workspaces.contacts.tools import get_contact, update_contact
from workspaces.items.price_lists.records import PRICE_LIST
from workspaces.items.price_lists.schemas import PriceListView
from workspaces.items.price_lists.tools import get_price_list, save_price_list, search_price_lists, search_prices

router = workspace_router()
PAGES = [InnerPage("Price lists", "/price-lists", "tag", "searchPriceLists", "discounts quantity breaks")]
_ONE = "/price-lists/{price_list_id:uuid}"


async def _of_contact(page: WorkspacePage, record: Any) -> PriceListView | None:
    list_id = record.price_list_id
    return await page.run(get_price_list, {"price_list_id": list_id}) if list_id else None


PANELS = [Panel("contact", "price_lists/on_contact.html", Permission.SALES_READ, _of_contact)]


@router.get("/price-lists")
async def price_lists(page: WorkspacePage) -> Response:
    return page.render("price_lists/list.html", listed=await open_list(page, PRICE_LIST, page.query("query")))


@router.post("/price-lists")
async def add(page: WorkspacePage) -> Response:
    return await page.submit(
        save_price_list,
        then=lambda made: f"/price-lists/{made.price_list_id}",
        flash="Price list added.",
        again=lambda: price_lists(page),
    )


@router.get(_ONE)
async def show(page: WorkspacePage, price_list_id: UUID) -> Response:
    which = {"price_list_id": price_list_id}
    return page.render(
        "price_lists/record.html",
        list=await page.run(get_price_list, which),
        found=await page.run(search_prices, page.query("query", "cursor") | which | {"limit": 100}),
        custom_fields=await fields_in_use(page, PRICE_LIST),
    )


@router.post(_ONE)
async def save(page: WorkspacePage, price_list_id: UUID) -> Response:
    """Its details, or whether it is archived, or one of its prices."""
    emptied = [name for name in ("valid_from", "valid_until") if name in page.form and not page.text(name)]
    return await page.submit(
        save_price_list,
        {"price_list_id": price_list_id, "clear": emptied},
        then=f"/price-lists/{price_list_id}",
        flash="Price list saved.",
        again=lambda: show(page, price_list_id),
    )


@router.get("/contacts/{contact_id:uuid}/price-list")
async def choose(page: WorkspacePage, contact_id: UUID) -> Response:
    page.require(Permission.CONTACTS_WRITE)
    in_use = {"filters": [{"field": "archived", "op": "eq", "value": False}], "limit": 100}
    contact = await page.run(get_contact, {"contact_id": contact_id})
    choices = {each.price_list_id: each.name for each in (await page.run(search_price_lists, in_use)).items}
    if theirs := await _of_contact(page, contact):
        choices[theirs.price_list_id] = theirs.name
    return page.render("price_lists/choose.html", contact=contact, choices=list(choices.items()))


@router.post("/contacts/{contact_id:uuid}/price-list")
async def save_choice(page: WorkspacePage, contact_id: UUID) -> Response:
    return await page.submit(
        update_contact,
        {"contact_id": contact_id, "price_list_id": page.text("price_list_id")},
        then=f"/contacts/{contact_id}",
        flash="Price list saved.",
        again=lambda: choose(page, contact_id),
    )


@router.post(_ONE + "/customers")
async def give_or_take(page: WorkspacePage, price_list_id: UUID) -> Response:
    async def again() -> Response:
        return await show(page, price_list_id)

    async def work() -> Response:
        is_taken = bool(page.text("_take"))
        # The page may be older than the contact's move to another list.
        if is_taken and (await page.post(get_contact)).price_list_id != price_list_id:
            return page.redirect(f"/price-lists/{price_list_id}", "They no longer have this list.")
        contact = await page.post(update_contact, {"price_list_id": "" if is_taken else price_list_id})
        said = "now pays the items' own prices" if is_taken else "now has this price list"
        return page.redirect(f"/price-lists/{price_list_id}", f"{contact.name} {said}.")

    return await page.attempt(work(), again)
