from datetime import datetime

from sqlmodel import Field, SQLModel

from services.db.tables import created


class SecretKey(SQLModel, table=True):
    """The id of a secret key that stored values may be sealed with. The key itself is never here."""

    __tablename__ = "secret_keys"

    id: str = Field(primary_key=True)
    first_used_at: datetime = created()


class Backup(SQLModel, table=True):
    """When `tradehall backup` succeeded."""

    __tablename__ = "backups"

    taken_at: datetime = created(primary_key=True)
