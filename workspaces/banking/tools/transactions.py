"""Money that moved without an invoice: spending, receipts, fees and transfers."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect, Foreign, Measure
from services.base.ids import new_id
from services.base.money import ZERO, exact_money, plain, show_money
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import Amount, Args, Day, ExchangeRate, Line, Name, Positive
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable, Doubt, ask_about
from workspaces.banking.statements import currency_of
from workspaces.documents.arithmetic import convert
from workspaces.documents.rates import required_rate
from workspaces.invoicing.plausibility import date_doubts, rate_doubts
from workspaces.ledger import journal
from workspaces.ledger.average_cost import value_moved
from workspaces.ledger.chart import Chart, ChartAccount, load_chart
from workspaces.ledger.coding import Coded, start_coding
from workspaces.ledger.journal import Posting
from workspaces.ledger.terms import PROFIT_TYPES, Source, SystemAccount
from workspaces.ledger.tools.entries import EntryView, entry_view
from workspaces.ledger.totals import balances_at


class Part(Coded):
    amount: Amount | None = Field(
        None, description="With tax, in the bank account's currency. One may be left out. A deduction is negative."
    )


class RecordBankTransaction(Confirmable):
    direction: Literal["in", "out"]
    amount: Annotated[Amount, Positive] = Field(description="With tax, in the bank account's currency.")
    parts: Annotated[list[Part], IfEmpty("Choose an account for what this was for."), renamed("parts", to="lines")] = (
        Field(min_length=1, max_length=50, description="What it was for.")
    )
    account: Line | None = Field(None, description="The bank account's code, if not the main one.")
    date: Day | None = Field(None, description="By default today.")
    memo: Annotated[Line | None, renamed("memo", to="notes")] = Field(
        None, description="It can never be changed or erased."
    )
    exchange_rate: ExchangeRate | None = Field(None, description="MUST be set for a foreign bank account.")


class TransferMoney(Confirmable):
    from_account: Name
    to_account: Name
    amount: Annotated[Amount, Positive] = Field(description="What left, in from_account's currency.")
    amount_received: Annotated[Amount, Positive] | None = Field(None, description="MUST be set if currencies differ.")
    date: Day | None = Field(None, description="By default today.")
    exchange_rate: ExchangeRate | None = Field(None, description="For what left, if both accounts are foreign.")


async def _existing(ctx: Context, args: Args, entry_id: UUID) -> EntryView | None:
    entry = await entry_view(ctx.db, entry_id)
    return entry if (entry.source == Source.TRANSFER) == isinstance(args, TransferMoney) else None


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.FINALISE,
    undo="reverseJournal",
    existing=_existing,
    synonyms="expense spend receive money fee charge interest wages salary cash card purchase bought dividend drawings",
)
async def record_bank_transaction(ctx: Context, args: RecordBankTransaction) -> EntryView:
    """Record an expense or other money spent or received with no invoice, such as wages, a bank fee, interest or tax
    paid. It moves no money. A part on income or expenses MUST have a tax_type if the business is registered for tax.
    For an invoice use recordPayment; if the statement has the line already, reconcileLines books and reconciles it at
    once.

    Example: recordBankTransaction({"direction": "out", "amount": 1200, "notes": "January rent", "lines": [{"account":
    "6100", "tax_type": "standard"}]})
    """
    chart = await load_chart(ctx.db)
    bank = chart.bank(args.account, "account")
    amount = exact_money(args.amount, currency_of(bank), "amount") * (1 if args.direction == "in" else -1)
    day = args.date or ctx.workspace.today()
    doubts = await doubts_about(ctx, "transaction", day, currency_of(bank), amount, args.exchange_rate)
    entry_id = await book(ctx, chart, bank, day, amount, args.parts, args.exchange_rate, args.memo)
    ask_about(ctx, doubts, confirmed=args.confirm)
    return await entry_view(ctx.db, entry_id)


@tool(
    Permission.PAYMENTS_RECORD,
    Kind.FINALISE,
    undo="reverseJournal",
    existing=_existing,
    synonyms="move funds between accounts savings current checking",
)
async def transfer_money(ctx: Context, args: TransferMoney) -> EntryView:
    """Book a transfer between two of the business's own bank accounts. It moves no money. Foreign currency leaves at
    its average cost, and the difference is an exchange gain or loss. For a fee use recordBankTransaction.

    Example: transferMoney({"from_account": "1000", "to_account": "1010", "amount": 500})
    """
    doubts: list[Doubt] = []
    entry_id = await transfer(ctx, await load_chart(ctx.db), args, doubts)
    ask_about(ctx, doubts, confirmed=args.confirm)
    return await entry_view(ctx.db, entry_id)


async def doubts_about(
    ctx: Context, noun: str, day: dt.date, currency: str, amount: Decimal, rate: Decimal | None
) -> list[Doubt]:
    """Call it before posting, which would make this rate the usual one."""
    dated = date_doubts(ctx.workspace, f"{noun} of {show_money(abs(amount), currency)}", day)
    return dated + await rate_doubts(ctx, currency, rate, amount)


async def book(
    ctx: Context,
    chart: Chart,
    bank: ChartAccount,
    day: dt.date,
    amount: Decimal,
    parts: Sequence[Part],
    exchange_rate: Decimal | None,
    memo: str | None,
) -> UUID:
    """Post `amount`, which is positive for money in, to the bank account and against the parts."""
    currency, base = currency_of(bank), ctx.workspace.currency
    rate = _rate(ctx, currency, exchange_rate)
    sign, total = (1 if amount > 0 else -1), convert(abs(amount), rate, base)
    stated = _divide(abs(amount), parts, currency)
    amounts = [convert(part, rate, base) for part in stated]
    # Parts converted one by one can miss the converted whole by a unit or two. The largest takes it up.
    amounts[amounts.index(max(amounts))] += total - sum(amounts)
    coding, names = await start_coding(ctx, parts), []
    for index, (part, value) in enumerate(zip(parts, amounts, strict=True)):
        path = f"parts[{index}]"
        account = chart.for_line(part.account, f"{path}.account")
        if ctx.workspace.tax_registered and account.type in PROFIT_TYPES and not part.tax_type:
            raise InvalidInput.at(
                f"{path}.tax_type",
                "Say which tax it includes. Wages are outside the scope of tax, and bank fees are usually exempt.",
                next_step="Those tax types are out_of_scope and exempt.",
            )
        coding.add(account, -sign * value, part, path)
        names.append(account.name)
    purpose = ", ".join(dict.fromkeys(names))
    postings = [_bank_posting(ctx, bank, sign * total, amount), *coding.postings]
    entry_id = await journal.post(ctx.db, day, memo or purpose, Source.BANK, new_id(), postings, coding.taxes)
    verb, measure = ("received", Measure.RECEIVED) if sign > 0 else ("spent", Measure.PAID_OUT)
    summary = f"booked {show_money(abs(amount), currency)} {verb} on {bank.name}, for {purpose}"
    foreign = _foreign(ctx, currency, abs(amount), rate)
    ctx.record(Effect("bank_transaction.recorded", entry_id, summary, measure, total, terms=purpose, foreign=foreign))
    # A negative part moves an amount between accounts without the bank, as a journal does.
    if deducted := -sum((part for part in stated if part < 0), ZERO):
        ctx.require(Permission.LEDGER_POST, "book a negative part")
        set_off = -sum((value for value in amounts if value < 0), ZERO)
        summary, foreign = f"set off {show_money(set_off, base)} within it", _foreign(ctx, currency, deducted, rate)
        ctx.record(Effect("bank_transaction.set_off", entry_id, summary, Measure.JOURNALLED, set_off, foreign=foreign))
    ctx.undo_with("reverseJournal", entry_id=entry_id)
    return entry_id


async def transfer(ctx: Context, chart: Chart, args: TransferMoney, doubts: list[Doubt]) -> UUID:
    """Adds to `doubts` what the caller should ask about."""
    source, target = chart.bank(args.from_account, "from_account"), chart.bank(args.to_account, "to_account")
    if source == target:
        raise InvalidInput.at("to_account", "Choose another account than the one that the money left.")
    base, day = ctx.workspace.currency, args.date or ctx.workspace.today()
    sent = exact_money(args.amount, currency_of(source), "amount")
    if source.bank_currency != target.bank_currency and args.amount_received is None:
        raise InvalidInput.at("amount_received", f"Say how many {target.bank_currency} arrived.")
    received = exact_money(args.amount_received or sent, currency_of(target), "amount_received")
    if source.bank_currency == target.bank_currency and received != sent:
        raise InvalidInput.at("amount_received", "In one currency what left also arrives. Book a fee on its own.")
    if base in (source.bank_currency, target.bank_currency):
        worth = sent if source.bank_currency == base else received
    else:
        worth = convert(sent, _rate(ctx, currency_of(source), args.exchange_rate), base)
    bank, moved = (target, received) if source.bank_currency == base else (source, sent)
    # Amounts that were typed the wrong way round give a rate that is upside down.
    rate = plain(round(worth / moved, 10))
    doubts += await doubts_about(ctx, "transfer", day, currency_of(bank), moved, rate)
    cost = worth
    if source.bank_currency != base:
        # Worked out here, so that the transfer's own entry shows the gain or loss and a limit counts the full cost.
        await journal.lock_cost(ctx.db, source.id)
        cost = -value_moved((await balances_at(ctx.db, day))[source.id], -sent, -worth, base)
    postings = [
        _bank_posting(ctx, target, worth, received),
        _bank_posting(ctx, source, -cost, -sent),
        Posting(SystemAccount.EXCHANGE, cost - worth),
    ]
    route = f"from {source.name} to {target.name}"
    entry_id = await journal.post(ctx.db, day, f"Transfer {route}", Source.TRANSFER, new_id(), postings)
    summary = f"booked a transfer of {show_money(sent, currency_of(source))} {route}"
    foreign, size = _foreign(ctx, currency_of(bank), moved, rate), max(worth, cost)
    ctx.record(Effect("transfer.recorded", entry_id, summary, Measure.JOURNALLED, size, terms=route, foreign=foreign))
    ctx.undo_with("reverseJournal", entry_id=entry_id)
    return entry_id


def _bank_posting(ctx: Context, bank: ChartAccount, base_amount: Decimal, amount: Decimal) -> Posting:
    return Posting(bank.id, base_amount, None if bank.bank_currency == ctx.workspace.currency else amount)


def _foreign(ctx: Context, currency: str, amount: Decimal, rate: Decimal) -> Foreign | None:
    return None if currency == ctx.workspace.currency else Foreign(currency, amount, rate)


def _rate(ctx: Context, currency: str, given: Decimal | None) -> Decimal:
    return required_rate(ctx.workspace, currency, given) or Decimal(1)


def _divide(total: Decimal, parts: Sequence[Part], currency: str) -> list[Decimal]:
    """The part without an amount takes what the others leave."""
    stated = [exact_money(part.amount or ZERO, currency, f"parts[{n}].amount") for n, part in enumerate(parts)]
    rest, left_out = total - sum(stated), [n for n, part in enumerate(parts) if part.amount is None]
    if len(left_out) > 1:
        raise InvalidInput.at(f"parts[{left_out[0]}].amount", "Only one part may be left without an amount.")
    if (left_out and rest <= 0) or (rest and not left_out):
        shown = show_money(total - rest, currency)
        raise InvalidInput.at("parts", f"These come to {shown}, but there is {show_money(total, currency)} to book.")
    return [rest if part.amount is None else amount for part, amount in zip(parts, stated, strict=True)]
