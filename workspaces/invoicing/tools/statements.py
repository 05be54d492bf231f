"""A customer's statement: what was invoiced and paid in a period, and what is still unpaid."""

import datetime as dt
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from dateutil.relativedelta import relativedelta
from pydantic import Field

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.money import ZERO, round_total, show_money
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, View
from services.tools.module import Job
from services.tools.questions import Choice, Question
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.company.tools.details import read_company
from workspaces.contacts.queries import read_contact
from workspaces.contacts.schemas import ContactView
from workspaces.documents.layout import paper_of, party_of, show_date, tax_name
from workspaces.documents.mailing import NO_RECALL, Covering, Delivery, Letter, adopt_letter, mail_contact, with_pdf
from workspaces.documents.printing import Printable
from workspaces.invoicing.settling import WRITE_OFF, account_holder
from workspaces.mail.deliveries import Deliveries, deliveries_of
from workspaces.mail.queueing import MailKind
from workspaces.mail.sending import send_queued

STATEMENT_JOB = "statement.send"
STATEMENT_MAIL = MailKind(
    "statement", STATEMENT_JOB, "/contacts/{}/statement", Permission.PAYMENTS_READ, fields=("date", "balance")
)
MAX_ROWS = 2000
# What was cancelled on its own day never stood on the account.
_MOVES = """(
    SELECT id, source, currency, date, label, amount FROM open_items
    WHERE contact_id = $1 AND side = 'sales' AND cancelled_on IS DISTINCT FROM date
    UNION ALL SELECT id, source, currency, cancelled_on, 'cancelled: ' || label, -amount FROM open_items
    WHERE contact_id = $1 AND side = 'sales' AND cancelled_on > date
) moves"""
_UNPAID = f"""
    SELECT * FROM (
        SELECT o.id AS record_id, source, currency, label, date, due_date, o.amount - (
            SELECT coalesce(sum(amount), 0) FROM allocations
            WHERE charge_id = o.id AND date <= $2 AND coalesce(released_on > $2, true)
        ) AS amount FROM open_items o
        WHERE contact_id = $1 AND side = 'sales' AND amount > 0 AND date <= $2 AND coalesce(cancelled_on > $2, true)
    ) charges WHERE amount > 0 ORDER BY due_date, record_id LIMIT {MAX_ROWS + 1}"""


class StatementPeriod(Args):
    contact_id: UUID
    date_from: Day | None = Field(None, description="By default the start of the month two months before date_to.")
    date_to: Day | None = Field(None, description="By default today.")


class SendStatement(Covering, StatementPeriod):
    confirm: bool = Field(False, description="True sends it although it shows a write-off. Ask the user first.")


class Entry(View):
    record_id: UUID
    source: str
    label: str
    date: dt.date
    amount: Decimal


class Movement(Entry):
    balance: Decimal


class Unpaid(Entry):
    due_date: dt.date


class Balance(View):
    currency: str
    opening: Decimal
    closing: Decimal = Field(description="Negative if they are in credit.")
    overdue: Decimal


class Account(Balance):
    movements: list[Movement]
    unpaid: list[Unpaid]


class CustomerStatement(View):
    contact: ContactView
    date_from: dt.date
    date_to: dt.date
    accounts: list[Account] = Field(description="One for each currency.")
    deliveries: Deliveries


class PrintedStatement(Printable):
    template = Path(__file__).parents[1] / "statement.typ"

    @property
    def filename(self) -> str:
        return str(self.document["filename"])


class SentStatement(Delivery):
    balances: list[Balance]


@tool(Permission.PAYMENTS_READ, Kind.READ, varies_by_role=True, synonyms="client account activity balance")
async def get_customer_statement(ctx: Context, args: StatementPeriod) -> CustomerStatement:
    """Read a customer's statement: their account over a period, with what was unpaid at its end.

    Example: getCustomerStatement({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    for permission in (Permission.CONTACTS_READ, Permission.INVOICES_READ, Permission.PAYMENTS_READ):
        ctx.require(permission, "see a customer's statement")
    contact = await read_contact(ctx.db, args.contact_id)
    last = args.date_to or ctx.workspace.today()
    first = args.date_from or last - relativedelta(months=2, day=1)
    if first > last:
        raise InvalidInput.at(
            "date_from",
            f"This is after the end of the period, {show_day(last)}.",
            next_step="Give an earlier one, or a later date_to.",
        )
    moves = await ctx.db.fetch(
        f"""SELECT NULL AS record_id, NULL AS source, currency, NULL::date AS date, NULL AS label, sum(amount) AS amount
            FROM {_MOVES} WHERE date < $2 GROUP BY currency HAVING sum(amount) <> 0
            UNION ALL SELECT id::text, source, currency, date, label, amount FROM {_MOVES} WHERE date BETWEEN $2 AND $3
            ORDER BY date NULLS FIRST, record_id LIMIT {MAX_ROWS + 1}""",
        contact.contact_id,
        first,
        last,
    )
    unpaid = await ctx.db.fetch(_UNPAID, contact.contact_id, last)
    if max(len(moves), len(unpaid)) > MAX_ROWS:
        raise InvalidInput.at("date_from", f"A statement has at most {MAX_ROWS:,} rows. Choose a shorter period.")
    accounts = []
    for currency in sorted({row["currency"] for row in moves}) or [contact.currency or ctx.workspace.currency]:
        zero = round_total(ZERO, currency)
        owed = [Unpaid(**row) for row in unpaid if row["currency"] == currency]
        late = sum((each.amount for each in owed if each.due_date < last), zero)
        account = Account(currency=currency, opening=zero, closing=zero, overdue=late, movements=[], unpaid=owed)
        for row in (row for row in moves if row["currency"] == currency):
            account.closing += row["amount"]
            if row["date"]:
                account.movements.append(Movement(**row, balance=account.closing))
            else:
                account.opening = account.closing
        # Credit that has not been applied yet still lessens what they are asked for.
        account.overdue = max(min(late, account.closing), zero)
        accounts.append(account)
    deliveries = await deliveries_of(ctx.db, contact.contact_id)
    return CustomerStatement(contact=contact, date_from=first, date_to=last, accounts=accounts, deliveries=deliveries)


@tool(Permission.PAYMENTS_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def print_customer_statement(ctx: Context, args: StatementPeriod) -> PrintedStatement:
    """All that goes on a customer statement's PDF.

    Example: printCustomerStatement({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await _document(ctx, await get_customer_statement.run(ctx, args))
    return await PrintedStatement.with_logo(ctx.db, document)


@tool(
    Permission.INVOICES_SEND,
    Kind.SEND,
    undo=NO_RECALL,
    varies_by_role=True,
    synonyms="email customer client statement of account",
)
async def send_statement(ctx: Context, args: SendStatement) -> SentStatement:
    """Email a customer their statement as a PDF: what was invoiced, credited and paid in a period, and which invoices
    are unpaid. To see what they owe first use examineContact; to chase one invoice, sendReminder.

    Example: sendStatement({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    # A write has no snapshot. The account's lock keeps out settlements and merges, and the row's keeps out approvals.
    holder = await account_holder(ctx.db, args.contact_id)
    await ctx.db.execute("SELECT FROM contacts WHERE id = $1 FOR UPDATE", holder.contact_id)
    statement = await get_customer_statement.run(ctx, args)
    if not args.confirm:
        await _ask_if_written_off(ctx, statement)
    contact, day = statement.contact, show_date(statement.date_to)
    owed = " and ".join(show_money(a.closing, a.currency) for a in statement.accounts if a.closing > 0)
    text = f"Attached is your statement to {day}. " + (f"The balance is {owed}." if owed else "Nothing is owed.")
    printed = await PrintedStatement.with_logo(ctx.db, await _document(ctx, statement))
    balance = " and ".join(show_money(a.closing, a.currency) for a in statement.accounts if a.closing)
    fields = {"date": day, "balance": balance or show_money(Decimal(0), contact.currency or ctx.workspace.currency)}
    letter = Letter(STATEMENT_MAIL, contact.contact_id, f"Statement to {day}", text, printed, fields=fields)
    effect = Effect("contact.statement_sent", contact.contact_id, f"sent the statement of {contact.name}")
    delivery = await mail_contact(ctx, contact, args, letter, effect)
    return SentStatement(**dict(delivery), balances=[Balance(**dict(account)) for account in statement.accounts])


async def _ask_if_written_off(ctx: Context, statement: CustomerStatement) -> None:
    """A statement must agree with the books, so it cannot leave a write-off out as the invoice's own copy does."""
    totals = await ctx.db.fetch(
        """SELECT -sum(o.amount), o.currency FROM write_offs w JOIN open_items o USING (id)
           WHERE id = ANY ($1) AND NOT w.forgive AND coalesce(o.cancelled_on > $2, true) GROUP BY 2 ORDER BY 2""",
        [move.record_id for account in statement.accounts for move in account.movements if move.source == WRITE_OFF],
        statement.date_to,
    )
    if amounts := [show_money(*total) for total in totals]:
        prompt = (
            f"This statement shows {' and '.join(amounts)} as written off, which tells {statement.contact.name} that "
            "they no longer owe it. Send it anyway?"
        )
        ctx.decide(Question("written_off", prompt, [Choice("send", "Send it", {"confirm": True})]))


async def mail_statement(runtime: Runtime, job: Job) -> None:
    if "mail" in job.payload:
        async with runtime.database.transaction(job.workspace_id) as db:
            await adopt_letter(db, job, STATEMENT_MAIL, UUID(job.payload["contact_id"]), job.payload["document"])
    await send_queued(runtime, job, STATEMENT_MAIL, partial(with_pdf, layout=PrintedStatement))


async def _document(ctx: Context, statement: CustomerStatement) -> dict[str, Any]:
    company, tax = await read_company(ctx.db), tax_name(ctx.workspace)
    return {
        "filename": f"Statement {statement.date_to}.pdf",
        "period": f"{show_date(statement.date_from)} to {show_date(statement.date_to)}",
        "paper": paper_of(ctx.workspace),
        "sender": party_of(company.model_dump(), tax),
        "recipient": party_of(statement.contact.model_dump(exclude={"phone"}), tax),
        "payment": company.bank_details,
        "accounts": [_printed(account, statement.date_from) for account in statement.accounts],
    }


def _printed(account: Account, first: dt.date) -> dict[str, Any]:
    def amount(value: Decimal) -> str:
        return f"{round_total(value, account.currency):,}"

    def named(entry: Entry) -> str:
        # A payment's label goes on to give its amount and date, which have columns of their own.
        label = entry.label.partition(" of ")[0] if entry.source == "payment" else entry.label
        return label[0].upper() + label[1:]

    sums = [("In credit" if account.closing < 0 else "Balance due", show_money(abs(account.closing), account.currency))]
    return {
        "currency": account.currency,
        "rows": [
            (show_date(first), "Brought forward", "", amount(account.opening)),
            *((show_date(m.date), named(m), amount(m.amount), amount(m.balance)) for m in account.movements),
        ],
        "sums": sums + [("Of which overdue", show_money(account.overdue, account.currency))] * bool(account.overdue),
        "unpaid": [(show_date(u.date), named(u), show_date(u.due_date), amount(u.amount)) for u in account.unpaid],
    }
