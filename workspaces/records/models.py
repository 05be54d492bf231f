"""What every record has besides its own columns.

These tables have no foreign key to the record: it is in one of several tables, and a deleted draft that is brought back
finds its tags again.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import CheckConstraint
from sqlmodel import Field

from services.db.tables import (
    BIG,
    JSON,
    TEXTS,
    InWorkspace,
    Record,
    across_workspaces,
    column,
    indexed,
    refers,
    timestamp,
)

KEY_PATTERN = "^[a-z][a-z0-9_]{0,39}$"


class FieldDefinition(Record):
    record_type: str
    # It has no dot, which leaves `{slug}.{key}` free for apps.
    key: str
    label: str
    type: str
    choices: list[str] = column(TEXTS, default_factory=list)
    # No longer offered, but some records still had them when they were taken off the list.
    former_choices: list[str] = column(TEXTS, default_factory=list)


class CustomField(FieldDefinition, table=True):
    __tablename__ = "custom_fields"
    __table_args__ = (
        indexed("record_type", "key", unique=True),
        # A key is written into queries, and an archive could bring any text.
        CheckConstraint(
            f"key ~ '{KEY_PATTERN}' AND type IN ('text', 'number', 'money', 'date', 'choice', 'yes_no')",
            name="well_formed",
        ),
    )

    archived: bool = False


class AppField(FieldDefinition, table=True):
    """A copy of what the installed version declares, since it outlasts the installation and travels in archives."""

    __tablename__ = "app_fields"
    __table_args__ = (
        indexed("record_type", "app", "key", unique=True, where="retired_at IS NULL"),
        across_workspaces("retired_at", where="retired_at IS NOT NULL"),
        CheckConstraint(
            f"app ~ '^[a-z0-9][a-z0-9-]{{0,39}}$' AND key ~ '{KEY_PATTERN}' "
            "AND type IN ('text', 'number', 'money', 'date', 'choice', 'yes_no', 'url')",
            name="well_formed",
        ),
    )

    app: str
    app_name: str
    # When the app was uninstalled, or moved to a version without it. Its values are hidden from then on.
    retired_at: datetime | None = timestamp(default=None)


class AppValue(InWorkspace, table=True):
    __tablename__ = "app_values"
    __table_args__ = (refers("field_id", "app_fields"), indexed("field_id"))

    # The record's own.
    id: UUID = Field(primary_key=True)
    field_id: UUID = Field(primary_key=True)
    value: Any = column(JSON, nullable=False)


class RecordExtras(InWorkspace, table=True):
    __tablename__ = "record_extras"
    __table_args__ = (indexed("record_type", "id"),)

    # The record's own.
    id: UUID = Field(primary_key=True)
    record_type: str
    tags: list[str] = column(TEXTS)
    # By key. It keeps the values of archived fields too.
    custom: dict[str, Any] = column(JSON)


class ExternalId(InWorkspace, table=True):
    __tablename__ = "external_ids"
    __table_args__ = (indexed("record_type", "source", "external_id", unique=True, name="external_ids_taken_idx"),)

    record_id: UUID = Field(primary_key=True)
    # An app's slug, or "" for the workspace.
    source: str = Field(primary_key=True)
    record_type: str
    external_id: str


class RecordVersion(InWorkspace, table=True):
    """Only `touch_record` writes these. A record that has never changed has none, and is at version 1."""

    __tablename__ = "record_versions"

    record_id: UUID = Field(primary_key=True)
    version: int
    updated_at: datetime = timestamp()
    # For each field, the version that last changed it.
    changed: dict[str, int] = column(JSON)
    # The last to raise the version, so that a call raises it only once.
    transaction_id: int | None = column(BIG, default=None)
