"""The pipeline report. Each currency has figures of its own, and none is converted."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

from dateutil.relativedelta import relativedelta
from pydantic import Field

from services.base.dates import show_day
from services.base.money import ZERO, round_total
from services.base.refusals import InvalidInput
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, Line, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.sales.models import DealStatus
from workspaces.sales.team import OWNER_HELP, member_id

_MAX_MONTHS = 60
_REASONS_SHOWN = 10
ALIKE = "month, status, stage_id, currency, loss_reason"
KEPT_TOTALS = f"SELECT {ALIKE}, owner_id, count, value FROM deal_totals"
_CHANGES = """SELECT closing_month(status, closed), status, stage_id, currency, loss_reason, owner_id,
                     {0}count, {0}value FROM deal_changes""".format
# From $1 to $2, where $3 is the first whole month and $4 the month after $2. For whole months it takes the deals as
# they are now, less all that has changed since. For the days before those, it adds up the changes until $2.
_PIPELINE = f"""
    SELECT {ALIKE}, sum(count) AS count, sum(value) AS value FROM (
        {KEPT_TOTALS} WHERE month >= $3 AND month < $4
        UNION ALL {KEPT_TOTALS} WHERE month = 'infinity'
        UNION ALL {_CHANGES("-")} WHERE span = 'month' AND start >= $4 AND closed >= $3 AND closed < $4
        UNION ALL {_CHANGES("-")} WHERE span = 'month' AND start >= $4 AND closed = 'infinity'
        UNION ALL {_CHANGES("-")} WHERE span = 'day' AND start > $2 AND start < $4 AND closed >= $3
        UNION ALL {_CHANGES("+")} WHERE span = 'day' AND start <= $2
                                    AND status <> 'open' AND closed >= $1 AND closed < $3
    ) parts WHERE $5::uuid IS NULL OR owner_id = $5 GROUP BY {ALIKE} HAVING sum(count) > 0"""


class GetPipelineReport(Args):
    as_at: Annotated[Day | None, renamed("as_at", to="date")] = Field(None, description="By default today.")
    date_from: Day | None = Field(None, description="Wins and losses count from here. By default for 12 months.")
    owner: Line | None = Field(None, description=OWNER_HELP)


class Tally(View):
    count: int
    value: Decimal


class StageTally(Tally):
    stage: str
    probability: int
    weighted: Decimal = Field(description="The value times the stage's probability.")


class ReasonTally(Tally):
    reason: str


class MonthTally(View):
    month: dt.date
    won: Decimal
    lost: Decimal


class Pipeline(View):
    currency: str
    stages: list[StageTally]
    open: Tally
    weighted: Decimal
    won: Tally
    lost: Tally
    win_rate: int | None = Field(description="The percentage of closed deals that were won.")
    months: list[MonthTally]
    loss_reasons: list[ReasonTally] = Field(description="The 10 commonest.")


class PipelineReport(View):
    as_at: dt.date
    date_from: dt.date
    currencies: list[Pipeline] = Field(description="The workspace's own first. Never add them together.")


@tool(Permission.SALES_READ, Kind.READ, synonyms="sales forecast funnel win rate opportunities")
async def get_pipeline_report(ctx: Context, args: GetPipelineReport) -> PipelineReport:
    """The sales pipeline as at any date, in each currency: open deals by stage with their weighted value, what was won
    and lost by month, the win rate and the reasons for losses. For the deals behind a figure use searchDeals.

    Example: getPipelineReport({"date_from": "2027-01-01"})
    """
    as_at = args.as_at or ctx.workspace.today()
    start = args.date_from or as_at.replace(day=1) - relativedelta(months=11)
    count = (as_at.year - start.year) * 12 + as_at.month - start.month + 1
    if start > as_at or count > _MAX_MONTHS:
        raise InvalidInput.at("date_from", f"Give a day in the {_MAX_MONTHS} months up to {show_day(as_at)}.")
    months = [start.replace(day=1) + relativedelta(months=n) for n in range(count)]
    first_month = start + relativedelta(months=start.day > 1, day=1)
    owner_id = await member_id(ctx, args.owner, even_former=True)
    rows = await ctx.db.fetch(_PIPELINE, start, as_at, first_month, as_at + relativedelta(months=1, day=1), owner_id)
    stages = await ctx.db.fetch(
        "SELECT * FROM deal_stages WHERE NOT archived OR id = ANY ($1) ORDER BY archived, position",
        list({row["stage_id"] for row in rows}),
    )
    home = ctx.workspace.currency
    return PipelineReport(
        as_at=as_at,
        date_from=start,
        currencies=[
            _pipeline(currency, [row for row in rows if row["currency"] == currency], stages, months)
            for currency in (home, *sorted({row["currency"] for row in rows} - {home}))
        ],
    )


def _pipeline(currency: str, rows: Sequence[Row], stages: Sequence[Row], months: Sequence[dt.date]) -> Pipeline:
    def add_up(some: Sequence[Row], **wanted: object) -> Tally:
        chosen = [row for row in some if all(row[name] == value for name, value in wanted.items())]
        value = sum((row["value"] for row in chosen), ZERO)
        return Tally(count=sum(row["count"] for row in chosen), value=round_total(value, currency))

    unclosed, wins, losses = ([row for row in rows if row["status"] == status] for status in DealStatus)
    by_stage = []
    for stage in stages:
        tally = add_up(unclosed, stage_id=stage["id"])
        weighted = round_total(tally.value * stage["probability"] / 100, currency)
        by_stage.append(
            StageTally(**dict(tally), stage=stage["name"], probability=stage["probability"], weighted=weighted)
        )
    by_month: dict[tuple[str, dt.date], list[Row]] = defaultdict(list)
    for row in rows:
        by_month[row["status"], row["month"]].append(row)
    by_reason: dict[str, list[Row]] = {}
    for row in losses:
        by_reason.setdefault((row["loss_reason"] or "").casefold(), []).append(row)
    reasons = [
        ReasonTally(**dict(add_up(same)), reason=min(row["loss_reason"] or "Not known" for row in same))
        for same in by_reason.values()
    ]
    won, lost = add_up(wins), add_up(losses)
    closed = won.count + lost.count
    return Pipeline(
        currency=currency,
        stages=by_stage,
        open=add_up(unclosed),
        weighted=sum((stage.weighted for stage in by_stage), ZERO),
        won=won,
        lost=lost,
        win_rate=round(100 * won.count / closed) if closed else None,
        months=[
            MonthTally(month=m, won=add_up(by_month["won", m]).value, lost=add_up(by_month["lost", m]).value)
            for m in months
        ],
        loss_reasons=sorted(reasons, key=lambda one: (-one.count, -one.value, one.reason))[:_REASONS_SHOWN],
    )
