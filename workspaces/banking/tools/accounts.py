"""Reading bank accounts and their statements."""

import datetime as dt
from collections import defaultdict
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Args, Day, Line, NoArgs, Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.banking.candidates import DEBTS, DESCRIBED, MOVEMENTS
from workspaces.banking.datasets import BANK_LINES
from workspaces.banking.position import Position, in_own_currency, position_of
from workspaces.banking.statements import currency_of
from workspaces.banking.suggesting import Suggestion, suggest
from workspaces.banking.tools.cost_correction import CostCorrection, corrections_on_offer
from workspaces.ledger.chart import Chart, ChartAccount, load_chart
from workspaces.ledger.move_in import WAITING, move_in_day
from workspaces.ledger.terms import Side, SystemAccount
from workspaces.ledger.totals import balances_at
from workspaces.records.lists.searching import add_search

_LISTED = 25
_MOST_TERMS = 30


class ExamineBankAccount(Paging):
    limit: int = Field(10, ge=1, le=100)
    account: Line | None = Field(None, description="The bank account's code, if not the main one.")
    date: Day | None = Field(None, description="For position. By default the day of the latest closing balance.")
    reconciled: bool = Field(False, description="True lists the reconciled lines instead, latest first.")
    query: Line | None = Field(None, description="Only lines with these words or this amount.")


class FindMatches(Args):
    line_id: UUID
    query: Line | None = Field(None, description="Contacts' names or invoices' numbers, with commas between.")


class BankAccount(View):
    account: str
    name: str
    is_main: bool = Field(description="The main account is used when a call names none.")
    currency: str
    balance: Decimal = Field(description="In the books today.")
    base_balance: Decimal
    unreconciled_lines: int


class BankAccountInFull(BankAccount):
    position: Position


class BankAccounts(Page[BankAccountInFull]):
    corrections: list[CostCorrection] = Field(description="On offer, for correctForeignAccount.")


class Movement(View):
    entry_id: UUID
    date: dt.date
    amount: Decimal
    memo: str
    source: str
    source_id: UUID
    contact_name: str | None


class LineView(View):
    line_id: UUID
    date: dt.date
    amount: Decimal
    description: str
    counterparty: str | None
    reference: str | None
    in_opening_balance: bool = Field(False, description="Dated up to the move-in day, so it needs no booking.")
    reconciled_with: list[Movement] = Field(default_factory=list)
    suggestions: list[Suggestion] = Field(default_factory=list)


class ExaminedBankAccount(BankAccountInFull, Page[LineView]):
    not_on_statement: list[Movement] = Field(description="The oldest entries that wait for a line, up to limit.")
    other_accounts: list[BankAccount]


class Debt(View):
    invoice_id: UUID
    label: str
    contact_name: str
    currency: str
    due_date: dt.date
    remaining: Decimal


class Matches(View):
    line: LineView
    account: str
    currency: str
    entries: list[Movement]
    invoices: list[Debt]


@tool(
    Permission.BANK_READ,
    Kind.READ,
    varies_by_role=True,
    synonyms="unreconciled unmatched transactions feed suggestions reconciliation",
)
async def examine_bank_account(ctx: Context, args: ExamineBankAccount) -> ExaminedBankAccount:
    """Everything needed to reconcile a bank account: its unreconciled statement lines, oldest first, each with
    suggested matches and their reasons, the entries that are on no statement yet, and whether it all agrees with the
    closing balance. It names the other bank accounts too. Act on it with reconcileLines. A suggestion is
    confident only if no evidence points elsewhere.

    Example: examineBankAccount({"account": "1000"})
    """
    chart = await load_chart(ctx.db)
    bank = chart.bank(args.account, "account")
    accounts, position = await _accounts(ctx, chart), await position_of(ctx, bank, args.date)
    page = await _lines(ctx, chart, bank, args)
    return ExaminedBankAccount(
        **dict(accounts.pop(bank.id)),
        **dict(page),
        position=position,
        not_on_statement=await _waiting(ctx, bank.id, args.date or dt.date.max, args.limit),
        other_accounts=list(accounts.values()),
    )


@tool(Permission.BANK_READ, Kind.READ, synonyms="cash balance money in the bank current checking savings credit card")
async def list_bank_accounts(ctx: Context, args: NoArgs) -> BankAccounts:
    """List the bank accounts, with their balances and how far each is reconciled.

    Example: listBankAccounts({})
    """
    chart = await load_chart(ctx.db)
    items = [
        BankAccountInFull(**dict(account), position=await position_of(ctx, chart.by_id[account_id]))
        for account_id, account in (await _accounts(ctx, chart)).items()
    ]
    return BankAccounts(items=items, corrections=await corrections_on_offer(ctx))


@tool(Permission.BANK_READ, Kind.READ, varies_by_role=True, synonyms="candidates bank statement line transaction")
async def find_matches(ctx: Context, args: FindMatches) -> Matches:
    """List the entries and unpaid invoices that a statement line could be, whatever their amounts.

    Example: findMatches({"line_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "query": "Acme"})
    """
    line = await ctx.db.fetchrow("SELECT * FROM statement_lines WHERE id = $1", args.line_id)
    if line is None:
        raise not_found("statement line", args.line_id)
    bank = (await load_chart(ctx.db)).by_id[line["account_id"]]
    terms = [term.strip() for term in (args.query or "").split(",") if term.strip()][:_MOST_TERMS] or [""]
    # Put in order first, so that only as many are described as it takes to fill the list.
    nearest = """(SELECT *, abs(date - $2::date) AS apart FROM bank_movements
                  WHERE account_id = $1 AND cleared_on IS NULL AND date BETWEEN $2::date - 366 AND $2 + 60
                  ORDER BY apart, entry_id OFFSET 0)"""
    entries = await ctx.db.fetch(
        f"""{DESCRIBED(nearest)}
            WHERE EXISTS (SELECT FROM unnest($3::text[]) term
                          WHERE strpos(fold(concat(e.memo, ' ', p.contact_name, ' ', p.reference)), fold(term)) > 0)
            ORDER BY m.apart, m.entry_id LIMIT $4""",
        bank.id,
        line["date"],
        terms,
        _LISTED * len(terms),
    )
    debts = []
    if ctx.caller.may(Permission.INVOICES_READ):
        debts = await ctx.db.fetch(
            f"""SELECT DISTINCT found.* FROM unnest($4::text[]) term, LATERAL (
                    SELECT debt.*, abs(remaining - $1) AS apart
                    FROM debts_near($1, $2, $3, nullif(term, ''), {_LISTED}) near,
                    LATERAL ({DEBTS} AND o.id = near OFFSET 0) debt ORDER BY apart, due_date, invoice_id LIMIT {_LISTED}
                ) found ORDER BY apart, due_date, invoice_id""",
            abs(line["amount"]),
            Side.SALES if line["amount"] > 0 else Side.PURCHASE,
            None if bank.bank_currency == ctx.workspace.currency else bank.bank_currency,
            terms,
        )
    return Matches(
        line=_view(line, await move_in_day(ctx.db)),
        account=bank.code,
        currency=currency_of(bank),
        entries=[Movement(**row) for row in entries],
        invoices=[Debt(**row) for row in debts],
    )


async def _accounts(ctx: Context, chart: Chart) -> dict[UUID, BankAccount]:
    held = await balances_at(ctx.db, ctx.workspace.today())
    rows = await ctx.db.fetch(f"SELECT account_id, count(*) FROM statement_lines WHERE {WAITING} GROUP BY 1")
    waiting = {row[0]: row[1] for row in rows}
    return {
        bank.id: BankAccount(
            account=bank.code,
            name=bank.name,
            is_main=bank.use == SystemAccount.BANK,
            currency=currency_of(bank),
            balance=in_own_currency(ctx, bank, held[bank.id]),
            base_balance=held[bank.id].amount,
            unreconciled_lines=waiting.get(bank.id, 0),
        )
        for bank in chart.banks
    }


async def _lines(ctx: Context, chart: Chart, bank: ChartAccount, paging: ExamineBankAccount) -> Page[LineView]:
    reconciled, searched = paging.reconciled, [each for each in BANK_LINES.fields if each.key in BANK_LINES.searched]
    state, after, order = ("reconciled", "<", "DESC") if reconciled else ("NOT reconciled", ">", "ASC")
    moved_in, last = await move_in_day(ctx.db), read_cursor(paging.cursor, tuple[dt.date, UUID])

    async def fetch(dated: str | None, start: tuple[dt.date, UUID] | None) -> list[Row]:
        where = Conditions(paging.limit + 1)
        where.add("account_id = {}", bank.id)
        where.add(f"date {dated} {{}}", moved_in if dated else None)
        where.add(f"(date, id) {after} ({{}}, {{}})", *start or [None])
        add_search(where, searched, paging.query)
        return await ctx.db.fetch(
            f"SELECT * FROM statement_lines r WHERE {state} AND {where} ORDER BY date {order}, id {order} LIMIT $1",
            *where.values,
        )

    if reconciled:
        found = await fetch(None, last)
    elif last and last[0] <= moved_in:
        found = await fetch("<=", last)
    else:
        # Lines that the opening balance covers come last, since they need no work.
        found = await fetch(">", last)
        found += await fetch("<=", None) if len(found) <= paging.limit and moved_in > dt.date.min else []
    rows, cursor = cut_page(found, paging.limit, lambda row: (row["date"], row["id"]))
    items = [_view(row, moved_in) for row in rows]
    if reconciled:
        tied = defaultdict(list)
        for row in await ctx.db.fetch(f"{MOVEMENTS} WHERE m.line_id = ANY ($1)", [item.line_id for item in items]):
            tied[row["line_id"]].append(Movement(**row))
        for item in items:
            item.reconciled_with = tied[item.line_id]
    else:
        waiting = [row for row in rows if row["date"] > moved_in]
        for item, suggestions in zip(items, await suggest(ctx, chart, bank, waiting), strict=False):
            item.suggestions = suggestions
    return Page[LineView](items=items, next_cursor=cursor)


async def _waiting(ctx: Context, bank_id: UUID, day: dt.date, limit: int) -> list[Movement]:
    """An entry and its reversal that both wait cancel out, and are left out."""
    rows = await ctx.db.fetch(
        f"""{MOVEMENTS} WHERE m.account_id = $1 AND m.cleared_on IS NULL AND m.date <= $2
            AND (m.opposite_id IS NULL OR NOT EXISTS (
                SELECT FROM bank_movements o WHERE (o.entry_id, o.account_id) = (m.opposite_id, m.account_id)
                AND o.line_id IS NULL AND o.date <= $2 OFFSET 0))
            ORDER BY m.cleared_on, m.date LIMIT $3""",
        bank_id,
        day,
        limit,
    )
    return [Movement(**row) for row in rows]


def _view(line: Row, moved_in: dt.date) -> LineView:
    covered = not line["reconciled"] and line["date"] <= moved_in
    return LineView(line_id=line["id"], in_opening_balance=covered, **line)
