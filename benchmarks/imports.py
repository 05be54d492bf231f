"""Importing 10,000 contacts, then 100,000; and 500 items and unpaid invoices, then 5,000, and undoing those."""

import base64
import resource
import secrets
import sys
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from benchmarks.harness import Bench, open_shop, print_table

ORDER = 5  # Early, since a process's peak memory never falls.


class _Kind(NamedTuple):
    name: str
    table: str
    headings: str
    line: str


_CONTACTS = _Kind(
    "contacts",
    "contacts",
    "*ContactName,EmailAddress,POAddressLine1,POCity,POPostalCode,POCountry,PhoneNumber",
    "Firm {0},a@firm{0}.example,{0} High St,Leeds,{0:06},GB,0113 {0:07}",
)
_RECORDS = (
    _Kind("items", "items", "SKU,Name,Cost,Quantity", "S{0},Thing {0},4.25,10"),
    _Kind(
        "unpaid_invoices",
        "invoices",
        "Contact,Number,Date,Amount due,Type",
        "Firm {0},N{0},2024-12-01,10.50,Sales invoice",
    ),
)


async def run(bench: Bench) -> None:
    await _contacts(bench)
    await _records(bench)


async def _contacts(bench: Bench) -> None:
    rows = []
    for count in (10_000, 100_000):
        seconds, cpu, _ = await _import(bench, _CONTACTS, count, "importContacts")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        rows.append((f"{count:,}", seconds, cpu, peak))
    print_table("Importing contacts", ("Rows", "Seconds", "CPU seconds", "Peak MB"), rows)
    (_, small, _, _), (_, large, _, peak) = rows
    bench.expect(large < 30, "100,000 contacts imported in under 30 seconds")
    bench.expect(peak < 500, "100,000 contacts imported in under 500 MB")
    _expect_in_step(bench, "contacts imported", small, large)


async def _records(bench: Bench) -> None:
    rows = []
    for kind in _RECORDS:
        times = []
        for count in (500, 5000):
            seconds, _, undo = await _import(bench, kind, count, "importRecords", kind=kind.name, date="2024-12-31")
            started = time.perf_counter()
            await undo()
            times.append((seconds, time.perf_counter() - started))
        for done, small, large in zip(("imported", "undone"), *times, strict=True):
            _expect_in_step(bench, f"{kind.name} {done}", small, large)
            rows.append((f"{kind.name} {done}", small, large))
    print_table("Importing items and unpaid invoices", ("Kind", "Seconds for 500", "Seconds for 5,000"), rows)


def _expect_in_step(bench: Bench, what: str, small: float, large: float) -> None:
    bench.expect(large < 15 * small, f"ten times the {what} in about ten times as long")


async def _import(
    bench: Bench, kind: _Kind, count: int, tool: str, /, **arguments: str
) -> tuple[float, float, Callable[[], Awaitable[object]]]:
    """Seconds by the clock and of CPU, and what undoes it."""
    shop = await open_shop(bench.runtime, f"moving-{secrets.token_hex(4)}")

    async def stored() -> int:
        async with bench.runtime.database.transaction(shop.workspace.id) as db:
            return int(await db.fetchval(f"SELECT count(*) FROM {kind.table}"))

    file = base64.b64encode("\n".join([kind.headings, *map(kind.line.format, range(count))]).encode()).decode()
    before, started, cpu = await stored(), time.perf_counter(), time.process_time()
    made = await shop.do(tool, filename="old.csv", content_base64=file, confirm=True, **arguments)
    taken = time.perf_counter() - started, time.process_time() - cpu
    bench.expect(await stored() - before == count, f"all {count:,} {kind.name} imported")
    return *taken, lambda: shop.do("undoCalls", call_ids=[made["import_id"]], confirm=True)
