"""Invoicing orders, and crediting what was invoiced but not kept."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.base.messages import Message
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, ExchangeRate, Line, Percent, Positive, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.documents.conversion import Part, PartLine, Progress
from workspaces.documents.document import Document
from workspaces.invoicing.converting import draft_from, lines_of_part
from workspaces.invoicing.deposits.reading import deposits_on
from workspaces.invoicing.document import invoice_view, load_invoice
from workspaces.invoicing.schemas import InvoiceView
from workspaces.invoicing.sources import InvoiceRef, invoiced_of
from workspaces.orders.crediting import charges_for, credit
from workspaces.orders.deposits import credit_spare_deposits, draft_deposit
from workspaces.orders.invoice_source import SOURCE, states_in
from workspaces.orders.lines import load_states
from workspaces.orders.models import SalesOrder
from workspaces.orders.reading import load_order
from workspaces.orders.schemas import SalesOrderId
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE, InvoiceBy, Invoicing
from workspaces.orders.writing import note
from workspaces.stock.dispatch_questions import listed

_MOST_ORDERS = 50
_LONGEST_REFERENCE = 100


class InvoiceSalesOrder(Part, SalesOrderId):
    other_sales_order_ids: list[UUID] = Field(
        default_factory=list, max_length=_MOST_ORDERS - 1, description="More of this customer's, for the same invoice."
    )
    deposit_percent: Annotated[Percent, Positive] | None = Field(
        None, description="Drafts a deposit of this share of the order instead. Its later invoices deduct it."
    )
    invoice_by: InvoiceBy | None = Field(None, description="For stocked lines. By default as the order says.")
    invoice_date: Annotated[Day | None, renamed("invoice_date", to="date")] = Field(
        None, description="By default today."
    )
    exchange_rate: ExchangeRate | None = Field(None, description="For a foreign currency, that day's rate.")


class OrderInvoice(InvoiceView):
    created: bool = Field(description="False if nothing was left to invoice.")
    invoicing: Invoicing = Field(description="The order's.")


class CreditSalesOrder(SalesOrderId):
    date: Day | None = Field(None, description="By default today.")
    reason: Line | None = Field(None, description="Printed on the credit note.")


class OrderCredits(View):
    credit_notes: list[InvoiceRef]


@tool(
    Permission.INVOICES_DRAFT,
    Kind.CREATE,
    undo="deleteInvoice",
    synonyms="bill convert customer SO delivered shipped deposit advance down payment upfront",
)
async def invoice_sales_order(ctx: Context, args: InvoiceSalesOrder) -> OrderInvoice:
    """Draft an invoice for a sales order at its prices: by default stocked lines as delivered and other lines as
    ordered, less what is invoiced. With nothing left it returns the latest invoice. To bill a share up front give
    deposit_percent. Next comes approveInvoice.

    Example: invoiceSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    ctx.require(Permission.SALES_READ, "invoice a sales order")
    documents = await _lock_orders(ctx, args)
    order = documents[args.order_id].header
    given = args.model_dump(include={"invoice_date", "exchange_rate"}, exclude_none=True)
    if args.deposit_percent:
        if args.lines or args.percent or args.invoice_by or len(documents) > 1:
            problem = "A deposit is a share of one whole order, so choose no lines, quantities or other orders with it."
            raise InvalidInput.at("deposit_percent", problem)
        draft = await draft_deposit(ctx, documents[order.id], args.deposit_percent, _details([order]) | given)
        note(ctx, order, "invoiced", f"drafted a deposit invoice for {order.label}")
        view = await invoice_view(ctx.db, ctx.workspace, draft)
        return OrderInvoice(**dict(view), created=True, invoicing=order.invoicing)
    lines: list[dict[str, Any]] = []
    billed, latest = [], []
    for document in documents.values():
        header = document.header
        progress, invoices = await invoiced_of(ctx.db, SOURCE, document)
        # A percentage is of the whole line, whatever has been delivered.
        by = args.invoice_by or (InvoiceBy.ORDERED if args.percent else header.invoice_by)
        ready = {line.line: line.due(header.status, by) for line in states_in(progress)}
        latest += [each.invoice_id for each in invoices]
        if its := await lines_of_part(ctx, SOURCE, document, progress, _part(args, progress, ready), ready):
            lines += its
            billed.append(header)
    if not lines:
        return await _nothing_left(ctx, order, max(latest, default=None))
    draft = await draft_from(ctx, SOURCE, order, lines, _details(billed) | given)
    for header in billed:
        which = "the invoice for" if header.invoicing == Invoicing.INVOICED else "an invoice for part of"
        note(ctx, header, "invoiced", f"drafted {which} {header.label}")
    view = await invoice_view(ctx.db, ctx.workspace, draft)
    for number in sorted({each.number for each in await deposits_on(ctx.db, documents) if each.is_draft}):
        view.warnings.append(f"The deposit {number} is still a draft, so it is not deducted. Approve or delete it.")
    if left_out := [each.header.number for each in documents.values() if each.header not in billed]:
        view.warnings.append(f"Nothing was ready to invoice on {listed(left_out)}.")
    return OrderInvoice(**dict(view), created=True, invoicing=order.invoicing)


@tool(
    Permission.INVOICES_APPROVE,
    Kind.FINALISE,
    undo="voidInvoice",
    synonyms="credit note refund returned goods cancelled customer SO",
)
async def credit_sales_order(ctx: Context, args: CreditSalesOrder) -> OrderCredits:
    """Issue the credit notes that a sales order shows as to_credit: for invoiced goods that the warehouse took back, or
    that will not be delivered because the order was closed. It also credits a deposit that no invoice is
    left to deduct.

    Example: creditSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    ctx.require(Permission.SALES_READ, "credit a sales order")
    order = await ctx.load(SalesOrder, args.order_id, "sales order", lock=True)
    spans = {}
    for line in await load_states(ctx.db, order.id):
        charged = line.approved - line.credited
        spans[line.line] = (charged - line.to_credit(order.status), charged)
    charges = await charges_for(ctx.db, order.id, spans)
    day = args.date or ctx.workspace.today()
    notes = await credit(ctx, charges, day, args.reason)
    notes += await credit_spare_deposits(ctx, await load_order(ctx, order.id), day, args.reason)
    if not notes:
        raise Conflict(f"Nothing on the {order.label} waits to be credited.", next_step="See getSalesOrder.")
    return OrderCredits(credit_notes=notes)


async def _lock_orders(ctx: Context, args: InvoiceSalesOrder) -> dict[UUID, Document[SalesOrder]]:
    ids = sorted({args.order_id, *args.other_sales_order_ids})
    documents = {order_id: await load_order(ctx, order_id, lock=True) for order_id in ids}
    if args.lines and len(ids) > 1:
        raise InvalidInput.at("lines", "Lines can be chosen from only one order. Change the draft afterwards instead.")
    first = documents[args.order_id].header
    for order in (each.header for each in documents.values()):
        SALES_ORDER_LIFECYCLE.require(order, "invoiced")
        for name, what in (
            ("contact_id", "customer"),
            ("currency", "currency"),
            ("prices_include_tax", "kind of price"),
        ):
            if getattr(order, name) != getattr(first, name):
                problem = f"{order.number} has another {what} than {first.number}, so it needs an invoice of its own."
                raise InvalidInput.at("other_sales_order_ids", problem)
    return documents


def _part(args: Part, progress: Progress, ready: Mapping[int, Decimal]) -> Part:
    """A line that is named without a quantity means what is ready of it, and not goods that are yet to come."""
    lines = []
    for index, want in enumerate(args.lines or ()):
        if want.quantity is None and want.line in ready and progress.left(want.line):
            if not (quantity := progress.left(want.line, ready[want.line])):
                problem = f"No more of line {want.line} has been delivered. To invoice it in advance, give a quantity."
                raise InvalidInput.at(f"lines[{index}].quantity", problem)
            want = PartLine(line=want.line, quantity=quantity)
        lines.append(want)
    return Part(lines=lines or None, percent=args.percent)


def _details(orders: list[SalesOrder]) -> dict[str, Any]:
    reference = ", ".join(dict.fromkeys(order.reference or order.number for order in orders))
    named = [f"{order.number} ({order.reference})" if order.reference else order.number for order in orders]
    rates = {order.exchange_rate for order in orders}
    return {
        "reference": reference if len(orders) == 1 or len(reference) <= _LONGEST_REFERENCE else None,
        "notes": f"For sales order{'s' * (len(orders) > 1)} {', '.join(named)}.",
        "exchange_rate": rates.pop() if len(rates) == 1 else None,
    }


async def _nothing_left(ctx: Context, order: SalesOrder, latest: UUID | None) -> OrderInvoice:
    if latest is None:
        raise Conflict(
            f"Nothing has been delivered on the {order.label}. Deliver it first, or invoice what was ordered.",
            next_step="Use deliverSalesOrder, or set invoice_by to ordered.",
        )
    ctx.require(Permission.INVOICES_READ, "see the invoice that this order has already")
    view = await invoice_view(ctx.db, ctx.workspace, await load_invoice(ctx.db, latest))
    view.warnings.append(
        Message(
            f"Nothing more can be invoiced on the {order.label} now, so no invoice was made. This is its latest one.",
            "See getSalesOrder.",
        )
    )
    return OrderInvoice(**dict(view), created=False, invoicing=order.invoicing)
