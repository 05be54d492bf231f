"""Emailing an invoice: the tool that asks for it, and the job that does it."""

from dataclasses import replace
from uuid import UUID

from services.audit.effects import Effect
from services.base.money import show_money
from services.identity.authenticate import tenant_of
from services.identity.permissions import Permission
from services.outbox.mail import Mail
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.documents.layout import show_date
from workspaces.documents.mailing import NO_RECALL, Covering, Delivery, Letter, adopt_letter, mail_contact, with_pdf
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
INVOICE_MAIL = MailKind("invoice", SEND_JOB, "/invoices/{}", Permission.INVOICES_READ, ("invoices", "sent_at"))
REMINDER_MAIL = replace(INVOICE_MAIL, name="reminder", sent_column=("invoices", "reminded_at"))


class SendInvoice(Covering, InvoiceId):
    pass


class SentInvoice(Delivery, InvoiceState):
    pass


@tool(Permission.INVOICES_SEND, Kind.SEND, undo=NO_RECALL, everyday=70, synonyms="email mail resend customer client")
async def send_invoice(ctx: Context, args: SendInvoice) -> SentInvoice:
    """Email an approved sales invoice or credit note to the customer, as a PDF with a private link to it. A draft
    MUST first go through approveInvoice. To chase one that is unpaid use sendReminder. Tell the user what the result's
    delivery_note says.

    Example: sendInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    doc = await outgoing_invoice(ctx, args.invoice_id)
    invoice = doc.header
    text = f"Attached is {invoice.label}, for {show_money(invoice.total, invoice.currency)}."
    if invoice.kind.sign > 0 and (owed := await owed_by_customer(ctx.db, invoice)) > 0 and invoice.due_date:
        text += f" Please pay {show_money(owed, invoice.currency)} by {show_date(invoice.due_date)}."
    subject = f"{invoice.kind.noun.capitalize()} {invoice.number}"
    effect = Effect("invoice.sent", invoice.id, f"sent {invoice.label}")
    delivery = await queue_invoice(ctx, INVOICE_MAIL, doc, args, subject, text, effect)
    view = await invoice_view(ctx.db, ctx.workspace, doc, line_limit=len(doc.lines))
    return SentInvoice(**dict(view), **dict(delivery))


async def queue_invoice(
    ctx: Context, kind: MailKind, doc: InvoiceDocument, covering: Covering, subject: str, text: str, effect: Effect
) -> Delivery:
    assert doc.contact is not None
    await ensure_link(ctx, doc.header.id)
    printed = await Printable.with_logo(ctx.db, await document_of(ctx.db, ctx.workspace, doc))
    letter = Letter(kind, doc.header, subject, text, printed, {"if_unpaid": kind is REMINDER_MAIL})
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
