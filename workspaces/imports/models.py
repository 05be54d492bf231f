from typing import Any
from uuid import UUID

from sqlmodel import Field

from services.db.tables import JSON, InWorkspace, Record, column, indexed


class Import(Record, table=True):
    """A file that was taken in. Its id is that of the call that did it."""

    __tablename__ = "imports"

    kind: str
    filename: str
    person_id: UUID
    added: int
    updated: int = Field(0, sa_column_kwargs={"server_default": "0"})
    undone: bool = False
    # For a statement: its account, and what the user had to say about the file, which is used for the next one.
    bank_account_id: UUID | None = None
    habits: dict[str, Any] | None = column(JSON, default=None)


class ImportedRecord(InWorkspace, table=True):
    """What an import made and has not taken back."""

    __tablename__ = "imported_records"
    __table_args__ = (indexed("record_id"), indexed("fingerprint", where="fingerprint IS NOT NULL"))

    import_id: UUID = Field(primary_key=True)
    position: int = Field(primary_key=True)
    record_id: UUID
    # A digest of its row, which is so known again after the record has been renamed, merged or archived.
    fingerprint: str | None
    # The calls that reverse it, unless its kind is reversed in bulk.
    undo: list[dict[str, Any]] | None = column(JSON)


class Upload(Record, table=True):
    """A file on its way through the import pages. It is kept for a day at most."""

    __tablename__ = "import_uploads"

    person_id: UUID
    kind: str
    filename: str
    content_base64: str | None
    options: dict[str, Any] = column(JSON)
    # Each preview, and the import itself, is a run. Only the latest may store its outcome.
    run: int = 0
    result: dict[str, Any] | None = column(JSON, default=None)
    refusal: dict[str, Any] | None = column(JSON, default=None)
