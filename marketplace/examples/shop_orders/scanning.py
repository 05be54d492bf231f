"""Finding the orders that have changed, in a shop that goes on changing while its pages are read."""

import datetime as dt
from collections.abc import AsyncIterator

from ..connector.store import Table
from .records import Scan
from .woocommerce import PAGE, Page, Shop

# For an edit that was stamped before a search and saved after it, and for shops that confuse their time zones.
OVERLAP = dt.timedelta(days=1)
# Some refunds do not mark their order as changed, so now and then every order is looked at.
WHOLE_EVERY = dt.timedelta(days=7)


async def changed_pages(shop: Shop, table: Table[Scan], first_day: dt.date, *, whole: bool) -> AsyncIterator[Page]:
    """The place is saved when the next page is asked for, so deal with each page before that."""
    beginning = dt.datetime.combine(first_day, dt.time(), dt.UTC) - OVERLAP
    scope, scan = f"{shop.url} {first_day}", table.get()
    if scan is None or scan.scope != scope:
        scan = Scan(scope=scope, since=beginning)
    is_due = scan.whole_at is None or scan.whole_at < dt.datetime.now(dt.UTC) - WHOLE_EVERY
    if whole or (is_due and scan.began_at is None):
        scan = Scan(scope=scope, since=beginning, is_whole=True)
    while True:
        # Each page begins with an order of the page before. If it does not, orders have been deleted, and the
        # later ones have moved up past the offset.
        start = max(scan.offset - 1, 0)
        page = await shop.changed_orders(scan.since, start)
        if start and not (page.orders and page.orders[0]["id"] <= scan.last_id):
            scan.offset = max(scan.offset - PAGE // 2, 0)
            continue
        scan.began_at = scan.began_at or page.read_at
        # An order that joins the list behind this place has changed since `began_at`, so the next search finds it.
        fresh = [order for order in page.orders if order["id"] > scan.last_id]
        yield Page(fresh, page.total, page.read_at)
        scan.offset = start + len(page.orders)
        # A shop may give fewer than were asked for, so a short page is not the end.
        if len(page.orders) <= 1 or (page.total is not None and scan.offset >= page.total):
            break
        scan.last_id = max(scan.last_id, page.orders[-1]["id"])
        table.put(scan)
    whole_at = scan.began_at if scan.is_whole else scan.whole_at
    table.put(Scan(scope=scope, since=max(beginning, scan.began_at - OVERLAP), whole_at=whole_at))
