"""A workspace's apps: finding, installing, configuring, upgrading and removing them."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Response

from marketplace.calling.directory import SuspendedTool
from marketplace.calling.tool import AppTool
from marketplace.catalogue.listings import latest_releases, listing_of
from marketplace.events.tools import search_deliveries
from marketplace.installing import tools
from marketplace.installing.views import InstallationView
from marketplace.publishing.publishers import publisher_of
from services.base.refusals import NotFound, NotPermitted
from services.billing.monthly import unpaid_apps
from services.calls.presets import PRESETS
from services.identity.permissions import Permission
from services.identity.roles import OWNER, role_label
from services.tools.listing import MAX_LISTED_TOOLS
from services.tools.tool import CoreTool
from web.pages.apps.accounts import accounts_of, send_to_provider
from web.pages.apps.catalogue import shelf
from web.pages.apps.runs import recent_work
from web.pages.apps.wording import WORDING
from web.pages.kit import WorkspacePage, workspace_router

router = workspace_router()


async def usable_tools(page: WorkspacePage, *, with_hidden: bool = False) -> dict[str, list[AppTool]]:
    """The app tools that this member may use, by app. The hidden ones are those that are only for views."""
    by_app: dict[str, list[AppTool]] = {}
    for tool in (await page.runtime.workspace_tools(page.workspace)).values():
        if isinstance(tool, AppTool) and tool.allows(page.caller) and (with_hidden or not tool.pages_only):
            by_app.setdefault(tool.installed.release.slug, []).append(tool)
    return by_app


async def suspended_apps(page: WorkspacePage) -> dict[str, SuspendedTool]:
    """The apps that this member would otherwise use or manage, each with one of its tools."""
    return {
        tool.release.slug: tool
        for tool in (await page.runtime.workspace_tools(page.workspace)).values()
        if isinstance(tool, SuspendedTool) and (page.may(tool.permission) or page.may(Permission.APPS_MANAGE))
    }


async def _unpaid_apps(page: WorkspacePage) -> list[str]:
    async with page.runtime.database.transaction(page.workspace.id) as db:
        return await unpaid_apps(db)


@router.get("/apps")
async def overview(page: WorkspacePage) -> Response:
    installations, own = [], []
    if page.may(Permission.APPS_MANAGE):
        installations = (await page.run(tools.list_apps)).items
    if page.caller.role == OWNER:
        async with page.runtime.database.transaction() as db:
            publisher = await publisher_of(db, page.person.id)
            own = await latest_releases(db, publisher.id) if publisher else []
        if publisher and publisher.sandbox_id != page.workspace.id:
            own = [release for release in own if not release.manifest.is_build]
    installed = {installation.slug: installation for installation in installations}
    return page.render(
        "apps/installed.html",
        installations=installed,
        usable=await usable_tools(page),
        accounts=await accounts_of(page),
        suspended=await suspended_apps(page),
        unpaid=await _unpaid_apps(page),
        own=[listing_of(release) for release in own if release.slug not in installed],
    )


@router.get("/catalogue")
async def browse(page: WorkspacePage) -> Response:
    installed = {tool.app for tool in (await page.runtime.workspace_tools(page.workspace)).values()}
    return page.render("apps/browse.html", shelf=await shelf(page), installed=installed)


@router.get("/apps/{app}")
async def one_app(page: WorkspacePage, app: str) -> Response:
    """The page that installs it or, once it is installed, manages it."""
    if not page.may(Permission.APPS_MANAGE):
        raise NotPermitted(
            f"The role {role_label(page.caller.role)} may not install or manage apps. Ask an owner or admin."
        )
    dossier = await page.run(tools.examine_app, {"slug": app} | page.query("version"))
    shown: dict[str, Any] = {"dossier": dossier, "listing": dossier.listing, "most_listed": MAX_LISTED_TOOLS}
    if dossier.installation is None:
        shown["standard_limits"] = PRESETS["standard"].amounts(page.workspace.currency)
        return page.render("apps/install.html", **shown, **WORDING)
    if page.text("view") == "events":
        shown["deliveries"] = await page.run(search_deliveries, {"app": app} | page.query("status", "cursor"))
    return page.render(
        "apps/manage.html",
        usable=(await usable_tools(page)).get(app, []),
        unpaid=app in await _unpaid_apps(page),
        work=await recent_work(page, dossier.listing),
        **shown,
        **WORDING,
    )


@router.post("/apps/{app}/install")
async def install(page: WorkspacePage, app: str) -> Response:
    return await _change(page, app, tools.install_app, _access(page) | _settings(page), "is installed")


@router.post("/apps/{app}/configure")
async def configure(page: WorkspacePage, app: str) -> Response:
    return await _change(page, app, tools.configure_app, _access(page) | _settings(page), "is updated")


@router.post("/apps/{app}/background")
async def background(page: WorkspacePage, app: str) -> Response:
    outcome = "may now work" if page.text("allowed") == "true" else "can no longer work"
    return await _change(page, app, tools.set_background_access, {}, f"{outcome} in the background")


@router.get("/apps/{app}/upgrade")
async def upgrade_form(page: WorkspacePage, app: str) -> Response:
    version = page.text("version") or None
    dossier = await page.run(tools.examine_app, {"slug": app, "version": version})
    if dossier.upgrade is None:
        raise NotFound("There is no newer version of this app to move to.")
    return page.render("apps/move.html", dossier=dossier, move=dossier.upgrade, back=False, **WORDING)


@router.post("/apps/{app}/upgrade")
async def upgrade(page: WorkspacePage, app: str) -> Response:
    return await _change(page, app, tools.upgrade_app, _settings(page), "is upgraded", upgrade_form)


@router.get("/apps/{app}/roll-back")
async def roll_back_form(page: WorkspacePage, app: str) -> Response:
    dossier = await page.run(tools.examine_app, {"slug": app})
    if dossier.roll_back is None:
        raise NotFound("This app has no earlier version here to go back to.")
    return page.render("apps/move.html", dossier=dossier, move=dossier.roll_back, back=True, **WORDING)


@router.post("/apps/{app}/roll-back")
async def roll_back(page: WorkspacePage, app: str) -> Response:
    return await _change(page, app, tools.roll_back_app, _settings(page), "is rolled back", roll_back_form)


@router.post("/apps/{app}/uninstall")
async def uninstall(page: WorkspacePage, app: str) -> Response:
    return await page.submit(
        tools.uninstall_app,
        {"slug": app},
        then="/apps",
        flash="The app is uninstalled.",
        again=lambda: one_app(page, app),
    )


async def _change(
    page: WorkspacePage,
    app: str,
    tool: CoreTool[Any, Any],
    extra: dict[str, Any],
    outcome: str,
    form: Callable[[WorkspacePage, str], Awaitable[Response]] = one_app,
) -> Response:
    def onward(installation: InstallationView) -> str | Awaitable[Response]:
        consented = tool in (tools.install_app, tools.upgrade_app, tools.roll_back_app)
        if consented and installation.account and installation.account.status == "not_connected":
            return send_to_provider(page, app)
        return f"/apps/{app}"

    return await page.submit(
        tool,
        extra | {"slug": app},
        then=onward,
        flash=lambda installation: f"{installation.name} {outcome}.",
        again=lambda: form(page, app),
    )


def _posted(page: WorkspacePage, prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in page.forms.texts() if name.startswith(prefix)}


def _access(page: WorkspacePage) -> dict[str, list[str]]:
    chosen = _posted(page, "_role.")
    levels = {"roles": "all", "read_only_roles": "read"} if chosen else {}
    return {name: [role for role in chosen if chosen[role] == level] for name, level in levels.items()}


def _settings(page: WorkspacePage) -> dict[str, dict[str, str]]:
    """An empty field clears a setting, but for a stored secret, which is never shown: that has a box to tick."""
    given = {name: value.strip() for name, value in _posted(page, "settings.").items()}
    kept = {name for name, remove in _posted(page, "_remove.").items() if remove != "true"}
    return {"settings": {name: value for name, value in given.items() if value or name not in kept}}
