"""Items, with the stock that there was of them."""

import asyncio
from typing import Any, NamedTuple

from services.audit.effects import Measure, Step
from services.base.ids import new_id
from services.base.money import ZERO, plain
from services.base.refusals import InvalidInput
from services.db.transaction import Row as Stored
from services.identity.permissions import Permission
from services.tools.validation import validate
from workspaces.documents.arithmetic import convert
from workspaces.imports.extra_columns import ExtraColumns, open_with_extras
from workspaces.imports.flow import Run
from workspaces.imports.item_matching import doubt_lost_zeros, match_by_name
from workspaces.imports.item_suppliers import FIELDS, Contacts, known_suppliers, suppliers_after
from workspaces.imports.questions import answers_by_text, ask_about
from workspaces.imports.rows import read_figures
from workspaces.imports.schemas import ImportRecords
from workspaces.imports.supplier_columns import BARCODE, HEADINGS
from workspaces.imports.tables import Layout, Row, key_of
from workspaces.imports.tax_names import tax_type_for
from workspaces.imports.updates import Match, for_updates, id_in, ids_named, is_empty, update_records
from workspaces.items.models import Item
from workspaces.items.queries import lock_items, lock_skus, read_items
from workspaces.items.records import ITEM
from workspaces.items.schemas import NUMBERS, CreateItem, SupplierView
from workspaces.items.suppliers import as_arguments, write_suppliers
from workspaces.ledger.taxes import load_tax_types
from workspaces.ledger.terms import Side
from workspaces.stock.booking import book_first_stock
from workspaces.stock.costing import StockBalance
from workspaces.stock.tools.movements import UNDO
from workspaces.stock.tools.receiving import ReceiptLine

LAYOUT = Layout(
    fields={
        "sku": "Item code,Product code,Code,Item number,Part number,Artikelnummer",
        "name": "Item name,Product/Service Name,Product/Service,Product name,Product,Item,Title,Bezeichnung",
        "description": "Sales description",
        "type": "Item type,Stocked,Inventory type",
        "inventory_account": "Inventory asset account",
        "unit": "Unit of measure",
        "category": "Product category,Item category,Item group,Product group,Warengruppe",
        "barcode": BARCODE,
        "sales_price": "Sales unit price,Sales Price / Rate,Selling price,Price,Unit price,Rate,Preis",
        "sales_tax": "Sales tax rate,Sales tax type,Tax rate,VAT rate,VAT",
        "purchase_price": "Purchases unit price,Purchase cost,Cost price,Unit cost,Cost",
        "purchase_tax": "Purchases tax rate,Purchase tax rate,Purchase tax type",
        "sales_includes_tax": "Sales price includes tax,Price includes tax,Price includes VAT",
        "purchase_includes_tax": "Purchase cost includes tax,Cost includes tax",
        "quantity": "Quantity on hand,Qty on hand,On hand,Opening stock,Qty,Stock,Bestand",
        "stock_cost": "Average cost,Avg cost",
        "reorder_level": "Reorder point",
        "reorder_quantity": "",
        **HEADINGS,
        "supplier_price": "Vendor price,Supplier cost",
        "supplier_currency": "Vendor currency",
    },
    required=[("sku", "name")],
    max_rows=5000,
    amounts=["sales_price", "purchase_price", "stock_cost"],
    factors=["quantity", "reorder_level", "reorder_quantity", "supplier_price", "pack_size", "lead_days"],
)
_STOCKED = dict.fromkeys(("inventory", "stock", "stocked", "tracked", "goods", "product", "yes", "true", "1"), True)
_STOCKED |= dict.fromkeys(("service", "noninventory", "nonstock", "untracked", "bundle", "no", "false", "0"), False)
_NO_TAX_TYPE = "none"
_AS_GIVEN = (
    "description",
    "unit",
    "category",
    "barcode",
    "sales_price",
    "purchase_price",
    "reorder_level",
    "reorder_quantity",
)
_NOT_STORED = {"sales_account", "purchase_account", "suppliers"}
_NO_STOCK = dict.fromkeys(("on_hand", "reserved", "value", "unbilled"), ZERO)
_NO = {"", "no", "n", "false", "0"}


class _New(NamedTuple):
    columns: dict[str, Any]
    stock: StockBalance | None
    suppliers: list[SupplierView]


async def bring_items(run: Run, data: bytes, args: ImportRecords) -> None:
    ctx, currency = run.ctx, run.ctx.workspace.currency
    ctx.require(Permission.ITEMS_WRITE, "import items")
    if args.update_known:
        run.layout = for_updates(run.layout, "Item ID")
    extras = await open_with_extras(run, data, args, ITEM)
    rows = await read_figures(run, args, currency)
    await lock_skus(ctx.db)
    tax_names = _TaxNames(run, await load_tax_types(ctx.db))
    contacts = await known_suppliers(run, rows)
    if args.update_known:
        rows = await _update_known(run, args, rows, tax_names, extras, contacts)
    # Postgres and Python do not agree on the lower case of every letter.
    skus = await ctx.db.fetch(
        """SELECT folded, folded IN (SELECT folded_sku FROM items WHERE NOT archived)
           FROM unnest($1::text[]) WITH ORDINALITY s (sku, place), LATERAL (SELECT lower(sku) COLLATE "C") f (folded)
           ORDER BY place""",
        [_sku(row) for row in rows],
    )
    await _check_barcodes(run, [row for row, (_, present) in zip(rows, skus, strict=True) if not present])
    fresh = await asyncio.to_thread(_fresh, run, rows, skus, tax_names, extras, contacts)
    if any(each.stock for each in fresh):
        for permission in (Permission.STOCK_MOVE, Permission.STOCK_ADJUST):
            ctx.require(permission, "import opening stock")
    with run.trying(None):
        async for batch in run.batches([] if run.problem_count else fresh):
            await ctx.db.insert(Item, [each.columns for each in batch])
            await write_suppliers(ctx.db, {each.columns["id"]: each.suppliers for each in batch}, of_new_items=True)
            stock = {each.columns["id"]: each.stock for each in batch if each.stock}
            movements = await book_first_stock(ctx, args.date or ctx.workspace.today(), stock)
            for item_id in (each.columns["id"] for each in batch):
                steps = [Step("updateItem", {"item_id": item_id, "archived": True})]
                steps += [Step(UNDO, {"movement_id": movements[item_id]})] if item_id in movements else []
                run.records.append((item_id, None, steps))
    if not run.problem_count:
        await extras.store(run)
    if value := sum((each.stock.value for each in fresh if each.stock), ZERO):
        run.measure(Measure.STOCK_ADJUSTED, value)
        run.total("Opening stock", currency, value)


async def _update_known(
    run: Run, args: ImportRecords, rows: list[Row], tax_names: "_TaxNames", extras: ExtraColumns, contacts: Contacts
) -> list[Row]:
    """Returns the rows that match no item."""
    db = run.ctx.db
    named = await db.fetch("SELECT id FROM items WHERE id = ANY ($1::text[]::uuid[])", ids_named(rows, extras))
    present = {each["id"] for each in named}
    by_sku = await db.fetch(
        """SELECT (SELECT id FROM items WHERE NOT archived AND folded_sku = folded)
           FROM unnest($1::text[]) WITH ORDINALITY s (sku, place),
                LATERAL (SELECT lower(sku) COLLATE "C" OFFSET 0) f (folded) ORDER BY place""",
        [_sku(row) for row in rows],
    )
    by_id = {row.number: found for row in rows if (found := id_in(row, extras, present))}
    ids = {row.number: found for row, (found,) in zip(rows, by_sku, strict=True) if found} | by_id
    ids |= await match_by_name(run, [row for row in rows if row.number not in ids])
    await doubt_lost_zeros(run, [row for row in rows if row.number not in ids], set(ids.values()))
    # An item's suppliers are written again together, so none may change meanwhile.
    await lock_items(db, [ids[row.number] for row in rows if row.number in ids and "supplier" in row.values])
    stored, matches = await read_items(db, ids.values()), []
    for row in (row for row in rows if row.number in ids):
        item = stored[ids[row.number]]
        with run.trying(row, **FIELDS):
            # Only a row that is found by an id may give its item another SKU.
            fields = ("name", *_AS_GIVEN, *["sku"] * (row.number in by_id))
            given = {name: row.values[name] for name in fields if name in row.values}
            given |= {name: code for name, code in _tax_types(row, tax_names).items() if code}
            given |= {"stocked": _stocked(run, row)} if "type" in row.values else {}
            empty = [name for name in _AS_GIVEN if is_empty(run, row, name)]
            empty += [f"{side}_tax_type" for side in Side if is_empty(run, row, f"{side}_tax")]
            suppliers, shown = suppliers_after(run, row, contacts, item.suppliers)
            more = {"suppliers": as_arguments(suppliers)} if shown else {}
            matches.append(Match(row, item.item_id, item.sku, dict(item), given, empty, more, shown))
    counted = [each.row.number for each in matches if "quantity" in each.row.values]
    run.note(counted, "The quantity of an item that is here already is not read, since only a stock count changes it")
    await update_records(run, args, extras, matches, dict.fromkeys(NUMBERS))
    return [row for row in rows if row.number not in ids]


async def _check_barcodes(run: Run, rows: list[Row]) -> None:
    """For the rows that are to be new items."""
    if not (rows := [row for row in rows if "barcode" in row.values]):
        return
    query = "SELECT barcode, sku FROM items WHERE barcode = ANY ($1) AND NOT archived"
    owners = dict(map(tuple, await run.ctx.db.fetch(query, [row.values["barcode"] for row in rows])))
    for row in rows:
        if owner := owners.get(row.values["barcode"]):
            run.problem(row, "barcode", f"{owner} has this barcode too.")
        owners.setdefault(row.values["barcode"], f"Row {row.number}")


def _tax_types(row: Row, tax_names: "_TaxNames") -> dict[str, str | None]:
    for side in Side:
        if key_of(row.values.get(f"{side}_includes_tax", "")) not in _NO:
            message = "An item's prices are before tax. Take the tax out of this one, and write No."
            raise InvalidInput.at(f"{side}_includes_tax", message)
    return {f"{side}_tax_type": tax_names.type_for(row, f"{side}_tax") for side in Side}


def _sku(row: Row) -> str:
    return str(row.values.get("sku") or row.values.get("name", ""))


def _fresh(
    run: Run, rows: list[Row], skus: list[Stored], tax_names: "_TaxNames", extras: ExtraColumns, contacts: Contacts
) -> list[_New]:
    fresh, known, first_rows = [], [], dict[str, int]()
    for row, (folded, present) in zip(rows, skus, strict=True):
        values = row.values
        if present:
            known.append(row.number)
            continue
        with run.trying(row, unit_cost="stock_cost" if "stock_cost" in values else "purchase_price", **FIELDS):
            given = {"sku": _sku(row), "name": values.get("name") or _sku(row), "stocked": _stocked(run, row)}
            given |= {name: values.get(name) for name in _AS_GIVEN}
            given |= _tax_types(row, tax_names)
            item = validate(CreateItem, given)
            if (first := first_rows.setdefault(folded, row.number)) != row.number:
                raise InvalidInput.at("sku", f"Row {first} has this SKU too.")
            if row.number in extras.taken:
                raise InvalidInput.at("external_id", "An item with another SKU has this external ID.")
            columns = {name: value for name, value in item if name not in _NOT_STORED} | _NO_STOCK
            columns |= {"workspace_id": run.ctx.workspace.id, "id": (item_id := new_id()), "archived": False}
            if stock := _stock(run, row, item) if values.get("quantity") else None:
                columns |= {"on_hand": plain(stock.quantity), "value": stock.value}
            suppliers, shown = suppliers_after(run, row, contacts)
            fresh.append(_New(columns, stock, suppliers))
            given |= {each.field: each.now for each in shown if each.field != "preferred"}
            given |= {"stocked": "yes" if item.stocked else "no", "quantity": values.get("quantity")}
            run.add(given | extras.keep(row.number, item_id))
    if any(row.values.keys() & {"sku", "name"} == {"sku"} for row in rows):
        run.warnings.append("An item without a name is called by its SKU.")
    run.known += len(known)
    run.left_out(known, "having the SKU of an item that is here already")
    return fresh


def _stock(run: Run, row: Row, item: CreateItem) -> StockBalance:
    if not item.stocked:
        raise InvalidInput.at("quantity", "This item is not stocked, so it can have no quantity.")
    cost = row.values.get("stock_cost", item.purchase_price)
    line = validate(ReceiptLine, {"quantity": row.values["quantity"], "unit_cost": cost})
    if line.unit_cost is None:
        raise InvalidInput.at("unit_cost", f"Say what one {item.sku} cost.")
    return StockBalance(line.quantity, convert(line.quantity, line.unit_cost, run.ctx.workspace.currency))


def _stocked(run: Run, row: Row) -> bool:
    if kind := row.values.get("type"):
        if (stocked := _STOCKED.get(key_of(kind))) is None:
            raise InvalidInput.at("type", "Write Inventory, Non-inventory or Service, or leave this column out.")
        return stocked
    # Xero marks a tracked item only by giving it an inventory account.
    return bool(row.values.keys() & {"quantity", "inventory_account"}) or "inventory_account" not in run.table.places


class _TaxNames:
    """Each of the file's names for a tax is settled once, by its words or by the user."""

    def __init__(self, run: Run, taxes: list[Stored]) -> None:
        self.run, self.taxes = run, taxes
        self.answers = {text: answer for side in Side for text, answer in answers_by_text(run, f"{side}_tax").items()}
        self.settled: dict[str, str | None] = {"": None, _NO_TAX_TYPE: None}

    def type_for(self, row: Row, field: str) -> str | None:
        if (text := row.values.get(field, "")) not in self.settled:
            self.settled[text] = tax_type_for(self.taxes, text) or tax_type_for(self.taxes, self.answers.get(text, ""))
            if self.settled[text] is None and text not in self.answers:
                choices = {tax["code"]: f"{tax['name']}, {plain(tax['rate']):f}%" for tax in self.taxes}
                prompt = f"Which tax type is {text[:100]!r}? Unless you say, its items are left without one."
                ask_about(self.run, row, field, prompt, choices | {_NO_TAX_TYPE: "No tax type"}, required=False)
                self.run.warnings.append(
                    f"No one tax type here is {text[:100]!r}, so items with it are left without one."
                )
        return self.settled[text]
