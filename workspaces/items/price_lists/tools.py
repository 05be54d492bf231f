from typing import Any
from uuid import UUID

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.refusals import Conflict, FieldError, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Page
from services.tools.tool import Kind, tool
from services.tools.warnings import Doubt, ask_about
from workspaces.items.price_lists.models import PriceList
from workspaces.items.price_lists.queries import find_prices
from workspaces.items.price_lists.records import PRICE_LIST
from workspaces.items.price_lists.saving import write_prices
from workspaces.items.price_lists.schemas import FoundPrice, PriceListId, PriceListView, SavePriceList, SearchPrices
from workspaces.records.lists.fields import select_list
from workspaces.records.lists.search_tool import search_tool

_SHOWN = 100
_DETAILS = {"name", "currency", "valid_from", "valid_until", "archived"}
_CUSTOMERS = f"""SELECT id AS contact_id, name FROM contacts WHERE price_list_id = $1 AND NOT archived
                 ORDER BY folded_name LIMIT {_SHOWN}"""
_EMPTY_CATEGORIES = """
    SELECT DISTINCT category FROM list_prices WHERE price_list_id = $1 AND category IS NOT NULL
       AND lower(category) NOT IN (SELECT lower(category) FROM items WHERE category IS NOT NULL AND NOT archived)
    ORDER BY 1 LIMIT 5"""

search_price_lists = search_tool(PRICE_LIST)


@tool(
    Permission.SALES_PRICES,
    Kind.UPDATE,
    undo="savePriceList",
    varies_by_role=True,
    synonyms="new pricelist customer special trade wholesale discount percent off quantity break volume tier offer",
)
async def save_price_list(ctx: Context, args: SavePriceList) -> PriceListView:
    """Add or change a price list: fixed prices or discounts for items, categories or everything, with quantity breaks.
    Then give its price_list_id to updateContact. That customer's lines take its prices where no unit_price is given:
    the most specific wins, then the highest break reached. Documents that exist keep their prices.

    Example: savePriceList({"name": "Cafes", "prices": [{"discount_percent": 10}, {"sku": "MUG-01", "price": 8,
    "min_quantity": 60}]})
    """
    given = dict.fromkeys(args.clear) | args.model_dump(include=_DETAILS, exclude_unset=True)
    if args.price_list_id:
        price_list = await ctx.load(PriceList, args.price_list_id, "price list", lock=True)
    elif args.name:
        price_list = PriceList(workspace_id=ctx.workspace.id, name=args.name, currency=ctx.workspace.currency)
    else:
        raise InvalidInput.at("name", "Give the list a name.")
    was = {name: getattr(price_list, name) for name, new in given.items() if getattr(price_list, name) != new}
    if not given.get("archived", price_list.archived) and (was.keys() & {"name", "archived"} or not args.price_list_id):
        await _claim_name(ctx, args.name or price_list.name, price_list.id)
    price_list.sqlmodel_update(given)
    if price_list.valid_from and price_list.valid_until and price_list.valid_until < price_list.valid_from:
        raise InvalidInput.at("valid_until", f"This is before the first day, {show_day(price_list.valid_from)}.")
    await ctx.db.add(price_list)
    if "currency" in was and args.prices is None:
        await _ask_about_currency(ctx, price_list, was["currency"], confirmed=args.confirm)
    reversal = await write_prices(ctx.db, price_list.id, args)
    if not args.price_list_id:
        ctx.record(Effect("price_list.created", price_list.id, f"added the price list {price_list.name}"))
        ctx.undo_with("savePriceList", price_list_id=price_list.id, archived=True)
    elif was or reversal:
        await _note_change(ctx, price_list, was, reversal)
    return await _view(ctx, price_list.id)


@tool(Permission.SALES_READ, Kind.READ, varies_by_role=True, synonyms="pricelist show view discounts customers")
async def get_price_list(ctx: Context, args: PriceListId) -> PriceListView:
    """Read one price list, with its prices and the customers who have it.

    Example: getPriceList({"price_list_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _view(ctx, args.price_list_id)


@tool(Permission.SALES_READ, Kind.READ, synonyms="pricelist special discounts quantity breaks")
async def search_prices(ctx: Context, args: SearchPrices) -> Page[FoundPrice]:
    """List the prices and discounts on one price list or on all, or those that concern one item.

    Example: searchPrices({"query": "mug"})
    """
    return await find_prices(ctx.db, args)


async def _claim_name(ctx: Context, name: str, list_id: UUID) -> None:
    await ctx.db.lock("names of price lists")
    query = "SELECT id FROM price_lists WHERE lower(name) = lower($1) AND NOT archived AND id <> $2"
    if other := await ctx.db.fetchval(query, name, list_id):
        message = f"There is a price list named {name} already."
        raise Conflict(
            f"{message} Change that one, or use another name.",
            next_step=f"Its price_list_id is {other}.",
            fields=[FieldError("name", message)],
        )


async def _ask_about_currency(ctx: Context, price_list: PriceList, old: str, *, confirmed: bool) -> None:
    query = "SELECT true FROM list_prices WHERE price_list_id = $1 AND price IS NOT NULL LIMIT 1"
    if await ctx.db.fetchval(query, price_list.id):
        doubt = Doubt(f"The list's fixed prices are in {old}. They would keep their numbers in {price_list.currency}.")
        ask_about(ctx, [doubt], confirmed=confirmed, yes="Keep the numbers")


async def _note_change(ctx: Context, price_list: PriceList, was: dict[str, Any], prices: list[dict[str, Any]]) -> None:
    if prices:
        await ctx.db.execute("SELECT touch_record($1, $2, '{prices}')", ctx.workspace.id, price_list.id)
    changed = ", ".join(sorted([*was, *["prices"] * bool(prices)])).replace("_", " ")
    event = "updated" if "archived" not in was else "archived" if price_list.archived else "restored"
    did = f"changed the {changed} of" if event == "updated" else event
    ctx.record(Effect(f"price_list.{event}", price_list.id, f"{did} the price list {price_list.name}"))
    emptied = [name for name, old in was.items() if old is None]
    ctx.undo_with(
        "savePriceList", price_list_id=price_list.id, change_prices=prices, clear=emptied, confirm=True, **was
    )


async def _view(ctx: Context, list_id: UUID) -> PriceListView:
    query = f"SELECT {select_list(PRICE_LIST, PriceListView)} FROM price_lists r WHERE r.id = $1"
    if (row := await ctx.db.fetchrow(query, list_id)) is None:
        raise not_found("price list", list_id)
    prices = await find_prices(ctx.db, SearchPrices(price_list_id=list_id, limit=_SHOWN))
    customers = await ctx.db.fetch(_CUSTOMERS, list_id) if ctx.caller.may(Permission.CONTACTS_READ) else None
    warnings = [f"No item is in the category {each[0]}." for each in await ctx.db.fetch(_EMPTY_CATEGORIES, list_id)]
    if row["valid_until"] and row["valid_until"] < ctx.workspace.today():
        warnings.append(
            f"This list ended on {show_day(row['valid_until'])}, so its customers pay the items' own prices."
        )
    return PriceListView(
        **row, prices=prices.items, customers=customers and [dict(each) for each in customers], warnings=warnings
    )
