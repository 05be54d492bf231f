"""The profit and loss, whole or by tracking category."""

import datetime as dt
from collections import defaultdict
from decimal import Decimal
from typing import Annotated

from dateutil.relativedelta import relativedelta
from pydantic import Field

from services.base.money import ZERO
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import Chart, load_chart
from workspaces.ledger.periods import Period, days_of
from workspaces.ledger.terms import AccountType
from workspaces.ledger.totals import DAY, movements, movements_by_month
from workspaces.ledger.tracked_totals import TrackedTotals, tracked_totals
from workspaces.ledger.tracking import UNASSIGNED, Category, Tracking, TrackingFilter, TrackingInput, categories_for
from workspaces.reports.sections import AccountFigure, Debits, Figure, Section, less, of_type, section
from workspaces.stock.tools.undispatched import UndispatchedCost, undispatched

_MOST_MONTHS = 36


class GetProfitAndLoss(Period):
    tracking: TrackingInput | None = Field(
        None, description=f'Only lines with these options: {{"Department": "Sales"}}, or "{UNASSIGNED}".'
    )
    split_by: Annotated[Line | None, renamed("split_by", to="group_by")] = Field(
        None, description="A tracking category."
    )


class MonthResult(View):
    month: dt.date
    income: Decimal
    expenses: Decimal = Field(description="With the cost of sales.")


class Results(View):
    income: Section
    cost_of_sales: Section
    gross_profit: Figure
    expenses: Section
    profit: Figure


class OptionResults(Results):
    option: str


class ProfitAndLoss(Results):
    currency: str
    date_from: dt.date
    date_to: dt.date
    previous_from: dt.date = Field(description="Each previous is for the same days a year earlier.")
    previous_to: dt.date
    undispatched_cost: UndispatchedCost
    months: list[MonthResult] = Field(description=f"The last {_MOST_MONTHS} at most.")
    tracking: Tracking | None
    split_by: str | None
    split: list[OptionResults] = Field(description=f"Each option that has figures, then {UNASSIGNED}.")


@tool(
    Permission.REPORTS_READ,
    Kind.READ,
    everyday=240,
    synonyms="P&L income statement revenue turnover expenses earnings net profit",
)
async def get_profit_and_loss(ctx: Context, args: GetProfitAndLoss) -> ProfitAndLoss:
    """The profit and loss report (income statement): income, costs and profit for a period, without tax: by account
    beside the year before, and by month. For what is behind a figure use getGeneralLedger.

    Example: getProfitAndLoss({"date_from": "2026-10-01", "date_to": "2026-12-31"})
    """
    first, last = await days_of(ctx, args)
    # Counted from the day after, so that a period that ends with February ends with it in a leap year too.
    earlier = first - relativedelta(years=1), last + DAY - relativedelta(years=1) - DAY
    chart, categories = await load_chart(ctx.db), await categories_for(ctx.db, (args.tracking, args.split_by))
    wanted = categories.filter(args.tracking or {}, "tracking")
    split_by = categories.category(args.split_by, "split_by") if args.split_by else None
    now, then = await movements(ctx.db, first, last), await movements(ctx.db, *earlier)
    charted_from = max(first, last.replace(day=1) - relativedelta(months=_MOST_MONTHS - 1))
    months: list[tuple[dt.date, Debits]] = list(await movements_by_month(ctx.db, charted_from, last))
    split = []
    if wanted or split_by:
        tracked, tracked_then = await tracked_totals(ctx.db, first, last), await tracked_totals(ctx.db, *earlier)
        now, then = tracked.narrow(now, wanted), tracked_then.narrow(then, wanted)
        months = [(start, tracked.in_month(start).narrow(moved, wanted)) for start, moved in months]
        if split_by:
            split = _split(chart, split_by, wanted, (tracked, now), (tracked_then, then))
    return ProfitAndLoss(
        **dict(_results(chart, now, then)),
        currency=ctx.workspace.currency,
        date_from=first,
        date_to=last,
        previous_from=earlier[0],
        previous_to=earlier[1],
        undispatched_cost=(await undispatched(ctx, first, last)).cost,
        months=[result_of(chart, *month) for month in months],
        tracking=categories.names(wanted),
        split_by=split_by.name if split_by else None,
        split=split,
    )


def result_of(chart: Chart, month: dt.date, moved: Debits) -> MonthResult:
    by_type: dict[str, Decimal] = defaultdict(Decimal)
    for account_id, amount in moved.items():
        by_type[chart.by_id[account_id].type] += amount
    return MonthResult(month=month, income=-by_type[AccountType.INCOME], expenses=by_type[AccountType.EXPENSE])


def by_account(report: ProfitAndLoss, part: str) -> list[tuple[AccountFigure, list[Decimal]]]:
    """A section of a split report as rows. An account whose options cancel out is in no total, but has a row."""
    columns = [{line.account: line for line in getattr(each, part).lines if line.amount} for each in report.split]
    accounts = {code: line for column in columns for code, line in column.items()}
    return [
        (accounts[code], [column[code].amount if code in column else ZERO for column in columns])
        for code in sorted(accounts)
    ]


def _results(chart: Chart, now: Debits, then: Debits) -> Results:
    costs = of_type(chart, AccountType.EXPENSE)
    income = section(AccountType.INCOME, of_type(chart, AccountType.INCOME), now, then)
    direct = section(AccountType.EXPENSE, (a for a in costs if a.is_cost_of_sales), now, then)
    expenses = section(AccountType.EXPENSE, (a for a in costs if not a.is_cost_of_sales), now, then)
    gross = less(income, direct)
    return Results(
        income=income, cost_of_sales=direct, gross_profit=gross, expenses=expenses, profit=less(gross, expenses)
    )


def _split(
    chart: Chart, category: Category, wanted: TrackingFilter, *periods: tuple[TrackedTotals, Debits]
) -> list[OptionResults]:
    now, then = (tracked.split(whole, wanted, category) for tracked, whole in periods)
    used = {key: option.name for key, option in category.options.items() if key in now or key in then}
    columns = [
        OptionResults(option=name, **dict(_results(chart, now[key], then[key])))
        for key, name in (*used.items(), (None, UNASSIGNED))
    ]
    *options, unassigned = columns
    return [
        *(each for each in options if each.income.lines + each.cost_of_sales.lines + each.expenses.lines),
        unassigned,
    ]
