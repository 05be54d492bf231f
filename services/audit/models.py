from datetime import date, datetime
from uuid import UUID

from sqlmodel import Field, SQLModel

from services.db.tables import BIG, InWorkspace, column, indexed, timestamp


class AuditEntry(InWorkspace, table=True):
    """One call. It holds no business data, so it never needs erasing."""

    __tablename__ = "audit_entries"
    __table_args__ = (
        indexed("person_id", "id"),
        indexed("connection_id", "id"),
        indexed("tool", "id", "person_id", "connection_id", name="audit_entries_tool_idx"),
        indexed(
            "id",
            "outcome",
            "tool",
            "person_id",
            "connection_id",
            where="outcome <> 'ok'",
            name="audit_entries_refused_idx",
        ),
        indexed("parent_id", where="parent_id IS NOT NULL"),
    )

    id: UUID = Field(primary_key=True)
    at: datetime = timestamp()
    person_id: UUID
    channel: str
    connection_id: UUID | None
    # The app that made this call, when one called back.
    via_app: str | None
    parent_id: UUID | None
    tool: str
    # The app that this tool belongs to.
    app: str | None
    outcome: str
    # A repeat that was answered from its idempotency key did nothing again.
    replayed: bool
    duration_ms: float
    millicredits: int = column(BIG)
    # Of the salted details, which it outlives.
    digest: bytes


class AuditDetail(InWorkspace, table=True):
    """What a call said and did. Text, not jsonb, so that the hashed bytes are the stored bytes."""

    __tablename__ = "audit_details"
    __table_args__ = (indexed("id", where="effects <> '[]'"),)

    id: UUID = Field(primary_key=True)
    salt: bytes
    arguments: str
    result: str
    effects: str
    undo: str


class AuditLink(InWorkspace, table=True):
    """Which calls changed a record."""

    __tablename__ = "audit_links"

    record_id: UUID = Field(primary_key=True)
    call_id: UUID = Field(primary_key=True)
    event: str = Field(primary_key=True)


class AuditBacklog(InWorkspace, table=True):
    """Entries not yet counted and sealed. A queue, because calls commit in no fixed order."""

    __tablename__ = "audit_backlog"

    id: UUID = Field(primary_key=True)


class AuditSeal(InWorkspace, table=True):
    """An entry's place in its workspace's hash chain."""

    __tablename__ = "audit_seals"

    seq: int = column(BIG, primary_key=True)
    call_id: UUID
    hash: bytes


class AuditCheckpoint(InWorkspace, table=True):
    """The signed head of the chain, as it last stood on each day."""

    __tablename__ = "audit_checkpoints"

    day: date = Field(primary_key=True)
    signed: str


class AuditKey(SQLModel, table=True):
    """A key for signing checkpoints and exports. The last signs, and the others keep only their public half."""

    __tablename__ = "audit_keys"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    sealed_private: str
