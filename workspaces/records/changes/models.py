from datetime import datetime
from uuid import UUID

from sqlalchemy import Index
from sqlmodel import Field

from services.db.tables import BIG, JSON, InWorkspace, column, timestamp

# How long a cursor lasts. Rows are kept a day longer, since a transaction may commit well after it wrote them.
KEPT_DAYS = 90


class RecordChange(InWorkspace, table=True):
    """One transaction made, changed or deleted one record. Only triggers write these."""

    __tablename__ = "record_changes"
    __table_args__ = (Index("record_changes_at_idx", "at"),)

    transaction_id: int = column(BIG, primary_key=True)
    record_id: UUID = Field(primary_key=True)
    at: datetime = timestamp()
    # The `Caller.author_id` of the call.
    author_id: UUID | None = None
    # Set by a deletion, after which no table says what the record was.
    deleted_type: str | None = None
    # By source, the external ids that the transaction took from the record.
    former_ids: dict[str, str] | None = column(JSON, default=None)
