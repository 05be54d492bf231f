"""Turning what a caller gave into a draft."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from services.audit.effects import Effect
from services.base.ids import new_id
from services.base.refusals import InvalidInput
from services.db.transaction import Row, Transaction
from services.tools.context import Context, not_found
from workspaces.contacts.queries import choose_contact
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import take_out_tax
from workspaces.documents.copying import as_inputs, current_inputs
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.pricing import add_up, price_lines
from workspaces.documents.rates import foreign_rate
from workspaces.invoicing.deposits.deducting import deduct_deposits, own_lines
from workspaces.invoicing.document import InvoiceDocument, insert_invoice
from workspaces.invoicing.line_tax import checked_tax
from workspaces.invoicing.models import Invoice, stated_tax_of
from workspaces.invoicing.origins import link_origins
from workspaces.invoicing.schemas import CreateInvoice
from workspaces.invoicing.sources import find_source
from workspaces.invoicing.stated_tax import stated_columns
from workspaces.invoicing.terms import InvoiceType, Status

_CONTACT_AND_TAX_TYPES = """
    SELECT id AS contact_id, *, ARRAY(SELECT t FROM tax_types t WHERE NOT archived ORDER BY id) AS tax_types
    FROM contacts WHERE id = $1 AND merged_into IS NULL"""


def provisional_number(invoice_id: UUID) -> str:
    # From the id's random part: a counter would make every draft in a workspace wait for the one before.
    return f"DRAFT-{invoice_id.int % 1_000_000:06d}"


async def draft_invoice(ctx: Context, args: CreateInvoice, invoice_id: UUID | None = None) -> InvoiceDocument:
    """The draft that these arguments describe. Nothing is written."""
    workspace, inclusive = ctx.workspace, bool(args.prices_include_tax)
    contact, types = await _contact_and_tax_types(ctx, args)
    currency = args.currency or (contact and contact.currency) or workspace.currency
    lines = await price_lines(
        ctx,
        args.type.side,
        currency,
        args.lines,
        args.exchange_rate,
        priced_for=PricedFor(contact, args.invoice_date),
        inclusive=inclusive,
        types=types,
    )
    for line, given in zip(lines, args.lines, strict=True):
        if given.origin_id:
            line.origin_id, line.origin_line = given.origin_id, given.origin_line
        if given.tax_amount is not None:
            field = f"lines[{line.line - 1}].tax_amount"
            line.tax_amount = checked_tax(line, given.tax_amount, line.quantity, args.type.side, currency, field)
    figures = stated_columns(args, currency, workspace.currency)
    stated = stated_tax_of(figures["stated_tax"], figures["stated_taxes"])
    if inclusive and (stated or any(line.tax_amount is not None for line in lines)):
        take_out_tax(lines, currency, stated)
    if args.purchase_order_id:
        await _require_their_order(ctx.db, args, contact)
    invoice_id = invoice_id or new_id()
    invoice = Invoice.unsaved(
        workspace_id=workspace.id,
        id=invoice_id,
        type=args.type,
        status=Status.DRAFT,
        number=provisional_number(invoice_id),
        contact_id=contact.contact_id if contact else None,
        currency=currency,
        exchange_rate=foreign_rate(workspace, currency, args.exchange_rate),
        invoice_date=args.invoice_date or workspace.today(),
        due_date=args.due_date,
        reference=args.reference or None,
        notes=args.notes or None,
        purchase_order_id=args.purchase_order_id,
        prices_include_tax=inclusive,
        **figures,
        **add_up(lines, currency, stated),
    )
    return InvoiceDocument(invoice, lines, contact)


async def _contact_and_tax_types(ctx: Context, args: CreateInvoice) -> tuple[ContactView | None, Sequence[Row] | None]:
    """The usual call gives a contact's id, and gets both in one round trip."""
    if args.contact_id and (row := await ctx.db.fetchrow(_CONTACT_AND_TAX_TYPES, args.contact_id)):
        return ContactView(**row), row["tax_types"]
    return await choose_contact(ctx, args.contact_id, args.contact_name), None


async def save_draft(ctx: Context, document: InvoiceDocument, *, exact: bool = False) -> InvoiceDocument:
    """`exact` is as in `link_origins`."""
    invoice = document.header
    if await link_origins(ctx, document, exact=exact):
        await deduct_deposits(ctx.db, document)
    await insert_invoice(ctx.db, document)
    ctx.record(Effect("invoice.created", invoice.id, f"drafted {document.described}", party_id=invoice.contact_id))
    ctx.undo_with("deleteInvoice", invoice_id=invoice.id)
    return document


async def as_arguments(ctx: Context, document: InvoiceDocument, *, just_priced: bool = False) -> dict[str, Any]:
    """What createInvoice would take to make this draft again."""
    side, own = document.header.kind.side, own_lines(document.lines)
    lines = await (as_inputs(ctx.db, own) if just_priced else current_inputs(ctx.db, side, own))
    for line, given in zip(own, lines, strict=True):
        if line.origin_id:
            given.update(origin_id=line.origin_id, origin_line=line.origin_line)
        if line.tax_amount is not None:
            given["tax_amount"] = line.tax_amount
    return document.header.model_dump(include=set(CreateInvoice.model_fields)) | {"lines": lines}


async def _require_their_order(db: Transaction, args: CreateInvoice, contact: ContactView | None) -> None:
    if args.type is not InvoiceType.PURCHASE_INVOICE:
        raise InvalidInput.at("purchase_order_id", "Only a supplier's bill can be for a purchase order.")
    found = await find_source(db, args.type, args.purchase_order_id) if args.purchase_order_id else None
    if found is None:
        raise not_found("purchase order", args.purchase_order_id)
    if contact is None or found.document.header.contact_id != contact.contact_id:
        raise InvalidInput.at("purchase_order_id", "This purchase order went to another supplier than the bill's.")
