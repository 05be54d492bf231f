"""Each due time comes once, whatever the clocks do."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from services.base.timetable import next_time

# Their clocks change at 01:00, at 02:00, at midnight, late in the evening, by half an hour, and never.
ZONES = [
    "Europe/London",
    "America/New_York",
    "America/Santiago",
    "America/Nuuk",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
]


def year_of(repeat, hour, minute, zone):
    at, times = datetime(2027, 1, 1, tzinfo=ZoneInfo(zone)) - timedelta(seconds=1), []
    while (at := next_time(repeat, hour, zone, at.astimezone(UTC), minute).astimezone(UTC)).astimezone(
        ZoneInfo(zone)
    ).year < 2028:
        times.append(at)
    return times


@pytest.mark.parametrize("zone", ZONES)
def test_a_year_has_each_day_week_and_month_once(zone):
    for hour, minute in [(0, 0), (1, 30), (2, 0), (2, 15), (23, 30)]:
        days = year_of("day", hour, minute, zone)
        assert len(days) == 365
        assert all(timedelta(hours=23) <= later - at <= timedelta(hours=25) for at, later in pairwise(days))
        assert Counter(f"{at.astimezone(ZoneInfo(zone)):%H:%M}" for at in days)[f"{hour:02}:{minute:02}"] >= 364
        assert [len(year_of(repeat, hour, minute, zone)) for repeat in ("monday", "month")] == [52, 12]


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Kathmandu"])
def test_hours_are_an_hour_apart_at_the_local_minute(zone):
    hours = year_of("hour", 2, 20, zone)
    assert {later - at for at, later in pairwise(hours)} == {timedelta(hours=1)}
    assert {at.astimezone(ZoneInfo(zone)).minute for at in hours} == {20}
