"""The steps that installing, upgrading, rolling back and uninstalling share."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from sqlmodel import select

from marketplace.catalogue.changes import needs_consent
from marketplace.catalogue.releases import Release, release_by_id
from marketplace.connected_accounts.revoking import end_account_if_changed
from marketplace.installing.background import follow_consent
from marketplace.installing.fields import declare_fields
from marketplace.installing.grants import require_grantable
from marketplace.installing.offers import is_free_here, require_as_shown, require_not_suspended
from marketplace.installing.settings import merge_settings, open_settings, seal_settings
from marketplace.installing.subscriptions import refresh_topics
from marketplace.installing.tenancy import require_unshared
from marketplace.installing.usage_terms import agree_to_usage
from marketplace.runs.timetable import follow_schedules
from services.apps.models import Installation
from services.base.refusals import BudgetExceeded, InsufficientCredits, NotFound
from services.billing.amounts import to_millicredits
from services.billing.monthly import set_monthly_price, stop_monthly_price
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime


async def begin_change(db: Transaction) -> None:
    """Makes changes to a workspace's apps take turns, and every worker read them again once this commits."""
    await db.execute("UPDATE workspaces SET tools_version = tools_version + 1")


async def find_installation(db: Transaction, slug: str) -> Installation | None:
    return await db.first(select(Installation).where(Installation.app == slug))


async def change_installation(db: Transaction, slug: str, shown: str | None = None) -> tuple[Installation, Release]:
    """The installation and its version, which must have the terms of the version `shown`."""
    await begin_change(db)
    if (installation := await find_installation(db, slug)) is None:
        raise NotFound(
            "That app is not installed in this workspace.", next_step=f"No installed app has the slug {slug!r}."
        )
    release = await release_by_id(db, installation.version_id)
    await require_as_shown(db, release, shown)
    return installation, release


def store_settings(ctx: Context, installation: Installation, release: Release, given: Mapping[str, str]) -> None:
    vault, sealed = ctx.runtime.vault, installation.sealed_settings
    stored = open_settings(vault, installation.id, sealed) if sealed else {}
    installation.sealed_settings = seal_settings(
        vault, installation.id, merge_settings(release.manifest, stored, given)
    )


async def consent_to(
    ctx: Context,
    installation: Installation,
    current: Release | None,
    release: Release,
    settings: Mapping[str, str],
    usage_cap: Decimal | None = None,
) -> None:
    """Put the installation on this version, with its permissions, events and monthly price."""
    require_not_suspended(release)
    require_grantable(ctx.caller, release.manifest)
    await require_unshared(ctx.db, current, release)
    store_settings(ctx, installation, release, settings)
    if current and current.id != release.id:
        # Going back past a change of the listing alone is what a roll back is for.
        if needs_consent(current, release) or installation.previous_version_id in (None, release.id):
            installation.previous_version_id = current.id
        installation.version_id = release.id
        await end_account_if_changed(ctx.db, installation.id, current, release)
    await ctx.db.add(installation)
    if current:
        await follow_consent(ctx, installation, current, release)
    await declare_fields(ctx, release.manifest)
    await follow_schedules(ctx.db, installation.id, release.manifest, ctx.workspace.timezone)
    await refresh_topics(ctx.db)
    await agree_to_usage(ctx, installation, release, usage_cap)
    await _start_monthly_price(ctx.db, ctx.caller, release)


async def follow_suspension(runtime: Runtime, job: Job) -> None:
    """Nobody pays for an app while it is suspended."""
    async with runtime.database.transaction(job.workspace_id) as db:
        await db.execute("SELECT FROM workspaces FOR NO KEY UPDATE")
        if (installation := await find_installation(db, job.payload["app"])) is None:
            return
        release = await release_by_id(db, installation.version_id)
        if release.suspended_reason:
            await stop_monthly_price(db, release.slug)
            return
        installer = Caller.on_record(await tenant_of(db, runtime.settings), installation.installed_by, Channel.SCHEDULE)
        # The price then stands as due, and the app's calls are refused until it is paid.
        with suppress(InsufficientCredits, BudgetExceeded):
            await _start_monthly_price(db, installer, release)


async def _start_monthly_price(db: Transaction, caller: Caller, release: Release) -> None:
    price = 0 if await is_free_here(db, release) else to_millicredits(release.manifest.monthly_credits)
    await set_monthly_price(db, caller, release.slug, release.publisher_id, price)
