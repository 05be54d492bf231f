"""Sending a call with the access token of the installation's connected account."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import pydantic_core

from marketplace.calling.installed import Installed
from marketplace.calling.mcp_client import BadReply, Json, Listener, Rejected
from marketplace.catalogue.manifest import ToolTerms
from marketplace.connected_accounts.refreshing import Stored, TokenSource
from services.calls.entries import HIDDEN
from services.identity.caller import Tenant
from services.tools.runtime import Runtime

# In the `_meta` of an error result: the provider did not accept the token, and the tool changed nothing.
TOKEN_REFUSED = "tradehall/account_token_refused"
_MARGIN_SECONDS = 30
# Hiding anything shorter would spoil ordinary text.
_SHORTEST_HIDDEN = 8
Send = Callable[[], Awaitable[Json]]


@dataclass(slots=True)
class AccountToken:
    source: TokenSource
    seconds: int
    account: Stored

    @property
    def token(self) -> str:
        return self.account.tokens.access_token

    @property
    def headers(self) -> dict[str, str]:
        if self.source.oauth.is_declared:
            return {"tradehall-account-token": self.token}
        return {"authorization": f"Bearer {self.token}"}

    async def renew(self, *, refused: bool = False) -> None:
        self.account = await self.source.fresh(self.seconds, self.token if refused else None)

    async def send(self, send: Send) -> Json:
        """A token can end early, and only the provider knows whether the account has. So a refused call is repeated
        once, after a refresh."""
        try:
            result = await self._send(send)
        except Rejected as error:
            # With a declared provider, a 401 is about our assertion.
            if error.status != 401 or self.source.oauth.is_declared:
                raise
        else:
            meta = result.get("_meta")
            if not (result.get("isError") and isinstance(meta, dict) and meta.get(TOKEN_REFUSED) is True):
                return result
        await self.renew(refused=True)
        return await self._send(send)

    async def _send(self, send: Send) -> Json:
        """An app's errors often quote the request that failed, and the reply goes to an agent and into the trail."""
        try:
            return self._hidden(await send())
        except BadReply as error:
            error.args = (self._hidden({"text": str(error)})["text"],)
            raise

    def hiding(self, listen: Listener) -> Listener:
        """Progress and questions reach the caller too, before the reply does."""
        return lambda method, params: listen(method, self._hidden(params))

    def _hidden(self, message: Json) -> Json:
        token = self.token
        if len(token) < _SHORTEST_HIDDEN or pydantic_core.to_json(token)[1:-1] not in pydantic_core.to_json(message):
            return message
        return {name: _without(token, value) for name, value in message.items()}


async def account_token(
    runtime: Runtime, workspace: Tenant, installed: Installed, terms: ToolTerms
) -> AccountToken | None:
    """None for an app that uses no account. It refuses if the account is not connected."""
    manifest = installed.release.manifest
    if manifest.oauth is None:
        return None
    source = TokenSource(runtime, workspace, installed.id, manifest, manifest.oauth)
    seconds = terms.timeout_seconds + 60 * terms.job_minutes + _MARGIN_SECONDS
    return AccountToken(source, seconds, await source.fresh(seconds))


def _without(token: str, value: object) -> object:
    if isinstance(value, dict):
        return {_without(token, name): _without(token, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without(token, inner) for inner in value]
    return value.replace(token, HIDDEN) if isinstance(value, str) else value
