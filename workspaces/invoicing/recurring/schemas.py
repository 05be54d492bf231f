import datetime as dt
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from services.tools.fields import Args, Day, ExchangeRate, Line, Notice, View
from services.tools.spelling import renamed
from workspaces.documents.editing import DocumentEdits
from workspaces.documents.schemas import LineView, TaxView
from workspaces.invoicing.terms import Frequency, InvoiceType, Mode
from workspaces.records.lists.schemas import ListArgs


class SaveRecurring(DocumentEdits):
    type: Literal["sales_invoice", "purchase_invoice"] | None = Field(None, description="By default sales_invoice.")
    exchange_rate: ExchangeRate | None = Field(None, description="Used for every invoice, until it is changed.")
    recurring_id: UUID | None = Field(None, description="The one to change. Whatever is left out stays.")
    copy_invoice_id: UUID | None = Field(
        None, description="Takes the contact, lines and the rest from this invoice, and does not bill its period again."
    )
    contact_id: UUID | None = None
    contact_name: Line | None = None
    frequency: Frequency | None = Field(None, description="By default monthly.")
    start_date: Day | None = Field(None, description="The first invoice's date. Dates already past are made at once.")
    end_date: Day | None = None
    mode: Mode | None = Field(None, description="Only a person in the browser can choose approve or send.")
    active: bool | None = Field(None, description="False stops it. True goes on from today, skipping what was missed.")
    clear: list[Literal["end_date", "exchange_rate"]] = Field(default_factory=list, description="Fields to empty.")
    confirm: bool = Field(
        False, description="True goes ahead after a question, such as whether it is billed already. Ask the user first."
    )


class RecurringId(Args):
    recurring_id: UUID


class SearchRecurring(ListArgs):
    recurring_id: UUID | None = Field(None, description="Gives just this one, with its lines.")
    contact_id: UUID | None = None
    running: Annotated[bool | None, renamed("running", to="active")] = Field(
        None, description="False finds those that are stopped or have ended."
    )


class RecurringView(View):
    recurring_id: UUID
    type: InvoiceType
    contact_id: UUID
    contact_name: str
    currency: str
    exchange_rate: Decimal | None
    reference: str | None
    notes: str | None
    prices_include_tax: bool
    lines: list[LineView] | None
    taxes: list[TaxView]
    net_total: Decimal
    total: Decimal
    frequency: Frequency
    start_date: dt.date
    end_date: dt.date | None
    mode: Mode
    active: bool
    next_date: dt.date | None
    next_dates: list[dt.date]
    last_date: dt.date | None
    last_invoice_id: UUID | None
    billed_until: dt.date | None = Field(description="The end of the last period that has its invoice.")
    runs_as: str = Field(description="The member whose rights it uses: whoever saved it last.")
    problem: str | None
    warnings: list[Notice] = Field(default_factory=list)


class Discarded(View):
    recurring_id: UUID
