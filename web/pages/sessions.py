"""Carrying a session to a workspace that has a host of its own, the switcher, and signing out."""

from typing import Annotated
from uuid import UUID

from cryptography.fernet import InvalidToken
from fastapi import APIRouter, Path, Response

from services.accounts.sessions import end_session
from services.base.formats import SLUG
from services.base.refusals import NotPermitted
from services.identity.members import workspaces_of
from web.pages.kit import PersonalPage, PublicPage, WorkspacePage

router = APIRouter()
Slug = Annotated[str, Path(pattern=f"^{SLUG}$")]
_TICKET_SECONDS = 60


@router.get("/hand-over/{slug}")
async def hand_over(page: PersonalPage, slug: Slug) -> Response:
    # The ticket names the browser that asked, so one that leaks, or is pressed on someone else, is of no use.
    ticket = page.runtime.vault.seal(f"hand-over {slug}", f"{page.person.session_id} {page.text('browser')}".encode())
    arrival = page.runtime.settings.address_of(slug) + "/arrive"
    return page.send_to(page.url(arrival, ticket=ticket, next=page.text("next")))


@router.get("/w/{slug}/arrive")
async def arrive(page: PublicPage, slug: Slug) -> Response:
    stale = NotPermitted("This sign-in link is old or was made for another browser. Open the workspace again.")
    try:
        ticket = page.runtime.vault.open(f"hand-over {slug}", page.text("ticket"), _TICKET_SECONDS).decode()
    except InvalidToken:
        raise stale from None
    session_id, _, browser = ticket.partition(" ")
    if not page.site.has_signed("hand-over", page.browser_id, browser):
        raise stale
    page.keep_session(UUID(session_id))
    return page.send_to(page.runtime.settings.address_of(slug) + (page.next_path or "/"))


@router.get("/w/{slug}/switcher")
async def switcher(page: WorkspacePage) -> Response:
    return page.render("layouts/switcher.html", workspaces=await workspaces_of(page.runtime.database, page.person.id))


@router.post("/sign-out")
@router.post("/w/{slug}/sign-out")
async def sign_out(page: PublicPage) -> Response:
    if page.signed_in:
        await end_session(page.runtime.database, page.signed_in.id, page.signed_in.session_id)
    page.clear_cookie("session")
    return page.send_to(page.site_url("/sign-in"))
