"""Indexes for large workspaces, and what key rotation and clean-up need."""

from migrations.scripts import run_sql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    run_sql("0002", "*.sql")
