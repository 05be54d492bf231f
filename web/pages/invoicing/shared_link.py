"""An invoice's private link: as a member manages it, and as a customer follows it."""

from uuid import UUID

from fastapi import Response

from web.pages.kit import PublicPage, WorkspacePage, workspace_router
from web.pages.shared.private_links import count_visit, private, private_pdf
from workspaces.invoicing.tools.links import Shared, get_invoice_link, open_link, revoke_invoice_link, share_invoice
from workspaces.invoicing.tools.search import get_invoice

router = workspace_router()


@router.get("/invoices/{invoice_id:uuid}/link")
async def link(page: WorkspacePage, invoice_id: UUID) -> Response:
    found = await page.run(get_invoice_link, {"invoice_id": invoice_id})
    invoice = await page.run(get_invoice, {"invoice_id": invoice_id, "line_limit": 0})
    return page.render("invoicing/link.html", invoice=invoice, link=found)


@router.post("/invoices/{invoice_id:uuid}/link")
async def share(page: WorkspacePage, invoice_id: UUID) -> Response:
    tool, flash = (revoke_invoice_link, "The link no longer works.") if page.text("_revoke") else (share_invoice, None)
    return await page.submit(
        tool, {"invoice_id": invoice_id}, then=page.path, flash=flash, again=lambda: link(page, invoice_id)
    )


@router.get("/view/{token}")
async def view(page: PublicPage, slug: str, token: str) -> Response:
    shared = await _open(page, slug, token)
    response = page.render(
        "invoicing/shared.html",
        document=shared.printed.document,
        invoice=shared.invoice,
        owed=shared.is_owed,
        today=shared.workspace.today(),
        logo=shared.printed.logo_base64,
        pdf=f"{shared.workspace.address}/view/{token}/pdf",
    )
    return private(response)


@router.get("/view/{token}/pdf")
async def pdf(page: PublicPage, slug: str, token: str) -> Response:
    shared = await _open(page, slug, token)
    return await private_pdf(page, shared.invoice.id, shared.printed)


async def _open(page: PublicPage, slug: str, token: str) -> Shared:
    await count_visit(page)
    return await open_link(page.runtime, slug, token)
