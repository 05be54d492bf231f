"""An app's recent failures, for its developer."""

from alembic import op

revision = "0040"
down_revision = "0039"


def upgrade() -> None:
    op.execute("""CREATE TABLE app_failures (
        id uuid PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(), app varchar NOT NULL, kind varchar NOT NULL,
        name varchar NOT NULL, cause varchar NOT NULL, reference uuid NOT NULL)""")
    op.execute("CREATE INDEX ON app_failures (app, created_at)")
    op.execute("CREATE INDEX ON app_failures (created_at)")
    op.execute("CALL share('app_failures', 'SELECT, INSERT')")
