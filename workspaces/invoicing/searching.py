"""What a search for invoices looks for besides a number, a reference and a contact's name."""

from services.db.transaction import Transaction
from services.records import fields
from services.records.fields import Elsewhere, FieldType, RecordField
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.records.lists.searching import amounts_meant

NOTES = fields.text("notes", "Notes")
LINES = RecordField(
    "descriptions",
    "What it is for",
    FieldType.TEXT,
    "(SELECT string_agg(description, '; ' ORDER BY line) FROM invoice_lines WHERE invoice_id = r.id)",
    elsewhere=Elsewhere("r.id", "SELECT invoice_id FROM invoice_lines WHERE true", "description"),
)
SEARCHED = ("number", "reference", "contact_name", "total", "net_total", "amount_due", "invoice_date", "due_date")


async def numbers_with_total(db: Transaction, query: str) -> list[str]:
    """Of the invoices whose total is the amount that the query stands for, if it is one."""
    if not (amounts := amounts_meant(query)):
        return []
    # Drafts are apart, since the index on totals leaves them out.
    among = "SELECT number FROM invoices WHERE type = ANY ($1) AND total >= $3 AND total < $4"
    found = await db.fetch(
        f"{among} AND status = ANY ($2) AND status <> 'draft' UNION {among} AND status = 'draft'",
        list(InvoiceType),
        list(Status),
        *amounts,
    )
    return [number for (number,) in found]
