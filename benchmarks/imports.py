"""Importing 10,000 contacts, then 100,000; and 500 items and unpaid invoices, then 5,000."""

import base64
import resource
import sys
import time

from benchmarks.harness import Bench, open_shop, print_table

ORDER = 5  # Early, since a process's peak memory never falls.
_HEADINGS = "*ContactName,EmailAddress,POAddressLine1,POCity,POPostalCode,POCountry,PhoneNumber\n"
_RECORDS = {
    "items": ("SKU,Name,Cost,Quantity", "S{0},Thing {0},4.25,10"),
    "unpaid_invoices": ("Contact,Number,Date,Amount due,Type", "Firm {0},N{0},2024-12-01,10.50,Sales invoice"),
}


async def run(bench: Bench) -> None:
    await _contacts(bench)
    rows = []
    for kind, (headings, line) in _RECORDS.items():
        small, large = [await _seconds_for(bench, kind, headings, line, count) for count in (500, 5000)]
        bench.expect(large < 15 * small, f"ten times the {kind.replace('_', ' ')} imported in about ten times as long")
        rows.append((kind, small, large))
    print_table("Importing items and unpaid invoices", ("Kind", "Seconds for 500", "Seconds for 5,000"), rows)


async def _seconds_for(bench: Bench, kind: str, headings: str, line: str, count: int) -> float:
    shop = await open_shop(bench.runtime, f"moving-{kind.replace('_', '-')}-{count}")
    file = base64.b64encode("\n".join([headings, *map(line.format, range(count))]).encode()).decode()
    started = time.perf_counter()
    await shop.do("importRecords", kind=kind, filename="old.csv", content_base64=file, date="2024-12-31", confirm=True)
    return time.perf_counter() - started


async def _contacts(bench: Bench) -> None:
    rows = []
    for count in (10_000, 100_000):
        shop = await open_shop(bench.runtime, f"moving-{count}")
        lines = (f"Firm {n},a@firm{n}.example,{n} High St,Leeds,{n:06},GB,0113 {n:07}\n" for n in range(count))
        file = base64.b64encode((_HEADINGS + "".join(lines)).encode()).decode()
        started, cpu = time.perf_counter(), time.process_time()
        await shop.do("importContacts", filename="contacts.csv", content_base64=file, confirm=True)
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        async with bench.runtime.database.transaction(shop.workspace.id) as db:
            added = await db.fetchval("SELECT count(*) FROM contacts WHERE name LIKE 'Firm %'")
        bench.expect(added == count, f"all {count:,} contacts imported")
        rows.append((count, seconds, cpu, peak))
    print_table("Importing contacts", ("Rows", "Seconds", "CPU seconds", "Peak MB"), rows)
    (_, small, _, _), (_, large, _, peak) = rows
    bench.expect(large < 30, "100,000 contacts imported in under 30 seconds")
    bench.expect(peak < 500, "100,000 contacts imported in under 500 MB")
    bench.expect(large < 15 * small, "ten times the contacts imported in about ten times as long")
