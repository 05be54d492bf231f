"""When something that repeats is next due, by a workspace's own clock."""

from datetime import UTC, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def next_time(repeat: str, hour: int, timezone: str, after: datetime, minute: int = 0) -> datetime:
    """`repeat` is "hour", "day", "weekday", "month" or the name of a day.

    A time that the clocks skip falls as much later as they jump, and one that they repeat counts the first time.
    """
    zone = ZoneInfo(timezone)
    local = after.astimezone(zone)
    if repeat == "hour":
        wait = timedelta(minutes=(minute - local.minute - 1) % 60 + 1)
        return after.astimezone(UTC).replace(second=0, microsecond=0) + wait
    # From yesterday, since a skipped time late in the evening falls after midnight.
    times = (datetime.combine(local.date() + timedelta(days=days), time(hour, minute), zone) for days in count(-1))
    return next(at for at in times if at.timestamp() > after.timestamp() and _falls_on(repeat, at))


def _falls_on(repeat: str, at: datetime) -> bool:
    return {"day": True, "weekday": at.weekday() < 5, "month": at.day == 1}.get(repeat, repeat == _DAYS[at.weekday()])
