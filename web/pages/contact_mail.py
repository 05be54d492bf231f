"""Mail to contacts: its templates, the files that can go with it, and one contact's emails."""

from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.shared import delivery_flash
from workspaces.attachments.enclosing import MAIL_MEGABYTES
from workspaces.contacts.tools import get_contact
from workspaces.documents.tools.messages import list_mailable_files, search_contact_mail, send_message
from workspaces.documents.tools.templates import (
    Template,
    list_mail_templates,
    preview_mail_template,
    save_mail_template,
)

router = workspace_router()
TEMPLATES = "/settings/email-templates"
LINKS = [Link(Section.BUSINESS, 26, "Email templates", TEMPLATES, "mail", Permission.WORKSPACE_MANAGE)]


@router.get(TEMPLATES)
async def templates(page: WorkspacePage) -> Response:
    return await _templates(page, page.text("type"))


@router.post(TEMPLATES)
async def save_template(page: WorkspacePage) -> Response:
    name = page.text("type")

    async def preview() -> Response:
        words = {field: page.text(field) for field in ("type", "subject", "message")}
        return await _templates(page, name, await page.run(preview_mail_template, words))

    if page.text("_preview"):
        return await page.attempt(preview(), lambda: _templates(page, name))
    return await page.submit(
        save_mail_template,
        then=lambda saved: f"{TEMPLATES}?type={saved.type}",
        flash="Template saved.",
        again=lambda: _templates(page, name),
    )


async def _templates(page: WorkspacePage, name: str, unsaved: Template | None = None) -> Response:
    found = (await page.run(list_mail_templates)).items
    by_type = {each.type: each for each in found}
    shown = unsaved or by_type.get(name, by_type["invoice"])
    return page.render("mail/templates.html", templates=found, shown=shown, unsaved=bool(unsaved), path=TEMPLATES)


@router.get("/mail-files/{record_id:uuid}")
async def files(page: WorkspacePage, record_id: UUID) -> Response:
    found = await page.run(list_mailable_files, {"record_id": record_id})
    choices = [
        (
            each.attachment_id,
            each.filename,
            f"{-(-each.size // 1024):,} KB, kept with the {each.kind.replace('_', ' ')}",
        )
        for each in found.files
    ]
    return page.render("mail/files.html", files=choices, chosen=page.listed("chosen"), megabytes=MAIL_MEGABYTES)


@router.get("/contacts/{contact_id:uuid}/emails")
async def emails(page: WorkspacePage, contact_id: UUID) -> Response:
    contact = await page.run(get_contact, {"contact_id": contact_id})
    found = await page.run(search_contact_mail, {"contact_id": contact_id, **page.query("cursor")})
    return page.render("mail/contact.html", contact=contact, found=found)


@router.post("/contacts/{contact_id:uuid}/emails")
async def write(page: WorkspacePage, contact_id: UUID) -> Response:
    return await page.submit(
        send_message,
        {"contact_id": contact_id, "to": page.listed("to")},
        then=page.path,
        flash=delivery_flash,
        again=lambda: emails(page, contact_id),
    )
