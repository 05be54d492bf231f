from datetime import datetime
from uuid import UUID

from sqlalchemy import UniqueConstraint
from sqlmodel import Field, SQLModel

from services.base.ids import new_id
from services.db.tables import Record, across_workspaces, created, indexed, refers, timestamp


class ClientSecret(SQLModel, table=True):
    """It belongs to one client at one token address, so a later version cannot have it sent anywhere else."""

    __tablename__ = "app_client_secrets"
    __table_args__ = (UniqueConstraint("app", "token_url", "client_id"),)

    id: UUID = Field(default_factory=new_id, primary_key=True)
    app: str = Field(foreign_key="apps.slug")
    token_url: str
    client_id: str
    sealed_secret: str
    stored_at: datetime = created()


class SignIn(Record, table=True):
    """Someone has gone to the provider, and has not come back yet."""

    __tablename__ = "account_sign_ins"
    __table_args__ = (indexed("state_hash", unique=True), across_workspaces("expires_at"))

    installation_id: UUID
    person_id: UUID
    terms: bytes
    state_hash: bytes
    sealed_secrets: str
    expires_at: datetime = timestamp()


class ConnectedAccount(Record, table=True):
    __tablename__ = "connected_accounts"
    __table_args__ = (
        indexed("installation_id", unique=True),
        refers("installation_id", "installations", ondelete="CASCADE"),
    )

    # None while its tokens wait to be revoked.
    installation_id: UUID | None = None
    # A version that describes its provider.
    version_id: UUID
    terms: bytes
    connected_by: UUID
    sealed_tokens: str
    # Counts the refreshes. The sealed text cannot, because a change of secret key rewrites it.
    generation: int = 0
    # One worker may refresh until then.
    refreshing_until: datetime | None = timestamp(default=None)
    # After a refresh that failed without a lapse: when to try again, and what to tell callers meanwhile.
    retry_at: datetime | None = timestamp(default=None)
    problem: str | None = None
    lapsed_at: datetime | None = timestamp(default=None)
