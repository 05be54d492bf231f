"""How much of an invoice has been credited. Its status is `paid` whether money or credit settled it."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO, round_money
from services.db.transaction import Transaction
from services.tools.fields import View
from workspaces.documents.document import Document
from workspaces.documents.pricing import totals_of
from workspaces.invoicing.crediting import Credited
from workspaces.invoicing.deposits.deducting import charged_with_deposits
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.terms import Status

# These are for a row of `invoices` named i.
_SETTLED_BY_CREDIT = """(SELECT sum(amount) FROM allocations a WHERE charge_id = i.id AND released_on IS NULL
                         AND (SELECT source FROM open_items WHERE id = a.credit_id) = 'invoice')"""
PART_CREDITED = f"""(i.status = 'approved' AND i.settled > i.written_off AND i.type LIKE '%invoice'
                     AND coalesce(i.settled - i.written_off <= {_SETTLED_BY_CREDIT}, false))"""
# Either its own credit notes cancel it, or credit notes alone have settled it.
FULLY_CREDITED = f"""(i.status = 'paid' AND i.total > 0 AND i.type LIKE '%invoice' AND coalesce(i.total <= greatest(
    (SELECT sum(total) FROM invoices WHERE credits_invoice_id = i.id AND status <> 'void'),
    {_SETTLED_BY_CREDIT}
), false))"""


class CreditNoteSummary(View):
    invoice_id: UUID
    number: str
    invoice_date: dt.date
    total: Decimal


class Credits(View):
    fully_credited: bool = Field(description="True if credit notes have cancelled all of it. Its status is paid.")
    part_credited: bool = Field(description="True if credit notes have settled some of it, and no money has.")
    credit_notes: list[CreditNoteSummary] = Field(description="Those made from it with creditInvoice, unless void.")
    left_to_credit: Decimal


async def is_fully_credited(db: Transaction, invoice: Invoice) -> bool:
    query = f"SELECT {FULLY_CREDITED} FROM invoices i WHERE id = $1"
    return invoice.status == Status.PAID and bool(await db.fetchval(query, invoice.id))


async def _is_part_credited(db: Transaction, invoice: Invoice) -> bool:
    query = f"SELECT {PART_CREDITED} FROM invoices i WHERE id = $1"
    return invoice.status == Status.APPROVED and invoice.settled > 0 and await db.fetchval(query, invoice.id)


async def credited_lines(db: Transaction, invoice_id: UUID) -> dict[int, Credited]:
    rows = await db.fetch(
        """SELECT credits_line, sum(credits_quantity), sum(net), sum(coalesce(gross, net)), coalesce(sum(tax_amount), 0)
           FROM invoice_lines WHERE invoice_id = ANY (ARRAY(
               SELECT id FROM invoices WHERE credits_invoice_id = $1 AND status <> 'void')) GROUP BY 1""",
        invoice_id,
    )
    return {number: Credited(*sums) for number, *sums in rows}


async def credits_of(db: Transaction, document: Document[Invoice]) -> Credits:
    invoice, charged = document.header, document.header.total
    if any(line.is_deduction for line in document.lines):
        groups = charged_with_deposits(document, await credited_lines(db, invoice.id))
        charged = totals_of(groups, invoice.currency)["total"]
    if invoice.status not in (Status.APPROVED, Status.PAID) or invoice.kind.sign < 0 or charged <= 0:
        nothing = round_money(ZERO, invoice.currency)
        return Credits(fully_credited=False, part_credited=False, credit_notes=[], left_to_credit=nothing)
    rows = await db.fetch(
        """SELECT id AS invoice_id, number, invoice_date, total FROM invoices
           WHERE credits_invoice_id = $1 AND status <> 'void' ORDER BY invoice_date, id""",
        invoice.id,
    )
    return Credits(
        fully_credited=await is_fully_credited(db, invoice),
        part_credited=await _is_part_credited(db, invoice),
        credit_notes=[CreditNoteSummary(**row) for row in rows],
        left_to_credit=charged - sum(row["total"] for row in rows),
    )
