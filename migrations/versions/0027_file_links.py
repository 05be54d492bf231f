"""Links at which a file is uploaded or downloaded."""

from alembic import op

revision = "0027"
down_revision = "0026"

_OWN_COLUMNS = {
    "uploaded_files": "filename varchar NOT NULL, size integer, sha256 varchar, content bytea, used boolean NOT NULL",
    "download_links": "wanted varchar NOT NULL",
}


def upgrade() -> None:
    for table, columns in _OWN_COLUMNS.items():
        op.execute(f"""CREATE TABLE {table} (
            workspace_id uuid, id uuid, created_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (workspace_id, id),
            token_hash bytea NOT NULL, expires_at timestamptz NOT NULL, call_id uuid NOT NULL, person_id uuid NOT NULL,
            channel varchar NOT NULL, connection_id uuid, app varchar, app_grant text[], {columns})""")
        op.execute(f"CREATE UNIQUE INDEX ON {table} (workspace_id, token_hash)")
        op.execute(f"CREATE INDEX ON {table} (expires_at)")
        op.execute(f"CALL isolate('{table}')")
    op.execute("CREATE INDEX ON uploaded_files (workspace_id, person_id)")
