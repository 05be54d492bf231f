"""The balance sheet and the trial balance."""

import datetime as dt
from decimal import Decimal

from pydantic import Field

from services.base.money import ZERO
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, View
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import load_chart
from workspaces.ledger.periods import read_periods
from workspaces.ledger.terms import TAX_ACCOUNTS, AccountType
from workspaces.ledger.totals import DAY, rolled_forward
from workspaces.reports.sections import Figure, Section, less, section


class AsAt(Args):
    date: Day | None = Field(None, description="By default today.")


class BalanceSheet(View):
    currency: str
    date: dt.date
    previous_date: dt.date = Field(description="Each previous is as at this day, the end of the year before.")
    assets: Section
    liabilities: Section
    net_assets: Figure
    equity: Section = Field(description="Its amount includes year_profit.")
    year_profit: Figure


class TrialLine(View):
    account: str
    name: str
    type: AccountType
    debit: Decimal
    credit: Decimal


class TrialBalance(View):
    currency: str
    date: dt.date
    year_start: dt.date
    lines: list[TrialLine]
    debits: Decimal
    credits: Decimal


@tool(Permission.REPORTS_READ, Kind.READ, synonyms="assets liabilities equity financial position net worth")
async def get_balance_sheet(ctx: Context, args: AsAt) -> BalanceSheet:
    """The balance sheet: what the business owns and owes at the end of a day, beside the end of the last financial
    year. Earlier years' profit is in retained earnings. For what is behind a figure use getGeneralLedger.

    Example: getBalanceSheet({"date": "2026-12-31"})
    """
    day, chart, periods = args.date or ctx.workspace.today(), await load_chart(ctx.db), await read_periods(ctx.db)
    year_end = periods.year_start(day) - DAY
    now = await rolled_forward(ctx.db, chart, day, periods.year_start(day))
    then = await rolled_forward(ctx.db, chart, year_end, periods.year_start(year_end))
    # Only the tax accounts' sum is owed or owned, so all three stand on its side.
    tax = [chart.used_for(use) for use in TAX_ACCOUNTS]
    tax_side = AccountType.ASSET if sum(now[account.id] for account in tax) > 0 else AccountType.LIABILITY
    assets, liabilities, equity, income, expenses = (
        section(kind, (a for a in chart.accounts if kind == (tax_side if a in tax else a.type)), now, then)
        for kind in AccountType
    )
    profit = less(income, expenses)
    equity.amount += profit.amount
    equity.previous += profit.previous
    return BalanceSheet(
        currency=ctx.workspace.currency,
        date=day,
        previous_date=year_end,
        assets=assets,
        liabilities=liabilities,
        net_assets=less(assets, liabilities),
        equity=equity,
        year_profit=profit,
    )


@tool(Permission.REPORTS_READ, Kind.READ, synonyms="TB account balances accountant")
async def get_trial_balance(ctx: Context, args: AsAt) -> TrialBalance:
    """The trial balance: every account's debit or credit balance at the end of a day. Income and expenses are for the
    financial year so far, and earlier years' are in retained earnings.

    Example: getTrialBalance({"date": "2026-12-31"})
    """
    day, chart = args.date or ctx.workspace.today(), await load_chart(ctx.db)
    start = (await read_periods(ctx.db)).year_start(day)
    debits = await rolled_forward(ctx.db, chart, day, start)
    lines = [
        TrialLine(
            account=a.code, name=a.name, type=AccountType(a.type), debit=max(amount, ZERO), credit=max(-amount, ZERO)
        )
        for a in chart.accounts
        if (amount := debits[a.id])
    ]
    return TrialBalance(
        currency=ctx.workspace.currency,
        date=day,
        year_start=start,
        lines=lines,
        debits=sum((line.debit for line in lines), ZERO),
        credits=sum((line.credit for line in lines), ZERO),
    )
