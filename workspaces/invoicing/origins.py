"""Keeping an invoice's lines tied to the lines of the quotes and orders that they came from.

Whatever changes how much of a document is invoiced locks that document first, so two invoices cannot take one unit.
"""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from hashlib import sha256
from typing import Any
from uuid import UUID

from services.base.jsonio import dumps
from services.base.money import plain
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.tools.context import Context, not_found
from services.tools.fields import View
from workspaces.documents.arithmetic import PricedLine, line_net, take_out_tax
from workspaces.documents.conversion import match_lines, round_parts
from workspaces.documents.document import Document
from workspaces.documents.pricing import add_up
from workspaces.invoicing.deposits.reading import orders_named
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.sources import Found, all_sources, find_source, follow, invoiced_of
from workspaces.invoicing.terms import InvoiceType
from workspaces.ledger.terms import Side


class OriginRef(View):
    record_type: str
    record_id: UUID
    number: str


def _origin_ids(lines: Iterable[PricedLine]) -> list[UUID]:
    return sorted({line.origin_id for line in lines if line.origin_id})


async def origins_of(ctx: Context, document: Document[Invoice]) -> list[OriginRef]:
    """Those that the caller may see."""
    refs = []
    for origin_id in dict.fromkeys([*_origin_ids(document.lines), *orders_named(document.lines)]):
        found = await find_source(ctx.db, document.header.kind, origin_id)
        if found and ctx.caller.may((declared := found.source.record_type).read):
            refs.append(OriginRef(record_type=declared.name, record_id=origin_id, number=found.document.header.number))
    return refs


def carry_origins(before: Document[Invoice], after: Document[Invoice]) -> None:
    """An edit keeps a draft for what it was for, also when it writes new lines without naming their origins."""
    if (order_id := before.header.purchase_order_id) and order_id != after.header.purchase_order_id:
        for line in after.lines:
            if line.origin_id == order_id:
                line.origin_id = line.origin_line = None
    elif len(origins := _origin_ids(before.lines)) == 1 and (_any_matched(after.lines) or not _origin_ids(after.lines)):
        extras = {line.description for line in before.lines if not line.origin_id}
        for line in after.lines:
            if not line.origin_id and line.description not in extras:
                line.origin_id = origins[0]


def _any_matched(lines: Iterable[PricedLine]) -> bool:
    return any(line.origin_line for line in lines)


async def link_origins(
    ctx: Context, draft: Document[Invoice], stored: Sequence[PricedLine] = (), *, exact: bool = False
) -> bool:
    """Check and complete the origins of a draft that is about to be written, and note it on their documents.

    A sale's parts are rounded to add up to the whole. A bill has its supplier's figures, so it is rounded only if it
    was made from the order (`exact`), and then stays so. It says whether any of the documents can have a deposit.
    """
    invoice, lines = draft.header, draft.lines
    if invoice.purchase_order_id:
        for line in lines:
            line.origin_id = line.origin_id or invoice.purchase_order_id
    if not (origins := _origin_ids(lines)):
        return False
    currency, known, rounded, deposits = invoice.currency, _origin_ids(stored), False, False
    rounds = exact or invoice.kind.side is Side.SALES
    rounds |= any(
        old.amount != line_net(old.quantity, old.unit_price, old.discount_percent, currency) for old in stored
    )
    for origin_id in origins:
        if (found := await find_source(ctx.db, invoice.kind, origin_id, lock=True)) is None:
            raise not_found(f"document that this {invoice.kind.noun} can be made from", origin_id)
        header, its = found.document.header, [line for line in lines if line.origin_id == origin_id]
        if origin_id not in known and origin_id != invoice.purchase_order_id:
            _require_may_invoice(ctx, found, invoice, made_from_it=exact)
        if beyond := next((line for line in its if (line.origin_line or 0) > len(found.document.lines)), None):
            problem = f"The {found.document.header.label} has no line {beyond.origin_line}."
            raise InvalidInput.at(f"lines[{beyond.line - 1}].origin_line", problem)
        progress = (await invoiced_of(ctx.db, *found, but=invoice.id)).progress
        # A supplier has words of its own. What we add to our own lines only happens to have the same figures.
        match_lines(its, progress, by_figures=invoice.kind.side is Side.PURCHASE or not _any_matched(its))
        if rounds and not invoice.stated and header.currency == currency:
            rounded |= round_parts(its, progress, currency)
        progress.add_lines(line for line in its if line.origin_id)
        found.source.note_progress(header, progress)
        deposits |= found.source.takes_deposits
    if rounded:
        if invoice.prices_include_tax:
            take_out_tax(lines, currency)
        invoice.sqlmodel_update(add_up(lines, currency, None))
    return deposits


def _require_may_invoice(ctx: Context, found: Found, invoice: Invoice, *, made_from_it: bool) -> None:
    source, header = found.source, found.document.header
    ctx.require(source.record_type.read, f"invoice a {source.kind.noun}")
    source.lifecycle.require(header, source.action)
    if invoice.kind is InvoiceType.PURCHASE_INVOICE:
        raise InvalidInput.at(
            "purchase_order_id", f"A line is from the {found.document.header.label}, so the bill must be for it."
        )
    # A quote's invoice may be readdressed, and a deleted one then comes back as it was.
    if header.contact_id != invoice.contact_id and not made_from_it:
        raise InvalidInput.at(
            "lines", f"A line is from the {found.document.header.label}, which is for another contact."
        )


async def release_origins(db: Transaction, gone: Document[Invoice], kept: Sequence[PricedLine] = ()) -> None:
    """After an invoice was deleted or voided, or its lines were replaced by `kept`."""
    for origin_id in sorted({*_origin_ids(gone.lines)} - {*_origin_ids(kept)}):
        if found := await find_source(db, gone.header.kind, origin_id, lock=True):
            await follow(db, *found)


async def follow_credit(db: Transaction, note: Document[Invoice]) -> None:
    """After a credit note for goods was approved or voided, since an order counts the credits for its returns."""
    invoice_id = note.header.credits_invoice_id
    if invoice_id and note.header.kind.side is Side.SALES and any(line.item_id for line in note.lines):
        query = (
            "SELECT DISTINCT origin_id FROM invoice_lines WHERE invoice_id = $1 AND origin_id IS NOT NULL ORDER BY 1"
        )
        for (origin_id,) in await db.fetch(query, invoice_id):
            if found := await find_source(db, InvoiceType.SALES_INVOICE, origin_id, lock=True):
                await follow(db, *found)


def quantities_taken(lines: Iterable[PricedLine]) -> list[tuple[UUID, int | None, Decimal]]:
    return [(line.origin_id, line.origin_line, line.quantity) for line in lines if line.origin_id]


async def origin_digests(db: Transaction, draft: Document[Invoice]) -> dict[str, str]:
    """What an undo needs to tell whether the lines' numbers still mean the same lines."""
    found = [await find_source(db, draft.header.kind, origin_id) for origin_id in _origin_ids(draft.lines)]
    return {str(each.document.header.id): _digest(each.document) for each in found if each}


def _digest(document: Document[Any]) -> str:
    lines = [(line.item_id, line.description, plain(line.quantity), plain(line.unit_price)) for line in document.lines]
    return sha256(dumps([document.header.currency, lines])).hexdigest()[:16]


async def require_room(db: Transaction, restored: Document[Invoice], digests: Mapping[str, str]) -> None:
    """An undo does not bring lines back if their origins were rewritten, or a later draft has taken their place."""
    invoice = restored.header
    for origin_id in _origin_ids(restored.lines):
        found = await find_source(db, invoice.kind, origin_id)
        assert found is not None
        label = found.document.header.label
        if digests.get(str(origin_id)) not in (None, _digest(found.document)):
            raise Conflict(
                f"The lines of the {label} have changed since. Undo that first, or make a new draft from it."
            )
        progress, invoices = await invoiced_of(db, *found)
        taken = [line.origin_line for line in restored.lines if line.origin_id == origin_id]
        too_much = any(line is None or progress.beyond(line) for line in taken)
        if too_much and invoices[-1].invoice_id > invoice.id:
            raise Conflict(f"{invoices[-1].number} has since been made from the {label}. Delete that first.")


async def excess_warnings(db: Transaction, draft: Document[Invoice]) -> list[str]:
    """More may be invoiced than was quoted or ordered, but not unnoticed."""
    warnings = []
    for origin_id in _origin_ids(draft.lines):
        if (found := await find_source(db, draft.header.kind, origin_id)) is None:
            continue
        progress = (await invoiced_of(db, *found, but=draft.header.id)).progress
        its = [line for line in draft.lines if line.origin_id == origin_id and line.origin_line in progress.due]
        progress.add_lines(its)
        if over := next((n for line in its if (n := line.origin_line) and progress.beyond(n)), None):
            warnings.append(
                f"Line {over} of the {found.document.header.label} has a quantity of {plain(progress.due[over]):f}. "
                f"With this draft, {progress.done(over):f} are {found.source.action}."
            )
        if found.source.differences:
            warnings += await found.source.differences(db, found.document, draft)
    return warnings


async def adopt_deleted_draft(db: Transaction, restored: Document[Invoice]) -> None:
    """A draft that was deleted before lines had origins is known only by the document that it was made from."""
    invoice = restored.header
    for source in all_sources():
        remembers = "deleted_draft_id" in source.kind.headers.model_fields
        if remembers and source.becomes is invoice.kind and not _origin_ids(restored.lines):
            query = f"SELECT id FROM {source.kind.headers.__tablename__} WHERE deleted_draft_id = $1"
            if origin_id := await db.fetchval(query, invoice.id):
                invoice.purchase_order_id = origin_id if invoice.kind.side is Side.PURCHASE else None
                for line in restored.lines:
                    line.origin_id = origin_id
