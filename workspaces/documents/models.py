"""The columns that every kind of document has. Each kind makes its own two tables from these."""

import datetime as dt
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import PrimaryKeyConstraint
from sqlmodel import Field

from services.db.tables import JSON, NUMERIC, Exact, InWorkspace, Record, column, refers, timestamp


class DocumentHeader(Record):
    contact_id: UUID | None = None
    currency: str
    # Units of the workspace's currency for one of this document's.
    exchange_rate: Decimal | None = column(NUMERIC, default=None)
    reference: str | None = None
    notes: str | None = None
    prices_include_tax: bool = False
    taxes: list[dict[str, Any]] = column(JSON)
    net_total: Exact
    tax_total: Exact
    total: Exact


class NumberedHeader(DocumentHeader):
    """A document that goes to a contact, and moves through the states of its kind."""

    number: str
    status: str
    sent_at: dt.datetime | None = timestamp(default=None)

    @property
    def label(self) -> str:
        """Its kind and number, such as "quote QUO-0001"."""
        raise NotImplementedError


class DocumentLine(InWorkspace):
    """The stored form of a `PricedLine`. A kind's table adds the column that names the header."""

    line: int = Field(primary_key=True)
    item_id: UUID | None
    description: str
    quantity: Exact
    unit_price: Exact
    # A `PriceSource`, and the words that say which list or supplier's price it was. Only on a line with an item.
    price_source: str | None = None
    price_note: str | None = None
    discount_percent: Exact
    tax_type: str | None
    tax_category: str | None
    tax_rate: Decimal | None = column(NUMERIC)
    # None is the side's usual account.
    account_id: UUID | None
    tracking: dict[str, str] | None = column(JSON, default=None)
    net: Exact
    # With its tax, where the prices include it.
    gross: Decimal | None = column(NUMERIC, default=None)
    # The document and line that this one came from. Not a foreign key, since the document may be of any kind.
    origin_id: UUID | None = None
    # None, with an origin, on an invoice that is for that document but matches none of its lines.
    origin_line: int | None = None


def line_constraints(key: str, headers: str) -> tuple[Any, ...]:
    references = [refers("account_id", "accounts"), refers("item_id", "items")]
    # The header comes before the line's number in the key, so that a document's lines lie together.
    primary = PrimaryKeyConstraint("workspace_id", key, "line")
    return primary, refers(key, headers, ondelete="CASCADE"), *references
