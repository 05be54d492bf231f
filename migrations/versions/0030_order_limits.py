"""Whoever has a limit on bills gets the same limit on the purchase orders that they send."""

from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    op.execute("""INSERT INTO agent_limits (workspace_id, id, person_id, connection_id, measure, period, amount)
        SELECT workspace_id, gen_random_uuid(), person_id, connection_id, 'ordered', period, amount
        FROM agent_limits WHERE measure = 'billed'""")
