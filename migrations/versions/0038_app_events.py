"""Events about an app's own installation, and the list of its installations."""

from alembic import op

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.execute("ALTER TABLE deliveries ALTER call_id DROP NOT NULL, ADD COLUMN details varchar")
    op.execute("CREATE INDEX installations_by_app_idx ON installations (app, id)")
