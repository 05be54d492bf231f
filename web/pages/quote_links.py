"""A quote's private link: as a member manages it, and as a customer answers on it."""

from uuid import UUID

from fastapi import Response

from services.base.refusals import Conflict, InvalidInput
from web.pages.kit import PublicPage, WorkspacePage, workspace_router
from web.pages.shared.private_links import count_visit, private, private_pdf
from workspaces.sales.tools.quote_answers import Answer, answer_offer, open_offer
from workspaces.sales.tools.quote_links import get_quote_link, revoke_quote_link, share_quote, url_of
from workspaces.sales.tools.quote_search import get_quote

router = workspace_router()


@router.get("/quotes/{quote_id:uuid}/link")
async def link(page: WorkspacePage, quote_id: UUID) -> Response:
    key = {"quote_id": quote_id}
    found = await page.run(get_quote_link, key)
    return page.render("sales/quote_link.html", quote=await page.run(get_quote, key), link=found)


@router.post("/quotes/{quote_id:uuid}/link")
async def share(page: WorkspacePage, quote_id: UUID) -> Response:
    tool, flash = (revoke_quote_link, "The link no longer works.") if page.text("_revoke") else (share_quote, None)
    return await page.submit(
        tool, {"quote_id": quote_id}, then=page.path, flash=flash, again=lambda: link(page, quote_id)
    )


@router.get("/offer/{token}")
async def view(page: PublicPage, slug: str, token: str) -> Response:
    await count_visit(page)
    return await _shown(page, slug, token)


@router.post("/offer/{token}")
async def answer(page: PublicPage, slug: str, token: str) -> Response:
    await count_visit(page)
    try:
        address = await answer_offer(page.runtime, slug, token, page.read(Answer))
    except (Conflict, InvalidInput) as refusal:
        # Not as a refused form, which would keep the version that they saw before.
        response = await _shown(page, slug, token, refusal.sentence)
        response.status_code = 409 if isinstance(refusal, Conflict) else 422
        return response
    return private(page.redirect(address))


@router.get("/offer/{token}/pdf")
async def pdf(page: PublicPage, slug: str, token: str) -> Response:
    await count_visit(page)
    offer = await open_offer(page.runtime, slug, token)
    return await private_pdf(page, offer.quote.id, offer.printed)


async def _shown(page: PublicPage, slug: str, token: str, problem: str | None = None) -> Response:
    offer = await open_offer(page.runtime, slug, token)
    address = url_of(page.runtime, offer.workspace, offer.link)
    response = page.render(
        "sales/offer.html",
        offer=offer,
        address=address,
        problem=problem,
        document=offer.printed.document,
        logo=offer.printed.logo_base64,
        pdf=f"{address}/pdf",
        owed=False,
    )
    return private(response)
