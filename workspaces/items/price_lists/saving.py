"""Checking a list's prices, and writing those that differ."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from services.base.dates import show_day
from services.base.ids import new_id
from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.tools.context import not_found
from workspaces.items.price_lists.models import ListPrice
from workspaces.items.price_lists.queries import stored_rules
from workspaces.items.price_lists.rules import Rule, Scope
from workspaces.items.price_lists.schemas import MAX_PRICES, PriceChange, PriceInput, SavePriceList
from workspaces.items.queries import item_ids


async def write_prices(db: Transaction, list_id: UUID, args: SavePriceList) -> list[dict[str, Any]]:
    """The list must be locked. Gives the `change_prices` that would put it back, which are none if nothing changed."""
    if args.prices is None and not args.change_prices:
        return []
    stored = await stored_rules(db, list_id)
    before = {rule.scope: rule for rule in stored.values()}
    after = dict(before) if args.prices is None else await _with(db, {}, args.prices, "prices")
    after = await _with(db, after, args.change_prices, "change_prices")
    if len(after) > MAX_PRICES:
        raise InvalidInput.at("prices", f"A list can have {MAX_PRICES:,} prices. Use categories, or remove some.")
    going = {key: rule for key, rule in stored.items() if after.get(rule.scope) != rule}
    coming = [rule for scope, rule in after.items() if before.get(scope) != rule]
    await db.execute("DELETE FROM list_prices WHERE id = ANY ($1)", list(going))
    shared = {"workspace_id": db.workspace_id, "price_list_id": list_id}
    await db.insert(ListPrice, [shared | {"id": new_id()} | rule._asdict() for rule in coming])
    added = [rule._asdict() | {"remove": True} for rule in coming if rule.scope not in before]
    return added + [rule._asdict() for rule in going.values()]


async def _with(
    db: Transaction, rules: Mapping[Scope, Rule], given: Sequence[PriceInput], argument: str
) -> dict[Scope, Rule]:
    ids = await item_ids(db, given, argument + "[{}].")
    for (unknown,) in await db.fetch(
        "SELECT unnest($1::uuid[]) EXCEPT SELECT id FROM items WHERE id = ANY ($1)",
        list(filter(None, ids)),
    ):
        raise not_found("item", unknown)
    changed, seen = dict(rules), set[Scope]()
    for index, (each, item_id) in enumerate(zip(given, ids, strict=True)):
        field = f"{argument}[{index}]."
        if isinstance(each, PriceChange) and each.remove:
            if changed.pop(_rule(each, item_id).scope, None) is None:
                raise InvalidInput.at(
                    f"{field}remove", "The list has no price for just this, at this quantity and dates."
                )
            continue
        rule = checked_rule(each, item_id, field)
        if rule.scope in seen:
            raise InvalidInput.at(f"{field}min_quantity", "This is priced twice, at the same quantity and dates.")
        seen.add(rule.scope)
        changed[rule.scope] = rule
    return changed


def _rule(given: PriceInput, item_id: UUID | None) -> Rule:
    values = given.model_dump(include=set(Rule._fields))
    return Rule(**values)._replace(item_id=item_id, category=given.category or None)


def checked_rule(given: PriceInput, item_id: UUID | None, field: str = "") -> Rule:
    if item_id and given.category:
        raise InvalidInput.at(f"{field}category", "Give an item or a category, but not both.")
    if (given.price is None) == (given.discount_percent is None):
        raise InvalidInput.at(f"{field}price", "Give either a price or a discount.")
    if given.date_from and given.date_to and given.date_to < given.date_from:
        raise InvalidInput.at(f"{field}date_to", f"This is before the first day, {show_day(given.date_from)}.")
    return _rule(given, item_id)
