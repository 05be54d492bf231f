"""The log of changes to records. Records from before it are listed from their own tables, so it starts empty."""

from alembic import op

revision = "0041"
down_revision = "0040"


def upgrade() -> None:
    op.execute("""CREATE TABLE record_changes (
        workspace_id uuid NOT NULL, transaction_id bigint NOT NULL, record_id uuid NOT NULL,
        at timestamptz NOT NULL, author_id uuid, deleted_type varchar, former_ids jsonb,
        PRIMARY KEY (workspace_id, transaction_id, record_id))""")
    op.execute("CREATE INDEX record_changes_at_idx ON record_changes (at)")
    op.execute("CALL isolate('record_changes')")
