from dataclasses import replace
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, View
from services.tools.tool import Kind, tool
from services.tools.validation import validate
from services.tools.warnings import one_question
from workspaces.contacts.queries import choose_contact
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.document import replace_lines
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.line_edits import check_total_text, edited_lines, edits_between
from workspaces.documents.repricing import CurrencyChange, carried_lines, in_new_currency
from workspaces.documents.schemas import MAX_LINES, AddedLine, LineChange, Origin
from workspaces.invoicing.deposits.deducting import deduct_deposits, own_lines, require_deductions_untouched
from workspaces.invoicing.deposits.reading import deposit_order_of
from workspaces.invoicing.deposits.taking import make_deposit
from workspaces.invoicing.document import InvoiceDocument, invoice_for, invoice_view, load_invoice
from workspaces.invoicing.drafting import as_arguments, draft_invoice, save_draft
from workspaces.invoicing.line_tax import outdated_taxes_removed
from workspaces.invoicing.models import INVOICE_KIND, Invoice
from workspaces.invoicing.origins import (
    adopt_deleted_draft,
    carry_origins,
    link_origins,
    origin_digests,
    quantities_taken,
    release_origins,
    require_room,
)
from workspaces.invoicing.plausibility import ask_about_rate
from workspaces.invoicing.schemas import (
    CreateInvoice,
    InvoiceDetails,
    InvoiceId,
    InvoiceLineInput,
    InvoiceView,
    LineTax,
)
from workspaces.invoicing.stated_tax import follow_tax_total, outdated_by
from workspaces.invoicing.stock_hooks import release_unneeded_stock
from workspaces.invoicing.terms import Action

Clearable = Literal[
    "contact_id",
    "exchange_rate",
    "due_date",
    "reference",
    "notes",
    "stated_tax",
    "stated_taxes",
    "stated_base_tax",
    "purchase_order_id",
]


class RestoreInvoice(CreateInvoice):
    invoice_id: UUID
    deposit_order_id: UUID | None = None
    origin_digests: dict[Line, Line] = Field(default_factory=dict)


class AddedInvoiceLine(LineTax, Origin, AddedLine):
    pass


class InvoiceLineChange(LineTax, LineChange):
    pass


class UpdateInvoice(CurrencyChange, InvoiceDetails):
    invoice_id: UUID
    lines: list[InvoiceLineInput] | None = Field(None, max_length=MAX_LINES, description="Replaces every line.")
    change_lines: list[InvoiceLineChange] = Field(default_factory=list, max_length=MAX_LINES)
    add_lines: list[AddedInvoiceLine] = Field(default_factory=list, max_length=MAX_LINES)
    clear: list[Clearable] = Field(default_factory=list, description="Fields to empty.")
    recalculate_tax: bool = Field(False, description="True removes the tax_amount of the lines that it has now.")


class RevertInvoice(UpdateInvoice):
    origin_digests: dict[Line, Line] = Field(default_factory=dict)


class DeletedInvoice(View):
    invoice_id: UUID
    number: str
    deleted: bool = True


async def _existing(ctx: Context, args: CreateInvoice, invoice_id: UUID) -> InvoiceView | None:
    document = await load_invoice(ctx.db, invoice_id)
    return await invoice_view(ctx.db, ctx.workspace, document) if document.header.kind is args.type else None


@tool(
    Permission.INVOICES_DRAFT,
    Kind.CREATE,
    undo="deleteInvoice",
    existing=_existing,
    everyday=40,
    synonyms="draft raise issue write enter copy new sales customer client charge supplier vendor bill expense "
    "purchase",
)
async def create_invoice(ctx: Context, args: CreateInvoice) -> InvoiceView:
    """Create a new invoice for a customer: draft a sales invoice, a supplier's bill (purchase_invoice) or a credit
    note. A draft is not in the books and its number is provisional: the result lists what blocks approveInvoice. Each
    line needs a tax_rate above 0, or a tax_type from listTaxTypes. An item_id or sku fills in what its line leaves out;
    on a bill for stocked goods it MUST be set. To credit an invoice that exists, use creditInvoice instead.

    Example: createInvoice({"type": "sales_invoice", "contact_name": "Acme", "lines": [{"description": "Design work",
    "quantity": 3, "unit_price": 400, "tax_rate": 20}]})
    """
    document = await draft_invoice(ctx, args)
    check_total_text(document.lines)
    return await invoice_view(ctx.db, ctx.workspace, await save_draft(ctx, document))


@tool(
    Permission.INVOICES_DRAFT, Kind.UPDATE, undo="updateInvoice", synonyms="edit amend draft bill lines price due date"
)
async def update_invoice(ctx: Context, args: UpdateInvoice) -> InvoiceView:
    """Edit a draft invoice, bill or credit note. Whatever is left out stays, also within change_lines. With a new
    currency, items' prices are converted and it asks about typed ones. An approved invoice cannot be changed: use
    creditInvoice or voidInvoice.

    Example: updateInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "change_lines": [{"line": 1,
    "quantity": 300}]})
    """
    document = await invoice_for(ctx, args.invoice_id, Action.CHANGE)
    invoice = document.header
    before, own = await as_arguments(ctx, document), own_lines(document.lines)
    require_deductions_untouched(document.lines, args.change_lines if args.lines is None else ())
    given = args.model_dump(include=set(InvoiceDetails.model_fields) - {"contact_name"}, exclude_unset=True)
    after = before | dict.fromkeys(args.clear) | outdated_by(given, set(args.clear)) | given
    if contact := await choose_contact(ctx, args.contact_id, args.contact_name):
        after["contact_id"] = contact.contact_id
    # An order belongs to its supplier, and a rate to its currency.
    if after["contact_id"] != invoice.contact_id and args.purchase_order_id is None:
        after["purchase_order_id"] = None
    if after["currency"] != invoice.currency and args.exchange_rate is None:
        after["exchange_rate"] = None
    kept = outdated_taxes_removed(before["lines"], args.change_lines)
    if args.recalculate_tax or any(after[name] != before[name] for name in ("currency", "prices_include_tax")):
        kept = [line | {"tax_amount": None} for line in kept]
    moved = any(after[name] != before[name] for name in ("contact_id", "invoice_date"))
    kept = carried_lines(kept, own, (before, after), args, args.change_lines, all_outdated=moved)
    after["lines"] = edited_lines(kept, args.lines, args.change_lines, args.add_lines)
    in_call = [*(args.lines or ()), *args.change_lines, *args.add_lines]
    with one_question(ctx):
        after = await in_new_currency(
            ctx, invoice.kind.side, before, after, args, in_call, PricedFor(document.contact, invoice.invoice_date)
        )
        changed = await draft_invoice(ctx, validate(CreateInvoice, after), invoice.id)
        # Otherwise approval asks, but prices that were converted and rounded at a wrong rate cannot be got back.
        if (new := changed.header).currency != invoice.currency:
            await ask_about_rate(ctx, new.currency, new.exchange_rate, new.total, confirmed=args.confirm)
    stored = document.lines
    carry_origins(document, changed)
    await _link(ctx, changed, stored)
    follow_tax_total(invoice, changed.header, ctx.workspace.currency)
    check_total_text(changed.lines, stored)
    invoice.sqlmodel_update(changed.header.model_dump(exclude={"created_at", "hold_reminders"}))
    document.lines, document.contact = changed.lines, changed.contact
    await replace_lines(ctx.db, INVOICE_KIND, invoice, document.lines, stored)
    await release_origins(ctx.db, replace(document, lines=stored), document.lines)
    if any(line.item_id for line in stored):
        await release_unneeded_stock(ctx, invoice.id)
    ctx.record(Effect("invoice.updated", invoice.id, f"changed {document.described}", party_id=invoice.contact_id))
    del before["type"]
    if moved:
        before["reprice"] = False
    if before["currency"] == invoice.currency:
        # The trail keeps this for ever, so it holds only the lines that changed.
        before |= edits_between((await as_arguments(ctx, document, just_priced=True))["lines"], before.pop("lines"))
    else:
        before["confirm"] = True
    before |= {"invoice_id": invoice.id, "clear": [name for name in before if before[name] is None]}
    if (taken := quantities_taken(stored)) and taken != quantities_taken(document.lines):
        digests = await origin_digests(ctx.db, replace(document, lines=stored))
        ctx.undo_with("revertInvoice", origin_digests=digests, **before)
    else:
        ctx.undo_with("updateInvoice", **before)
    view = await invoice_view(ctx.db, ctx.workspace, document)
    if contact and not args.currency and contact.currency not in (None, invoice.currency):
        view.warnings.append(
            f"{contact.name} is usually invoiced in {contact.currency}, but this is in {invoice.currency}."
        )
    return view


async def _link(ctx: Context, changed: InvoiceDocument, stored: list[PricedLine]) -> None:
    if order_id := deposit_order_of(changed.header.id, stored):
        await make_deposit(ctx, changed, order_id)
    elif await link_origins(ctx, changed, stored):
        await deduct_deposits(ctx.db, changed)


@tool(Permission.INVOICES_DRAFT, Kind.DESTROY, undo="restoreInvoice", synonyms="remove discard draft bill")
async def delete_invoice(ctx: Context, args: InvoiceId) -> DeletedInvoice:
    """Delete a draft invoice, bill or credit note. It never had a real number, so it leaves no gap. For an approved
    invoice use voidInvoice.

    Example: deleteInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await invoice_for(ctx, args.invoice_id, Action.DELETE)
    invoice = document.header
    digests = await origin_digests(ctx.db, document)
    again = await as_arguments(ctx, document)
    if order_id := deposit_order_of(invoice.id, document.lines):
        again["deposit_order_id"] = order_id
    ctx.undo_with("restoreInvoice", invoice_id=invoice.id, origin_digests=digests, **again)
    await ctx.db.session.delete(invoice)
    await release_origins(ctx.db, document)
    await release_unneeded_stock(ctx, invoice.id)
    ctx.record(Effect("invoice.deleted", invoice.id, f"deleted {document.described}", party_id=invoice.contact_id))
    return DeletedInvoice(invoice_id=invoice.id, number=invoice.number)


@tool(Permission.INVOICES_DRAFT, Kind.CREATE, undo="deleteInvoice", internal=True)
async def restore_invoice(ctx: Context, args: RestoreInvoice) -> InvoiceView:
    """Bring back a deleted draft under its old id.

    Example: restoreInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "type": "sales_invoice"})
    """
    if await ctx.db.get(Invoice, args.invoice_id):
        raise Conflict("That draft has been brought back already.")
    document = await draft_invoice(ctx, args, args.invoice_id)
    if args.deposit_order_id:
        await make_deposit(ctx, document, args.deposit_order_id)
    await adopt_deleted_draft(ctx.db, document)
    await save_draft(ctx, document, exact=True)
    await require_room(ctx.db, document, args.origin_digests)
    return await invoice_view(ctx.db, ctx.workspace, document)


@tool(Permission.INVOICES_DRAFT, Kind.UPDATE, undo="updateInvoice", internal=True)
async def revert_invoice(ctx: Context, args: RevertInvoice) -> InvoiceView:
    """Take back an edit that changed how much of a quote or an order is on a draft.

    Example: revertInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    view = await update_invoice.run(ctx, args)
    await require_room(ctx.db, await load_invoice(ctx.db, args.invoice_id), args.origin_digests)
    return view
