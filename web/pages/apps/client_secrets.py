"""The developer's side of connected accounts: storing the secret that a provider gave them."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BeforeValidator

from marketplace.catalogue.oauth import OAuth
from marketplace.catalogue.releases import load_release
from marketplace.catalogue.values import Version, shaped
from marketplace.connected_accounts.client_secrets import remove_client_secret, store_client_secret
from marketplace.publishing.publishers import own_app, publisher_of
from services.base.refusals import Conflict, NotFound
from services.db.transaction import Transaction
from services.tools.fields import Args
from web.pages.apps.developers import app_overview
from web.pages.kit import PersonalPage

router = APIRouter(prefix="/developers/apps/{app}/client-secret")


class ClientOf(Args):
    version: Version


class NewSecret(ClientOf):
    secret: Annotated[
        str,
        BeforeValidator(str.strip),
        shaped(r"[ -~]{1,4000}", "Paste the secret as the provider gave it, on one line."),
    ]


@router.post("")
async def store(page: PersonalPage, app: str) -> Response:
    async def work() -> Response:
        given = page.read(NewSecret)
        async with page.runtime.database.transaction() as db:
            await store_client_secret(db, page.runtime.vault, app, await _oauth(page, db, app, given), given.secret)
        return page.redirect(f"/developers/apps/{app}?view=account", "The client secret is stored.")

    return await page.attempt(work(), lambda: app_overview(page, app))


@router.post("/remove")
async def remove(page: PersonalPage, app: str) -> Response:
    async with page.runtime.database.transaction() as db:
        await remove_client_secret(db, app, await _oauth(page, db, app, page.read(ClientOf)))
    return page.redirect(f"/developers/apps/{app}?view=account", "The client secret is removed.")


async def _oauth(page: PersonalPage, db: Transaction, app: str, given: ClientOf) -> OAuth:
    if (publisher := await publisher_of(db, page.person.id)) is None:
        raise NotFound("You have published no such app.")
    await own_app(db, publisher.id, app)
    oauth = (await load_release(db, app, given.version)).manifest.oauth
    if not (oauth and oauth.client_id):
        raise Conflict("That version names no OAuth client, so it has no use for a secret.")
    return oauth
