"""One attempt at a delivery, signed as Standard Webhooks describes."""

import random
import time
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

import httpx2
from standardwebhooks import Webhook as Signature

from marketplace.catalogue.app_secrets import secrets_of
from marketplace.catalogue.failures import EVENT, Failure, note_failures
from marketplace.catalogue.releases import select_releases
from marketplace.catalogue.statistics import Sample, count
from marketplace.event_names import APPROVED, BACKGROUND_WITHDRAWN, CONTACT_ERASED, ROLLED_BACK, UNINSTALLED, UPGRADED
from marketplace.installing.lifecycle import find_installation
from marketplace.installing.subscriptions import DELIVERED, FAILED, refresh_topics, schedule
from marketplace.models import Delivery, Webhook
from services.apps.models import App
from services.audit.record import OK
from services.base import clock
from services.base.jsonio import dumps, loads
from services.base.outbound import Blocked, guarded_client
from services.base.refusals import AppFailed, Conflict
from services.base.tracing import onward
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Tenant
from services.tools.module import Job
from services.tools.runtime import Runtime

WEBHOOK_SECRET = "webhook secret"
# After each failed attempt: about three days in all.
WAITS = [
    timedelta(seconds=5),
    timedelta(minutes=5),
    timedelta(minutes=30),
    *(timedelta(hours=n) for n in (2, 5, 10, 14, 20, 24)),
]
_SECONDS = 10
_ACCEPTED = "HTTP 2"
_WHILE_PAUSED = timedelta(minutes=1)
_WHILE_RUNNING = timedelta(seconds=3)
# An app still holds a workspace's data when it is uninstalled or suspended, so it is still told to delete it.
_DELETE_DATA = (UNINSTALLED, CONTACT_ERASED)
# These reach the version that subscribed to them even when it has made way for another.
_AFTER_MOVING = (*_DELETE_DATA, UPGRADED, ROLLED_BACK, BACKGROUND_WITHDRAWN)
# Of a worker's job slots, so that a receiver that hangs does not hold up mail and other receivers.
_MAX_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class _Target:
    url: str
    secret: str


class Courier:
    def __init__(self, runtime: Runtime) -> None:
        self.client = guarded_client(runtime.settings, seconds=_SECONDS)
        # By app, and for webhooks by workspace.
        self.under_way: Counter[str | UUID] = Counter()

    async def aclose(self) -> None:
        await self.client.aclose()


async def deliver(runtime: Runtime, job: Job) -> None:
    courier = runtime.part(Courier)
    async with runtime.database.transaction(job.workspace_id) as db:
        if (delivery := await _claim(db, job)) is None:
            return
        workspace = await tenant_of(db, runtime.settings)
        try:
            target = await target_of(runtime, db, delivery)
        except Conflict as obstacle:
            # An event that arrived once has been delivered, though it can no longer be sent again.
            if (answer := delivery.last_answer or "").startswith(_ACCEPTED):
                _finish(delivery, DELIVERED, answer)
            else:
                _finish(delivery, FAILED, f"Not sent. {obstacle.sentence}")
            return
        lane, paused = delivery.app or workspace.id, delivery.app and workspace.agents_paused
        if paused or courier.under_way[lane] >= _MAX_AT_ONCE:
            await schedule(db, delivery, _WHILE_PAUSED if paused else timedelta(seconds=random.uniform(1, 5)))
            return
        if (details := await _details(db, delivery)) is None:
            await schedule(db, delivery, _WHILE_RUNNING)
            return
        body = await _body(db, workspace, delivery, details)
    courier.under_way[lane] += 1
    started = time.perf_counter()
    try:
        status, answer = await _post(courier.client, target, delivery.id, body)
    finally:
        courier.under_way -= Counter([lane])
    await _record(runtime, job, status, answer, (time.perf_counter() - started) * 1000)


async def _claim(db: Transaction, job: Job) -> Delivery | None:
    delivery = await db.get(Delivery, UUID(job.payload["delivery_id"]), lock=True)
    return delivery if delivery and delivery.job_id == job.id else None


async def target_of(runtime: Runtime, db: Transaction, delivery: Delivery) -> _Target:
    """Looked up for every attempt, so nothing is sent once consent has ended. Refuses with the reason."""
    if delivery.app is None:
        webhook = await db.get(Webhook, delivery.webhook_id)
        if webhook is None or not webhook.enabled:
            raise Conflict("The webhook is switched off. Switch it on before you send the event again.")
        return _Target(webhook.url, runtime.vault.open(WEBHOOK_SECRET, webhook.sealed_secret).decode())
    installation = await find_installation(db, delivery.app)
    versions = [installation.version_id] if installation and installation.id == delivery.installation_id else []
    if delivery.version_id and delivery.event in (_AFTER_MOVING if versions else _DELETE_DATA):
        versions.append(delivery.version_id)
    app = await db.session.get_one(App, delivery.app)
    if not versions:
        raise Conflict("The app has been uninstalled since this event.")
    if app.suspended_reason and delivery.event not in _DELETE_DATA:
        raise Conflict("The operator has suspended the app, so it gets no events.")
    undecided = "SELECT true FROM held_calls WHERE id = $1 AND status = 'pending'"
    if delivery.event == APPROVED and await db.fetchval(undecided, delivery.record_id):
        raise Conflict("The approved call could not run, and needs a new decision.")
    for version_id in versions:
        # A build may have been deleted since.
        for release in await select_releases(db, "v.id = $1", version_id):
            if delivery.event in (manifest := release.manifest).events:
                secrets = secrets_of(runtime.vault, app, for_builds=manifest.is_build)
                return _Target(manifest.events_url, secrets.events_secret)
    raise Conflict("The installed version of the app does not subscribe to this event.")


async def _details(db: Transaction, delivery: Delivery) -> dict[str, Any] | None:
    """What the event says besides ids. None while an approved call has not ended, so that its result can be read."""
    if delivery.event == APPROVED:
        outcome = await db.fetchval("SELECT outcome FROM held_calls WHERE id = $1", delivery.record_id)
        return {"outcome": outcome} if outcome else None
    details: dict[str, Any] = loads(delivery.details or "{}")
    return details


async def _body(db: Transaction, workspace: Tenant, delivery: Delivery, details: dict[str, Any]) -> bytes:
    """Nothing of a record but its id. A receiver reads it with a tool, under its rights then, and is audited."""
    call = await db.fetchrow("SELECT at, via_app FROM audit_entries WHERE id = $1", delivery.call_id)
    at, via_app = call or (delivery.created_at, None)
    data = {
        "record_id": delivery.record_id,
        "call_id": delivery.call_id,
        "via_app": via_app,
        "workspace_id": workspace.id,
        "address": workspace.address,
        "installation_id": delivery.installation_id,
    }
    return dumps({"type": delivery.event, "timestamp": at, "data": data | details})


async def _post(client: httpx2.AsyncClient, target: _Target, delivery_id: UUID, body: bytes) -> tuple[int, str]:
    now = clock.now()
    headers = {
        "content-type": "application/json",
        "user-agent": "Tradehall",
        "webhook-id": str(delivery_id),
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signature(target.secret).sign(str(delivery_id), now, body),
        **onward(),
    }
    try:
        # The answer's body is not read: only its status matters.
        async with client.stream("POST", target.url, content=body, headers=headers) as response:
            return response.status_code, f"HTTP {response.status_code}"
    except Blocked as error:
        return 0, str(error)
    except httpx2.TimeoutException:
        return 0, f"No answer within {_SECONDS} seconds."
    except httpx2.HTTPError:
        return 0, "The address could not be reached."


async def _record(runtime: Runtime, job: Job, status: int, answer: str, duration_ms: float) -> None:
    accepted = 200 <= status < 300
    async with runtime.database.transaction(job.workspace_id) as db:
        if (delivery := await _claim(db, job)) is None:
            return
        delivery.attempts += 1
        delivery.last_attempt_at, delivery.last_answer = clock.now(), answer
        if status == 410 and delivery.webhook_id:  # The receiver's way to say that it wants no more.
            await db.execute("UPDATE webhooks SET enabled = false WHERE id = $1", delivery.webhook_id)
            await refresh_topics(db)
        if accepted or status == 410 or delivery.attempts > len(WAITS):
            _finish(delivery, DELIVERED if accepted else FAILED, answer)
        else:
            await schedule(db, delivery, WAITS[delivery.attempts - 1] * random.uniform(1, 1.1))
        if delivery.app:
            outcome = OK if accepted else AppFailed.code
            await count(db, [Sample(delivery.app, clock.now().date(), True, delivery.event, outcome, duration_ms)])
            if not accepted:
                await note_failures(db, [Failure(delivery.app, EVENT, delivery.event, answer, delivery.id)])


def _finish(delivery: Delivery, status: str, answer: str) -> None:
    delivery.status, delivery.last_answer, delivery.job_id, delivery.next_attempt_at = status, answer, None, None


async def apps_are_still_to_be_told(db: Transaction) -> bool:
    return bool(await db.fetchval("SELECT true FROM deliveries WHERE status = 'pending' AND app IS NOT NULL LIMIT 1"))
