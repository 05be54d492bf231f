import datetime as dt
from collections.abc import Mapping
from decimal import Decimal
from uuid import UUID

from dateutil.relativedelta import relativedelta
from pydantic import Field

from services.base.money import ZERO, round_total
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import Chart, load_chart
from workspaces.ledger.periods import Period, days_of
from workspaces.ledger.terms import TAX_ACCOUNTS, Side, SystemAccount
from workspaces.ledger.totals import DAY, Held, balances_at, movements_by_month
from workspaces.overview.balances import Balance, balances
from workspaces.reports.tools.ageing import Ages, ages_now
from workspaces.reports.tools.profit_and_loss import MonthResult, result_of
from workspaces.stock.tools.undispatched import UndispatchedCost, undispatched


class MonthEnd(MonthResult):
    cash: Decimal = Field(description="At the month's end.")


class SideAges(Ages):
    side: Side


class AccountingSummary(View):
    currency: str
    date_from: dt.date
    date_to: dt.date
    income: Decimal
    expenses: Decimal
    profit: Decimal
    undispatched_cost: UndispatchedCost
    cash: Decimal = Field(description="This and the next three are as at date_to.")
    receivables: Decimal
    payables: Decimal
    tax_owed: Decimal
    months: list[MonthEnd] = Field(description="The twelve up to date_to.")
    open_now: list[Balance]
    ageing: list[SideAges] = Field(description="Of open_now, by days overdue, in the workspace's currency.")
    drafts: int


@tool(
    Permission.REPORTS_READ,
    Kind.READ,
    everyday=230,
    synonyms="cash position financial overview health dashboard how is business doing revenue",
)
async def get_accounting_summary(ctx: Context, args: Period) -> AccountingSummary:
    """How the business stands: cash, what is owed each way and how much is overdue, tax owed, and income and profit
    for a period. Drafts are only counted. For the invoices behind a figure use searchInvoices, and for figures by
    account getProfitAndLoss or getBalanceSheet.

    Example: getAccountingSummary({})
    """
    first, last = await days_of(ctx, args)
    currency, chart = ctx.workspace.currency, await load_chart(ctx.db)
    before, after = await balances_at(ctx.db, first - DAY), await balances_at(ctx.db, last)
    result = result_of(chart, first, {key: held.amount - before[key].amount for key, held in after.items()})

    def balance(*uses: SystemAccount) -> Decimal:
        return round_total(sum((after[chart.used_for(use).id].amount for use in uses), ZERO), currency)

    months = await month_ends(ctx, chart, last, after)
    return AccountingSummary(
        currency=currency,
        date_from=first,
        date_to=last,
        income=result.income,
        expenses=result.expenses,
        profit=result.income - result.expenses,
        undispatched_cost=(await undispatched(ctx, first, last)).cost,
        cash=months[-1].cash,
        receivables=balance(SystemAccount.RECEIVABLES),
        payables=-balance(SystemAccount.PAYABLES),
        tax_owed=-balance(*TAX_ACCOUNTS),
        months=months,
        open_now=await balances(ctx),
        ageing=[
            SideAges(side=side, **dict(ages)) for side, ages in (await ages_now(ctx.db, ctx.workspace.today())).items()
        ],
        drafts=await ctx.db.fetchval("SELECT coalesce(sum(count), 0) FROM invoice_totals WHERE status = 'draft'"),
    )


async def month_ends(ctx: Context, chart: Chart, last: dt.date, closing: Mapping[UUID, Held]) -> list[MonthEnd]:
    """The twelve months up to `last`, given the balances at that day."""
    banks = [account.id for account in chart.accounts if account.bank_currency]
    cash = round_total(sum((closing[bank].amount for bank in banks), ZERO), ctx.workspace.currency)
    months = []
    for month in reversed(await movements_by_month(ctx.db, last.replace(day=1) - relativedelta(months=11), last)):
        months.append(MonthEnd(**dict(result_of(chart, *month)), cash=cash))
        cash -= sum(month.moved.get(bank, ZERO) for bank in banks)
    return months[::-1]
