"""Telling an app of what happens to it outside the tools that manage it."""

from uuid import UUID

from sqlmodel import select

from marketplace.catalogue.releases import release_by_id
from marketplace.event_names import CONTACT_ERASED, UPGRADED
from marketplace.installing.background import withdraw_background
from marketplace.installing.lifecycle import begin_change, find_installation
from marketplace.installing.offers import highest_offered
from marketplace.installing.subscriptions import schedule, tell_of_move
from marketplace.models import Delivery
from services.apps.models import Installation
from services.calls.outside import recipients_of
from services.identity.app_identity import rename_app
from services.identity.caller import app_person_id
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime

# `follow_version` queues it in each workspace that moves to a version by itself.
FOLLOWED_JOB = "app_followed"


async def after_automatic_upgrade(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction(job.workspace_id) as db:
        installation = await db.get(Installation, UUID(job.payload["installation_id"]))
        # The job ends in the transaction that queues its event, so a repeat of it sends nothing.
        if installation and await db.fetchval("DELETE FROM outbox WHERE id = $1 RETURNING true", job.id):
            old, new = [await release_by_id(db, UUID(job.payload[end])) for end in ("from", "to")]
            await tell_of_move(db, None, installation, UPGRADED, old, new)
            name = (await release_by_id(db, installation.version_id)).manifest.name
            await rename_app(db, app_person_id(db.workspace_id, installation.app), name)


async def after_revocation(ctx: Context, connection_id: UUID) -> None:
    """Revoking an app's connection withdraws its background access."""
    using_it = select(Installation).where(Installation.background_connection_id == connection_id)
    if installation := await ctx.db.first(using_it):
        await begin_change(ctx.db)
        await withdraw_background(ctx, installation, await release_by_id(ctx.db, installation.version_id))


async def tell_of_erasure(ctx: Context, contact_id: UUID) -> None:
    """An app that has been uninstalled may still hold the contact. Its newest version says where to tell it."""
    for app in [row["app"] for row in await recipients_of(ctx.db, contact_id)]:
        installation = await find_installation(ctx.db, app)
        release = await (
            release_by_id(ctx.db, installation.version_id) if installation else highest_offered(ctx.db, app)
        )
        if release and CONTACT_ERASED in release.manifest.events:
            delivery = Delivery(
                workspace_id=ctx.workspace.id,
                app=app,
                installation_id=installation.id if installation else None,
                version_id=release.id,
                event=CONTACT_ERASED,
                record_id=contact_id,
                call_id=ctx.call.id,
            )
            await schedule(ctx.db, delivery)
