"""Drafting an invoice for all or part of a quote or an order."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from services.base.refusals import Conflict
from services.tools.context import Context
from services.tools.validation import validate
from workspaces.documents.conversion import Part, Progress, choose_part
from workspaces.documents.document import Document
from workspaces.invoicing.document import InvoiceDocument, load_invoice
from workspaces.invoicing.drafting import draft_invoice, save_draft
from workspaces.invoicing.schemas import CreateInvoice
from workspaces.invoicing.sources import N, Source, invoiced_of


async def invoice_part(
    ctx: Context,
    source: Source[N],
    document: Document[N],
    part: Part,
    details: Mapping[str, Any],
    ready: Mapping[int, Decimal] | None = None,
) -> tuple[InvoiceDocument | None, bool]:
    """The new draft and True. With nothing left to invoice, the latest invoice, if there is one, and False.

    The document must be locked. `details` are arguments of createInvoice. `ready` is how much of each line can be
    invoiced by now, if that is not all of it.
    """
    progress, invoices = await invoiced_of(ctx.db, source, document)
    if not (lines := await lines_of_part(ctx, source, document, progress, part, ready)):
        return await load_invoice(ctx.db, invoices[-1].invoice_id) if invoices else None, False
    return await draft_from(ctx, source, document.header, lines, details), True


async def lines_of_part(
    ctx: Context,
    source: Source[N],
    document: Document[N],
    progress: Progress,
    part: Part,
    ready: Mapping[int, Decimal] | None = None,
) -> list[dict[str, Any]]:
    """As createInvoice takes them, with their origins."""
    header = document.header
    if progress.unmatched is not None and not (progress.finished or part.lines or part.percent):
        raise Conflict(
            f"The {header.label} has been partly {source.action} with lines that match none of its own, so it is not "
            "known what is left. Choose the lines or a percentage.",
            next_step="Give lines or percent.",
        )
    if not (chosen := {} if progress.finished else choose_part(progress, part, ready or progress.due)):
        return []
    inputs = await source.inputs(ctx.db, source.becomes.side, document.lines)
    return [
        inputs[number - 1] | {"quantity": quantity, "origin_id": header.id, "origin_line": number}
        for number, quantity in chosen.items()
    ]


async def draft_from(
    ctx: Context, source: Source[N], header: N, lines: list[dict[str, Any]], details: Mapping[str, Any]
) -> InvoiceDocument:
    """The lines may come from several documents that have this one's contact and currency."""
    return await save_draft(ctx, await unsaved_draft(ctx, source, header, lines, details), exact=True)


async def unsaved_draft(
    ctx: Context, source: Source[N], header: N, lines: list[dict[str, Any]], details: Mapping[str, Any]
) -> InvoiceDocument:
    shared = header.model_dump(include={"contact_id", "currency", "prices_include_tax"})
    arguments = validate(CreateInvoice, shared | dict(details) | {"type": source.becomes, "lines": lines})
    return await draft_invoice(ctx, arguments)
