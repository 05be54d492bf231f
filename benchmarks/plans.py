"""What a plan sends back over MCP, and how its time grows with its rows."""

import base64
import secrets
import time
from collections.abc import Awaitable
from decimal import Decimal
from operator import truediv
from statistics import fmean
from typing import Any

import httpx2

from benchmarks.harness import Bench, Shop, open_shop, print_table
from services.base.jsonio import loads
from services.base.refusals import ApprovalRequired
from services.calls.callers import caller_for_token
from services.calls.pipeline import call_tool

ORDER = 7
_RISE = {
    "for_each": {"query": {"dataset": "items", "fields": ["item_id", "sales_price"]}},
    "tool": "updateItem",
    "arguments": {
        "item_id": "{{row.item_id}}",
        "sales_price": {"from": "row.sales_price", "multiply": 1.04, "round_to": 0.01},
    },
}
_FEW, _MANY = 100, 1000


async def run(bench: Bench) -> None:
    await _sizes(bench)
    # The short runs come before and after the long one, so that a drift in the machine's speed falls on both sizes.
    before, many, after = [await _times(bench, count) for count in (_FEW, _MANY, _FEW)]
    few = {work: tuple(map(fmean, zip(before[work], after[work], strict=True))) for work in many}
    print_table(
        "A step that repeats",
        ("Raising prices", "Seconds for 100", "Seconds for 1,000", "Ratio", "Ratio of CPU time"),
        [(work, few[work][0], many[work][0], *map(truediv, many[work], few[work])) for work in few],
        "CPU time is that of Tradehall's process, without Postgres.",
    )
    for work in few:
        bench.expect(many[work][0] < 15 * few[work][0], f"ten times the rows {work} in about ten times as long")


async def _sizes(bench: Bench) -> None:
    shop = await _shop_with_items(bench, 60)
    prices = await _over_mcp(shop, {"steps": [_RISE]})
    bench.expect(await _count_at(shop, "10.40") == 60, "all 60 prices raised by one call")
    whole, brief = [await _over_mcp(shop, {"steps": _orders(each), "ids_only": each}) for each in (False, True)]
    print_table(
        "What a plan sends back",
        ("One call to runPlan", "Bytes that a model reads", "Bytes of the whole MCP response"),
        [("Raise 60 prices by 4%", *prices), ("Ten orders in 50 steps", *whole), ("The same, with ids only", *brief)],
        "An MCP response holds the result twice, as text and as structured content. A client gives its model one.",
    )
    bench.expect(prices[0] < 2000, "60 prices raised with under 2 KB back")
    bench.expect(brief[0] < 5000, "ten orders with under 5 KB back")


def _orders(run_name: object) -> list[dict[str, Any]]:
    """Each is a new customer and an invoice of two lines, which is approved, sent and paid."""
    steps: list[dict[str, Any]] = []
    for number in range(10):
        contact, invoice = f"{{{{{len(steps) + 1}.contact_id}}}}", f"{{{{{len(steps) + 2}.invoice_id}}}}"
        customer = {"name": f"Firm {number} {run_name}", "email": f"a@firm{number}.example", "street": "1 High St"}
        lines = [{"sku": f"S{number}", "quantity": 2}, {"sku": f"S{number + 10}", "quantity": 1}]
        calls = {
            "createContact": customer | {"city": "Leeds"},
            "createInvoice": {"type": "sales_invoice", "contact_id": contact, "lines": lines},
            "approveInvoice": {"invoice_id": invoice},
            "sendInvoice": {"invoice_id": invoice},
            "recordPayment": {"invoice_id": invoice, "amount": f"{{{{{len(steps) + 3}.total}}}}"},
        }
        steps += [{"tool": tool, "arguments": arguments} for tool, arguments in calls.items()]
    return steps


async def _over_mcp(shop: Shop, arguments: dict[str, Any]) -> tuple[int, int]:
    request = shop.call("runPlan", arguments)
    async with httpx2.AsyncClient(trust_env=False, timeout=120) as client:
        response = await client.post(request.url, headers=request.headers, content=request.body)
    result = loads(response.content)["result"]
    assert not result.get("isError"), result
    return len(result["content"][0]["text"].encode()), len(response.content)


async def _times(bench: Bench, count: int) -> dict[str, tuple[float, float]]:
    """By the work done: seconds by the clock, and of CPU."""
    shop, times = await _shop_with_items(bench, count), {}

    async def timed(work: str, call: Awaitable[Any]) -> Any:
        started, cpu = time.perf_counter(), time.process_time()
        result = await call
        times[work] = time.perf_counter() - started, time.process_time() - cpu
        return result

    done = await timed("changed", shop.do("runPlan", steps=[_RISE]))
    bench.expect(await _count_at(shop, "10.40") == count, f"all {count:,} prices raised")
    await timed("undone", shop.do("undoCalls", call_ids=[done["call_id"]], confirm=True))
    bench.expect(await _count_at(shop, "10") == count, f"all {count:,} prices restored")
    await shop.do("setAgentLimit", effect="prices_changed", period="day", amount=5)
    bench.expect(await timed("held for approval", _is_held(shop)), f"{count:,} prices held by a limit of 5")
    return times


async def _is_held(shop: Shop) -> bool:
    agent = await caller_for_token(shop.runtime.database, shop.runtime.settings, shop.workspace.slug, shop.token)
    try:
        await call_tool(shop.runtime, agent, "runPlan", {"steps": [_RISE]})
    except ApprovalRequired:
        return True
    return False


async def _shop_with_items(bench: Bench, count: int) -> Shop:
    shop = await open_shop(bench.runtime, f"plans-{secrets.token_hex(4)}")
    lines = ["SKU,Name,Price,Type,VAT", *(f"S{number},Thing {number},10,Service,standard" for number in range(count))]
    file = base64.b64encode("\n".join(lines).encode()).decode()
    await shop.do("importRecords", type="items", filename="items.csv", content_base64=file, confirm=True)
    return shop


async def _count_at(shop: Shop, price: str) -> int:
    async with shop.runtime.database.transaction(shop.workspace.id) as db:
        return int(await db.fetchval("SELECT count(*) FROM items WHERE sales_price = $1", Decimal(price)))
