"""A workspace and its members, calling tools through the whole pipeline."""

import asyncio
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import jsonschema_rs
import orjson
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from services.base.jsonio import loads
from services.base.refusals import Refusal
from services.calls.callers import caller_for_token
from services.calls.checks import check_workspace
from services.calls.jobs import run_job
from services.calls.pipeline import call_tool
from services.calls.provisioning import NewWorkspace
from services.identity.authenticate import caller_for_person
from services.identity.caller import Channel, Tenant
from services.tools.runtime import Runtime
from tests.support.http_clients import http_client
from tradehall.enrol import enrol, found_workspace

D = Decimal


@cache
def _result_validator(tool):
    return jsonschema_rs.validator_for(tool.output_schema)


@dataclass
class Member:
    """Calls as an agent with a personal token would. `member.in_person` calls as their browser would."""

    runtime: Runtime
    workspace: Tenant
    email: str
    token: str
    channel: Channel = Channel.TOKEN

    @property
    def in_person(self):
        return Member(self.runtime, self.workspace, self.email, self.token, Channel.BROWSER)

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"}

    async def caller(self):
        where = (self.runtime.database, self.runtime.settings, self.workspace.slug)
        caller = await caller_for_token(*where, self.token)
        return (
            caller if self.channel is Channel.TOKEN else await caller_for_person(*where, caller.person_id, self.channel)
        )

    async def call(self, tool, /, **arguments):
        """The result, checked against the tool's output schema, with fractions as Decimals."""
        caller = await self.caller()
        outcome = await call_tool(self.runtime, caller, tool, arguments)
        if (found := await self.runtime.find_tool(caller.workspace, tool)).output_schema:
            _result_validator(found).validate(orjson.loads(outcome.body))
        return loads(outcome.body) if outcome.body else outcome.content

    async def refused(self, code, tool, /, **arguments):
        """The refusal, which must have this code."""
        try:
            result = await self.call(tool, **arguments)
        except Refusal as error:
            refusal = error
        else:
            raise AssertionError(f"{tool} was not refused: {result}")
        assert refusal.code == code, refusal.message
        return refusal

    @asynccontextmanager
    async def mcp(self, url=None, headers=None, **options):
        """The official SDK's client. It needs the `server` fixture, or the URL of a launched one."""
        async with http_client(headers=self.headers | (headers or {})) as http:
            transport = streamable_http_client(url or self.workspace.mcp_url, http_client=http)
            async with Client(transport, **options) as client:
                yield client


@dataclass
class Business:
    runtime: Runtime
    workspace: Tenant
    owner: Member

    async def member(self, role):
        email = f"{role.replace('_', '-')}-{secrets.token_hex(3)}@{self.workspace.slug}.example"
        return Member(self.runtime, self.workspace, email, await enrol(self.runtime, self.workspace, email, role))

    def transaction(self):
        return self.runtime.database.transaction(self.workspace.id)

    async def sql(self, statement, *values):
        async with self.transaction() as db:
            return await db.fetch(statement, *values)

    async def breaches(self):
        return await check_workspace(self.runtime, (await self.owner.caller()).workspace)

    async def run_jobs(self):
        """Run this workspace's due jobs, and wait for any that the job worker took first."""
        async with asyncio.timeout(60):
            unfinished = "SELECT id FROM outbox WHERE run_after <= now() OR (attempts > 0 AND last_error IS NULL)"
            while jobs := await self.sql(unfinished):
                for job in jobs:
                    await run_job(self.runtime, self.workspace.id, job["id"])
                await asyncio.sleep(0.01)


async def open_business(runtime, **details):
    slug = f"t{secrets.token_hex(5)}"
    email = f"owner@{slug}.example"
    new = NewWorkspace(**{"slug": slug, "name": "Test Trading Ltd"} | details)
    workspace, token = await found_workspace(runtime, new, email)
    return Business(runtime, workspace, Member(runtime, workspace, email, token))


async def eventually(probe, seconds=60):
    """The first truthy value of an async function."""
    async with asyncio.timeout(seconds):
        while not (value := await probe()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return value
