from datetime import datetime
from enum import StrEnum
from uuid import UUID

from services.db.tables import Record, across_workspaces, indexed, refers, timestamp

UNDER_WAY = "ended_at IS NULL"


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    # The app works, and cannot go on until someone in the workspace has acted.
    NEEDS_ATTENTION = "needs_attention"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


class Origin(StrEnum):
    CALL = "call"
    SCHEDULE = "schedule"
    # "Run now", in the workspace or in the developer portal.
    MEMBER = "member"
    DEVELOPER = "developer"


class Cause(StrEnum):
    """Whose doing it is that a run did not succeed. It is all that the app's developer is told."""

    APP = "app"
    WORKSPACE = "workspace"
    DEVELOPER = "developer"
    SERVICE = "service"


class AppRun(Record, table=True):
    __tablename__ = "app_runs"
    __table_args__ = (
        # So runs of one tool never overlap, whoever starts them.
        indexed("installation_id", "tool", where=UNDER_WAY, unique=True),
        indexed("installation_id", "tool", "id"),
        indexed("app", "id"),
        indexed("call_id"),
        across_workspaces("app", "id"),
        across_workspaces("deadline", where=UNDER_WAY),
        across_workspaces("ended_at"),
    )

    app: str
    # Not a foreign key, since the history outlasts an uninstalling.
    installation_id: UUID
    version: str
    # The server's own name for it.
    tool: str
    title: str
    schedule: str | None = None
    origin: str
    # Whom the call was for, through which app, and the permission that it needed. A schedule's own run has none.
    person_id: UUID | None = None
    via_app: str | None = None
    permission: str | None = None
    # Its token works through this, if it is set, and otherwise as that person.
    connection_id: UUID | None = None
    call_id: UUID | None = None
    status: str
    done: float | None = None
    total: float | None = None
    # The app's own words.
    message: str = ""
    # Ours, which may quote the app.
    reason: str = ""
    cause: str | None = None
    cancelled_by: UUID | None = None
    # Failures in a row, up to and including this run. None if the run neither adds to a streak nor ends one.
    failures: int | None = None
    started_at: datetime | None = timestamp(default=None)
    answered_at: datetime | None = timestamp(default=None)
    deadline: datetime = timestamp()
    # Set if the app has promised to report again by then. A job that does not has died.
    heartbeat_due_at: datetime | None = timestamp(default=None)
    ended_at: datetime | None = timestamp(default=None)
    developer_told: bool = False


class AppSchedule(Record, table=True):
    """When one of an installed app's schedules is next due. What it calls is read from the manifest."""

    __tablename__ = "app_schedules"
    __table_args__ = (
        refers("installation_id", "installations", ondelete="CASCADE"),
        indexed("installation_id", "key", unique=True),
        across_workspaces("app", "id"),
        across_workspaces("next_at", where="NOT paused"),
    )

    app: str
    installation_id: UUID
    key: str
    # The manifest's `every` and `at`, as they were when `next_at` was worked out.
    timing: str
    next_at: datetime = timestamp()
    paused: bool = False
