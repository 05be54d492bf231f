import datetime as dt
from decimal import Decimal
from uuid import UUID

from services.db.tables import NUMERIC, Record, column, indexed, refers


class Payment(Record, table=True):
    """Its contact, currency and amount are on the open item with the same id."""

    __tablename__ = "payments"
    __table_args__ = (
        refers("id", "open_items"),
        refers("account_id", "accounts"),
        refers("entry_id", "journal_entries"),
        indexed("entry_id"),
        indexed("date", "id"),
        indexed("direction", "date", "id"),
    )

    date: dt.date
    # Into the bank, or out of it.
    direction: str
    account_id: UUID
    entry_id: UUID
    exchange_rate: Decimal | None = column(NUMERIC, default=None)
    reference: str | None = None
    # The invoices that it was recorded for, kept to recognise a repeat.
    purpose: str
