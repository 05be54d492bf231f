import datetime as dt
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Column, Computed, Index, Text, Uuid, text
from sqlmodel import Field

from services.db.tables import Exact, InWorkspace, Record, indexed, refers, timestamp
from workspaces.documents.kinds import DocumentKind
from workspaces.documents.models import DocumentLine, NumberedHeader, line_constraints


class DealStatus(StrEnum):
    OPEN = "open"
    WON = "won"
    LOST = "lost"


class Stage(Record, table=True):
    __tablename__ = "deal_stages"

    name: str
    position: int
    probability: int
    # A stage that is removed stays for the deals that once passed through it.
    archived: bool = False


class Deal(Record, table=True):
    __tablename__ = "deals"
    __table_args__ = (
        Column("search_text", Text, Computed("fold(title)", persisted=True)),
        refers("contact_id", "contacts"),
        refers("stage_id", "deal_stages"),
        refers("owner_id", "memberships", "person_id"),
        indexed("status", "id"),
        indexed("status", "since"),
        indexed("stage_id", "status", "id"),
        indexed("contact_id", "id"),
        indexed("owner_id", "status", "id"),
        indexed("owner_id", "expected_close", where="status = 'open'"),
        Index(
            "deals_open_idx",
            *("workspace_id", "contact_id", "id"),
            postgresql_include=["status", "owner_id", "stage_id", "currency", "value", "search_text"],
            postgresql_where=text("status = 'open'"),
        ),
        Index(
            "deals_search_idx",
            "workspace_id",
            "search_text",
            postgresql_using="gin",
            postgresql_ops={"search_text": "gin_trgm_ops"},
        ),
    )
    __mapper_args__ = {"exclude_properties": ["search_text"]}  # noqa: RUF012

    title: str
    contact_id: UUID | None = None
    owner_id: UUID
    # A closed deal keeps the stage that it had reached.
    stage_id: UUID
    status: str = DealStatus.OPEN
    # The day that it entered its stage, or was won or lost.
    since: dt.date
    value: Exact
    currency: str
    expected_close: dt.date | None = None
    loss_reason: str | None = None
    last_step: int = 0


class DealStep(InWorkspace, table=True):
    """Where a deal stood, and what it was worth, from one day on."""

    __tablename__ = "deal_steps"
    __table_args__ = (
        refers("deal_id", "deals", ondelete="CASCADE"),
        refers("stage_id", "deal_stages"),
    )

    deal_id: UUID = Field(primary_key=True)
    step: int = Field(primary_key=True)
    date: dt.date
    stage_id: UUID
    status: str
    since: dt.date
    value: Exact
    currency: str
    loss_reason: str | None


class DealTotal(InWorkspace, table=True):
    """A part of the deals that are alike for the pipeline report. Only a trigger on the deals writes these."""

    __tablename__ = "deal_totals"

    # That they were won or lost in. Open deals have infinity, and they alone have a stage.
    month: dt.date = Field(primary_key=True)
    owner_id: UUID = Field(primary_key=True)
    part: UUID = Field(primary_key=True)
    status: str
    stage_id: UUID | None
    currency: str
    loss_reason: str | None
    count: int
    value: Exact


class DealChange(InWorkspace, table=True):
    """A part of what the steps of a day or a month did to the pipeline. Only triggers write these."""

    __tablename__ = "deal_changes"
    __table_args__ = (indexed("closed", where="span = 'day' AND status <> 'open'"),)

    span: str = Field(primary_key=True)
    start: dt.date = Field(primary_key=True)
    # The day or month that these deals were won or lost in. Open ones have infinity.
    closed: dt.date = Field(primary_key=True)
    owner_id: UUID = Field(primary_key=True)
    part: UUID = Field(primary_key=True)
    status: str
    stage_id: UUID | None
    currency: str
    loss_reason: str | None
    count: int
    value: Exact


class FollowUp(Record, table=True):
    """One that is about a deal has no contact of its own, so it goes wherever the deal goes. So does a note."""

    __tablename__ = "follow_ups"
    __table_args__ = (
        # Its own contact or its deal's. Triggers set it.
        Column("about_id", Uuid),
        refers("contact_id", "contacts"),
        refers("deal_id", "deals", ondelete="CASCADE"),
        refers("owner_id", "memberships", "person_id"),
        indexed("due_date", "id", where="done_at IS NULL"),
        indexed("owner_id", "due_date", "id", where="done_at IS NULL"),
        indexed("done_at", "id", where="done_at IS NOT NULL"),
        indexed("contact_id"),
        indexed("deal_id"),
        indexed("about_id", "due_date", "id", where="done_at IS NULL"),
        indexed("about_id", "done_at", "id"),
    )
    __mapper_args__ = {"exclude_properties": ["about_id"]}  # noqa: RUF012

    title: str
    contact_id: UUID | None = None
    deal_id: UUID | None = None
    owner_id: UUID
    due_date: dt.date
    times_snoozed: int = 0
    done_at: dt.datetime | None = timestamp(default=None)
    outcome: str | None = None


class Quote(NumberedHeader, table=True):
    """Its exchange rate is only for converting items' prices. An invoice takes the rate of its own day."""

    __tablename__ = "quotes"
    __table_args__ = (
        refers("contact_id", "contacts"),
        refers("deal_id", "deals"),
        indexed("sequence", unique=True),
        indexed("status", "sequence"),
        indexed("number"),
        indexed("reference", where="reference IS NOT NULL"),
        indexed("contact_id", "sequence"),
        indexed("deal_id", where="deal_id IS NOT NULL"),
        indexed("deleted_draft_id", where="deleted_draft_id IS NOT NULL"),
    )

    sequence: int
    contact_id: UUID
    deal_id: UUID | None = None
    quote_date: dt.date
    valid_until: dt.date
    decline_reason: str | None = None
    # Its invoice, if that was deleted before lines had origins. An undo can still bring that draft back.
    deleted_draft_id: UUID | None = None

    @property
    def label(self) -> str:
        return f"quote {self.number}"


class QuoteLine(DocumentLine, table=True):
    __tablename__ = "quote_lines"
    __table_args__ = (*line_constraints("quote_id", "quotes"), indexed("item_id", where="item_id IS NOT NULL"))

    quote_id: UUID = Field(primary_key=True)


QUOTE_KIND = DocumentKind("quote", Quote, QuoteLine, "quote_id")


class QuoteLink(Record, table=True):
    __tablename__ = "quote_links"
    __table_args__ = (
        refers("quote_id", "quotes"),
        refers("contact_id", "contacts"),
        indexed("quote_id", unique=True),
        indexed("token_hash", unique=True),
        indexed("contact_id"),
    )

    quote_id: UUID
    # Whom it was made for. It does not follow a quote that is readdressed.
    contact_id: UUID
    # Who last sent or shared the quote.
    person_id: UUID
    token_hash: bytes
    sealed_token: str | None = None
    opened_at: dt.datetime | None = timestamp(default=None)
    answered_at: dt.datetime | None = timestamp(default=None)


class KeptQuoteTotal(InWorkspace, table=True):
    """A part of the sum of quotes that are alike. A trigger writes these."""

    __tablename__ = "quote_totals"

    status: str = Field(primary_key=True)
    # Infinity, unless they are sent.
    expires_after: dt.date = Field(primary_key=True)
    currency: str = Field(primary_key=True)
    part: UUID = Field(primary_key=True)
    count: int
    total: Exact
