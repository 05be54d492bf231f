"""What there is to spend."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from pydantic import Field

from services.base import clock
from services.billing.amounts import to_credits
from services.billing.budgets import Scope, standings
from services.billing.holds import read_funds
from services.billing.keys import find_key
from services.billing.ledger import Source, spendable_lots
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.billing.forecast import WINDOW_DAYS, daily_rate, runs_out_on
from workspaces.billing.tools.budgets import BudgetView, view_budget


class Funds(View):
    available: Decimal
    held: Decimal = Field(description="Set aside for calls under way, and not yet spent.")
    debt: Decimal = Field(description="Owed after a refund or a dispute. It blocks priced calls only.")


class CreditBalance(Funds):
    budgets: list[BudgetView] = Field(description="Those that apply to you. An app may have its own as well.")


class Lot(View):
    source: Source
    description: str
    credits: Decimal
    expires_at: datetime | None


class CreditOutlook(Funds):
    lots: list[Lot]
    spent_this_month: Decimal
    daily_rate: Decimal
    runs_out_on: date | None


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, everyday=130, synonyms="credits remaining left budget")
async def get_credit_balance(ctx: Context, args: NoArgs) -> CreditBalance:
    """See how many credits the workspace has, and what is left of your budgets. Only priced app tools and the
    workspace's own agent cost credits. Only a person can buy more or raise a budget.

    Example: getCreditBalance({})
    """
    caller = ctx.caller
    key_id = caller.spend_key and await find_key(ctx.db, caller.person_id, caller.spend_key)
    subjects = [
        Scope.WORKSPACE.of(),
        Scope.MEMBER.of(caller.person_id),
        Scope.CONNECTION.of(caller.connection_id),
        Scope.KEY.of(key_id),
    ]
    budgets = [await view_budget(ctx, budget) for budget in await standings(ctx.db, ctx.workspace.today(), subjects)]
    return CreditBalance(budgets=budgets, **await _funds(ctx))


@tool(Permission.BILLING_READ, Kind.READ, synonyms="expiry forecast run out")
async def examine_credits(ctx: Context, args: NoArgs) -> CreditOutlook:
    """See where the workspace's credits came from, which of them expire, and when they will run out.

    Example: examineCredits({})
    """
    today, zone = ctx.workspace.today(), ZoneInfo(ctx.workspace.timezone)
    month, window = today.replace(day=1), today - timedelta(days=WINDOW_DAYS - 1)
    days = await ctx.db.fetch(
        "SELECT day, millicredits FROM credit_spend WHERE subject = $1 AND day >= $2",
        Scope.WORKSPACE.of(),
        min(month, window),
    )
    rate = daily_rate({day: spent for day, spent in days if day >= window}, today)
    lots = await spendable_lots(ctx.db, clock.now())
    lasting = [(lot["remaining"], lot["expires_at"] and lot["expires_at"].astimezone(zone).date()) for lot in lots]
    return CreditOutlook(
        lots=[Lot(credits=to_credits(lot["remaining"]), **lot) for lot in lots],
        spent_this_month=to_credits(sum(spent for day, spent in days if day >= month)),
        daily_rate=to_credits(round(rate)),
        runs_out_on=runs_out_on(lasting, rate, today),
        **await _funds(ctx),
    )


async def _funds(ctx: Context) -> dict[str, Decimal]:
    funds = await read_funds(ctx.db, clock.now())
    return {"available": to_credits(funds.available), "held": to_credits(funds.held), "debt": to_credits(funds.debt)}
