"""An MCP server that asks for OAuth itself. Its endpoints, metadata and checks are all the official SDK's."""

import secrets
from contextlib import asynccontextmanager

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import JSONResponse, PlainTextResponse

from tests.support.apps import manifest_for, serving
from tests.support.http_clients import http_client

SERVER_METADATA = "/.well-known/oauth-authorization-server"


class Notebook:
    """The storage that the SDK leaves to a server's author."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.people = 0
        # Served in place of the SDK's own documents, by path.
        self.documents = {}
        self.redirect_extras = {}
        self.legacy = False

    def start(self, origin):
        self.origin = origin
        self.auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=True,
            required_scopes=["notes"],
            client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["notes"]),
            revocation_options=RevocationOptions(enabled=True),
        )
        self.mcp = MCPServer("notebook", auth_server_provider=self, auth=self.auth, log_level="CRITICAL")

        @self.mcp.tool()
        def whoami() -> str:
            """Say whose notebook this is."""
            return get_access_token().subject

        self.app = self.mcp.streamable_http_app()

    async def __call__(self, scope, receive, send):
        if document := self.documents.get(scope["path"]):
            return await JSONResponse(document)(scope, receive, send)
        if self.legacy and dict(scope["headers"]).get(b"mcp-protocol-version") == b"2026-07-28":
            return await PlainTextResponse("No session", 400)(scope, receive, send)
        return await self.app(scope, receive, send)

    def manifest(self, **more):
        more = {"name": "Notebook", "tenancy": "credential", "oauth": {"provider": "Notebook"}} | more
        return manifest_for(f"{self.origin}/mcp", {"whoami": "read"}, **more)

    def change_metadata(self, **changes):
        auth = self.auth
        usual = build_metadata(auth.issuer_url, None, auth.client_registration_options, auth.revocation_options)
        self.documents[SERVER_METADATA] = usual.model_dump(mode="json", exclude_none=True) | changes

    def developers_header(self):
        token = self._issue("developer", ["notes"], f"{self.origin}/mcp", "the developer").access_token
        return {"Authorization": f"Bearer {token}"}

    async def get_client(self, client_id):
        if not client_id.startswith("http"):
            return self.clients.get(client_id)
        async with http_client() as http:
            document = (await http.get(client_id)).json()
        assert document["client_id"] == client_id
        return OAuthClientInformationFull.model_validate(document | {"scope": "notes"})

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.people += 1
        code = secrets.token_urlsafe()
        self.codes[code] = AuthorizationCode(
            code=code, expires_at=2**32, client_id=client.client_id, subject=f"person {self.people}", **dict(params)
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state, **self.redirect_extras)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client.client_id, code.scopes, code.resource, code.subject)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, old, scopes):
        await self.revoke_token(old)
        return self._issue(client.client_id, scopes, old.resource, old.subject)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.pop(token.token, None)
        self.refresh.pop(token.token, None)

    def _issue(self, client_id, scopes, resource, subject):
        facts = {"client_id": client_id, "scopes": scopes, "resource": resource, "subject": subject}
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        self.access[access] = AccessToken(token=access, **facts)
        self.refresh[refresh] = RefreshToken(token=refresh, **facts)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@asynccontextmanager
async def serving_notebook(runtime):
    """The SDK must know the server's address before it can make the application."""
    notebook = Notebook()
    async with serving(runtime, notebook, lifespan="off") as origin:
        notebook.start(origin)
        async with notebook.mcp.session_manager.run():
            yield notebook
