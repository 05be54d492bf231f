"""Goods that are invoiced but have not left. Until they do, their cost is still in stock and profit is too high."""

import datetime as dt
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.ids import new_id
from services.base.money import round_total
from services.base.refusals import Conflict, InvalidInput
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, Page, Paging, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.invoicing.models import Invoice
from workspaces.items.queries import lock_items
from workspaces.stock.invoice_goods import WHERE_SOME_WAIT, waiting_goods

# Items are stocked by default, so one that has never had stock or a cost is most likely a service.
_REAL_GOODS = f"""{WHERE_SOME_WAIT} AND item_id = ANY (ARRAY(
    SELECT id FROM items i WHERE id = ANY (ARRAY(SELECT DISTINCT item_id FROM dispatch_balances WHERE date IS NOT NULL))
    AND NOT archived AND (purchase_price > 0 OR EXISTS (SELECT FROM stock_levels WHERE item_id = i.id))))"""
_LAST_COST = """(SELECT value / quantity FROM stock_moves WHERE item_id = i.id AND quantity <> 0 AND value <> 0
                ORDER BY date DESC, position DESC LIMIT 1)"""
# An estimate, since the real cost is the average on the day when the goods leave.
_COSTED = f"""(
    SELECT w.*, i.sku,
           w.quantity * coalesce(i.value / nullif(i.on_hand, 0), nullif(i.purchase_price, 0), {_LAST_COST}, 0) AS cost
    FROM {waiting_goods(_REAL_GOODS)} w JOIN items i ON i.id = w.item_id
) goods"""

UndispatchedCost = Annotated[
    Decimal,
    Field(description="Estimated cost of goods invoiced in the period and still not dispatched. Profit omits it."),
]


class Undispatched(View):
    invoices: int
    cost: Decimal


class WaitingItem(View):
    sku: str
    quantity: Decimal


class WaitingInvoice(View):
    invoice_id: UUID
    number: str | None = Field(description="Null if your role may not see invoices.")
    date: dt.date
    contact_name: str
    items: list[WaitingItem]
    cost: Decimal = Field(description="Estimated, at today's average cost.")


class WaitingInvoices(Page[WaitingInvoice]):
    total: Undispatched = Field(description="Of all pages.")


class SkipDispatch(Args):
    invoice_id: UUID | None = None
    date_to: Day | None = Field(None, description="Instead of invoice_id: every invoice dated on or before this day.")


class ResumeDispatch(Args):
    invoice_id: UUID | None = None
    skip_id: UUID | None = Field(None, description="Instead of invoice_id: all that one skipDispatch marked.")


class Skipped(View):
    skip_id: UUID | None
    invoices: int


async def undispatched(ctx: Context, first: dt.date = dt.date.min, last: dt.date | None = None) -> Undispatched:
    """Of the invoices dated in these days. By default that is all up to today."""
    [(count, cost)] = await ctx.db.fetch(
        f"SELECT count(DISTINCT invoice_id), coalesce(sum(cost), 0) FROM {_COSTED} WHERE date BETWEEN $1 AND $2",
        first,
        last or ctx.workspace.today(),
    )
    return Undispatched(invoices=count, cost=round_total(cost, ctx.workspace.currency))


@tool(Permission.STOCK_READ, Kind.READ, varies_by_role=True, synonyms="unshipped unfulfilled not yet shipped")
async def search_undispatched_invoices(ctx: Context, args: Paging) -> WaitingInvoices:
    """List approved sales invoices whose stocked goods have not been dispatched, oldest first, with the cost that is
    still missing from profit. When the goods leave use dispatchInvoice.

    Example: searchUndispatchedInvoices({})
    """
    where = Conditions(ctx.workspace.today(), args.limit + 1, ctx.caller.may(Permission.INVOICES_READ))
    where.add("(date, invoice_id) > ({}, {})", *read_cursor(args.cursor, tuple[dt.date, UUID]) or [None])
    found = await ctx.db.fetch(
        f"""SELECT *, (SELECT number FROM invoices WHERE id = invoice_id AND $3),
                   (SELECT name FROM contacts WHERE id = contact_id) AS contact_name
            FROM (SELECT date, invoice_id, contact_id, sum(cost) AS cost, array_agg(sku ORDER BY sku) AS skus,
                         array_agg(trim_scale(quantity) ORDER BY sku) AS quantities
                  FROM {_COSTED} WHERE date <= $1 AND {where} GROUP BY 1, 2, 3 ORDER BY 1, 2 LIMIT $2) oldest
            ORDER BY date, invoice_id""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: (row["date"], row["invoice_id"]))
    items = [
        WaitingInvoice(
            **dict(row) | {"cost": round_total(row["cost"], ctx.workspace.currency)},
            items=[WaitingItem(sku=sku, quantity=n) for sku, n in zip(row["skus"], row["quantities"], strict=True)],
        )
        for row in rows
    ]
    return WaitingInvoices(items=items, next_cursor=cursor, total=await undispatched(ctx))


@tool(Permission.STOCK_ADJUST, Kind.UPDATE, undo="resumeDispatch", synonyms="drop ship no shipping")
async def skip_dispatch(ctx: Context, args: SkipDispatch) -> Skipped:
    """Mark invoiced goods as needing no dispatch, as when a count has already taken them out of stock or the supplier
    sent them directly. No stock moves and no cost is booked. What is reserved for them stays reserved.

    Example: skipDispatch({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    if (args.invoice_id is None) == (args.date_to is None):
        raise InvalidInput.at(
            "date_to", "Choose one invoice or a last date, but not both.", next_step="Give an invoice_id or a date_to."
        )
    invoice = await ctx.load(Invoice, args.invoice_id, "invoice", lock=True) if args.invoice_id else None
    chosen, value = ("invoice_id = $1", invoice.id) if invoice else ("date <= $1", args.date_to)
    waiting = f"FROM {waiting_goods(WHERE_SOME_WAIT)} w WHERE {chosen}"
    await lock_items(ctx.db, (row[0] for row in await ctx.db.fetch(f"SELECT DISTINCT item_id {waiting}", value)))
    skip_id = new_id()
    count = await ctx.db.fetchval(
        f"""WITH skipped AS (
                INSERT INTO skipped_dispatches (workspace_id, invoice_id, item_id, skip_id, quantity)
                SELECT $2, invoice_id, item_id, $3, quantity {waiting} RETURNING invoice_id
            ) SELECT count(DISTINCT invoice_id) FROM skipped""",
        value,
        ctx.workspace.id,
        skip_id,
    )
    if not count:
        raise Conflict("No goods there are waiting to be dispatched.")
    which = invoice.label if invoice else f"{count:,} invoice{'s' * (count > 1)} dated up to {args.date_to}"
    _record(ctx, "dispatch_skipped", invoice, f"marked the goods of {which} as needing no dispatch")
    ctx.undo_with("resumeDispatch", skip_id=skip_id)
    return Skipped(skip_id=skip_id, invoices=count)


@tool(
    Permission.STOCK_ADJUST,
    Kind.UPDATE,
    undo=NoUndo("Mark the goods as needing no dispatch again."),
    synonyms="needs shipping again",
)
async def resume_dispatch(ctx: Context, args: ResumeDispatch) -> Skipped:
    """Take back a skipDispatch, so that the goods wait to be dispatched again.

    Example: resumeDispatch({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    if (args.invoice_id is None) == (args.skip_id is None):
        raise InvalidInput.at(
            "invoice_id",
            "Choose one invoice or one earlier decision, but not both.",
            next_step="Give an invoice_id or a skip_id.",
        )
    invoice = await ctx.load(Invoice, args.invoice_id, "invoice", lock=True) if args.invoice_id else None
    column, value = ("invoice_id", invoice.id) if invoice else ("skip_id", args.skip_id)
    skipped = f"FROM skipped_dispatches WHERE {column} = $1"
    await lock_items(ctx.db, (row[0] for row in await ctx.db.fetch(f"SELECT DISTINCT item_id {skipped}", value)))
    count = await ctx.db.fetchval(
        f"WITH resumed AS (DELETE {skipped} RETURNING invoice_id) SELECT count(DISTINCT invoice_id) FROM resumed", value
    )
    if not count:
        raise Conflict("No goods there are marked as needing no dispatch.")
    which = invoice.label if invoice else f"{count:,} invoice{'s' * (count > 1)}"
    _record(ctx, "dispatch_resumed", invoice, f"marked the goods of {which} as waiting to be dispatched")
    return Skipped(skip_id=args.skip_id, invoices=count)


def _record(ctx: Context, event: str, invoice: Invoice | None, summary: str) -> None:
    if invoice:
        ctx.record(Effect(f"invoice.{event}", invoice.id, summary, party_id=invoice.contact_id))
    else:
        ctx.record(Effect(f"undispatched_goods.{event}", ctx.workspace.id, summary))
