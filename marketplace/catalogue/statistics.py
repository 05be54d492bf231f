"""An app's calls and deliveries as its developer sees them: counts and times, and nothing of any customer."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from marketplace.catalogue.failures import note_refused_callbacks
from services.audit.record import OK
from services.base import clock
from services.base.refusals import AppFailed
from services.db.transaction import Row, Transaction
from services.tools.runtime import Runtime

_BOUNDS_MS = (10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 120_000)


@dataclass(frozen=True, slots=True)
class Sample:
    app: str
    day: date
    is_delivery: bool
    name: str
    outcome: str
    duration_ms: float


@dataclass(frozen=True, slots=True)
class Tally:
    count: int
    # The app failed. `refused` never reached it, or ended in a question.
    errors: int
    refused: int
    mean_ms: float | None
    # Upper bounds, from a histogram.
    median_ms: int | None
    p95_ms: int | None


@dataclass(frozen=True, slots=True)
class Statistics:
    calls: Tally
    calls_by_day: dict[date, Tally]
    calls_by_tool: dict[str, Tally]
    # Each attempt counts.
    deliveries: Tally
    deliveries_by_event: dict[str, Tally]


async def count_app_calls(_: Runtime, db: Transaction, entries: Sequence[Row]) -> None:
    # Monthly charges and usage reports are filed under their app too. Only an app's own tools have a _ in their names.
    calls = (entry for entry in entries if entry["app"] and not entry["replayed"] and "_" in entry["tool"])
    await count(db, (Sample(e["app"], e["at"].date(), False, e["tool"], e["outcome"], e["duration_ms"]) for e in calls))
    await note_refused_callbacks(db, entries)


async def count(db: Transaction, samples: Iterable[Sample]) -> None:
    times: dict[tuple[Any, ...], list[float]] = defaultdict(list)
    for sample in samples:
        bound = _BOUNDS_MS[min(bisect_left(_BOUNDS_MS, sample.duration_ms), len(_BOUNDS_MS) - 1)]
        times[sample.app, sample.day, sample.is_delivery, sample.name, sample.outcome, bound].append(sample.duration_ms)
    if times:
        # In one order, since workspaces share these rows.
        await db.driver.executemany(
            """INSERT INTO app_counts AS c (app, day, is_delivery, name, outcome, within_ms, count, total_ms)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (app, day, is_delivery, name, outcome, within_ms)
               DO UPDATE SET count = c.count + $7, total_ms = c.total_ms + $8""",
            [(*key, len(spans), sum(spans)) for key, spans in sorted(times.items())],
        )


async def statistics_of(db: Transaction, slug: str, days: int = 30) -> Statistics:
    """Days are in UTC, and every one of them is present."""
    first = clock.now().date() - timedelta(days=days - 1)
    rows = await db.fetch("SELECT * FROM app_counts WHERE app = $1 AND day >= $2 ORDER BY within_ms", slug, first)
    calls, deliveries = [row for row in rows if not row["is_delivery"]], [row for row in rows if row["is_delivery"]]
    quiet = {first + timedelta(days=n): _tally([]) for n in range(days)}
    return Statistics(
        _tally(calls), quiet | _by("day", calls), _by("name", calls), _tally(deliveries), _by("name", deliveries)
    )


def _by(column: str, rows: Sequence[Row]) -> dict[Any, Tally]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return {key: _tally(groups[key]) for key in sorted(groups)}


def _tally(rows: Sequence[Row]) -> Tally:
    reached = [row for row in rows if row["outcome"] in (OK, AppFailed.code)]
    everything, timed = sum(row["count"] for row in rows), sum(row["count"] for row in reached)
    return Tally(
        count=everything,
        errors=sum(row["count"] for row in reached if row["outcome"] != OK),
        refused=everything - timed,
        mean_ms=round(sum(row["total_ms"] for row in reached) / timed, 1) if timed else None,
        median_ms=_bound_of(reached, timed * 0.5),
        p95_ms=_bound_of(reached, timed * 0.95),
    )


def _bound_of(quickest_first: Sequence[Row], rank: float) -> int | None:
    for row in quickest_first:
        if (rank := rank - row["count"]) <= 0:
            return int(row["within_ms"])
    return None
