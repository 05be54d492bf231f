"""The busiest calls, beside the baseline."""

from benchmarks.harness import Bench, print_table
from benchmarks.load import LEGACY, rest_request

ORDER = 10
_LINES = [
    {"description": "Design work", "quantity": 12, "unit_price": 85, "tax_rate": 20},
    {"description": "Printed proofs", "quantity": 3, "unit_price": 19.99, "tax_rate": 20},
    {"description": "Heating oil", "quantity": 40.5, "unit_price": 0.74, "tax_rate": 5},
]


async def run(bench: Bench) -> None:
    shop = bench.shop
    calls = {
        "getContact": {"contact_id": shop.contact_id},
        "createInvoice": {"type": "sales_invoice", "contact_id": shop.contact_id, "lines": _LINES},
        None: None,
    }
    rows, other_ways = [], []
    for tool, arguments in calls.items():
        name, request = tool or "tools/list", shop.call(tool, arguments)
        ways = []
        if tool:
            ways.append(shop.call(tool, arguments, version=LEGACY))
            ways.append(rest_request(shop.workspace.address, shop.token, tool, arguments))
        ours, theirs, *others = await bench.compare(request, bench.on_baseline(request), *ways)
        ratio = ours.per_second / theirs.per_second
        bench.expect(ratio >= 2, f"{name} at 2 times the baseline's throughput")
        pairs = zip(("per_second", "p99_ms", "cpu_ms"), (",.0f", ".0f", ".2f"), strict=True)
        rows.append(
            [name, ratio, *(f"{getattr(ours, key):{form}} / {getattr(theirs, key):{form}}" for key, form in pairs)]
        )
        if others:
            other_ways.append([name, *(way.per_second / theirs.per_second for way in others)])
    headings = ["Call", "Times the baseline", "A second, ours / baseline", "p99 in ms", "Worker CPU in ms"]
    print_table("Calls over MCP 2026-07-28", headings, rows)
    print_table("The same by other ways in, against that baseline", ["Call", "MCP 2025-11-25", "REST"], other_ways)
    memory = [worker.memory_info().rss / 2**20 for worker in (bench.worker, bench.baseline_worker)]
    bench.expect(memory[0] < 250, "a web worker under 250 MB")
    print_table("Resident memory after that load, in MB", ["Ours", "Baseline"], [memory])
