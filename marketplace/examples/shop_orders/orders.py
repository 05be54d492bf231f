"""Orders and refunds, as WooCommerce's REST API v3 gives them."""

import datetime as dt
import hashlib
import html
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

from ..connector.text import one_line

# The shop sends a blank as null or as "", and writes its text for HTML.
Text = Annotated[str, BeforeValidator(lambda value: one_line(html.unescape(str(value or ""))))]
Amount = Annotated[Decimal, Field(gt=-(10**14), lt=10**14)]
Money = Annotated[Amount, BeforeValidator(lambda value: value or 0)]
MoneyOrBlank = Annotated[Amount | None, BeforeValidator(lambda value: None if value == "" else value)]
_InUtc = Annotated[dt.datetime, AfterValidator(lambda moment: moment.replace(tzinfo=dt.UTC))]
Moment = Annotated[_InUtc | None, BeforeValidator(lambda value: value or None)]
_NOT_PAID = ("pending", "on-hold", "cancelled", "failed")


class Problem(Exception):
    """Why one order waits for a person. The other orders go on."""


class Billing(BaseModel):
    first_name: Text = ""
    last_name: Text = ""
    company: Text = ""
    address_1: Text = ""
    address_2: Text = ""
    city: Text = ""
    state: Text = ""
    postcode: Text = ""
    country: Text = ""
    email: Text = ""
    phone: Text = ""


class Shipping(BaseModel):
    country: Text = ""


class ItemTax(BaseModel):
    id: int
    # Blank for a rate that is on the order but not on this item.
    total: MoneyOrBlank = None


class Item(BaseModel):
    """A product, a shipping charge or a fee. Its total is after coupons and before tax."""

    id: int
    name: Text = Field("", validation_alias=AliasChoices("name", "method_title"))
    sku: Text = ""
    quantity: Money = Decimal(1)
    tax_class: Text = ""
    total: Money
    total_tax: Money = Decimal(0)
    taxes: list[ItemTax] = []
    meta_data: list[dict[str, Any]] = []

    @property
    def refunded_item(self) -> str:
        return next((str(meta.get("value")) for meta in self.meta_data if meta.get("key") == "_refunded_item_id"), "")


class TaxLine(BaseModel):
    rate_id: int
    label: Text = ""
    compound: bool = False
    tax_total: Money
    shipping_tax_total: Money = Decimal(0)
    # The rate on the day of the order. Only some versions of WooCommerce send it.
    rate_percent: MoneyOrBlank = None


class TaxRate(BaseModel):
    country: Text = ""
    state: Text = ""
    rate: Money


class Coupon(BaseModel):
    code: Text


class RefundSummary(BaseModel):
    id: int
    total: Money


class Refund(BaseModel):
    id: int
    date_created_gmt: _InUtc
    amount: Money
    reason: Text = ""
    line_items: list[Item] = []
    shipping_lines: list[Item] = []
    fee_lines: list[Item] = []


class Order(BaseModel):
    id: int
    number: Text
    order_key: Text = ""
    status: Text
    currency: Text
    total: Money
    total_tax: Money
    customer_id: int = 0
    billing: Billing = Billing()
    shipping: Shipping = Shipping()
    payment_method: Text = ""
    payment_method_title: Text = ""
    transaction_id: Text = ""
    date_created_gmt: Moment = None
    date_paid_gmt: Moment = None
    date_completed_gmt: Moment = None
    line_items: list[Item]
    shipping_lines: list[Item] = []
    fee_lines: list[Item] = []
    tax_lines: list[TaxLine] = []
    coupon_lines: list[Coupon] = []
    refunds: list[RefundSummary] = []

    @property
    def paid_at(self) -> dt.datetime | None:
        """An order that is paid on delivery is "processing" before any money has come, so its status is no guide."""
        if self.status == "trash":
            return None
        return self.date_paid_gmt or (self.date_completed_gmt if self.status in ("completed", "refunded") else None)

    @property
    def in_doubt(self) -> bool:
        """It was paid, is no longer marked so, and the shop does not say that the money went back."""
        return self.status in _NOT_PAID and self.total + sum(refund.total for refund in self.refunds) > 0

    @property
    def external_id(self) -> str:
        """The key tells two shops' orders apart, and stays when a shop moves. It opens the order, so it is hashed."""
        return f"order/{self.id}/{digest(self.order_key)}"

    @property
    def terms(self) -> str:
        """What its invoice and payment stand on."""
        return digest(f"{self.external_id} {self.total.normalize()} {self.in_doubt}")

    @property
    def fingerprint(self) -> str:
        """It changes when there is something new to book."""
        return digest(f"{self.terms} {sorted(refund.id for refund in self.refunds)}")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
