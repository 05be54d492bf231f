"""A contact's people and addresses, as they are given and as they are read.

They are stored in the contact's own row, so its version, its undo, its erasure and the rules on agents cover them.
"""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from services.tools.fields import Args, CountryOrBlank, EmailOrBlank, Line, Name, View

MOST_ENTRIES = 100
MOST_RECIPIENTS = 10
PLACE = ("street", "city", "region", "postal_code", "country")
_SINGLE_SPACED = AfterValidator(lambda text: " ".join(text.split()))
OneLine = Annotated[Line, _SINGLE_SPACED]
EntryName = Annotated[Name, _SINGLE_SPACED]


class PersonRole(StrEnum):
    ACCOUNTS = "accounts"
    PAYMENTS = "payments"
    BUYER = "buyer"
    GOODS_IN = "goods_in"
    SALES = "sales"


class AddressUse(StrEnum):
    DELIVERY = "delivery"
    BILLING = "billing"


Roles = Annotated[
    list[PersonRole],
    Field(
        max_length=20,
        description="What they are emailed. accounts: invoices, reminders and statements. payments: reminders and "
        "statements, in place of accounts. buyer: quotes and sales orders. goods_in: delivery notes, in place of the "
        "buyer. sales: our purchase orders.",
    ),
    AfterValidator(lambda given: [role for role in PersonRole if role in given]),
]


class PersonDetails(Args):
    name: EntryName
    email: EmailOrBlank | None = None
    phone: OneLine | None = None
    job_title: OneLine | None = None
    roles: Roles = Field(default_factory=list)


class AddressDetails(Args):
    label: EntryName = Field(description="What it is known by, such as Dock Road unit.")
    use: AddressUse = AddressUse.DELIVERY
    is_default: bool = Field(False, description="Among the contact's addresses with this use.")
    attention: OneLine | None = None
    street: OneLine | None = None
    city: OneLine | None = None
    region: OneLine | None = None
    postal_code: OneLine | None = None
    country: CountryOrBlank | None = Field(None, description="Two-letter code.")
    phone: OneLine | None = None
    instructions: OneLine | None = Field(None, description="For whoever delivers there.")


class WholeAddress(AddressDetails):
    @model_validator(mode="after")
    def _names_a_place(self) -> Self:
        if not (self.street or self.city or self.postal_code):
            raise ValueError("Give the address a street, a city or a postal code.")
        return self


class ContactPerson(View):
    name: str
    email: str | None = None
    phone: str | None = None
    job_title: str | None = None
    roles: list[PersonRole] = Field(default_factory=list)


class ContactAddress(View):
    label: str
    use: AddressUse = AddressUse.DELIVERY
    is_default: bool = False
    attention: str | None = None
    street: str | None = None
    city: str | None = None
    region: str | None = None
    postal_code: str | None = None
    country: str | None = None
    phone: str | None = None
    instructions: str | None = None


def _repeated(names: Iterable[str], most: int = 1) -> str | None:
    counts = Counter[str]()
    for name in names:
        counts[name.casefold()] += 1
        if counts[name.casefold()] > most:
            return name
    return None


def _distinct_people(people: list[PersonDetails]) -> list[PersonDetails]:
    if name := _repeated(person.name for person in people):
        raise ValueError(f"Two people are called {name}. Add something to one name to tell them apart.")
    if role := _repeated((role for person in people if person.email for role in person.roles), MOST_RECIPIENTS):
        raise ValueError(f"At most {MOST_RECIPIENTS} people can be emailed as {role.replace('_', ' ')}.")
    return people


def _distinct_addresses(addresses: list[WholeAddress]) -> list[WholeAddress]:
    if label := _repeated(address.label for address in addresses):
        raise ValueError(f"Two addresses are called {label}. Give one another name.")
    if use := _repeated(address.use for address in addresses if address.is_default):
        raise ValueError(f"Only one {use} address can be the default.")
    return addresses


People = Annotated[list[PersonDetails], Field(max_length=MOST_ENTRIES), AfterValidator(_distinct_people)]
Addresses = Annotated[list[WholeAddress], Field(max_length=MOST_ENTRIES), AfterValidator(_distinct_addresses)]
