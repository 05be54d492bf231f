"""Sales orders, their deliveries and their returns."""

from migrations.scripts import run_sql

revision = "0044"
down_revision = "0043"


def upgrade() -> None:
    run_sql("0044", "*.sql")
