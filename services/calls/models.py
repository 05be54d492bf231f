from datetime import date, datetime
from typing import Any, cast
from uuid import UUID

from sqlalchemy.orm import defer
from sqlmodel import Field

from services.db.tables import TEXTS, Exact, InWorkspace, Record, across_workspaces, column, created, indexed, timestamp


class IdempotencyKey(InWorkspace, table=True):
    """The first result is not copied here: it is read from the trail, which holds no secret and can be erased."""

    __tablename__ = "idempotency_keys"
    __table_args__ = (across_workspaces("created_at"),)

    person_id: UUID = Field(primary_key=True)
    tool: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    fingerprint: bytes
    call_id: UUID
    created_at: datetime = created()


class AgentLimit(Record, table=True):
    """With neither a person nor a connection, it covers all of the workspace's agents together."""

    __tablename__ = "agent_limits"
    __table_args__ = (indexed("measure"),)

    person_id: UUID | None = None
    connection_id: UUID | None = None
    measure: str
    period: str
    amount: Exact


class AgentTally(InWorkspace, table=True):
    """What agents have done, by the workspace's day. It only ever grows."""

    __tablename__ = "agent_tallies"

    measure: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    person_id: UUID = Field(primary_key=True)
    # The nil id for an app that a person called from their browser.
    connection_id: UUID = Field(primary_key=True)
    amount: Exact


class KnownRate(InWorkspace, table=True):
    """The exchange rate that a person last stood behind. Limits count an agent's foreign amounts at no less."""

    __tablename__ = "known_rates"

    currency: str = Field(primary_key=True)
    rate: Exact


class HeldCall(Record, table=True):
    """A call that was rolled back to wait for a person. It has the id of that call's audit entry."""

    __tablename__ = "held_calls"
    __table_args__ = (
        indexed("status", "id"),
        indexed("person_id", "fingerprint"),
        indexed("decided_at", where="status = 'rejected' AND lifted_at IS NULL"),
        across_workspaces("expires_at", where="request IS NOT NULL"),
    )

    person_id: UUID
    connection_id: UUID | None
    app: str | None
    # What that app had been given for this call: in a chain of apps, less than its installation allows.
    app_grant: list[str] | None = column(TEXTS, default=None)
    # The hash of the key that was to pay for it.
    spend_key: bytes | None = None
    tool: str
    fingerprint: bytes
    # Whoever decides must hold all of these.
    permissions: list[str] = column(TEXTS)
    reasons: list[str] = column(TEXTS)
    # JSON of the arguments and answers, and of the effects. None once erased, and the first a month after it expires.
    request: str | None
    effects: str | None
    # The workspace's date when it was held. It runs as of this day, so that it writes the dates that were shown.
    day: date | None = None
    # Of the rows that it read and wrote. It runs only if they give this again. None for an app's tool.
    digest: bytes | None = None
    # JSON of those rows in words, and once it has run, of what it really wrote.
    proposal: str | None = None
    # JSON of what had changed, if that kept it from running.
    differences: str | None = None
    # Hashes that stand for its effects, by which a call with the same effect is known after a rejection.
    marks: list[str] | None = column(TEXTS, default=None)
    expires_at: datetime = timestamp()
    # The decision.
    status: str = "pending"
    decided_by: UUID | None = None
    decided_at: datetime | None = timestamp(default=None)
    note: str | None = None
    lifted_by: UUID | None = None
    lifted_at: datetime | None = timestamp(default=None)
    # What came of running it: "ok" or a refusal's code.
    outcome: str | None = None
    outcome_message: str | None = None
    # The part of that message which a person reads.
    outcome_sentence: str | None = None
    # For an app's tool, set before the call is sent.
    run_call_id: UUID | None = None


# For a query of many held calls. A long plan's request and proposal can each be megabytes.
WITHOUT_TEXTS = [defer(cast(Any, each), raiseload=True) for each in (HeldCall.request, HeldCall.proposal)]


class AgentDestination(InWorkspace, table=True):
    """A bank account or a link that a limited agent wrote, or a person's leave to put it on one record."""

    __tablename__ = "agent_destinations"

    digest: bytes = Field(primary_key=True)
    # The nil id where the row says only that an agent wrote it.
    record_id: UUID = Field(primary_key=True)
