from decimal import Decimal

from pydantic import Field

from services.base.money import ZERO
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import read_contact
from workspaces.contacts.recipients import default_recipients
from workspaces.documents.printing import Printable
from workspaces.invoicing.document import load_invoice
from workspaces.invoicing.printed import document_of
from workspaces.invoicing.schemas import InvoiceId
from workspaces.invoicing.terms import Status
from workspaces.invoicing.tools.search import (
    GetInvoice,
    InvoiceInFull,
    get_invoice,
)
from workspaces.ledger.terms import Side
from workspaces.overview.tools.payments import BankAccount, bank_accounts


class ExaminedInvoice(InvoiceInFull):
    contact_email: str | None
    default_to: list[str] = Field(default_factory=list, description="Whom it is emailed to by default.")
    reminders_to: list[str] = Field(default_factory=list)
    unused_credit: Decimal = Field(description="The contact's, in this currency.")
    bank_accounts: list[BankAccount]


@tool(Permission.INVOICES_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def examine_invoice(ctx: Context, args: GetInvoice) -> ExaminedInvoice:
    """What getInvoice gives, and what is needed to send or settle it.

    Example: examineInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    invoice = await get_invoice.run(ctx, args)
    contact, credit = None, ZERO
    if invoice.status in (Status.APPROVED, Status.PAID) and invoice.contact_id:
        contact = await read_contact(ctx.db, invoice.contact_id)
        credit = await ctx.db.fetchval(
            """SELECT coalesce(-sum(remaining), 0) FROM open_items WHERE remaining <> 0 AND remaining < 0
               AND contact_id = $1 AND side = $2 AND currency = $3""",
            invoice.contact_id,
            invoice.type.side,
            invoice.currency,
        )
    can_be_settled = invoice.status is not Status.DRAFT and invoice.amount_due != invoice.settled_later
    return ExaminedInvoice(
        **dict(invoice),
        contact_email=contact.email if contact and ctx.caller.may(Permission.CONTACTS_READ) else None,
        default_to=default_recipients(ctx, contact, "invoice"),
        reminders_to=default_recipients(ctx, contact, "reminder"),
        unused_credit=credit,
        bank_accounts=await bank_accounts(ctx, invoice.currency) if can_be_settled else [],
    )


@tool(Permission.INVOICES_READ, Kind.READ, pages_only=True)
async def print_invoice(ctx: Context, args: InvoiceId) -> Printable:
    """All that goes on an invoice's PDF.

    Example: printInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    doc = await load_invoice(ctx.db, args.invoice_id)
    document = await document_of(ctx.db, ctx.workspace, doc)
    if doc.header.kind.side is Side.PURCHASE:
        return Printable(document=document, logo_base64="", workspace_id=ctx.workspace.id)
    return await Printable.with_logo(ctx.db, document)
