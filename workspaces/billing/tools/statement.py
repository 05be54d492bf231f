"""The monthly statement, and the calls behind each line. Neither holds any business data."""

from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.base.money import plain
from services.billing.amounts import to_credits
from services.billing.budgets import Period
from services.billing.holds import TOOL
from services.billing.meters import METER
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfMalformed
from services.tools.fields import Args, Line, Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.audit.titles import tool_titles


class GetStatement(Args):
    month: Annotated[str | None, IfMalformed("Give a year and a month, such as 2027-01.")] = Field(
        None, pattern=r"^2[01]\d\d-(0[1-9]|1[0-2])$", description="As 2027-01. By default this one."
    )


class SearchCharges(GetStatement, Paging):
    tool: Line


class Movement(View):
    day: date
    description: str
    credits: Decimal


class StatementLine(View):
    tool: str
    # As people know it.
    title: str
    charges: int
    credits: Decimal
    meter: str | None = Field(None, description="Set if this is an app's usage.")
    quantity: Decimal | None = None
    free_quantity: Decimal | None = Field(None, description="The part of quantity from a trial or the sandbox.")


class Statement(View):
    month: str
    first_day: date
    # Every month that can have a statement, the latest first.
    months: list[date]
    opening: Decimal
    movements: list[Movement]
    lines: list[StatementLine]
    spent: Decimal
    closing: Decimal


class Charge(View):
    call_id: UUID
    at: datetime
    person: str
    connection: str | None
    quantity: Decimal | None
    credits: Decimal
    refunded: Decimal


@tool(Permission.BILLING_READ, Kind.READ, synonyms="monthly credits usage billing")
async def get_credit_statement(ctx: Context, args: GetStatement) -> Statement:
    """See a month's credits: the balance before and after, what came in or expired, and what each tool and meter
    cost. For the calls behind a line, use searchCharges.

    Example: getCreditStatement({"month": "2027-01"})
    """
    first, following = _month(ctx, args)
    movements = await ctx.db.fetch(
        """SELECT day, CASE WHEN credit = 'expired' THEN 'Expired: '
                            WHEN credit = 'withdrawn' THEN 'Refunded or disputed: '
                            WHEN debit = 'withdrawn' THEN 'Reinstated: ' ELSE ''
                       END || coalesce(l.description, 'credits already spent'),
                  CASE WHEN credit = 'lot' THEN e.millicredits ELSE -e.millicredits END
           FROM credit_entries e LEFT JOIN credit_lots l ON l.id = e.lot_id
           WHERE charge_id IS NULL AND day >= $1 AND day < $2 AND credit <> 'debt' ORDER BY number""",
        first,
        following,
    )
    moved = [Movement(day=day, description=text, credits=to_credits(amount)) for day, text, amount in movements]
    lines = await _lines(ctx, first, following)
    months = await ctx.db.fetch(
        """SELECT generate_series(date_trunc('month', coalesce(min(day), $1)::timestamp), $1::date::timestamp,
                                  '1 month')::date AS first FROM credit_entries ORDER BY first DESC""",
        ctx.workspace.today(),
    )
    return Statement(
        month=f"{first:%Y-%m}",
        first_day=first,
        months=[row["first"] for row in months],
        opening=await _balance_before(ctx.db, first),
        movements=sorted(moved + await _refunds(ctx, first, following), key=attrgetter("day")),
        lines=lines,
        spent=plain(sum((line.credits for line in lines), Decimal(0))),
        closing=await _balance_before(ctx.db, following),
    )


@tool(Permission.BILLING_READ, Kind.READ, synonyms="credits spent app costs")
async def search_charges(ctx: Context, args: SearchCharges) -> Page[Charge]:
    """List who was charged for a tool in a month, and when, the latest first.

    Example: searchCharges({"month": "2027-01", "tool": "timesheets_billTime"})
    """
    where = Conditions(args.limit + 1)
    where.add("c.tool = {} AND c.day >= {} AND c.day < {}", args.tool, *_month(ctx, args))
    where.add("(c.day, c.id) < ({}, {})", *read_cursor(args.cursor, tuple[date, UUID]) or [None])
    found = await ctx.db.fetch(
        f"""SELECT c.id AS call_id, c.day, c.at, c.millicredits, trim_scale(c.quantity) AS quantity,
                   (SELECT coalesce(sum(r.millicredits), 0) FROM credit_refunds r WHERE charge_id = c.id) AS given_back,
                   (SELECT email FROM known_people WHERE id = c.person_id) AS person,
                   (SELECT name FROM connections WHERE id = c.connection_id) AS connection
            FROM credit_charges c WHERE {where} ORDER BY c.day DESC, c.id DESC LIMIT $1""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: (row["day"], row["call_id"]))
    items = [
        Charge(credits=to_credits(row["millicredits"]), refunded=to_credits(row["given_back"]), **row) for row in rows
    ]
    return Page[Charge](items=items, next_cursor=cursor)


async def _refunds(ctx: Context, first: date, following: date) -> list[Movement]:
    """A day's refunds for one tool share a line, so that a developer cannot fill the statement."""
    rows = await ctx.db.fetch(
        """SELECT r.day, c.tool, sum(r.millicredits)::bigint, count(*),
                  CASE WHEN min(reason) = max(reason) THEN min(reason) END
           FROM credit_refunds r JOIN credit_charges c ON c.id = r.charge_id
           WHERE r.day >= $1 AND r.day < $2 GROUP BY r.day, c.tool ORDER BY r.day, c.tool""",
        first,
        following,
    )
    titles = await tool_titles(ctx, {row["tool"] for row in rows})
    refunds = []
    for day, name, amount, count, reason in rows:
        text = f"{count:,} refunds of {titles[name]}" if count > 1 else f"Refund of {titles[name]}"
        refunds.append(
            Movement(day=day, description=f"{text} (“{reason}”)" if reason else text, credits=to_credits(amount))
        )
    return refunds


async def _lines(ctx: Context, first: date, following: date) -> list[StatementLine]:
    """Usage that was all free has a line too."""
    rows = await ctx.db.fetch(
        """SELECT tool, coalesce(charges, 0) AS charges, coalesce(spent, 0) AS spent, meter, quantity, free_quantity
           FROM (SELECT substr(subject, length($3) + 1), sum(charges)::bigint, sum(millicredits)::bigint
                 FROM credit_spend WHERE day >= $1 AND day < $2 AND starts_with(subject, $3) GROUP BY subject
                ) charged (tool, charges, spent)
           FULL JOIN (SELECT app || $4 || meter, meter, trim_scale(sum(quantity)),
                             trim_scale(coalesce(sum(quantity) FILTER (WHERE free), 0))
                      FROM meter_months WHERE month = $1 GROUP BY app, meter
                     ) metered (tool, meter, quantity, free_quantity) USING (tool)
           ORDER BY 3 DESC, tool""",
        first,
        following,
        TOOL,
        METER,
    )
    titles = await tool_titles(ctx, [row["tool"] for row in rows])
    return [StatementLine(title=titles[row["tool"]], credits=to_credits(row["spent"]), **row) for row in rows]


def _month(ctx: Context, args: GetStatement) -> tuple[date, date]:
    first = date.fromisoformat(f"{args.month}-01") if args.month else Period.MONTH.start(ctx.workspace.today())
    return first, Period.MONTH.next_start(first)


async def _balance_before(db: Transaction, day: date) -> Decimal:
    last = "SELECT balance_after FROM credit_entries WHERE day < $1 ORDER BY day DESC, number DESC LIMIT 1"
    return to_credits(await db.fetchval(last, day) or 0)
