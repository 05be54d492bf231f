import datetime as dt
from typing import Any
from uuid import UUID

from sqlalchemy import CheckConstraint
from sqlmodel import Field

from services.base.money import ZERO
from services.db.tables import JSON, Exact, InWorkspace, Record, column, indexed, refers
from workspaces.documents.kinds import DocumentKind
from workspaces.documents.models import DocumentLine, NumberedHeader, line_constraints
from workspaces.orders.terms import InvoiceBy, Invoicing


class SalesOrder(NumberedHeader, table=True):
    __tablename__ = "sales_orders"
    __table_args__ = (
        refers("contact_id", "contacts"),
        refers("location_id", "stock_locations"),
        refers("quote_id", "quotes"),
        indexed("sequence", unique=True),
        indexed("status", "sequence"),
        indexed("contact_id", "sequence"),
        indexed("number"),
        indexed("reference", where="reference IS NOT NULL"),
        indexed("quote_id", where="quote_id IS NOT NULL"),
        indexed("sequence", where="to_invoice", name="sales_orders_to_invoice_idx"),
        indexed("sequence", where="to_credit", name="sales_orders_to_credit_idx"),
    )

    sequence: int
    contact_id: UUID
    location_id: UUID
    quote_id: UUID | None = None
    order_date: dt.date
    expected_date: dt.date | None = None
    # A copy, so that a later change to the contact does not redirect the goods.
    delivery_address: dict[str, Any] | None = column(JSON, default=None)
    # The warehouse reads these. It does not read `notes`, which may speak of prices.
    delivery_instructions: str | None = None
    invoice_by: str = InvoiceBy.DELIVERED
    invoicing: str = Invoicing.NOT_INVOICED
    to_invoice: bool = False
    to_credit: bool = False

    @property
    def label(self) -> str:
        return f"sales order {self.number}"


class SalesOrderLine(DocumentLine, table=True):
    """`reserved` and `back_ordered` change under the lock of the item, so that arriving goods wait for no order."""

    __tablename__ = "sales_order_lines"
    __table_args__ = (
        *line_constraints("order_id", "sales_orders"),
        indexed("item_id", where="item_id IS NOT NULL"),
        indexed("order_date", "order_id", "line", where="back_ordered > 0", name="sales_order_lines_waiting_idx"),
        indexed("item_id", "order_date", "order_id", where="back_ordered > 0", name="sales_order_lines_queue_idx"),
        indexed("item_id", where="reserved > 0", name="sales_order_lines_holding_idx"),
        CheckConstraint(
            "reserved >= 0 AND back_ordered >= 0 AND returned BETWEEN 0 AND delivered", name="quantities_are_real"
        ),
    )

    order_id: UUID = Field(primary_key=True)
    # The order's, which is its place in the queue for goods.
    order_date: dt.date
    # Only such lines are reserved and delivered.
    stocked: bool
    reserved: Exact = ZERO
    back_ordered: Exact = ZERO
    delivered: Exact = ZERO
    returned: Exact = ZERO
    # Of those returned: how many are to be delivered again, and how many had been invoiced.
    replaced: Exact = ZERO
    returned_invoiced: Exact = ZERO


SALES_ORDER_KIND = DocumentKind("sales order", SalesOrder, SalesOrderLine, "order_id")


class OrderDelivery(Record, table=True):
    __tablename__ = "order_deliveries"
    __table_args__ = (
        refers("order_id", "sales_orders"),
        refers("contact_id", "contacts"),
        refers("reservation_id", "reservations"),
        refers("movement_id", "stock_movements"),
        indexed("sequence", unique=True),
        indexed("order_id"),
        indexed("reservation_id", where="reservation_id IS NOT NULL"),
        indexed("movement_id", where="movement_id IS NOT NULL"),
        indexed("contact_id", "sequence"),
        indexed("number"),
    )

    sequence: int
    number: str
    order_id: UUID
    contact_id: UUID
    # Each delivery has its own, so that goods come back at the cost that they left at.
    reservation_id: UUID
    movement_id: UUID
    date: dt.date
    delivery_address: dict[str, Any] | None = column(JSON, default=None)
    reference: str | None = None
    notes: str | None = None
    reversed: bool = False

    @property
    def label(self) -> str:
        return f"delivery {self.number}"


class OrderDeliveryLine(InWorkspace, table=True):
    __tablename__ = "order_delivery_lines"
    __table_args__ = (refers("delivery_id", "order_deliveries"), refers("item_id", "items"), indexed("item_id"))

    delivery_id: UUID = Field(primary_key=True)
    # The order's line.
    line: int = Field(primary_key=True)
    item_id: UUID
    quantity: Exact
    returned: Exact = ZERO


class ReturnedLine(InWorkspace, table=True):
    """Its movement has the date and the reason."""

    __tablename__ = "order_returns"
    __table_args__ = (
        refers("movement_id", "stock_movements"),
        refers("delivery_id", "order_deliveries"),
        indexed("delivery_id"),
    )

    movement_id: UUID = Field(primary_key=True)
    line: int = Field(primary_key=True)
    delivery_id: UUID
    quantity: Exact
    # How many of them were on approved invoices.
    invoiced: Exact
    deliver_again: bool
