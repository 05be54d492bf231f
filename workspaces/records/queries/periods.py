"""Periods that move with the calendar, so that a saved report stays up to date."""

import datetime as dt

from dateutil.relativedelta import relativedelta

UP_TO_TODAY = "12 months to date"
Days = dict[str, dt.date]


def named_periods(today: dt.date) -> dict[str, Days]:
    month, day = today.replace(day=1), dt.timedelta(days=1)
    quarter = month - relativedelta(months=(month.month - 1) % 3)
    spans = {
        "This month": (month, today),
        "Last month": (month - relativedelta(months=1), month - day),
        "This quarter": (quarter, today),
        "Last quarter": (quarter - relativedelta(months=3), quarter - day),
        "Last 12 months": (month - relativedelta(months=12), month - day),
    }
    return {name: {"date_from": first, "date_to": last} for name, (first, last) in spans.items()}


def report_periods(today: dt.date) -> dict[str, Days]:
    """With calendar years, and twelve months that have this month's sales in them too."""
    first = today.replace(day=1) - relativedelta(months=11)
    year = today.replace(month=1, day=1)
    return named_periods(today) | {
        UP_TO_TODAY: {"date_from": first, "date_to": today},
        "This calendar year": {"date_from": year, "date_to": today},
        "Last calendar year": {"date_from": year - relativedelta(years=1), "date_to": year - dt.timedelta(days=1)},
    }
