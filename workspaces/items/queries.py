"""Reading items, for this module's tools and for others."""

from collections.abc import Iterable, Sequence
from typing import TypeVar
from uuid import UUID

from sqlmodel import col, select

from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.tools.context import not_found
from workspaces.items.models import Item
from workspaces.items.records import ITEM
from workspaces.items.schemas import ItemRef, ItemView
from workspaces.records.lists.fields import select_list

T = TypeVar("T")

# What an item's view needs besides the declared fields.
COLUMNS = {
    "suppliers": """(SELECT coalesce(jsonb_agg(s ORDER BY s.preferred DESC, s.contact_id), '[]') FROM (
        SELECT contact_id, (SELECT name FROM contacts WHERE id = contact_id) AS contact_name, code AS supplier_code,
               price, currency, pack_size, lead_days, preferred
        FROM item_suppliers WHERE item_id = r.id) s)"""
}
_COLUMNS = select_list(ITEM, ItemView, COLUMNS)


async def read_items(db: Transaction, ids: Iterable[UUID]) -> dict[UUID, ItemView]:
    wanted = list(ids)
    rows = await db.fetch(f"SELECT {_COLUMNS} FROM items r WHERE r.id = ANY ($1)", wanted)
    return _all_of(wanted, {row["item_id"]: ItemView(**row) for row in rows})


async def read_item(db: Transaction, ref: ItemRef) -> ItemView:
    [item_id] = await require_item_ids(db, [ref], "")
    return (await read_items(db, [item_id]))[item_id]


async def lock_items(db: Transaction, ids: Iterable[UUID]) -> dict[UUID, Item]:
    """All at once and in one order, so that two calls never wait for each other."""
    wanted = list(ids)
    query = select(Item).where(col(Item.id).in_(wanted)).order_by(col(Item.id)).with_for_update(key_share=True)
    return _all_of(wanted, {item.id: item for item in await db.all(query)})


async def lock_skus(db: Transaction) -> None:
    """Take this before looking whether a SKU or a barcode is free."""
    await db.lock("item SKUs")


async def ids_by_code(db: Transaction, codes: Sequence[str]) -> dict[str, UUID]:
    """Each is read as a SKU, and failing that as a barcode. One that is neither is left out."""
    if not codes:
        return {}
    rows = await db.fetch(
        """SELECT given, id FROM (SELECT given, lower(given) COLLATE "C" AS folded FROM unnest($1::text[]) given
                                  OFFSET 0) wanted
           JOIN items ON folded_sku = folded AND NOT archived""",
        codes,
    )
    found = {row["given"]: row["id"] for row in rows}
    if unknown := [code for code in codes if code not in found]:
        rows = await db.fetch("SELECT barcode, id FROM items WHERE barcode = ANY ($1) AND NOT archived", unknown)
        found |= {row["barcode"]: row["id"] for row in rows}
    return found


async def item_ids(db: Transaction, refs: Sequence[ItemRef], field: str = "lines[{}].") -> list[UUID | None]:
    """The id that each gives, or that its SKU or barcode stands for. `field` is its place among the arguments."""
    by_sku = await ids_by_code(db, [ref.sku for ref in refs if ref.sku])
    for index, ref in enumerate(refs):
        if ref.sku and ref.sku not in by_sku:
            raise InvalidInput.at(
                f"{field.format(index)}sku", f"No item has the SKU {ref.sku!r}.", next_step="See searchItems."
            )
        if ref.sku and ref.item_id not in (None, by_sku[ref.sku]):
            raise InvalidInput.at(
                f"{field.format(index)}sku",
                "This SKU belongs to another item than the one chosen.",
                next_step="Give just one of sku and item_id.",
            )
    return [ref.item_id or by_sku.get(ref.sku or "") for ref in refs]


async def require_item_ids(db: Transaction, refs: Sequence[ItemRef], field: str = "lines[{}].") -> list[UUID]:
    ids = await item_ids(db, refs, field)
    if None in ids:
        raise InvalidInput.at(
            f"{field.format(ids.index(None))}item_id", "Choose an item.", next_step="Give item_id or sku."
        )
    return [item_id for item_id in ids if item_id]


def _all_of(wanted: list[UUID], found: dict[UUID, T]) -> dict[UUID, T]:
    for item_id in wanted:
        if item_id not in found:
            raise not_found("item", item_id)
    return found
