"""Queueing a mail to an outsider. Every such mail goes through `queue_mail`, in the transaction of its call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from uuid import UUID

from services.base import clock
from services.base.ids import new_id
from services.base.pdf import check_printable
from services.billing.allowances.mail import count_mail
from services.db.tables import Record
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.outbox.mail import Enclosure
from services.outbox.queue import enqueue
from services.outbox.smtp import DeliveryStatus
from services.tools.context import Context
from workspaces.mail.models import MailFile, MailRecipient, OutgoingMail

# The kind of a mail that carries no document.
PLAIN_MESSAGE = "message"
_KEPT_APART = ("to", "cc", "enclosures")


@dataclass(frozen=True, slots=True)
class MailKind:
    name: str
    # The kind of the outbox job that sends it.
    job: str
    # The page of the record that it is about, where `{}` stands for the record's id.
    path: str
    # What a member needs in order to see what became of it.
    permission: Permission
    # The table and column in which the record notes when it was last mailed.
    sent_column: tuple[str, str] | None = None
    # Its merge fields, beside those that all mail has. Each is an attribute of the record, or is given by the sender.
    fields: Sequence[str] = ()
    # What its template is called, if not by the kind's name. A kind among its module's `hooks` can have one.
    template: str = ""

    @property
    def template_type(self) -> str:
        return self.template or self.name


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    to: Sequence[str]
    cc: Sequence[str] = ()
    subject: str
    text: str
    sender_name: str = "Tradehall"
    reply_to: str | None = None
    contact_id: UUID | None = None
    # All that goes on the attached PDF. Later changes to the record do not reach it.
    document: dict[str, Any] | None = None
    logo_base64: str | None = None
    enclosures: Sequence[Enclosure] = ()


async def queue_mail(
    ctx: Context, kind: MailKind, record: Record | UUID, message: Message, payload: Mapping[str, object] | None = None
) -> None:
    """`payload` is for the kind's job. A kind with a `sent_column` takes the locked record, and others take its id."""
    if message.document:
        await check_printable(message.document)
    await count_mail(ctx.db, len(message.to) + len(message.cc))
    mail = new_mail(ctx.db, kind, record if isinstance(record, UUID) else record.id, message)
    mail["person_id"] = ctx.caller.person_id
    sent_before = None
    if kind.sent_column:
        sent_before = getattr(record, kind.sent_column[1])
        setattr(record, kind.sent_column[1], mail["created_at"])
    await insert_mail(ctx.db, mail)
    await enqueue(ctx.db, kind.job, {**(payload or {}), "mail_id": mail["id"], "sent_before": sent_before})


def new_mail(db: Transaction, kind: MailKind, record_id: UUID, message: Message) -> dict[str, Any]:
    return {name: getattr(message, name) for name in Message.__dataclass_fields__} | {
        "workspace_id": db.workspace_id,
        "id": new_id(),
        "created_at": clock.now(),
        "kind": kind.name,
        "record_id": record_id,
        "path": kind.path.format(record_id),
        "permission": kind.permission,
        "files": [
            {"filename": each.filename, "size": len(each.content), "sha256": sha256(each.content).hexdigest()}
            for each in message.enclosures
        ]
        or None,
    }


async def insert_mail(db: Transaction, mail: Mapping[str, Any]) -> None:
    await db.insert(OutgoingMail, [{name: value for name, value in mail.items() if name not in _KEPT_APART}])
    of_mail = {"workspace_id": db.workspace_id, "mail_id": mail["id"]}
    recipients = [
        of_mail | {"position": n, "address": to, "status": DeliveryStatus.QUEUED, "is_copy": n > len(mail["to"])}
        for n, to in enumerate([*mail["to"], *mail["cc"]], 1)
    ]
    await db.insert(MailRecipient, recipients)
    for n, file in enumerate(mail["enclosures"], 1):
        await db.add(MailFile(**of_mail, position=n, media_type=file.media_type, content=file.content))
