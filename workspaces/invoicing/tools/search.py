import datetime as dt
from decimal import Decimal
from pathlib import Path
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Page, View
from services.tools.own_views import own_view
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.company.numbering import numbers_meant
from workspaces.contacts.queries import contacts_named, surviving_id
from workspaces.documents.schemas import LINES_SHOWN, MAX_LINES
from workspaces.invoicing.credit_state import FULLY_CREDITED, PART_CREDITED, Credits, credits_of
from workspaces.invoicing.document import invoice_view, load_invoice
from workspaces.invoicing.future_dated import LATER_TODAY, StandingToday, explain_later, settled_later
from workspaces.invoicing.listing import (
    Search,
    SearchInvoices,
    StatusCounts,
    StatusTotal,
    changing_later,
    finds_any,
    page_of,
    split_by_status,
    sums_of,
)
from workspaces.invoicing.origins import OriginRef, origins_of
from workspaces.invoicing.records import INVOICE
from workspaces.invoicing.schemas import InvoiceId, InvoiceView
from workspaces.invoicing.searching import LINES, NOTES, SEARCHED, numbers_with_total
from workspaces.invoicing.stock_hooks import InvoiceGoods, stock_of
from workspaces.invoicing.terms import Status
from workspaces.mail.deliveries import Deliveries, deliveries_of
from workspaces.records.lists.queries import select_records

_INDEXED: dict[str, Literal["date", "due_date", "total"]] = {
    "invoice_date": "date",
    "due_date": "due_date",
    "total": "total",
    "date": "date",
}
_COLUMNS = {
    "settled_later": LATER_TODAY,
    "fully_credited": f"(SELECT {FULLY_CREDITED} FROM (SELECT r.*) i) AND {LATER_TODAY} = 0",
    "part_credited": f"(SELECT {PART_CREDITED} FROM (SELECT r.*) i)",
}
_VOID_LATER = "SELECT cancelled_on FROM open_items WHERE id = $1 AND date <= $2 AND cancelled_on > $2"


class GetInvoice(InvoiceId):
    first_line: int = Field(1, ge=1, le=MAX_LINES)
    line_limit: int = Field(LINES_SHOWN, ge=0, le=MAX_LINES)


class Settlement(View):
    allocation_id: UUID
    record_id: UUID
    source: str
    label: str
    date: dt.date
    amount: Decimal
    exchange_gain: Decimal


class InvoiceInFull(Credits, InvoiceView, StandingToday):
    reminded_at: dt.datetime | None
    hold_reminders: bool
    deliveries: Deliveries
    goods: InvoiceGoods | None = Field(description="Whether its stocked goods have left. Null if it has none.")
    origins: list[OriginRef] = Field(description="The quote or purchase order that it was made from.")
    settlements: list[Settlement]
    history: list[HistoryItem]


class InvoicePage(Page[StandingToday]):
    totals: list[StatusTotal] = Field(description="Of everything that matches, not only this page.")
    counts: StatusCounts | None = Field(description="Under every filter but the status.")


@tool(
    Permission.INVOICES_READ,
    Kind.READ,
    everyday=80,
    synonyms="bill credit note lines status",
    ui=own_view("Invoice", Path(__file__).with_name("invoice_view.js")),
)
async def get_invoice(ctx: Context, args: GetInvoice) -> InvoiceInFull:
    """Read an invoice, bill or credit note, with its lines, what has been paid or credited, and its history.

    Example: getInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_invoice(ctx.db, args.invoice_id)
    view = await invoice_view(ctx.db, ctx.workspace, document, args.first_line, args.line_limit)
    settlements = await settlements_of(ctx.db, args.invoice_id)
    deliveries = await deliveries_of(ctx.db, args.invoice_id) if document.header.status != Status.DRAFT else []
    invoice = InvoiceInFull(
        **dict(view),
        **dict(await credits_of(ctx.db, document)),
        reminded_at=document.header.reminded_at,
        hold_reminders=document.header.hold_reminders,
        deliveries=deliveries,
        goods=await stock_of(ctx).goods_of(ctx.db, document),
        origins=await origins_of(ctx, document),
        settlements=settlements,
        history=await history_of(ctx, args.invoice_id, with_mail=bool(deliveries)),
    )
    today = ctx.workspace.today()
    if invoice.status is Status.VOID:
        if day := await ctx.db.fetchval(_VOID_LATER, args.invoice_id, today):
            invoice.warnings.append(
                f"The void is dated {show_day(day)}. Balances count this {invoice.type.noun} until then."
            )
    elif invoice.status is not Status.DRAFT and (later := await settled_later(ctx.db, today, args.invoice_id)):
        invoice.take_back(later, today)
        invoice.warnings.append(explain_later(later, invoice.currency))
    return invoice


@tool(
    Permission.INVOICES_READ,
    Kind.READ,
    everyday=100,
    synonyms="unpaid overdue outstanding late open draft due bills supplier vendor credit notes",
)
async def search_invoices(ctx: Context, args: SearchInvoices) -> InvoicePage:
    """Find invoices, bills and credit notes, drafts included, latest date first, with totals by type, currency and
    status. For one with its lines use getInvoice.

    Example: searchInvoices({"type": "sales_invoice", "status": "overdue"})
    """
    args.contact_id = await surviving_id(ctx.db, args.contact_id)
    named = await contacts_named(ctx.db, args.query) if args.query else []
    numbers = await numbers_meant(ctx.db, args.query, INVOICE) if args.query else []
    numbers += await numbers_with_total(ctx.db, args.query) if args.query else []
    search = Search(args, named, numbers, ctx.workspace.today())
    if args.query and not (args.by_index_only or await finds_any(ctx.db, search)):
        return await _from_the_one_list(ctx, search, in_all_text=True)
    is_tuned = _sort_by_index(args)
    changing = [] if args.filters else await changing_later(ctx.db, search)
    if is_tuned and not args.filters:
        page = InvoicePage(items=[], totals=[], counts=None)
        page.items, page.next_cursor = await page_of(ctx.db, search, changing)
    else:
        page = await _from_the_one_list(ctx, search)
    if args.totals and not args.filters:
        page.totals, page.counts = await sums_of(ctx.db, search, changing)
    return page


def _sort_by_index(args: SearchInvoices) -> bool:
    """Say the order in the terms of `page_of`, if it has that order."""
    match args.order_by:
        case []:
            return True
        case [key] if sort := _INDEXED.get(key.removeprefix("-")):
            args.sort, args.oldest_first = sort, not key.startswith("-")
            return True
    return False


async def _from_the_one_list(ctx: Context, search: Search, *, in_all_text: bool = False) -> InvoicePage:
    args, page = search.args, InvoicePage(items=[], totals=[], counts=None)
    selection = await select_records(
        ctx,
        INVOICE,
        args,
        ("type", "eq", args.type),
        ("contact_id", "eq", args.contact_id),
        ("invoice_date", "gte", args.date_from),
        ("invoice_date", "lte", args.date_to),
    )
    if in_all_text:
        selection.search(args.query, SEARCHED, NOTES, LINES)
    elif args.query:
        clause = "number = ANY ({0}) OR reference = ANY ({0}) OR contact_id = ANY ({1})"
        selection.where.add(clause, search.numbers, search.named)
    if args.totals and (args.filters or in_all_text):
        sums = await selection.add_up(args.totals_up_to, ("type", "status", "overdue"))
        if sums is not None:
            page.totals, page.counts = split_by_status(map(dict, sums), args.status)
    await selection.narrow(("overdue", "eq", True) if args.status == "overdue" else ("status", "eq", args.status))
    key = next(key for key, sort in _INDEXED.items() if sort == args.sort)
    order_by = [key if args.oldest_first else f"-{key}"]
    found = await selection.find(StandingToday, _COLUMNS, order_by=order_by, with_totals=False)
    page.items, page.next_cursor = [StandingToday(**row) for row in found.rows], found.next_cursor
    return page


async def settlements_of(db: Transaction, item_id: UUID) -> list[Settlement]:
    rows = await db.fetch(
        """SELECT a.id AS allocation_id, o.id AS record_id, o.source, o.label, a.date, a.amount,
                  (a.credit_base - a.charge_base) * CASE o.side WHEN 'sales' THEN 1 ELSE -1 END AS exchange_gain
           FROM allocations a JOIN open_items o ON o.id = CASE a.charge_id WHEN $1 THEN a.credit_id ELSE a.charge_id END
           WHERE (a.charge_id = $1 OR a.credit_id = $1) AND a.released_on IS NULL ORDER BY a.date, a.id""",
        item_id,
    )
    return [Settlement(**row) for row in rows]
