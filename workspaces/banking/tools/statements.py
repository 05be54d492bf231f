import datetime as dt
from decimal import Decimal
from uuid import UUID, uuid5

from pydantic import Field

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.money import exact_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Args, Day, Line, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.banking.position import Position, position_of
from workspaces.banking.statement_intake import take_lines
from workspaces.banking.statements import KnownLine, Lookalikes, NewLine, currency_of
from workspaces.banking.tools.reconciling import LineIds, locked_lines
from workspaces.ledger.chart import ChartAccount, load_chart


class AddStatementLines(Args):
    account: Line | None = Field(None, description="The bank account's code, if not the main one.")
    lines: list[NewLine] = Field(default_factory=list, max_length=500)
    closing_balance: Amount | None = Field(None, description="As the statement says it. Overdrawn is negative.")
    closing_date: Day | None = Field(None, description="By default the last line's date.")
    all_new: bool = Field(False, description="True adds even lines that look known. Ask the user first.")
    lookalikes: Lookalikes = None
    confirm: bool = Field(False, description="True answers that the lookalikes are separate payments.")


class WithdrawStatement(Args):
    account_id: UUID
    line_ids: list[UUID]
    closing_date: Day | None = None
    closing_balance: Amount | None = Field(None, description="What it was before, if there was one.")


class LinesAdded(View):
    account: str
    added: int
    line_ids: list[UUID]
    already_known: list[int] = Field(description="The places in lines, from 0, of those that were not added again.")
    matched: list[KnownLine] = Field(description="For each of already_known, the line that it is taken to be.")
    position: Position


class LinesRemoved(View):
    removed: int


@tool(Permission.BANK_RECONCILE, Kind.CREATE, undo="withdrawStatement", synonyms="enter bank transactions feed by hand")
async def add_statement_lines(ctx: Context, args: AddStatementLines) -> LinesAdded:
    """Enter the lines of a bank statement, its closing balance, or both. This posts nothing. Lines that the account
    has already are skipped, so statements may overlap, but all of a day's lines MUST come in one call. Then use
    examineBankAccount for what each line matches.

    Example: addStatementLines({"lines": [{"date": "2027-01-15", "amount": 1440, "description": "ACME LTD INV-0007"}],
    "closing_balance": 6440})
    """
    if not args.lines and args.closing_balance is None:
        raise InvalidInput.at(
            "lines", "Enter at least one line, or a closing balance.", next_step="Give lines or a closing_balance."
        )
    bank = (await load_chart(ctx.db)).bank(args.account, "account")
    taken = await take_lines(ctx, bank, args.lines, args.lookalikes, confirmed=args.confirm, all_new=args.all_new)
    restore = {}
    if count := len(taken.line_ids):
        summary = f"entered {count} statement line{'s' * (count > 1)} for {bank.name}"
        ctx.record(Effect("statement.added", taken.line_ids[0], summary))
    if args.closing_balance is not None:
        day = args.closing_date or max((line.date for line in args.lines), default=None)
        if day is None:
            raise InvalidInput.at("closing_date", "Say which day the balance is for.")
        balance = exact_money(args.closing_balance, currency_of(bank), "closing_balance")
        if (before := await _set_closing(ctx, bank, day, balance)) != balance:
            restore = {"closing_date": day, "closing_balance": before}
    if count or restore:
        ctx.undo_with("withdrawStatement", account_id=bank.id, line_ids=taken.line_ids, **restore)
    position = await position_of(ctx, bank)
    return LinesAdded(
        account=bank.code,
        added=count,
        line_ids=taken.line_ids,
        already_known=list(taken.known),
        matched=list(taken.known.values()),
        position=position,
    )


@tool(
    Permission.BANK_RECONCILE,
    Kind.DESTROY,
    undo=NoUndo("The lines are not kept. Enter them again."),
    synonyms="delete duplicate wrong bank transactions",
)
async def remove_statement_lines(ctx: Context, args: LineIds) -> LinesRemoved:
    """Remove statement lines that were entered by mistake and are not reconciled.

    Example: removeStatementLines({"line_ids": ["0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"]})
    """
    return await _remove(ctx, args.line_ids)


@tool(Permission.BANK_RECONCILE, Kind.DESTROY, internal=True, undo=NoUndo("Enter the statement again instead."))
async def withdraw_statement(ctx: Context, args: WithdrawStatement) -> LinesRemoved:
    """Take back the lines and the closing balance that one call of addStatementLines entered.

    Example: withdrawStatement({"account_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "line_ids": []})
    """
    removed = await _remove(ctx, args.line_ids)
    if args.closing_date and (bank := (await load_chart(ctx.db)).by_id.get(args.account_id)):
        await _set_closing(ctx, bank, args.closing_date, args.closing_balance)
    return removed


async def _remove(ctx: Context, line_ids: list[UUID]) -> LinesRemoved:
    lines = await locked_lines(ctx, line_ids)
    if tied := next((line for line in lines if line.reconciled), None):
        shown = show_money(tied.amount, currency_of((await load_chart(ctx.db)).by_id[tied.account_id]))
        raise Conflict(
            f"The line of {shown} on {show_day(tied.date)} is reconciled. Unreconcile it first.",
            next_step="Use unreconcileLines on it first.",
        )
    await ctx.db.execute("DELETE FROM statement_lines WHERE id = ANY ($1)", line_ids)
    if count := len(lines):
        ctx.record(Effect("statement.withdrawn", lines[0].id, f"removed {count} statement line{'s' * (count > 1)}"))
    return LinesRemoved(removed=len(lines))


async def _set_closing(ctx: Context, bank: ChartAccount, day: dt.date, amount: Decimal | None) -> Decimal | None:
    """Returns what it was before."""
    before: Decimal | None = await ctx.db.fetchval(
        "DELETE FROM closing_balances WHERE account_id = $1 AND date = $2 RETURNING amount", bank.id, day
    )
    if amount is not None:
        await ctx.db.execute(
            "INSERT INTO closing_balances (workspace_id, account_id, date, amount) VALUES ($1, $2, $3, $4)",
            ctx.workspace.id,
            bank.id,
            day,
            amount,
        )
    change = "took back the" if amount is None else f"entered {show_money(amount, currency_of(bank))} as the"
    summary = f"{change} closing balance of {bank.name} on {day}"
    if amount != before:
        ctx.record(Effect("statement.closing_balance_set", uuid5(bank.id, str(day)), summary))
    return before
