"""Background access. It belongs to the installation, and outlasts whoever gave it."""

from uuid import UUID

from marketplace.catalogue.manifest import Manifest
from marketplace.installing.grants import own_permissions, require_grantable
from services.apps.models import Installation
from services.base import clock
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.identity.app_identity import activate_app
from services.tools.context import Context


async def allow_background(ctx: Context, installation: Installation, manifest: Manifest) -> None:
    """The app acts in its own name, through a connection that can be limited and revoked like any other."""
    if not manifest.background:
        raise Conflict(f"{manifest.name} does not ask for background access.")
    was_on = await has_background(ctx.db, installation)
    await _grant(ctx, installation, manifest)
    installation.background_given_by = ctx.caller.person_id
    if not was_on:
        installation.background_since = clock.now()


async def follow_consent(ctx: Context, installation: Installation, manifest: Manifest) -> None:
    """Background access takes the permissions of the version that the caller has just agreed to."""
    if not manifest.background:
        await end_background(ctx.db, installation)
    elif await has_background(ctx.db, installation):
        await _grant(ctx, installation, manifest)


async def end_background(db: Transaction, installation: Installation) -> None:
    await _revoke(db, installation.background_connection_id)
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
    if connection.id != installation.background_connection_id:
        # During a rolling upgrade, the release before can still give access through a member's connection.
        await _revoke(ctx.db, installation.background_connection_id)
        installation.background_connection_id = connection.id


async def _revoke(db: Transaction, connection_id: UUID | None) -> None:
    if connection_id:
        await db.execute(
            "UPDATE connections SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL", connection_id
        )
