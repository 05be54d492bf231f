"""Every tool and page, by every way in, on a small workspace and a large one in turn."""

import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.cases.catalogue import UNTIMED, Row, Way, all_rows
from benchmarks.cases.values import Subject, Values, subject_of
from benchmarks.data.building import open_data_set
from benchmarks.harness import Bench, print_table
from benchmarks.load import Connection, Failed, connect
from services.base.refusals import Refusal
from services.calls.checks import check_workspace

# Last, so that no other suite is measured beside its rows.
ORDER = 95
_MOST_RATIO, _MOST_CALLS = 2, 5
# Postgres settles on a statement's plan at its sixth run.
_WARM_UPS, _LEAST_SAMPLES, _SAMPLES, _ENOUGH_SECONDS = 6, 3, 9, 1.5
_TOO_LONG_TO_REPEAT_MS = 3000
_FILE = re.compile(r"pdf$|\.(csv|xlsx|png)|/e-invoice/")

Clock = Callable[[], float]


@dataclass
class Timed:
    """Milliseconds."""

    row: Row
    # On the small workspace, then the large.
    times: dict[Way, tuple[list[float], list[float]]] = field(default_factory=lambda: defaultdict(lambda: ([], [])))
    # Of getContact, meanwhile.
    units: list[float] = field(default_factory=list)

    def medians(self, way: Way) -> list[float]:
        return [statistics.median(taken) for taken in self.times[way]]

    @property
    def ratio(self) -> float:
        small, large = map(sum, zip(*map(self.medians, self.row.ways), strict=True))
        return float(large / small)

    @property
    def calls(self) -> float:
        return self.medians(self.row.ways[0])[1] / statistics.median(self.units)

    @property
    def grows(self) -> bool:
        return self.ratio > _MOST_RATIO

    @property
    def is_slow_page(self) -> bool:
        return self.row.is_page and not _FILE.search(self.row.name) and self.calls > _MOST_CALLS

    def cells(self) -> list[str]:
        ways = ("{:,.1f} / {:,.1f}".format(*self.medians(way)) if way in self.row.ways else "" for way in Way)
        marked = (
            f"**{figure:.1f}**" if short else f"{figure:.1f}"
            for figure, short in ((self.ratio, self.grows), (self.calls, self.is_slow_page))
        )
        return [f"`{self.row.name}`" if self.row.is_page else self.row.name, *ways, *marked]


async def run(bench: Bench) -> None:
    data = await open_data_set(bench.runtime)
    subjects = [await subject_of(data.small), await subject_of(data.large)]
    results = []
    for row in all_rows(bench.runtime):
        if re.search(bench.options.only, row.name):
            try:
                results.append(await _time(bench, row, subjects))
                print(f"{row.name}: {results[-1].ratio:.1f}, {results[-1].calls:.1f}", file=sys.stderr)
            except (Failed, Refusal, LookupError) as error:
                print(f"{row.name} failed: {error!r}", file=sys.stderr)
                bench.expect(False, f"an answer to {row.name}")
    _report(results)
    if not bench.options.only:
        breaches = await check_workspace(bench.runtime, data.small.workspace)
        bench.expect(not breaches, f"a workspace that passes its checks afterwards: {breaches[:3]}")


async def send(connection: Connection, row: Row, way: Way, subject: Subject, clock: Clock = time.perf_counter) -> float:
    """Milliseconds, not counting what is made beforehand."""
    redis, values = subject.shop.runtime.redis, Values(subject)
    # Mail, exports and public links have low limits of their own.
    if counted := await redis.keys("LIMITER/*"):
        await redis.delete(*counted)
    request = await row.request(values, way)
    started = clock()
    await connection.send(request)
    taken = clock() - started
    await row.tidy_up(values)
    return taken * 1000


async def _time(bench: Bench, row: Row, subjects: Sequence[Subject]) -> Timed:
    timed, unit = Timed(row), subjects[1].shop.get_contact
    async with connect(unit.url) as connection:
        # A row with several ways in has their samples together behind its ratio.
        wanted = max(_LEAST_SAMPLES, _SAMPLES - len(row.ways) + 1)
        for turn in range(_WARM_UPS):
            taken = await send(connection, row, row.ways[turn % len(row.ways)], subjects[turn % 2])
            if turn and taken > _TOO_LONG_TO_REPEAT_MS:
                wanted = 1
                break
        clock = await _cpu_clock(bench) if bench.options.cpu else time.perf_counter
        started = time.perf_counter()
        for turn in range(wanted):
            for way in row.ways:
                for size in (0, 1) if turn % 2 else (1, 0):
                    timed.times[way][size].append(await send(connection, row, way, subjects[size], clock))
            before = clock()
            await connection.send(unit)
            timed.units.append((clock() - before) * 1000)
            if turn + 1 >= _LEAST_SAMPLES and time.perf_counter() - started > _ENOUGH_SECONDS:
                break
    return timed


async def _cpu_clock(bench: Bench) -> Clock:
    """The time that the web worker's threads and its Postgres backends have run for."""
    ports = [link.laddr.port for link in bench.worker.net_connections("tcp")]
    backends = await bench.runtime.database.fetch(
        "SELECT pid FROM pg_stat_activity WHERE client_port = ANY ($1)", ports
    )
    files = [Path(f"/proc/{row['pid']}/schedstat") for row in backends]
    files += [Path(f"/proc/{bench.worker.pid}/task/{thread.id}/schedstat") for thread in bench.worker.threads()]
    return lambda: sum(int(file.read_bytes().split()[0]) for file in files if file.exists()) / 1e9


def _report(results: Sequence[Timed]) -> None:
    headings = ["Tool or page", *Way, "Large over small", "Times getContact"]
    groups = {
        "Reads": [one for one in results if not (one.row.writes or one.row.is_page)],
        "Pages and downloads": [one for one in results if one.row.is_page],
        "Writes": [one for one in results if one.row.writes],
    }
    summary = [
        [
            name,
            len(some),
            statistics.median(one.ratio for one in some),
            sum(one.grows for one in some),
            statistics.median(one.calls for one in some),
            sum(one.is_slow_page for one in some) if some[0].row.is_page else "",
        ]
        for name, some in groups.items()
        if some
    ]
    counts = [
        "Rows",
        "Median large over small",
        f"Over {_MOST_RATIO}",
        "Median times getContact",
        f"Over {_MOST_CALLS}",
    ]
    print_table("The sweep in brief", ["", *counts], summary)
    note = (
        "Milliseconds on the small workspace / on the large one. A shortfall is in bold. `~` is a workspace's address."
    )
    print_table("Every tool and page", headings, [one.cells() for one in results], note)
    print_table("Not timed", ["Tool or page", "Why"], [[f"`{name}`", why] for name, why in UNTIMED.items()])
