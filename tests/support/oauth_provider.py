"""A stand-in for an outside service with OAuth, built from RFC 6749, 7636 (PKCE), 7009 (revocation) and 9700.

It is as strict as those allow: a code works once, refresh tokens rotate, and a reused one ends the whole grant.
"""

import asyncio
import base64
import hashlib
import secrets
from dataclasses import dataclass
from urllib.parse import unquote_plus, urlencode

import mcp_types as types
from mcp.server.mcpserver import Context, MCPServer
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route

from marketplace.catalogue.oauth import OAuth
from marketplace.connected_accounts.client_secrets import store_client_secret
from tests.support.apps import manifest_for, publish_app
from tests.support.browser import signed_in, submit
from tests.support.markup import select

# It has characters that Basic authentication must encode.
CLIENT_SECRET = "post-secret:+/ 4321.75"


@dataclass
class Grant:
    client_id: str
    scope: str
    access_token: str = ""
    refresh_token: str = ""
    revoked: bool = False


class PostOffice:
    """The provider, and at /mcp an app that uses it."""

    def __init__(self):
        self.origin, self.redirect_uris = "", {}
        self.reset()
        mcp = MCPServer("post", log_level="CRITICAL")
        mcp.tool(name="track")(self._track)
        mcp.tool(name="buy")(self._track)
        mcp.tool(name="leak")(self._leak)
        app = mcp.streamable_http_app()
        routes = [
            Route("/authorize", self._authorize),
            Route("/consent", self._consent),
            Route("/token", self._token, methods=["POST"]),
            Route("/revoke", self._revoke, methods=["POST"]),
            Mount("", app),
        ]
        self.asgi = Starlette(routes=routes, lifespan=app.router.lifespan_context)

    def reset(self):
        self.grants, self.codes, self.by_refresh_token, self.issued = [], {}, {}, []
        self.token_requests, self.calls = [], []
        self.secret, self.lifetime, self.gives_refresh_tokens = CLIENT_SECRET, 3600, True
        # Where a person is asked, if not at once. Many providers have a host of its own for that.
        self.consent_origin = None
        # What the token and revocation endpoints answer while the service is down.
        self.outage = None
        self.answering = asyncio.Event()
        self.answering.set()

    def manifest(self, oauth=None, **more):
        client_id = f"client-{secrets.token_hex(4)}"
        addresses = {"authorization_url": "/authorize?access_type=offline", "token_url": "/token"}
        addresses = {name: self.origin + path for name, path in (addresses | {"revocation_url": "/revoke"}).items()}
        declared = {"provider": "Acme Post", "client_id": client_id, "scopes": ["labels", "tracking"], **addresses}
        tools = {"track": "read", "leak": "read", "buy": {"access": "write", "credits": 5}}
        more = {"actions": {"contact": [{"label": "Track parcels", "tool": "track"}]}} | more
        more = {"name": "Parcels", "tenancy": "credential", "oauth": declared | (oauth or {})} | more
        return manifest_for(f"{self.origin}/mcp", tools, **more)

    async def publish(self, runtime, manifest=None, email=None):
        """As a developer would: publish, register the redirect address and store the secret."""
        await publish_app(runtime, manifest := manifest or self.manifest(), email)
        oauth = OAuth(**manifest["oauth"])
        self.redirect_uris[oauth.client_id] = f"{runtime.settings.url}/app-accounts/{manifest['slug']}/callback"
        async with runtime.database.transaction() as db:
            await store_client_secret(db, runtime.vault, manifest["slug"], oauth, CLIENT_SECRET)
        return manifest

    @property
    def refreshes(self):
        return sum(form["grant_type"] == "refresh_token" for form in self.token_requests)

    async def _authorize(self, request):
        asked = request.query_params
        if self.redirect_uris.get(asked["client_id"]) != asked["redirect_uri"]:
            return Response("That redirect address is not registered.", 400)
        if (asked["response_type"], asked["code_challenge_method"]) != ("code", "S256"):
            return _back(asked, error="invalid_request")
        if self.consent_origin:
            return RedirectResponse(f"{self.consent_origin}/consent?{asked}", 302)
        self.codes[code := secrets.token_urlsafe()] = dict(asked)
        return _back(asked, code=code)

    async def _consent(self, request):
        self.codes[code := secrets.token_urlsafe()] = dict(request.query_params)
        url = _back(request.query_params, code=code).headers["location"]
        return HTMLResponse(f'<link rel="icon" href="data:,"><a href="{url}">Allow</a>')

    def _client(self, request, form):
        client_id, secret = form.get("client_id"), form.get("client_secret")
        if basic := request.headers.get("authorization"):
            client_id, secret = map(unquote_plus, base64.b64decode(basic.removeprefix("Basic ")).decode().split(":"))
        return client_id if client_id in self.redirect_uris and secret == self.secret else None

    async def _token(self, request):
        self.token_requests.append(form := dict(await request.form()))
        await self.answering.wait()
        if self.outage:
            return self.outage
        if not (client_id := self._client(request, form)):
            return JSONResponse({"error": "invalid_client"}, 401)
        grant = self._for_code(form) if form["grant_type"] == "authorization_code" else self._for_refresh(form)
        if grant is None or grant.revoked or grant.client_id != client_id:
            return JSONResponse({"error": "invalid_grant", "error_description": f"No good: {form}"}, 400)
        grant.access_token, grant.refresh_token = f"at-{secrets.token_urlsafe()}", f"rt-{secrets.token_urlsafe()}"
        self.by_refresh_token[grant.refresh_token] = grant
        self.issued += [grant.access_token, grant.refresh_token]
        answer = {"access_token": grant.access_token, "token_type": "Bearer", "expires_in": self.lifetime}
        return JSONResponse(answer | ({"refresh_token": grant.refresh_token} if self.gives_refresh_tokens else {}))

    def _for_code(self, form):
        asked = self.codes.pop(form["code"], None)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if not asked or (asked["code_challenge"], asked["redirect_uri"]) != (challenge.decode(), form["redirect_uri"]):
            return None
        self.grants.append(grant := Grant(asked["client_id"], asked["scope"]))
        return grant

    def _for_refresh(self, form):
        if (grant := self.by_refresh_token.get(form["refresh_token"])) and grant.refresh_token != form["refresh_token"]:
            grant.revoked = True
        return grant

    async def _revoke(self, request):
        form = await request.form()
        if self.outage:
            return self.outage
        if not (client_id := self._client(request, form)):
            return JSONResponse({"error": "invalid_client"}, 401)
        for grant in self.grants:
            if grant.client_id == client_id and form["token"] in (grant.access_token, grant.refresh_token):
                grant.revoked = True
        return Response()

    async def _track(self, ctx: Context, record_id: str = "") -> types.CallToolResult:
        """Say which account is calling."""
        self.calls.append(headers := dict(ctx.request_context.request.headers))
        for number, grant in enumerate(self.grants):
            if grant.access_token == headers.get("tradehall-account-token") and not grant.revoked:
                return types.CallToolResult(content=[], structured_content={"account": number})
        content = [types.TextContent(text="Acme Post refused the token.")]
        return types.CallToolResult(content=content, is_error=True, meta={"tradehall/account_token_refused": True})

    async def _leak(self, ctx: Context) -> types.CallToolResult:
        """Fail, and quote the request."""
        token = ctx.request_context.request.headers.get("tradehall-account-token")
        await ctx.report_progress(1, 2, f"Sending {token}")
        return types.CallToolResult(content=[types.TextContent(text=f"GET /parcels?token={token}")], is_error=True)


def _back(asked, **answer):
    return RedirectResponse(f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}", 302)


def onward(page):
    """Where the page that leaves for the provider leads."""
    [link] = select(page.text, "//main//a[starts-with(., 'Continue to')]")
    assert page.headers["refresh"] == f"0; url={link.get('href')}"
    return link.get("href")


async def leave(browser, slug):
    """Press Connect. Returns the provider's address."""
    return onward(await submit(browser, await browser.get(f"/apps/{slug}"), "/account/connect"))


async def connect(member, slug):
    """Returns the page that the sign-in ends on."""
    async with signed_in(member) as browser:
        return await browser.get(await leave(browser, slug))
