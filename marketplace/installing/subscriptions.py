"""Who is subscribed to what, and turning one event into a delivery for each of them."""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from marketplace.catalogue.releases import Release
from marketplace.event_names import DECISIONS, DIRECT
from marketplace.models import Delivery
from services.apps.models import Installation
from services.base import clock
from services.base.jsonio import dumps
from services.db.transaction import Transaction
from services.outbox.queue import enqueue
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime

DELIVERY_JOB = "delivery"
PENDING, DELIVERED, FAILED = "pending", "delivered", "failed"

_SUBSCRIPTIONS = """
    SELECT id, unnest(events) AS event, NULL AS app FROM webhooks WHERE enabled
    UNION
    SELECT i.id, json_array_elements_text(v.manifest::json -> 'events'), i.app
    FROM installations i JOIN app_versions v ON v.id = i.version_id"""


async def refresh_topics(db: Transaction) -> None:
    """Keeps the column that tells the pipeline which events are worth a job."""
    # Locked first, so that the statement after it sees what the last holder wrote.
    await db.execute("SELECT FROM workspaces FOR NO KEY UPDATE")
    topics = f"SELECT DISTINCT event FROM ({_SUBSCRIPTIONS}) s WHERE event <> ALL ($1)"
    await db.execute(f"UPDATE workspaces SET event_topics = ARRAY({topics})", list(DIRECT))


async def fan_out(runtime: Runtime, job: Job) -> None:
    event, record_id, call_id = job.payload["event"], UUID(job.payload["record_id"]), UUID(job.payload["call_id"])
    async with runtime.database.transaction(job.workspace_id) as db:
        # Ids sort by age, so nobody is told of what happened before they subscribed.
        subscribers = await db.fetch(f"SELECT * FROM ({_SUBSCRIPTIONS}) s WHERE event = $1 AND id < $2", event, job.id)
        if event in DECISIONS:
            asker = await db.fetchval("SELECT app FROM held_calls WHERE id = $1", record_id)
            subscribers = [each for each in subscribers if asker and each["app"] == asker]
        for subscriber in subscribers:
            # The same on a repeat of this job, and still in order of time.
            delivery_id = UUID(int=job.id.int ^ subscriber["id"].int % 2**62)
            if await db.get(Delivery, delivery_id) is None:
                delivery = Delivery(
                    workspace_id=db.workspace_id, id=delivery_id, event=event, record_id=record_id, call_id=call_id
                )
                if subscriber["app"]:
                    delivery.app, delivery.installation_id = subscriber["app"], subscriber["id"]
                else:
                    delivery.webhook_id = subscriber["id"]
                await schedule(db, delivery)


async def tell_app(ctx: Context, installation: Installation, event: str, *releases: Release) -> None:
    """An event about the app itself, for the first of these versions that subscribes to it."""
    if delivery := _about(installation, ctx.call.id, event, releases):
        await schedule(ctx.db, delivery)


async def tell_of_move(
    db: Transaction, call_id: UUID | None, installation: Installation, event: str, old: Release, new: Release
) -> None:
    if old.id != new.id and (delivery := _about(installation, call_id, event, (new, old))):
        delivery.details = dumps({"version": new.version, "previous_version": old.version}).decode()
        await schedule(db, delivery)


def _about(
    installation: Installation, call_id: UUID | None, event: str, releases: Iterable[Release]
) -> Delivery | None:
    if (release := next((each for each in releases if event in each.manifest.events), None)) is None:
        return None
    return Delivery(
        workspace_id=installation.workspace_id,
        app=installation.app,
        installation_id=installation.id,
        version_id=release.id,
        event=event,
        record_id=installation.id,
        call_id=call_id,
    )


async def schedule(db: Transaction, delivery: Delivery, delay: timedelta = timedelta()) -> None:
    delivery.status, delivery.next_attempt_at = PENDING, clock.now() + delay
    delivery.job_id = await enqueue(db, DELIVERY_JOB, {"delivery_id": delivery.id}, delay)
    await db.add(delivery)
