"""When an app's job has promised to report again."""

from alembic import op

revision = "0047"
down_revision = "0046"


def upgrade() -> None:
    op.execute("ALTER TABLE app_runs ADD heartbeat_due_at timestamptz")
