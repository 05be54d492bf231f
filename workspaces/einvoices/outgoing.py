"""One of our invoices or credit notes, in the terms of EN 16931."""

from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from services.base.money import ZERO, plain
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.documents.arithmetic import PricedLine, convert
from workspaces.documents.document import groups_of
from workspaces.einvoices.document import Code, Document, Line, Party, Tax
from workspaces.einvoices.identifiers import vat_id
from workspaces.einvoices.parties import Seller, read_buyer
from workspaces.invoicing.deposits.reading import deposit_order_of
from workspaces.invoicing.document import InvoiceDocument
from workspaces.invoicing.models import Invoice
from workspaces.ledger.terms import TaxCategory

CODES: dict[str | None, Code] = {TaxCategory.DOMESTIC: Code.STANDARD} | {
    category: Code[category.name] for category in TaxCategory if category is not TaxCategory.DOMESTIC
}
EXEMPT = "Exempt from VAT"
_REASONS: dict[str, tuple[str, str]] = {
    Code.REVERSE_CHARGE: ("Reverse charge", "VATEX-EU-AE"),
    Code.INTRA_EU: ("Intra-Community supply", "VATEX-EU-IC"),
    Code.EXPORT: ("Export", "VATEX-EU-G"),
    Code.OUT_OF_SCOPE: ("Not subject to VAT", "VATEX-EU-O"),
}
_ADDRESS = ("street", "city", "region", "postal_code", "country")
_CENT = Decimal("0.01")


async def describe(db: Transaction, workspace: Tenant, doc: InvoiceDocument, settings: Seller) -> Document:
    invoice = doc.header
    assert invoice.parties is not None and invoice.contact_id is not None  # noqa: PT018
    company, is_credit = invoice.parties["company"], invoice.kind.sign < 0
    buyer = await read_buyer(db, invoice.contact_id)
    original = await db.get(Invoice, invoice.credits_invoice_id) if invoice.credits_invoice_id else None
    order = (original or invoice).reference or ""
    taxes = _taxes(invoice, company, settings)
    codes = {tax.code for tax in taxes}
    in_scope = codes != {Code.OUT_OF_SCOPE}
    document = Document(
        is_credit=is_credit,
        number=invoice.number,
        issued=invoice.invoice_date,
        currency=invoice.currency,
        seller=_seller(company, settings, in_scope=in_scope),
        buyer=_party(invoice.parties["contact"], buyer.electronic_address, in_scope=in_scope),
        lines=[_line(line, _code(company, line.tax_category, line.charged_rate)) for line in doc.lines],
        taxes=taxes,
        net_total=invoice.net_total,
        tax_total=invoice.tax_total,
        total=invoice.total,
        paid=invoice.settled,
        notes=[note for note in (invoice.notes, company["invoice_footer"]) if note],
        buyer_reference=buyer.buyer_reference or order,
        order_reference=order,
        credits=(original.number, original.invoice_date) if original else None,
        delivered=(original or invoice).invoice_date if Code.INTRA_EU in codes else None,
    )
    document.is_deposit = deposit_order_of(invoice.id, doc.lines) is not None
    if deducted := [line.deposit_id for line in doc.lines if line.is_deduction]:
        query = "SELECT number, invoice_date FROM invoices WHERE id = ANY ($1) ORDER BY sequence"
        document.deducts = [(number, day) for number, day in await db.fetch(query, deducted)]
    if invoice.exchange_rate and invoice.tax_total:
        booked = sum((convert(tax.tax, invoice.exchange_rate, workspace.currency) for tax in taxes), ZERO)
        document.tax_in_base = workspace.currency, _cents(booked)
    if is_credit:
        document.terms = "To be set against what is owed, or refunded."
    else:
        document.due, document.payment_reference = invoice.due_date, invoice.number
        document.accounts, document.bic = [settings.iban] if settings.iban else [], settings.bic
    return document


def _cents(amount: Decimal) -> Decimal:
    return amount.quantize(_CENT, ROUND_HALF_UP) + ZERO


def _code(company: dict[str, Any], category: str | None, rate: Decimal) -> Code:
    if not company["tax_registered"]:
        # The standard lets only a seller with a tax number call a supply exempt.
        return Code.EXEMPT if company["tax_number"] else Code.OUT_OF_SCOPE
    code = CODES[category]
    return Code.ZERO_RATED if code is Code.STANDARD and not rate else code


def _taxes(invoice: Invoice, company: dict[str, Any], settings: Seller) -> list[Tax]:
    usual = EXEMPT if company["tax_registered"] else "The seller is not registered for VAT"
    reasons = _REASONS | {Code.EXEMPT: (settings.exemption_reason or usual, "")}
    taxes: dict[tuple[Code, Decimal], Tax] = {}
    for group in groups_of(invoice):
        code = _code(company, group.category, group.rate)
        rate = group.rate if code is Code.STANDARD else ZERO
        reason, reason_code = reasons.get(code, ("", ""))
        empty = Tax(code=code, rate=rate, net=ZERO, tax=ZERO, reason=reason, reason_code=reason_code)
        tax = taxes.setdefault((code, rate), empty)
        tax.net += group.net
        tax.tax += group.tax
    return list(taxes.values())


def _line(line: PricedLine, code: Code) -> Line:
    quantity, price = line.quantity, line.unit_price
    if line.gross is not None:
        # The standard knows only prices before tax.
        units = quantity * (100 - line.discount_percent) / 100
        price = plain(round(line.net / units if units else price * 100 / (100 + line.charged_rate), 8))
    if price < 0:
        quantity, price = -quantity, -price
    name, _, description = line.description.partition("\n")
    return Line(
        name=name,
        description=description,
        quantity=quantity,
        price=abs(price),
        allowance=_cents(quantity * price) - line.net,
        allowance_reason=f"Discount of {line.discount_percent:f}%" if line.discount_percent else "Rounding",
        net=line.net,
        code=code,
        rate=line.charged_rate if code is Code.STANDARD else ZERO,
    )


def _party(details: dict[str, Any], electronic_address: str, *, in_scope: bool) -> Party:
    known = {key: details.get(key) or "" for key in (*_ADDRESS, "email", "phone", "company_number")}
    return Party(
        name=details["name"],
        # A document outside the scope of tax may name no VAT number.
        vat_id=vat_id(details["tax_number"], known["country"]) if in_scope else "",
        electronic_address=electronic_address or (known["email"] and f"EM:{known['email']}"),
        **known,
    )


def _seller(company: dict[str, Any], settings: Seller, *, in_scope: bool) -> Party:
    seller = _party(company, settings.electronic_address, in_scope=in_scope)
    seller.contact_name = settings.contact_name or seller.name
    if not vat_id(company["tax_number"], seller.country):
        seller.tax_number = company["tax_number"]
    if not (seller.vat_id or seller.company_number):
        seller.identifier = company["tax_number"]
    return seller
