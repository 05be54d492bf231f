"""The preferred supplier that a row of a list of items names."""

from collections.abc import Sequence

from services.base.refusals import InvalidInput
from workspaces.contacts.schemas import ContactView
from workspaces.imports.flow import Run
from workspaces.imports.schemas import FieldDifference
from workspaces.imports.supplier_columns import changed_terms, suppliers_named, terms_changed
from workspaces.imports.tables import Row
from workspaces.imports.values import in_other_currency
from workspaces.items.schemas import SupplierView
from workspaces.items.suppliers import with_supplier

# By the file's field, the argument that it fills.
_TERMS = {"supplier_price": "price", "supplier_currency": "currency"}
_TERMS |= {name: name for name in ("supplier_code", "pack_size", "lead_days")}
FIELDS = {argument: name for name, argument in _TERMS.items()}
Contacts = dict[str, ContactView]


async def known_suppliers(run: Run, rows: Sequence[Row]) -> Contacts:
    """The items are imported also where their supplier is not known, since no contact is added by the way."""
    named = await suppliers_named(run, rows)
    unknown = [row.number for row in rows if "supplier" in row.values and row.values["supplier"] not in named]
    run.note(unknown, "No one contact has the supplier's name, so the supplier's columns are not read")
    unnamed = [row.number for row in rows if "supplier" not in row.values and row.values.keys() & _TERMS.keys()]
    run.note(unnamed, "No supplier is named, so the supplier's columns are not read")
    return named


def suppliers_after(
    run: Run, row: Row, contacts: Contacts, stored: Sequence[SupplierView] = ()
) -> tuple[list[SupplierView], list[FieldDifference]]:
    """All of the item's suppliers, and what the row changes about them."""
    if (contact := contacts.get(row.values.get("supplier", ""))) is None:
        return list(stored), []
    was = next((each for each in stored if each.contact_id == contact.contact_id), None)
    given = {argument: row.values.get(name) for name, argument in _TERMS.items()} | {"preferred": True}
    now = changed_terms(contact, was, given, run.ctx.workspace.currency)
    if "supplier_price" in row.values and "supplier_price" not in run.args.corrected_rows.get(row.number, ()):
        cell = run.table.values_of(run.table.cells_of(row.number))["supplier_price"]
        if any(in_other_currency(mark, now.currency) for mark in (cell, run.table.heading_of("supplier_price"))):
            raise InvalidInput.at("price", f"This is not in {now.currency}. Give the supplier's currency too.")
    return with_supplier(stored, now), terms_changed(was, now)
