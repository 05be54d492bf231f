from collections.abc import AsyncIterator

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.tools.module import Module
from workspaces.items.price_lists import records
from workspaces.items.price_lists.tools import get_price_list, save_price_list, search_price_lists, search_prices

_UNCLEAR = """
    SELECT name FROM price_lists l WHERE EXISTS (
        SELECT FROM list_prices WHERE price_list_id = l.id
        GROUP BY item_id, lower(category), min_quantity, date_from, date_to
        HAVING count(*) > 1 OR bool_or(
            num_nonnulls(price, discount_percent) <> 1 OR num_nonnulls(item_id, category) > 1
            OR price < 0 OR discount_percent NOT BETWEEN 0 AND 100))"""


async def each_price_is_clear(db: Transaction, workspace: Tenant) -> AsyncIterator[str]:
    for row in await db.fetch(_UNCLEAR):
        yield f"the price list {row['name']} prices something twice, or has a price that could not have been saved."


MODULE = Module(
    title="Price lists",
    tools=[search_price_lists, get_price_list, search_prices, save_price_list],
    record_types=[records.PRICE_LIST],
    tables=records.TABLES,
    exports=records.EXPORTS,
    checks=[each_price_is_clear],
)
