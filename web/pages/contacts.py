"""Customers and suppliers."""

from typing import Any
from uuid import UUID

from fastapi import Response
from fastapi.responses import JSONResponse

from services.identity.permissions import Permission
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import fields_in_use, load_panels
from workspaces.contacts.records import CONTACT
from workspaces.contacts.schemas import ContactSummary, CreatedContact
from workspaces.contacts.tools import archive_contact, create_contact, get_contact, search_contacts, update_contact
from workspaces.overview.tools.contact import examine_contact

router = workspace_router()


LINKS = [
    Link(
        Section.SALES,
        10,
        "Contacts",
        "/contacts",
        "users",
        Permission.CONTACTS_READ,
        "customers clients suppliers vendors",
    )
]
SHORTCUTS = [
    Link(
        Section.SALES,
        10,
        "New contact",
        "/contacts/new",
        "user-plus",
        Permission.CONTACTS_WRITE,
        "customer client supplier vendor",
    )
]


@router.get("/contacts")
async def contacts(page: WorkspacePage) -> Response:
    return page.render(
        "contacts/list.html", listed=await open_list(page, CONTACT, page.query("query", "archived", "only"))
    )


@router.get("/contacts/pick")
async def choices(page: WorkspacePage) -> Response:
    found = await page.run(search_contacts, {"query": page.text("query")[:300], "limit": 8})
    return JSONResponse([_choice(contact) for contact in found.items], headers=page.site.headers())


@router.get("/contacts/new")
async def new(page: WorkspacePage) -> Response:
    page.require(Permission.CONTACTS_WRITE)
    return page.render("contacts/form.html", contact=None, custom_fields=await fields_in_use(page, CONTACT))


@router.post("/contacts/new")
async def add(page: WorkspacePage) -> Response:
    return await page.submit(
        create_contact, then=lambda added: f"/contacts/{added.contact_id}", flash=_added, again=lambda: new(page)
    )


@router.post("/contacts/quick")
async def add_while_picking(page: WorkspacePage) -> Response:
    """For the dialog beside a contact field, which must not leave the half-filled page."""

    async def again() -> Response:
        return page.render("shared/quick_contact.html", choice=None)

    return await page.submit(
        create_contact, then=lambda added: page.render("shared/quick_contact.html", choice=_choice(added)), again=again
    )


@router.get("/contacts/{contact_id:uuid}")
async def contact_page(page: WorkspacePage, contact_id: UUID) -> Response:
    contact = await page.run(examine_contact, {"contact_id": contact_id})
    return page.render("contacts/record.html", contact=contact, panels=await load_panels(page, "contact", contact))


@router.get("/contacts/{contact_id:uuid}/edit")
async def edit(page: WorkspacePage, contact_id: UUID) -> Response:
    page.require(Permission.CONTACTS_WRITE)
    contact = await page.run(get_contact, {"contact_id": contact_id})
    return page.render("contacts/form.html", contact=contact, custom_fields=await fields_in_use(page, CONTACT))


@router.post("/contacts/{contact_id:uuid}/edit")
async def save(page: WorkspacePage, contact_id: UUID) -> Response:
    no_limit = {"credit_limit": -1} if "credit_limit" in page.form and not page.text("credit_limit").strip() else {}
    return await page.submit(
        update_contact,
        {"contact_id": contact_id, "payment_days": page.text("payment_days").strip() or -1, **no_limit},
        then=f"/contacts/{contact_id}",
        flash="Contact saved.",
        again=lambda: edit(page, contact_id),
    )


@router.post("/contacts/{contact_id:uuid}/archive")
async def archive(page: WorkspacePage, contact_id: UUID) -> Response:
    return await page.submit(
        archive_contact,
        {"contact_id": contact_id},
        then=f"/contacts/{contact_id}",
        flash=lambda contact: "Contact archived." if contact.archived else "Contact restored.",
        again=lambda: contact_page(page, contact_id),
    )


def _hint(contact: ContactSummary) -> str:
    return " · ".join(filter(None, ("On stop" * contact.on_stop, contact.account_code, contact.email, contact.city)))


def _choice(contact: ContactSummary) -> dict[str, str | None]:
    return {
        "value": str(contact.contact_id),
        "label": contact.name,
        "hint": _hint(contact),
        "currency": contact.currency,
    }


def _added(contact: CreatedContact) -> str:
    return "Contact added. Another contact has the same name." if contact.warnings else "Contact added."


async def start_for_contact(page: WorkspacePage) -> dict[str, Any]:
    """A new record's first values, from `?contact_id=`."""
    if not (query := page.query("contact_id")):
        return {}
    contact = await page.run(get_contact, query)
    return {"contact_id": contact.contact_id, "contact_name": contact.name, "currency": contact.currency}
