"""The toolsets that a member chose for a connection's list of tools."""

from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.execute("ALTER TABLE connections ADD COLUMN toolsets text[]")
