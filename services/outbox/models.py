from datetime import datetime
from typing import Any

from services.db.tables import JSON, Record, across_workspaces, column, created, timestamp


class OutboxJob(Record, table=True):
    """Deleted once done. One that has used up its attempts stays, for the operator."""

    __tablename__ = "outbox"
    __table_args__ = (
        across_workspaces("run_after", where="failed_at IS NULL"),
        across_workspaces("failed_at", where="failed_at IS NOT NULL"),
    )

    kind: str
    payload: dict[str, Any] = column(JSON)
    # The W3C headers of the trace that caused it.
    trace: dict[str, str] | None = column(JSON, default=None)
    run_after: datetime = created()
    attempts: int = 0
    last_error: str | None = None
    failed_at: datetime | None = timestamp(default=None)
