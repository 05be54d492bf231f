"""Writing to a contact, the files that can go with a mail, and all that a contact was sent."""

from datetime import timedelta
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.outbox.mail import Mail
from services.tools.context import Context
from services.tools.fields import Args, Name, Page, Paging, Text, View
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.attachments.enclosing import mailable_files
from workspaces.contacts.queries import read_contact, require_active
from workspaces.documents.mailing import NO_RECALL, Covering, Delivery, Letter, mail_contact
from workspaces.mail.history import SentMail, mail_to
from workspaces.mail.models import OutgoingMail
from workspaces.mail.queueing import PLAIN_MESSAGE, MailKind
from workspaces.mail.sending import send_queued
from workspaces.records.lookup import record_for

MESSAGE_MAIL = MailKind(PLAIN_MESSAGE, "message.send", "/contacts/{}/emails", Permission.CONTACTS_READ)
_MOST_IN_A_DAY = 10


class SendMessage(Covering):
    contact_id: UUID
    subject: Name
    message: Text = Field(min_length=1, description="Plain text. Fills in {name}, {person} and {company}.")


class SentMessage(Delivery):
    contact_id: UUID


class SearchContactMail(Paging):
    contact_id: UUID


class MailedRecord(Args):
    record_id: UUID = Field(description="The document or, for a statement or a plain message, the contact.")


class MailableFile(View):
    attachment_id: UUID
    kind: str = Field(description="The type of the record that it is kept with.")
    filename: str
    size: int = Field(description="In bytes.")


class MailableFiles(View):
    files: list[MailableFile]


@tool(Permission.CONTACTS_MAIL, Kind.SEND, undo=NO_RECALL, synonyms="write plain email letter tell customer supplier")
async def send_message(ctx: Context, args: SendMessage) -> SentMessage:
    """Email a plain message to a contact, with no document. Every address MUST be the contact's own or that of one of
    its people. A contact gets at most 10 in 24 hours. Tell the user what the result's delivery_note says.

    Example: sendMessage({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "subject": "Closed on Friday",
    "message": "Dear {name}, we are closed this Friday."})
    """
    ctx.require(Permission.CONTACTS_READ, "see whom the email goes to")
    # So that messages which are sent at once are all counted.
    await ctx.db.lock("plain messages")
    contact = require_active(await read_contact(ctx.db, args.contact_id))
    theirs = {email.lower() for email in (contact.email, *(each.email for each in contact.people)) if email}
    if not theirs:
        raise Conflict(f"{contact.name} has no email address. Add one to the contact.", next_step="Use updateContact.")
    for argument, addresses in (("to", args.to), ("cc", args.cc)):
        if stranger := next((each for each in addresses if each.lower() not in theirs), None):
            raise InvalidInput.at(
                argument,
                f"{stranger} is not an address of {contact.name}. A plain message goes only to them and their people.",
            )
    recent = await ctx.db.fetchval(
        "SELECT count(*) FROM mails WHERE contact_id = $1 AND kind = $2 AND created_at > $3",
        *(contact.contact_id, PLAIN_MESSAGE, clock.now() - timedelta(days=1)),
    )
    if recent >= _MOST_IN_A_DAY:
        raise Conflict(
            f"{contact.name} has had {_MOST_IN_A_DAY} messages in 24 hours, which is the most. Try tomorrow."
        )
    letter = Letter(MESSAGE_MAIL, contact.contact_id, args.subject, args.message, None)
    effect = Effect("contact.message_sent", contact.contact_id, f"sent a message for {contact.name}")
    return SentMessage(contact_id=contact.contact_id, **dict(await mail_contact(ctx, contact, args, letter, effect)))


async def mail_message(runtime: Runtime, job: Job) -> None:
    async def as_it_is(_: OutgoingMail, mail: Mail) -> Mail:
        return mail

    await send_queued(runtime, job, MESSAGE_MAIL, as_it_is)


@tool(Permission.CONTACTS_READ, Kind.READ, varies_by_role=True, synonyms="emails sent history correspondence outbox")
async def search_contact_mail(ctx: Context, args: SearchContactMail) -> Page[SentMail]:
    """List every email to a contact, newest first, with what became of it for each recipient. Emails about records
    that you may not see are left out.

    Example: searchContactMail({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await read_contact(ctx.db, args.contact_id)
    return await mail_to(ctx, contact.contact_id, args.limit, args.cursor)


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="enclose email attachments cc copy")
async def list_mailable_files(ctx: Context, args: MailedRecord) -> MailableFiles:
    """List the files that can go with an email about a record: its own and its contact's. Every tool that emails a
    contact, sendInvoice too, takes them as attachment_ids, and takes cc. To add a file use attachFile.

    Example: listMailableFiles({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    record = await record_for(ctx, args.record_id, "files")
    return MailableFiles(files=[MailableFile(**row) for row in await mailable_files(ctx, record.id, record.contact_id)])
