from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.tools.fields import Args, Line, Percent, Price, Quantity, Text, View
from services.tools.spelling import Unlisted
from services.tools.validation import NOT_FROM_AGENTS
from workspaces.documents.price_sources import PRICED_AS, PriceSource, priced_as
from workspaces.items.schemas import ItemRef
from workspaces.ledger.tracking import LineTracking, Tracking, TrackingInput

MAX_LINES = 2000
# More would take a result past what clients accept.
LINES_SHOWN = 100


class LineInput(ItemRef):
    description: Annotated[Text, Field(min_length=1)] | None = Field(None, description="Required without an item.")
    unit_price: Price | None = Field(
        None, description="Before tax, unless prices_include_tax. Required without an item."
    )
    quantity: Quantity = Decimal(1)
    tax_rate: Percent | None = Field(None, description="A percentage, such as 20. For no tax give a tax_type instead.")
    tax_type: Line | None = Field(None, description="A code from listTaxTypes.")
    discount_percent: Percent = Decimal(0)
    account: Line | None = Field(None, description="An account's code, if not ordinary sales or purchases.")
    tracking: LineTracking = None
    # From `price_sources.priced_as`. Copies, edits and the editor pass it on.
    priced_as: Unlisted[Annotated[str, Field(max_length=600, pattern=PRICED_AS), NOT_FROM_AGENTS] | None] = None


class AddedLine(LineInput):
    line: int | None = Field(None, ge=1, le=MAX_LINES, description="The number that it gets. By default it goes last.")


class Origin(Args):
    origin_id: UUID | None = Field(None, description="The quote or order that this line bills.")
    origin_line: int | None = Field(None, ge=1, le=MAX_LINES)


class LineChange(ItemRef):
    line: int = Field(ge=1, description="Its number, from 1.")
    remove: bool = False
    description: Annotated[Text, Field(min_length=1)] | None = None
    unit_price: Price | None = None
    quantity: Quantity | None = None
    tax_rate: Percent | None = None
    tax_type: Line | None = None
    discount_percent: Percent | None = None
    account: Line | None = None
    tracking: TrackingInput | None = Field(None, description='Other categories stay, and "" clears one.')


class LineView(View):
    line: int
    sku: str | None = None
    item_id: UUID | None = None
    description: str
    quantity: Decimal
    unit_price: Decimal
    price_source: PriceSource | None = None
    price_note: str | None = Field(None, description="Such as the price list and its quantity break.")
    discount_percent: Decimal
    tax_type: str | None
    tax_rate: Decimal | None
    account: str | None = None
    tracking: Tracking | None = None
    net: Decimal
    gross: Decimal | None = Field(None, description="With its tax, where the prices include it.")

    @property
    def priced_as(self) -> str | None:
        return priced_as(self.price_source, self.unit_price, self.price_note)


class TaxView(View):
    tax_type: str | None
    category: str | None
    rate: Decimal
    net: Decimal
    tax: Decimal
    self_assessed: Decimal


# The arguments that hold a supplier's own figures.
STATED = ("stated_tax", "stated_taxes", "stated_base_tax")
