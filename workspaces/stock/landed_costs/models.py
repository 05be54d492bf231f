import datetime as dt
from decimal import Decimal
from enum import StrEnum
from uuid import UUID

from sqlmodel import Field

from services.base.money import ZERO
from services.db.tables import JSON, Exact, InWorkspace, Record, column, indexed, refers

# Of its journal entries.
SOURCE = "landed_cost"


class ShareBy(StrEnum):
    VALUE = "value"
    QUANTITY = "quantity"


class LandedStatus(StrEnum):
    AWAITING_BILL = "awaiting_bill"
    BILLED = "billed"
    REVERSED = "reversed"


class LandedCost(Record, table=True):
    __tablename__ = "landed_costs"
    __table_args__ = (
        refers("contact_id", "contacts"),
        refers("invoice_id", "invoices"),
        indexed("contact_id", where="contact_id IS NOT NULL"),
        indexed("invoice_id", where="invoice_id IS NOT NULL"),
        indexed("id", where="invoice_id IS NULL AND NOT reversed", name="landed_costs_awaiting_idx"),
    )

    description: str
    # The first day on which it is in the books: that of its earliest receipt, or the first that was open.
    date: dt.date
    # In the workspace's currency.
    amount: Exact
    # The part that credit notes have since taken off its bill.
    credited: Exact = ZERO
    share_by: str
    contact_id: UUID | None = None
    invoice_id: UUID | None = None
    # The day on which it left that bill's expense.
    billed_on: dt.date | None = None
    reversed: bool = False

    @property
    def in_goods(self) -> Decimal:
        return ZERO if self.reversed else self.amount - self.credited


class LandedShare(InWorkspace, table=True):
    """What one line of a receipt bears of a landed cost."""

    __tablename__ = "landed_cost_shares"
    __table_args__ = (
        refers("landed_cost_id", "landed_costs"),
        refers("movement_id", "stock_movements"),
        refers("item_id", "items"),
        indexed("movement_id"),
        indexed("item_id"),
    )

    landed_cost_id: UUID = Field(primary_key=True)
    line: int = Field(primary_key=True)
    movement_id: UUID
    # These three are the key of its stock move.
    item_id: UUID
    date: dt.date
    position: int
    weight: Exact
    amount: Exact = ZERO


class LandedExpense(Record, table=True):
    """What a landed cost takes from one account of its bill."""

    __tablename__ = "landed_cost_expenses"
    __table_args__ = (
        refers("landed_cost_id", "landed_costs"),
        refers("account_id", "accounts"),
        indexed("landed_cost_id"),
    )

    landed_cost_id: UUID
    account_id: UUID
    tracking: dict[str, str] | None = column(JSON, default=None)
    amount: Exact
    # Less than the amount after a credit note, and 0 while the landed cost is reversed.
    taken: Exact = ZERO


class DeferredValue(Record, table=True):
    """A change to the value of an item's moves of one day, which was posted later because that day was locked."""

    __tablename__ = "deferred_stock_values"
    __table_args__ = (refers("item_id", "items"), indexed("item_id", "posted_on"))

    item_id: UUID
    date: dt.date
    posted_on: dt.date
    amount: Exact
