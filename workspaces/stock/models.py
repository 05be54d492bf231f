import datetime as dt
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import CheckConstraint
from sqlmodel import Field

from services.base.money import ZERO
from services.db.tables import JSON, NUMERIC, Exact, InWorkspace, Record, column, indexed, refers


class Level(InWorkspace, table=True):
    __tablename__ = "stock_levels"
    __table_args__ = (
        refers("item_id", "items"),
        refers("location_id", "stock_locations"),
        indexed("location_id"),
        CheckConstraint("reserved BETWEEN 0 AND on_hand", name="stock_is_real"),
    )

    item_id: UUID = Field(primary_key=True)
    location_id: UUID = Field(primary_key=True)
    on_hand: Exact = ZERO
    reserved: Exact = ZERO


class Reservation(Record, table=True):
    __tablename__ = "reservations"
    __table_args__ = (
        refers("contact_id", "contacts"),
        refers("location_id", "stock_locations"),
        indexed("id", where="open", name="reservations_open_idx"),
        indexed("contact_id"),
        indexed("reference", where="reference IS NOT NULL"),
        indexed("invoice_id", where="invoice_id IS NOT NULL"),
        indexed("origin_id", where="origin_id IS NOT NULL"),
    )

    location_id: UUID
    contact_id: UUID | None = None
    # Not a foreign key, as a draft may be deleted.
    invoice_id: UUID | None = None
    # The sales order that it is for, whose invoices' lines have the same origin. Orders are built on stock.
    origin_id: UUID | None = None
    reference: str | None = None
    open: bool = True

    @property
    def label(self) -> str:
        return reservation_label(self.reference)


def reservation_label(reference: str | None) -> str:
    return f"reservation {reference}" if reference else "reservation"


class ReservationLine(InWorkspace, table=True):
    __tablename__ = "reservation_lines"
    __table_args__ = (
        refers("reservation_id", "reservations"),
        refers("item_id", "items"),
        indexed("item_id", "reservation_id", where="reserved > 0"),
        indexed("item_id", name="reservation_lines_of_item_idx"),
    )

    reservation_id: UUID = Field(primary_key=True)
    item_id: UUID = Field(primary_key=True)
    quantity: Exact
    # What is left of the quantity, neither dispatched nor released.
    reserved: Exact
    dispatched: Exact = ZERO
    returned: Exact = ZERO
    # For an order: how many of those returned had been invoiced.
    returned_invoiced: Decimal | None = column(NUMERIC, default=None)


class Movement(Record, table=True):
    """The moves that one call made. They are reversed together."""

    __tablename__ = "stock_movements"
    __table_args__ = (
        refers("contact_id", "contacts"),
        refers("reservation_id", "reservations"),
        refers("order_id", "purchase_orders"),
        indexed("contact_id", where="contact_id IS NOT NULL"),
        indexed("reservation_id", where="reservation_id IS NOT NULL"),
        indexed("order_id", where="order_id IS NOT NULL"),
    )

    kind: str
    date: dt.date
    contact_id: UUID | None = None
    reservation_id: UUID | None = None
    order_id: UUID | None = None
    note: str | None = None
    reversed: bool = False


class Move(InWorkspace, table=True):
    """A change to one item at one location. What happened is fixed; its value follows from the moves before it."""

    __tablename__ = "stock_moves"
    __table_args__ = (
        refers("movement_id", "stock_movements"),
        refers("item_id", "items"),
        refers("location_id", "stock_locations"),
        indexed("movement_id"),
        indexed("date", "movement_id"),
    )

    item_id: UUID = Field(primary_key=True)
    date: dt.date = Field(primary_key=True)
    # Its place among the item's moves of that day.
    position: int = Field(primary_key=True)
    movement_id: UUID
    kind: str
    location_id: UUID
    quantity: Exact
    # What goods that come in are worth, or what a supplier owes for those sent back.
    stated_value: Decimal | None = column(NUMERIC)
    # On a receipt, its share of freight and duty. Its value is this and the stated value.
    landed_cost: Decimal | None = column(NUMERIC, default=None)
    # On a write-down, what each unit is worth at most.
    unit_cost: Decimal | None = column(NUMERIC)
    order_line: int | None
    # Of goods that leave or return for an invoice: each tracking of their lines, with its quantity as text.
    tracking_shares: list[Any] | None = column(JSON, default=None)
    # What the stock account holds for it, so 0 once reversed.
    value: Exact
    # The item's totals over all locations, just after it.
    quantity_after: Exact
    value_after: Exact


class SkippedDispatch(InWorkspace, table=True):
    """Invoiced units that will never be dispatched, as when a count has already taken them out of stock."""

    __tablename__ = "skipped_dispatches"
    __table_args__ = (
        refers("invoice_id", "invoices"),
        refers("item_id", "items"),
        indexed("skip_id"),
        indexed("item_id"),
    )

    invoice_id: UUID = Field(primary_key=True)
    item_id: UUID = Field(primary_key=True)
    # Shared by the rows of one call, which are taken back together.
    skip_id: UUID = Field(primary_key=True)
    quantity: Exact


class DispatchBalance(InWorkspace, table=True):
    """Where a customer's invoices and dispatches of an item differ. Only triggers write these."""

    __tablename__ = "dispatch_balances"
    __table_args__ = (
        refers("item_id", "items"),
        refers("contact_id", "contacts"),
        indexed("item_id"),
        indexed("contact_id", "item_id"),
        indexed("date", where="date IS NOT NULL"),
    )

    # An invoice, or a reservation that names no invoice.
    source_id: UUID = Field(primary_key=True)
    item_id: UUID = Field(primary_key=True)
    contact_id: UUID
    # Units invoiced on this date and not dispatched. If negative, units that left and are on no standing invoice.
    date: dt.date | None
    quantity: Exact


class DispatchedCost(InWorkspace, table=True):
    """What has left and come back of one item for one invoice. Only triggers write these.

    A year's margins would otherwise follow every line through its reservations and movements to its moves.
    """

    __tablename__ = "dispatched_costs"
    __table_args__ = (indexed("invoice_date"),)

    # Not a foreign key, as a draft may be deleted.
    invoice_id: UUID = Field(primary_key=True)
    item_id: UUID = Field(primary_key=True)
    # These two are only kept up from the invoice's approval. The quantity is that of all its lines.
    invoice_date: dt.date | None
    invoiced: Exact
    dispatched: Exact
    cost: Exact
    returned: Exact
    returned_cost: Exact
