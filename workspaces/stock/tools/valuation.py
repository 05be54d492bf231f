"""What all the stock is worth, and what about it needs attention."""

import datetime as dt
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.base.money import round_total
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, NoArgs, Page, Paging, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import SystemAccount
from workspaces.ledger.totals import balances_at
from workspaces.stock.tools.levels import average

# Each move keeps the totals after it, so this reads one row an item however many moves there are.
_HELD = """items i CROSS JOIN LATERAL (
               SELECT quantity_after, value_after FROM stock_moves WHERE item_id = i.id AND date <= $1
               ORDER BY date DESC, position DESC LIMIT 1
           ) m WHERE m.quantity_after <> 0"""
# A locked day's valuation stays as it was, although landed costs have since changed the values of its moves.
_POSTED_LATER = """(SELECT coalesce(sum(amount), 0) FROM deferred_stock_values
                    WHERE item_id = i.id AND posted_on > $1 AND date <= $1)"""


class GetStockValuation(Paging):
    as_at: Annotated[Day | None, renamed("as_at", to="date")] = Field(
        None, description="The end of this day. By default today."
    )
    limit: int = Field(100, ge=1, le=1000)


class ValuedItem(View):
    item_id: UUID
    sku: str
    name: str
    quantity: Decimal
    average_cost: Decimal
    value: Decimal


class Valuation(Page[ValuedItem]):
    as_at: dt.date
    currency: str
    total: Decimal = Field(description="Of all pages. It equals the stock account on that day.")


class StockAlerts(View):
    low_items: int
    late_orders: int
    open_reservations: int


@tool(Permission.STOCK_READ, Kind.READ, synonyms="inventory value worth report")
async def get_stock_valuation(ctx: Context, args: GetStockValuation) -> Valuation:
    """Report what the stock (inventory) is worth: each item's quantity and value at moving-average cost, as at any
    date, by SKU.

    Example: getStockValuation({"date": "2026-12-31"})
    """
    day, currency = args.as_at or ctx.workspace.today(), ctx.workspace.currency
    # Only stock moves post to this account, and `tradehall check` holds the two together day by day.
    total = (await balances_at(ctx.db, day))[(await load_chart(ctx.db)).used_for(SystemAccount.STOCK).id].amount
    where = Conditions(day, args.limit + 1)
    where.add("(i.folded_sku, i.id) > ({}, {})", *read_cursor(args.cursor, tuple[str, UUID]) or [None])
    found = await ctx.db.fetch(
        f"""SELECT i.id AS item_id, i.sku, i.folded_sku, i.name, trim_scale(m.quantity_after) AS quantity,
                   m.value_after - {_POSTED_LATER} AS value
            FROM {_HELD} AND {where} ORDER BY i.folded_sku, i.id LIMIT $2""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: (row["folded_sku"], row["item_id"]))
    return Valuation(
        items=[ValuedItem(**row, average_cost=average(row["value"], row["quantity"])) for row in rows],
        next_cursor=cursor,
        as_at=day,
        currency=currency,
        total=round_total(total, currency),
    )


@tool(Permission.STOCK_READ, Kind.READ, synonyms="inventory low running out reorder shortage")
async def get_stock_alerts(ctx: Context, args: NoArgs) -> StockAlerts:
    """Count the products that are low on stock, orders late and reservations waiting. To list those products, use
    searchItems with status low.

    Example: getStockAlerts({})
    """
    return await stock_alerts(ctx.db, ctx.workspace.today())


async def stock_alerts(db: Transaction, today: dt.date) -> StockAlerts:
    """Call it only for someone who may see stock. Goods that are reserved for a sales order wait in its own queue."""
    [row] = await db.fetch(
        """SELECT (SELECT count(*) FROM items WHERE is_low) AS low_items,
                   (SELECT count(*) FROM purchase_orders WHERE status = 'open' AND expected_date < $1) AS late_orders,
                   (SELECT count(*) FROM reservations WHERE open AND origin_id IS NULL) AS open_reservations""",
        today,
    )
    return StockAlerts(**row)
