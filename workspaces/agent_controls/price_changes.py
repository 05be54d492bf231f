"""How many items a call has repriced: on the items themselves, at their suppliers, or through a price list."""

from collections import Counter
from decimal import Decimal

from services.db.changes import Changes
from services.db.transaction import Transaction

# A new code would let another item take this one's place, and a tax type changes what a customer pays.
_PRICE_COLUMNS = {"sales_price", "purchase_price", "sales_tax_type", "purchase_tax_type", "sku"}
_LIST_TERMS = {"currency", "valid_from", "valid_until", "archived"}
# Given the prices that were written, the lists that were given, taken or changed as a whole, and the items that moved
# between categories. A price for a category or for everything counts as each item that it covers.
_THROUGH_LISTS = """
    WITH scopes AS (
        SELECT item_id::uuid, lower(category) AS category FROM unnest($1::text[], $2::text[]) s (item_id, category)
        UNION SELECT item_id, lower(category) FROM list_prices WHERE price_list_id = ANY ($3::text[]::uuid[]))
    SELECT item_id::text FROM scopes WHERE item_id IS NOT NULL
    UNION SELECT id::text FROM items WHERE NOT archived AND EXISTS (SELECT FROM scopes WHERE item_id IS NULL)
        AND (lower(category) IN (SELECT category FROM scopes)
             OR EXISTS (SELECT FROM scopes WHERE item_id IS NULL AND category IS NULL))
    UNION SELECT id FROM unnest($4::text[], $5::text[]) moved (id, category)
        WHERE lower(category) IN (SELECT lower(category) FROM list_prices WHERE item_id IS NULL)"""


def lists_changed(changes: Changes) -> set[str]:
    """Those that now give other prices."""
    return _changed_as_a_whole(changes) | {change.row["price_list_id"] for change in changes.of("list_prices")}


def _changed_as_a_whole(changes: Changes) -> set[str]:
    return {change.row["id"] for change in changes.of("price_lists") if change.changed_columns & _LIST_TERMS}


async def _repriced_through_lists(db: Transaction, changes: Changes) -> set[str]:
    prices = [change.row for change in changes.of("list_prices")]
    lists = _changed_as_a_whole(changes)
    for change in changes.of("contacts"):
        if len(given := {(row or {}).get("price_list_id") for row in (change.before, change.after)}) > 1:
            lists |= set(filter(None, given))
    moved = [
        (change.row["id"], row["category"])
        for change in changes.of("items")
        for row in (change.before, change.after)
        if row and "category" in change.changed_columns
    ]
    if not (prices or lists or moved):
        return set()
    scopes = [[row[name] for row in prices] for name in ("item_id", "category")]
    rows = await db.fetch(_THROUGH_LISTS, *scopes, lists, [each[0] for each in moved], [each[1] for each in moved])
    return {row[0] for row in rows}


def _supplier_prices_changed(changes: Changes) -> set[str]:
    """The items concerned. An item's suppliers are written again together, so a price that comes back is no change."""
    prices = Counter[tuple[str, str, Decimal, str]]()
    for change in changes.of("item_suppliers"):
        for row, step in ((change.before, -1), (change.after, 1)):
            if row and row["price"] is not None:
                prices[row["item_id"], row["contact_id"], row["price"], row["currency"]] += step
    return {key[0] for key, count in prices.items() if count} - {item["id"] for item in changes.added("items")}


async def items_repriced(db: Transaction, changes: Changes) -> int:
    edited = {change.row["id"] for change in changes.of("items") if change.changed_columns & _PRICE_COLUMNS}
    edited |= _supplier_prices_changed(changes) | await _repriced_through_lists(db, changes)
    if not (codes := [item["folded_sku"] for item in changes.added("items")]):
        return len(edited)
    # Archiving an item and adding another under its code changes its price just as well.
    replaced: int = await db.fetchval(
        "SELECT count(DISTINCT folded_sku) FROM items WHERE archived AND folded_sku = ANY ($1)", codes
    )
    return len(edited) + replaced
