"""Writing a Cross Industry Invoice at Factur-X's EN 16931 profile. The schema fixes the order of the elements."""

from datetime import date
from decimal import Decimal

from workspaces.einvoices.document import Code, Document, Line, Party, Tax
from workspaces.einvoices.markup import Node, branch, leaf, serialise

_STANDARD = "urn:un:unece:uncefact:data:standard"
NAMESPACES = {
    "rsm": f"{_STANDARD}:CrossIndustryInvoice:100",
    "ram": f"{_STANDARD}:ReusableAggregateBusinessInformationEntity:100",
    "qdt": f"{_STANDARD}:QualifiedDataType:100",
    "udt": f"{_STANDARD}:UnqualifiedDataType:100",
}


def write_cii(document: Document) -> bytes:
    root = branch(
        "rsm:CrossIndustryInvoice",
        branch(
            "rsm:ExchangedDocumentContext/ram:GuidelineSpecifiedDocumentContextParameter",
            leaf("ram:ID", "urn:cen.eu:en16931:2017"),
        ),
        branch(
            "rsm:ExchangedDocument",
            leaf("ram:ID", document.number),
            leaf("ram:TypeCode", document.type_code),
            _day("ram:IssueDateTime", document.issued),
            *(branch("ram:IncludedNote", leaf("ram:Content", note)) for note in document.notes),
        ),
        branch(
            "rsm:SupplyChainTradeTransaction",
            *(_line(number, line) for number, line in enumerate(document.lines, 1)),
            branch(
                "ram:ApplicableHeaderTradeAgreement",
                leaf("ram:BuyerReference", document.buyer_reference),
                _party("ram:SellerTradeParty", document.seller),
                _party("ram:BuyerTradeParty", document.buyer),
                branch("ram:BuyerOrderReferencedDocument", leaf("ram:IssuerAssignedID", document.order_reference)),
            ),
            _delivery(document),
            _settlement(document),
        ),
    )
    return serialise(root, NAMESPACES)


def _day(path: str, day: date | None, prefix: str = "udt") -> Node | None:
    return branch(path, leaf(f"{prefix}:DateTimeString", f"{day:%Y%m%d}" if day else None, format="102"))


def _line(number: int, line: Line) -> Node | None:
    allowance = branch(
        "ram:SpecifiedTradeAllowanceCharge",
        branch("ram:ChargeIndicator", leaf("udt:Indicator", "false")),
        leaf("ram:ActualAmount", line.allowance),
        leaf("ram:Reason", line.allowance_reason),
    )
    return branch(
        "ram:IncludedSupplyChainTradeLineItem",
        branch("ram:AssociatedDocumentLineDocument", leaf("ram:LineID", str(number))),
        branch("ram:SpecifiedTradeProduct", leaf("ram:Name", line.name), leaf("ram:Description", line.description)),
        branch("ram:SpecifiedLineTradeAgreement/ram:NetPriceProductTradePrice", leaf("ram:ChargeAmount", line.price)),
        branch("ram:SpecifiedLineTradeDelivery", leaf("ram:BilledQuantity", line.quantity, unitCode="C62")),
        branch(
            "ram:SpecifiedLineTradeSettlement",
            branch(
                "ram:ApplicableTradeTax",
                leaf("ram:TypeCode", "VAT"),
                leaf("ram:CategoryCode", line.code),
                _rate(line.code, line.rate),
            ),
            allowance if line.allowance else None,
            branch("ram:SpecifiedTradeSettlementLineMonetarySummation", leaf("ram:LineTotalAmount", line.net)),
        ),
    )


def _rate(code: str, rate: Decimal) -> Node | None:
    return None if code == Code.OUT_OF_SCOPE else leaf("ram:RateApplicablePercent", rate)


def _party(tag: str, party: Party) -> Node | None:
    scheme, _, address = party.electronic_address.partition(":")
    return branch(
        tag,
        leaf("ram:ID", party.identifier),
        leaf("ram:Name", party.name),
        branch("ram:SpecifiedLegalOrganization", leaf("ram:ID", party.company_number)),
        branch(
            "ram:DefinedTradeContact",
            leaf("ram:PersonName", party.contact_name),
            branch("ram:TelephoneUniversalCommunication", leaf("ram:CompleteNumber", party.phone)),
            branch("ram:EmailURIUniversalCommunication", leaf("ram:URIID", party.email)),
        ),
        _address(party),
        branch("ram:URIUniversalCommunication", leaf("ram:URIID", address, schemeID=scheme)),
        branch("ram:SpecifiedTaxRegistration", leaf("ram:ID", party.vat_id, schemeID="VA")),
        branch("ram:SpecifiedTaxRegistration", leaf("ram:ID", party.tax_number, schemeID="FC")),
    )


def _address(party: Party) -> Node | None:
    return branch(
        "ram:PostalTradeAddress",
        leaf("ram:PostcodeCode", party.postal_code),
        leaf("ram:LineOne", party.street),
        leaf("ram:CityName", party.city),
        leaf("ram:CountryID", party.country),
        leaf("ram:CountrySubDivisionName", party.region),
    )


def _delivery(document: Document) -> Node | None:
    tag = "ram:ApplicableHeaderTradeDelivery"
    if document.delivered is None:
        # The one element that the schema requires even when it is empty.
        return Node(tag, None, [], {})
    return branch(
        tag,
        branch("ram:ShipToTradeParty", _address(document.buyer)),
        _day("ram:ActualDeliverySupplyChainEvent/ram:OccurrenceDateTime", document.delivered),
    )


def _settlement(document: Document) -> Node | None:
    base_currency, base_tax = document.tax_in_base or ("", None)
    return branch(
        "ram:ApplicableHeaderTradeSettlement",
        leaf("ram:PaymentReference", document.payment_reference),
        leaf("ram:TaxCurrencyCode", base_currency),
        leaf("ram:InvoiceCurrencyCode", document.currency),
        *(
            branch(
                "ram:SpecifiedTradeSettlementPaymentMeans",
                leaf("ram:TypeCode", document.means_code),
                branch("ram:PayeePartyCreditorFinancialAccount", leaf("ram:IBANID", iban)),
                branch("ram:PayeeSpecifiedCreditorFinancialInstitution", leaf("ram:BICID", document.bic)),
            )
            for iban in document.accounts
        ),
        *map(_tax, document.taxes),
        branch(
            "ram:SpecifiedTradePaymentTerms",
            leaf("ram:Description", document.terms),
            _day("ram:DueDateDateTime", document.due),
        ),
        branch(
            "ram:SpecifiedTradeSettlementHeaderMonetarySummation",
            leaf("ram:LineTotalAmount", document.net_total),
            leaf("ram:TaxBasisTotalAmount", document.net_total),
            leaf("ram:TaxTotalAmount", document.tax_total, currencyID=document.currency),
            leaf("ram:TaxTotalAmount", base_tax, currencyID=base_currency),
            leaf("ram:GrandTotalAmount", document.total),
            leaf("ram:TotalPrepaidAmount", document.paid or None),
            leaf("ram:DuePayableAmount", document.payable),
        ),
        *(
            branch(
                "ram:InvoiceReferencedDocument",
                leaf("ram:IssuerAssignedID", number),
                _day("ram:FormattedIssueDateTime", day, "qdt"),
            )
            for number, day in document.preceding
        ),
    )


def _tax(tax: Tax) -> Node | None:
    return branch(
        "ram:ApplicableTradeTax",
        leaf("ram:CalculatedAmount", tax.tax),
        leaf("ram:TypeCode", "VAT"),
        leaf("ram:ExemptionReason", tax.reason),
        leaf("ram:BasisAmount", tax.net),
        leaf("ram:CategoryCode", tax.code),
        leaf("ram:ExemptionReasonCode", tax.reason_code),
        _rate(tax.code, tax.rate),
    )
