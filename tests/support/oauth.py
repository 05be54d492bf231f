"""An OAuth client program, step by step, and a site that publishes its documents."""

import asyncio
import secrets
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx2
import uvicorn
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from starlette.requests import Request
from starlette.responses import Response

from tests.support.apps import config_for
from tradehall.wiring import running
from web.app import create_app

HOST_FORM = "http://{slug}.localhost:{port}"
CALLBACK = "https://agent.example/callback"


@dataclass
class Program:
    http: httpx2.AsyncClient
    client_id: str
    redirect_uri: str = CALLBACK
    verifier: str = field(default_factory=lambda: secrets.token_urlsafe(40))

    def request(self, workspace, **changes):
        """The parameters of an authorisation request. None leaves one out."""
        return _without_none(
            {
                "response_type": "code",
                "client_id": self.client_id,
                "redirect_uri": self.redirect_uri,
                "code_challenge": create_s256_code_challenge(self.verifier),
                "code_challenge_method": "S256",
                "scope": "read write",
                "state": "a b&c",
                "resource": workspace.mcp_url,
            }
            | changes
        )

    async def code_from(self, member, **choices):
        """What the consent page's button does."""
        challenge = create_s256_code_challenge(self.verifier)
        asked = {"client_id": self.client_id, "redirect_uri": self.redirect_uri, "code_challenge": challenge}
        return (await member.in_person.call("approveConnection", **asked, **choices))["code"]

    async def post(self, path, **form):
        return await self.http.post(path, data=_without_none({"client_id": self.client_id} | form))

    async def redeem(self, code, **changes):
        form = {"code": code, "redirect_uri": self.redirect_uri, "code_verifier": self.verifier} | changes
        return await self.post("/oauth/token", grant_type="authorization_code", **form)

    async def refresh(self, tokens, **changes):
        return await self.post(
            "/oauth/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes
        )

    async def connect(self, member, **choices):
        return granted(await self.redeem(await self.code_from(member, **choices)))


async def register(http, redirect_uri=CALLBACK, **metadata):
    answer = await http.post(
        "/oauth/register", json={"client_name": "Test Agent", "redirect_uris": [redirect_uri]} | metadata
    )
    assert answer.status_code == 201, answer.text
    return Program(http, answer.json()["client_id"], redirect_uri)


def granted(response):
    assert response.status_code == 200, response.text
    return response.json()


def error_of(response):
    assert response.status_code in (400, 401), response.text
    return response.json()["error"]


async def call_with(http, tokens, url, tool="searchContacts", **arguments):
    """One MCP call, as the HTTP response."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = {
        "Authorization": f"Bearer {tokens['access_token']}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }
    return await http.post(url, json=message, headers=headers)


def _without_none(values):
    return {name: value for name, value in values.items() if value is not None}


@dataclass
class Site:
    origin: str = ""
    # By path: a Starlette response.
    pages: dict = field(default_factory=dict)
    visits: list = field(default_factory=list)

    async def __call__(self, scope, receive, send):
        self.visits.append(Request(scope).url)
        await self.pages.get(scope["path"], Response("Nothing here.", 404))(scope, receive, send)


@asynccontextmanager
async def open_site():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site = Site(f"http://127.0.0.1:{listener.getsockname()[1]}")
        async with serving(site, listener, lifespan="off"):
            yield site


@asynccontextmanager
async def second_installation(runtime, workspace_url="", **changes):
    """A web worker with other settings on the same database. `{port}` in `workspace_url` is its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        addresses = {"url": f"http://localhost:{port}", "workspace_url": workspace_url.replace("{port}", port)}
        async with (
            running(runtime.settings.model_copy(update=addresses | changes)) as other,
            serving(create_app(other), listener),
        ):
            yield other


@asynccontextmanager
async def serving(app, listener, **options):
    server = uvicorn.Server(config_for(app, timeout_graceful_shutdown=1, ws="none", **options))
    task = asyncio.create_task(server.serve([listener]))
    while not server.started:
        assert not task.done(), task.exception()
        await asyncio.sleep(0.01)
    try:
        yield
    finally:
        server.should_exit = True
        await task


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client
