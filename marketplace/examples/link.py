"""An app's side of the protocol: verifying that a call is Tradehall's, and calling back."""

import asyncio
import json
import os
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from opentelemetry.propagate import inject

_RETRIES = 5


class Refused(ToolError):
    """Tradehall answered a call back with a refusal, so nothing was done."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.code: str = problem["code"]
        self.problem = problem
        # Without the next step, which is written for an agent.
        self.sentence: str = problem["detail"].replace(problem.get("next_step") or "", "").strip()


class NoReply(ToolError):
    """A call back may or may not have been done."""


@dataclass(frozen=True)
class Call:
    # Keep each customer's data apart by this. It outlasts uninstalling and installing again.
    workspace_id: str
    installation_id: str
    person_id: str
    # The same when a call is repeated.
    call_id: str
    address: str
    settings: dict[str, str] = field(repr=False)
    token: str = field(repr=False)
    http: httpx2.AsyncClient = field(repr=False)
    # A job has the time to wait when Tradehall asks it to. An ordinary call does not.
    patient: bool = False

    async def run(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """Run one of the workspace's tools as the person who called, within the manifest's permissions."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        # The MCP SDK has made the call's trace the current one, and this keeps the call back in it.
        inject(headers)
        # Decimals go as text and come back as decimals, so that money stays exact.
        body = json.dumps(arguments, default=str)
        try:
            for retries_left in reversed(range(_RETRIES if self.patient else 1)):
                response = await self.http.post(f"{self.address}/api/tools/{tool}", content=body, headers=headers)
                answer: dict[str, Any] = response.json(parse_float=Decimal)
                if not (retries_left and response.is_error and "retry_after" in answer):
                    break
                await asyncio.sleep(answer["retry_after"])
            if response.is_client_error:
                raise Refused(answer)
            response.raise_for_status()
        except (httpx2.HTTPError, ValueError, KeyError) as error:
            raise NoReply(f"Tradehall did not say whether {tool} was done. Try again.") from error
        return answer


class Tradehall:
    """The one installation that this app trusts, named by TRADEHALL_SERVER."""

    def __init__(self, manifest: Path) -> None:
        self.url = os.environ.get("TRADEHALL_SERVER", "http://localhost:8000").rstrip("/")
        self.manifest = json.loads(manifest.read_text(encoding="utf-8"))
        # A short cooldown, so that a rotated key is fetched as soon as it is used.
        self._keys = jwt.PyJWKClient(f"{self.url}/.well-known/jwks.json", timeout=10, cooldown_duration=1)
        self._http = httpx2.AsyncClient(timeout=20)

    async def verify(self, ctx: Context[Any, Any]) -> Call:
        """Begin every tool with this. Listing the tools stays open, as `tradehall app check` needs."""
        headers = ctx.headers or {}
        try:
            claims = await asyncio.to_thread(self._claims, headers.get("tradehall-assertion", ""))
        except jwt.PyJWTError as error:
            raise ToolError(f"This call is not signed by {self.url} for this app: {error}") from error
        return Call(
            workspace_id=claims["workspace_id"],
            installation_id=claims["installation_id"],
            person_id=claims["sub"],
            call_id=claims["call_id"],
            address=claims["address"],
            settings=dict[str, Any](ctx.request_context.meta or {}).get("tradehall/settings", {}),
            token=headers.get("tradehall-callback-token", ""),
            http=self._http,
        )

    def _claims(self, assertion: str) -> dict[str, Any]:
        if "kid" not in jwt.get_unverified_header(assertion):
            raise jwt.InvalidTokenError("It names no key")
        claims = jwt.decode(
            assertion,
            self._keys.get_signing_key_from_jwt(assertion),
            algorithms=["ES256"],
            audience=self.manifest["slug"],
            issuer=self.url,
            leeway=5,
            options={"require": ["exp", "purpose"]},
        )
        if claims["purpose"] != "call":
            raise jwt.InvalidTokenError("It is not for a call")
        return claims

    def serve(self, server: MCPServer[Any]) -> None:
        """On HOST and PORT, which default to loopback and the port in the manifest's URL."""
        server.run(
            "streamable-http",
            host=os.environ.get("HOST", "127.0.0.1"),
            port=int(os.environ.get("PORT") or urlsplit(self.manifest["url"]).port or 9000),
            stateless_http=True,
            # Signatures guard every call, and a proxy in front may send any Host.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
