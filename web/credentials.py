"""The bearer token and spend key of an API request, and the challenge when they will not do."""

import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from marketplace.calling import tokens
from marketplace.calling.callbacks import caller_for_app
from services.base.ids import hash_secret
from services.base.refusals import InsufficientScope, Refusal, Unauthorised
from services.billing.keys import find_key
from services.calls.callers import caller_for_token
from services.identity.caller import Caller
from services.oauth.resources import with_query
from services.tools.runtime import Runtime
from web.exchange import SLOW_BODY_SECONDS, Exchange


def bearer_token(headers: Mapping[str, str]) -> str:
    """Empty if there is none."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def authenticate(runtime: Runtime, exchange: Exchange) -> Caller:
    if not (token := bearer_token(exchange.headers)):
        raise Unauthorised("Sign in first: send a token for this workspace as `Authorization: Bearer TOKEN`.")
    if token.startswith(tokens.PREFIX):
        return await caller_for_app(runtime, exchange.slug, token)
    caller = await caller_for_token(runtime.database, runtime.settings, exchange.slug, token)
    if key := exchange.headers.get("x-api-key"):
        caller.spend_key = hash_secret(key)
        async with runtime.database.transaction(caller.workspace.id) as db:
            await find_key(db, caller.person_id, caller.spend_key)
    return caller


async def caller_and_body(runtime: Runtime, exchange: Exchange) -> tuple[Caller, bytes]:
    """A stranger's body is not read, and a caller cannot outlast a revocation by holding one back."""
    caller = await authenticate(runtime, exchange)
    started = time.monotonic()
    body = await exchange.read_body()
    if time.monotonic() - started > SLOW_BODY_SECONDS:
        caller = await authenticate(runtime, exchange)
    return caller, body


def add_refusal_headers(runtime: Runtime, exchange: Exchange, refusal: Refusal) -> None:
    if wait := refusal.details.get("retry_after"):
        exchange.add_header("retry-after", wait)
    if isinstance(refusal, Unauthorised | InsufficientScope) and exchange.slug:
        resource = urlsplit(runtime.settings.address_of(exchange.slug) + "/api/mcp")
        metadata = f"{resource.scheme}://{resource.netloc}/.well-known/oauth-protected-resource{resource.path}"
        metadata = with_query(metadata, exchange.scope["query_string"])
        error = "insufficient_scope" if isinstance(refusal, InsufficientScope) else "invalid_token"
        reason = f'error="{error}", ' if "authorization" in exchange.headers else ""
        exchange.add_header("www-authenticate", f'Bearer {reason}resource_metadata="{metadata}", scope="read write"')
