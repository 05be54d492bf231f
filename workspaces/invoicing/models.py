import datetime as dt
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, Index, Integer, inspect, text
from sqlalchemy.orm import configure_mappers
from sqlmodel import Field

from services.base import clock
from services.base.money import ZERO
from services.db.tables import JSON, NUMERIC, Exact, InWorkspace, Record, column, indexed, refers, timestamp
from workspaces.documents.arithmetic import StatedTax
from workspaces.documents.kinds import DocumentKind
from workspaces.documents.models import DocumentLine, NumberedHeader, line_constraints
from workspaces.invoicing.terms import LIFECYCLE, Action, InvoiceType, Status


class Invoice(NumberedHeader, table=True):
    __tablename__ = "invoices"
    __table_args__ = (
        refers("contact_id", "contacts"),
        refers("credits_invoice_id", "invoices"),
        refers("entry_id", "journal_entries"),
        indexed("type", "status", "invoice_date", "id"),
        # Partial, so that drafting does not pay for them.
        indexed("type", "status", "due_date", "id", where="status <> 'draft'"),
        indexed("type", "status", "total", "id", where="status <> 'draft'"),
        indexed("contact_id", "invoice_date", "id"),
        indexed("number"),
        indexed("reference", where="reference IS NOT NULL"),
        indexed("type", "sequence", unique=True, where="sequence IS NOT NULL"),
        indexed("credits_invoice_id", where="credits_invoice_id IS NOT NULL"),
        indexed("entry_id", where="entry_id IS NOT NULL"),
        indexed("purchase_order_id", where="purchase_order_id IS NOT NULL"),
    )

    type: str
    sequence: int | None = None
    invoice_date: dt.date
    due_date: dt.date | None = None
    stated_tax: Decimal | None = column(NUMERIC, default=None)
    # The supplier's tax for each rate, and all of it in the workspace's currency.
    stated_taxes: list[dict[str, Any]] | None = column(JSON, default=None)
    stated_base_tax: Decimal | None = column(NUMERIC, default=None)
    # Not a foreign key: orders belong to a feature that is built on this one, and are never deleted.
    purchase_order_id: UUID | None = None
    # How much of the total has been paid, credited or written off; and how much of that was written off.
    settled: Exact = ZERO
    written_off: Exact = ZERO
    # Both parties' names and addresses, as they were at approval.
    parties: dict[str, Any] | None = column(JSON, default=None)
    credits_invoice_id: UUID | None = None
    entry_id: UUID | None = None
    reminded_at: dt.datetime | None = timestamp(default=None)
    hold_reminders: bool = False

    @classmethod
    def unsaved(cls, **columns: Any) -> "Invoice":
        """Filled as the ORM fills a row that it loads. The constructor raises an event for each column."""
        defaults = _invoice_defaults()
        invoice: Invoice = inspect(cls).class_manager.new_instance()
        vars(invoice).update(defaults, created_at=clock.now(), **columns)
        return invoice

    @property
    def columns(self) -> dict[str, Any]:
        values = vars(self).copy()
        del values["_sa_instance_state"]
        return values

    @property
    def amount_due(self) -> Decimal:
        return self.total * 0 if self.status == Status.VOID else self.total - self.settled

    @property
    def stated(self) -> StatedTax | None:
        return stated_tax_of(self.stated_tax, self.stated_taxes)

    @property
    def kind(self) -> InvoiceType:
        return InvoiceType(self.type)

    @property
    def label(self) -> str:
        return f"{self.kind.noun} {self.number}"

    def require(self, action: Action) -> None:
        LIFECYCLE.require(self, action)


def stated_tax_of(total: Decimal | None, by_rate: list[dict[str, Any]] | None) -> StatedTax | None:
    if total is None and not by_rate:
        return None
    # A whole number comes back from JSON as an int.
    return StatedTax(total, {Decimal(each["rate"]): Decimal(each["tax"]) for each in by_rate or ()})


@cache
def _invoice_defaults() -> dict[str, Any]:
    # The constructor would have done this on first use.
    configure_mappers()
    fields = Invoice.model_fields.items()
    return {name: field.default for name, field in fields if not (field.is_required() or field.default_factory)}


class InvoiceTotal(InWorkspace, table=True):
    """A part of the sum of one month's invoices. Only a trigger on the invoices writes these."""

    __tablename__ = "invoice_totals"

    type: str = Field(primary_key=True)
    status: str = Field(primary_key=True)
    currency: str = Field(primary_key=True)
    month: dt.date = Field(primary_key=True)
    overdue_after: dt.date = Field(primary_key=True)
    part: UUID = Field(primary_key=True)
    count: int
    total: Exact
    amount_due: Exact


class ContactTotal(InWorkspace, table=True):
    """A part of the sum of one contact's invoices that are not drafts. The same trigger writes these."""

    __tablename__ = "contact_totals"

    contact_id: UUID = Field(primary_key=True)
    overdue_after: dt.date = Field(primary_key=True)
    part: UUID = Field(primary_key=True)
    type: str
    status: str
    currency: str
    count: int
    total: Exact
    amount_due: Exact


class InvoiceLine(DocumentLine, table=True):
    __tablename__ = "invoice_lines"
    __table_args__ = (
        *line_constraints("invoice_id", "invoices"),
        indexed("item_id", "invoice_id", where="item_id IS NOT NULL"),
        indexed("origin_id", "invoice_id", where="origin_id IS NOT NULL"),
        indexed("deposit_order_id", "deposit_id", where="deposit_order_id IS NOT NULL"),
    )

    invoice_id: UUID = Field(primary_key=True)
    # On a credit note: the line of the invoice that this takes back, and how many of its units.
    credits_line: int | None
    credits_quantity: Decimal | None = column(NUMERIC)
    tax_amount: Decimal | None = column(NUMERIC, default=None)
    deposit_order_id: UUID | None = None
    deposit_id: UUID | None = None
    deposit_line: int | None = None
    # What its approval added to the deposits' account, in the workspace's currency.
    deposit_base: Decimal | None = column(NUMERIC, default=None)


INVOICE_KIND = DocumentKind("invoice", Invoice, InvoiceLine, "invoice_id")


class OpenItem(InWorkspace, table=True):
    """An approved document or a payment, as a contact's account sees it. It shares that record's id.

    A positive amount adds to the debt on its side (an invoice, a refund); a negative one lessens it (a payment, a
    credit note). `base_` amounts are in the workspace's currency, at the item's own rate.
    """

    __tablename__ = "open_items"
    __table_args__ = (
        refers("contact_id", "contacts"),
        indexed("contact_id", "date"),
        indexed("side", "due_date", where="remaining <> 0"),
        indexed("contact_id", where="remaining <> 0"),
        indexed("remaining", where="remaining > 0"),
        indexed("date", "id", where="remaining <> 0 AND source = 'payment'"),
        indexed("cancelled_on", where="cancelled_on IS NOT NULL"),
        Index(
            "open_items_to_age_idx",
            *("workspace_id", "side", "date"),
            postgresql_include=["id", "contact_id", "due_date", "amount", "remaining", "base_remaining"],
            postgresql_where=text("remaining <> 0"),
        ),
    )

    id: UUID = Field(primary_key=True)
    source: str
    label: str
    side: str
    contact_id: UUID
    currency: str
    date: dt.date
    due_date: dt.date
    amount: Exact
    base_amount: Exact
    remaining: Exact
    base_remaining: Exact
    cancelled_on: dt.date | None = None


class Allocation(Record, table=True):
    """Part of a negative open item set against a positive one."""

    __tablename__ = "allocations"
    __table_args__ = (
        refers("charge_id", "open_items"),
        refers("credit_id", "open_items"),
        refers("entry_id", "journal_entries"),
        indexed("charge_id"),
        indexed("credit_id"),
        indexed("date", "first_item_date"),
        indexed("released_on", where="released_on IS NOT NULL"),
        indexed("entry_id", where="entry_id IS NOT NULL"),
    )

    charge_id: UUID
    credit_id: UUID
    date: dt.date
    amount: Exact
    # What the amount was worth on each side. The entry books the difference as an exchange gain or loss.
    charge_base: Exact
    credit_base: Exact
    entry_id: UUID | None = None
    released_on: dt.date | None = None
    # The earlier of the two items' dates. A trigger sets it.
    first_item_date: dt.date | None = None


class WriteOff(Record, table=True):
    """Its amount and date are on the open item with the same id."""

    __tablename__ = "write_offs"
    __table_args__ = (
        refers("id", "open_items"),
        refers("invoice_id", "invoices"),
        refers("entry_id", "journal_entries"),
        indexed("invoice_id"),
        indexed("entry_id"),
    )

    invoice_id: UUID
    entry_id: UUID
    reason: str | None
    account: str | None
    adjust_tax: bool
    # The customer is let off, so their copy of the invoice shows it.
    forgive: bool = Field(False, sa_column_kwargs={"server_default": "false"})


class InvoiceLink(Record, table=True):
    __tablename__ = "invoice_links"
    __table_args__ = (
        refers("invoice_id", "invoices"),
        indexed("invoice_id", unique=True),
        indexed("token_hash", unique=True),
    )

    invoice_id: UUID
    token_hash: bytes
    # So that each mail can carry the same link, whatever becomes of the secret key.
    sealed_token: str | None = None
    opened_at: dt.datetime | None = timestamp(default=None)


class ReminderSchedule(InWorkspace, table=True):
    __tablename__ = "reminder_schedules"
    __table_args__ = (refers("person_id", "memberships", "person_id"),)

    # After the due date.
    days: list[int] = column(ARRAY(Integer))
    since: dt.date
    person_id: UUID
    problem: str | None = None
    failed_on: dt.date | None = None
