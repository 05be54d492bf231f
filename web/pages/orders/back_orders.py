"""What is on back-order, by item or by customer."""

from collections import defaultdict
from uuid import UUID

from fastapi import Response

from web.pages.kit import WorkspacePage, workspace_router
from workspaces.orders.tools.search import BackOrder, search_back_orders, search_pick_lists

router = workspace_router()
_LINES, _READY = 100, 5


@router.get("/back-orders")
async def back_orders(page: WorkspacePage) -> Response:
    """Groups stand in the order of their oldest line, and their lines in the turn in which goods are reserved."""
    narrowed = page.query("item_id", "contact_id", "cursor")
    found = await page.run(search_back_orders, narrowed | {"limit": _LINES})
    by_customer = page.text("by") == "customer"
    groups: dict[UUID, list[BackOrder]] = defaultdict(list)
    for line in found.items:
        groups[line.contact_id if by_customer else line.item_id].append(line)
    ready = None if narrowed else await page.run(search_pick_lists, {"limit": _READY})
    return page.render(
        "orders/back_orders.html", found=found, groups=list(groups.values()), by_customer=by_customer, ready=ready
    )
