"""What the goods of each invoice cost, for margins."""

from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.execute("""CREATE TABLE dispatched_costs (
        workspace_id uuid, invoice_id uuid, item_id uuid, PRIMARY KEY (workspace_id, invoice_id, item_id),
        invoice_date date, invoiced numeric NOT NULL, dispatched numeric NOT NULL, cost numeric NOT NULL,
        returned numeric NOT NULL, returned_cost numeric NOT NULL)""")
    op.execute("CALL isolate('dispatched_costs')")
    op.execute("CALL unwatch('dispatched_costs')")
    op.execute("""INSERT INTO dispatched_costs
        SELECT r.workspace_id, r.invoice_id, m.item_id,
               (SELECT invoice_date FROM invoices i WHERE (i.workspace_id, i.id) = (r.workspace_id, r.invoice_id)),
               (SELECT coalesce(sum(quantity), 0) FROM invoice_lines l
                WHERE (l.workspace_id, l.item_id, l.invoice_id) = (r.workspace_id, m.item_id, r.invoice_id)),
               coalesce(-sum(m.quantity) FILTER (WHERE m.kind = 'dispatch'), 0),
               coalesce(-sum(m.value) FILTER (WHERE m.kind = 'dispatch'), 0),
               coalesce(sum(m.quantity) FILTER (WHERE m.kind = 'customer_return'), 0),
               coalesce(sum(m.value) FILTER (WHERE m.kind = 'customer_return'), 0)
        FROM reservations r
        JOIN stock_movements t ON (t.workspace_id, t.reservation_id) = (r.workspace_id, r.id) AND NOT t.reversed
        JOIN stock_moves m ON (m.workspace_id, m.movement_id) = (t.workspace_id, t.id)
        WHERE r.invoice_id IS NOT NULL GROUP BY 1, 2, 3 ORDER BY 1, 4""")
    op.create_index(
        "dispatched_costs_workspace_id_invoice_date_idx", "dispatched_costs", ["workspace_id", "invoice_date"]
    )
