"""Apps' jobs and schedules."""

from alembic import op

revision = "0031"
down_revision = "0030"

_RECORD = "workspace_id uuid, id uuid, created_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (workspace_id, id)"
_INDEXES = [
    "UNIQUE INDEX ON app_runs (workspace_id, installation_id, tool) WHERE ended_at IS NULL",
    "INDEX ON app_runs (workspace_id, installation_id, tool, id)",
    "INDEX ON app_runs (workspace_id, app, id)",
    "INDEX ON app_runs (workspace_id, call_id)",
    "INDEX ON app_runs (app, id)",
    "INDEX ON app_runs (deadline) WHERE ended_at IS NULL",
    "INDEX ON app_runs (ended_at)",
    "UNIQUE INDEX ON app_schedules (workspace_id, installation_id, key)",
    "INDEX ON app_schedules (app, id)",
    "INDEX ON app_schedules (next_at) WHERE NOT paused",
]


def upgrade() -> None:
    op.execute(f"""CREATE TABLE app_runs ({_RECORD},
        app varchar NOT NULL, installation_id uuid NOT NULL, version varchar NOT NULL, tool varchar NOT NULL,
        title varchar NOT NULL, schedule varchar, origin varchar NOT NULL, person_id uuid, via_app varchar,
        permission varchar, call_id uuid, status varchar NOT NULL, done float, total float, message varchar NOT NULL,
        reason varchar NOT NULL, cause varchar, cancelled_by uuid, failures integer, started_at timestamptz,
        answered_at timestamptz, deadline timestamptz NOT NULL, ended_at timestamptz, connection_id uuid,
        developer_told boolean NOT NULL)""")
    op.execute(f"""CREATE TABLE app_schedules ({_RECORD},
        app varchar NOT NULL, installation_id uuid NOT NULL, key varchar NOT NULL, timing varchar NOT NULL,
        next_at timestamptz NOT NULL, paused boolean NOT NULL,
        FOREIGN KEY (workspace_id, installation_id) REFERENCES installations (workspace_id, id) ON DELETE CASCADE)""")
    for index in _INDEXES:
        op.execute(f"CREATE {index}")
    op.execute("CALL isolate('app_runs')")
    op.execute("CALL isolate('app_schedules')")
