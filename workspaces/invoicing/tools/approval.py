from dataclasses import replace

from pydantic import Field

from services.base.messages import Message, joined
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, Line
from services.tools.tool import Kind, NoUndo, tool
from services.tools.warnings import Confirmable, ask_about, one_question
from workspaces.documents.copying import with_current_tax_types
from workspaces.documents.document import replace_lines
from workspaces.documents.pricing import add_up
from workspaces.invoicing.approval import approve
from workspaces.invoicing.credit_control import credit_checked
from workspaces.invoicing.deposits.booking import prepare_approval
from workspaces.invoicing.document import InvoiceDocument, invoice_for, invoice_view
from workspaces.invoicing.duplicates import ask_if_duplicate
from workspaces.invoicing.foreign_tax import ask_if_tax_is_foreign
from workspaces.invoicing.goods.hooks import bill_hooks
from workspaces.invoicing.goods.unnamed import ask_if_goods_unnamed
from workspaces.invoicing.models import INVOICE_KIND
from workspaces.invoicing.origins import excess_warnings
from workspaces.invoicing.plausibility import ask_about_rate, ask_if_dated_later
from workspaces.invoicing.readiness import blockers_of, warnings_of
from workspaces.invoicing.schemas import InvoiceId, InvoiceView
from workspaces.invoicing.settling import locked_items
from workspaces.invoicing.stated_tax import stated_tax_doubts
from workspaces.invoicing.stock_hooks import DispatchChoices, stock_of, warn_of_goods_still_out
from workspaces.invoicing.terms import Action, InvoiceType
from workspaces.invoicing.voiding import Voiding, refusals_to_void, void_all
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import Side


class ApproveInvoice(DispatchChoices, InvoiceId):
    confirm: bool = Field(False, description="True goes ahead after a question, as about a duplicate bill. Ask first.")
    dispatch: bool = Field(
        False, description="True also dispatches a sales invoice's stocked goods, if they have left."
    )


class VoidInvoice(Confirmable, InvoiceId):
    reason: Line | None = None
    date: Day | None = Field(None, description="When the books take it back. By default the invoice's own date.")


@tool(
    Permission.INVOICES_APPROVE,
    Kind.FINALISE,
    undo="voidInvoice",
    everyday=50,
    synonyms="finalise finalize authorise authorize post confirm issue draft bill",
)
async def approve_invoice(ctx: Context, args: ApproveInvoice) -> InvoiceView:
    """Approve a draft invoice, bill or credit note: it takes the next number, enters the books and can no longer be
    changed. The draft MUST have no blockers. This sends nothing: to email it afterwards use sendInvoice. Stocked goods
    stay in stock, and their cost out of profit, until you set dispatch or use dispatchInvoice.

    Example: approveInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await invoice_for(ctx, args.invoice_id, Action.APPROVE)
    invoice = document.header
    await _bring_tax_types_up_to_date(ctx, document)
    if blockers := blockers_of(ctx.workspace, invoice, document.lines, document.contact):
        raise Conflict(
            joined([f"The {invoice.label} cannot be approved yet.", *blockers]),
            next_step="Mend it with updateInvoice.",
            details={"blockers": blockers},
        )
    await _require_open_accounts(ctx, document)
    warnings = warnings_of(invoice, document.lines, document.contact)
    differences = await excess_warnings(ctx.db, document) if invoice.purchase_order_id else []
    with one_question(ctx):
        await prepare_approval(ctx, document, confirmed=args.confirm)
        await _ask_about_draft(ctx, document, confirmed=args.confirm)
        async with credit_checked(ctx, document, confirmed=args.confirm):
            _, company = await approve(ctx, document, tax_registered=ctx.workspace.tax_registered)
        if differences:
            # A person who approves an agent's call is shown these, and their answer is bound to them.
            ctx.effects[-1] = replace(ctx.effects[-1], terms="\n".join(differences))
            warnings += differences
        if invoice.kind.side is Side.SALES and not (company.street and company.city):
            warnings.append(
                Message(
                    "This business has no address for its invoices. An admin can add one in the settings.",
                    "An admin can use updateCompany.",
                )
            )
        if invoice.kind is InvoiceType.PURCHASE_INVOICE:
            warnings += await bill_hooks(ctx).approved(ctx, invoice)
        if args.dispatch and invoice.kind is InvoiceType.SALES_INVOICE and any(line.item_id for line in document.lines):
            choices = args.model_dump(include={"confirm", *DispatchChoices.model_fields})
            warnings += await stock_of(ctx).dispatch(ctx, invoice.id, choices)
    view = await invoice_view(ctx.db, ctx.workspace, document)
    view.warnings += warnings
    return view


@tool(
    Permission.INVOICES_VOID,
    Kind.DESTROY,
    undo=NoUndo("A void is final. Make the invoice again instead."),
    synonyms="cancel annul approved bill",
)
async def void_invoice(ctx: Context, args: VoidInvoice) -> InvoiceView:
    """Cancel an approved invoice, bill or credit note for good. It keeps its number, and its entry is reversed. An
    invoice that has a payment or a credit on it cannot be voided: use creditInvoice, or reversePayment first.

    Example: voidInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "reason": "Raised twice"})
    """
    items = await locked_items(ctx.db, [args.invoice_id])
    document = await invoice_for(ctx, args.invoice_id, Action.VOID)
    invoice = document.header
    # It may have been approved between the two statements above.
    item = (items or await locked_items(ctx.db, [invoice.id]))[invoice.id]
    if refusals := await refusals_to_void(ctx.db, [item]):
        raise refusals[item.id]
    ask_if_dated_later(ctx, f"void of the {invoice.label}", args.date, invoice.invoice_date, confirmed=args.confirm)
    warnings = await void_all(ctx, [Voiding(document, item, args.date or invoice.invoice_date, args.reason)])
    view = await invoice_view(ctx.db, ctx.workspace, document)
    view.warnings += warnings + await warn_of_goods_still_out(ctx, document)
    return view


async def _ask_about_draft(ctx: Context, document: InvoiceDocument, *, confirmed: bool) -> None:
    invoice = document.header
    suppliers_rate = (
        invoice.stated_base_tax / invoice.tax_total if invoice.stated_base_tax and invoice.tax_total else None
    )
    await ask_about_rate(
        ctx, invoice.currency, invoice.exchange_rate, invoice.total, suppliers_rate, confirmed=confirmed
    )
    await ask_if_duplicate(ctx, invoice, confirmed=confirmed)
    await ask_if_goods_unnamed(ctx, document, confirmed=confirmed)
    await ask_if_tax_is_foreign(ctx, document, confirmed=confirmed)
    ask_about(ctx, stated_tax_doubts(invoice, document.lines), confirmed=confirmed, yes="Yes, book the tax as stated")


async def _bring_tax_types_up_to_date(ctx: Context, document: InvoiceDocument) -> None:
    invoice = document.header
    if (lines := await with_current_tax_types(ctx.db, document.header.kind.side, document.lines)) != document.lines:
        document.lines = lines
        invoice.sqlmodel_update(add_up(lines, invoice.currency, invoice.stated))
        await replace_lines(ctx.db, INVOICE_KIND, document.header, document.lines)


async def _require_open_accounts(ctx: Context, document: InvoiceDocument) -> None:
    """One may have been archived since the draft was made. A credit note goes where its invoice went regardless."""
    named = [(line.line, line.account_id) for line in document.lines if line.account_id]
    if named and not document.header.credits_invoice_id:
        accounts = (await load_chart(ctx.db)).by_id
        for number, account_id in named:
            if (account := accounts[account_id]).archived:
                raise Conflict(f"Line {number}: {account.name} is archived. Restore it, or choose another account.")
