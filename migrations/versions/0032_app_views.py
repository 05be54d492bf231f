"""The HTML of apps' views, and which connections show them."""

from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.execute("CREATE TABLE app_views (sha256 varchar PRIMARY KEY, html varchar NOT NULL)")
    op.execute("CALL share('app_views', 'SELECT, INSERT')")
    op.execute("ALTER TABLE connections ADD COLUMN views varchar")
