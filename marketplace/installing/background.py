"""Background access. It belongs to the installation, and outlasts whoever gave it."""

from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.releases import Release
from marketplace.event_names import BACKGROUND_ALLOWED, BACKGROUND_WITHDRAWN
from marketplace.installing.grants import own_permissions, require_grantable
from marketplace.installing.subscriptions import tell_app
from services.apps.models import Installation
from services.base import clock
from services.base.refusals import Conflict, NotPermitted
from services.db.transaction import Transaction
from services.identity.app_identity import activate_app
from services.tools.context import Context


async def allow_background(ctx: Context, installation: Installation, release: Release) -> None:
    """The app acts in its own name, through a connection that can be limited and revoked like any other."""
    if not (manifest := release.manifest).background:
        raise Conflict(f"{manifest.name} does not ask for background access.")
    if ctx.workspace.suspended:
        raise NotPermitted("This workspace is suspended, so background access can be stopped but not given.")
    was_on = await has_background(ctx.db, installation)
    await _grant(ctx, installation, manifest)
    installation.background_given_by = ctx.caller.person_id
    if not was_on:
        installation.background_since = clock.now()
        await tell_app(ctx, installation, BACKGROUND_ALLOWED, release)


async def follow_consent(ctx: Context, installation: Installation, old: Release, new: Release) -> None:
    """Background access takes the permissions of the version that the caller has just agreed to."""
    if not new.manifest.background:
        await withdraw_background(ctx, installation, new, old)
    elif await has_background(ctx.db, installation):
        await _grant(ctx, installation, new.manifest)


async def withdraw_background(ctx: Context, installation: Installation, *releases: Release) -> None:
    """End it, and tell the app."""
    if installation.background_connection_id:
        await end_background(ctx.db, installation)
        await tell_app(ctx, installation, BACKGROUND_WITHDRAWN, *releases)


async def end_background(db: Transaction, installation: Installation) -> None:
    await db.execute(
        "UPDATE connections SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL",
        installation.background_connection_id,
    )
    installation.background_connection_id = installation.background_given_by = installation.background_since = None


async def has_background(db: Transaction, installation: Installation) -> bool:
    """The lock keeps a revocation that is under way from being undone."""
    live = "SELECT true FROM connections WHERE id = $1 AND revoked_at IS NULL FOR NO KEY UPDATE"
    return bool(
        installation.background_connection_id and await db.fetchval(live, installation.background_connection_id)
    )


async def _grant(ctx: Context, installation: Installation, manifest: Manifest) -> None:
    require_grantable(ctx.caller, manifest)
    permissions = {*manifest.permissions, *own_permissions(manifest.slug)}
    connection = await activate_app(ctx.db, manifest.slug, manifest.name, permissions)
    installation.background_connection_id = connection.id
