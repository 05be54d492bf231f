"""A trade price list for one customer, and what the brewing gear costs from its supplier."""

from tradehall.demo import stock
from tradehall.demo.story import Chapter, Story
from tradehall.demo.trade import CUSTOMERS

_PRICES = [
    {"discount_percent": 5},
    {"category": "Consumables", "discount_percent": 10},
    {"sku": "CUP-180", "price": "6.50", "min_quantity": 48},
]
# SKU, the supplier's code, their price and the pack size.
_CONSUMABLES = [("FLT-02", "LB-2210", "2.15", 10), ("TAB-CLN", "LB-7045", "7.25", 20)]


async def tell(story: Story) -> None:
    for sku, code, price, pack in _CONSUMABLES:
        terms = {"contact_name": stock.SUPPLIER, "supplier_code": code, "price": price, "pack_size": pack}
        await story.do(
            "warehouse", "updateItem", item_id=sku, category="Consumables", suppliers=[terms | {"lead_days": 8}]
        )
    made = await story.do("bookkeeper", "savePriceList", name="Trade", prices=_PRICES)
    customer = story.contacts[CUSTOMERS[0][0]]
    await story.do("bookkeeper", "updateContact", contact_id=customer, price_list_id=made["price_list_id"])


CHAPTER = Chapter(72, tell)
