from typing import Annotated

from pydantic import Field
from sqlmodel import col, select

from marketplace.catalogue.listings import listing_of
from marketplace.catalogue.manifest import app_permission
from marketplace.catalogue.releases import Release, release_by_id
from marketplace.catalogue.values import Slug, Version
from marketplace.connected_accounts.revoking import end_account
from marketplace.event_names import INSTALLED, ROLLED_BACK, UNINSTALLED, UPGRADED
from marketplace.installing.background import allow_background, end_background, withdraw_background
from marketplace.installing.fields import retire_fields
from marketplace.installing.grants import permissions_lacking, roles_of, set_roles
from marketplace.installing.lifecycle import (
    begin_change,
    change_installation,
    consent_to,
    find_installation,
    store_settings,
)
from marketplace.installing.offers import highest_offered, is_free_here, offered_release
from marketplace.installing.subscriptions import refresh_topics, tell_app, tell_of_move
from marketplace.installing.tenancy import is_shared, note_data_left, sharing_problem
from marketplace.installing.usage_terms import UsageCap, change_cap, usage_terms
from marketplace.installing.views import (
    AppDossier,
    InstallationView,
    describe_installation,
    move_between,
    room_by_role,
    setting_values,
)
from services.apps.models import Installation
from services.audit.effects import Effect
from services.base.refusals import Conflict
from services.billing.amounts import to_millicredits
from services.billing.monthly import stop_monthly_price
from services.calls.holding import withdraw_calls_of
from services.identity.narrowing import note_loss
from services.identity.permissions import Permission
from services.identity.roles import load_roles
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs, Page, Secret, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool

MAX_INSTALLED = 100
Roles = Annotated[list[Line], Field(max_length=200)]
Settings = Annotated[dict[str, Annotated[str, Field(max_length=4000)]], Secret]
Shown = Annotated[
    Version | None,
    Field(description="The installed version that you were shown. If its terms have changed, this is refused."),
]
Cap = Annotated[
    UsageCap | None,
    Field(description="The most that it may charge for usage, in credits a month. By default, what examineApp shows."),
]


class AppSlug(Args):
    slug: Annotated[Slug, renamed("slug", to="app")]


class ExamineApp(AppSlug):
    version: Version | None = Field(None, description="The version to install or upgrade to; by default the highest.")


class InstallApp(ExamineApp):
    roles: Roles = Field(["owner", "admin"], description="Roles that may use all of its tools.")
    read_only_roles: Roles = Field([], description="Roles that may use only the tools that read.")
    settings: Settings = Field({})
    background: bool = Field(False, description="Also let it act in its own name when nobody has called it.")
    usage_cap: Cap = None


class ConfigureApp(AppSlug):
    version: Shown = None
    roles: Roles | None = None
    read_only_roles: Roles | None = None
    settings: Settings = Field({}, description='Those left out stay as they are, and "" clears one.')
    usage_cap: Cap = None


class UpgradeApp(AppSlug):
    version: Version = Field(description="The version whose changes you were shown.")
    from_version: Shown = None
    settings: Settings = Field({})
    usage_cap: Cap = None


class RollBackApp(AppSlug):
    version: Version | None = Field(
        None, description="The version that you expect to go back to. Any other is refused."
    )
    from_version: Shown = None
    settings: Settings = Field({})
    usage_cap: Cap = None


class SetBackgroundAccess(AppSlug):
    allowed: bool
    version: Shown = None


class Uninstalled(View):
    slug: str


@tool(Permission.APPS_MANAGE, Kind.READ, synonyms="installed integrations add-ons plugins")
async def list_apps(ctx: Context, args: NoArgs) -> Page[InstallationView]:
    """List the apps installed in this workspace, with any upgrade that waits for consent.

    Example: listApps({})
    """
    installations = await ctx.db.all(select(Installation).order_by(col(Installation.id)))
    return Page[InstallationView](items=[await describe_installation(ctx, each) for each in installations])


@tool(Permission.APPS_MANAGE, Kind.READ, synonyms="integration add-on plugin permissions price")
async def examine_app(ctx: Context, args: ExamineApp) -> AppDossier:
    """See all that installing, upgrading or rolling back an app would mean here, before agreeing to it.

    Example: examineApp({"app": "timesheets"})
    """
    upgrade = previous = None
    if installation := await find_installation(ctx.db, args.slug):
        release = await release_by_id(ctx.db, installation.version_id)
        if args.version in (None, release.version):
            upgrade = await highest_offered(ctx.db, args.slug, release)
        else:
            upgrade = await offered_release(ctx.db, args.slug, args.version)
        if installation.previous_version_id:
            previous = await release_by_id(ctx.db, installation.previous_version_id)
    else:
        release = await offered_release(ctx.db, args.slug, args.version)
    return AppDossier(
        listing=listing_of(release),
        suspended_reason=release.suspended_reason,
        permissions_lacking=permissions_lacking(ctx.caller, (upgrade or release).manifest),
        roles=await room_by_role(ctx, release),
        unavailable=None if installation else await sharing_problem(ctx.db, None, release),
        shared=installation is not None and await is_shared(ctx.db, release),
        usage=await usage_terms(ctx, release, installed=installation is not None),
        free_here=await is_free_here(ctx.db, release),
        installation=await describe_installation(ctx, installation) if installation else None,
        settings=await setting_values(ctx, installation) if installation else [],
        upgrade=await move_between(ctx, release, upgrade) if upgrade else None,
        roll_back=await move_between(ctx, release, previous) if previous else None,
    )


@tool(
    Permission.APPS_MANAGE,
    Kind.CREATE,
    people_only=True,
    page="/apps",
    synonyms="add connect integration add-on plugin marketplace",
)
async def install_app(ctx: Context, args: InstallApp) -> InstallationView:
    """Install an app, agreeing to its permissions and prices as examineApp shows them. You must hold every
    permission that it asks for. A monthly price is charged now.

    Example: installApp({"app": "timesheets", "roles": ["owner", "finance"]})
    """
    await begin_change(ctx.db)
    if await find_installation(ctx.db, args.slug):
        raise Conflict("That app is installed already.", next_step=f"Use configureApp or upgradeApp for {args.slug!r}.")
    if await ctx.db.fetchval("SELECT count(*) FROM installations") >= MAX_INSTALLED:
        raise Conflict(f"A workspace may have {MAX_INSTALLED} apps. Uninstall one first.")
    # Or a suspension under way would miss this workspace.
    await ctx.db.execute("SELECT FROM apps WHERE slug = $1 FOR SHARE", args.slug)
    release = await offered_release(ctx.db, args.slug, args.version)
    installation = Installation(
        workspace_id=ctx.workspace.id,
        app=args.slug,
        version_id=release.id,
        sealed_settings="",
        installed_by=ctx.caller.person_id,
    )
    await set_roles(ctx.db, args.slug, args.roles, args.read_only_roles)
    await consent_to(ctx, installation, None, release, args.settings, args.usage_cap)
    await tell_app(ctx, installation, INSTALLED, release)
    if args.background:
        await allow_background(ctx, installation, release)
    return await _done(ctx, installation, release, INSTALLED, "installed")


@tool(Permission.APPS_MANAGE, Kind.UPDATE, people_only=True, page="/apps", synonyms="integration add-on settings")
async def configure_app(ctx: Context, args: ConfigureApp) -> InstallationView:
    """Change which roles may use an app, its settings or its usage cap. What is left out stays as it is.

    Example: configureApp({"app": "timesheets", "read_only_roles": ["viewer"], "settings": {"rate": "90"}})
    """
    installation, release = await change_installation(ctx.db, args.slug, args.version)
    store_settings(ctx, installation, release, args.settings)
    if args.usage_cap is not None:
        await change_cap(ctx, installation, release, to_millicredits(args.usage_cap))
    if args.roles is not None or args.read_only_roles is not None:
        await ctx.db.lock("members")  # Or a change to a role made now would be written over.
        full, read_only = await roles_of(ctx.db, args.slug)
        read_only = read_only if args.read_only_roles is None else args.read_only_roles
        full = [role for role in full if role not in read_only] if args.roles is None else args.roles
        before = await load_roles(ctx.db)
        await set_roles(ctx.db, args.slug, full, read_only)
        for role, kept in (await load_roles(ctx.db)).items():
            await note_loss(ctx.db, before[role] - kept, role=role)
    return await _done(ctx, installation, release, "app.configured", "changed the roles or settings of")


@tool(
    Permission.APPS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/apps",
    while_suspended=True,
    synonyms="app integration unattended",
)
async def set_background_access(ctx: Context, args: SetBackgroundAccess) -> InstallationView:
    """Let an app act in its own name, within its permissions, when nobody has called it; or stop that. You must hold
    every permission that it asks for. The access stays when you leave.

    Example: setBackgroundAccess({"app": "timesheets", "allowed": false})
    """
    installation, release = await change_installation(ctx.db, args.slug, args.version if args.allowed else None)
    if args.allowed:
        await allow_background(ctx, installation, release)
    else:
        await withdraw_background(ctx, installation, release)
    verb = "gave background access to" if args.allowed else "took background access from"
    return await _done(ctx, installation, release, "app.configured", verb)


@tool(Permission.APPS_MANAGE, Kind.UPDATE, people_only=True, page="/apps", synonyms="update integration version")
async def upgrade_app(ctx: Context, args: UpgradeApp) -> InstallationView:
    """Move to another version, agreeing to the changes that examineApp shows. rollBackApp goes back.

    Example: upgradeApp({"app": "timesheets", "version": "1.3.0"})
    """
    installation, current = await change_installation(ctx.db, args.slug, args.from_version)
    release = await offered_release(ctx.db, args.slug, args.version)
    await consent_to(ctx, installation, current, release, args.settings, args.usage_cap)
    installation.pinned = await highest_offered(ctx.db, args.slug, release) is not None
    await tell_of_move(ctx.db, ctx.call.id, installation, UPGRADED, current, release)
    return await _done(ctx, installation, release, UPGRADED, "upgraded to")


@tool(Permission.APPS_MANAGE, Kind.UPDATE, people_only=True, page="/apps", synonyms="downgrade integration version")
async def roll_back_app(ctx: Context, args: RollBackApp) -> InstallationView:
    """Go back to the version before the last upgrade, and stay on it until someone uses upgradeApp. Later versions
    that changed only the listing do not count as upgrades.

    Example: rollBackApp({"app": "timesheets", "version": "1.2.0"})
    """
    installation, current = await change_installation(ctx.db, args.slug, args.from_version)
    if installation.previous_version_id is None:
        raise Conflict(f"The app {current.manifest.name} has no earlier version here to go back to.")
    release = await release_by_id(ctx.db, installation.previous_version_id)
    if args.version not in (None, release.version):
        raise Conflict(
            f"Rolling back {current.manifest.name} now leads to version {release.version}, and you were shown version "
            f"{args.version}. Nothing was done. Check what would change, then try again."
        )
    await consent_to(ctx, installation, current, release, args.settings, args.usage_cap)
    installation.previous_version_id, installation.pinned = None, True
    await tell_of_move(ctx.db, ctx.call.id, installation, ROLLED_BACK, current, release)
    return await _done(ctx, installation, release, ROLLED_BACK, "rolled back to")


@tool(
    Permission.APPS_MANAGE,
    Kind.DESTROY,
    people_only=True,
    page="/apps",
    synonyms="remove delete disconnect integration add-on plugin",
)
async def uninstall_app(ctx: Context, args: AppSlug) -> Uninstalled:
    """Remove an app. Its tools, tokens, events, settings and monthly price end at once. Records that it made stay.

    Example: uninstallApp({"app": "timesheets"})
    """
    installation, release = await change_installation(ctx.db, args.slug)
    await note_data_left(ctx.db, release)
    await retire_fields(ctx, release.manifest)
    await end_account(ctx.db, installation.id, release)
    await set_roles(ctx.db, args.slug, (), ())
    await end_background(ctx.db, installation)
    await tell_app(ctx, installation, UNINSTALLED, release)
    await ctx.db.session.delete(installation)
    await refresh_topics(ctx.db)
    await stop_monthly_price(ctx.db, args.slug)
    permissions = [app_permission(args.slug, access) for access in ("read", "write")]
    await withdraw_calls_of(ctx.db, args.slug, permissions, f"The app {release.manifest.name} was uninstalled.")
    ctx.record(Effect(UNINSTALLED, installation.id, f"uninstalled the app {release.manifest.name}"))
    return Uninstalled(slug=args.slug)


async def _done(ctx: Context, installation: Installation, release: Release, event: str, verb: str) -> InstallationView:
    ctx.record(Effect(event, installation.id, f"{verb} the app {release.manifest.name} {release.version}"))
    return await describe_installation(ctx, installation)
