"""What the app keeps. The books say which lines an account has, so losing any of this doubles nothing."""

import datetime as dt
from decimal import Decimal

from pydantic import BaseModel


class SeenLine(BaseModel):
    """A line of the feed that the books have had. If someone removes it there, it is not added again."""

    feed_id: str
    date: dt.date
    amount: Decimal


class Progress(BaseModel):
    """Of one of the feed's accounts."""

    label: str
    # The workspace's account and the first day. If either changes, it starts again.
    account: str
    first_day: dt.date
    # Every line up to this day has been dealt with, as far as the server has said.
    complete_to: dt.date | None = None
    # By the id of the statement line.
    seen: dict[str, SeenLine] = {}
    approval_id: str | None = None


class LastFetch(BaseModel):
    at: dt.datetime
    problems: list[str]
