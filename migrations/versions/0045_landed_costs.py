"""Landed costs: freight and duty in the value of receipts."""

from alembic import op

revision = "0045"
down_revision = "0044"

_RECORD = (
    """workspace_id uuid, id uuid, created_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (workspace_id, id)"""
)


def _refers(column: str, table: str) -> str:
    return f"FOREIGN KEY (workspace_id, {column}) REFERENCES {table} (workspace_id, id)"


def upgrade() -> None:
    op.execute("ALTER TABLE stock_moves ADD COLUMN landed_cost numeric")
    op.execute("GRANT UPDATE (landed_cost) ON stock_moves TO tradehall_serving")
    op.execute(f"""CREATE TABLE landed_costs ({_RECORD},
        description varchar NOT NULL, date date NOT NULL, amount numeric NOT NULL, credited numeric NOT NULL,
        share_by varchar NOT NULL, contact_id uuid, invoice_id uuid, billed_on date, reversed boolean NOT NULL,
        {_refers("contact_id", "contacts")}, {_refers("invoice_id", "invoices")})""")
    op.execute(f"""CREATE TABLE landed_cost_shares (
        workspace_id uuid, landed_cost_id uuid, line integer, PRIMARY KEY (workspace_id, landed_cost_id, line),
        movement_id uuid NOT NULL, item_id uuid NOT NULL, date date NOT NULL, position integer NOT NULL,
        weight numeric NOT NULL, amount numeric NOT NULL, {_refers("landed_cost_id", "landed_costs")},
        {_refers("movement_id", "stock_movements")}, {_refers("item_id", "items")})""")
    op.execute(f"""CREATE TABLE landed_cost_expenses ({_RECORD},
        landed_cost_id uuid NOT NULL, account_id uuid NOT NULL, tracking jsonb, amount numeric NOT NULL,
        taken numeric NOT NULL, {_refers("landed_cost_id", "landed_costs")}, {_refers("account_id", "accounts")})""")
    op.execute(f"""CREATE TABLE deferred_stock_values ({_RECORD},
        item_id uuid NOT NULL, date date NOT NULL, posted_on date NOT NULL, amount numeric NOT NULL,
        {_refers("item_id", "items")})""")
    for table in ("landed_costs", "landed_cost_shares", "landed_cost_expenses", "deferred_stock_values"):
        op.execute(f"CALL isolate('{table}')")
    for table, columns, where in (
        ("landed_costs", "contact_id", "contact_id IS NOT NULL"),
        ("landed_costs", "invoice_id", "invoice_id IS NOT NULL"),
        ("landed_cost_shares", "movement_id", None),
        ("landed_cost_shares", "item_id", None),
        ("landed_cost_expenses", "landed_cost_id", None),
        ("deferred_stock_values", "item_id, posted_on", None),
    ):
        op.execute(f"CREATE INDEX ON {table} (workspace_id, {columns})" + (f" WHERE {where}" if where else ""))
    op.execute("""CREATE INDEX landed_costs_awaiting_idx ON landed_costs (workspace_id, id)
        WHERE invoice_id IS NULL AND NOT reversed""")
