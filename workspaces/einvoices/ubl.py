"""Writing UBL 2.1, for Peppol BIS 3 and XRechnung. The schema fixes the order of the elements."""

import re
from decimal import Decimal

from workspaces.einvoices.document import Code, Document, Format, Line, Party, Tax
from workspaces.einvoices.markup import Node, branch, leaf, serialise

SCHEMAS = "urn:oasis:names:specification:ubl:schema:xsd"
_SPECIFICATIONS = {
    Format.PEPPOL: "urn:cen.eu:en16931:2017#compliant#urn:fdc:peppol.eu:2017:poacc:billing:3.0",
    Format.XRECHNUNG: "urn:cen.eu:en16931:2017#compliant#urn:xeinkauf.de:kosit:xrechnung_3.0",
}
# Peppol wants these countries' company numbers marked with their register.
_REGISTERS = {"DK": {"schemeID": "0184"}, "NL": {"schemeID": "0106"}}
# In a note, three characters between two # would be read as a subject code.
_SUBJECT = re.compile("#(?=[^#]{3}#)")


def write_ubl(document: Document, form: Format) -> bytes:
    kind, currency = "CreditNote" if document.is_credit else "Invoice", document.currency
    base_currency, base_tax = document.tax_in_base or ("", None)
    delivery = branch(
        "cac:Delivery",
        leaf("cbc:ActualDeliveryDate", document.delivered),
        _address("cac:DeliveryLocation/cac:Address", document.buyer),
    )
    root = branch(
        kind,
        leaf("cbc:CustomizationID", _SPECIFICATIONS[form]),
        leaf("cbc:ProfileID", "urn:fdc:peppol.eu:2017:poacc:billing:01:1.0"),
        leaf("cbc:ID", document.number),
        leaf("cbc:IssueDate", document.issued),
        leaf("cbc:DueDate", document.due),
        leaf(f"cbc:{kind}TypeCode", document.type_code),
        # Peppol allows only one note.
        leaf("cbc:Note", _SUBJECT.sub("# ", "\n".join(document.notes))),
        leaf("cbc:DocumentCurrencyCode", currency),
        leaf("cbc:TaxCurrencyCode", base_currency),
        leaf("cbc:BuyerReference", document.buyer_reference),
        branch("cac:OrderReference", leaf("cbc:ID", document.order_reference)),
        *(
            branch(
                "cac:BillingReference/cac:InvoiceDocumentReference", leaf("cbc:ID", number), leaf("cbc:IssueDate", day)
            )
            for number, day in document.preceding
        ),
        _party("cac:AccountingSupplierParty/cac:Party", document.seller),
        _party("cac:AccountingCustomerParty/cac:Party", document.buyer),
        delivery if document.delivered else None,
        _means(document, form),
        branch("cac:PaymentTerms", leaf("cbc:Note", document.terms)),
        branch(
            "cac:TaxTotal",
            _money("TaxAmount", document.tax_total, currency),
            *(_tax(tax, currency) for tax in document.taxes),
        ),
        branch("cac:TaxTotal", _money("TaxAmount", base_tax, base_currency)),
        branch(
            "cac:LegalMonetaryTotal",
            _money("LineExtensionAmount", document.net_total, currency),
            _money("TaxExclusiveAmount", document.net_total, currency),
            _money("TaxInclusiveAmount", document.total, currency),
            _money("PrepaidAmount", document.paid or None, currency),
            _money("PayableAmount", document.payable, currency),
        ),
        *(_line(kind, number, line, currency) for number, line in enumerate(document.lines, 1)),
    )
    parts = {"cac": f"{SCHEMAS}:CommonAggregateComponents-2", "cbc": f"{SCHEMAS}:CommonBasicComponents-2"}
    return serialise(root, {"": f"{SCHEMAS}:{kind}-2", **parts})


def _means(document: Document, form: Format) -> Node | None:
    # The German rules want one even if it says nothing. The Dutch ones forbid that.
    if not (document.accounts or form is Format.XRECHNUNG or document.seller.country == "DE"):
        return None
    return branch(
        "cac:PaymentMeans",
        leaf("cbc:PaymentMeansCode", document.means_code),
        leaf("cbc:PaymentID", document.payment_reference),
        *(
            branch(
                "cac:PayeeFinancialAccount",
                leaf("cbc:ID", iban),
                branch("cac:FinancialInstitutionBranch", leaf("cbc:ID", document.bic)),
            )
            for iban in document.accounts
        ),
    )


def _money(name: str, amount: Decimal | None, currency: str) -> Node | None:
    return leaf(f"cbc:{name}", amount, currencyID=currency)


def _scheme(name: str = "VAT") -> Node | None:
    return branch("cac:TaxScheme", leaf("cbc:ID", name))


def _party(path: str, party: Party) -> Node | None:
    scheme, _, address = party.electronic_address.partition(":")
    return branch(
        path,
        leaf("cbc:EndpointID", address, schemeID=scheme),
        branch("cac:PartyIdentification", leaf("cbc:ID", party.identifier)),
        _address("cac:PostalAddress", party),
        *(
            branch("cac:PartyTaxScheme", leaf("cbc:CompanyID", number), _scheme(name))
            for name, number in (("VAT", party.vat_id), ("FC", party.tax_number))
            if number
        ),
        branch(
            "cac:PartyLegalEntity",
            leaf("cbc:RegistrationName", party.name),
            leaf("cbc:CompanyID", party.company_number, **_REGISTERS.get(party.country, {})),
        ),
        branch(
            "cac:Contact",
            leaf("cbc:Name", party.contact_name),
            leaf("cbc:Telephone", party.phone),
            leaf("cbc:ElectronicMail", party.email),
        ),
    )


def _address(path: str, party: Party) -> Node | None:
    return branch(
        path,
        leaf("cbc:StreetName", party.street),
        leaf("cbc:CityName", party.city),
        leaf("cbc:PostalZone", party.postal_code),
        leaf("cbc:CountrySubentity", party.region),
        branch("cac:Country", leaf("cbc:IdentificationCode", party.country)),
    )


def _tax(tax: Tax, currency: str) -> Node | None:
    return branch(
        "cac:TaxSubtotal",
        _money("TaxableAmount", tax.net, currency),
        _money("TaxAmount", tax.tax, currency),
        branch(
            "cac:TaxCategory",
            leaf("cbc:ID", tax.code),
            # XRechnung wants a rate here even outside the scope of tax.
            leaf("cbc:Percent", tax.rate),
            leaf("cbc:TaxExemptionReasonCode", tax.reason_code),
            leaf("cbc:TaxExemptionReason", tax.reason),
            _scheme(),
        ),
    )


def _line(kind: str, number: int, line: Line, currency: str) -> Node | None:
    allowance = branch(
        "cac:AllowanceCharge",
        leaf("cbc:ChargeIndicator", "false"),
        leaf("cbc:AllowanceChargeReason", line.allowance_reason),
        _money("Amount", line.allowance, currency),
    )
    return branch(
        f"cac:{kind}Line",
        leaf("cbc:ID", str(number)),
        leaf("cbc:InvoicedQuantity" if kind == "Invoice" else "cbc:CreditedQuantity", line.quantity, unitCode="C62"),
        _money("LineExtensionAmount", line.net, currency),
        allowance if line.allowance else None,
        branch(
            "cac:Item",
            leaf("cbc:Description", line.description),
            leaf("cbc:Name", line.name),
            branch(
                "cac:ClassifiedTaxCategory",
                leaf("cbc:ID", line.code),
                leaf("cbc:Percent", None if line.code == Code.OUT_OF_SCOPE else line.rate),
                _scheme(),
            ),
        ),
        branch("cac:Price", _money("PriceAmount", line.price, currency)),
    )
