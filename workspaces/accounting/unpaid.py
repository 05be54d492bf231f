"""Invoices that were issued in the old books and are still to be paid in these."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, NamedTuple
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.money import ZERO, exact_money
from services.base.refusals import InvalidInput
from services.identity.caller import Tenant
from services.tools.context import Context
from services.tools.fields import Amount, Args, Currency, Day, ExchangeRate, Line, Positive
from services.tools.questions import Question
from services.tools.spelling import renamed
from workspaces.company.tools.details import CompanyView, read_company
from workspaces.contacts.queries import choose_contact
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.rates import foreign_rate
from workspaces.invoicing.approval import debt_effect
from workspaces.invoicing.brought_in import Prepared, brought_in, insert_brought_in
from workspaces.invoicing.settling import INVOICE
from workspaces.invoicing.terms import InvoiceType
from workspaces.ledger import journal
from workspaces.ledger.chart import load_chart
from workspaces.ledger.journal import NewEntry, Posting
from workspaces.ledger.terms import Side, SystemAccount

LOCK = "opening balances"
_ONE = Decimal(1)


class UnpaidInvoice(Args):
    type: InvoiceType
    contact_id: UUID | None = None
    contact_name: Line | None = None
    number: str | None = Field(None, max_length=60, description="As it was issued, if it had one.")
    reference: Line | None = None
    invoice_date: Annotated[Day, renamed("invoice_date", to="date")]
    due_date: Day | None = Field(None, description="By default its date.")
    amount_due: Annotated[Amount, Positive] = Field(description="What was still unpaid, with tax.")
    currency: Currency | None = None
    exchange_rate: ExchangeRate | None = None


class Booked(NamedTuple):
    """An invoice that is in the books already."""

    id: UUID
    type: str
    number: str
    contact_id: UUID
    invoice_date: dt.date
    total: Decimal


@dataclass
class Intake:
    """What is read once, however many invoices are brought in."""

    workspace: Tenant
    opened: dt.date
    account_id: UUID
    company: CompanyView
    # Those that have one of the new invoices' numbers.
    booked: list[Booked]
    # Our own numbers are given only once. A supplier may give many bills the same reference.
    issued: set[tuple[str, str]]


def number_of(number: str | None, day: dt.date) -> str:
    """A document that had no number is called after its date."""
    return number or f"OPEN-{day:%Y%m%d}"


async def begin_intake(ctx: Context, opened: dt.date, numbers: Sequence[str]) -> Intake:
    await ctx.db.lock(LOCK)
    found = await ctx.db.fetch(
        f"SELECT {', '.join(Booked._fields)} FROM invoices WHERE number = ANY ($1) AND status <> 'void'", numbers
    )
    booked = [Booked(*row) for row in found]
    return Intake(
        ctx.workspace,
        opened,
        (await load_chart(ctx.db)).used_for(SystemAccount.OPENING_BALANCES).id,
        await read_company(ctx.db),
        booked,
        {(each.type, each.number) for each in booked},
    )


def require_new(intake: Intake, unpaid: UnpaidInvoice, contact: ContactView, path: str) -> None:
    """Refuse what an earlier call brought in."""
    same = (unpaid.type, number_of(unpaid.number, unpaid.invoice_date), contact.contact_id, unpaid.invoice_date)
    if any(each[1:5] == same and (unpaid.number or each.total == unpaid.amount_due) for each in intake.booked):
        raise _booked_already(unpaid, path)


def _booked_already(unpaid: UnpaidInvoice, path: str) -> InvalidInput:
    number = number_of(unpaid.number, unpaid.invoice_date)
    return InvalidInput.at(f"{path}.number", f"The {unpaid.type.noun} {number} is in the books already.")


def prepare(intake: Intake, unpaid: UnpaidInvoice, contact: ContactView, path: str) -> Prepared:
    """An approved invoice outside the number series, whose one line is booked to the opening balances account."""
    if unpaid.invoice_date > intake.opened:
        message = f"This is after {show_day(intake.opened)}. Enter it as a new invoice instead."
        raise InvalidInput.at(f"{path}.invoice_date", message)
    kind, base = unpaid.type, intake.workspace.currency
    currency = unpaid.currency or contact.currency or base
    if currency != base and unpaid.exchange_rate is None:
        raise InvalidInput.at(f"{path}.exchange_rate", f"Say how many {base} one {currency} was booked at.")
    rate = foreign_rate(intake.workspace, currency, unpaid.exchange_rate)
    amount = exact_money(unpaid.amount_due, currency, f"{path}.amount_due")
    if unpaid.number and kind.side is Side.SALES:
        if (kind, unpaid.number) in intake.issued:
            raise _booked_already(unpaid, path)
        intake.issued.add((kind, unpaid.number))
    return brought_in(
        intake.workspace,
        intake.company,
        contact,
        PricedLine(1, f"Unpaid on {intake.opened}", _ONE, amount, ZERO, None, None, None, intake.account_id, amount),
        type=kind,
        number=number_of(unpaid.number, unpaid.invoice_date),
        currency=currency,
        exchange_rate=rate,
        invoice_date=unpaid.invoice_date,
        due_date=unpaid.due_date or unpaid.invoice_date,
        reference=(kind.side is Side.PURCHASE and unpaid.number) or unpaid.reference or None,
    )


async def bring_in(ctx: Context, intake: Intake, prepared: Sequence[Prepared]) -> None:
    entries = []
    for document, item in prepared:
        side = document.header.kind.side
        debit = side.sign * item.base_amount
        postings = [Posting(side.control, debit), Posting(intake.account_id, -debit)]
        entries.append(NewEntry(item.date, f"Opening {item.label}", INVOICE, item.id, postings))
        summary = f"brought in the unpaid {document.described}"
        ctx.record(debt_effect("invoice.brought_in", summary, item, item.base_amount, document.header.exchange_rate))
        ctx.undo_with("voidInvoice", invoice_id=item.id)
    await insert_brought_in(ctx.db, prepared, await journal.post_all(ctx.db, entries))


async def whose(ctx: Context, unpaid: UnpaidInvoice, field: str) -> ContactView:
    try:
        contact = await choose_contact(ctx, unpaid.contact_id, unpaid.contact_name)
    except Question as doubt:
        # An answer could not say which of the many invoices it was for.
        choices = "; ".join(f"{choice.value} for {choice.label}" for choice in doubt.choices)
        raise InvalidInput.at(field, doubt.prompt, next_step=f"Give {choices}.") from None
    if contact is None:
        raise InvalidInput.at(field, "Choose whose it is.", next_step="Give contact_id or contact_name.")
    return contact
