"""Questions of a workspace with 300,000 sales lines, each asked in one call."""

import statistics
import time
from datetime import timedelta
from typing import Any

import psutil
from dateutil.relativedelta import relativedelta

from benchmarks.data.building import open_seller
from benchmarks.harness import Bench, Shop, print_table
from services.calls.pipeline import call_tool

ORDER = 97  # After the sweep, whose plans would follow the statistics of this workspace too.
_INVOICES, _ROUNDS = 100_000, 7
_TOP_TEN = "Top 10 products by margin, by month"
_BY_MONTH = {"group_by": ["date:month", "sku"], "limit": 10, "limit_per": ["date:month"]}
_EVER: dict[str, Any] = {"date_from": None, "date_to": None}
_QUESTIONS: dict[str, dict[str, Any]] = {
    _TOP_TEN: _BY_MONTH | {"measures": ["net", "margin"], "order_by": ["-margin"]},
    "Top 10 products by sales, by month": _BY_MONTH | {"measures": ["quantity", "net"], "order_by": ["-net"]},
    "Sales and margin by customer": {"group_by": ["contact"], "measures": ["net", "cost", "margin"]},
    "Sales by the item's tag": {"group_by": ["item.tags"], "measures": ["net"]},
    "The margin of one product": {"measures": ["margin"], "filters": [{"field": "sku", "op": "eq", "value": "SKU-7"}]},
    "The lines for an amount": {"query": "492"},
    "Customers for each product": {"group_by": ["sku"], "measures": ["contacts"]},
    "Slow stock": _EVER | {"dataset": "items", "fields": ["sku", "last_sale"], "order_by": ["sold_90_days"]},
    "Who has not bought lately": _EVER | {"dataset": "contacts", "fields": ["name"], "order_by": ["last_sale"]},
    "Days to pay, by customer": {"dataset": "invoices", "group_by": ["contact", "side"], "measures": ["days_to_pay"]},
}


async def run(bench: Bench) -> None:
    shop = await open_seller(bench.runtime, _INVOICES)
    first = shop.workspace.today().replace(day=1)
    year = {"date_from": str(first - relativedelta(years=1)), "date_to": str(first - timedelta(days=1))}
    rows = []
    for name, question in _QUESTIONS.items():
        size, by_clock, by_cpu = await _measure(shop, {"dataset": "sales_lines"} | year | question)
        rows.append((name, 1, size / 1000, by_clock, by_cpu))
        if name == _TOP_TEN:
            bench.expect(size < 6000, f"{name} in under 6 KB")
            bench.expect((by_cpu if bench.options.cpu else by_clock) < 400, f"{name} in under 400 ms")
    note = f"Twelve whole months of a workspace with {3 * _INVOICES:,} sales lines in three years."
    print_table("Queries", ("Question", "Calls", "KB", "ms", "CPU ms"), rows, note)


async def _measure(shop: Shop, arguments: dict[str, Any]) -> tuple[int, float, float]:
    """The result's size, and the median time by the clock and of CPU, which is this process's and Postgres's."""
    caller, times = await shop.owner(), []
    for _ in range(_ROUNDS):
        # The pool gives out the connection that was last used.
        async with shop.runtime.database.transaction() as db:
            postgres = psutil.Process(db.driver.get_server_pid())
        started, cpu = time.perf_counter(), time.process_time() + sum(postgres.cpu_times()[:2])
        outcome = await call_tool(shop.runtime, caller, "queryData", arguments)
        times.append((time.perf_counter() - started, time.process_time() + sum(postgres.cpu_times()[:2]) - cpu))
    by_clock, by_cpu = (1000 * statistics.median(each) for each in zip(*times, strict=True))
    return len(outcome.body or b""), by_clock, by_cpu
