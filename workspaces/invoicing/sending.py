"""Emailing an invoice: the tool that asks for it, and the job that does it."""

from uuid import UUID

from services.audit.effects import Effect
from services.base import clock
from services.base.money import show_money
from services.identity.authenticate import tenant_of
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.invoicing.document import document_of, show_date
from workspaces.invoicing.links import ensure_link, link_to, outgoing_sheet
from workspaces.invoicing.mailing import NO_RECALL, Covering, Delivery, deliver_printed, mail_contact
from workspaces.invoicing.printing import Printable
from workspaces.invoicing.schemas import InvoiceId, InvoiceState
from workspaces.invoicing.sheet import Sheet, load_sheet, view_of
from workspaces.invoicing.terms import Status

SEND_JOB = "invoice.send"


class SendInvoice(Covering, InvoiceId):
    pass


class SentInvoice(Delivery, InvoiceState):
    pass


@tool(Permission.INVOICES_SEND, Kind.SEND, undo=NO_RECALL)
async def send_invoice(ctx: Context, args: SendInvoice) -> SentInvoice:
    """Email an approved sales invoice or credit note to the customer, as a PDF with a private link to it. A draft
    MUST first go through approveInvoice. To chase one that is unpaid use sendReminder. Tell the user what the result's
    delivery_note says.

    Example: sendInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    sheet = await outgoing_sheet(ctx, args.invoice_id)
    invoice = sheet.invoice
    invoice.sent_at = clock.now()
    text = f"Attached is {invoice.label}, for {show_money(invoice.total, invoice.currency)}."
    if invoice.kind.sign > 0 and invoice.amount_due > 0 and invoice.due_date:
        text += f" Please pay {show_money(invoice.amount_due, invoice.currency)} by {show_date(invoice.due_date)}."
    subject = f"{invoice.kind.noun.capitalize()} {invoice.number}"
    effect = Effect("invoice.sent", invoice.id, f"sent {invoice.label}")
    delivery = await queue_invoice(ctx, sheet, args, subject, text, effect)
    view = await view_of(ctx.db, ctx.workspace, sheet, line_limit=len(sheet.lines))
    return SentInvoice(**dict(view), **dict(delivery))


async def queue_invoice(
    ctx: Context, sheet: Sheet, covering: Covering, subject: str, text: str, effect: Effect, *, if_unpaid: bool = False
) -> Delivery:
    assert sheet.contact is not None
    await ensure_link(ctx, sheet.invoice.id)
    job = (SEND_JOB, {"invoice_id": sheet.invoice.id, "if_unpaid": if_unpaid})
    return await mail_contact(ctx, sheet.contact, covering, subject, text, job, effect)


async def mail_invoice(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction(job.workspace_id, snapshot=True) as db:
        sheet = await load_sheet(db, UUID(job.payload["invoice_id"]))
        # With the mail server down, a reminder can wait for days.
        if job.payload["if_unpaid"] and sheet.invoice.status != Status.APPROVED:
            return
        workspace = await tenant_of(db, runtime.settings)
        printed = await Printable.with_logo(db, await document_of(db, workspace, sheet))
        # Added only now, so that the outbox never holds it.
        link = await link_to(runtime, db, workspace, sheet.invoice.id)
    await deliver_printed(runtime, job, printed, link)
