"""A reader's cursor, and whether it can still be followed."""

import base64
from datetime import timedelta
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple, Self
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, Field, model_validator

from services.base.refusals import Conflict, InvalidInput
from services.db.paging import read_cursor
from services.db.transaction import Transaction
from workspaces.records.changes.models import KEPT_DAYS
from workspaces.records.changes.positions import END, Snapshot, Span, from_now

# Transaction ids mean nothing in another cluster, and are given out again after a recovery, which starts a new
# timeline. A backup that is restored into the same cluster makes the table's file anew, and so does emptying it.
_NOW = """
    SELECT now(), pg_snapshot_xmax(s)::text::bigint,
           ARRAY(SELECT pg_snapshot_xip(s)::text::bigint), pg_current_xact_id_if_assigned()::text::bigint,
           concat_ws(' ', current_workspace(), (pg_control_system()).system_identifier,
                     left(pg_walfile_name(pg_current_wal_lsn()), 8), pg_relation_filenode('record_changes'))
    FROM pg_current_snapshot() s"""


class Now(NamedTuple):
    at: AwareDatetime
    snapshot: Snapshot
    # It differs between workspaces, and after a restore.
    history: str


class Cursor(BaseModel):
    history: str
    # The unread changes were made about then or later.
    since: AwareDatetime
    unread: list[Span] = Field(min_length=1, max_length=2000)
    # None follows every type that the caller may read.
    chosen: list[str] | None = None
    # The types whose records have all been listed once, and how far the next one has got.
    listed: list[str] = Field(default_factory=list)
    listing: tuple[str, UUID] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.unread[-1].before != END or any(not a.first < a.before <= b.first for a, b in pairwise(self.unread)):
            raise ValueError("out of order")
        return self

    @property
    def text(self) -> str:
        return base64.urlsafe_b64encode(self.model_dump_json(exclude_defaults=True).encode()).decode()


async def read_now(db: Transaction) -> Now:
    [(at, next_id, running, own, history)] = await db.fetch(_NOW)
    # A snapshot does not list its own transaction, and a plan may go on to write more.
    snapshot = Snapshot(next_id, sorted([*running, own] if own else running))
    return Now(at, snapshot, sha256(history.encode()).hexdigest()[:16])


def open_cursor(text: str | None, now: Now) -> Cursor:
    try:
        cursor = read_cursor(text, Cursor)
    except InvalidInput:
        raise InvalidInput.at(
            "cursor",
            "This is not a place in the list of changes.",
            next_step="Give the last cursor exactly as it came.",
        ) from None
    if cursor is None:
        return Cursor(history=now.history, since=now.at, unread=from_now(now.snapshot))
    if cursor.history != now.history or cursor.unread[-1].first > now.snapshot.next_id:
        raise _start_again("This sync was begun in another workspace, or before this one was restored or moved.")
    if cursor.since < now.at - timedelta(days=KEPT_DAYS):
        raise _start_again(f"Changes are kept for {KEPT_DAYS} days, and this sync is further behind than that.")
    return cursor


def _start_again(reason: str) -> Conflict:
    return Conflict(
        f"{reason} It has to start again.",
        next_step="Call listChanges without a cursor, to list every record. One that it does not list is gone.",
        details={"start_again": True},
    )
