"""What invoices add to a customer's exposure, and the check of one that is being approved."""

from contextlib import AbstractAsyncContextManager, nullcontext

from services.base.money import UNITS
from services.tools.context import Context
from workspaces.contacts.credit import Exposure, Subject, within_credit
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.terms import InvoiceType

OPEN_ITEMS = Exposure(
    "invoices",
    """SELECT id, currency, remaining, base_remaining FROM open_items
       WHERE contact_id = $1 AND remaining <> 0 AND side = 'sales'""",
)


def credit_checked(ctx: Context, document: InvoiceDocument, *, confirmed: bool) -> AbstractAsyncContextManager[None]:
    """Around its approval. What it takes over from a confirmed order is not checked a second time."""
    invoice = document.header
    if invoice.kind is not InvoiceType.SALES_INVOICE or document.contact is None:
        return nullcontext()
    origins = [origin for line in document.lines if (origin := line.origin_id or line.deposit_order_id)]
    # The tax on part of an order is rounded by itself, so each line may come to a cent more than its share.
    cent = UNITS[invoice.currency]
    subject = Subject("invoice", invoice.id, "approve this invoice")
    return within_credit(
        ctx, document.contact, subject, confirmed=confirmed, made_from=origins, rounding=cent * len(origins)
    )
