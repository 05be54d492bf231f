"""What the app keeps. The books say what has been booked, so losing any of this doubles nothing."""

import datetime as dt
from typing import Literal

from pydantic import BaseModel


class Scan(BaseModel):
    """How far the search for changed orders has come."""

    # The shop and the first day. If either changes, the search starts again.
    scope: str
    since: dt.datetime
    whole_at: dt.datetime | None = None
    # Of a search that is under way.
    began_at: dt.datetime | None = None
    is_whole: bool = False
    offset: int = 0
    last_id: int = 0


class Queued(BaseModel):
    """An order that has something to book, by its id in the shop."""

    number: str
    terms: str = ""
    fingerprint: str = ""
    refunds: list[int] = []
    # If it is one of its refunds that waits, and not the order itself.
    at_refund: int | None = None
    waits_for: Literal["answer", "approval", "attention"] | None = None
    reason: str | None = None
    approval_id: str | None = None
    # A digest of the draft as it was last sent, so that a person's changes to it are kept unless the order changes.
    drafted: str | None = None


class Customer(BaseModel):
    """The contact that a customer's last order went to, by a digest of their account or their email address."""

    contact_id: str


class Done(BaseModel):
    """An order that has nothing to book while its fingerprint stays the same."""

    external_id: str = ""
    fingerprint: str = ""
    refunds: list[int] = []
    # The order's terms when a person took it over, and the refunds that they took over.
    skipped_terms: str | None = None
    skipped_refunds: list[int] = []

    @property
    def skipped(self) -> bool:
        return self.skipped_terms is not None
