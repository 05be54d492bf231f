"""The tax that a shop states on a line of a sale."""

from alembic import op

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    op.execute("ALTER TABLE invoice_lines ADD COLUMN tax_amount numeric")
