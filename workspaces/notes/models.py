from uuid import UUID

from sqlalchemy import Column, Uuid

from services.db.tables import Record, indexed, refers


class Note(Record, table=True):
    __tablename__ = "notes"
    __table_args__ = (
        Column("about_id", Uuid),
        refers("contact_id", "contacts"),
        refers("deal_id", "deals", ondelete="CASCADE"),
        refers("author_id", "memberships", "person_id"),
        indexed("contact_id"),
        indexed("deal_id"),
        indexed("record_id", where="record_id IS NOT NULL"),
        indexed("about_id", "created_at"),
    )
    __mapper_args__ = {"exclude_properties": ["about_id"]}  # noqa: RUF012

    text: str
    contact_id: UUID | None = None
    deal_id: UUID | None = None
    # Set for a note on anything but a contact or a deal. `contact_id` then says whose record it was.
    # No foreign key: it is one of several tables', and a deleted draft that is brought back finds its notes again.
    record_id: UUID | None = None
    author_id: UUID
    # Set if an app wrote it. The name is kept, since the note outlasts the installation and travels in archives.
    app_name: str | None = None
