"""Which of the feed's lines an account already has.

A feed gives all of a day's lines, which a file need not. So if it has two of an amount on a day and the account has
one, then exactly one is new, whatever became of their ids and words.
"""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from zoneinfo import ZoneInfo

from .simplefin import Transaction

# How far a line's date moves between a file and a feed, or when a bank issues it again.
DRIFT = dt.timedelta(days=4)


@dataclass(frozen=True, eq=False)
class FeedLine:
    id: str
    date: dt.date
    amount: Decimal
    description: str
    transacted_on: dt.date | None = None


@dataclass(frozen=True, eq=False)
class StoredLine:
    line_id: str
    date: dt.date
    amount: Decimal
    description: str
    # What the feed last called it, if the feed has had it.
    feed_id: str | None = None


@dataclass
class Matches:
    known: dict[FeedLine, StoredLine] = field(default_factory=dict)
    # Either the same payment or another. Only a person can say.
    doubtful: dict[FeedLine, StoredLine] = field(default_factory=dict)
    new: list[FeedLine] = field(default_factory=list)


def day_of(timestamp: int, zone: ZoneInfo) -> dt.date:
    """A bank that knows only the day sends midnight or noon in UTC, and that day holds in every time zone."""
    return dt.datetime.fromtimestamp(timestamp, zone if timestamp % 43_200 else dt.UTC).date()


def posted_lines(transactions: Iterable[Transaction], zone: ZoneInfo) -> list[FeedLine]:
    """A pending line may yet change or vanish. One that is sent twice, id and all, is one line."""
    posted = {(t.id, t.posted, t.amount, t.description): t for t in transactions if t.posted and not t.pending}
    return [
        FeedLine(
            each.id,
            day_of(each.posted, zone),
            each.amount,
            each.description or "No description",
            day_of(each.transacted_at, zone) if each.transacted_at else None,
        )
        for each in sorted(posted.values(), key=lambda each: each.posted)
        if each.amount
    ]


def match(feed: Sequence[FeedLine], stored: Sequence[StoredLine]) -> Matches:
    """A stored line accounts for one line of the feed at most. The strongest evidence is used first."""
    matches = Matches(new=list(feed))
    left: dict[Decimal, list[StoredLine]] = defaultdict(list)
    for old in sorted(stored, key=lambda old: old.date):
        left[old.amount].append(old)
    last_day = max((line.date for line in feed), default=dt.date.min)

    def pair(found: dict[FeedLine, StoredLine], same: Callable[[FeedLine, StoredLine], bool]) -> None:
        for new in matches.new:
            if old := next((old for old in left[new.amount] if same(new, old)), None):
                found[new] = old
                left[new.amount].remove(old)
        matches.new = [new for new in matches.new if new not in found]

    pair(matches.known, lambda new, old: new.id == old.feed_id and new.date == old.date)
    if _goes_by_purchase_day(feed, stored):
        pair(matches.known, lambda new, old: not old.feed_id and new.transacted_on == old.date and _alike(new, old))
    pair(matches.known, lambda new, old: new.date == old.date and _alike(new, old))
    pair(matches.known, lambda new, old: new.id == old.feed_id and _near(new, old) and _alike(new, old))
    pair(matches.known, lambda new, old: new.date == old.date)
    pair(matches.known, lambda new, old: new.id == old.feed_id and _near(new, old))
    # The feed has passed the stored line's day without it, and has one just like it close by.
    pair(matches.known, lambda new, old: _near(new, old) and old.date < last_day and _alike(new, old))
    pair(matches.doubtful, _near)
    by_id = {old.feed_id: old for lines in left.values() for old in lines if old.feed_id}
    for new in matches.new:
        # The bank may have corrected an amount or a date.
        if (was := by_id.get(new.id)) and (_alike(new, was) or new.amount == was.amount):
            matches.doubtful[new] = by_id.pop(new.id)
    matches.new = [new for new in matches.new if new not in matches.doubtful]
    return matches


def _goes_by_purchase_day(feed: Sequence[FeedLine], stored: Sequence[StoredLine]) -> bool:
    """Some banks' files have the day of the purchase, where the feed has the day on which it was posted."""
    from_files = {(old.date, old.amount) for old in stored if not old.feed_id}
    by_purchase = from_files & {(new.transacted_on, new.amount) for new in feed}
    return len(by_purchase) > len(from_files & {(new.date, new.amount) for new in feed})


def _near(new: FeedLine, old: StoredLine) -> bool:
    return abs(new.date - old.date) <= DRIFT


def _alike(new: FeedLine, old: StoredLine) -> bool:
    ours, theirs = (set(re.findall(r"\w+", line.description.casefold())) for line in (new, old))
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)
