"""Mailing a document to a contact: what a tool queues and reports, and what its job then sends."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Literal

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.refusals import InvalidInput
from services.outbox.mail import NOT_DELIVERED, Mail, deliver
from services.outbox.queue import enqueue
from services.tools.context import Context
from services.tools.fields import Args, Email, Text, View
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import NoUndo
from workspaces.company.tools import read_company
from workspaces.contacts.schemas import ContactView
from workspaces.invoicing.printing import Printable

NO_RECALL = NoUndo("Mail that has been sent cannot be recalled.")


class Covering(Args):
    to: list[Email] = Field(default_factory=list, max_length=10, description="By default the contact's address.")
    message: Text | None = Field(None, description="Replaces the standard covering text.")


class Delivery(View):
    to: list[str]
    delivery: Literal["queued", "not_delivered", "already_sent"]
    delivery_note: str


async def mail_contact(
    ctx: Context,
    contact: ContactView,
    covering: Covering,
    subject: str,
    text: str,
    job: tuple[str, Mapping[str, object]],
    effect: Effect,
) -> Delivery:
    """`job` is the kind and payload of what adds the PDF. The effect is given its recipients and its measure."""
    to = list(dict.fromkeys(covering.to)) or ([contact.email] if contact.email else [])
    if not to:
        raise InvalidInput.at("to", f"{contact.name} has no email address. Give one here, or use updateContact.")
    company = await read_company(ctx.db)
    mail = {
        "to": to,
        "subject": f"{subject} from {company.name}",
        "text": covering.message or f"Hello,\n\n{text}\n\nThank you,\n{company.name}\n",
        "sender_name": company.name,
        "reply_to": company.email or ctx.caller.email,
    }
    await enqueue(ctx.db, job[0], {**job[1], "contact_id": contact.contact_id, "mail": mail})
    recipients = ", ".join(to)
    ctx.record(
        replace(
            effect,
            summary=f"{effect.summary} to {recipients}",
            measure=Measure.MAIL_SENT,
            amount=Decimal(len(to)),
            party_id=contact.contact_id,
            terms=recipients,
        )
    )
    if ctx.runtime.settings.smtp_url:
        return Delivery(to=to, delivery="queued", delivery_note=f"Queued for delivery to {recipients}.")
    return Delivery(to=to, delivery="not_delivered", delivery_note=NOT_DELIVERED)


async def deliver_printed(runtime: Runtime, job: Job, printed: Printable, link: str | None = None) -> None:
    """Send what `mail_contact` queued, with its PDF."""
    mail = Mail(**job.payload["mail"], pdfs={printed.filename: await printed.pdf()})
    if link:
        mail = replace(mail, text=f"{mail.text.rstrip()}\n\nSee it online:\n{link}\n")
    await deliver(runtime.settings, mail, job.id)
