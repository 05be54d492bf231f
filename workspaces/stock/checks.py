from collections.abc import AsyncIterator

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.ledger.terms import SystemAccount
from workspaces.purchasing.tools.orders import SERIES

_LIVE = """(SELECT m.*, v.reservation_id, v.order_id, CASE WHEN v.reversed THEN 0 ELSE m.quantity END AS moved
            FROM stock_moves m JOIN stock_movements v ON v.id = m.movement_id)"""


async def stock_value_equals_its_account(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        """SELECT date, sum(amount) FROM (
               SELECT date, amount FROM journal_lines WHERE account_id = (SELECT id FROM accounts WHERE use = $1)
               UNION ALL SELECT date, -value FROM stock_moves
               UNION ALL SELECT date, amount FROM deferred_stock_values
               UNION ALL SELECT posted_on, -amount FROM deferred_stock_values
           ) parts GROUP BY 1 HAVING sum(amount) <> 0 ORDER BY 1""",
        SystemAccount.STOCK,
    )
    for row in wrong:
        yield f"on {row['date']} the stock account and the stock moves differ by {row['sum']}."


async def totals_follow_from_moves(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        f"""WITH running AS (
                SELECT item_id, moved, value, quantity_after, value_after, sum(value) OVER item AS worth,
                       sum(moved) FILTER (WHERE kind <> 'transfer') OVER item AS held, sum(moved) OVER place AS there
                FROM {_LIVE} m
                WINDOW item AS (PARTITION BY item_id ORDER BY date, position),
                       place AS (PARTITION BY item_id, location_id ORDER BY date, position)
            )
            SELECT i.sku FROM items i LEFT JOIN running r ON r.item_id = i.id GROUP BY i.id, i.sku, i.on_hand, i.value
            HAVING (i.on_hand, i.value) <> (coalesce(sum(r.moved), 0), coalesce(sum(r.value), 0))
                OR bool_or((quantity_after, value_after) <> (held, worth) OR there < 0 OR worth < 0
                           OR (held = 0 AND worth <> 0))"""
    )
    for row in wrong:
        yield f"the quantity or value of {row['sku']} does not follow from its moves, or was negative on some day."


async def levels_follow_from_moves_and_reservations(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        f"""WITH differences AS (
                SELECT item_id, location_id, on_hand, reserved FROM stock_levels
                UNION ALL SELECT item_id, location_id, -moved, 0 FROM {_LIVE} m
                UNION ALL SELECT l.item_id, r.location_id, 0, -l.reserved
                FROM reservation_lines l JOIN reservations r ON r.id = l.reservation_id
                UNION ALL SELECT id, NULL, 0, reserved FROM items
                UNION ALL SELECT item_id, NULL, 0, -reserved FROM stock_levels
            )
            SELECT sku FROM items WHERE id IN (
                SELECT item_id FROM differences GROUP BY item_id, location_id
                HAVING sum(on_hand) <> 0 OR sum(reserved) <> 0
            )"""
    )
    for row in wrong:
        yield f"what is on hand or reserved of {row['sku']} does not follow from its moves and reservations."


async def orders_follow_from_receipts(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        f"""SELECT DISTINCT o.number FROM purchase_orders o JOIN purchase_order_lines l ON l.order_id = o.id
            LEFT JOIN (SELECT order_id, order_line, sum(moved) AS received FROM {_LIVE} m GROUP BY 1, 2) r
                   ON (r.order_id, r.order_line) = (l.order_id, l.line)
            WHERE l.outstanding <> l.quantity - coalesce(r.received, 0) OR l.outstanding < 0"""
    )
    for row in wrong:
        yield f"what is outstanding on {row['number']} does not follow from its receipts."
    made = await db.fetchval("SELECT count(*) FROM purchase_orders")
    numbered = await db.fetchval("SELECT last - first + 1 FROM number_series WHERE kind = $1", SERIES) or 0
    if made != numbered:
        yield f"{numbered} purchase order numbers have been taken, but there are {made} orders."


async def undispatched_goods_follow_from_invoices(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        """SELECT sku FROM items WHERE id IN (
               SELECT item_id FROM (
                   SELECT source_id, item_id, quantity FROM dispatch_balances
                   UNION ALL SELECT b.source_id, b.item_id, -b.quantity
                   FROM items i, dispatch_sources(i.workspace_id, i.id) s, dispatch_balance(i.workspace_id, s, i.id) b
                   WHERE i.stocked
               ) parts GROUP BY source_id, item_id HAVING sum(quantity) <> 0)"""
    )
    for row in wrong:
        yield f"what waits to be dispatched of {row['sku']} does not follow from its invoices and dispatches."


async def dispatched_costs_follow_from_moves(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        """SELECT DISTINCT i.number FROM (
               SELECT workspace_id, invoice_id, item_id FROM dispatched_costs
               UNION SELECT workspace_id, r.invoice_id, l.item_id FROM reservations r
               JOIN reservation_lines l USING (workspace_id) WHERE l.reservation_id = r.id AND l.dispatched > 0
               UNION SELECT workspace_id, invoice_id, item_id FROM invoice_lines l WHERE origin_id IS NOT NULL
               AND (SELECT dispatched FROM ordered_goods(l.workspace_id, l.invoice_id, l.item_id)) > 0
           ) goods JOIN invoices i ON i.id = goods.invoice_id AND i.status <> 'draft'
           LEFT JOIN dispatched_costs kept ON (kept.invoice_id, kept.item_id) = (goods.invoice_id, goods.item_id),
           dispatched_cost(goods.workspace_id, goods.invoice_id, goods.item_id) due
           WHERE kept IS DISTINCT FROM due LIMIT 20"""
    )
    for row in wrong:
        yield f"the cost of the goods of {row['number']} does not follow from their moves."
