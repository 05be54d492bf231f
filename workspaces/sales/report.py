"""The pipeline report. Each currency has figures of its own, and none is converted."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from dateutil.relativedelta import relativedelta
from pydantic import Field

from services.base.money import ZERO, round_total
from services.base.refusals import InvalidInput
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, Line, View
from services.tools.tool import Kind, tool
from workspaces.sales.models import DealStatus
from workspaces.sales.team import OWNER_HELP, member_id

_MAX_MONTHS = 60
_REASONS_SHOWN = 10
_THEN = """(SELECT m.*, d.owner_id FROM deals d JOIN (
                SELECT DISTINCT ON (deal_id) * FROM deal_steps WHERE date <= $2 ORDER BY deal_id DESC, step DESC
            ) m ON m.deal_id = d.id)"""


class GetPipelineReport(Args):
    as_at: Day | None = Field(None, description="By default today.")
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


@tool(Permission.SALES_READ, Kind.READ)
async def get_pipeline_report(ctx: Context, args: GetPipelineReport) -> PipelineReport:
    """The sales pipeline as at any date, in each currency: open deals by stage with their weighted value, what was won
    and lost by month, the win rate and the reasons for losses. For the deals behind a figure use searchDeals.

    Example: getPipelineReport({"date_from": "2027-01-01"})
    """
    today = ctx.workspace.today()
    as_at = args.as_at or today
    start = args.date_from or as_at.replace(day=1) - relativedelta(months=11)
    count = (as_at.year - start.year) * 12 + as_at.month - start.month + 1
    if start > as_at or count > _MAX_MONTHS:
        raise InvalidInput.at("date_from", f"Give a day in the {_MAX_MONTHS} months up to {as_at}.")
    months = [start.replace(day=1) + relativedelta(months=n) for n in range(count)]
    rows = await ctx.db.fetch(
        f"""SELECT currency, status, CASE status WHEN 'open' THEN stage_id END AS stage_id,
                   CASE WHEN status <> 'open' THEN date_trunc('month', since::timestamp)::date END AS month,
                   loss_reason, count(*), sum(value) AS value
            FROM {_THEN if as_at < today else "deals"} d
            WHERE (status = 'open' OR since BETWEEN $1 AND $2) AND ($3::uuid IS NULL OR owner_id = $3)
            GROUP BY 1, 2, 3, 4, 5""",
        start,
        as_at,
        await member_id(ctx, args.owner, even_former=True),
    )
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
            MonthTally(month=m, won=add_up(wins, month=m).value, lost=add_up(losses, month=m).value) for m in months
        ],
        loss_reasons=sorted(reasons, key=lambda one: (-one.count, -one.value, one.reason))[:_REASONS_SHOWN],
    )
