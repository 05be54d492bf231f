"""A file's columns about an item's supplier, in a list of items or in a supplier's own price list."""

from collections.abc import Sequence
from typing import Any

from services.tools.validation import validate
from workspaces.contacts.queries import read_contact
from workspaces.contacts.schemas import ContactView
from workspaces.imports.flow import Run
from workspaces.imports.schemas import FieldDifference
from workspaces.imports.tables import Row
from workspaces.imports.updates import shown_text
from workspaces.items.schemas import SupplierTerms, SupplierView

HEADINGS = {
    "supplier": "Supplier name,Preferred supplier,Vendor,Vendor name,Preferred vendor,Lieferant",
    "supplier_code": "Their code,Supplier SKU,Supplier item code,Supplier part number,Vendor code,Vendor SKU",
    "pack_size": "Pack,Pack quantity,Pack qty,Case size,Units per pack,Units per case,VPE",
    "lead_days": "Lead time,Lead time in days,Lead time days,Lieferzeit",
}
BARCODE = "EAN,EAN13,GTIN,UPC,Bar code"
_NAMED = """SELECT given, ARRAY(SELECT id FROM contacts WHERE NOT archived AND folded_name = folded LIMIT 2)
            FROM (SELECT given, fold(given) COLLATE "C" AS folded FROM unnest($1::text[]) given OFFSET 0) wanted"""
# By a supplier's field, what a preview calls it.
_SHOWN_AS = {"contact_name": "supplier", "price": "supplier_price", "currency": "supplier_currency"}


async def suppliers_named(run: Run, rows: Sequence[Row]) -> dict[str, ContactView]:
    """By the file's name for them. A name that is not exactly one contact's is left out."""
    names = {row.values["supplier"] for row in rows if "supplier" in row.values}
    found = await run.ctx.db.fetch(_NAMED, names) if names else []
    return {name: await read_contact(run.ctx.db, ids[0]) for name, ids in found if len(ids) == 1}


def changed_terms(contact: ContactView, known: SupplierView | None, given: dict[str, Any], base: str) -> SupplierView:
    """`given` holds a row's cells by argument. An empty one leaves what is known."""
    terms = validate(SupplierTerms, given).given()
    if known and "price" not in terms:
        # The price that stays is in the currency that it had.
        terms.pop("currency", None)
    blank = dict.fromkeys(SupplierView.model_fields) | {"currency": contact.currency or base, "preferred": False}
    start = dict(known) if known else blank | {"contact_id": contact.contact_id, "contact_name": contact.name}
    return SupplierView(**start | terms)


def terms_changed(was: SupplierView | None, now: SupplierView | None) -> list[FieldDifference]:
    old, new = ({name: value for name, value in each or () if name != "contact_id"} for each in (was, now))
    return [
        FieldDifference(field=_SHOWN_AS.get(name, name), was=shown_text(old.get(name)), now=shown_text(new.get(name)))
        for name in new or old
        if old.get(name) != new.get(name) and (was or new[name] is not False)
    ]
