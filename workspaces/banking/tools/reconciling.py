"""Tying statement lines to the entries that they are, and booking those that are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlmodel import any_, col, literal, select

from services.audit.effects import Effect
from services.base.messages import about_field
from services.base.money import ZERO, show_money
from services.base.refusals import Conflict, FieldError, InvalidInput, NotFound
from services.db.tables import UUIDS
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.field_errors import IfEmpty
from services.tools.fields import Amount, Args, ExchangeRate, Line, Positive, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from services.tools.validation import validate
from services.tools.warnings import Confirmable, Doubt, ask_about
from workspaces.banking.line_payments import payments_for
from workspaces.banking.models import StatementLine
from workspaces.banking.statements import currency_of, lock_statements
from workspaces.banking.tools.transactions import Part, TransferMoney, book, doubts_about, transfer
from workspaces.ledger.chart import Chart, ChartAccount, load_chart
from workspaces.ledger.move_in import move_in_day
from workspaces.ledger.terms import Side
from workspaces.ledger.tracking import categories_for
from workspaces.payments.tools import RecordPayment, Share, pay


class Decision(Args):
    line_id: UUID
    entry_ids: list[UUID] = Field(default_factory=list, max_length=200, description="What is in the books already.")
    invoices: list[Share] = Field(
        default_factory=list, max_length=200, description="Records a payment of these, one for each contact."
    )
    contact_id: UUID | None = Field(None, description="Records a payment in advance, as this contact's credit.")
    parts: list[Part] = Field(default_factory=list, max_length=50, description="Books the rest, such as a fee.")
    transfer_account: Line | None = Field(None, description="Books a transfer to or from this bank account.")
    transfer_amount: Annotated[Amount, Positive] | None = Field(None, description="If that has another currency.")
    exchange_rate: ExchangeRate | None = None
    memo: Annotated[Line | None, renamed("memo", to="notes")] = None


class ReconcileLines(Confirmable):
    lines: Annotated[list[Decision], IfEmpty("Choose at least one statement line.")] = Field(
        min_length=1, max_length=100
    )


class LineIds(Args):
    line_ids: Annotated[list[UUID], IfEmpty("Choose at least one statement line.")] = Field(
        min_length=1, max_length=1000
    )


class Tie(View):
    line_id: UUID
    entry_ids: list[UUID]


class Ties(View):
    lines: list[Tie]


@tool(
    Permission.BANK_RECONCILE,
    Kind.FINALISE,
    undo="unreconcileLines",
    synonyms="match bank transactions statement categorise categorize reconciliation",
)
async def reconcile_lines(ctx: Context, args: ReconcileLines) -> Ties:
    """Reconcile bank transactions: say what bank statement lines are; examineBankAccount suggests it for each. Prefer
    entry_ids, for what is in the books already: recording it again would count it twice. Otherwise give invoices, parts
    or transfer_account, which book it on the line's date and need the right to record payments. For a card payout give
    all its invoices, and the fee in parts. Each line MUST be explained in full.

    Example: reconcileLines({"lines": [{"line_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "parts": [{"account":
    "6600", "tax_type": "exempt"}]}]})
    """
    lines, chart = await locked_lines(ctx, [decision.line_id for decision in args.lines]), await load_chart(ctx.db)
    ties, doubts = [], await _covered_by_opening_balance(ctx, chart, lines, args.lines)
    for index, (line, decision) in enumerate(zip(lines, args.lines, strict=True)):
        try:
            ties.append(await _Reconciliation(ctx, chart, line, decision, doubts).run())
        except InvalidInput as error:
            fields = [FieldError(f"lines[{index}].{one.field}", one.message) for one in error.fields]
            whole_line = InvalidInput(about_field(f"lines[{index}]", error.message))
            raise InvalidInput.of(fields) if fields else whole_line from None
    ask_about(ctx, doubts, confirmed=args.confirm, yes="Book it anyway")
    # Noted last, so that an undo frees the entries before it reverses them.
    ctx.undo_with("unreconcileLines", line_ids=[line.id for line in lines])
    return Ties(lines=ties)


@tool(Permission.BANK_RECONCILE, Kind.FINALISE, undo="reconcileLines", synonyms="unmatch undo bank reconciliation")
async def unreconcile_lines(ctx: Context, args: LineIds) -> Ties:
    """Undo a bank reconciliation: part statement lines from the entries that they were reconciled with. The entries
    stay in the books, even those that reconcileLines made: if they are wrong, go on with reversePayment or
    reverseJournal.

    Example: unreconcileLines({"line_ids": ["0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"]})
    """
    ties, chart = [], await load_chart(ctx.db)
    for line in await locked_lines(ctx, args.line_ids):
        named = _described(line, chart.by_id[line.account_id])
        if not line.reconciled:
            raise Conflict(f"The {named} is not reconciled.")
        freed = await ctx.db.fetch(
            "UPDATE bank_movements SET line_id = NULL, cleared_on = NULL WHERE line_id = $1 RETURNING entry_id", line.id
        )
        line.reconciled, line.coded_account_id, line.coded_tax_type, line.coded_tracking = False, None, None, None
        ties.append(Tie(line_id=line.id, entry_ids=sorted(row[0] for row in freed)))
        ctx.record(Effect("statement_line.unreconciled", line.id, f"unreconciled the {named}"))
        ctx.undo_with("reconcileLines", lines=[dict(ties[-1])])
    return Ties(lines=ties)


async def locked_lines(ctx: Context, line_ids: Sequence[UUID]) -> list[StatementLine]:
    """In the order given."""
    if len(set(line_ids)) < len(line_ids):
        raise InvalidInput("Name each statement line once.")
    await lock_statements(ctx.db)
    # One parameter, since an imported statement can have more lines than a query may have parameters.
    among = col(StatementLine.id) == any_(literal(list(line_ids), UUIDS))
    found = {line.id: line for line in await ctx.db.all(select(StatementLine).where(among))}
    if missing := next((line_id for line_id in line_ids if line_id not in found), None):
        raise not_found("statement line", missing)
    return [found[line_id] for line_id in line_ids]


async def _covered_by_opening_balance(
    ctx: Context, chart: Chart, lines: Sequence[StatementLine], decisions: Sequence[Decision]
) -> list[Doubt]:
    moved_in = await move_in_day(ctx.db)
    return [
        Doubt(
            f"The {_described(line, chart.by_id[line.account_id])} is already in the opening balance of "
            f"{moved_in}. Booking it counts the money twice, unless that balance left it out.",
            line.id,
        )
        for line, decision in zip(lines, decisions, strict=True)
        if line.date <= moved_in
        and (decision.invoices or decision.contact_id or decision.parts or decision.transfer_account)
    ]


def _described(line: StatementLine, bank: ChartAccount) -> str:
    return f"line of {show_money(line.amount, currency_of(bank))} on {line.date}"


@dataclass(slots=True)
class _Reconciliation:
    """One line. Existing entries explain it first, then payments, and then a transfer or parts take the rest."""

    ctx: Context
    chart: Chart
    line: StatementLine
    decision: Decision
    doubts: list[Doubt]
    explained: Decimal = ZERO
    entry_ids: list[UUID] = field(default_factory=list)

    @property
    def bank(self) -> ChartAccount:
        return self.chart.by_id[self.line.account_id]

    @property
    def rest(self) -> Decimal:
        return self.line.amount - self.explained

    async def run(self) -> Tie:
        line, decision, named = self.line, self.decision, _described(self.line, self.bank)
        if line.reconciled:
            raise Conflict(
                f"The {named} is reconciled already. To change that, unreconcile it first.",
                next_step="Use unreconcileLines.",
            )
        for entry_id in decision.entry_ids:
            await self._tie(entry_id)
        for wanted, step in (
            (decision.invoices or decision.contact_id, self._pay),
            (decision.transfer_account, self._transfer),
            (decision.parts, self._book),
        ):
            if wanted:
                self.ctx.require(Permission.PAYMENTS_RECORD, "book a statement line that is not in the books yet")
                if not self.rest:
                    raise InvalidInput(f"The {named} is explained in full, so there is nothing more to book.")
                for entry_id in await step():
                    await self._tie(entry_id)
        if self.rest:
            shown = show_money(self.rest, currency_of(self.bank))
            raise InvalidInput(f"{shown} of the {named} is not explained. Add the entries, invoices or parts for it.")
        line.reconciled = True
        self.ctx.record(Effect("statement_line.reconciled", line.id, f"reconciled the {named} on {self.bank.name}"))
        return Tie(line_id=line.id, entry_ids=self.entry_ids)

    async def _tie(self, entry_id: UUID) -> None:
        amount = await self.ctx.db.fetchval(
            """UPDATE bank_movements SET line_id = $3, cleared_on = $4
               WHERE entry_id = $1 AND account_id = $2 AND line_id IS NULL RETURNING amount""",
            entry_id,
            self.bank.id,
            self.line.id,
            self.line.date,
        )
        if amount is None:
            raise NotFound(
                f"That entry is not waiting to be reconciled on {self.bank.name}.",
                next_step=f"The entry is {entry_id}. See examineBankAccount.",
            )
        self.explained += amount
        self.entry_ids.append(entry_id)

    async def _pay(self) -> list[UUID]:
        decision = self.decision
        # With a fee or a transfer beside it, the line's own amount does not say what was paid, so the invoices do.
        alone = not (decision.parts or decision.transfer_account)
        payments = await payments_for(self.ctx, self.bank, self.rest, decision.invoices, alone=alone)
        if decision.exchange_rate and len({each.currency for each in payments} - {self.ctx.workspace.currency}) > 1:
            raise InvalidInput.at(
                "invoices", "One rate cannot convert several currencies. Record those payments first."
            )
        entry_ids = []
        for each in payments:
            payment = {
                "amount": each.amount,
                "currency": each.currency,
                "date": self.line.date,
                "account": self.bank.code,
                # A reference that several contacts share could name one of them on another's payment.
                "reference": self.line.reference if len(payments) == 1 else None,
                "allocations": [share.model_dump() for share in each.shares],
                "contact_id": decision.contact_id,
                "side": Side.SALES if self.rest > 0 else Side.PURCHASE,
            }
            checked = validate(RecordPayment, payment)
            if len(payments) == 1 or each.currency != self.ctx.workspace.currency:
                checked.exchange_rate = decision.exchange_rate or each.rate
            payment_id = await pay(self.ctx, checked, self.doubts)
            entry_ids.append(await self.ctx.db.fetchval("SELECT entry_id FROM payments WHERE id = $1", payment_id))
        return entry_ids

    async def _transfer(self) -> list[UUID]:
        other = self.chart.bank(self.decision.transfer_account, "transfer_account")
        if other == self.bank:
            raise InvalidInput.at("transfer_account", "Choose another account than the line's own.")
        if other.bank_currency != self.bank.bank_currency and self.decision.transfer_amount is None:
            raise InvalidInput.at("transfer_amount", f"Say how many {other.bank_currency} it was on {other.name}.")
        ends = [(self.bank, abs(self.rest)), (other, self.decision.transfer_amount or abs(self.rest))]
        (source, sent), (target, received) = ends if self.rest < 0 else reversed(ends)
        moved = TransferMoney(
            from_account=source.code,
            to_account=target.code,
            amount=sent,
            amount_received=received,
            date=self.line.date,
            exchange_rate=self.decision.exchange_rate,
        )
        return [await transfer(self.ctx, self.chart, moved, self.doubts)]

    async def _book(self) -> list[UUID]:
        line, decision = self.line, self.decision
        # On an account in the workspace's currency, a rate was meant for the payment of a foreign invoice.
        rate = None if self.bank.bank_currency == self.ctx.workspace.currency else decision.exchange_rate
        self.doubts += await doubts_about(self.ctx, "transaction", line.date, currency_of(self.bank), self.rest, rate)
        entry_id = await book(
            self.ctx, self.chart, self.bank, line.date, self.rest, decision.parts, rate, decision.memo
        )
        if len(decision.parts) == 1 and not self.entry_ids:
            line.coded_account_id = self.chart.named(decision.parts[0].account, "parts[0].account").id
            line.coded_tax_type = decision.parts[0].tax_type
            tracking = decision.parts[0].tracking
            line.coded_tracking = (await categories_for(self.ctx.db, [tracking])).for_line(
                tracking, "parts[0].tracking"
            )
        return [entry_id]
