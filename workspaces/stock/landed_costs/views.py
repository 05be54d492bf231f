"""How a landed cost is shown."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import ZERO, round_money, show_money
from services.tools.context import Context
from services.tools.fields import Notice, View
from workspaces.ledger.terms import SystemAccount
from workspaces.records.lists.fields import Fields
from workspaces.stock.landed_costs.models import LandedCost, LandedStatus, ShareBy
from workspaces.stock.landed_costs.records import LANDED_COST

_SHARES = """
    SELECT s.movement_id, s.date, s.item_id, i.sku, trim_scale(m.quantity) AS quantity, s.amount,
           m.stated_value AS value
    FROM landed_cost_shares s JOIN items i ON i.id = s.item_id
    JOIN stock_moves m ON (m.item_id, m.date, m.position) = (s.item_id, s.date, s.position)
    WHERE s.landed_cost_id = $1 ORDER BY s.line"""
# The bill's own expense may be on one of these accounts, so what was taken from it is added back.
_POSTED = """
    SELECT a.use, sum(amount) FROM (
        SELECT l.account_id, l.amount FROM journal_entries e JOIN journal_lines l ON l.entry_id = e.id
        WHERE e.source_id = $1
        UNION ALL SELECT account_id, taken FROM landed_cost_expenses WHERE landed_cost_id = $1
    ) posted JOIN accounts a ON a.id = account_id GROUP BY 1"""


class ShareView(View):
    movement_id: UUID
    date: dt.date
    item_id: UUID
    sku: str
    quantity: Decimal
    value: Decimal = Field(description="What these goods cost before any landed cost.")
    amount: Decimal


class LandedCostHeader(View):
    landed_cost_id: UUID
    description: str
    date: dt.date
    status: LandedStatus
    contact_id: UUID | None
    contact_name: str | None
    invoice_id: UUID | None
    bill_number: str | None
    amount: Decimal
    credited: Decimal = Field(description="The part that credit notes have taken off its bill, and so off the goods.")
    share_by: ShareBy


class LandedCostView(LandedCostHeader):
    currency: str
    to_stock: Decimal = Field(description="What it added to goods that were still in stock.")
    to_cost_of_sales: Decimal = Field(description="What it added to goods that were sold already.")
    to_stock_differences: Decimal = Field(description="What it added to goods that were lost or sent back.")
    shares: list[ShareView]
    warnings: list[Notice]


async def landed_cost_view(ctx: Context, cost: LandedCost, warnings: list[str] | None = None) -> LandedCostView:
    columns, base = Fields(ctx, LANDED_COST).select(LandedCostHeader, {}), ctx.workspace.currency
    [row] = await ctx.db.fetch(f"SELECT {columns} FROM landed_costs r WHERE r.id = $1", cost.id)
    posted = dict(map(tuple, await ctx.db.fetch(_POSTED, cost.id)))
    uses = (SystemAccount.STOCK, SystemAccount.COST_OF_SALES, SystemAccount.STOCK_DIFFERENCES)
    return LandedCostView(
        **row,
        **{f"to_{use}": round_money(posted.get(use, ZERO), base) for use in uses},
        currency=base,
        shares=[ShareView(**share) for share in await ctx.db.fetch(_SHARES, cost.id)],
        warnings=warnings or [],
    )


def described(ctx: Context, cost: LandedCost) -> str:
    return f"landed cost of {show_money(cost.amount, ctx.workspace.currency)} ({cost.description})"


def record_effect(ctx: Context, cost: LandedCost, event: str, did: str) -> None:
    ctx.record(Effect(f"landed_cost.{event}", cost.id, f"{did} the {described(ctx, cost)}", party_id=cost.contact_id))
