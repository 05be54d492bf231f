"""Connecting an app to an outside account."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import JSONResponse

from marketplace.calling.directory import Directory
from marketplace.catalogue.listings import Listing, listing_of
from marketplace.connected_accounts.clients import CALLBACK_PATH, CLIENT_DOCUMENT_PATH, client_document
from marketplace.connected_accounts.signing_in import begin_sign_in, finish_sign_in, workspace_in
from marketplace.connected_accounts.status import AccountView, describe_account
from marketplace.connected_accounts.tools import disconnect_app_account, oauth_of
from services.base.formats import SLUG
from services.base.refusals import Refusal
from services.identity.permissions import Permission
from web.pages.kit import Caution, PublicPage, WorkspacePage

router = APIRouter()
AppSlug = Annotated[str, Path(pattern=f"^{SLUG}$")]
_ANSWER = ("state", "code", "iss", "error")


async def accounts_of(
    page: WorkspacePage, only: Collection[str | None] | None = None
) -> dict[str, tuple[Listing, AccountView | None]]:
    """By app, for those that use one. It needs no permission: whoever uses an app may know that it is not connected."""
    installed = (await page.runtime.part(Directory).apps_of(page.workspace)).by_slug
    if not (
        apps := [
            app for slug, app in installed.items() if app.release.manifest.oauth and (only is None or slug in only)
        ]
    ):
        return {}
    async with page.runtime.database.transaction(page.workspace.id) as db:
        return {
            app.release.slug: (listing_of(app.release), await describe_account(db, app.id, app.release.manifest))
            for app in apps
        }


async def send_to_provider(page: WorkspacePage, app: str, shown: str | None = None) -> Response:
    """A page that moves on by itself. A browser holds a form's redirect, and each one after it, to our form-action
    policy, and nobody knows through which hosts a provider's sign-in leads."""
    try:
        release, url = await begin_sign_in(page.runtime, page.caller, app, shown)
    except Refusal as refusal:
        return page.redirect(f"/apps/{app}", Caution(refusal.sentence))
    response = page.render("apps/leaving.html", app=listing_of(release), url=url)
    response.headers["refresh"] = f"0; url={url}"
    return response


@router.post("/w/{slug}/apps/{app}/account/connect")
async def connect(page: WorkspacePage, app: AppSlug) -> Response:
    page.require(Permission.APPS_MANAGE)
    return await send_to_provider(page, app, page.text("terms") or None)


@router.get(CALLBACK_PATH)
async def callback(page: PublicPage, app: AppSlug) -> Response:
    """The one address that a provider knows. The person's session may be on their workspace's own host."""
    workspace = page.site.workspace_link(workspace_in(page.text("state")))
    return page.send_to(page.url(f"{workspace}/apps/{app}/account/return", **page.query(*_ANSWER)))


@router.get("/w/{slug}/apps/{app}/account/return")
async def come_back(page: WorkspacePage, app: AppSlug) -> Response:
    page.require(Permission.APPS_MANAGE)
    try:
        release = await finish_sign_in(page.runtime, page.caller, app, page.query(*_ANSWER))
    except Refusal as refusal:
        return page.redirect(f"/apps/{app}", Caution(refusal.sentence))
    return page.redirect(f"/apps/{app}", f"{release.manifest.name} is connected to {oauth_of(release).provider}.")


@router.post("/w/{slug}/apps/{app}/account/disconnect")
async def disconnect(page: WorkspacePage, app: AppSlug) -> Response:
    await page.post(disconnect_app_account, {"app": app})
    return page.redirect(f"/apps/{app}", "The account is disconnected.")


@router.get(CLIENT_DOCUMENT_PATH)
async def client_metadata(page: PublicPage, app: AppSlug) -> Response:
    return JSONResponse(client_document(page.runtime.settings, app), headers={"cache-control": "public, max-age=3600"})
