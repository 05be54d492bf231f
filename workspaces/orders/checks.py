"""What the database keeps of orders agrees with their deliveries, returns, reservations and invoices."""

from collections.abc import AsyncIterator

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.invoicing.sources import LATEST_INVOICE

_NUMBERS = "SELECT number FROM sales_orders WHERE id IN ({}) ORDER BY sequence LIMIT 20"
_LINES_DIFFER = """
    SELECT order_id FROM (
        SELECT order_id, line, delivered, returned, replaced, returned_invoiced FROM sales_order_lines
        UNION ALL SELECT d.order_id, l.line, -l.quantity, 0, 0, 0 FROM order_deliveries d
        JOIN order_delivery_lines l ON l.delivery_id = d.id WHERE NOT d.reversed
        UNION ALL SELECT d.order_id, t.line, 0, -t.quantity, -t.quantity * t.deliver_again::int, -t.invoiced
        FROM order_returns t JOIN order_deliveries d ON d.id = t.delivery_id
    ) parts GROUP BY order_id, line
    HAVING (sum(delivered), sum(returned), sum(replaced), sum(returned_invoiced)) <> (0, 0, 0, 0)"""
_STOCK_DIFFERS = """
    SELECT order_id FROM (
        SELECT order_id, item_id, reserved, delivered, returned, returned_invoiced FROM sales_order_lines WHERE stocked
        UNION ALL SELECT r.origin_id, l.item_id, -l.reserved, -l.dispatched, -l.returned,
                         -coalesce(returned_invoiced, 0)
        FROM reservations r JOIN reservation_lines l ON l.reservation_id = r.id WHERE r.origin_id IS NOT NULL
    ) parts GROUP BY order_id, item_id
    HAVING (sum(reserved), sum(delivered), sum(returned), sum(returned_invoiced)) <> (0, 0, 0, 0)"""
_STATUS_DIFFERS = f"""
    SELECT o.id FROM sales_orders o JOIN sales_order_lines l ON l.order_id = o.id GROUP BY o.id, o.status, o.invoicing
    HAVING bool_or(reserved + back_ordered <> CASE WHEN stocked AND o.status NOT IN ('draft', 'closed', 'cancelled')
                                                   THEN quantity - delivered + replaced ELSE 0 END)
        OR o.status IN ('delivered', 'completed') AND sum(reserved + back_ordered) > 0
        OR o.status = 'partly_delivered' AND (sum(reserved + back_ordered) = 0 OR sum(delivered) = 0)
        OR o.status IN ('draft', 'confirmed', 'cancelled') AND sum(delivered) > 0
        OR (o.invoicing = 'not_invoiced') <> ({LATEST_INVOICE.format("o.id")} IS NULL)"""
_PASSED_OVER = """
    SELECT l.order_id FROM sales_order_lines l JOIN sales_orders o ON o.id = l.order_id
    JOIN stock_levels s ON (s.item_id, s.location_id) = (l.item_id, o.location_id)
    WHERE l.back_ordered > 0 AND s.on_hand > s.reserved"""
_BREACHES = {
    _LINES_DIFFER: "what is delivered or returned on {} does not follow from its deliveries.",
    _STOCK_DIFFERS: "the quantities of {} do not follow from its reservations.",
    _STATUS_DIFFERS: "the status of {} does not follow from its quantities and invoices.",
    _PASSED_OVER: "{} waits for goods that are available.",
}


async def sales_orders_follow_from_their_records(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    for query, breach in _BREACHES.items():
        for (number,) in await db.fetch(_NUMBERS.format(query)):
            yield breach.format(number)
