from decimal import Decimal
from uuid import UUID

from sqlalchemy import Boolean, CheckConstraint, Column, Computed, Index, Text
from sqlmodel import Field

from services.base.money import ZERO
from services.db.tables import NUMERIC, Exact, InWorkspace, Record, column, indexed, refers

_IS_LOW = "coalesce(stocked AND NOT archived AND on_hand - reserved <= reorder_level, false)"


class Item(Record, table=True):
    __tablename__ = "items"
    __table_args__ = (
        # Kept by Postgres for searching, and not loaded with a row.
        Column("folded_sku", Text(collation="C"), Computed("lower(sku)", persisted=True)),
        Column("search_text", Text, Computed("fold(sku || ' ' || name)", persisted=True)),
        Column("is_low", Boolean, Computed(_IS_LOW, persisted=True)),
        refers("sales_account_id", "accounts"),
        refers("purchase_account_id", "accounts"),
        indexed("folded_sku", unique=True, where="NOT archived"),
        indexed("archived", "folded_sku", "id"),
        indexed("archived", "folded_sku", "id", where="is_low", name="items_low_idx"),
        indexed("folded_sku", "id"),
        indexed("barcode", unique=True, where="barcode IS NOT NULL AND NOT archived"),
        Index(
            "items_search_idx",
            "workspace_id",
            "search_text",
            postgresql_using="gin",
            postgresql_ops={"search_text": "gin_trgm_ops"},
        ),
        CheckConstraint("reserved BETWEEN 0 AND on_hand AND value >= 0", name="stock_is_real"),
    )
    __mapper_args__ = {"exclude_properties": ["folded_sku", "search_text", "is_low"]}  # noqa: RUF012

    sku: str
    name: str
    description: str | None = None
    unit: str | None = None
    category: str | None = None
    barcode: str | None = None
    stocked: bool = True
    # Prices are before tax, in the workspace's currency.
    sales_price: Decimal | None = column(NUMERIC, default=None)
    sales_tax_type: str | None = None
    sales_account_id: UUID | None = None
    purchase_price: Decimal | None = column(NUMERIC, default=None)
    purchase_tax_type: str | None = None
    purchase_account_id: UUID | None = None
    reorder_level: Decimal | None = column(NUMERIC, default=None)
    reorder_quantity: Decimal | None = column(NUMERIC, default=None)
    archived: bool = False
    # Totals over all locations. They and everything else about the item's stock change only under this row's lock.
    on_hand: Exact = ZERO
    reserved: Exact = ZERO
    value: Exact = ZERO
    # Units received less units billed.
    unbilled: Exact = ZERO


class ItemSupplier(InWorkspace, table=True):
    """An item that has any has exactly one that is preferred. They change only under the item's lock."""

    __tablename__ = "item_suppliers"
    __table_args__ = (
        refers("item_id", "items"),
        refers("contact_id", "contacts"),
        indexed("contact_id"),
        indexed("item_id", unique=True, where="preferred"),
    )

    item_id: UUID = Field(primary_key=True)
    contact_id: UUID = Field(primary_key=True)
    code: str | None = None
    # For one unit, not one pack, and before tax.
    price: Decimal | None = column(NUMERIC, default=None)
    currency: str
    pack_size: Decimal | None = column(NUMERIC, default=None)
    lead_days: int | None = None
    preferred: bool = False


class Location(Record, table=True):
    __tablename__ = "stock_locations"
    __table_args__ = (indexed("is_default", unique=True, where="is_default"),)

    name: str
    # Printed on purchase orders, as where to deliver.
    address: str = ""
    is_default: bool = False
    archived: bool = False
