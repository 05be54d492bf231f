"""Purchase orders, reordering, the comparison of bills with them, and landed costs."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.kit import Link, Section
from web.pages.purchasing import landed_costs, orders, reordering
from web.pages.shared import InnerPage, Panel

router = APIRouter()
for part in (reordering, orders, landed_costs):
    router.include_router(part.router)

LINKS = [Link(Section.PURCHASES, 20, "Purchase orders", "/purchase-orders", "shopping-cart", Permission.STOCK_READ)]
PAGES = [
    InnerPage("Reorder", reordering.PATH, "shopping-cart", "suggestReorder", "low stock replenish"),
    InnerPage("Landed costs", "/lists/landed-costs", "truck", "searchLandedCosts", "freight duty"),
]
SHORTCUTS = [
    Link(Section.PURCHASES, 20, "New purchase order", "/purchase-orders/new", "shopping-cart", Permission.STOCK_MOVE),
    Link(Section.PURCHASES, 30, "Add a landed cost", "/landed-costs/new", "truck", Permission.LEDGER_POST),
]
PANELS = [
    Panel("invoice", "purchasing/comparison.html", Permission.STOCK_READ, orders.comparison_of),
    Panel("invoice", "purchasing/landed_on_bill.html", Permission.LEDGER_READ, landed_costs.of_bill),
]
