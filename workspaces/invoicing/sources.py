"""The documents that invoices are made from, and how much of one has been invoiced.

Their features are built on this one, so each declares a `SOURCE` in its `invoice_source.py`. The invoices' lines are
the only record of what has been invoiced. Drafts count, and void invoices do not. A credit note gives nothing back,
or a return would reopen a finished order.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from services.base.discovery import modules_named
from services.db.transaction import Transaction
from services.records.types import RecordType
from services.tools.fields import View
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.conversion import Progress
from workspaces.documents.document import Document, load_lines
from workspaces.documents.kinds import DocumentKind, Lifecycle
from workspaces.documents.models import NumberedHeader
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.ledger.terms import Side

N = TypeVar("N", bound=NumberedHeader)
_INVOICED = """
    SELECT i.id AS invoice_id, i.number, i.status, i.currency, i.total, l.origin_line,
           sum(l.quantity) AS quantity, sum(coalesce(l.gross, l.net)) AS amount, sum(l.net) AS net
    FROM invoice_lines l JOIN invoices i ON i.id = l.invoice_id
    WHERE l.origin_id = $1 AND i.status <> 'void' AND i.id IS DISTINCT FROM $2
    GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1"""
# The `{}` is an expression for a quote's or an order's id.
LATEST_INVOICE = """(SELECT invoice_id FROM invoice_lines l WHERE origin_id = {}
    AND (SELECT status FROM invoices WHERE id = l.invoice_id) <> 'void' ORDER BY invoice_id DESC LIMIT 1)"""


async def _as_written(_: Transaction, document: Document[Any]) -> Mapping[int, Decimal]:
    return {line.line: line.quantity for line in document.lines}


@dataclass(frozen=True, slots=True)
class Source(Generic[N]):
    kind: DocumentKind[N]
    becomes: InvoiceType
    record_type: RecordType
    lifecycle: Lifecycle
    # The action in its lifecycle that a new invoice needs.
    action: str
    # Its lines as an invoice takes them.
    inputs: Callable[[Transaction, Side, Sequence[PricedLine]], Awaitable[list[dict[str, Any]]]]
    # Writes on the header how far it has been invoiced.
    note_progress: Callable[[N, Progress], None]
    # By line: the quantity that is to be invoiced in all.
    due: Callable[[Transaction, Document[N]], Awaitable[Mapping[int, Decimal]]] = _as_written
    takes_deposits: bool = False
    # Says where a draft departs from the document, besides having too much of it.
    differences: Callable[[Transaction, Document[N], Document[Invoice]], Awaitable[list[str]]] | None = None


class InvoiceRef(View):
    invoice_id: UUID
    number: str
    status: Status
    currency: str
    total: Decimal


class Invoiced(NamedTuple):
    progress: Progress
    # The oldest first.
    invoices: list[InvoiceRef]


class Found(NamedTuple):
    source: Source[Any]
    document: Document[Any]


@cache
def all_sources() -> list[Source[Any]]:
    sources = (file.SOURCE for file in modules_named("invoice_source", "workspaces"))
    return sorted(sources, key=lambda source: source.record_type.order)


async def find_source(db: Transaction, becomes: InvoiceType, record_id: UUID, *, lock: bool = False) -> Found | None:
    for source in all_sources():
        if source.becomes is becomes and (header := await db.get(source.kind.headers, record_id, lock=lock)):
            return Found(source, Document(header, await load_lines(db, source.kind, record_id), None))
    return None


async def invoiced_of(db: Transaction, source: Source[N], document: Document[N], but: UUID | None = None) -> Invoiced:
    """`but` is an invoice to leave out."""
    progress = Progress(document.lines, await source.due(db, document))
    invoices = {}
    for row in await db.fetch(_INVOICED, document.header.id, but):
        progress.add(row["origin_line"], row["quantity"], row["amount"], row["net"])
        invoices[row["invoice_id"]] = row
    return Invoiced(progress, [InvoiceRef(**row) for row in invoices.values()])


async def follow(db: Transaction, source: Source[N], document: Document[N]) -> None:
    """Bring a locked document's header into line with its invoices."""
    source.note_progress(document.header, (await invoiced_of(db, source, document)).progress)
    await db.flush()
