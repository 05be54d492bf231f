"""Which part of the log of changes a reader has yet to read. Nothing here touches the database.

The log is in order of transaction id, but transactions commit in any order. So a reader keeps, besides its place, each
transaction that was still running when it went past. Stopping before the oldest of those would let one
long transaction, in any workspace, hold up every reader.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple
from uuid import UUID

from pydantic import Field

END = 2**63 - 1
TransactionId = Annotated[int, Field(ge=0, le=END)]


class Span(NamedTuple):
    """The rows of the transactions with `first <= id < before`."""

    first: TransactionId
    before: TransactionId
    # The first transaction has been read up to and including this record.
    after_record: UUID | None = None


class Snapshot(NamedTuple):
    """Every transaction before `next_id` has ended, but for those that are `running`, which are in order."""

    next_id: int
    running: Sequence[int]


def from_now(snapshot: Snapshot) -> list[Span]:
    return left_after([Span(0, END)], snapshot, snapshot.next_id)


def ended(unread: Sequence[Span], snapshot: Snapshot) -> Iterator[Span]:
    """The parts that can gain no more rows."""
    for first, before, after_record in unread:
        end = min(before, snapshot.next_id)
        start = Span(first, end, after_record)
        for running in (each for each in snapshot.running if first <= each < end):
            if start.first < running:
                yield start._replace(before=running)
            start = Span(running + 1, end)
        if start.first < end:
            yield start


def left_after(unread: Sequence[Span], snapshot: Snapshot, reached: int, record_id: UUID | None = None) -> list[Span]:
    """Once the `ended` parts have been read up to this transaction, or up to and including this record of it."""
    passed = [
        Span(each, each + 1)
        for each in snapshot.running
        if each < reached and any(span.first <= each < span.before for span in unread)
    ]
    ahead = (span for span in unread if span.before > reached)
    return passed + [span if span.first > reached else Span(reached, span.before, record_id) for span in ahead]
