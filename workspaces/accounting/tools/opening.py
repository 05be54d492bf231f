"""Where the books stood on the day that a business moved in."""

import datetime as dt
from decimal import Decimal
from uuid import UUID, uuid5

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.money import ZERO, exact_money, show_money
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Day, Name, NoArgs, View
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable, ask_about
from workspaces.accounting.unpaid import (
    LOCK,
    UnpaidInvoice,
    begin_intake,
    bring_in,
    number_of,
    prepare,
    require_new,
    whose,
)
from workspaces.company.tools.series import continue_old_numbers
from workspaces.invoicing.plausibility import invoice_rate_doubts
from workspaces.ledger import journal
from workspaces.ledger.chart import Chart, load_chart
from workspaces.ledger.coding import DebitOrCredit
from workspaces.ledger.journal import Posting
from workspaces.ledger.terms import Source, SystemAccount
from workspaces.ledger.totals import balances_at


class OpeningBalance(DebitOrCredit):
    account: Name = Field(description="A code from listAccounts.")
    foreign_amount: Amount | None = Field(None, description="What a foreign bank account held, in its own currency.")


class SetOpeningBalances(Confirmable):
    date: Day = Field(description="The last day of the old books.")
    balances: list[OpeningBalance] | None = Field(None, max_length=2000, description="Replaces any given before.")
    unpaid: list[UnpaidInvoice] = Field(default_factory=list, max_length=500, description="Adds to any given before.")


class OpeningLine(View):
    account: str
    debit: Decimal | None
    credit: Decimal | None
    foreign_amount: Decimal | None


class Opening(View):
    date: dt.date | None
    entry_id: UUID | None
    account: str = Field(description="The code of the opening balances account.")
    balances: list[OpeningLine]
    unexplained: Decimal = Field(description="Left on the opening balances account, credit positive. It should be 0.")


class Opened(Opening):
    invoice_ids: list[UUID] = Field(description="One for each of unpaid, in order.")
    warnings: list[str]


@tool(Permission.LEDGER_READ, Kind.READ, synonyms="conversion starting brought forward")
async def get_opening_balances(ctx: Context, args: NoArgs) -> Opening:
    """Read the opening balances as they were last set.

    Example: getOpeningBalances({})
    """
    return await _read(ctx, await load_chart(ctx.db))


@tool(
    Permission.LEDGER_POST,
    Kind.FINALISE,
    undo="setOpeningBalances",
    synonyms="conversion starting brought forward migrate switch accounting software",
)
async def set_opening_balances(ctx: Context, args: SetOpeningBalances) -> Opened:
    """Bring in the old books' closing trial balance, and the invoices and bills that were unpaid then. Leave
    receivables, payables and stock out of balances: they come from unpaid, and from stock entered as opening. Tax owed
    goes on the account for tax paid and refunded. Unpaid invoices keep their numbers, add no income or tax, and are
    paid with recordPayment.

    Example: setOpeningBalances({"date": "2026-12-31", "balances": [{"account": "1000", "debit": 5000}, {"account":
    "3000", "credit": 6200}], "unpaid": [{"type": "sales_invoice", "contact_name": "Acme Ltd", "number": "1041",
    "date": "2026-12-10", "amount_due": 1200}]})
    """
    if args.balances is None and not args.unpaid:
        raise InvalidInput.at(
            "balances", "Enter at least one balance or unpaid invoice.", next_step="Give balances, unpaid or both."
        )
    await ctx.db.lock(LOCK)
    chart = await load_chart(ctx.db)
    if args.balances is not None:
        await _replace(ctx, chart, args.date, args.balances)
    ids = await _bring_in_unpaid(ctx, args) if args.unpaid else []
    account = chart.used_for(SystemAccount.OPENING_BALANCES)
    opening, warnings = await _read(ctx, chart), await continue_old_numbers(ctx, ids)
    if opening.unexplained:
        shown = show_money(abs(opening.unexplained), ctx.workspace.currency)
        warnings.append(f"{shown} is left on {account.name}. Some balance, unpaid invoice or stock is still missing.")
    return Opened(**dict(opening), invoice_ids=ids, warnings=warnings)


async def _bring_in_unpaid(ctx: Context, args: SetOpeningBalances) -> list[UUID]:
    ctx.require(Permission.INVOICES_APPROVE, "bring in unpaid invoices")
    intake = await begin_intake(ctx, args.date, [number_of(each.number, each.invoice_date) for each in args.unpaid])
    prepared = []
    for n, unpaid in enumerate(args.unpaid):
        contact = await whose(ctx, unpaid, f"unpaid[{n}].contact_id")
        require_new(intake, unpaid, contact, f"unpaid[{n}]")
        prepared.append(prepare(intake, unpaid, contact, f"unpaid[{n}]"))
    ask_about(ctx, await invoice_rate_doubts(ctx, [each.document.header for each in prepared]), confirmed=args.confirm)
    await bring_in(ctx, intake, prepared)
    return [each.item.id for each in prepared]


async def _replace(ctx: Context, chart: Chart, day: dt.date, balances: list[OpeningBalance]) -> None:
    postings = [_posting(ctx, chart, balance, f"balances[{index}]") for index, balance in enumerate(balances)]
    earlier, record_id = await _read(ctx, chart), uuid5(ctx.workspace.id, Source.OPENING)
    if earlier.entry_id and earlier.date:
        await journal.reverse(ctx.db, earlier.entry_id, earlier.date, "Opening balances replaced")
    if any(posting.amount for posting in postings):
        rest = Posting(SystemAccount.OPENING_BALANCES, -sum((posting.amount for posting in postings), ZERO))
        await journal.post(ctx.db, day, "Opening balances", Source.OPENING, record_id, [*postings, rest])
    # Taking the earlier ones out changes the books as much as putting them in did.
    amount = _size([p.amount for p in postings]) + _size(
        [(b.debit or ZERO) - (b.credit or ZERO) for b in earlier.balances]
    )
    summary = f"set the opening balances at {day}"
    ctx.record(Effect("opening_balances.set", record_id, summary, Measure.JOURNALLED, amount))
    ctx.undo_with("setOpeningBalances", date=earlier.date or day, balances=[dict(line) for line in earlier.balances])


def _size(amounts: list[Decimal]) -> Decimal:
    return max(sum((a for a in amounts if a > 0), ZERO), -sum((a for a in amounts if a < 0), ZERO))


def _posting(ctx: Context, chart: Chart, balance: OpeningBalance, path: str) -> Posting:
    amount = balance.signed(ctx.workspace.currency, path)
    account = chart.named(balance.account, f"{path}.account", or_archived=True)
    if account.use in (SystemAccount.RECEIVABLES, SystemAccount.PAYABLES):
        raise InvalidInput.at(
            f"{path}.account",
            f"{account.name} is made up of its invoices, so enter each unpaid invoice instead.",
            next_step="List those as unpaid.",
        )
    if account.use and not account.bank_currency:
        chart.for_line(account.code, f"{path}.account")
    field = f"{path}.foreign_amount"
    if account.bank_currency in (None, ctx.workspace.currency):
        if balance.foreign_amount:
            raise InvalidInput.at(field, f"{account.name} is not in a foreign currency. Leave this out.")
        return Posting(account.id, amount)
    assert account.bank_currency is not None
    if bool(amount) != bool(balance.foreign_amount):
        raise InvalidInput.at(field, f"Give both what it held in {account.bank_currency} and what that was worth.")
    held = exact_money(balance.foreign_amount or ZERO, account.bank_currency, field)
    return Posting(account.id, amount, held.copy_sign(amount))


async def _read(ctx: Context, chart: Chart) -> Opening:
    rest = chart.used_for(SystemAccount.OPENING_BALANCES).id
    lines = await ctx.db.fetch(
        """SELECT l.* FROM journal_entries e JOIN journal_lines l ON l.entry_id = e.id
           WHERE e.source = $1 AND e.reverses_id IS NULL
             AND NOT EXISTS (SELECT FROM journal_entries r WHERE r.reverses_id = e.id) ORDER BY l.position""",
        Source.OPENING,
    )
    day = lines[0]["date"] if lines else None
    today = ctx.workspace.today()
    return Opening(
        date=day,
        entry_id=lines[0]["entry_id"] if lines else None,
        account=chart.by_id[rest].code,
        balances=[
            OpeningLine(
                account=chart.by_id[line["account_id"]].code,
                debit=line["amount"] if line["amount"] > 0 else None,
                credit=-line["amount"] if line["amount"] < 0 else None,
                foreign_amount=line["foreign_amount"] and abs(line["foreign_amount"]),
            )
            for line in lines
            if line["account_id"] != rest
        ],
        unexplained=-(await balances_at(ctx.db, max(day or today, today)))[rest].amount,
    )
