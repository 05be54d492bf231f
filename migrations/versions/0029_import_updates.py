"""How many known records an import has changed."""

from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.execute("ALTER TABLE imports ADD COLUMN updated integer NOT NULL DEFAULT 0")
