from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from services.base.ids import new_id
from services.db.tables import (
    TEXTS,
    InWorkspace,
    Record,
    across_workspaces,
    column,
    created,
    indexed,
    refers,
    timestamp,
)


class Workspace(SQLModel, table=True):
    """Only what every call needs: it is read along with the credential."""

    __tablename__ = "workspaces"

    id: UUID = Field(default_factory=new_id, primary_key=True)
    slug: str = Field(unique=True)
    name: str
    country: str
    currency: str
    timezone: str
    # The zone whose days agents' limits keep to, if the one above has changed since they began counting.
    limits_timezone: str | None = None
    tax_registered: bool = True
    # Raised whenever the workspace's app tools change, so workers know when their copy is stale.
    tools_version: int = 0
    # Events that something subscribes to. No other event is put in the outbox.
    event_topics: list[str] = column(TEXTS, default_factory=list)
    agents_paused: bool = False
    # Tools that an agent may use only with a person's approval.
    held_tools: list[str] = column(TEXTS, default_factory=list)
    # Members must have two-step sign-in on to open its pages.
    requires_two_step: bool = Field(default=False, sa_column_kwargs={"server_default": "false"})
    suspended_at: datetime | None = timestamp(default=None)
    created_at: datetime = created()


class Person(SQLModel, table=True):
    __tablename__ = "people"

    id: UUID = Field(default_factory=new_id, primary_key=True)
    email: str = Field(unique=True)
    name: str = ""
    is_operator: bool = False
    created_at: datetime = created()


class Role(InWorkspace, table=True):
    __tablename__ = "roles"

    name: str = Field(primary_key=True)
    description: str = ""
    permissions: list[str] = column(TEXTS, default_factory=list)
    created_at: datetime = created()


class Membership(InWorkspace, table=True):
    __tablename__ = "memberships"
    __table_args__ = (refers("role", "roles", "name"), Index(None, "person_id"))

    person_id: UUID = Field(primary_key=True, foreign_key="people.id")
    role: str
    created_at: datetime = created()
    # The row stays, so that the trail can still name someone who has left.
    removed_at: datetime | None = timestamp(default=None)
    # As they were on leaving, set by a trigger. To name a person in a workspace, read the view `known_people`.
    last_email: str | None = None
    last_name: str | None = None
    # Set while this is an app with background access: see `app_identity.py`.
    app_permissions: list[str] | None = column(TEXTS, default=None)


class LostPermission(InWorkspace, table=True):
    """When a member last ceased to hold a permission."""

    __tablename__ = "lost_permissions"

    person_id: UUID = Field(primary_key=True)
    permission: str = Field(primary_key=True)
    at: datetime = timestamp()


class Connection(Record, table=True):
    """One agent, script or app that acts as a member, and how far it may go."""

    __tablename__ = "connections"
    __table_args__ = (
        refers("person_id", "memberships", "person_id"),
        indexed("person_id", "id"),
        indexed("id", where="revoked_at IS NULL", name="connections_unrevoked_idx"),
    )

    person_id: UUID
    channel: str
    name: str
    client_id: str | None = None
    read_only: bool = False
    # None narrows nothing.
    modules: list[str] | None = column(TEXTS, default=None)
    # What its list of tools holds besides the everyday ones. This allows nothing.
    toolsets: list[str] | None = column(TEXTS, default=None)
    # A `ViewUse`.
    views: str | None = None
    expires_at: datetime | None = timestamp(default=None)
    revoked_at: datetime | None = timestamp(default=None)


class Token(InWorkspace, table=True):
    __tablename__ = "tokens"
    __table_args__ = (
        refers("connection_id", "connections", ondelete="CASCADE"),
        indexed("connection_id"),
        across_workspaces("expires_at", where="expires_at IS NOT NULL"),
    )

    hash: bytes = Field(primary_key=True)
    connection_id: UUID
    expires_at: datetime | None = timestamp(default=None)


class Invitation(Record, table=True):
    """It belongs to an address, not to a link: only someone signed in with that address can accept it."""

    __tablename__ = "invitations"
    __table_args__ = (
        refers("invited_by", "memberships", "person_id"),
        indexed("email", where="closed_at IS NULL", unique=True),
        # A person's invitations are looked up across workspaces.
        Index(None, "email", postgresql_where=text("closed_at IS NULL")),
        across_workspaces("email", "id"),
        across_workspaces("expires_at"),
    )

    email: str
    role: str
    invited_by: UUID
    expires_at: datetime = timestamp()
    # Accepted, declined, withdrawn or sent anew.
    closed_at: datetime | None = timestamp(default=None)
