"""The results of the tools for orders. Those for deliveries and picking have no field that could hold a price."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.tools.fields import Args, Notice, View
from workspaces.documents.schemas import LineView, TaxView
from workspaces.invoicing.sources import InvoiceRef
from workspaces.mail.deliveries import Deliveries
from workspaces.orders.terms import InvoiceBy, Invoicing, SalesOrderStatus


class SalesOrderId(Args):
    order_id: UUID


class DeliveryId(Args):
    delivery_id: UUID


class DeliveryAddress(View):
    label: str | None = None
    attention: str | None = None
    street: str | None = None
    city: str | None = None
    region: str | None = None
    postal_code: str | None = None
    country: str | None = None
    phone: str | None = None
    instructions: str | None = None


class LineQuantities(View):
    stocked: bool = Field(description="Only such lines are reserved and delivered.")
    ordered: Decimal
    reserved: Decimal = Field(description="Ready to deliver.")
    back_ordered: Decimal = Field(description="Still to deliver, and not in stock.")
    delivered: Decimal
    returned: Decimal


class SalesOrderLineView(LineQuantities, LineView):
    invoiced: Decimal = Field(description="Drafts included, less what was returned and credited.")
    to_invoice: Decimal = Field(description="What invoiceSalesOrder would take now.")
    to_credit: Decimal = Field(description="Invoiced, then returned or cancelled, and not yet credited.")


class DeliveryRef(View):
    delivery_id: UUID
    number: str
    date: dt.date
    reversed: bool


class DepositRef(InvoiceRef):
    net_left: Decimal = Field(description="Before tax: what is not yet credited or deducted. Drafts count.")


class SalesOrderSummary(View):
    order_id: UUID
    number: str
    status: SalesOrderStatus
    invoicing: Invoicing
    contact_id: UUID
    contact_name: str
    order_date: dt.date
    expected_date: dt.date | None
    late: bool
    can_deliver: bool = Field(description="True if some goods are reserved for it.")
    on_back_order: bool
    to_invoice: bool
    to_credit: bool
    invoice_by: InvoiceBy
    location: str
    quote_id: UUID | None
    reference: str | None
    notes: str | None
    currency: str
    net_total: Decimal
    tax_total: Decimal
    total: Decimal
    sent_at: dt.datetime | None


class SalesOrderView(SalesOrderSummary):
    exchange_rate: Decimal | None
    prices_include_tax: bool
    delivery_address: DeliveryAddress | None
    delivery_instructions: str | None
    lines: list[SalesOrderLineView]
    taxes: list[TaxView]
    delivery_notes: list[DeliveryRef] = Field(description="Its deliveries of goods, the oldest first.")
    invoices: list[InvoiceRef] | None = Field(description="Null if your role may not see invoices.")
    deposits: list[DepositRef] | None = Field(description="Its deposit invoices. Null likewise.")
    deposit_to_credit: bool = Field(False, description="True if a deposit is for more than is left to invoice.")
    deliveries: Deliveries
    warnings: list[Notice]


class PickLine(LineQuantities):
    line: int
    item_id: UUID
    sku: str
    name: str
    unit: str | None


class PickSummary(View):
    order_id: UUID
    number: str
    status: SalesOrderStatus
    contact_id: UUID
    contact_name: str
    order_date: dt.date
    expected_date: dt.date | None
    late: bool
    can_deliver: bool
    on_back_order: bool
    location: str
    reference: str | None


class PickList(PickSummary):
    delivery_address: DeliveryAddress | None
    delivery_instructions: str | None
    lines: list[PickLine] = Field(description="Its stocked lines. Pick what is reserved.")
    delivery_notes: list[DeliveryRef]


class DeliveredLine(View):
    line: int = Field(description="The order's line.")
    item_id: UUID
    sku: str
    name: str
    unit: str | None
    quantity: Decimal
    returned: Decimal
    to_follow: Decimal = Field(description="What the order still has to deliver of this line.")


class DeliverySummary(View):
    delivery_id: UUID
    number: str
    date: dt.date
    order_id: UUID
    order_number: str
    contact_id: UUID
    contact_name: str
    reference: str | None
    notes: str | None
    reversed: bool


class DeliveryView(DeliverySummary):
    order_status: SalesOrderStatus
    order_reference: str | None
    delivery_address: DeliveryAddress | None
    lines: list[DeliveredLine]
    warnings: list[Notice]
