"""The dates of a recurring invoice. Nothing here touches the database."""

from collections.abc import Iterator
from datetime import date
from enum import StrEnum
from itertools import count, takewhile

from dateutil.relativedelta import relativedelta


class Frequency(StrEnum):
    WEEKLY = "weekly"
    FORTNIGHTLY = "fortnightly"
    MONTHLY = "monthly"
    QUARTERLY = "quarterly"
    HALF_YEARLY = "half_yearly"
    YEARLY = "yearly"


class Mode(StrEnum):
    """How far each invoice is taken."""

    DRAFT = "draft"
    APPROVE = "approve"
    SEND = "send"


_STEPS = {
    Frequency.WEEKLY: relativedelta(weeks=1),
    Frequency.FORTNIGHTLY: relativedelta(weeks=2),
    Frequency.MONTHLY: relativedelta(months=1),
    Frequency.QUARTERLY: relativedelta(months=3),
    Frequency.HALF_YEARLY: relativedelta(months=6),
    Frequency.YEARLY: relativedelta(years=1),
}


def dates_from(earliest: date, start: date, frequency: Frequency, end: date | None) -> Iterator[date]:
    """Each is counted from the start, never from the one before, so February does not turn the 31st into the 28th."""
    every = (start + _STEPS[frequency] * number for number in count())
    return (day for day in takewhile(lambda day: end is None or day <= end, every) if day >= earliest)
