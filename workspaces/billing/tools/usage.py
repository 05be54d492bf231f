from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.agent.runs import ASK_AGENT
from services.base.dates import show_day
from services.base.refusals import InvalidInput
from services.billing.amounts import to_credits
from services.billing.app_names import app_names
from services.db.transaction import Row, Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, View
from services.tools.spelling import RenamedValues, renamed
from services.tools.tool import Kind, tool
from workspaces.audit.titles import tool_titles
from workspaces.billing.metering import Dimension

MAX_DAYS = 366
_MAX_GROUPS = 100
_UNNAMED = {Dimension.APP: "Built-in tools", Dimension.CONNECTION: "Browser and schedules", Dimension.TOOL: "Unknown"}
_AGENT = "The workspace's agent"
_DAYS = """SELECT key, day, calls, refused, millicredits FROM usage_days
           WHERE dimension = $1 AND day BETWEEN $2 AND $3 ORDER BY day"""
# The agent is no app, so its calls are counted with the built-in tools, which are free. They are taken out by tool.
_DAYS_BY_APP = """
    WITH days AS (SELECT * FROM usage_days WHERE day BETWEEN $1 AND $2 AND dimension IN ('app', 'tool')),
    agent AS (SELECT * FROM days WHERE dimension = 'tool' AND key = $3)
    SELECT key, day, sum(calls)::bigint AS calls, sum(refused)::bigint AS refused,
           sum(millicredits)::bigint AS millicredits
    FROM (SELECT key, day, calls, refused, millicredits FROM days WHERE dimension = 'app'
          UNION ALL SELECT '', day, -calls, -refused, -millicredits FROM agent
          UNION ALL SELECT $4, day, calls, refused, millicredits FROM agent) parts
    GROUP BY key, day HAVING sum(calls) > 0 ORDER BY day"""
_NAMES = {
    Dimension.PERSON: "SELECT id, email FROM known_people WHERE id = ANY ($1)",
    Dimension.CONNECTION: """SELECT c.id, c.name || ' (' || p.email || ')' FROM connections c
                             JOIN known_people p ON p.id = c.person_id WHERE c.id = ANY ($1)""",
}


class GetUsage(Args):
    by: Annotated[Dimension, RenamedValues({"person": "member"}), renamed("by", to="group_by")] = Dimension.APP
    date_from: Day | None = Field(None, description="By default 30 days ago.")
    date_to: Day | None = None
    daily: bool = Field(False, description="Also give each group's days.")


class Counted(View):
    calls: int
    refused: int
    credits: Decimal


class UsageDay(Counted):
    day: date


class UsageGroup(Counted):
    name: str = Field(description="For an app its slug, and for a tool its name.")
    title: str = Field(description="As people know it.")
    days: list[UsageDay]


class UsageReport(Counted):
    date_from: date
    date_to: date
    groups: list[UsageGroup] = Field(description="The costliest first. Past 100, the rest are summed as the last.")


@tool(Permission.BILLING_READ, Kind.READ, everyday=140, synonyms="API calls consumption credits spent")
async def get_usage(ctx: Context, args: GetUsage) -> UsageReport:
    """See how many calls were made and what they cost in credits, by app, person, connection or tool. Calls show a
    few seconds after they end. For what is left to spend, use getCreditBalance.

    Example: getUsage({"group_by": "member", "date_from": "2027-01-01"})
    """
    last = args.date_to or ctx.workspace.today()
    first = args.date_from or last - timedelta(days=29)
    if not 0 <= (last - first).days < MAX_DAYS:
        raise InvalidInput.at("date_from", f"Give a date on or before {show_day(last)}, and at most a year before it.")
    if args.by is Dimension.APP:
        rows = await ctx.db.fetch(_DAYS_BY_APP, first, last, ASK_AGENT, _AGENT)
    else:
        rows = await ctx.db.fetch(_DAYS, args.by, first, last)
    by_key = _grouped(rows, "key")
    ranked = sorted(by_key, key=lambda key: (-_sum(by_key[key], "millicredits"), -_sum(by_key[key], "calls"), key))
    names = await _names(ctx.db, args.by, ranked[:_MAX_GROUPS])
    groups = [_group(names.get(key, key), by_key[key], args.daily) for key in ranked[:_MAX_GROUPS]]
    if args.by in (Dimension.APP, Dimension.TOOL):
        keys = [group.name for group in groups]
        titles = await (app_names(ctx.db, keys) if args.by is Dimension.APP else tool_titles(ctx, keys))
        for group in groups:
            group.title = titles[group.name]
    if rest := [row for key in ranked[_MAX_GROUPS:] for row in by_key[key]]:
        groups.append(_group("All others", rest, args.daily))
    return UsageReport(date_from=first, date_to=last, groups=groups, **_counted(rows))


def _grouped(rows: list[Row], column: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def _sum(rows: list[Row], column: str) -> int:
    return sum(row[column] for row in rows)


def _counted(rows: list[Row]) -> dict[str, Any]:
    credits = to_credits(_sum(rows, "millicredits"))
    return {"calls": _sum(rows, "calls"), "refused": _sum(rows, "refused"), "credits": credits}


def _group(name: str, rows: list[Row], daily: bool) -> UsageGroup:
    days = [UsageDay(day=day, **_counted(part)) for day, part in sorted(_grouped(rows, "day").items())] if daily else []
    return UsageGroup(name=name, title=name, days=days, **_counted(rows))


async def _names(db: Transaction, dimension: Dimension, keys: list[str]) -> dict[str, str]:
    query = _NAMES.get(dimension)
    rows = await db.fetch(query, [UUID(key) for key in keys if key]) if query else []
    return {str(row[0]): row[1] for row in rows} | {"": _UNNAMED.get(dimension, "")}
