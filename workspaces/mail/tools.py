"""Mail that needs someone's attention, because it failed or has waited too long."""

from datetime import datetime, timedelta
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict, NotPermitted
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.outbox.smtp import DeliveryStatus
from services.tools.context import Context, not_found
from services.tools.fields import Args, Page, Paging, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.mail.models import OutgoingMail

_FAILURE_SHOWN = timedelta(days=30)
_LATE_AFTER = timedelta(hours=1)
# Sending the same thing again deals with a failure. If the new mail fails too, that one is shown.
# A mail that was sent before the failure was known deals with it only if it went to the same addresses.
_TROUBLED = """(
    SELECT id, permission, true AS failed FROM mails m WHERE failed_at > $1 AND dismissed_at IS NULL
    AND NOT EXISTS (
        SELECT FROM mails later WHERE record_id = m.record_id AND id > m.id AND kind = m.kind
        AND (created_at >= m.failed_at OR NOT EXISTS (
            SELECT address FROM mail_recipients WHERE mail_id = m.id AND status = 'failed'
            EXCEPT SELECT address FROM mail_recipients WHERE mail_id = later.id
        ))
    )
    UNION ALL SELECT id, permission, false FROM mails
    WHERE text IS NOT NULL AND created_at < $2 AND (failed_at IS NULL OR dismissed_at IS NOT NULL)
) troubled WHERE permission = ANY ($3)"""


class Recipient(View):
    to: str
    status: DeliveryStatus
    reason: str | None


class UndeliveredMail(View):
    mail_id: UUID
    kind: str
    record_id: UUID = Field(description="The invoice, quote, order or invitation. For a statement, the contact.")
    path: str
    subject: str
    queued_at: datetime
    failed: bool = Field(description="False if it is still being tried.")
    may_dismiss: bool
    deliveries: list[Recipient]


class DismissMailFailure(Args):
    mail_id: UUID


class Dismissed(View):
    mail_id: UUID


def visible_to(ctx: Context) -> list[Permission]:
    """To compare with a mail's `permission`."""
    return [permission for permission in Permission if ctx.caller.may(permission)]


def _bounds(ctx: Context) -> tuple[object, ...]:
    return clock.now() - _FAILURE_SHOWN, clock.now() - _LATE_AFTER, visible_to(ctx)


def _may_dismiss(ctx: Context, sender_id: UUID | None) -> bool:
    return sender_id == ctx.caller.person_id or ctx.caller.may(Permission.INVOICES_SEND)


async def count_undelivered(ctx: Context) -> tuple[int, int]:
    """How many mails have failed, and how many are late."""
    [(failed, late)] = await ctx.db.fetch(
        f"SELECT count(*) FILTER (WHERE failed), count(*) FILTER (WHERE NOT failed) FROM {_TROUBLED}", *_bounds(ctx)
    )
    return failed, late


async def failures_about(ctx: Context, record_id: UUID, limit: int) -> list[tuple[datetime, str]]:
    """When each email about this record, or to this contact, failed, and a sentence on it. Newest first."""
    failed = "SELECT id, failed_at, subject FROM mails WHERE failed_at IS NOT NULL AND permission = ANY ($2)"
    rows = await ctx.db.fetch(
        f"""SELECT failed_at, subject, ARRAY(
                SELECT address || ': ' || reason FROM mail_recipients WHERE mail_id = m.id AND status = 'failed'
                ORDER BY position
            ) FROM ({failed} AND record_id = $1 UNION {failed} AND contact_id = $1 ORDER BY failed_at DESC LIMIT $3) m
            ORDER BY failed_at DESC""",
        record_id,
        visible_to(ctx),
        limit,
    )
    return [(at, f"{subject} was not delivered to {'; '.join(reasons)}") for at, subject, reasons in rows if reasons]


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="bounced failed emails not received")
async def search_undelivered_mail(ctx: Context, args: Paging) -> Page[UndeliveredMail]:
    """List the emails that failed in the last 30 days and have not been sent again, and those that have waited over
    an hour, newest first, with the mail server's reason for each recipient. Mend the address, then send it again.

    Example: searchUndeliveredMail({})
    """
    where = Conditions(*_bounds(ctx), args.limit + 1)
    where.add("id < {}", read_cursor(args.cursor, UUID))
    found = await ctx.db.fetch(
        f"""SELECT m.*, page.failed, (
                SELECT jsonb_agg(r ORDER BY position)
                FROM (SELECT *, address AS to FROM mail_recipients WHERE mail_id = page.id) r
            ) AS deliveries
            FROM (SELECT id, failed FROM {_TROUBLED} AND {where} ORDER BY id DESC LIMIT $4) page, LATERAL (
                SELECT id AS mail_id, kind, record_id, person_id, path, subject, created_at AS queued_at
                FROM mails WHERE id = page.id OFFSET 0
            ) m ORDER BY page.id DESC""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: row["mail_id"])
    items = [
        UndeliveredMail(
            **dict(row) | {"deliveries": row["deliveries"] or []},
            may_dismiss=row["failed"] and _may_dismiss(ctx, row["person_id"]),
        )
        for row in rows
    ]
    return Page[UndeliveredMail](items=items, next_cursor=cursor)


@tool(
    Permission.WORKSPACE_READ,
    Kind.UPDATE,
    undo=NoUndo("The failure still shows on its record."),
    varies_by_role=True,
    borrows_permission=True,
    synonyms="ignore clear bounced failed email",
)
async def dismiss_mail_failure(ctx: Context, args: DismissMailFailure) -> Dismissed:
    """Take a failed email out of the briefing, as when the document was passed on another way. Its record still shows
    the failure. You must be its sender, or be allowed to send invoices.

    Example: dismissMailFailure({"mail_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    mail = await ctx.load(OutgoingMail, args.mail_id, "email", lock=True)
    if not ctx.caller.may(mail.permission):
        raise not_found("email", args.mail_id)
    if not _may_dismiss(ctx, mail.person_id):
        raise NotPermitted("Only its sender, or someone who may send invoices, can dismiss a failed email.")
    if mail.failed_at is None or mail.dismissed_at:
        raise Conflict("That email has no failure to dismiss.")
    mail.dismissed_at = clock.now()
    ctx.record(Effect("mail.dismissed", mail.id, "dismissed the failure of an email"))
    return Dismissed(mail_id=mail.id)
