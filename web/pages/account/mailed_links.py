"""Signing up and resetting a password: ask for a link, then open it."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Response

from services.accounts.links import open_link, redeem_link, request_link
from services.accounts.passwords import MIN_LENGTH
from services.accounts.settings import account_settings
from services.base.refusals import NotFound
from services.tools.fields import Args, Name
from web.pages.account.disconnecting import disconnect
from web.pages.account.sign_in import WithAddress, let_in
from web.pages.kit import PublicPage
from workspaces.team.joining import invitations_for

router = APIRouter()


class WithName(Args):
    name: Name


@router.get("/sign-up")
@router.get("/reset")
async def ask_form(page: PublicPage) -> Response:
    template = "account/sign_up.html" if page.path == "/sign-up" else "account/reset.html"
    return page.render(template, setup=account_settings(page.runtime))


@router.post("/sign-up")
@router.post("/reset")
async def ask(page: PublicPage) -> Response:
    async def work() -> Response:
        email = page.read(WithAddress).email
        await request_link(page.runtime, email, page.next_path, page.ip_address)
        return page.render("account/link_sent.html", email=email, setup=account_settings(page.runtime))

    return await page.attempt(work(), lambda: ask_form(page))


async def _invitation_id(invitation: str | None = None) -> UUID | None:
    """It ends the link, so it is what a mail program cuts off."""
    try:
        return None if invitation is None else UUID(invitation)
    except ValueError:
        raise NotFound(
            "This link does not work. It may have been cut short, so copy all of it from the email."
        ) from None


_Invitation = Annotated[UUID | None, Depends(_invitation_id)]


@router.get("/verify/{token}")
async def password_form(page: PublicPage, token: str, invitation: _Invitation) -> Response:
    try:
        link = await open_link(page.runtime, token)
    except NotFound as gone:
        if invitation:
            # Usually the person has made their account already, with another invitation's link or by signing up.
            path = f"/invitations/{invitation}"
            return page.redirect(path if page.signed_in else page.url("/sign-in", next=path))
        page.refuse(gone)
        return page.render("account/reset.html")
    if invitation and not await invitations_for(page.runtime.database, link.email):
        raise NotFound("This invitation has been withdrawn. Ask for a new invitation if you still want to join.")
    return page.render("account/choose_password.html", link=link, shortest=MIN_LENGTH, invitation=invitation)


@router.post("/verify/{token}")
async def choose_password(page: PublicPage, token: str, invitation: _Invitation) -> Response:
    async def work() -> Response:
        link = await open_link(page.runtime, token)
        name = link.account.name if link.account else page.read(WithName).name
        account = await redeem_link(page.runtime, link, page.text("password"), name, page.text("code"))
        if link.account:
            await disconnect(
                page.runtime,
                account.person_id,
                agents=page.text("_disconnect") == "true",
                apps=page.text("_stop_apps") == "true",
            )
        return await let_in(page, account, link.next_path)

    return await page.attempt(work(), lambda: password_form(page, token, invitation))
