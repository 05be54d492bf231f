"""SIGTERM, sent to real processes."""

import asyncio

import httpx2
import pytest
from mcp.server.mcpserver import Context, MCPServer

from tests.marketplace.sample import call_back
from tests.support.apps import install_app, manifest_for, serving
from tests.support.business import eventually
from tests.support.http_clients import http_client
from tests.support.processes import COMMAND, environment_for


async def test_streams_end_and_a_call_under_way_is_answered_though_its_app_calls_back(business, owner, runtime, launch):
    app = MCPServer("slow", log_level="CRITICAL")
    hears, arrived, go_on = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @app.tool()
    async def look(ctx: Context) -> int:
        """Calls back, when the test lets it."""
        arrived.set()
        await go_on.wait()
        return (await call_back(ctx.request_context.request.headers, address, "searchContacts", {}))["status"]

    async def listen_until_it_ends():
        async with owner.mcp(f"{address}/api/mcp") as client, client.listen(tools_list_changed=True) as changes:
            hears.set()
            return [change async for change in changes]

    async def is_not_ready():
        return (await http.get(f"{served.url}/readyz")).status_code == 503

    async def is_told_to_reconnect():
        answer = await http.post(f"{address}/api/tools/searchContacts")
        assert answer.status_code == 200
        return answer.headers.get("connection") == "close"

    async with (
        serving(runtime, app.streamable_http_app()) as origin,
        http_client(headers=owner.headers) as http,
    ):
        manifest = manifest_for(f"{origin}/mcp", {"look": "read"}, permissions=["contacts.read"])
        slug = await install_app(business, manifest)
        served = await launch(TRADEHALL_PRIVATE_APP_ORIGINS=origin, TRADEHALL_DRAIN_SECONDS="6")
        address = f"{served.url}/w/{business.workspace.slug}"
        listening = asyncio.create_task(listen_until_it_ends())
        await hears.wait()
        call = asyncio.create_task(http.post(f"{address}/api/tools/{slug}_look"))
        await arrived.wait()
        served.process.terminate()
        await eventually(is_not_ready)
        go_on.set()
        assert (await call).json() == {"result": 200}
        await eventually(is_told_to_reconnect)
        assert await asyncio.wait_for(listening, 60) == []
        assert await served.process.wait() == 0
        with pytest.raises(httpx2.ConnectError):
            await http.get(f"{served.url}/healthz")


async def test_a_worker_on_its_own_keeps_its_heartbeat_and_stops_cleanly(runtime, tmp_path):
    heartbeat, beats = tmp_path / "alive", set()
    # Nothing listens there: the heartbeat goes on through an outage, and this worker takes no other test's job.
    environment = environment_for(runtime.settings, TRADEHALL_REDIS_URL=f"unix://{tmp_path}/none")
    worker = await asyncio.create_subprocess_exec(COMMAND, "worker", "--heartbeat", heartbeat, env=environment)

    async def keeps_beating():
        if heartbeat.exists():
            beats.add(heartbeat.stat().st_mtime_ns)
        return len(beats) > 2

    try:
        await eventually(keeps_beating, 90)
    finally:
        worker.terminate()
    assert await worker.wait() == 0
