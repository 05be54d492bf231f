"""The private link at which a customer sees and answers a quote."""

from alembic import op

revision = "0050"
down_revision = "0049"


def upgrade() -> None:
    op.execute("""CREATE TABLE quote_links (
        workspace_id uuid, id uuid, created_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (workspace_id, id),
        quote_id uuid NOT NULL, contact_id uuid NOT NULL, person_id uuid NOT NULL,
        token_hash bytea NOT NULL, sealed_token varchar, opened_at timestamptz, answered_at timestamptz,
        CONSTRAINT quote_links_workspace_id_quote_id_fkey FOREIGN KEY (workspace_id, quote_id)
            REFERENCES quotes (workspace_id, id),
        CONSTRAINT quote_links_workspace_id_contact_id_fkey FOREIGN KEY (workspace_id, contact_id)
            REFERENCES contacts (workspace_id, id))""")
    for column, kind in (("quote_id", "UNIQUE INDEX"), ("token_hash", "UNIQUE INDEX"), ("contact_id", "INDEX")):
        op.execute(f"CREATE {kind} quote_links_workspace_id_{column}_idx ON quote_links (workspace_id, {column})")
    op.execute("CALL isolate('quote_links')")
