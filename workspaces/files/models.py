from datetime import datetime
from uuid import UUID

from services.db.tables import TEXTS, Record, across_workspaces, column, indexed, timestamp


class Link(Record):
    """An address with a secret in it. Whoever holds it acts as the caller who made it, for one file."""

    token_hash: bytes
    # When the row is removed.
    expires_at: datetime = timestamp()
    call_id: UUID
    person_id: UUID
    channel: str
    connection_id: UUID | None
    app: str | None
    app_grant: list[str] | None = column(TEXTS, default=None)


class UploadedFile(Link, table=True):
    """Its id is the `file_id`. Its content is written once, so an approval is for the very file that was shown."""

    __tablename__ = "uploaded_files"
    __table_args__ = (indexed("token_hash", unique=True), indexed("person_id"), across_workspaces("expires_at"))

    filename: str
    size: int | None = None
    sha256: str | None = None
    content: bytes | None = None
    # A call has done its work with it, so it gives way when room is needed.
    used: bool = False


class DownloadLink(Link, table=True):
    """It holds no file. The file is made when the link is used, under its maker's permissions at that time."""

    __tablename__ = "download_links"
    __table_args__ = (indexed("token_hash", unique=True), across_workspaces("expires_at"))

    # The arguments of getDownloadLink, as JSON.
    wanted: str
