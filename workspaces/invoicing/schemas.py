from datetime import date, datetime
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.tools.fields import Amount, Args, Currency, Day, ExchangeRate, Line, Notice, Percent, Text, View
from services.tools.spelling import renamed
from workspaces.documents.schemas import MAX_LINES, LineInput, LineView, Origin, TaxView
from workspaces.invoicing.terms import InvoiceType, Status


class TaxAtRate(Args):
    rate: Annotated[Percent, renamed("rate", to="tax_rate")]
    tax: Amount


class InvoiceDetails(Args):
    contact_id: UUID | None = None
    contact_name: Line | None = Field(None, description="Finds the contact by name when you have no contact_id.")
    currency: Currency | None = Field(None, description="By default the contact's, else the workspace's.")
    exchange_rate: ExchangeRate | None = Field(None, description="The workspace's currency for 1 of this currency.")
    invoice_date: Annotated[Day | None, renamed("invoice_date", to="date")] = Field(
        None, description="By default today."
    )
    due_date: Day | None = Field(None, description="By default set from the payment terms at approval.")
    reference: Line | None = Field(None, description="The customer's order number, or the supplier's invoice number.")
    notes: Text | None = Field(None, description="Printed on the invoice.")
    stated_tax: Amount | None = Field(None, description="Purchases only: the total tax as the supplier states it.")
    stated_taxes: list[TaxAtRate] | None = Field(None, max_length=50, description="The same, for each tax rate.")
    stated_base_tax: Amount | None = Field(
        None, description="On a bill in a foreign currency: the tax in the workspace's currency, if it states that."
    )
    purchase_order_id: UUID | None = Field(None, description="The purchase order that a bill is for.")
    prices_include_tax: bool | None = Field(None, description="True if the unit prices have their tax in them.")


class LineTax(Args):
    tax_amount: Amount | None = Field(
        None, description="Sales only: this line's tax as a shop states it. Only rounding may set it off from the rate."
    )


class InvoiceLineInput(LineTax, Origin, LineInput):
    pass


class CreateInvoice(InvoiceDetails):
    type: InvoiceType
    lines: list[InvoiceLineInput] = Field(default_factory=list, max_length=MAX_LINES)


class InvoiceId(Args):
    invoice_id: UUID


class InvoiceLineView(LineView):
    origin_id: UUID | None = Field(None, description="The quote or order that this line bills.")
    origin_line: int | None = None
    tax_amount: Decimal | None = Field(None, description="Its tax, if that was stated.")
    deposit_id: UUID | None = Field(None, description="The deposit invoice that this line is of, deducts or credits.")


class StatedTaxView(View):
    rate: Decimal
    tax: Decimal


class InvoiceSummary(View):
    invoice_id: UUID
    type: InvoiceType
    number: str
    status: Status
    contact_id: UUID | None
    contact_name: str | None
    currency: str
    invoice_date: date
    due_date: date | None
    reference: str | None
    net_total: Decimal
    tax_total: Decimal
    total: Decimal
    amount_due: Decimal = Field(description="On a credit note, the credit not yet used.")
    written_off: Decimal
    overdue: bool
    sent_at: datetime | None


class InvoiceState(InvoiceSummary):
    number_is_provisional: bool = Field(description="A draft gets its real number when it is approved.")
    exchange_rate: Decimal | None
    blockers: list[Notice] = Field(description="What must be mended before a draft can be approved.")
    warnings: list[Notice]


class InvoiceView(InvoiceState):
    created_at: datetime
    notes: str | None
    stated_tax: Decimal | None
    stated_taxes: list[StatedTaxView] | None
    stated_base_tax: Decimal | None
    purchase_order_id: UUID | None
    prices_include_tax: bool
    duplicate_of: UUID | None = Field(description="On a draft from a supplier: an approved one that looks the same.")
    credits_invoice_id: UUID | None
    taxes: list[TaxView]
    line_count: int
    lines: list[InvoiceLineView]
