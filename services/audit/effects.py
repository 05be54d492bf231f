"""What a call did. Timelines, events, limits, previews and undo are all read from these."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any
from uuid import UUID


class Measure(StrEnum):
    """The kinds of effect that an owner can put a limit on."""

    INVOICED = "invoiced"
    CREDITED = "credited"
    BILLED = "billed"
    ORDERED = "ordered"
    RECEIVED = "received"
    PAID_OUT = "paid_out"
    WRITTEN_OFF = "written_off"
    JOURNALLED = "journalled"
    STOCK_ADJUSTED = "stock_adjusted"
    STOCK_MOVED = "stock_moved"
    MAIL_SENT = "mail_sent"
    PRICES_CHANGED = "prices_changed"
    BANK_DETAILS_CHANGED = "bank_details_changed"


@dataclass(frozen=True, slots=True)
class Foreign:
    """Money in another currency than the workspace's, at a rate that the caller could choose."""

    currency: str
    amount: Decimal
    # None if nothing is booked at a rate, as when goods are ordered.
    rate: Decimal | None


@dataclass(frozen=True, slots=True)
class Effect:
    # The kind of record, then what happened to it: "invoice.approved".
    event: str
    record_id: UUID
    # A sentence without its subject: "approved invoice INV-0007 for Acme, GBP 120.00".
    summary: str
    measure: Measure | None = None
    # Never negative. Money is in the workspace's currency, with tax; anything else is a count.
    amount: Decimal | None = None
    # The contact on the other side.
    party_id: UUID | None = None
    # Whatever else an approver agrees to, such as the new bank details or a recipient's address.
    terms: str | None = None
    # What `amount` was converted from.
    foreign: Foreign | None = None


@dataclass(frozen=True, slots=True)
class Step:
    """A call to make: here, one that reverses another."""

    tool: str
    arguments: dict[str, Any]
