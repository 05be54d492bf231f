"""An invoice with its lines and its contact, and how it is loaded, saved and shown."""

from dataclasses import dataclass
from uuid import UUID

from services.base.jsonio import dumps
from services.base.messages import Message
from services.base.money import show_money
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.tools.context import Context
from workspaces.documents.document import Document, line_rows, load_document, name_lines
from workspaces.documents.rates import upside_down
from workspaces.documents.schemas import LINES_SHOWN
from workspaces.invoicing.duplicates import find_twin
from workspaces.invoicing.models import INVOICE_KIND, Invoice
from workspaces.invoicing.origins import excess_warnings
from workspaces.invoicing.readiness import blockers_of, warnings_of
from workspaces.invoicing.schemas import InvoiceView
from workspaces.invoicing.terms import Action, InvoiceType, Status

_INSERT = """
    WITH head AS (INSERT INTO invoices SELECT * FROM json_populate_record(NULL::invoices, $1::text::json))
    INSERT INTO invoice_lines SELECT * FROM json_populate_recordset(NULL::invoice_lines, $2::text::json)"""


@dataclass(slots=True)
class InvoiceDocument(Document[Invoice]):
    @property
    def contact_name(self) -> str | None:
        if self.header.parties:
            name: str = self.header.parties["contact"]["name"]
            return name
        return self.contact.name if self.contact else None

    @property
    def described(self) -> str:
        """As an effect's summary names it."""
        party = f" for {self.contact_name}" if self.contact_name else ""
        return f"{self.header.label}{party}, {show_money(self.header.total, self.header.currency)}"


async def load_invoice(db: Transaction, invoice_id: UUID, *, lock: bool = False) -> InvoiceDocument:
    found = await load_document(db, INVOICE_KIND, invoice_id, lock=lock)
    return InvoiceDocument(found.header, found.lines, found.contact)


async def invoice_for(ctx: Context, invoice_id: UUID, action: Action) -> InvoiceDocument:
    """Locked, and in a state that allows the action."""
    document = await load_invoice(ctx.db, invoice_id, lock=True)
    document.header.require(action)
    return document


async def insert_invoice(db: Transaction, document: InvoiceDocument) -> None:
    """An invoice that the ORM does not hold, with its lines, in one round trip."""
    rows = line_rows(INVOICE_KIND, document.header, document.lines)
    await db.execute(_INSERT, dumps(document.header.columns).decode(), dumps(rows).decode())


async def _goods_not_here(db: Transaction, document: InvoiceDocument) -> list[str]:
    """An item is stocked by default, so this is how a service that was left so comes to light."""
    named = [line.item_id for line in document.lines if line.item_id and line.net >= 0]
    query = "SELECT sku FROM items WHERE id = ANY ($1) AND stocked AND unbilled <= 0 ORDER BY sku LIMIT 10"
    return [
        Message(
            f"You have not received {sku} yet, so its cost is held until it arrives and is not an expense. If it is a "
            "service, turn off Stocked on the item before you approve this bill.",
            "Book its arrival with receiveStock, or set stocked to false with updateItem.",
        )
        for (sku,) in (await db.fetch(query, named) if named else ())
    ]


async def invoice_view(
    db: Transaction, workspace: Tenant, document: InvoiceDocument, first_line: int = 1, line_limit: int = LINES_SHOWN
) -> InvoiceView:
    invoice = document.header
    is_draft = invoice.status == Status.DRAFT
    due = invoice.amount_due
    shown = document.lines[first_line - 1 : first_line - 1 + line_limit]
    warnings = warnings_of(invoice, document.lines, document.contact) if is_draft else []
    if is_draft:
        warnings += [d.text for d in upside_down(workspace, invoice.currency, invoice.exchange_rate, invoice.total)]
    if is_draft and invoice.kind is InvoiceType.SALES_INVOICE and document.contact and document.contact.on_stop:
        warnings.append(f"{document.contact.name} is on stop.")
    if twin := await find_twin(db, invoice) if is_draft else None:
        warnings.append(twin.doubt)
    if is_draft and invoice.kind is InvoiceType.PURCHASE_INVOICE:
        warnings += await _goods_not_here(db, document)
    if is_draft:
        warnings += await excess_warnings(db, document)
    if first_line - 1 + line_limit < len(document.lines):
        warnings.append(
            Message("Not every line is shown.", f"For more use getInvoice with first_line {first_line + line_limit}.")
        )
    view = InvoiceView(
        **invoice.columns,
        duplicate_of=twin.id if twin and twin.needs_answer else None,
        invoice_id=invoice.id,
        contact_name=document.contact_name,
        amount_due=due,
        overdue=bool(
            invoice.status == Status.APPROVED
            and due * invoice.kind.sign > 0
            and invoice.due_date
            and invoice.due_date < workspace.today()
        ),
        number_is_provisional=is_draft,
        blockers=blockers_of(workspace, invoice, document.lines, document.contact) if is_draft else [],
        warnings=warnings,
        line_count=len(document.lines),
        lines=shown,
    )
    await name_lines(db, shown, view.lines)
    return view
