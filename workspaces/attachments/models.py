from uuid import UUID

from services.db.tables import Record, indexed, refers


class Attachment(Record, table=True):
    __tablename__ = "attachments"
    __table_args__ = (
        refers("contact_id", "contacts"),
        indexed("record_id"),
        indexed("sha256", "size"),
        indexed("contact_id", where="contact_id IS NOT NULL"),
    )

    # No foreign key: it is one of several tables', and a deleted draft that is brought back finds its files again.
    record_id: UUID
    kind: str
    # Whose record it was when the file was attached, so that an erasure finds it even once the record is gone.
    contact_id: UUID | None
    filename: str
    size: int
    sha256: str
    content: bytes
    # The agent or app that attached it. Empty for a person.
    added_through: str
