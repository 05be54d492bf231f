"""Contacts and items with their sales. The lines cannot show who has never bought, or what has never sold."""

from dataclasses import replace

from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import Dataset
from services.records.fields import TODAY, RecordField
from workspaces.contacts import datasets as contacts
from workspaces.items import datasets as items

_ISSUED = "i.status IN ('approved', 'paid')"
_BOUGHT = f"FROM invoices i WHERE i.contact_id = r.id AND i.type = 'sales_invoice' AND {_ISSUED}"
_LINES = f"FROM invoice_lines l JOIN invoices i ON i.id = l.invoice_id WHERE l.item_id = r.id AND {_ISSUED}"
_SOLD_LATELY = f"""(
    SELECT coalesce(sum(CASE i.type WHEN 'sales_invoice' THEN l.quantity
                                    ELSE -coalesce(l.credits_quantity, l.quantity) END), 0)
    {_LINES} AND i.type IN ('sales_invoice', 'sales_credit_note')
    AND i.invoice_date > {TODAY} - 90 AND i.invoice_date <= {TODAY})"""


def _with(dataset: Dataset, about: str, *more: RecordField) -> Dataset:
    added = (each.only_for(Permission.INVOICES_READ) for each in more)
    return replace(dataset, about=f"{dataset.about} {about}", fields=[*dataset.fields, *added])


CONTACTS = _with(
    contacts.CONTACTS,
    "last_sale is empty if they have never bought.",
    fields.date("first_sale", "First sale", f"(SELECT min(i.invoice_date) {_BOUGHT})"),
    fields.date("last_sale", "Last sale", f"(SELECT max(i.invoice_date) {_BOUGHT})"),
)
ITEMS = _with(
    items.ITEMS,
    "Slow stock has sold least in the last 90 days.",
    fields.date("last_sale", "Last sale", f"(SELECT max(i.invoice_date) {_LINES} AND i.type = 'sales_invoice')"),
    fields.number("sold_90_days", "Sold in the last 90 days", _SOLD_LATELY),
)
