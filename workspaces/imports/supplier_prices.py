"""A supplier's price list. It changes their terms for the items that are here, and never adds an item."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from services.base.money import UNITS
from services.base.refusals import InvalidInput
from services.calls.steps import run_step, tentatively
from workspaces.contacts.queries import choose_contact, require_active
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import unit_price_of
from workspaces.imports.flow import Run
from workspaces.imports.rows import open_table, take_rows, with_figures
from workspaces.imports.schemas import Difference, ImportSupplierPrices
from workspaces.imports.supplier_columns import BARCODE, HEADINGS, changed_terms, suppliers_named, terms_changed
from workspaces.imports.tables import Layout, Row, key_of
from workspaces.imports.updates import MAX_ROWS, is_too_many
from workspaces.imports.values import in_other_currency
from workspaces.items.queries import lock_items, read_items
from workspaces.items.schemas import ItemView, SupplierView
from workspaces.items.suppliers import as_arguments, with_supplier
from workspaces.items.tools import update_item

LAYOUT = Layout(
    fields={
        "sku": "Our SKU,Your SKU,Your code,Customer SKU,Customer code,Customer part number",
        # It may be either side's.
        "code": "Item code,Product code,Item number,Part number,Article number,Article,Reference,Ref,Artikelnummer",
        "barcode": BARCODE,
        "name": "Description,Item name,Product name,Product,Item,Bezeichnung",
        "price": "Supplier price,New price,Unit price,Net price,Unit cost,Cost price,Cost,Trade price,Preis,Prix",
        "pack_price": "Case price,Price per pack,Price per case",
        "currency": "Supplier currency",
        **HEADINGS,
        "supplier": f"Contact name,{HEADINGS['supplier']}",
        "preferred": "",
    },
    required=[("sku", "code", "supplier_code", "barcode"), ("price", "pack_price")],
    max_rows=MAX_ROWS,
    amounts=["price", "pack_price"],
    factors=["pack_size", "lead_days"],
)
_KEYS = """SELECT i.id, i.sku, i.barcode, s.contact_id, s.code FROM items i
           LEFT JOIN item_suppliers s ON s.item_id = i.id AND s.contact_id = ANY ($1) WHERE NOT i.archived"""
_USUAL_CURRENCY = """SELECT currency FROM item_suppliers WHERE contact_id = $1 AND price IS NOT NULL
                     GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"""
_YES = {"yes", "y", "true", "1"}
_LARGE_CHANGE = 2
_Index = dict[tuple[object, str], set[UUID]]


class _Match(NamedTuple):
    row: Row
    item_id: UUID
    supplier: ContactView


async def bring_supplier_prices(run: Run, data: bytes, args: ImportSupplierPrices) -> None:
    ctx = run.ctx
    await open_table(run, data, args)
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    if contact is None and "supplier" not in run.table.places:
        run.problem(None, None, "Choose the supplier whose prices these are.")
        return
    rows = await asyncio.to_thread(take_rows, run, len(run.table.lines))
    currency = args.currency or await _currency(run, rows, contact)
    named = await suppliers_named(run, rows)
    # Their other products are left out first, so that a price such as "on request" there stops nothing.
    matches = await _matches(run, rows, contact and require_active(contact), named)
    readable = await asyncio.to_thread(with_figures, run, [each.row for each in matches], args, currency)
    numbers = {row.number for row in readable}
    items = await read_items(ctx.db, await lock_items(ctx.db, {each.item_id for each in matches}))
    changes = _changes(run, [each for each in matches if each.row.number in numbers], items, currency)
    if is_too_many(run, len(changes)):
        return
    async for batch in run.batches(list(changes.items()), 50):
        for item_id, (row, suppliers) in batch:
            with run.trying(row):
                async with tentatively(ctx):
                    await run_step(ctx, update_item, {"item_id": item_id, "suppliers": as_arguments(suppliers)})


async def _currency(run: Run, rows: Sequence[Row], contact: ContactView | None) -> str:
    """The one that the file's signs name, or else the supplier's usual one."""
    usual = contact and (await run.ctx.db.fetchval(_USUAL_CURRENCY, contact.contact_id) or contact.currency)
    currency: str = usual or run.ctx.workspace.currency
    if "currency" in run.table.places:
        return currency
    marks = [run.table.heading_of(name) for name in LAYOUT.amounts]
    marks += [row.values.get(name, "") for row in rows[:10] for name in LAYOUT.amounts]
    if len(fitting := [code for code in UNITS if not any(in_other_currency(mark, code) for mark in marks)]) == 1:
        return fitting[0]
    if contact is None:
        run.problem(None, None, "Choose the currency of these prices, or give the file a column for it.")
    else:
        run.warnings.append(f"The file names no currency, so its prices are read in {currency}.")
    return currency


async def _matches(
    run: Run, rows: Sequence[Row], contact: ContactView | None, named: dict[str, ContactView]
) -> list[_Match]:
    index: _Index = {}
    suppliers = [each.contact_id for each in ([contact] if contact else named.values())]
    for item_id, sku, barcode, contact_id, code in await run.ctx.db.fetch(_KEYS, suppliers):
        for kind, text in (("sku", sku), ("barcode", barcode), (contact_id, code)):
            if text:
                index.setdefault(_key(kind, text), set()).add(item_id)
    matches, unknown, others = [], [], []
    for row in rows:
        in_row = named.get(row.values.get("supplier", ""))
        if contact and in_row and in_row.contact_id != contact.contact_id:
            others.append(row.number)
        elif supplier := contact or in_row:
            if len(found := _items_for(row, supplier.contact_id, index)) > 1:
                run.problem(row, None, f"Its codes belong to {len(found)} items. Correct them, or skip the row.")
            elif found:
                matches.append(_Match(row, found.pop(), supplier))
            else:
                unknown.append(row.number)
        elif "supplier" in row.values:
            run.problem(row, "supplier", "No one contact has this name.")
        else:
            others.append(row.number)
    run.left_out(unknown, "matching no item here")
    run.left_out(others, "not being this supplier's")
    return matches


def _key(kind: object, text: str) -> tuple[object, str]:
    # A spreadsheet drops a barcode's leading zeros, and they do not tell two products apart.
    return kind, text.lstrip("0") if kind == "barcode" else text.casefold()


def _items_for(row: Row, supplier_id: UUID, index: _Index) -> set[UUID]:
    """The items that all its known codes agree on, or failing that every one that they name."""
    either = ("sku", supplier_id)
    readings: dict[str, tuple[object, ...]] = {
        "supplier_code": (supplier_id,),
        "barcode": ("barcode",),
        # In a supplier's own file, a lone "SKU" may well be theirs.
        "sku": ("sku",) if row.values.keys() & {"code", "supplier_code"} else either,
        "code": either,
    }
    named = [
        ids
        for name, kinds in readings.items()
        if name in row.values
        if (ids := {each for kind in kinds for each in index.get(_key(kind, row.values[name]), ())})
    ]
    return set.intersection(*named) or set.union(*named) if named else set()


def _changes(
    run: Run, matches: Sequence[_Match], items: dict[UUID, ItemView], currency: str
) -> dict[UUID, tuple[Row, list[SupplierView]]]:
    """By item: a row about it, and all its suppliers as they are to be."""
    changes: dict[UUID, tuple[Row, list[SupplierView]]] = {}
    first_rows, same, added, large = dict[tuple[UUID, UUID], int](), [], [], []
    for row, item_id, contact in matches:
        item = items[item_id]
        with run.trying(row):
            if (first := first_rows.setdefault((item_id, contact.contact_id), row.number)) != row.number:
                raise InvalidInput(f"Row {first} is about {item.sku} too. Skip one of them.")
            suppliers = changes[item_id][1] if item_id in changes else item.suppliers
            was = next((each for each in suppliers if each.contact_id == contact.contact_id), None)
            now = changed_terms(contact, was, _given(row, item, was, currency), run.ctx.workspace.currency)
            if now == was:
                same.append(row.number)
                continue
            if now.price == 0 and not (was and was.price == 0):
                run.doubt(row, "price", "This would make the item free. Correct it, or keep the row.")
            if was is None:
                added.append(row.number)
            elif was.price and now.price and max(was.price / now.price, now.price / was.price) >= _LARGE_CHANGE:
                large.append(row.number)
            changes[item_id] = row, with_supplier(suppliers, now)
            fields = terms_changed(was, now)
            run.differences.append(Difference(row=row.number, record_id=item_id, record=item.sku, fields=fields))
    run.known += len(same)
    run.left_out(same, "the same as what is here")
    run.note(added, "These items do not have this supplier yet, and get them")
    run.note(large, "These prices at least double or halve, so check that they are for one unit")
    return changes


def _given(row: Row, item: ItemView, was: SupplierView | None, currency: str) -> dict[str, Any]:
    values = row.values
    given = {name: values.get(name) for name in ("supplier_code", "price", "pack_size", "lead_days")}
    # A code that is not our SKU is theirs, unless we have theirs already.
    if (code := values.get("code", item.sku)).casefold() != item.sku.casefold() and not (was and was.supplier_code):
        given["supplier_code"] = given["supplier_code"] or code
    if "pack_price" in values and "price" not in values:
        if not (size := values.get("pack_size") or (was and was.pack_size)):
            raise InvalidInput.at("pack_size", "This price is for a pack. Say how many units are in one.")
        given["price"] = unit_price_of(values["pack_price"], size)
    preferred = key_of(values.get("preferred", "")) in _YES or None
    return given | {"currency": values.get("currency", currency), "preferred": preferred}
