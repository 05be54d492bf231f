from decimal import Decimal
from typing import Annotated, Literal, get_args
from uuid import UUID

from pydantic import Field

from services.tools.fields import Args, Currency, Line, Name, Paging, Positive, Price, Quantity, Text, View
from services.tools.spelling import renamed
from workspaces.records.lists.schemas import ListArgs

Sku = Annotated[str, Field(min_length=1, max_length=100)]
Cost = Annotated[Price, Field(ge=0)]
Count = Annotated[Quantity, Field(ge=0)]
Units = Annotated[Quantity, Positive]
Number = Literal["sales_price", "purchase_price", "reorder_level", "reorder_quantity"]
Category = Annotated[str, Field(max_length=100)]
Code = Annotated[str, Field(max_length=100)]
LeadDays = Annotated[int, Field(ge=0, le=1000)]
MAX_SUPPLIERS = 20
NUMBERS: tuple[str, ...] = get_args(Number)


class ItemRef(Args):
    item_id: UUID | None = None
    sku: Line | None = Field(None, description="Instead of item_id.")


class SupplierTerms(Args):
    contact_id: UUID | None = None
    contact_name: Line | None = None
    supplier_code: Code | None = Field(None, description="Theirs for the item.")
    price: Cost | None = Field(None, description="For one unit, not one pack, before tax.")
    currency: Currency | None = Field(None, description="By default the supplier's, else the workspace's.")
    pack_size: Units | None = Field(None, description="They sell it in multiples of this many units.")
    lead_days: LeadDays | None = Field(None, description="From ordering to delivery.")
    preferred: bool | None = Field(None, description="Reordering uses this one. By default the first is.")


class SaveItemSupplier(SupplierTerms, ItemRef):
    clear: list[Literal["price", "pack_size", "lead_days"]] = Field(default_factory=list)
    remove: bool = Field(False, description="True takes this supplier off the item.")


class ItemDetails(Args):
    description: Text | None = Field(None, description="For a document's line. By default the name.")
    unit: Annotated[str, Field(max_length=20)] | None = Field(None, description="Such as kg or box.")
    category: Category | None = Field(None, description="Such as Oils. A price list can discount a category.")
    barcode: Code | None = None
    sales_price: Cost | None = Field(None, description="Before tax, in the workspace's currency.")
    sales_tax_type: Line | None = Field(None, description="A code from listTaxTypes.")
    sales_account: Line | None = None
    purchase_price: Cost | None = None
    purchase_tax_type: Line | None = None
    purchase_account: Line | None = Field(None, description="Only for an item that is not stocked.")
    reorder_level: Count | None = Field(None, description="Stock is low when no more than this is available.")
    reorder_quantity: Units | None = None
    suppliers: list[SupplierTerms] | None = Field(
        None, max_length=MAX_SUPPLIERS, description="Replaces them all. To change one, use saveItemSupplier."
    )


class CreateItem(ItemDetails):
    sku: Sku
    name: Name
    stocked: bool | None = Field(None, description="By default true, unless there is a purchase_account.")


class UpdateItem(ItemDetails):
    item_id: UUID
    sku: Sku | None = None
    name: Name | None = None
    stocked: bool | None = None
    archived: bool | None = None
    clear: list[Number] = Field(default_factory=list, description="Numbers to empty.")


class SearchItems(ListArgs):
    query: Line | None = Field(None, description="Part of a SKU or name, or a barcode.")
    show: Annotated[Literal["all", "stocked", "low", "archived"], renamed("show", to="status")] = Field(
        "all", description="low: at or under reorder level."
    )
    include_archived: bool = False


class SupplierView(View):
    contact_id: UUID
    contact_name: str
    supplier_code: str | None
    price: Decimal | None
    currency: str
    pack_size: Decimal | None
    lead_days: int | None
    preferred: bool


class SearchItemSuppliers(Paging):
    contact_id: UUID | None = Field(None, description="By default every supplier.")


class OfItem(View):
    sku: str
    name: str
    item_id: UUID


class SuppliedItem(SupplierView, OfItem):
    pass


class ItemView(View):
    item_id: UUID
    sku: str
    name: str
    description: str | None
    unit: str | None
    category: str | None = None
    barcode: str | None = None
    stocked: bool
    sales_price: Decimal | None
    sales_tax_type: str | None
    sales_account: str | None
    purchase_price: Decimal | None
    purchase_tax_type: str | None
    purchase_account: str | None
    reorder_level: Decimal | None
    reorder_quantity: Decimal | None
    suppliers: list[SupplierView] = Field(default_factory=list, description="The preferred one is first.")
    archived: bool

    def supplied_by(self, contact_id: UUID | None) -> SupplierView | None:
        return next((each for each in self.suppliers if each.contact_id == contact_id), None)


class FoundItem(ItemView):
    available: Decimal | None = Field(description="Null if it is not stocked, or your role may not see stock.")
    low: bool | None
