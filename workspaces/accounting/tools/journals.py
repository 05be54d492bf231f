"""Manual journals, and reversing any entry that has no document behind it."""

import datetime as dt
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.dates import show_day
from services.base.ids import new_id
from services.base.money import ZERO, show_money
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, Day, Line, Name
from services.tools.spelling import renamed
from services.tools.tool import Kind, NoUndo, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.company.numbering import next_number
from workspaces.ledger import journal
from workspaces.ledger.chart import Chart, load_chart
from workspaces.ledger.coding import Coded, DebitOrCredit, start_coding
from workspaces.ledger.journal import Posting
from workspaces.ledger.records import JOURNAL
from workspaces.ledger.terms import Source, SystemAccount
from workspaces.ledger.tools.entries import EntryView, entry_view
from workspaces.ledger.totals import balances_at

# Taking an entry back needs the permission that making it did.
_REVERSIBLE: dict[str, Permission] = {
    Source.MANUAL: Permission.LEDGER_POST,
    Source.TAX_CORRECTION: Permission.LEDGER_POST,
    Source.BANK: Permission.PAYMENTS_RECORD,
    Source.TRANSFER: Permission.PAYMENTS_RECORD,
}


class JournalLineInput(DebitOrCredit, Coded):
    pass


class PostJournal(Args):
    memo: Annotated[Name, renamed("memo", to="notes")] = Field(
        description="Why it is posted. It can never be changed or erased."
    )
    date: Day | None = Field(None, description="By default today.")
    lines: Annotated[list[JournalLineInput], IfEmpty("Enter at least two lines: a debit and a credit.")] = Field(
        min_length=2, max_length=200
    )


class EntryId(Args):
    entry_id: UUID


class EntryInFull(EntryView):
    reversible: bool
    history: list[HistoryItem]


class ReverseJournal(EntryId):
    date: Day | None = Field(None, description="By default its own date. For an accrual, a day of the next period.")
    reason: Line | None = None


@tool(
    Permission.LEDGER_POST,
    Kind.FINALISE,
    undo="reverseJournal",
    synonyms="manual adjustment accrual prepayment depreciation debit credit entry year end",
)
async def post_journal(ctx: Context, args: PostJournal) -> EntryView:
    """Post a manual journal, such as depreciation, an accrual or a correction, in the workspace's currency. Debits
    MUST equal credits. It cannot name receivables, payables, stock or the tax accounts. For money that moved use
    recordBankTransaction; a journal on a foreign bank account only revalues it.

    Example: postJournal({"notes": "Depreciation for January", "lines": [{"account": "6800", "debit": 250},
    {"account": "0100", "credit": 250}]})
    """
    currency, chart = ctx.workspace.currency, await load_chart(ctx.db)
    coding = await start_coding(ctx, args.lines)
    debits = credits = ZERO
    day = args.date or ctx.workspace.today()
    for index, line in enumerate(args.lines):
        path = f"lines[{index}]"
        if not (amount := line.signed(currency, path)):
            raise InvalidInput.at(f"{path}.debit", "Give a debit or a credit.")
        debits, credits = debits + max(amount, ZERO), credits + max(-amount, ZERO)
        account = chart.named(line.account, f"{path}.account")
        if account.bank_currency not in (None, currency) and not line.tax_type:
            tracking = coding.categories.for_line(line.tracking, f"{path}.tracking")
            coding.postings.append(Posting(account.id, amount, ZERO, tracking))
        else:
            coding.add(chart.for_line(line.account, f"{path}.account"), amount, line, path)
    if debits != credits:
        shown = [show_money(amount, currency) for amount in (debits, credits, abs(debits - credits))]
        raise InvalidInput.at("lines", "Debits come to {} and credits to {}, which is {} apart.".format(*shown))
    await _refuse_revaluing_empty_account(ctx, chart, coding.postings, day)
    _, number = await next_number(ctx.db, JOURNAL.series_named(Source.MANUAL))
    memo = f"{number}: {args.memo}"
    entry_id = await journal.post(ctx.db, day, memo, Source.MANUAL, new_id(), coding.postings, coding.taxes)
    summary = f"posted a journal of {show_money(debits, currency)}: {args.memo}"
    terms = ", ".join(f"{line.account} {line.signed(currency, ''):+}" for line in args.lines)
    ctx.record(Effect("journal.posted", entry_id, summary, Measure.JOURNALLED, debits, terms=terms))
    ctx.undo_with("reverseJournal", entry_id=entry_id)
    return await entry_view(ctx.db, entry_id)


@tool(
    Permission.LEDGER_POST,
    Kind.DESTROY,
    undo=NoUndo("A reversal is final. Post the entry again instead."),
    synonyms="undo cancel delete wrong entry posting bank transaction transfer",
)
async def reverse_journal(ctx: Context, args: ReverseJournal) -> EntryView:
    """Reverse a manual journal, a bank transaction or a transfer by posting its opposite; searchJournal finds it. For
    an invoice use voidInvoice, and for a payment reversePayment. The result is the reversal.

    Example: reverseJournal({"entry_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "date": "2027-02-01"})
    """
    await ctx.db.lock(f"entry {args.entry_id}")
    entry = await entry_view(ctx.db, args.entry_id)
    if entry.source not in _REVERSIBLE:
        raise Conflict(f"This entry follows its {entry.source.replace('_', ' ')}. Change or reverse that instead.")
    ctx.require(_REVERSIBLE[entry.source], f"reverse a {entry.source.replace('_', ' ')}")
    if entry.reverses_id or entry.reversed_by_id:
        raise Conflict(f"This entry {'is itself a reversal' if entry.reverses_id else 'has been reversed already'}.")
    await journal.require_unreconciled(ctx.db, entry.entry_id)
    memo = f"Reversal of {entry.memo}" + (f" ({args.reason})" if args.reason else "")
    reversal = await journal.reverse(ctx.db, entry.entry_id, args.date or entry.date, memo)
    measure, amount = _measure_of_reversing(entry)
    summary = f"reversed the entry {entry.memo}, {show_money(amount, ctx.workspace.currency)}"
    ctx.record(Effect("journal.reversed", entry.entry_id, summary, measure, amount))
    if entry.source == Source.BANK and (set_off := _set_off_within(entry, await load_chart(ctx.db))):
        summary = f"reversed the set-off of {show_money(set_off, ctx.workspace.currency)} within it"
        ctx.record(Effect("bank_transaction.set_off", entry.entry_id, summary, Measure.JOURNALLED, set_off))
    return await entry_view(ctx.db, reversal)


@tool(Permission.LEDGER_READ, Kind.READ, synonyms="posting debits credits double entry")
async def get_journal_entry(ctx: Context, args: EntryId) -> EntryInFull:
    """Read one entry of the journal, with its history if it has no document behind it.

    Example: getJournalEntry({"entry_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    entry = await entry_view(ctx.db, args.entry_id)
    permitted = entry.source in _REVERSIBLE and ctx.caller.may(_REVERSIBLE[entry.source])
    reversible = permitted and not (entry.reverses_id or entry.reversed_by_id)
    return EntryInFull(**dict(entry), reversible=reversible, history=await history_of(ctx, entry.entry_id))


async def _refuse_revaluing_empty_account(ctx: Context, chart: Chart, postings: list[Posting], day: dt.date) -> None:
    revalued = [posting for posting in postings if posting.foreign_amount is not None]
    if not revalued:
        return
    held = await balances_at(ctx.db, day)
    for bank in chart.banks:
        changes = [posting.amount for posting in revalued if posting.account == bank.id]
        if changes and not held[bank.id].foreign_amount and held[bank.id].amount + sum(changes):
            raise InvalidInput.at(
                "lines",
                f"{bank.name} is empty on {show_day(day)}, so it is worth nothing and cannot be revalued. "
                "If money moved, "
                "record it as a bank transaction.",
                next_step="For money that moved use recordBankTransaction.",
            )


def _measure_of_reversing(entry: EntryView) -> tuple[Measure, Decimal]:
    if entry.source != Source.BANK:
        return Measure.JOURNALLED, sum((line.amount for line in entry.lines if line.amount > 0), ZERO)
    # Taking back money received lowers the bank just as paying out does.
    received = sum((line.amount for line in entry.lines if line.bank_currency), ZERO)
    return Measure.PAID_OUT if received > 0 else Measure.RECEIVED, abs(received)


def _set_off_within(entry: EntryView, chart: Chart) -> Decimal:
    """A bank transaction's negative parts, which stand on the same side as the bank."""
    tax = {chart.used_for(use).code for use in (SystemAccount.OUTPUT_TAX, SystemAccount.INPUT_TAX)}
    moved = sum((line.amount for line in entry.lines if line.bank_currency), ZERO)
    parts = (line.amount for line in entry.lines if not line.bank_currency and line.account not in tax)
    return sum((abs(part) for part in parts if part * moved > 0), ZERO)


async def journal_numbers_have_no_gaps(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    [(issued, posted)] = await db.fetch(
        """SELECT coalesce((SELECT last - first + 1 FROM number_series WHERE kind = $1), 0),
                  (SELECT count(*) FROM journal_entries WHERE source = $1 AND reverses_id IS NULL)""",
        Source.MANUAL,
    )
    if issued != posted:
        yield f"{issued} journal numbers were issued, but {posted} journals are posted."
