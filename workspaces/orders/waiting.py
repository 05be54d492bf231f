"""How many orders wait for each kind of work, for the briefing."""

from typing import NamedTuple

from services.tools.context import Context
from workspaces.orders.records import IS_TO_DELIVER

_COUNTS = f"""
    SELECT (SELECT count(DISTINCT order_id) FROM sales_order_lines WHERE reserved > 0),
           (SELECT count(DISTINCT order_id) FROM sales_order_lines WHERE back_ordered > 0),
           (SELECT count(*) FROM sales_orders r WHERE {IS_TO_DELIVER} AND expected_date < $1),
           (SELECT count(*) FROM sales_orders WHERE to_invoice),
           (SELECT count(*) FROM sales_orders WHERE to_credit)"""


class OrdersWaiting(NamedTuple):
    to_pick: int
    back_ordered: int
    late: int
    to_invoice: int
    to_credit: int


async def orders_waiting(ctx: Context) -> OrdersWaiting:
    [row] = await ctx.db.fetch(_COUNTS, ctx.workspace.today())
    return OrdersWaiting(*row)
