"""Reading a list's prices."""

import datetime as dt
from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from services.db.paging import Place, cut_page, read_cursor
from services.db.transaction import Transaction
from services.tools.fields import Page
from workspaces.items.price_lists.rules import Rule
from workspaces.items.price_lists.schemas import FoundPrice, SearchPrices
from workspaces.items.schemas import Count

_RULE = ", ".join(f"p.{name}" for name in Rule._fields)
_IN_FORCE = f"""
    SELECT l.name, l.currency, {_RULE} FROM price_lists l, LATERAL (
        SELECT * FROM list_prices WHERE price_list_id = l.id AND item_id = ANY ($2)
        UNION ALL SELECT * FROM list_prices WHERE price_list_id = l.id AND item_id IS NULL) p
    WHERE l.id = $1 AND NOT l.archived
      AND $3::date BETWEEN greatest(l.valid_from, p.date_from, '-infinity')
                       AND least(l.valid_until, p.date_to, 'infinity')"""
# The widest prices of each list come first.
_ORDER = "list_key, reach, scope_key, min_quantity, id"
_FOUND = f"""
    SELECT * FROM (
        SELECT p.*, l.name AS price_list, l.currency, i.sku, i.name AS item_name, lower(l.name) AS list_key,
               l.valid_from AS list_valid_from, l.valid_until AS list_valid_until,
               (p.category IS NOT NULL)::int + 2 * (p.item_id IS NOT NULL)::int AS reach,
               lower(coalesce(i.sku, p.category, '')) AS scope_key
        FROM price_lists l JOIN list_prices p ON p.price_list_id = l.id LEFT JOIN items i ON i.id = p.item_id
        WHERE coalesce(l.id = $1, NOT l.archived)
          AND ($2::uuid IS NULL OR p.item_id = $2 OR p.item_id IS NULL
               AND (p.category IS NULL OR lower(p.category) = (SELECT lower(category) FROM items WHERE id = $2)))
          AND ($3::text IS NULL OR strpos(coalesce(i.search_text, fold(p.category)), fold($3)) > 0)
    ) found WHERE $4::text IS NULL OR ({_ORDER}) > ($4, $5, $6, $7, $8) ORDER BY {_ORDER} LIMIT $9"""


class InForce(NamedTuple):
    name: str
    currency: str
    # By their item. Those for a category or for everything are under None.
    rules: dict[UUID | None, list[Rule]]


async def prices_in_force(db: Transaction, list_id: UUID, item_ids: Iterable[UUID], day: dt.date) -> InForce | None:
    """Those that may concern these items on that day, if there are any."""
    if not (rows := await db.fetch(_IN_FORCE, list_id, list(item_ids), day)):
        return None
    found = InForce(rows[0]["name"], rows[0]["currency"], {})
    for row in rows:
        found.rules.setdefault(row["item_id"], []).append(Rule(*row[2:]))
    return found


async def stored_rules(db: Transaction, list_id: UUID) -> dict[UUID, Rule]:
    rows = await db.fetch(f"SELECT p.id, {_RULE} FROM list_prices p WHERE price_list_id = $1 ORDER BY id", list_id)
    return {row["id"]: Rule(*row[1:]) for row in rows}


async def find_prices(db: Transaction, args: SearchPrices) -> Page[FoundPrice]:
    after = read_cursor(args.cursor, tuple[str, Place, str, Count, UUID]) or (None,) * 5
    rows = await db.fetch(_FOUND, args.price_list_id, args.item_id, args.query or None, *after, args.limit + 1)
    page, cursor = cut_page(rows, args.limit, lambda row: [row[name] for name in _ORDER.split(", ")])
    return Page[FoundPrice](items=[FoundPrice(**row) for row in page], next_cursor=cursor)
