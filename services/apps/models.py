"""The apps, and where they are installed. `marketplace` writes these, and billing and the trail also read them."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from services.base.ids import new_id
from services.db.tables import UUIDS, Record, column, created, indexed, timestamp


class Review(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    # Made by `tradehall app dev` for its publisher's sandbox, and never reviewed.
    BUILD = "build"


class Publisher(SQLModel, table=True):
    __tablename__ = "publishers"

    id: UUID = Field(default_factory=new_id, primary_key=True)
    person_id: UUID = Field(foreign_key="people.id", unique=True)
    name: str
    website: str = ""
    support_email: str = ""
    sandbox_id: UUID | None = None
    created_at: datetime = created()


class App(SQLModel, table=True):
    __tablename__ = "apps"

    slug: str = Field(primary_key=True)
    publisher_id: UUID = Field(foreign_key="publishers.id", index=True)
    # The highest approved version, which the catalogue shows.
    listed_version_id: UUID | None = None
    # The app's own secrets are derived from this, so replacing it replaces them.
    secret_salt: UUID = Field(default_factory=new_id)
    # As they were derived, so that they outlive the secret key.
    sealed_secrets: str | None = None
    suspended_reason: str | None = None
    # Workspaces that uninstalled a version without `tenancy` after giving it data, which its server may still hold.
    holds_data_of: list[UUID] = column(UUIDS, default_factory=list, sa_column_kwargs={"server_default": "{}"})
    created_at: datetime = created()


class AppVersion(SQLModel, table=True):
    """Frozen by its grants, but for the review. JSON is kept as text, since jsonb would reorder a form's fields."""

    __tablename__ = "app_versions"
    __table_args__ = (UniqueConstraint("app", "version"), Index(None, "review", "created_at"))

    id: UUID = Field(default_factory=new_id, primary_key=True)
    app: str = Field(foreign_key="apps.slug")
    version: str
    manifest: str
    tools: str
    protocol: str
    # Kept out of `manifest`, where the release before would refuse a key that it does not know.
    tenancy: str | None = None
    tenancy_check: str | None = None
    category: str
    search_text: str
    created_at: datetime = created()
    review: str = Review.PENDING
    review_note: str = ""
    reviewed_by: str | None = None
    reviewed_at: datetime | None = timestamp(default=None)


class AppToolName(SQLModel, table=True):
    """The app `a-b` with the tool `c`, and the app `a` with the tool `b_c`, would both be `a_b_c`."""

    __tablename__ = "app_tool_names"

    name: str = Field(primary_key=True)
    app: str = Field(foreign_key="apps.slug")


class Installation(Record, table=True):
    __tablename__ = "installations"
    # The last two find an app's installations in every workspace, to suspend, count or list them.
    __table_args__ = (indexed("app", unique=True), Index(None, "app"), Index("installations_by_app_idx", "app", "id"))

    app: str = Field(foreign_key="apps.slug")
    version_id: UUID = Field(foreign_key="app_versions.id")
    previous_version_id: UUID | None = Field(default=None, foreign_key="app_versions.id")
    # After a roll back, no newer version is taken until someone asks for it.
    pinned: bool = False
    sealed_settings: str
    installed_by: UUID
    background_connection_id: UUID | None = None
    background_given_by: UUID | None = None
    # A token names this moment, so one from before a withdrawal stays dead when access is given again.
    background_since: datetime | None = timestamp(default=None)
