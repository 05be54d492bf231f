"""A request that is held open does not keep the rights that it began with."""

import asyncio
import json

from starlette.requests import Request

from tests.support.browser import signed_in
from tests.support.business import Member, eventually
from tradehall.enrol import enrol
from web.exchange import SLOW_BODY_SECONDS, Exchange


async def test_a_member_who_is_removed_while_a_body_is_on_its_way_changes_nothing(business, runtime, http, monkeypatch):
    email = f"leaver@{business.workspace.slug}.example"
    member = Member(runtime, business.workspace, email, await enrol(runtime, business.workspace, email, "admin"))
    go_on, api = asyncio.Event(), f"{business.workspace.address}/api"

    reading = []

    def noting(read):
        def begin(request, **options):
            reading.append(request)
            return read(request, **options)

        return begin

    monkeypatch.setattr(Exchange, "read_body", noting(Exchange.read_body))
    monkeypatch.setattr(Request, "form", noting(Request.form))

    async def post(client, url, body, kind="application/json", **headers):
        async def slowly():
            yield body[:1].encode()
            await go_on.wait()
            yield body[1:].encode()

        headers |= {"content-type": kind, "content-length": str(len(body))}
        return (await client.post(url, content=slowly(), headers=headers, follow_redirects=False)).status_code

    call = {"name": "createContact", "arguments": {"name": "Late"}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    async with signed_in(member) as browser, signed_in(business.owner) as staying:
        answers = asyncio.gather(
            post(http, f"{api}/tools/createContact", '{"name": "Late"}', **member.headers),
            post(http, f"{api}/mcp", message, accept="application/json, text/event-stream", **member.headers),
            post(http, f"{api}/agent", '{"request": "Hello"}', **member.headers),
            post(browser, "/contacts/new", "name=Late", "application/x-www-form-urlencoded"),
            post(staying, "/contacts/new", "name=Slow", "application/x-www-form-urlencoded"),
        )
        # Each has been let in by the time that its body is asked for.
        await eventually(lambda: asyncio.sleep(0, len(reading) == 5))
        await member.in_person.call("leaveWorkspace")
        await asyncio.sleep(SLOW_BODY_SECONDS * 1.2)
        go_on.set()
        assert await answers == [401, 401, 401, 404, 303]
    assert [item["name"] for item in (await business.owner.call("searchContacts"))["items"]] == ["Slow"]
