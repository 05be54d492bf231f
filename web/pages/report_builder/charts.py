"""The chart that suits a report: a figure over time, or its largest groups."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from services.base.dates import show_day
from services.base.money import ZERO
from services.records.fields import FieldType
from web.pages.kit.charts import Series
from workspaces.records.queries.report_tools import Report, ReportColumn

_MOST_BARS, _MOST_SERIES, _MOST_PERIODS = 10, 5, 400
_STEPS = {"day": 1, "week": 7, "month": 1, "quarter": 3, "year": 12}


class Bar(NamedTuple):
    """Its place is in percentages of the width."""

    label: str
    value: Decimal
    left: float
    width: float


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    measure: ReportColumn
    # Over time.
    labels: Sequence[str] = ()
    series: Sequence[Series] = ()
    bars: Sequence[Bar] = ()


def group_label(column: ReportColumn, value: Any) -> str:
    if value is None or value == "":
        return f"No {column.label if column.label.isupper() else column.label.lower()}"
    if column.span in ("day", "week"):
        return show_day(dt.date.fromisoformat(value))
    if column.span == "month":
        return f"{_start_of(value):%b %Y}"
    if column.type is FieldType.YES_NO:
        return "Yes" if value else "No"
    return str(column.choices.get(value, value))


def chart_of(report: Report) -> Chart | None:
    groups = [at for at, each in enumerate(report.columns) if not each.is_measure]
    # Amounts in several currencies have no scale in common.
    figures = [
        at
        for at, each in enumerate(report.columns)
        if each.is_measure
        and each.type in (FieldType.MONEY, FieldType.NUMBER)
        and (each.currency or not each.currency_field)
    ]
    if not (groups and figures and report.rows):
        return None
    time = next((at for at in groups if report.columns[at].span), None)
    others = [at for at in groups if at != time]
    return _largest(report, others, figures[0]) if time is None else _over_time(report, time, others, figures)


def _named(report: Report, row: Sequence[Any], groups: Sequence[int]) -> str:
    return " · ".join(dict.fromkeys(group_label(report.columns[at], row[at]) for at in groups))


def _largest(report: Report, groups: Sequence[int], figure: int) -> Chart | None:
    # An average of nothing is not zero.
    known = [row for row in report.rows if row[figure] is not None]
    rows, measure = known[:_MOST_BARS], report.columns[figure]
    if not rows:
        return None
    values = [Decimal(row[figure]) for row in rows]
    lowest = min(ZERO, *values)
    scale = 100 / float(max(ZERO, *values) - lowest or 1)
    bars = [
        Bar(_named(report, row, groups), value, float(min(value, ZERO) - lowest) * scale, float(abs(value)) * scale)
        for row, value in zip(rows, values, strict=True)
    ]
    return Chart(measure.label + f", first {_MOST_BARS} rows" * (len(known) > _MOST_BARS), measure, bars=bars)


def _over_time(report: Report, time: int, others: Sequence[int], figures: Sequence[int]) -> Chart | None:
    column, measure = report.columns[time], report.columns[figures[0]]
    rows = [row for row in report.rows if row[time]]
    # A row that a limit left out would be drawn as nothing.
    if report.truncated or not rows or not (periods := _periods(column, [_start_of(row[time]) for row in rows])):
        return _largest(report, [time, *others], figures[0])
    alike = [
        at
        for at in figures
        if (report.columns[at].type, report.columns[at].is_percent) == (measure.type, measure.is_percent)
    ]
    points: dict[str, dict[dt.date, Decimal]] = {}
    for row in rows:
        for at in figures[:1] if others else alike:
            values = points.setdefault(_named(report, row, others) or report.columns[at].label, {})
            values[_start_of(row[time])] = values.get(_start_of(row[time]), ZERO) + (row[at] or 0)
    names = sorted(points, key=lambda name: -abs(sum(points[name].values(), ZERO))) if others else list(points)
    series = [Series(name, [points[name].get(start, 0) for start in periods]) for name in names[:_MOST_SERIES]]
    title = measure.label + f", largest {_MOST_SERIES}" * (len(names) > _MOST_SERIES) if others else "Over time"
    return Chart(title, measure, [_short(column, start) for start in periods], series)


def _start_of(period: str) -> dt.date:
    year, month, day = [*period.split("-"), "1", "1"][:3]
    return dt.date(int(year), 3 * int(month[1]) - 2 if month[0] == "Q" else int(month), int(day))


def _periods(column: ReportColumn, starts: Sequence[dt.date]) -> list[dt.date]:
    """With those between that have no rows, so that time runs evenly. Empty if there are too many to draw."""
    size = _STEPS[column.span or "day"]
    step = relativedelta(days=size) if column.span in ("day", "week") else relativedelta(months=size)
    periods, last = [min(starts)], max(starts)
    while periods[-1] < last and len(periods) <= _MOST_PERIODS:
        periods.append(periods[-1] + step)
    return periods if len(periods) <= _MOST_PERIODS else []


def _short(column: ReportColumn, start: dt.date) -> str:
    quarter = f"Q{(start.month + 2) // 3} {start:%y}"
    return {"year": f"{start:%Y}", "quarter": quarter, "month": f"{start:%b %y}"}.get(
        column.span or "", f"{start.day} {start:%b}"
    )
