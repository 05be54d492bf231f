import re
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field

from services.tools.fields import (
    Amount,
    Args,
    CountryOrBlank,
    CurrencyOrBlank,
    EmailOrBlank,
    Line,
    Name,
    Notice,
    Text,
    View,
)
from services.tools.spelling import Unlisted
from workspaces.company.payment_terms import BASIS_EXPLAINED, PaymentBasisOrBlank
from workspaces.contacts.entries import Addresses, ContactAddress, ContactPerson, People
from workspaces.records.lists.schemas import ListArgs
from workspaces.records.schemas import Extras


def is_account_code(text: str) -> bool:
    return bool(re.fullmatch(r"\w[\w ./&'#:+-]{0,29}", text.upper()))


def _account_code(text: str) -> str:
    if text and not is_account_code(text):
        raise ValueError("Use letters, digits and plain signs such as a dash for an account code.")
    return text.upper()


def _credit_limit(amount: Decimal) -> Decimal:
    if amount < 0 and amount != -1:
        raise ValueError("A credit limit cannot be negative.")
    return amount


AccountCode = Annotated[str, Field(max_length=30), AfterValidator(_account_code)]
CreditLimit = Annotated[Amount, AfterValidator(_credit_limit)]
IdOrBlank = Annotated[UUID | None, BeforeValidator(lambda given: None if given == "" else given)]
_NULL_IS_EMPTY = BeforeValidator(lambda stored: stored or [])


class ContactDetails(Args):
    email: EmailOrBlank | None = Field(None, description="Where invoices are sent.")
    phone: Line | None = None
    currency: CurrencyOrBlank | None = Field(None, description="ISO code. The default for their invoices.")
    street: Line | None = None
    city: Line | None = None
    region: Line | None = None
    postal_code: Line | None = None
    country: CountryOrBlank | None = Field(None, description="Two-letter code.")
    tax_number: Line | None = Field(None, description="Their VAT or tax number.")
    bank_account: Line | None = Field(None, description="Where they are paid: an IBAN, or sort code and number.")
    payment_days: int | None = Field(None, ge=-1, le=365, description="Days to pay. -1 uses the workspace's terms.")
    payment_basis: PaymentBasisOrBlank | None = Field(None, description=BASIS_EXPLAINED)
    notes: Text | None = None
    website: Line | None = None
    account_code: AccountCode | None = Field(None, description="Unique. Any tool takes it in place of their id.")
    is_customer: bool | None = None
    is_supplier: bool | None = None
    credit_limit: CreditLimit | None = Field(None, description="In the workspace's currency. -1 is no limit.")
    on_stop: bool | None = Field(None, description="True stops new orders, deliveries and invoices.")
    stop_reason: Line | None = None
    price_list_id: IdOrBlank = Field(None, description="From savePriceList. Their lines take its prices.")
    people: People | None = Field(None, description="Replaces them all. For one, use saveContactPerson.")
    addresses: Addresses | None = Field(None, description="Replaces them all. For one, use saveContactAddress.")


class CreateContact(ContactDetails):
    name: Name
    # The default list of tools has no room for these. The schema of updateContact describes them.
    website: Unlisted[Line | None] = None
    account_code: Unlisted[AccountCode | None] = None
    is_customer: Unlisted[bool | None] = None
    is_supplier: Unlisted[bool | None] = None
    credit_limit: Unlisted[CreditLimit | None] = None
    on_stop: Unlisted[bool | None] = None
    stop_reason: Unlisted[Line | None] = None
    price_list_id: Unlisted[IdOrBlank] = None
    people: Unlisted[People | None] = None
    addresses: Unlisted[Addresses | None] = None


class ContactId(Args):
    contact_id: UUID


class UpdateContact(ContactDetails):
    contact_id: UUID
    name: Name | None = None


class ArchiveContact(ContactId):
    archived: bool = Field(True, description="False brings an archived contact back.")
    restore: Unlisted[bool] = False


class SearchContacts(ListArgs):
    query: Line | None = Field(None, description="Part of a name, email, code or tax number.")
    include_archived: bool = False
    # Only the archived.
    archived: Unlisted[bool] = False
    # For the page's tabs. An agent has filters.
    only: Unlisted[Literal["customers", "suppliers", "on_stop", "archived"] | None] = None


class ContactSummary(View):
    contact_id: UUID
    name: str
    email: str | None
    phone: str | None
    currency: str | None
    city: str | None
    country: str | None
    account_code: str | None = None
    is_customer: bool = False
    is_supplier: bool = False
    on_stop: bool = False


class ContactView(ContactSummary):
    street: str | None
    region: str | None
    postal_code: str | None
    tax_number: str | None
    bank_account: str | None
    payment_days: int | None
    payment_basis: str | None
    notes: str | None
    website: str | None = None
    price_list_id: UUID | None = None
    credit_limit: Decimal | None = None
    stop_reason: str | None = None
    people: Annotated[list[ContactPerson], _NULL_IS_EMPTY] = Field(default_factory=list)
    addresses: Annotated[list[ContactAddress], _NULL_IS_EMPTY] = Field(default_factory=list)
    archived: bool
    merged_into: UUID | None


class ContactInFull(Extras, ContactView):
    pass


class PendingApproval(View):
    approval_id: UUID
    url: str


class CreatedContact(ContactView):
    warnings: list[Notice]
    pending_approval: PendingApproval | None = Field(None, description="Set if the bank account waits for a person.")
