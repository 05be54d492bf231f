from uuid import UUID

from fastapi import Response

from web.pages.kit import WorkspacePage, workspace_router
from web.pages.shared import delivery_flash
from workspaces.contacts.recipients import recipients_of
from workspaces.contacts.tools import get_contact
from workspaces.invoicing.tools.statements import (
    get_customer_statement,
    print_customer_statement,
    send_statement,
)

router = workspace_router()
_PERIOD = ("date_from", "date_to")


@router.get("/contacts/{contact_id:uuid}/statement")
async def statement(page: WorkspacePage, contact_id: UUID) -> Response:
    found = await page.run(get_customer_statement, {"contact_id": contact_id, **page.query(*_PERIOD)})
    contact = await page.run(get_contact, {"contact_id": contact_id}) if page.can("getContact") else None
    default_to = recipients_of(contact, "statement") if contact else []
    return page.render("invoicing/statement.html", statement=found, default_to=default_to)


@router.get("/contacts/{contact_id:uuid}/statement/pdf")
async def pdf(page: WorkspacePage, contact_id: UUID) -> Response:
    printed = await page.run(print_customer_statement, {"contact_id": contact_id, **page.query(*_PERIOD)})
    return page.download(await printed.pdf(), printed.filename, "application/pdf", inline=True)


@router.post("/contacts/{contact_id:uuid}/statement")
async def send(page: WorkspacePage, contact_id: UUID) -> Response:
    return await page.submit(
        send_statement,
        {"contact_id": contact_id, "to": page.listed("to")},
        then=f"/contacts/{contact_id}",
        flash=delivery_flash,
        again=lambda: statement(page, contact_id),
    )
