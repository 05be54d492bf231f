"""Outside accounts that are connected to apps, and the client secrets of their providers."""

from alembic import op

revision = "0037"
down_revision = "0036"

_RECORD = "workspace_id uuid, id uuid, created_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (workspace_id, id)"


def upgrade() -> None:
    op.execute("""CREATE TABLE app_client_secrets (
        id uuid PRIMARY KEY, app varchar NOT NULL REFERENCES apps (slug), token_url varchar NOT NULL,
        client_id varchar NOT NULL, sealed_secret varchar NOT NULL, stored_at timestamptz NOT NULL DEFAULT now(),
        UNIQUE (app, token_url, client_id))""")
    op.execute("CALL share('app_client_secrets')")
    op.execute(f"""CREATE TABLE account_sign_ins (
        {_RECORD}, installation_id uuid NOT NULL, person_id uuid NOT NULL, terms bytea NOT NULL,
        state_hash bytea NOT NULL, sealed_secrets varchar NOT NULL, expires_at timestamptz NOT NULL)""")
    op.execute("CREATE UNIQUE INDEX ON account_sign_ins (workspace_id, state_hash)")
    op.execute("CREATE INDEX ON account_sign_ins (expires_at)")
    op.execute("CALL isolate('account_sign_ins')")
    op.execute(f"""CREATE TABLE connected_accounts (
        {_RECORD}, installation_id uuid, version_id uuid NOT NULL, terms bytea NOT NULL, connected_by uuid NOT NULL,
        sealed_tokens varchar NOT NULL, generation integer NOT NULL, refreshing_until timestamptz,
        retry_at timestamptz, problem varchar, lapsed_at timestamptz,
        FOREIGN KEY (workspace_id, installation_id) REFERENCES installations (workspace_id, id) ON DELETE CASCADE)""")
    op.execute("CREATE UNIQUE INDEX ON connected_accounts (workspace_id, installation_id)")
    op.execute("CALL isolate('connected_accounts')")
