"""How a sales order becomes invoices, and how its status follows from them and from its deliveries."""

from collections.abc import Sequence

from services.db.transaction import Transaction
from workspaces.documents.conversion import Progress
from workspaces.documents.copying import standing_inputs
from workspaces.documents.document import Document, load_lines
from workspaces.invoicing.sources import Source, follow
from workspaces.invoicing.terms import InvoiceType
from workspaces.orders.lines import load_states
from workspaces.orders.models import SALES_ORDER_KIND, SalesOrder
from workspaces.orders.quantities import Due, LineState, status_of
from workspaces.orders.records import SALES_ORDER
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE, Invoicing


async def _due(db: Transaction, document: Document[SalesOrder]) -> Due:
    return Due(await load_states(db, document.header.id), document.header.status)


def states_in(progress: Progress) -> Sequence[LineState]:
    assert isinstance(progress.due, Due)
    return progress.due.lines


def _note_progress(order: SalesOrder, progress: Progress) -> None:
    lines = states_in(progress)
    all_invoiced = progress.finished or not any(progress.left(line.line) for line in lines)
    order.status = status_of(lines, order.status, all_invoiced=all_invoiced)
    started = Invoicing.INVOICED if all_invoiced else Invoicing.PARTLY_INVOICED
    order.invoicing = started if progress.started else Invoicing.NOT_INVOICED
    order.to_invoice = (
        SALES_ORDER_LIFECYCLE.allows(order.status, "invoiced")
        and not all_invoiced
        and any(progress.left(line.line, line.due(order.status, order.invoice_by)) for line in lines)
    )
    order.to_credit = any(line.to_credit(order.status) for line in lines)


SOURCE = Source(
    SALES_ORDER_KIND,
    becomes=InvoiceType.SALES_INVOICE,
    record_type=SALES_ORDER,
    lifecycle=SALES_ORDER_LIFECYCLE,
    action="invoiced",
    inputs=standing_inputs,
    note_progress=_note_progress,
    due=_due,
    takes_deposits=True,
)


async def follow_lines(db: Transaction, order: SalesOrder, lines: Sequence[LineState]) -> None:
    """Bring a locked order's header into line with these quantities. With invoices, they must have been saved."""
    if order.invoicing == Invoicing.NOT_INVOICED:
        _note_progress(order, Progress((), Due(lines, order.status)))
    else:
        await follow(db, SOURCE, Document(order, await load_lines(db, SALES_ORDER_KIND, order.id), None))
