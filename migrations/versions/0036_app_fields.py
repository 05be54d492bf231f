"""Apps keep values on records, and a note says which app wrote it."""

from alembic import op

revision = "0036"
down_revision = "0035"


def upgrade() -> None:
    op.execute("""CREATE TABLE app_fields (
        workspace_id uuid NOT NULL,
        id uuid NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        record_type varchar NOT NULL,
        key varchar NOT NULL,
        label varchar NOT NULL,
        type varchar NOT NULL,
        choices text[] NOT NULL,
        former_choices text[] NOT NULL,
        app varchar NOT NULL,
        app_name varchar NOT NULL,
        retired_at timestamptz,
        PRIMARY KEY (workspace_id, id),
        CONSTRAINT app_fields_well_formed CHECK (
            app ~ '^[a-z0-9][a-z0-9-]{0,39}$' AND key ~ '^[a-z][a-z0-9_]{0,39}$'
            AND type IN ('text', 'number', 'money', 'date', 'choice', 'yes_no', 'url')
        ))""")
    op.execute("""CREATE UNIQUE INDEX app_fields_workspace_id_record_type_app_key_idx
        ON app_fields (workspace_id, record_type, app, key) WHERE retired_at IS NULL""")
    op.execute("CREATE INDEX app_fields_retired_at_idx ON app_fields (retired_at) WHERE retired_at IS NOT NULL")
    op.execute("CALL isolate('app_fields')")
    op.execute("""CREATE TABLE app_values (
        workspace_id uuid NOT NULL,
        id uuid NOT NULL,
        field_id uuid NOT NULL,
        value jsonb NOT NULL,
        PRIMARY KEY (workspace_id, id, field_id),
        FOREIGN KEY (workspace_id, field_id) REFERENCES app_fields (workspace_id, id))""")
    op.execute("CREATE INDEX app_values_workspace_id_field_id_idx ON app_values (workspace_id, field_id)")
    op.execute("CALL isolate('app_values')")
    op.execute("ALTER TABLE notes ADD COLUMN app_name varchar")
