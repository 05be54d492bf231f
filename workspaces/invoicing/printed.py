"""The text of an invoice as it is printed."""

from decimal import Decimal
from typing import Any

from services.base.money import show_money
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.company.tools.details import read_company
from workspaces.documents.layout import lay_out, parties_today, show_amount, show_date, tax_name
from workspaces.invoicing.credit_state import is_fully_credited
from workspaces.invoicing.deposits.reading import deposit_order_of
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.future_dated import explain_later, settled_later
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.terms import Status
from workspaces.ledger.terms import Side


async def owed_by_customer(db: Transaction, invoice: Invoice) -> Decimal:
    """A write-off is an entry in the seller's own books. Unless the debt was forgiven, the customer is not told."""
    if not invoice.written_off or invoice.kind.side is not Side.SALES:
        return invoice.amount_due
    still_claimed: Decimal = await db.fetchval(
        """SELECT coalesce(-sum(o.amount), 0) FROM write_offs w JOIN open_items o USING (id)
           WHERE w.invoice_id = $1 AND NOT w.forgive AND o.cancelled_on IS NULL""",
        invoice.id,
    )
    return invoice.amount_due + still_claimed


async def document_of(db: Transaction, workspace: Tenant, document: InvoiceDocument) -> dict[str, Any]:
    """Every piece of text on the page, ready for `printing`."""
    invoice, currency = document.header, document.header.currency
    parties = invoice.parties or await parties_today(db, document.contact)
    company, is_sale = parties["company"], invoice.kind.side is Side.SALES
    tax = tax_name(workspace)
    is_charge = invoice.kind.sign > 0
    due = await owed_by_customer(db, invoice)
    written_off = invoice.written_off - (due - invoice.amount_due)
    # The parties stay as they were issued, but money that is still to come must go to today's bank account.
    payee = (await read_company(db)).model_dump() if invoice.parties and is_sale and is_charge and due > 0 else company

    facts = [("Date", show_date(invoice.invoice_date))]
    if invoice.due_date and is_charge:
        facts.append(("Due", show_date(invoice.due_date)))
    if invoice.reference:
        facts.append(("Credits invoice" if invoice.credits_invoice_id else "Reference", invoice.reference))
    settled = []
    if is_charge and invoice.status != Status.VOID and due != invoice.total:
        parts = (("Paid or credited", invoice.settled - invoice.written_off), ("Written off", written_off))
        settled = [
            *((name, show_amount(part, currency)) for name, part in parts if part),
            ("Amount due", show_money(due, currency)),
        ]
    remarks = []
    if invoice.stated_base_tax is not None:
        remarks.append(f"The supplier states {tax} of {show_money(invoice.stated_base_tax, workspace.currency)}.")
    elif invoice.exchange_rate and invoice.tax_total:
        in_base = show_money(invoice.tax_total * invoice.exchange_rate, workspace.currency)
        remarks.append(
            f"{tax} comes to {in_base}, at {invoice.exchange_rate:f} {workspace.currency} to the {currency}."
        )
    if later := invoice.settled != invoice.written_off and await settled_later(db, workspace.today(), invoice.id):
        remarks.append(explain_later(later, currency))
    stamp, title = "" if later else await _stamp(db, invoice), invoice.kind.noun.capitalize()
    if deposit_order_of(invoice.id, document.lines):
        title = "Deposit invoice"
    text = lay_out(workspace, invoice, document.lines, parties, title=title, facts=facts, stamp=stamp, remarks=remarks)
    text["settled"] = settled
    if not is_sale:
        return text | {"sender": text["recipient"], "recipient": text["sender"]}
    return text | {"payment": payee["bank_details"] if is_charge else "", "footer": payee["invoice_footer"]}


async def _stamp(db: Transaction, invoice: Invoice) -> str:
    if invoice.status in (Status.DRAFT, Status.VOID):
        return invoice.status
    if invoice.status == Status.APPROVED or invoice.written_off or invoice.kind.sign < 0:
        return ""
    return "credited" if await is_fully_credited(db, invoice) else "paid"
