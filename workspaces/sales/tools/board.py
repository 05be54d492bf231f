"""What only the pages need: the board, and the choices that their forms offer."""

import datetime as dt
from decimal import Decimal

from services.identity.permissions import Permission
from services.identity.roles import load_roles
from services.tools.context import Context
from services.tools.fields import NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.sales.models import DealStatus
from workspaces.sales.reading import DealView, list_deals
from workspaces.sales.tools.deal_search import DealFilter, deals_matching
from workspaces.sales.tools.stages import Stages, load_stages

_CARDS = 20
_CLOSED_DAYS = 30
_KEPT_OPEN = "SELECT * FROM deal_totals WHERE month = 'infinity'"


class Worth(View):
    currency: str
    value: Decimal


class BoardColumn(View):
    name: str
    status: DealStatus
    count: int
    totals: list[Worth]
    deals: list[DealView]


class Board(View):
    columns: list[BoardColumn]
    closed_from: dt.date


class Colleague(View):
    email: str
    name: str


class SalesChoices(Stages):
    team: list[Colleague]
    loss_reasons: list[str]


@tool(Permission.SALES_READ, Kind.READ, pages_only=True)
async def get_deal_board(ctx: Context, args: DealFilter) -> Board:
    """Each stage with its totals and newest deals, and what was won and lost in the last 30 days.

    Example: getDealBoard({"owner": "me"})
    """
    closed_from = ctx.workspace.today() - dt.timedelta(days=_CLOSED_DAYS)
    matching = await deals_matching(ctx, args)
    # The kept totals know a deal's owner, and nothing else that the board is filtered by.
    each = "SELECT *, 1 AS count FROM deals"
    open_deals = f"{each} WHERE status = 'open'" if args.query or args.contact_id else _KEPT_OPEN
    recent = f"{each} WHERE status IN ('won', 'lost') AND since >= ${len(matching.values) + 1}"
    sums = await ctx.db.fetch(
        f"""SELECT status, stage_id, currency, sum(count) AS count, sum(value) AS value FROM (
                SELECT status, stage_id, currency, count, value FROM ({open_deals}) d WHERE {matching}
                UNION ALL SELECT status, NULL, currency, count, value FROM ({recent}) d WHERE {matching}
            ) parts GROUP BY 1, 2, 3 HAVING sum(count) > 0 ORDER BY 4 DESC, 3""",
        *matching.values,
        closed_from,
    )
    places = [(stage.name, DealStatus.OPEN, stage.stage_id) for stage in await load_stages(ctx.db)]
    columns = []
    for name, status, stage_id in [*places, ("Won", DealStatus.WON, None), ("Lost", DealStatus.LOST, None)]:
        where = matching.copy()
        where.add("status = {}", status)
        where.add("stage_id = {}", stage_id)
        where.add("since >= {}", None if stage_id else closed_from)
        totals = [row for row in sums if (row["status"], row["stage_id"]) == (status, stage_id)]
        order = "id DESC" if stage_id else "since DESC, id DESC"
        columns.append(
            BoardColumn(
                name=name,
                status=status,
                count=sum(row["count"] for row in totals),
                totals=[Worth(**row) for row in totals],
                deals=await list_deals(ctx, where, _CARDS, order) if totals else [],
            )
        )
    return Board(columns=columns, closed_from=closed_from)


@tool(Permission.SALES_READ, Kind.READ, synonyms="pipeline stages loss reasons")
async def list_sales_choices(ctx: Context, args: NoArgs) -> SalesChoices:
    """List the pipeline's stages, the members who can work on deals, and the reasons that deals were lately lost for.

    Example: listSalesChoices({})
    """
    team = await ctx.db.fetch(
        """SELECT p.email, coalesce(nullif(p.name, ''), p.email) AS name
           FROM memberships m JOIN people p ON p.id = m.person_id
           WHERE m.removed_at IS NULL AND m.role = ANY ($1) ORDER BY 2""",
        [role for role, held in (await load_roles(ctx.db)).items() if Permission.SALES_WRITE in held],
    )
    reasons = await ctx.db.fetch(
        """SELECT loss_reason FROM (SELECT loss_reason FROM deals WHERE status = 'lost' ORDER BY id DESC LIMIT 200) d
           WHERE loss_reason IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 10"""
    )
    return SalesChoices(
        stages=await load_stages(ctx.db),
        team=[Colleague(**row) for row in team],
        loss_reasons=[row[0] for row in reasons],
    )
