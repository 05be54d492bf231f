from typing import Any
from uuid import UUID

from services.audit.effects import Effect
from services.base.money import plain
from services.base.refusals import Conflict, FieldError, InvalidInput
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Page
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import require_contact, surviving_id
from workspaces.items.archiving import archive_items, require_none_on_hand
from workspaces.items.models import Item
from workspaces.items.queries import COLUMNS, lock_items, lock_skus, read_item, read_items, require_item_ids
from workspaces.items.records import ITEM
from workspaces.items.schemas import (
    NUMBERS,
    CreateItem,
    FoundItem,
    ItemRef,
    ItemView,
    SaveItemSupplier,
    SearchItems,
    SearchItemSuppliers,
    SuppliedItem,
    SupplierTerms,
    UpdateItem,
)
from workspaces.items.suppliers import as_arguments, choose_suppliers, with_supplier, without_supplier, write_suppliers
from workspaces.ledger.chart import load_chart
from workspaces.ledger.taxes import choose_tax, load_tax_types
from workspaces.ledger.terms import Side
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListPage


@tool(
    Permission.ITEMS_WRITE, Kind.CREATE, undo="updateItem", synonyms="new product service goods SKU catalogue catalog"
)
async def create_item(ctx: Context, args: CreateItem) -> ItemView:
    """Add a new product or service (an item) that the business buys or sells. Its SKU then fills a line of
    createInvoice. For a service, or goods that are not counted, stocked MUST be false. Stock comes in with
    receiveStock.

    Example: createItem({"sku": "MUG-01", "name": "Enamel mug", "sales_price": 9.5, "sales_tax_type": "standard"})
    """
    given = {"stocked": not args.purchase_account} | args.given("suppliers")
    item = Item(workspace_id=ctx.workspace.id, **await _stored(ctx, given))
    await _claim_sku(ctx, item.sku, item.id)
    await _claim_barcode(ctx, item.barcode, item.id)
    _check_account(item, args.purchase_account)
    await ctx.db.add(item)
    await write_suppliers(ctx.db, {item.id: await choose_suppliers(ctx, args.suppliers or ())}, of_new_items=True)
    ctx.record(Effect("item.created", item.id, f"added the item {item.sku}, {item.name}"))
    ctx.undo_with("updateItem", item_id=item.id, archived=True)
    return (await read_items(ctx.db, [item.id]))[item.id]


@tool(
    Permission.ITEMS_WRITE,
    Kind.UPDATE,
    undo="updateItem",
    synonyms="edit product service SKU price increase raise lower rename discontinue delete reorder level",
)
async def update_item(ctx: Context, args: UpdateItem) -> ItemView:
    """Edit a product or service (an item), such as its price, or archive or restore it. Fields left out stay, and ""
    clears a text. Lines that it has already filled keep what they have. To change how many there are, use countStock.

    Example: updateItem({"item_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "reorder_level": 20})
    """
    item = (await lock_items(ctx.db, [args.item_id]))[args.item_id]
    before = (await read_items(ctx.db, [item.id]))[item.id]
    if args.stocked is False:
        require_none_on_hand(item)
    if item.unbilled and args.stocked is False:
        raise _still_to_be_matched(item)
    given = dict.fromkeys(args.clear) | args.given("item_id", "clear", "suppliers")
    if args.stocked:
        given["purchase_account"] = ""
    # What stays as it is need not be valid still: its tax type or account may have been archived since.
    given = {name: new for name, new in given.items() if (None if new == "" else new) != getattr(before, name)}
    if given.keys() & {"sku", "archived"} and not given.get("archived", item.archived):
        await _claim_sku(ctx, args.sku or item.sku, item.id)
    if given.keys() & {"barcode", "archived"} and not given.get("archived", item.archived):
        await _claim_barcode(ctx, given.get("barcode", item.barcode), item.id)
    if args.suppliers is not None:
        suppliers = await choose_suppliers(ctx, args.suppliers, before.suppliers)
        if suppliers != before.suppliers:
            await write_suppliers(ctx.db, {item.id: suppliers})
    item.sqlmodel_update(await _stored(ctx, given))
    _check_account(item, args.purchase_account)
    if is_archiving := given.get("archived"):
        archive_items(ctx, [item])
    after = (await read_items(ctx.db, [item.id]))[item.id]
    if was := {name: old for name, old in before if getattr(after, name) != old}:
        changed = ", ".join(sorted(was)).replace("_", " ")
        verb, summary = ("restored", "restored") if "archived" in was else ("updated", f"changed the {changed} of")
        if not is_archiving:
            ctx.record(Effect(f"item.{verb}", item.id, f"{summary} the item {item.sku}"))
        emptied = [name for name in NUMBERS if name in was and was[name] is None]
        earlier = {name: "" if old is None else old for name, old in was.items() if name not in emptied}
        if "suppliers" in was:
            earlier["suppliers"] = as_arguments(before.suppliers)
        ctx.undo_with("updateItem", item_id=item.id, clear=emptied, **earlier)
    return after


@tool(
    Permission.ITEMS_WRITE,
    Kind.UPDATE,
    undo="updateItem",
    synonyms="vendor buy from cost part number pack size case lead time preferred",
)
async def save_item_supplier(ctx: Context, args: SaveItemSupplier) -> ItemView:
    """Add a supplier to an item, change their code, price, pack size or lead time, or remove them. Fields left out
    stay. A purchase order to that supplier then takes their price.

    Example: saveItemSupplier({"sku": "MUG-01", "contact_name": "Potter", "price": 3.8, "pack_size": 12})
    """
    [item_id] = await require_item_ids(ctx.db, [args], "")
    await lock_items(ctx.db, [item_id])
    item = (await read_items(ctx.db, [item_id]))[item_id]
    contact = await require_contact(ctx, args.contact_id, args.contact_name)
    if args.remove:
        suppliers = without_supplier(item.suppliers, contact.contact_id)
    else:
        known = item.supplied_by(contact.contact_id)
        given = dict.fromkeys(args.clear) | args.given("item_id", "sku", "clear", "remove")
        if known and known.price and args.currency not in (None, known.currency) and "price" not in given:
            raise InvalidInput.at("price", f"Their price is in {known.currency}. Give it in {args.currency} too.")
        terms = SupplierTerms(**(known.model_dump() if known else {}) | given | {"contact_id": contact.contact_id})
        [supplier] = await choose_suppliers(ctx, [terms], item.suppliers)
        suppliers = with_supplier(item.suppliers, supplier.model_copy(update={"preferred": bool(terms.preferred)}))
    return await update_item.run(
        ctx, UpdateItem.model_validate({"item_id": item_id, "suppliers": as_arguments(suppliers)})
    )


@tool(Permission.ITEMS_READ, Kind.READ, synonyms="product service SKU show view")
async def get_item(ctx: Context, args: ItemRef) -> ItemView:
    """Read one item, with its prices, tax types and accounts. For its stock and history, use examineItem.

    Example: getItem({"sku": "MUG-01"})
    """
    return await read_item(ctx.db, args)


@tool(
    Permission.ITEMS_READ,
    Kind.READ,
    varies_by_role=True,
    everyday=110,
    synonyms="products services goods SKU catalogue catalog price list low stock reorder",
)
async def search_items(ctx: Context, args: SearchItems) -> ListPage[FoundItem]:
    """Find products and services (items) with their prices and what is available, closest match first. Letter case,
    accents and small typos do not matter. Without a query it lists them by SKU. For all about one, use examineItem.

    Example: searchItems({"query": "mug"})
    """
    if args.show == "low":
        ctx.require(Permission.STOCK_READ, "see what is low")
    selection = await select_records(ctx, ITEM, args)
    if args.show != "archived" and not (args.include_archived or selection.filters_by("archived")):
        await selection.narrow(("archived", "eq", False))
    if args.show != "all":
        await selection.narrow((args.show, "eq", True))
    if args.query:
        selection.match("match_items({0}, {archived}, {most}, {1})", args.query, args.show)
    return (await selection.find(FoundItem, COLUMNS)).page(FoundItem)


@tool(Permission.ITEMS_READ, Kind.READ, synonyms="vendor buy from costs their codes pack sizes lead times")
async def search_item_suppliers(ctx: Context, args: SearchItemSuppliers) -> Page[SuppliedItem]:
    """List what is bought from one supplier or from all, with their codes, prices, pack sizes and lead times.

    Example: searchItemSuppliers({})
    """
    rows = await ctx.db.fetch(
        """SELECT s.*, s.code AS supplier_code, i.sku, i.name,
                  (SELECT name FROM contacts WHERE id = s.contact_id) AS contact_name
           FROM item_suppliers s JOIN items i ON i.id = s.item_id AND NOT i.archived
           WHERE s.contact_id = coalesce($1, s.contact_id) AND (s.item_id, s.contact_id) > ($2, $3)
           ORDER BY s.item_id, s.contact_id LIMIT $4""",
        await surviving_id(ctx.db, args.contact_id),
        *(read_cursor(args.cursor, tuple[UUID, UUID]) or (UUID(int=0), UUID(int=0))),
        args.limit + 1,
    )
    page, cursor = cut_page(rows, args.limit, lambda row: (row["item_id"], row["contact_id"]))
    return Page[SuppliedItem](items=[SuppliedItem(**row) for row in page], next_cursor=cursor)


async def _claim_sku(ctx: Context, sku: str, item_id: UUID) -> None:
    await lock_skus(ctx.db)
    other = await ctx.db.fetchrow(
        "SELECT id, name FROM items WHERE folded_sku = lower($1) AND NOT archived AND id <> $2", sku, item_id
    )
    if other:
        message = f"The SKU {sku} belongs to {other['name']}."
        raise Conflict(
            f"{message} Use that item, or another SKU.",
            next_step=f"That item is {other['id']}.",
            fields=[FieldError("sku", message)],
        )


async def _claim_barcode(ctx: Context, barcode: str | None, item_id: UUID) -> None:
    if not barcode:
        return
    await lock_skus(ctx.db)
    other = await ctx.db.fetchval(
        "SELECT sku FROM items WHERE barcode = $1 AND NOT archived AND id <> $2", barcode, item_id
    )
    if other:
        message = f"The barcode {barcode} belongs to {other}."
        raise Conflict(f"{message} Take it off that item first.", fields=[FieldError("barcode", message)])


async def _stored(ctx: Context, given: dict[str, Any]) -> dict[str, Any]:
    stored = {name: None if value == "" else value for name, value in given.items()}
    for side in Side:
        tax_type, account = f"{side}_tax_type", f"{side}_account"
        if stored.get(tax_type):
            stored[tax_type] = choose_tax(await load_tax_types(ctx.db), side, stored[tax_type], None, tax_type).tax_type
        if account in stored:
            named = stored.pop(account)
            stored[f"{account}_id"] = named and (await load_chart(ctx.db)).for_line(named, account).id
    return stored


def _check_account(item: Item, given: str | None) -> None:
    if item.stocked and given:
        raise InvalidInput.at("purchase_account", "A stocked item's cost goes to the stock account. Leave this out.")


def _still_to_be_matched(item: Item) -> Conflict:
    """Once it was not stocked, nothing could take their value off the account for goods not billed."""
    units = f"{plain(abs(item.unbilled))} of {item.sku}"
    if item.unbilled > 0:
        state = f"{units} were received but not billed, and their bill would count the cost again. Enter it first"
    else:
        state = f"{units} were billed but not received, and their cost is no expense yet. First void or credit the bill"
    return Conflict(f"{state}, or archive this item and make a new one that is not stocked.")
