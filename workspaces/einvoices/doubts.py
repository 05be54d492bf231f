"""What a bookkeeper should know of a received e-invoice before approving or paying it."""

from collections.abc import Iterator

from services.base.money import round_money, show_money
from workspaces.company.tools import CompanyView
from workspaces.contacts.schemas import ContactView
from workspaces.einvoices.document import Document, Party
from workspaces.einvoices.identifiers import compact, vat_id

# By their codes in UNTDID 1001.
_UNUSUAL_TYPES = {
    "325": "It is a pro forma, not an invoice. Wait for the real one before booking anything.",
    "384": "It corrects an earlier invoice. If that one is in the books, void or credit it, or the cost counts twice.",
    "386": "It asks for a prepayment. See that the final invoice does not book the same cost again.",
}


def is_us(party: Party, company: CompanyView) -> bool:
    return bool(party.vat_id) and compact(party.vat_id) == vat_id(company.tax_number, company.country)


def doubts_about(document: Document, supplier: ContactView, company: CompanyView) -> Iterator[str]:
    yield from _about_parties(document, supplier, company)
    yield from _about_amounts(document)
    if document.stated_type in _UNUSUAL_TYPES:
        yield _UNUSUAL_TYPES[document.stated_type]


def _about_parties(document: Document, supplier: ContactView, company: CompanyView) -> Iterator[str]:
    seller, buyer = document.seller, document.buyer
    accounts = list(dict.fromkeys(compact(account)[:40] for account in document.accounts))
    if unknown := [account for account in accounts if account not in compact(supplier.bank_account)]:
        held = "is not the account on record" if supplier.bank_account else "is not on record"
        yield (
            f"The file asks for payment to {' or '.join(unknown[:5])}, which {held} for {supplier.name}. "
            "It was not saved. Confirm it with them, by a way that you already know, before paying."
        )
    theirs, ours = compact(seller.name[:300]), compact(supplier.name)
    if theirs not in ours and ours not in theirs:
        yield f"The file names its seller as {seller.name[:100]!r}, and the bill is entered for {supplier.name}."
    if buyer.vat_id and vat_id(company.tax_number, company.country) and not is_us(buyer, company):
        yield f"It is addressed to the VAT number {compact(buyer.vat_id)[:20]}, which is not yours."
    home = "EL" if company.country == "GR" and seller.vat_id else company.country
    if document.tax_total and not compact(seller.vat_id or seller.country).startswith(home):
        yield "The supplier is abroad and charges tax. Check that it belongs in your tax return."


def _about_amounts(document: Document) -> Iterator[str]:
    currency, asked = document.currency, document.stated_payable
    if document.paid:
        paid = show_money(document.paid, currency)
        yield f"The supplier states that {paid} is paid already. No payment was recorded."
    if asked is not None and round_money(asked, currency) != round_money(document.payable, currency):
        yield (
            f"It asks for {show_money(asked, currency)}, but its totals leave {show_money(document.payable, currency)} "
            "to pay. Ask the supplier why."
        )
    if document.is_credit and document.total < 0:
        yield "It is a credit note with a negative total, which adds to what you owe. Check that they mean that."
