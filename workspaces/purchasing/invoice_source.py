"""How a purchase order becomes bills."""

from collections.abc import Mapping
from decimal import Decimal
from uuid import UUID

from services.db.transaction import Transaction
from workspaces.documents.conversion import Progress
from workspaces.documents.copying import standing_inputs
from workspaces.documents.document import Document
from workspaces.invoicing.sources import Source
from workspaces.invoicing.terms import InvoiceType
from workspaces.purchasing.comparison import differences_of
from workspaces.purchasing.models import ORDER_KIND, PurchaseOrder
from workspaces.purchasing.records import PURCHASE_ORDER
from workspaces.purchasing.terms import ORDER_LIFECYCLE, Billing, OrderStatus


async def arrived(db: Transaction, order_id: UUID) -> dict[int, Decimal]:
    """By line. One that is not for stock, such as carriage, has nothing to wait for."""
    query = "SELECT line, quantity - coalesce(outstanding, 0) FROM purchase_order_lines WHERE order_id = $1"
    return dict(map(tuple, await db.fetch(query, order_id)))


async def _due(db: Transaction, document: Document[PurchaseOrder]) -> Mapping[int, Decimal]:
    if document.header.status == OrderStatus.CLOSED:
        return await arrived(db, document.header.id)
    return {line.line: line.quantity for line in document.lines}


def _note_progress(order: PurchaseOrder, progress: Progress) -> None:
    started = Billing.PARTLY_BILLED if progress.started else Billing.NOT_BILLED
    order.billing = Billing.BILLED if progress.finished else started


SOURCE = Source(
    ORDER_KIND,
    becomes=InvoiceType.PURCHASE_INVOICE,
    record_type=PURCHASE_ORDER,
    lifecycle=ORDER_LIFECYCLE,
    action="billed",
    inputs=standing_inputs,
    note_progress=_note_progress,
    due=_due,
    differences=differences_of,
)
