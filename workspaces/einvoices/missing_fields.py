"""What stands between a document and a valid e-invoice, and where it is mended."""

from collections.abc import Iterator
from enum import StrEnum

from services.base.money import UNITS, round_money
from services.tools.fields import View
from workspaces.einvoices.document import Code, Document, Format, Party


class Place(StrEnum):
    COMPANY = "company"
    SETTINGS = "settings"
    CONTACT = "contact"
    BUYER = "buyer"
    INVOICE = "invoice"


class Gap(View):
    message: str
    place: Place


_Needs = Iterator[tuple[object, str, Place]]


def gaps_in(document: Document, form: Format) -> list[Gap]:
    needs = [*_core(document)]
    countries = {document.seller.country, document.buyer.country}
    if form is not Format.FACTUR_X:
        needs += _routing(document, form)
    # Between two German parties, Peppol applies XRechnung's rules too.
    if form is Format.XRECHNUNG or (form is Format.PEPPOL and countries == {"DE"}):
        needs += _german(document)
    if form is Format.PEPPOL:
        needs += _national(document)
    return [Gap(message=message, place=place) for met, message, place in needs if not met]


def _core(document: Document) -> _Needs:
    seller, buyer = document.seller, document.buyer
    codes = {tax.code for tax in document.taxes}
    yield (
        UNITS[document.currency] * 100 >= 1,
        f"The standard allows two decimal places, and {document.currency} has more.",
        Place.INVOICE,
    )
    yield (
        Code.OUT_OF_SCOPE not in codes or len(codes) == 1,
        "The standard wants lines outside the scope of tax on an invoice of their own.",
        Place.INVOICE,
    )
    yield (
        all(abs(tax.tax - round_money(tax.net * tax.rate / 100, document.currency)) < 1 for tax in document.taxes),
        "The standard wants the tax at each rate to be within one whole unit of what the rate gives.",
        Place.INVOICE,
    )
    yield from _address(seller, "Your", Place.COMPANY)
    yield from _address(buyer, "The customer's", Place.CONTACT)
    yield buyer.country, "The customer's country is missing.", Place.CONTACT
    if codes & {Code.INTRA_EU, Code.EXPORT}:
        yield seller.vat_id, "Your VAT number, with its country's prefix, is missing.", Place.COMPANY
    elif codes == {Code.OUT_OF_SCOPE}:
        yield seller.company_number or seller.identifier, "Your company number or tax number is missing.", Place.COMPANY
    else:
        yield seller.vat_id or seller.tax_number, "Your tax number is missing.", Place.COMPANY
    if codes & {Code.INTRA_EU, Code.REVERSE_CHARGE}:
        yield buyer.vat_id, "The customer's VAT number, with its country's prefix, is missing.", Place.CONTACT


def _address(party: Party, whose: str, place: Place) -> _Needs:
    yield party.street, f"{whose} street is missing.", place
    yield party.city, f"{whose} city is missing.", place


def _routing(document: Document, form: Format) -> _Needs:
    for party, whose, place in (
        (document.seller, "Your", Place.SETTINGS),
        (document.buyer, "The customer's", Place.BUYER),
    ):
        address = party.electronic_address
        if form is Format.PEPPOL:
            yield address[:4].isdigit(), f"{whose} Peppol address is missing.", place
        else:
            yield address, f"{whose} Peppol address or email address is missing.", place
    yield (
        document.buyer_reference,
        "The invoice has no reference, so it needs the customer's buyer reference, such as a Leitweg-ID.",
        Place.BUYER,
    )


def _national(document: Document) -> _Needs:
    """Peppol's rules for sellers in particular countries."""
    seller, buyer = document.seller, document.buyer
    yield (
        seller.country not in ("GR", "IS"),
        "Peppol's national rules for sellers in Greece and Iceland are not supported.",
        Place.INVOICE,
    )
    if seller.country == "DK":
        yield seller.company_number, "Your company number is missing.", Place.COMPANY
        yield document.means_code != "42" or document.bic, "Your BIC is missing.", Place.SETTINGS
    if seller.country == "NL":
        yield seller.postal_code, "Your postal code is missing.", Place.COMPANY
        yield buyer.country != "NL" or buyer.postal_code, "The customer's postal code is missing.", Place.CONTACT
        yield document.is_credit or document.accounts, "Your IBAN is missing.", Place.SETTINGS
        yield (
            not document.is_credit or document.credits,
            "A Dutch credit note must name its invoice. Make it from the invoice's page.",
            Place.INVOICE,
        )


def _german(document: Document) -> _Needs:
    yield document.seller.postal_code, "Your postal code is missing.", Place.COMPANY
    yield document.seller.phone, "Your phone number is missing.", Place.COMPANY
    yield document.seller.email, "Your email address is missing.", Place.COMPANY
    yield document.buyer.postal_code, "The customer's postal code is missing.", Place.CONTACT
    yield document.is_credit or document.accounts, "Your IBAN is missing.", Place.SETTINGS
