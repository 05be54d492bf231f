from datetime import datetime
from typing import Any
from uuid import UUID

from sqlmodel import Field, SQLModel

from services.db.tables import JSON, TEXTS, InWorkspace, across_workspaces, column, indexed, refers, timestamp


class OAuthClient(SQLModel, table=True):
    """A program that registered itself, or our copy of the metadata document whose URL is its id."""

    __tablename__ = "oauth_clients"

    id: str = Field(primary_key=True)
    name: str
    redirect_uris: list[str] = column(TEXTS)
    auth_methods: list[str] = column(TEXTS)
    secret_hash: bytes | None = None
    jwks_uri: str | None = None
    jwks: dict[str, Any] | None = column(JSON, default=None)
    keys_fetched_at: datetime | None = timestamp(default=None)
    # When its document must be read again. None for a client that registered.
    fresh_until: datetime | None = timestamp(default=None)
    expires_at: datetime = timestamp(index=True)


class OAuthAssertion(SQLModel, table=True):
    """A signed assertion that a client has used, and so may not use again."""

    __tablename__ = "oauth_assertions"

    hash: bytes = Field(primary_key=True)
    expires_at: datetime = timestamp(index=True)


class OAuthGrant(InWorkspace, table=True):
    """How a connection was consented to. The code outlives its use, so that a replay is recognised."""

    __tablename__ = "oauth_grants"
    __table_args__ = (refers("connection_id", "connections", ondelete="CASCADE"), indexed("code_hash", unique=True))

    connection_id: UUID = Field(primary_key=True)
    site: str
    code_hash: bytes
    code_challenge: str
    # As the request gave it. None if it relied on the client's only one.
    redirect_uri: str | None
    redeemed: bool = False


class RefreshToken(InWorkspace, table=True):
    __tablename__ = "refresh_tokens"
    __table_args__ = (
        refers("connection_id", "connections", ondelete="CASCADE"),
        indexed("connection_id"),
        across_workspaces("expires_at"),
    )

    hash: bytes = Field(primary_key=True)
    connection_id: UUID
    expires_at: datetime = timestamp()
    # When its successor was sent to the client.
    used_at: datetime | None = timestamp(default=None)


class ClientPolicy(InWorkspace, table=True):
    """What may connect to a workspace. Without a row, anything may."""

    __tablename__ = "client_policies"

    # None allows every site.
    sites: list[str] | None = column(TEXTS, default=None)
    personal_tokens: bool = True
