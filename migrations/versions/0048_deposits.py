"""Deposits on sales orders."""

from alembic import op

revision = "0048"
down_revision = "0047"


def upgrade() -> None:
    op.execute("""ALTER TABLE invoice_lines ADD COLUMN deposit_order_id uuid, ADD COLUMN deposit_id uuid,
        ADD COLUMN deposit_line integer, ADD COLUMN deposit_base numeric""")
    op.execute("""CREATE INDEX ON invoice_lines (workspace_id, deposit_order_id, deposit_id)
        WHERE deposit_order_id IS NOT NULL""")
