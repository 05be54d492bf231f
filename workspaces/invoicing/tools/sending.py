"""Emailing an invoice: the tool that asks for it, and the job that does it."""

from dataclasses import replace
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import show_money
from services.identity.authenticate import tenant_of
from services.identity.permissions import Permission
from services.outbox.mail import Mail
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.spelling import Unlisted
from services.tools.tool import Kind, tool
from workspaces.documents.layout import show_date
from workspaces.documents.mailing import (
    NO_RECALL,
    AttachmentIds,
    Copies,
    Covering,
    Delivery,
    Letter,
    adopt_letter,
    mail_contact,
    with_pdf,
)
from workspaces.documents.printing import Printable
from workspaces.invoicing.document import InvoiceDocument, invoice_view, load_invoice
from workspaces.invoicing.printed import document_of, owed_by_customer
from workspaces.invoicing.schemas import InvoiceId, InvoiceState
from workspaces.invoicing.terms import Status
from workspaces.invoicing.tools.links import ensure_link, link_to, outgoing_invoice
from workspaces.invoicing.voiding import VOIDED
from workspaces.mail.models import OutgoingMail
from workspaces.mail.queueing import MailKind
from workspaces.mail.sending import Withdrawn, send_queued

SEND_JOB = "invoice.send"
INVOICE_MAIL = MailKind(
    "invoice",
    SEND_JOB,
    "/invoices/{}",
    Permission.INVOICES_READ,
    ("invoices", "sent_at"),
    ("number", "reference", "total", "amount_due", "due_date"),
)
CREDIT_NOTE_MAIL = replace(INVOICE_MAIL, template="credit_note", fields=("number", "reference", "total"))
REMINDER_MAIL = replace(INVOICE_MAIL, name="reminder", sent_column=("invoices", "reminded_at"))


class MailInvoice(Covering, InvoiceId):
    pass


class SendInvoice(MailInvoice):
    # The default list of tools has no room for these.
    cc: Unlisted[Copies] = Field(default_factory=list)
    attachment_ids: Unlisted[AttachmentIds] = Field(default_factory=list)


class SentInvoice(Delivery, InvoiceState):
    pass


@tool(Permission.INVOICES_SEND, Kind.SEND, undo=NO_RECALL, everyday=70, synonyms="email mail resend customer client")
async def send_invoice(ctx: Context, args: SendInvoice) -> SentInvoice:
    """Email an approved sales invoice or credit note, as a PDF with a private link. A draft MUST first go through
    approveInvoice. To chase one use sendReminder. Also takes cc and attachment_ids. Tell the user the result's
    delivery_note.

    Example: sendInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    doc = await outgoing_invoice(ctx, args.invoice_id)
    invoice = doc.header
    text = f"Attached is {invoice.label}, for {show_money(invoice.total, invoice.currency)}."
    kind = INVOICE_MAIL if invoice.kind.sign > 0 else CREDIT_NOTE_MAIL
    owed = await owed_by_customer(ctx.db, invoice) if invoice.kind.sign > 0 else Decimal(0)
    if owed > 0 and invoice.due_date:
        text += f" Please pay {show_money(owed, invoice.currency)} by {show_date(invoice.due_date)}."
    subject = f"{invoice.kind.noun.capitalize()} {invoice.number}"
    effect = Effect("invoice.sent", invoice.id, f"sent {invoice.label}")
    delivery = await queue_invoice(ctx, kind, doc, args, subject, text, effect, owed)
    view = await invoice_view(ctx.db, ctx.workspace, doc, line_limit=len(doc.lines))
    return SentInvoice(**dict(view), **dict(delivery))


async def queue_invoice(
    ctx: Context,
    kind: MailKind,
    doc: InvoiceDocument,
    covering: Covering,
    subject: str,
    text: str,
    effect: Effect,
    owed: Decimal,
) -> Delivery:
    assert doc.contact is not None
    await ensure_link(ctx, doc.header.id)
    printed = await Printable.with_logo(ctx.db, await document_of(ctx.db, ctx.workspace, doc))
    fields = {"amount_due": show_money(owed, doc.header.currency)}
    letter = Letter(kind, doc.header, subject, text, printed, {"if_unpaid": kind is REMINDER_MAIL}, fields)
    return await mail_contact(ctx, doc.contact, covering, letter, effect)


async def mail_invoice(runtime: Runtime, job: Job) -> None:
    kind = REMINDER_MAIL if job.payload["if_unpaid"] else INVOICE_MAIL
    if "mail" in job.payload:
        async with runtime.database.transaction(job.workspace_id) as db:
            doc = await load_invoice(db, UUID(job.payload["invoice_id"]))
            document = await document_of(db, await tenant_of(db, runtime.settings), doc)
            await adopt_letter(db, job, kind, doc.header.id, document)

    async def compose(stored: OutgoingMail, mail: Mail) -> Mail:
        mail = await with_pdf(stored, mail)
        async with runtime.database.transaction(job.workspace_id) as db:
            status = await db.fetchval("SELECT status FROM invoices WHERE id = $1", stored.record_id)
            # Added only now, so that no queued mail holds it.
            link = await link_to(runtime, db, await tenant_of(db, runtime.settings), stored.record_id)
        if status == Status.VOID:
            raise Withdrawn(VOIDED)
        # With the mail server down, a reminder can wait for days.
        if kind is REMINDER_MAIL and status != Status.APPROVED:
            raise Withdrawn("The invoice was settled before the reminder went out.")
        return replace(mail, text=f"{mail.text.rstrip()}\n\nSee it online:\n{link}\n") if link else mail

    await send_queued(runtime, job, kind, compose)
