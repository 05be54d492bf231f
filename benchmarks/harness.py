"""A web worker, a job worker, an app and a baseline worker, on one Postgres, for the suites to measure."""

import asyncio
import os
import secrets
import socket
import statistics
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import astuple, dataclass, field
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

import asyncpg
import psutil

from benchmarks import baseline
from benchmarks.load import Measured, Request, mcp_request, measure
from services.accounts.sessions import start_session
from services.base.jsonio import loads
from services.base.settings import Settings
from services.calls.backlog import drain_backlogs
from services.calls.callers import caller_for_token
from services.calls.pipeline import call_tool
from services.calls.provisioning import NewWorkspace
from services.identity.authenticate import caller_for_person
from services.identity.caller import Caller, Channel, Tenant
from services.tools import listing
from services.tools.runtime import Runtime
from tradehall.embedded.ports import free_port
from tradehall.enrol import found_workspace
from tradehall.migrate import migrate
from tradehall.supervisor import workers
from tradehall.wiring import running
from web.pages.kit.site import Site

_CONNECTIONS, _ROUNDS = 16, 3
# What this run has printed, by title.
TABLES: dict[str, str] = {}


@dataclass
class Shop:
    """A workspace with one contact."""

    runtime: Runtime
    workspace: Tenant
    token: str
    contact_id: str = ""

    async def owner(self) -> Caller:
        where = (self.runtime.database, self.runtime.settings, self.workspace.slug)
        return await caller_for_person(*where, (await caller_for_token(*where, self.token)).person_id, Channel.OPERATOR)

    async def do(self, tool: str, /, **arguments: Any) -> Any:
        """Set something up, in this process."""
        return loads((await call_tool(self.runtime, await self.owner(), tool, arguments)).body or b"null")

    def call(self, tool: str | None, arguments: Any = None, **options: str) -> Request:
        return mcp_request(self.workspace.mcp_url, self.token, tool, arguments, **options)

    @property
    def get_contact(self) -> Request:
        return self.call("getContact", {"contact_id": self.contact_id})


async def browser_of(runtime: Runtime, person_id: UUID) -> dict[str, str]:
    """The headers of a browser that this person has signed in with."""
    site, session_id = Site(runtime), await start_session(runtime.database, person_id)
    return {
        "cookie": f"{site.cookie_name('session')}={site.session_cookie(session_id, site.host)}",
        "x-csrf-token": site.sign("csrf", session_id.hex),
    }


async def open_shop(runtime: Runtime, slug: str) -> Shop:
    shop = Shop(runtime, *await found_workspace(runtime, NewWorkspace(slug=slug, name=slug), f"owner@{slug}.example"))
    address = {"email": "accounts@acme.example", "street": "1 High Street", "city": "Leeds"}
    shop.contact_id = (await shop.do("createContact", name="Acme Ltd", **address))["contact_id"]
    return shop


@dataclass
class Bench:
    runtime: Runtime
    shop: Shop
    worker: psutil.Process
    job_worker: psutil.Process
    baseline_worker: psutil.Process
    baseline_url: str
    options: Namespace
    # Targets that were missed. Any makes the run exit 1.
    missed: list[str] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return float(self.options.seconds)

    def on_baseline(self, request: Request) -> Request:
        return Request(self.baseline_url, request.headers, request.body)

    async def compare(self, *requests: Request) -> list[Measured]:
        """The median of several rounds for each. They take turns, so that a busy moment falls on all alike."""
        results: list[list[Measured]] = [[] for _ in requests]
        for seconds in (self.seconds / 4, *[self.seconds] * _ROUNDS):
            for request, measured in zip(requests, results, strict=True):
                worker = self.baseline_worker if request.url == self.baseline_url else self.worker
                measured.append(await measure(request, worker, seconds, _CONNECTIONS))
                # Or the job worker would seal this round's last entries during the next, which may be the baseline's.
                await drain_backlogs(self.runtime)
        # The first round only warms up.
        return [Measured(*map(statistics.median, zip(*map(astuple, each[1:]), strict=True))) for each in results]

    def expect(self, met: bool, target: str) -> None:
        if not met:
            self.missed.append(target)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> None:
    """As Markdown."""
    lines = [
        "| " + " | ".join(f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        for row in (headings, ["---"] * len(headings), *rows)
    ]
    TABLES[title] = "\n\n".join(filter(None, (note, "\n".join(lines))))
    print(f"\n## {title}\n\n{TABLES[title]}", flush=True)


@asynccontextmanager
async def serving(module: str, url: str, *arguments: str, **environment: str) -> AsyncIterator[psutil.Process]:
    """Run a file of this folder as a server on the URL's port."""
    command = (sys.executable, "-m", f"benchmarks.{module}", str(urlsplit(url).port), *arguments)
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | environment)
    server = psutil.Process(process.pid)
    try:
        # Asked of the process, so that nothing is sent to another program that took the port first.
        while not any(link.status == psutil.CONN_LISTEN for link in server.net_connections("tcp")):
            await asyncio.sleep(0.1)
            if process.returncode is not None:
                raise RuntimeError(f"benchmarks.{module} could not start.")
        yield server
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@asynccontextmanager
async def open_bench(settings: Settings, listener: socket.socket, options: Namespace) -> AsyncIterator[Bench]:
    await migrate(settings)
    await _follow_app(settings)
    async with running(settings) as runtime:
        shop = await open_shop(runtime, f"plain-{secrets.token_hex(3)}")
        await baseline.set_up(settings.database_owner_url, shop.token, UUID(shop.contact_id))
        caller = await caller_for_token(runtime.database, settings, shop.workspace.slug, shop.token)
        listed = settings.home / "tools.json"
        listed.write_bytes(
            b"[%b]" % b",".join(tool.definition for tool in listing.listed(await runtime.tools_for(caller)))
        )
        url = f"http://127.0.0.1:{free_port(settings.home / 'baseline.port')}/mcp"
        async with (
            serving("baseline", url, str(listed), BASELINE_DATABASE_URL=settings.database_owner_url) as theirs,
            serving("app_server", settings.private_app_origins[0]),
        ):
            # The job worker runs too, since counting and sealing calls is part of their cost.
            with workers(settings, listener, 1, jobs=True) as children:
                worker, job_worker = (psutil.Process(child.process.pid) for child in children)
                await measure(shop.get_contact, worker, 0.01, 1)
                yield Bench(runtime, shop, worker, job_worker, theirs, url, options)


async def _follow_app(settings: Settings) -> None:
    """Kept data names the port that the app had then."""
    connection = await asyncpg.connect(settings.database_owner_url)
    try:
        for table, column in (("app_versions", "manifest"), ("webhooks", "url")):
            moved = rf"UPDATE {table} SET {column} = regexp_replace({column}, 'http://127\.0\.0\.1:\d+', $1)"
            await connection.execute(moved, settings.private_app_origins[0])
    finally:
        await connection.close()
