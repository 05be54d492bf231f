import datetime as dt
from decimal import Decimal
from uuid import UUID

from services.db.tables import NUMERIC, Exact, Record, column, indexed, refers


class PriceList(Record, table=True):
    __tablename__ = "price_lists"

    name: str
    # Of its fixed prices. A discount holds in any currency.
    currency: str
    valid_from: dt.date | None = None
    valid_until: dt.date | None = None
    archived: bool = False


class ListPrice(Record, table=True):
    """For an item, a category, or with neither for everything. It changes only under its list's lock."""

    __tablename__ = "list_prices"
    __table_args__ = (
        refers("price_list_id", "price_lists"),
        refers("item_id", "items"),
        indexed("price_list_id", "item_id", name="list_prices_of_list_idx"),
        indexed("item_id"),
    )

    price_list_id: UUID
    item_id: UUID | None = None
    category: str | None = None
    min_quantity: Exact
    # It has one of these two. A price is before tax, and a discount is off the item's own sales price.
    price: Decimal | None = column(NUMERIC, default=None)
    discount_percent: Decimal | None = column(NUMERIC, default=None)
    date_from: dt.date | None = None
    date_to: dt.date | None = None
