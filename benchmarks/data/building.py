"""Building a small workspace, a large one and a crowd of others, or finding those that an earlier run kept."""

import asyncio
import base64
import io
import json
import secrets
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import asyncpg
from PIL import Image

from benchmarks.apps import add_app
from benchmarks.harness import Shop, open_shop
from services.audit.sealing import head_of, sign_head
from services.base.jsonio import dumps
from services.billing.amounts import to_millicredits
from services.billing.operator import grant_credits
from services.calls.backlog import drain_backlog
from services.identity.authenticate import find_workspace
from services.tools.runtime import Runtime
from tradehall.enrol import enrol

SMALL, LARGE, WORKSPACES = 1_000, 100_000, 10_000
WORK = [{"description": "Work", "unit_price": 100, "tax_rate": 20}]
_COMPANY = {"street": "4 Mill Lane", "city": "Leeds", "postal_code": "LS1 4AP", "tax_number": "GB 980 7806 84"}
_COMPANY |= {"email": "accounts@bench.example", "phone": "0113 496 0000"}

# Foreign keys and plain indexes: how to drop each, and how to make it again. Some indexes stay, because a trigger
# searches those tables for each new item, which without them takes hours.
_KEYS = """
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE contype = 'f'
    UNION ALL SELECT 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index
    WHERE NOT indisunique AND indrelid IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)
      AND indrelid <> ALL ('{invoices, invoice_lines, reservations, reservation_lines}'::regclass[])"""


@dataclass(frozen=True)
class DataSet:
    small: Shop
    large: Shop
    # The model of the workspaces crowd-1, crowd-2 and so on.
    crowd: Shop
    copies: int = WORKSPACES - 3


async def open_data_set(runtime: Runtime) -> DataSet:
    record = runtime.settings.home / "data-set.json"
    if not record.exists():
        print("Building the workspaces...", file=sys.stderr)
        started, shops = time.perf_counter(), await _build(runtime)
        record.write_text(json.dumps([(shop.workspace.slug, shop.token, shop.contact_id) for shop in shops]))
        print(f"Built in {time.perf_counter() - started:.0f} seconds.", file=sys.stderr)
    small, large, crowd = [
        Shop(runtime, await find_workspace(runtime.database, runtime.settings, slug), *rest)
        for slug, *rest in json.loads(record.read_text())
    ]
    return DataSet(small, large, crowd)


async def _build(runtime: Runtime) -> list[Shop]:
    small, large, crowd = [await open_shop(runtime, slug) for slug in ("small", "large", "crowd")]
    await add_app(crowd)
    async with _without_keys(runtime):
        await fill(small, SMALL)
        await fill(large, LARGE)
        await multiply(crowd, WORKSPACES - 3)
    return [small, large, crowd]


async def fill(shop: Shop, size: int) -> None:
    """Three years of a business with so many invoices. The triggers that keep totals run as for any other row."""
    await _set_up(shop)
    company = dumps(await shop.do("getCompany")).decode()
    await drain_backlog(shop.runtime, shop.workspace.id)
    await asyncio.gather(_run(shop, size, "books", "sales", "stock", company=company), _run(shop, size, "calls"))
    async with shop.runtime.database.transaction(shop.workspace.id) as db:
        [last] = await db.fetch("SELECT seq, hash FROM audit_seals ORDER BY seq DESC LIMIT 1")
        await sign_head(db, (await head_of(db, shop.runtime.vault)).key, *last)


async def open_seller(runtime: Runtime, size: int) -> Shop:
    """A workspace with so many sales invoices of three lines each, or the one that an earlier run kept."""
    record = runtime.settings.home / "seller.json"
    if not record.exists():
        print("Building the seller's workspace...", file=sys.stderr)
        shop = await open_shop(runtime, f"seller-{secrets.token_hex(3)}")
        await shop.do("updateCompany", **_COMPANY)
        await shop.do("createInvoice", type="sales_invoice", contact_id=shop.contact_id, lines=WORK)
        await _run(shop, size, "lines", company=dumps(await shop.do("getCompany")).decode())
        async with asyncpg.create_pool(runtime.settings.database_owner_url, min_size=1, max_size=1) as pool:
            await pool.execute("VACUUM ANALYZE")
        record.write_text(json.dumps([shop.workspace.slug, shop.token]))
    slug, token = json.loads(record.read_text())
    return Shop(runtime, await find_workspace(runtime.database, runtime.settings, slug), token)


async def add_orders(shop: Shop, size: int) -> None:
    """It must have one sales order already."""
    await _run(shop, size, "orders")


async def multiply(shop: Shop, copies: int) -> None:
    await _run(shop, copies, "crowd")


def logo() -> str:
    Image.new("RGB", (240, 80), "teal").save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


async def _set_up(shop: Shop) -> None:
    """Settings, colleagues, and the real rows that the SQL takes as its models."""
    runtime, workspace = shop.runtime, shop.workspace
    await shop.do("updateCompany", **_COMPANY)
    await shop.do("setLogo", image_base64=logo())
    await shop.do("updateEinvoiceSettings", iban="GB33BUKB20201555555555", electronic_address="9932:GB980780684")
    await shop.do("saveAccount", code="1010", name="Savings", type="asset", bank_currency="GBP")
    await shop.do("saveLocation", name="Shop")
    for number in range(9):
        await enrol(runtime, workspace, f"seller{number}@{workspace.slug}.example", "sales")
    await add_app(shop)
    await grant_credits(runtime.database, workspace, to_millicredits(10**6))
    for which in ({}, {"app": "bench"}, {"member": (await shop.owner()).email}):
        for period in ("day", "month"):
            await shop.do("setBudget", period=period, credits=10**6, **which)
    await shop.do("createWebhook", url=f"{runtime.settings.private_app_origins[-1]}/events", events=["item.archived"])
    priced = {"contact_id": shop.contact_id, "lines": WORK}
    await shop.do("createInvoice", type="sales_invoice", **priced)
    await shop.do("saveQuote", **priced)
    await shop.do("saveRecurringInvoice", start_date=workspace.today() + timedelta(days=20), confirm=True, **priced)


async def _run(shop: Shop, size: int, *files: str, company: str = "") -> None:
    given = {"tradehall.workspace": str(shop.workspace.id), "bench.size": str(size), "bench.company": company}
    connection = await asyncpg.connect(shop.runtime.settings.database_owner_url, server_settings=given)
    try:
        for name in ("common", *files):
            await connection.execute(Path(__file__).with_name(f"{name}.sql").read_text())
    finally:
        await connection.close()


@asynccontextmanager
async def _without_keys(runtime: Runtime) -> AsyncIterator[None]:
    """Checking and indexing everything at the end takes a fraction of the time that doing so row by row does."""
    roomy = {"maintenance_work_mem": "512MB"}
    async with asyncpg.create_pool(
        runtime.settings.database_owner_url, min_size=2, max_size=2, server_settings=roomy
    ) as pool:
        keys = await pool.fetch(_KEYS)
        for drop, _ in keys:
            await pool.execute(drop)
        yield
        await asyncio.gather(*(pool.execute(make) for _, make in keys if make.startswith("CREATE")))
        await pool.execute("VACUUM ANALYZE")
        for _, make in keys:
            if make.startswith("ALTER"):
                await pool.execute(make)
