from datetime import datetime
from uuid import UUID

from sqlmodel import Field, SQLModel

from services.db.tables import BIG, TEXTS, column, created, timestamp


class Login(SQLModel, table=True):
    """Exists once a person has shown that their address is theirs. Someone added by the operator has none at first."""

    __tablename__ = "logins"

    person_id: UUID = Field(primary_key=True, foreign_key="people.id")
    password_hash: str | None = None
    # Raised by each sign-in and new password. That voids sign-ins left half done, and restarts the count of guesses.
    generation: int = 0
    # Sealed under the installation's key.
    totp_secret: str | None = None
    # The time step of the last code accepted, since a code must work only once.
    totp_step: int = column(BIG, default=0)
    recovery_hashes: list[str] = column(TEXTS, default_factory=list)
    created_at: datetime = created()


class MailedLink(SQLModel, table=True):
    """Lets whoever reads an address's mail choose its password."""

    __tablename__ = "mailed_links"

    hash: bytes = Field(primary_key=True)
    email: str = Field(index=True)
    next_path: str
    expires_at: datetime = timestamp(index=True)


class OutsideIdentity(SQLModel, table=True):
    """Who a person is at an OpenID Connect provider."""

    __tablename__ = "outside_identities"

    issuer: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    person_id: UUID = Field(foreign_key="people.id", index=True)
    created_at: datetime = created()


class BrowserSession(SQLModel, table=True):
    """A signed-in browser. Its cookie is this id, signed, so a copy of the table signs nobody in."""

    __tablename__ = "browser_sessions"

    id: UUID = Field(primary_key=True)
    person_id: UUID = Field(foreign_key="people.id", index=True)
    user_agent: str
    ip_address: str
    created_at: datetime = created()
    last_seen_at: datetime = timestamp(index=True)
