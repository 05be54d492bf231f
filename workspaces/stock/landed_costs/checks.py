from collections.abc import AsyncIterator

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.stock.landed_costs.bills import expenses_left


async def landed_costs_add_up(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        """SELECT c.date, c.amount FROM landed_costs c, LATERAL (
               SELECT CASE WHEN c.reversed THEN 0 ELSE c.amount - c.credited END AS due,
                      (SELECT sum(amount) FROM landed_cost_shares WHERE landed_cost_id = c.id) AS shared,
                      (SELECT coalesce(sum(taken), 0) FROM landed_cost_expenses WHERE landed_cost_id = c.id) AS taken
           ) sums WHERE shared IS DISTINCT FROM due OR taken <> CASE WHEN c.invoice_id IS NULL THEN 0 ELSE due END
              OR (SELECT status FROM invoices WHERE id = c.invoice_id) = 'void'"""
    )
    for row in wrong:
        yield f"the landed cost of {row['amount']} on {row['date']} differs from its shares or from its bill."
    wrong = await db.fetch(
        """SELECT sku FROM items WHERE id IN (
               SELECT item_id FROM (
                   SELECT item_id, date, position, amount FROM landed_cost_shares
                   UNION ALL SELECT item_id, date, position, -landed_cost FROM stock_moves WHERE landed_cost <> 0
               ) parts GROUP BY item_id, date, position HAVING sum(amount) <> 0)"""
    )
    for row in wrong:
        yield f"the receipts of {row['sku']} do not bear the landed costs that were shared over them."


async def bills_cover_their_landed_costs(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    for bill_id, number in await db.fetch(
        """SELECT id, number FROM invoices
           WHERE id IN (SELECT invoice_id FROM landed_costs WHERE NOT reversed AND amount > credited)"""
    ):
        if sum((await expenses_left(db, bill_id)).values()) < 0:
            yield f"more of {number} is in the cost of goods than it booked as an expense."
