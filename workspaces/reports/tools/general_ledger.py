"""One account's lines, with a running balance."""

import datetime as dt
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import Field

from services.base.jsonio import dumps
from services.base.money import ZERO
from services.base.refusals import InvalidInput
from services.db.conditions import Conditions
from services.db.paging import Place, cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, Name, Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import load_chart
from workspaces.ledger.periods import Period, days_of, read_periods
from workspaces.ledger.terms import PROFIT_TYPES, SystemAccount
from workspaces.ledger.tools.accounts import AccountView
from workspaces.ledger.totals import DAY, balances_at, carried_in
from workspaces.ledger.tracking import Tracking, TrackingInput, categories_for

# The filter is JSON, with null for a category that must be unassigned.
_TRACKED = "NOT EXISTS (SELECT FROM jsonb_each_text({}::text::jsonb) WHERE l.tracking ->> key IS DISTINCT FROM value)"
# A year's profit has no entry. This id puts it before the entries of the day on which it is carried in.
_NO_ENTRY = UUID(int=0)


class GetGeneralLedger(Paging, Period):
    account: Name = Field(description="A code from listAccounts.")
    tracking: TrackingInput | None = Field(None, description="As in getProfitAndLoss, for income and expenses.")


class LedgerLine(View):
    entry_id: UUID | None = Field(description="Null for a year's profit, which is worked out and never posted.")
    date: dt.date
    memo: str
    source: str
    source_id: UUID | None
    amount: Decimal = Field(description="A debit is positive, here and in the balances.")
    foreign_amount: Decimal | None
    balance: Decimal
    tracking: Tracking | None = None


class GeneralLedger(Page[LedgerLine]):
    account: AccountView
    currency: str
    date_from: dt.date
    date_to: dt.date
    tracking: Tracking | None
    opening_balance: Decimal = Field(description="Income and expenses start the period at 0.")
    closing_balance: Decimal


@tool(Permission.LEDGER_READ, Kind.READ, synonyms="account transactions activity detail nominal drill down")
async def get_general_ledger(ctx: Context, args: GetGeneralLedger) -> GeneralLedger:
    """The general ledger: the transactions behind an account's figure in a report, oldest first, with a running
    balance. For the other side of an entry use searchJournal.

    Example: getGeneralLedger({"account": "6100", "date_from": "2026-10-01", "date_to": "2026-12-31"})
    """
    chart = await load_chart(ctx.db)
    account = chart.named(args.account, "account", or_archived=True)
    first, last = await days_of(ctx, args)
    wanted = (await categories_for(ctx.db, [args.tracking])).filter(args.tracking or {}, "tracking")
    only = dumps(wanted).decode()
    if wanted and account.type not in PROFIT_TYPES:
        raise InvalidInput.at("tracking", "Only an income or expense account can be filtered by tracking category.")
    carried = {}
    if account.use == SystemAccount.RETAINED_EARNINGS:
        carried = await carried_in(ctx.db, chart, await read_periods(ctx.db), last)

    async def held_on(day: dt.date) -> Decimal:
        if wanted:
            # Such an account starts the period at 0, so the days before it do not matter.
            return await _tracked_sum(ctx, account.id, only, first, day)
        posted = (await balances_at(ctx.db, day))[account.id].amount
        return sum((amount for start, amount in carried.items() if start <= day), posted)

    opening = await held_on(first - DAY)
    left_behind = opening if account.type in PROFIT_TYPES else ZERO
    balance = opening - left_behind
    where = Conditions(args.limit + 1, account.id, last)
    where.add(_TRACKED, only if wanted else None)
    if after := read_cursor(args.cursor, tuple[Day, UUID, Place]):
        where.add("(l.date, l.entry_id) >= ({0}, {1}) AND (l.date, l.entry_id, l.position) > ({0}, {1}, {2})", *after)
        earlier_that_day = await ctx.db.fetchval(
            f"""SELECT coalesce(sum(amount), 0) FROM journal_lines l
                WHERE account_id = $1 AND date = $2 AND (entry_id, position) <= ($3, $4) AND {_TRACKED.format("$5")}""",
            account.id,
            *after,
            only,
        )
        balance = await held_on(after[0] - DAY) + carried.get(after[0], ZERO) + earlier_that_day - left_behind
    else:
        where.add("l.date >= {}", first)
    found = await ctx.db.fetch(
        f"""SELECT l.*, e.memo, e.source, e.source_id FROM (
                SELECT * FROM journal_lines l WHERE l.account_id = $2 AND l.date <= $3 AND {where}
                ORDER BY l.date, l.entry_id, l.position LIMIT $1
            ) l, LATERAL (SELECT * FROM journal_entries WHERE id = l.entry_id OFFSET 0) e
            ORDER BY l.date, l.entry_id, l.position""",
        *where.values,
    )
    shown_from = after[0] + DAY if after else first
    years = [_year_line(start, amount) for start, amount in carried.items() if start >= shown_from]
    rows, cursor = cut_page(sorted([*years, *map(dict, found)], key=_place), args.limit, _place)
    categories = await categories_for(ctx.db, [wanted, *(row.get("tracking") for row in rows)])
    named: list[dict[str, Any]] = [row | {"tracking": categories.names(row.get("tracking"))} for row in rows]
    return GeneralLedger(
        items=[LedgerLine(**row, balance=(balance := balance + row["amount"])) for row in named],
        tracking=categories.names(wanted),
        next_cursor=cursor,
        account=AccountView.model_validate(account),
        currency=ctx.workspace.currency,
        date_from=first,
        date_to=last,
        opening_balance=opening - left_behind,
        closing_balance=await held_on(last) - left_behind,
    )


async def _tracked_sum(ctx: Context, account_id: UUID, only: str, first: dt.date, last: dt.date) -> Decimal:
    total: Decimal = await ctx.db.fetchval(
        f"""SELECT coalesce(sum(amount), 0) FROM journal_lines l
            WHERE account_id = $1 AND date BETWEEN $2 AND $3 AND {_TRACKED.format("$4")}""",
        *(account_id, first, last, only),
    )
    return total


def _place(line: dict[str, Any]) -> tuple[dt.date, UUID, int]:
    return line["date"], line["entry_id"] or _NO_ENTRY, line["position"]


def _year_line(start: dt.date, amount: Decimal) -> dict[str, Any]:
    memo = f"{'Loss' if amount > 0 else 'Profit'} of the year that ended on {start - DAY}"
    unposted = dict.fromkeys(("entry_id", "source_id", "foreign_amount"))
    return {"date": start, "position": 0, "memo": memo, "source": "year_end", "amount": amount, **unposted}
