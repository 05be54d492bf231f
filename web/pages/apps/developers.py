"""The developer portal. Nothing here belongs to a workspace, so each page first finds whose apps it may show."""

from uuid import UUID

from fastapi import APIRouter, Response

from marketplace.catalogue import app_secrets
from marketplace.catalogue.changes import changes_between
from marketplace.catalogue.failures import recent_failures
from marketplace.catalogue.listings import count_installs, installs_by_version, latest_releases, listing_of
from marketplace.catalogue.releases import load_release, releases_of
from marketplace.catalogue.statistics import statistics_of
from marketplace.catalogue.values import Title
from marketplace.connected_accounts.client_secrets import named_clients
from marketplace.connected_accounts.clients import redirect_uri
from marketplace.publishing import publishers
from marketplace.publishing.review import last_approved_before
from services.apps.models import Publisher
from services.db.transaction import Transaction
from services.tools.fields import Args
from web.pages.account.workspaces import require_may_create
from web.pages.apps.wording import WORDING
from web.pages.kit import PersonalPage, Series
from web.pages.kit.entry import Detour

router = APIRouter(prefix="/developers")


class NewToken(Args):
    name: Title


async def _publisher(page: PersonalPage, db: Transaction) -> Publisher:
    if publisher := await publishers.publisher_of(db, page.person.id):
        return publisher
    raise Detour(page.redirect("/developers"))


@router.get("")
async def home(page: PersonalPage) -> Response:
    async with page.runtime.database.transaction() as db:
        if (publisher := await publishers.publisher_of(db, page.person.id)) is None:
            return page.render("apps/developer_welcome.html")
        releases = await latest_releases(db, publisher.id)
        installs = await count_installs(db, [release.slug for release in releases])
    return page.render("apps/developer_home.html", publisher=publisher, releases=releases, installs=installs)


@router.get("/profile")
async def profile(page: PersonalPage) -> Response:
    return await _profile(page)


async def _profile(page: PersonalPage, token: str | None = None) -> Response:
    async with page.runtime.database.transaction() as db:
        if (publisher := await publishers.publisher_of(db, page.person.id)) is None:
            return page.render("apps/developer_welcome.html")
        tokens = await publishers.publisher_tokens(db, publisher.id)
    return page.render("apps/developer_profile.html", publisher=publisher, tokens=tokens, token=token)


@router.post("/profile")
async def save_profile(page: PersonalPage) -> Response:
    async def work() -> Response:
        async with page.runtime.database.transaction() as db:
            await publishers.save_publisher(db, page.person.id, page.read(publishers.Profile))
        return page.redirect(page.next_path or "/developers/profile", "Your publisher profile is saved.")

    return await page.attempt(work(), lambda: _profile(page))


@router.post("/profile/tokens")
async def create_token(page: PersonalPage) -> Response:
    async def work() -> Response:
        async with page.runtime.database.transaction() as db:
            publisher, name = await _publisher(page, db), page.read(NewToken).name
            token = await publishers.create_publisher_token(db, publisher.id, name, page.text("idempotency_key"))
        return await _profile(page, token) if token else page.redirect("/developers/profile")

    return await page.attempt(work(), lambda: _profile(page))


@router.post("/profile/tokens/{token_id}/revoke")
async def revoke_token(page: PersonalPage, token_id: UUID) -> Response:
    async with page.runtime.database.transaction() as db:
        await publishers.revoke_publisher_token(db, (await _publisher(page, db)).id, token_id)
    return page.redirect("/developers/profile", "The token is revoked.")


@router.post("/sandbox")
async def sandbox(page: PersonalPage) -> Response:
    async with page.runtime.database.transaction() as db:
        publisher = await _publisher(page, db)
    if not publisher.sandbox_id:
        require_may_create(page)
    workspace = await publishers.open_sandbox(page.runtime, publisher)
    return page.send_to(page.site.workspace_link(workspace.slug) + (page.next_path or "/apps"))


@router.get("/apps/{app}")
async def app_overview(page: PersonalPage, app: str) -> Response:
    async with page.runtime.database.transaction() as db:
        own = await publishers.own_app(db, (await _publisher(page, db)).id, app)
        releases, installs = await releases_of(db, app), await installs_by_version(db, app)
        statistics, failures = await statistics_of(db, app), await recent_failures(db, app)
        account = {
            "redirect_uri": redirect_uri(page.runtime.settings, app),
            "clients": await named_clients(db, releases),
        }
    secrets = app_secrets.secrets_of(page.runtime.vault, own) if page.text("view") == "secrets" else None
    by_day = statistics.calls_by_day
    return page.render(
        "apps/developer_app.html",
        app=own,
        releases=releases,
        installs=installs,
        statistics=statistics,
        failures=failures,
        days=[f"{day.day} {day:%b}" for day in by_day],
        series=[
            Series("Without an error", [tally.count - tally.errors for tally in by_day.values()]),
            Series("Errors", [tally.errors for tally in by_day.values()]),
        ],
        secrets=secrets,
        account=account if any(release.manifest.oauth for release in releases) else None,
    )


@router.post("/apps/{app}/secrets")
async def replace_secrets(page: PersonalPage, app: str) -> Response:
    async with page.runtime.database.transaction() as db:
        own = await publishers.own_app(db, (await _publisher(page, db)).id, app)
        await app_secrets.replace_secrets(db, page.runtime.vault, own)
    return page.redirect(f"/developers/apps/{app}?view=secrets", "The old secrets no longer work.")


@router.get("/apps/{app}/{version}")
async def app_version(page: PersonalPage, app: str, version: str) -> Response:
    async with page.runtime.database.transaction() as db:
        await publishers.own_app(db, (await _publisher(page, db)).id, app)
        release = await load_release(db, app, version)
        earlier = await last_approved_before(db, release)
    return page.render(
        "apps/developer_version.html",
        release=release,
        listing=listing_of(release),
        earlier=earlier,
        changes=changes_between(earlier, release),
        **WORDING,
    )
