import base64
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field
from sqlmodel import col, select

from marketplace.catalogue.values import Slug, Url
from marketplace.event_names import require_known
from marketplace.events.delivery import WEBHOOK_SECRET, target_of
from marketplace.installing.subscriptions import refresh_topics, schedule
from marketplace.models import Delivery, Webhook
from services.audit.effects import Effect
from services.base.outbound import Blocked, check_url
from services.base.refusals import Conflict, InvalidInput
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, Line, NoArgs, Page, Paging, Secret, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, NoUndo, tool

MAX_WEBHOOKS = 20
Events = Annotated[list[str], Field(min_length=1, max_length=100), IfEmpty("Choose at least one event.")]


class CreateWebhook(Args):
    url: Url
    events: Events
    description: Line = ""


class WebhookId(Args):
    webhook_id: UUID


class UpdateWebhook(WebhookId):
    url: Url | None = None
    events: Events | None = None
    description: Line | None = None
    enabled: Annotated[bool | None, renamed("enabled", to="active")] = None


class WebhookView(View):
    webhook_id: UUID
    url: str
    events: list[str]
    description: str
    enabled: bool
    created_at: datetime


class WebhookWithSecret(WebhookView):
    secret: Annotated[str, Secret]


class SearchDeliveries(Paging):
    webhook_id: UUID | None = None
    app: Slug | None = None
    status: Literal["pending", "delivered", "failed"] | None = None


class DeliveryId(Args):
    delivery_id: UUID


class DeliveryView(View):
    delivery_id: UUID
    created_at: datetime
    webhook_id: UUID | None
    app: str | None
    event: str
    record_id: UUID
    call_id: UUID | None
    status: str
    attempts: int
    last_attempt_at: datetime | None
    last_answer: str | None
    next_attempt_at: datetime | None


@tool(
    Permission.APPS_MANAGE,
    Kind.READ,
    people_only=True,
    page="/settings/webhooks",
    synonyms="callbacks event subscriptions",
)
async def list_webhooks(ctx: Context, args: NoArgs) -> Page[WebhookView]:
    """List the workspace's own webhooks.

    Example: listWebhooks({})
    """
    webhooks = await ctx.db.all(select(Webhook).order_by(col(Webhook.id)))
    return Page[WebhookView](items=[WebhookView(webhook_id=each.id, **each.model_dump()) for each in webhooks])


@tool(
    Permission.APPS_MANAGE,
    Kind.CREATE,
    people_only=True,
    page="/settings/webhooks",
    synonyms="callback subscribe events notifications URL",
)
async def create_webhook(ctx: Context, args: CreateWebhook) -> WebhookWithSecret:
    """Have events posted to a URL. The secret that verifies them is shown only now.

    Example: createWebhook({"url": "https://hooks.acme.example/books", "events": ["invoice.approved"]})
    """
    await ctx.db.lock("webhooks")
    if await ctx.db.fetchval("SELECT count(*) FROM webhooks") >= MAX_WEBHOOKS:
        raise Conflict(f"A workspace may have {MAX_WEBHOOKS} webhooks. Delete one first.")
    _require_allowed(ctx, args.url, args.events)
    webhook = Webhook(workspace_id=ctx.workspace.id, sealed_secret="", **args.model_dump())
    secret = _new_secret(ctx, webhook)
    await ctx.db.add(webhook)
    return WebhookWithSecret(secret=secret, **dict(await _changed(ctx, webhook, "created")))


@tool(
    Permission.APPS_MANAGE, Kind.UPDATE, people_only=True, page="/settings/webhooks", synonyms="edit disable callback"
)
async def update_webhook(ctx: Context, args: UpdateWebhook) -> WebhookView:
    """Change a webhook, or switch it off or on. What is left out stays as it is.

    Example: updateWebhook({"webhook_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "active": false})
    """
    webhook = await ctx.load(Webhook, args.webhook_id, "webhook", lock=True)
    require_known(ctx.runtime, args.events or ())
    webhook.sqlmodel_update(args.given("webhook_id"))
    if webhook.enabled:
        _require_allowed(ctx, webhook.url, webhook.events)
    return await _changed(ctx, webhook, "updated")


@tool(Permission.APPS_MANAGE, Kind.CREATE, people_only=True, page="/settings/webhooks", synonyms="rotate signing key")
async def replace_webhook_secret(ctx: Context, args: WebhookId) -> WebhookWithSecret:
    """Give a webhook a new secret. Every attempt from now on is signed with it.

    Example: replaceWebhookSecret({"webhook_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    webhook = await ctx.load(Webhook, args.webhook_id, "webhook", lock=True)
    return WebhookWithSecret(secret=_new_secret(ctx, webhook), **dict(await _changed(ctx, webhook, "updated")))


@tool(Permission.APPS_MANAGE, Kind.DESTROY, people_only=True, page="/settings/webhooks", synonyms="remove callback")
async def delete_webhook(ctx: Context, args: WebhookId) -> WebhookView:
    """Delete a webhook and its history. To keep the history, switch it off with updateWebhook.

    Example: deleteWebhook({"webhook_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    webhook = await ctx.load(Webhook, args.webhook_id, "webhook", lock=True)
    await ctx.db.session.delete(webhook)
    return await _changed(ctx, webhook, "deleted")


@tool(Permission.APPS_MANAGE, Kind.READ, synonyms="webhook events log failed")
async def search_deliveries(ctx: Context, args: SearchDeliveries) -> Page[DeliveryView]:
    """Find the events sent to apps and webhooks in the last 30 days, newest first.

    Example: searchDeliveries({"app": "timesheets", "status": "failed"})
    """
    where = Conditions(args.limit + 1)
    where.add("webhook_id = {}", args.webhook_id)
    where.add("app = {}", args.app)
    where.add("status = {}", args.status)
    where.add("id < {}", read_cursor(args.cursor, UUID))
    found = await ctx.db.fetch(f"SELECT * FROM deliveries WHERE {where} ORDER BY id DESC LIMIT $1", *where.values)
    rows, cursor = cut_page(found, args.limit, lambda row: row["id"])
    return Page[DeliveryView](items=[DeliveryView(delivery_id=row["id"], **row) for row in rows], next_cursor=cursor)


@tool(
    Permission.APPS_MANAGE,
    Kind.SEND,
    undo=NoUndo("An event that has been sent cannot be called back."),
    synonyms="retry resend replay webhook",
)
async def redeliver_event(ctx: Context, args: DeliveryId) -> DeliveryView:
    """Send an event again now, with the same webhook-id. Its webhook must be switched on, or its app in use.

    Example: redeliverEvent({"delivery_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    delivery = await ctx.load(Delivery, args.delivery_id, "delivery", lock=True)
    await target_of(ctx.runtime, ctx.db, delivery)
    await schedule(ctx.db, delivery)
    ctx.record(Effect("delivery.repeated", delivery.id, f"sent the event {delivery.event} again"))
    return DeliveryView(delivery_id=delivery.id, **delivery.model_dump())


def _require_allowed(ctx: Context, url: str, events: Iterable[str]) -> None:
    try:
        check_url(url, ctx.runtime.settings.private_app_origins)
    except Blocked as error:
        raise InvalidInput.at("url", str(error)) from None
    require_known(ctx.runtime, events)
    for event in events:
        ctx.require(ctx.runtime.events[event], f"subscribe to {event}")


def _new_secret(ctx: Context, webhook: Webhook) -> str:
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    webhook.sealed_secret = ctx.runtime.vault.seal(WEBHOOK_SECRET, secret.encode())
    return secret


async def _changed(ctx: Context, webhook: Webhook, verb: str) -> WebhookView:
    view = WebhookView(webhook_id=webhook.id, **webhook.model_dump())
    await refresh_topics(ctx.db)
    ctx.record(Effect(f"webhook.{verb}", webhook.id, f"{verb} a webhook"))
    return view
