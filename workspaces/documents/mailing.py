"""Mailing a document to a contact: what a tool queues and reports, and what its job then sends."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BeforeValidator, Field

from services.audit.effects import Effect, Measure
from services.base.refusals import InvalidInput
from services.db.tables import Record
from services.db.transaction import Transaction
from services.identity.members import address_for_replies
from services.outbox.mail import NOT_DELIVERED, Mail
from services.tools.context import Context
from services.tools.fields import Args, Email, Text, View
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import NoUndo
from workspaces.attachments.enclosing import MAIL_MEGABYTES, enclose
from workspaces.company.tools.details import read_company
from workspaces.company.tools.logo import read_logo
from workspaces.contacts.recipients import recipients_of
from workspaces.contacts.schemas import ContactView
from workspaces.documents.kinds import DocumentKind, Lifecycle
from workspaces.documents.printing import Printable
from workspaces.documents.wording import party_fields, record_fields, template_for
from workspaces.mail.merge_fields import merge
from workspaces.mail.models import OutgoingMail
from workspaces.mail.queueing import MailKind, Message, queue_mail
from workspaces.mail.sending import Compose, Withdrawn, adopt_job, send_queued

NO_RECALL = NoUndo("Mail that has been sent cannot be recalled.")
_LONGEST_SUBJECT = 700
# A form gives them in one field, with commas between.
Copies = Annotated[
    list[Email],
    Field(max_length=10, description="Each gets a copy, and counts as a recipient."),
    BeforeValidator(lambda given: re.findall(r"[^\s,;]+", given) if isinstance(given, str) else given),
]
AttachmentIds = Annotated[
    list[UUID], Field(max_length=10, description=f"From listMailableFiles, {MAIL_MEGABYTES} MB in all.")
]


class Covering(Args):
    to: list[Email] = Field(default_factory=list, max_length=10, description="By default the contact's address.")
    message: Text | None = Field(None, description="Replaces the template. Fills in {name}.")
    cc: Copies = Field(default_factory=list)
    attachment_ids: AttachmentIds = Field(default_factory=list)


class Delivery(View):
    to: list[str]
    delivery: Literal["queued", "not_delivered", "already_sent"]
    delivery_note: str


@dataclass(frozen=True, slots=True)
class Letter:
    """What is sent about a record. `subject` and `text` are the template's {title} and {summary}. With nothing
    printed it is a plain message, and they take the template's place."""

    kind: MailKind
    record: Record | UUID
    subject: str
    text: str
    printed: Printable | None
    # For the kind's job.
    payload: Mapping[str, object] | None = None
    # Those of the kind's merge fields that the record does not hold.
    fields: Mapping[str, str] = field(default_factory=dict)


async def mail_contact(
    ctx: Context, contact: ContactView, covering: Covering, letter: Letter, effect: Effect
) -> Delivery:
    """The effect is given its recipients and its measure."""
    to = _distinct(covering.to) or recipients_of(contact, letter.kind.name)
    if not to:
        raise InvalidInput.at(
            "to",
            f"{contact.name} has no email address. Give one here, or add it to the contact.",
            next_step="Add it with updateContact.",
        )
    cc = _distinct([*to, *covering.cc])[len(to) :]
    company = await read_company(ctx.db)
    values = party_fields(contact, to[0], company.name)
    if letter.printed:
        values |= {"title": letter.subject, "summary": letter.text}
        values |= record_fields(letter.kind, letter.record, letter.fields)
        subject, text = await template_for(ctx.db, letter.kind)
    else:
        subject, text = letter.subject, letter.text
    record_id = letter.record if isinstance(letter.record, UUID) else letter.record.id
    message = Message(
        to=to,
        cc=cc,
        subject=" ".join(merge(subject, values, "subject").split())[:_LONGEST_SUBJECT],
        text=merge(covering.message or text, values, "message"),
        sender_name=company.name,
        reply_to=company.email or await address_for_replies(ctx.db, ctx.caller),
        contact_id=contact.contact_id,
        document=letter.printed.document if letter.printed else None,
        logo_base64=letter.printed.logo_base64 if letter.printed else None,
        enclosures=await enclose(ctx, covering.attachment_ids, record_id, contact.contact_id),
    )
    await queue_mail(ctx, letter.kind, letter.record, message, letter.payload)
    recipients = ", ".join(to) + (f", with a copy to {', '.join(cc)}" if cc else "")
    ctx.record(
        replace(
            effect,
            summary=f"{effect.summary} to {recipients}",
            measure=Measure.MAIL_SENT,
            amount=Decimal(len(to) + len(cc)),
            party_id=contact.contact_id,
            terms=recipients,
        )
    )
    if ctx.runtime.settings.smtp_url:
        return Delivery(to=to, delivery="queued", delivery_note=f"Queued for delivery to {recipients}.")
    return Delivery(to=to, delivery="not_delivered", delivery_note=NOT_DELIVERED)


def _distinct(addresses: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for address in addresses:
        first.setdefault(address.lower(), address)
    return list(first.values())


async def send_document(
    runtime: Runtime,
    job: Job,
    mailed: MailKind,
    kind: DocumentKind[Any],
    life: Lifecycle,
    finish: Compose | None = None,
) -> None:
    """Mail can wait for days, so it is dropped if its document could no longer be sent."""

    async def compose(stored: OutgoingMail, mail: Mail) -> Mail:
        mail = await with_pdf(stored, mail)
        async with runtime.database.transaction(job.workspace_id) as db:
            query = f"SELECT status FROM {kind.headers.__tablename__} WHERE id = $1"
            status = await db.fetchval(query, stored.record_id)
        if not life.allows(status, "sent"):
            raise Withdrawn(f"The {kind.noun} was {status or 'deleted'} before the email went out.")
        return await finish(stored, mail) if finish else mail

    await send_queued(runtime, job, mailed, compose)


async def with_pdf(stored: OutgoingMail, mail: Mail, layout: type[Printable] = Printable) -> Mail:
    printed = layout(document=stored.document, logo_base64=stored.logo_base64, workspace_id=stored.workspace_id)
    return replace(mail, pdfs={printed.filename: await printed.pdf()})


async def adopt_letter(db: Transaction, job: Job, kind: MailKind, record_id: UUID, document: dict[str, Any]) -> None:
    """For a job that an earlier release queued, which has `mail` in its payload."""
    contact_id, logo = UUID(job.payload["contact_id"]), await read_logo(db)
    message = Message(**job.payload["mail"], contact_id=contact_id, document=document, logo_base64=logo)
    await adopt_job(db, job, kind, record_id, message)
