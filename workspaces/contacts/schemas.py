from uuid import UUID

from pydantic import Field

from services.tools.fields import (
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
from workspaces.records.lists.schemas import ListArgs
from workspaces.records.schemas import Extras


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


class CreateContact(ContactDetails):
    name: Name


class ContactId(Args):
    contact_id: UUID


class UpdateContact(ContactDetails):
    contact_id: UUID
    name: Name | None = None


class ArchiveContact(ContactId):
    archived: bool = Field(True, description="False brings an archived contact back.")
    restore: Unlisted[bool] = False


class SearchContacts(ListArgs):
    query: Line | None = Field(None, description="Part of a name, email address or tax number.")
    include_archived: bool = False
    # Only the archived.
    archived: Unlisted[bool] = False


class ContactSummary(View):
    contact_id: UUID
    name: str
    email: str | None
    phone: str | None
    currency: str | None
    city: str | None
    country: str | None


class ContactView(ContactSummary):
    street: str | None
    region: str | None
    postal_code: str | None
    tax_number: str | None
    bank_account: str | None
    payment_days: int | None
    payment_basis: str | None
    notes: str | None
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
