"""Apps' meters and their monthly caps, free trials, and developers' refunds."""

from alembic import op

revision = "0034"
down_revision = "0033"

_TABLES = {
    "usage_caps": (
        """app varchar, millicredits bigint NOT NULL, mailed_stage integer NOT NULL, mailed_for varchar NOT NULL,
        PRIMARY KEY (workspace_id, app), CONSTRAINT usage_caps_amount CHECK (millicredits >= 0)""",
        "SELECT, INSERT, UPDATE",
    ),
    "usage_reports": (
        """app varchar, key_hash bytea, id uuid NOT NULL, month date NOT NULL, meter varchar NOT NULL,
        free boolean NOT NULL, quantity numeric NOT NULL, millicredits bigint NOT NULL, cap bigint NOT NULL,
        used_after bigint NOT NULL, PRIMARY KEY (workspace_id, app, key_hash)""",
        "SELECT, INSERT",
    ),
    "meter_months": (
        """month date, app varchar, meter varchar, free boolean, label varchar NOT NULL, quantity numeric NOT NULL,
        millicredits bigint NOT NULL, PRIMARY KEY (workspace_id, month, app, meter, free)""",
        "SELECT, INSERT, UPDATE",
    ),
    "app_trials": (
        """app varchar, ends_at timestamptz NOT NULL, remind_at timestamptz, PRIMARY KEY (workspace_id, app)""",
        "SELECT, INSERT, UPDATE",
    ),
    "credit_refunds": (
        """id uuid, at timestamptz NOT NULL, day date NOT NULL, charge_id uuid NOT NULL, key_hash bytea NOT NULL,
        millicredits bigint NOT NULL, earned bigint NOT NULL, reason varchar NOT NULL, PRIMARY KEY (workspace_id, id),
        CONSTRAINT credit_refunds_positive CHECK (millicredits > 0),
        FOREIGN KEY (workspace_id, charge_id) REFERENCES credit_charges (workspace_id, id)""",
        "SELECT, INSERT",
    ),
}


def upgrade() -> None:
    for table, (columns, grants) in _TABLES.items():
        op.execute(f"CREATE TABLE {table} (workspace_id uuid, {columns})")
        op.execute(f"CALL isolate('{table}', '{grants}')")
    op.execute("CREATE INDEX ON app_trials (remind_at) WHERE remind_at IS NOT NULL")
    op.execute("CREATE UNIQUE INDEX ON credit_refunds (workspace_id, charge_id, key_hash)")
    op.execute("CREATE INDEX ON credit_refunds (workspace_id, day)")
    op.execute("ALTER TABLE credit_charges ADD quantity numeric")
    op.execute("CREATE INDEX ON credit_charges (app, id) WHERE app IS NOT NULL")
