import datetime as dt
from decimal import Decimal
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.tools.fields import Args, Currency, Day, Line, Name, Notice, Paging, Percent, View
from workspaces.items.schemas import Category, Cost, Count, ItemRef

MAX_PRICES = 5000


class PriceInput(ItemRef):
    category: Category | None = Field(None, description="Instead of an item. With neither, it is for everything.")
    price: Cost | None = Field(None, description="For one unit, before tax, in the list's currency.")
    discount_percent: Percent | None = Field(None, description="Instead of a price: off the item's own sales price.")
    min_quantity: Count = Field(Decimal(0), description="A quantity break: it holds on a line of at least this many.")
    date_from: Day | None = None
    date_to: Day | None = None


class PriceChange(PriceInput):
    remove: bool = False


class SavePriceList(Args):
    price_list_id: UUID | None = Field(None, description="Leave it out to add a list.")
    name: Name | None = None
    currency: Currency | None = Field(None, description="By default the workspace's.")
    valid_from: Day | None = None
    valid_until: Day | None = None
    prices: list[PriceInput] | None = Field(None, max_length=MAX_PRICES, description="Replaces every price.")
    change_prices: list[PriceChange] = Field(
        default_factory=list,
        max_length=2 * MAX_PRICES,
        description="Each adds, replaces or removes the price with its item or category, min_quantity and dates.",
    )
    archived: bool | None = None
    clear: list[Literal["valid_from", "valid_until"]] = Field(default_factory=list, description="Dates to empty.")
    confirm: bool = Field(False, description="True keeps the prices' numbers in a new currency. Ask first.")


class PriceListId(Args):
    price_list_id: UUID


class SearchPrices(Paging):
    price_list_id: UUID | None = Field(None, description="By default every list that is not archived.")
    item_id: UUID | None = Field(None, description="Those for this item, its category or everything.")
    query: Line | None = Field(None, description="Part of a SKU, a name or a category.")


class PriceView(View):
    sku: str | None
    item_name: str | None
    category: str | None
    min_quantity: Decimal
    price: Decimal | None
    discount_percent: Decimal | None
    date_from: dt.date | None
    date_to: dt.date | None
    item_id: UUID | None


class OfList(View):
    price_list: str
    currency: str
    list_valid_from: dt.date | None
    list_valid_until: dt.date | None
    price_list_id: UUID


class FoundPrice(PriceView, OfList):
    pass


class Customer(View):
    contact_id: UUID
    name: str


class PriceListView(View):
    price_list_id: UUID
    name: str
    currency: str
    valid_from: dt.date | None
    valid_until: dt.date | None
    archived: bool
    price_count: int
    prices: list[PriceView] = Field(description="The first 100. For more, use searchPrices.")
    customer_count: int
    customers: list[Customer] | None = Field(description="The first 100. Null if your role may not see contacts.")
    warnings: list[Notice]
