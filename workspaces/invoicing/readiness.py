"""What stands between a draft and its approval."""

from services.base.glyphs import name_characters, unprintable_in
from services.identity.caller import Tenant
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.readiness import content_blockers, rate_blockers, tax_blockers
from workspaces.invoicing.line_tax import line_tax_blockers, line_tax_warnings
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.stated_tax import stated_tax_blockers, stated_tax_warnings
from workspaces.ledger.terms import Side


def blockers_of(workspace: Tenant, invoice: Invoice, lines: list[PricedLine], contact: ContactView | None) -> list[str]:
    blockers = content_blockers(lines, contact)
    blockers += rate_blockers(workspace, invoice)
    if invoice.due_date and invoice.due_date < invoice.invoice_date:
        blockers.append("Its due date is before its date.")
    blockers += stated_tax_blockers(invoice, lines, workspace.currency)
    blockers += line_tax_blockers(lines, invoice.currency)
    return [*blockers, *tax_blockers(workspace, invoice.kind.side, lines)]


def warnings_of(invoice: Invoice, lines: list[PricedLine], contact: ContactView | None) -> list[str]:
    warnings = []
    if contact and invoice.kind.side is Side.SALES and not (contact.street and contact.city):
        warnings.append(f"{contact.name} has no address, which a tax invoice usually needs.")
    if invoice.kind.side is Side.SALES and (missing := unprintable_in(_typed_text(invoice, lines, contact))):
        warnings.append(
            f"The PDF cannot print {name_characters(missing)}, so it cannot be emailed with those characters in it."
        )
    return [*warnings, *stated_tax_warnings(invoice, lines), *line_tax_warnings(lines, invoice.currency)]


def _typed_text(invoice: Invoice, lines: list[PricedLine], contact: ContactView | None) -> str:
    address = (contact.name, contact.street, contact.city, contact.region) if contact else ()
    texts = (invoice.reference, invoice.notes, *address, *(line.description for line in lines))
    return "".join(text for text in texts if text and not text.isascii())
