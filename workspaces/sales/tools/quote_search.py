"""Finding quotes, and what the pages need to show and edit one."""

from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, Notice, Page, View
from services.tools.spelling import Unlisted
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.company.numbering import numbers_meant
from workspaces.contacts.queries import contacts_named
from workspaces.contacts.recipients import default_recipients
from workspaces.documents.document import load_document
from workspaces.documents.editing import Totals, preview
from workspaces.invoicing.sources import InvoiceRef
from workspaces.ledger.terms import Side
from workspaces.records.lists.queries import Selection, select_records
from workspaces.records.lists.schemas import ListArgs
from workspaces.records.lists.searching import amount_is
from workspaces.sales.models import QUOTE_KIND
from workspaces.sales.quote_view import QuoteLineView, QuoteView, quote_view
from workspaces.sales.reading import QuoteState, QuoteSummary
from workspaces.sales.records import QUOTE
from workspaces.sales.tools.quotes import QuoteId, SaveQuote

_STORED_AS = {"expired": "sent"}
_KEPT = """SELECT CASE WHEN expires_after < $1 THEN 'expired' ELSE status END AS status, currency,
                  sum(count) AS count, sum(total) AS total
           FROM quote_totals GROUP BY 1, 2 HAVING sum(count) > 0 ORDER BY 1, 2"""


class SearchQuotes(ListArgs):
    query: Line | None = Field(None, description="A number, a reference, a contact's name or a total.")
    quote_id: UUID | None = None
    status: QuoteState | None = Field(None, description="sent leaves out the expired.")
    contact_id: UUID | None = None
    deal_id: UUID | None = None
    with_totals: Unlisted[bool] = Field(False, description="Adds up all that match, whatever their status.")


class FoundQuote(QuoteSummary):
    lines: list[QuoteLineView] | None = Field(None, description="Given when this is the only quote that matches.")
    invoices: list[InvoiceRef] | None = None
    prices_include_tax: bool | None = None
    notes: str | None = None


class QuoteTotal(View):
    status: QuoteState
    currency: str
    count: int
    total: Decimal


class QuotePage(Page[FoundQuote]):
    totals: list[QuoteTotal]


class ExaminedQuote(QuoteView):
    contact_email: str | None
    default_to: list[str] = Field(default_factory=list, description="Whom it is emailed to by default.")
    deal_title: str | None
    history: list[HistoryItem]


class QuotePreview(View):
    priced: Totals | None = None
    problem: Notice | None = None


@tool(Permission.SALES_READ, Kind.READ, synonyms="estimates quotations proposals offers open expired")
async def search_quotes(ctx: Context, args: SearchQuotes) -> QuotePage:
    """Find quotes (estimates), newest first. To read one with its lines, use getQuote.

    Example: searchQuotes({"status": "sent"})
    """
    selection = await select_records(
        ctx,
        QUOTE,
        args,
        ("quote_id", "eq", args.quote_id),
        ("deal_id", "eq", args.deal_id),
        ("contact_id", "eq", args.contact_id),
    )
    if args.query:
        selection.where.add(
            "r.number = ANY ({0}) OR r.reference = ANY ({0}) OR r.contact_id = ANY ({1}) OR "
            + amount_is(selection.where, args.query, "r.total"),
            await numbers_meant(ctx.db, args.query, QUOTE),
            await contacts_named(ctx.db, args.query),
        )
    totals = await _totals(selection) if args.with_totals or args.totals else []
    # The stored status has an index.
    selection.where.add("r.status = {}", _STORED_AS.get(args.status or "", args.status))
    await selection.narrow(("status", "eq", args.status))
    found = await selection.find(QuoteSummary, with_totals=False)
    items = [FoundQuote(**row) for row in found.rows]
    if len(items) == 1 and not (args.cursor or found.next_cursor):
        items = [FoundQuote(**dict(await quote_view(ctx, await load_document(ctx.db, QUOTE_KIND, items[0].quote_id))))]
    totals = [each for each in totals if args.with_totals or args.status in (None, each.status)]
    return QuotePage(items=items, next_cursor=found.next_cursor, totals=totals)


async def _totals(selection: Selection) -> list[QuoteTotal]:
    ctx, args = selection.ctx, selection.args
    if selection.comparisons or selection.where.values:
        added = await selection.add_up(args.totals_up_to if args.filters else None)
        return [QuoteTotal(**dict(each)) for each in added or ()]
    return [QuoteTotal(**row) for row in await ctx.db.fetch(_KEPT, ctx.workspace.today())]


@tool(Permission.SALES_READ, Kind.READ, varies_by_role=True, synonyms="estimate quotation proposal show view")
async def get_quote(ctx: Context, args: QuoteId) -> QuoteView:
    """Read one quote with its lines. For its history, use examineQuote.

    Example: getQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await quote_view(ctx, await load_document(ctx.db, QUOTE_KIND, args.quote_id))


@tool(Permission.SALES_READ, Kind.READ, varies_by_role=True, synonyms="estimate quotation proposal details")
async def examine_quote(ctx: Context, args: QuoteId) -> ExaminedQuote:
    """Read a quote with its lines, its deal and its history.

    Example: examineQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_document(ctx.db, QUOTE_KIND, args.quote_id)
    quote = document.header
    [(email, deal_title)] = await ctx.db.fetch(
        "SELECT email, (SELECT title FROM deals WHERE id = $2) FROM contacts WHERE id = $1",
        quote.contact_id,
        quote.deal_id,
    )
    return ExaminedQuote(
        **dict(await quote_view(ctx, document)),
        contact_email=email if ctx.caller.may(Permission.CONTACTS_READ) else None,
        default_to=default_recipients(ctx, document.contact, "quote"),
        deal_title=deal_title,
        history=await history_of(ctx, quote.id, with_mail=True),
    )


@tool(Permission.SALES_WRITE, Kind.READ, pages_only=True)
async def preview_quote(ctx: Context, args: SaveQuote) -> QuotePreview:
    """What a quote's lines come to, without saving it.

    Example: previewQuote({"lines": [{"description": "Design work", "unit_price": 400}]})
    """
    priced, problem = await preview(ctx, Side.SALES, args, args.contact_id, args.quote_date)
    return QuotePreview(priced=priced, problem=problem)
