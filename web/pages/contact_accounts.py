"""A contact's people and addresses, and putting them on stop."""

from typing import Any, Literal
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from services.tools.tool import CoreTool
from web.pages.contacts import contact_page
from web.pages.kit import WorkspacePage, workspace_router
from workspaces.contacts.entry_tools import (
    remove_contact_address,
    remove_contact_person,
    save_contact_address,
    save_contact_person,
)
from workspaces.contacts.tools import get_contact, update_contact

router = workspace_router()
_Kind = Literal["person", "address"]


async def _form(page: WorkspacePage, contact_id: UUID, kind: _Kind) -> Response:
    page.require(Permission.CONTACTS_WRITE)
    contact = await page.run(get_contact, {"contact_id": contact_id})
    people, addresses = {each.name: each for each in contact.people}, {each.label: each for each in contact.addresses}
    entry = (people if kind == "person" else addresses).get(page.text("replaces"))
    return page.render(f"contacts/{kind}.html", contact=contact, entry=entry)


async def _change(
    page: WorkspacePage, contact_id: UUID, tool: CoreTool[Any, Any], flash: str, kind: _Kind | None
) -> Response:
    return await page.submit(
        tool,
        {"contact_id": contact_id},
        then=f"/contacts/{contact_id}",
        flash=flash,
        again=lambda: _form(page, contact_id, kind) if kind else contact_page(page, contact_id),
    )


@router.get("/contacts/{contact_id:uuid}/person")
async def person(page: WorkspacePage, contact_id: UUID) -> Response:
    return await _form(page, contact_id, "person")


@router.post("/contacts/{contact_id:uuid}/person")
async def save_person(page: WorkspacePage, contact_id: UUID) -> Response:
    return await _change(page, contact_id, save_contact_person, "Person saved.", "person")


@router.post("/contacts/{contact_id:uuid}/person/remove")
async def remove_person(page: WorkspacePage, contact_id: UUID) -> Response:
    return await _change(page, contact_id, remove_contact_person, "Person removed.", None)


@router.get("/contacts/{contact_id:uuid}/address")
async def address(page: WorkspacePage, contact_id: UUID) -> Response:
    return await _form(page, contact_id, "address")


@router.post("/contacts/{contact_id:uuid}/address")
async def save_address(page: WorkspacePage, contact_id: UUID) -> Response:
    return await _change(page, contact_id, save_contact_address, "Address saved.", "address")


@router.post("/contacts/{contact_id:uuid}/address/remove")
async def remove_address(page: WorkspacePage, contact_id: UUID) -> Response:
    return await _change(page, contact_id, remove_contact_address, "Address removed.", None)


@router.post("/contacts/{contact_id:uuid}/stop")
async def stop(page: WorkspacePage, contact_id: UUID) -> Response:
    flash = "They are on stop." if page.text("on_stop") == "true" else "They are off stop."
    return await _change(page, contact_id, update_contact, flash, None)
