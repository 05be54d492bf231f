from datetime import date, datetime
from uuid import UUID

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from services.base.ids import new_id
from services.db.tables import BIG, TEXTS, Record, across_workspaces, column, created, indexed, refers, timestamp


class PublisherToken(SQLModel, table=True):
    __tablename__ = "publisher_tokens"

    id: UUID = Field(default_factory=new_id, primary_key=True)
    publisher_id: UUID = Field(foreign_key="publishers.id", index=True)
    hash: bytes = Field(unique=True)
    name: str
    created_at: datetime = created()
    last_used_at: datetime | None = timestamp(default=None)


class SigningKey(SQLModel, table=True):
    __tablename__ = "app_signing_keys"

    id: UUID = Field(default_factory=new_id, primary_key=True)
    sealed: str
    retired_at: datetime | None = timestamp(default=None)


class AppView(SQLModel, table=True):
    """The HTML of a view, which versions name by its digest. Frozen by its grants."""

    __tablename__ = "app_views"

    sha256: str = Field(primary_key=True)
    html: str


class AppCount(SQLModel, table=True):
    """Calls and deliveries across all workspaces, for the app's developer. It says nothing of who made them."""

    __tablename__ = "app_counts"

    app: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    is_delivery: bool = Field(primary_key=True)
    # A tool's name, or an event's.
    name: str = Field(primary_key=True)
    outcome: str = Field(primary_key=True)
    within_ms: int = Field(primary_key=True)
    count: int = column(BIG)
    total_ms: float


class AppFailure(SQLModel, table=True):
    __tablename__ = "app_failures"
    __table_args__ = (Index(None, "app", "created_at"), Index(None, "created_at"))

    id: UUID = Field(primary_key=True)
    created_at: datetime = created()
    app: str
    kind: str
    # A tool's name, or an event's.
    name: str
    cause: str
    reference: UUID


class Webhook(Record, table=True):
    __tablename__ = "webhooks"

    url: str
    description: str = ""
    events: list[str] = column(TEXTS)
    sealed_secret: str
    enabled: bool = True


class Delivery(Record, table=True):
    """One event for one app or webhook. It holds ids alone, so it never needs erasing."""

    __tablename__ = "deliveries"
    __table_args__ = (
        refers("webhook_id", "webhooks", ondelete="CASCADE"),
        indexed("app", "id"),
        indexed("webhook_id", "id"),
        across_workspaces("created_at"),
    )

    webhook_id: UUID | None = None
    app: str | None = None
    # Not a foreign key, and the version is kept beside it: the last event follows the uninstalling.
    installation_id: UUID | None = None
    version_id: UUID | None = None
    event: str
    record_id: UUID
    # None for an upgrade that needed no consent.
    call_id: UUID | None
    # JSON of what its data holds besides ids.
    details: str | None = None
    status: str = "pending"
    attempts: int = 0
    # The one outbox job that may try next, so that a repeated job does not start a second chain of retries.
    job_id: UUID | None = None
    last_attempt_at: datetime | None = timestamp(default=None)
    next_attempt_at: datetime | None = timestamp(default=None)
    last_answer: str | None = None
