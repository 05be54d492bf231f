"""Sales orders: their reads as a workspace grows, and their writes beside an invoice's. Both are in CPU time."""

import statistics
from functools import partial
from typing import Any

import asyncpg

from benchmarks.changes import Call, Work, cpu_ms, open_script
from benchmarks.data.building import LARGE, SMALL, add_orders
from benchmarks.harness import Bench, Shop, print_table

ORDER, ON_REQUEST = 65, True
_ROUNDS, _WRITES = 5, 40


async def run(bench: Bench) -> None:
    owner = await asyncpg.connect(bench.runtime.settings.database_owner_url)
    # Its connections would be counted.
    bench.job_worker.suspend()
    try:
        await _writes(bench, owner, *await _reads(bench, owner))
    finally:
        bench.job_worker.resume()
        await owner.close()


async def _three_lines(call: Call, prefix: str) -> list[dict[str, Any]]:
    for number in range(3):
        await call("createItem", sku=f"{prefix}-{number}", name="Mug", sales_price=9, sales_tax_type="standard")
    return [{"sku": f"{prefix}-{number}", "quantity": 2} for number in range(3)]


async def _reads(bench: Bench, owner: Any) -> tuple[Shop, Call]:
    """Gives the large workspace."""
    cases: dict[str, list[Work]] = {}
    for size in (SMALL, LARGE):
        shop, call = await open_script(bench)
        lines = await _three_lines(call, "OUT")
        first = await call("createSalesOrder", contact_id=shop.contact_id, lines=lines, confirm=True)
        await add_orders(shop, size)
        for name, work in {
            "The list": partial(call, "searchSalesOrders"),
            "The list of open orders": partial(call, "searchSalesOrders", status="open"),
            "The list of orders on back-order": partial(call, "searchSalesOrders", status="back_ordered"),
            "One order": partial(call, "getSalesOrder", order_id=first["order_id"]),
            "Back-orders": partial(call, "searchBackOrders"),
            "Back-orders of one item": partial(call, "searchBackOrders", sku="OUT-1"),
        }.items():
            cases.setdefault(name, []).append(work)
    rows = []
    for name, both in cases.items():
        rounds = [[await cpu_ms(owner, work, 40) for work in both] for _ in range(3)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        bench.expect(large <= small * 2, f"at most twice as slow with {LARGE:,} sales orders: {name}")
        rows.append([name, small, large, f"{large / small:.2f}"])
    print_table("Reading sales orders", ["Read", f"CPU ms at {SMALL:,}", f"CPU ms at {LARGE:,}", "Ratio"], rows)
    return shop, call


async def _writes(bench: Bench, owner: Any, shop: Shop, call: Call) -> None:
    priced: dict[str, Any] = {"contact_id": shop.contact_id, "lines": await _three_lines(call, "IN")}
    await call("receiveStock", lines=[line | {"quantity": 10**6, "unit_cost": 4} for line in priced["lines"]])

    async def each_of(tool: str, name: str, ids: list[str], **more: Any) -> float:
        waiting = iter(ids)
        return await cpu_ms(owner, lambda: call(tool, **{name: next(waiting)}, **more), len(ids) - 1)

    async def made(tool: str, name: str, **more: Any) -> list[str]:
        return [(await call(tool, **priced, **more))[name] for _ in range(_WRITES + 1)]

    rounds = []
    for _ in range(_ROUNDS):
        plain, sent = [await made("createInvoice", "invoice_id", type="sales_invoice") for _ in range(2)]
        orders = await made("createSalesOrder", "order_id")
        rounds.append(
            {
                "approveInvoice": await each_of("approveInvoice", "invoice_id", plain),
                "confirmSalesOrder": await each_of("confirmSalesOrder", "order_id", orders),
                "deliverSalesOrder": await each_of("deliverSalesOrder", "order_id", orders),
                "approveInvoice with dispatch": await each_of("approveInvoice", "invoice_id", sent, dispatch=True),
            }
        )
    rows = []
    for name in rounds[0]:
        ratio = statistics.median(each[name] / each["approveInvoice"] for each in rounds)
        bench.expect(ratio <= 1 or "Order" not in name, f"{name} costs no more than approveInvoice")
        rows.append([name, statistics.median(each[name] for each in rounds), f"{ratio:.2f}"])
    print_table("Confirming and delivering three lines", ["Call", "CPU ms", "Ratio to approveInvoice"], rows)
