import datetime as dt
from uuid import UUID

from services.db.tables import Exact, Record, indexed, refers


class GoodsLot(Record, table=True):
    """Units of an item on one side of the account for goods not billed, in the workspace's currency.

    Goods received and suppliers' credits are positive. Bills and goods sent back are negative.
    """

    __tablename__ = "goods_lots"
    __table_args__ = (
        refers("item_id", "items"),
        refers("contact_id", "contacts"),
        indexed("source_id"),
        indexed("item_id"),
        indexed("contact_id", where="contact_id IS NOT NULL"),
        indexed("item_id", where="open_quantity > 0", name="goods_lots_unbilled_idx"),
        indexed("item_id", where="open_quantity < 0", name="goods_lots_awaited_idx"),
    )

    # An invoice or a stock movement.
    source_id: UUID
    item_id: UUID
    contact_id: UUID | None
    date: dt.date
    quantity: Exact
    value: Exact
    open_quantity: Exact
    open_value: Exact
    withdrawn: bool = False


class GoodsMatch(Record, table=True):
    """Units of one lot set against as many of another. The entry books any difference between their values."""

    __tablename__ = "goods_matches"
    __table_args__ = (
        refers("lot_id", "goods_lots"),
        refers("other_id", "goods_lots"),
        refers("entry_id", "journal_entries"),
        indexed("lot_id"),
        indexed("other_id"),
        indexed("entry_id", where="entry_id IS NOT NULL"),
    )

    lot_id: UUID
    other_id: UUID
    date: dt.date
    quantity: Exact
    value: Exact
    other_value: Exact
    entry_id: UUID | None = None
    released: bool = False
