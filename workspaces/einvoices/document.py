"""An e-invoice in the terms of EN 16931, whichever syntax it is written in or read from."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import StrEnum

from services.base.money import ZERO


class Format(StrEnum):
    FACTUR_X = "factur-x"
    PEPPOL = "peppol"
    XRECHNUNG = "xrechnung"


class Code(StrEnum):
    """The tax categories of UNTDID 5305 that we write. A received file may have others."""

    STANDARD = "S"
    ZERO_RATED = "Z"
    EXEMPT = "E"
    REVERSE_CHARGE = "AE"
    INTRA_EU = "K"
    EXPORT = "G"
    OUT_OF_SCOPE = "O"


@dataclass(slots=True, kw_only=True)
class Party:
    name: str
    street: str = ""
    city: str = ""
    region: str = ""
    postal_code: str = ""
    country: str = ""
    vat_id: str = ""
    # One that is not a VAT number, such as a German Steuernummer.
    tax_number: str = ""
    company_number: str = ""
    identifier: str = ""
    # As scheme:value.
    electronic_address: str = ""
    contact_name: str = ""
    email: str = ""
    phone: str = ""


@dataclass(slots=True, kw_only=True)
class Line:
    name: str
    description: str = ""
    quantity: Decimal
    # For one unit, before tax.
    price: Decimal
    # Quantity times price, less this, is the net.
    allowance: Decimal = ZERO
    allowance_reason: str = ""
    net: Decimal
    code: str
    rate: Decimal
    # What a received file calls the item, in the buyer's codes and the seller's, and its line on the buyer's order.
    buyers_code: str = ""
    sellers_code: str = ""
    order_line: str = ""


@dataclass(slots=True, kw_only=True)
class Tax:
    code: str
    rate: Decimal
    net: Decimal
    tax: Decimal
    reason: str = ""
    reason_code: str = ""


@dataclass(slots=True, kw_only=True)
class Document:
    is_credit: bool
    number: str
    issued: date
    due: date | None = None
    currency: str
    seller: Party
    buyer: Party
    # A received file's allowances and charges on the whole document are among these.
    lines: list[Line]
    taxes: list[Tax]
    net_total: Decimal
    tax_total: Decimal
    total: Decimal
    paid: Decimal = ZERO
    rounding: Decimal = ZERO
    # The currency that the seller accounts for tax in, and the tax in it, if the invoice is in another.
    tax_in_base: tuple[str, Decimal] | None = None
    notes: list[str] = field(default_factory=list)
    buyer_reference: str = ""
    order_reference: str = ""
    credits: tuple[str, date] | None = None
    is_deposit: bool = False
    # The deposit invoices that it deducts.
    deducts: list[tuple[str, date]] = field(default_factory=list)
    delivered: date | None = None
    terms: str = ""
    accounts: list[str] = field(default_factory=list)
    bic: str = ""
    payment_reference: str = ""
    # What a received file says, which may differ from `type_code` and `payable`.
    stated_type: str = ""
    stated_payable: Decimal | None = None
    # The number of the invoice that a received file corrects.
    corrects: str = ""
    # The VAT number of whoever accounts for a foreign seller's tax in the country where it is due.
    representative_vat_id: str = ""

    @property
    def payable(self) -> Decimal:
        return self.total - self.paid + self.rounding

    @property
    def type_code(self) -> str:
        return "381" if self.is_credit else "386" if self.is_deposit else "380"

    @property
    def preceding(self) -> list[tuple[str, date]]:
        """BT-25 and BT-26."""
        return [self.credits] if self.credits else self.deducts

    @property
    def means_code(self) -> str:
        """Of UNTDID 4461: a SEPA transfer, any other transfer, or not defined."""
        if not self.accounts:
            return "1"
        if self.currency == "EUR":
            return "58"
        # Within Denmark, Peppol knows a transfer only as a payment to a bank account.
        return "42" if self.seller.country == self.buyer.country == "DK" else "30"
