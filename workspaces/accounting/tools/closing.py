"""Locking a period, and the financial year."""

import datetime as dt
from uuid import UUID, uuid5

from pydantic import Field

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day
from services.tools.tool import Kind, NoUndo, tool
from services.tools.warnings import Doubt, ask_about
from workspaces.ledger.journal import hold_postings
from workspaces.ledger.move_in import WAITING
from workspaces.ledger.periods import Periods, read_periods


class LockPeriod(Args):
    date: Day = Field(description="The last day to lock.")
    confirm: bool = Field(False, description="True locks despite drafts or unreconciled lines. Ask the user first.")


class ReopenPeriod(Args):
    date: Day | None = Field(None, description="The last day that stays locked. Left out, nothing does.")


class SetFinancialYear(Args):
    year_start_month: int = Field(ge=1, le=12)
    year_start_day: int = Field(1, ge=1, le=28)


class Locked(Periods):
    warnings: list[str]


@tool(
    Permission.LEDGER_MANAGE,
    Kind.DESTROY,
    undo=NoUndo("Only a person can reopen a locked period, in a browser."),
    synonyms="close books month end year end quarter freeze lock date",
)
async def lock_period(ctx: Context, args: LockPeriod) -> Locked:
    """Close the books up to a day: nothing can then be posted, paid, voided or reversed on or before it. Only a person
    can move the date back, so check with the user first. It asks before it locks days that have drafts or unreconciled
    bank lines. A year needs no other closing: its profit passes to retained earnings by itself.

    Example: lockPeriod({"date": "2026-12-31"})
    """
    if args.date > ctx.workspace.today():
        raise InvalidInput.at("date", "A day that has not come yet cannot be locked.")
    locked = await _lock_date_to_change(ctx)
    if locked and args.date < locked:
        raise Conflict(
            f"The books are locked up to {show_day(locked)}. Only a person can move that back, "
            f"at {ctx.workspace.address}/ledger/periods."
        )
    if args.date != locked:
        if not args.confirm:
            await _ask_if_unfinished(ctx, locked, args.date)
        await ctx.db.execute("UPDATE ledger_settings SET lock_date = $1", args.date)
        ctx.record(
            Effect("period.locked", _record_id(ctx), f"locked the books up to {args.date}", terms=str(args.date))
        )
    return Locked(**dict(await read_periods(ctx.db)), warnings=await left_open(ctx, None, args.date))


@tool(
    Permission.LEDGER_MANAGE,
    Kind.FINALISE,
    people_only=True,
    page="/ledger/periods",
    synonyms="unlock open closed month books lock date",
)
async def reopen_period(ctx: Context, args: ReopenPeriod) -> Periods:
    """Move the lock date back, or remove it. Figures that were already reported may then change.

    Example: reopenPeriod({"date": "2026-11-30"})
    """
    locked = await _lock_date_to_change(ctx)
    if locked is None:
        raise Conflict("The books are not locked.")
    if args.date and args.date >= locked:
        raise InvalidInput.at("date", f"Give a day before the present lock date, {show_day(locked)}.")
    await ctx.db.execute("UPDATE ledger_settings SET lock_date = $1", args.date)
    summary = f"moved the lock date back from {locked} to {args.date or 'none'}"
    ctx.record(Effect("period.reopened", _record_id(ctx), summary))
    return await read_periods(ctx.db)


@tool(
    Permission.LEDGER_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/ledger/periods",
    synonyms="fiscal accounting year end start",
)
async def set_financial_year(ctx: Context, args: SetFinancialYear) -> Periods:
    """Set the day on which each financial year starts. It changes how reports are cut, and posts nothing. While the
    books are locked it cannot be changed.

    Example: setFinancialYear({"year_start_month": 4, "year_start_day": 6})
    """
    month, day = args.year_start_month, args.year_start_day
    await hold_postings(ctx.db)
    periods = await read_periods(ctx.db)
    if (month, day) == (periods.year_start_month, periods.year_start_day):
        return periods
    if periods.lock_date:
        raise Conflict(
            f"The books are locked up to {show_day(periods.lock_date)}. Another start would change the "
            "profit and retained "
            "earnings that the locked period's reports show. Reopen all of the books first, and lock them again after."
        )
    await ctx.db.execute("UPDATE ledger_settings SET year_start_month = $1, year_start_day = $2", month, day)
    summary = f"made the financial year start on {day} {dt.date(2000, month, day):%B}"
    ctx.record(Effect("financial_year.changed", _record_id(ctx), summary))
    return await read_periods(ctx.db)


def _record_id(ctx: Context) -> UUID:
    """The workspace's own id stands for the company's details in the trail."""
    return uuid5(ctx.workspace.id, "periods")


async def _lock_date_to_change(ctx: Context) -> dt.date | None:
    await hold_postings(ctx.db)
    return (await read_periods(ctx.db)).lock_date


async def _ask_if_unfinished(ctx: Context, locked: dt.date | None, day: dt.date) -> None:
    """Only about the days that are locked now. The user has been asked about earlier ones."""
    doubts = [Doubt(text, day) for text in await left_open(ctx, locked, day)]
    ask_about(ctx, doubts, confirmed=False, yes=f"Lock the books up to {day} anyway")


async def left_open(ctx: Context, after: dt.date | None, last: dt.date) -> list[str]:
    [(drafts, lines)] = await ctx.db.fetch(
        f"""SELECT (SELECT count(*) FROM invoices WHERE status = 'draft' AND invoice_date > $1 AND invoice_date <= $2),
                  (SELECT count(*) FROM statement_lines WHERE {WAITING} AND date > $1 AND date <= $2)""",
        after or dt.date.min,
        last,
    )
    warnings = []
    if drafts and ctx.caller.may(Permission.INVOICES_READ):
        some = "1 draft invoice or bill is" if drafts == 1 else f"{drafts:,} draft invoices or bills are"
        warnings.append(f"{some} dated in this period. A draft cannot be approved with a date that is locked.")
    if lines and ctx.caller.may(Permission.BANK_READ):
        some = "1 bank statement line is" if lines == 1 else f"{lines:,} bank statement lines are"
        warnings.append(f"{some} not reconciled in this period. A line cannot be booked on a day that is locked.")
    return warnings
