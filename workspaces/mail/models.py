from datetime import datetime
from typing import Any
from uuid import UUID

from sqlmodel import Field

from services.db.tables import JSON, InWorkspace, Record, column, indexed, refers, timestamp


class OutgoingMail(Record, table=True):
    """One message to a customer, a supplier or someone who is invited."""

    __tablename__ = "mails"
    __table_args__ = (
        refers("contact_id", "contacts"),
        indexed("record_id", "id"),
        indexed("contact_id", "failed_at"),
        indexed("contact_id", "id"),
        indexed("failed_at", where="failed_at IS NOT NULL"),
        indexed("created_at", where="text IS NOT NULL"),
    )

    kind: str
    # What the mail is about: an invoice, a quote, a purchase order, an invitation or, for a statement, the contact.
    record_id: UUID
    contact_id: UUID | None
    # Who sent it, and is told if it fails.
    person_id: UUID | None
    # The record's page, and what a member needs in order to see this mail.
    path: str
    permission: str
    subject: str
    sender_name: str
    reply_to: str | None
    # These three are as they were when Send was pressed. They are emptied once no recipient is waiting.
    text: str | None
    document: dict[str, Any] | None = column(JSON, default=None)
    logo_base64: str | None = None
    # The `filename`, `size` and `sha256` of each file that goes with it.
    files: list[dict[str, Any]] | None = column(JSON, default=None)
    # When it last failed for a recipient. A mail that was withdrawn, or had no mail server to go to, has not failed.
    failed_at: datetime | None = timestamp(default=None)
    dismissed_at: datetime | None = timestamp(default=None)


class MailRecipient(InWorkspace, table=True):
    __tablename__ = "mail_recipients"
    __table_args__ = (refers("mail_id", "mails", ondelete="CASCADE"),)

    mail_id: UUID = Field(primary_key=True)
    position: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    address: str
    # queued, sent or failed.
    status: str
    reason: str | None = None
    is_copy: bool = Field(False, sa_column_kwargs={"server_default": "false"})


class MailFile(InWorkspace, table=True):
    """One of a mail's `files` as it was when Send was pressed. It is deleted once no recipient is waiting."""

    __tablename__ = "mail_files"
    __table_args__ = (refers("mail_id", "mails", ondelete="CASCADE"),)

    mail_id: UUID = Field(primary_key=True)
    position: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    media_type: str
    content: bytes


class MailTemplate(InWorkspace, table=True):
    """A workspace's own wording for one kind of mail."""

    __tablename__ = "mail_templates"

    type: str = Field(primary_key=True)
    subject: str
    message: str
