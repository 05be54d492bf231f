"""Publishing with a publisher token, our public keys, background tokens, and an app's installations."""

from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID

from fastapi import FastAPI
from pydantic import Field
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from marketplace.calling.callbacks import background_token
from marketplace.calling.installations import ListInstallations, list_installations
from marketplace.calling.signing import JWKS_PATH, public_keys
from marketplace.catalogue.values import Slug
from marketplace.publishing.publish import publish
from marketplace.publishing.publishers import publisher_for_token
from marketplace.sandbox.activity import sandbox_activity
from marketplace.sandbox.builds import install_build
from marketplace.usage import charges
from services.apps.models import Publisher
from services.base.jsonio import dumps, parse
from services.base.refusals import Refusal, Unauthorised
from services.tools.fields import Args
from services.tools.runtime import Runtime
from services.tools.validation import validate
from web.credentials import bearer_token
from web.exchange import Exchange
from web.rest.endpoint import reply_with_problem


class _Sent(Args):
    manifest: dict[str, Any]
    headers: dict[str, str] | None = None
    may_run: list[str] = Field([], max_length=200)


class Submission(_Sent):
    check_only: bool = False


class NewBuild(_Sent):
    settings: dict[str, str] = Field({}, max_length=20)


class TokenRequest(Args):
    app: Slug
    workspace_id: UUID


class _Endpoint:
    """JSON in and out, with refusals as the workspace's own API gives them."""

    def __init__(self, runtime: Runtime, answer: Callable[[Runtime, Exchange], Awaitable[object]]) -> None:
        self._runtime, self._answer = runtime, answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send, "")
        try:
            answer = await self._answer(self._runtime, exchange)
        except ClientDisconnect:
            return None
        except Refusal as refusal:
            if isinstance(refusal, Unauthorised):
                exchange.add_header("www-authenticate", "Bearer")
            return await reply_with_problem(self._runtime, exchange, refusal)
        return await exchange.reply(200, dumps(answer))


async def _keys(runtime: Runtime, _: Exchange) -> object:
    return await public_keys(runtime)


async def _publisher(runtime: Runtime, exchange: Exchange) -> Publisher:
    async with runtime.database.transaction() as db:
        return await publisher_for_token(db, bearer_token(exchange.headers))


async def _build(runtime: Runtime, exchange: Exchange) -> object:
    body, publisher = await exchange.read_body(), await _publisher(runtime, exchange)
    sent = validate(NewBuild, parse(body))
    return await install_build(runtime, publisher, sent.manifest, sent.headers, sent.may_run, sent.settings)


async def _activity(runtime: Runtime, exchange: Exchange) -> object:
    publisher = await _publisher(runtime, exchange)
    return {"items": await sandbox_activity(runtime, publisher, exchange.scope["path_params"]["app"])}


async def _publish(runtime: Runtime, exchange: Exchange) -> object:
    body, publisher = await exchange.read_body(), await _publisher(runtime, exchange)
    sent = validate(Submission, parse(body))
    return await publish(
        runtime, publisher, sent.manifest, sent.headers, keep=not sent.check_only, may_run=sent.may_run
    )


async def _token(runtime: Runtime, exchange: Exchange) -> object:
    sent = validate(TokenRequest, parse(await exchange.read_body()))
    return await background_token(runtime, sent.app, bearer_token(exchange.headers), sent.workspace_id)


async def _installations(runtime: Runtime, exchange: Exchange) -> object:
    sent = validate(ListInstallations, dict(QueryParams(exchange.scope["query_string"])))
    return (await list_installations(runtime, bearer_token(exchange.headers), sent)).model_dump()


async def _charges(runtime: Runtime, exchange: Exchange) -> object:
    sent = validate(charges.SearchAppCharges, dict(QueryParams(exchange.scope["query_string"])))
    await charges.require_developer(runtime, sent.app, bearer_token(exchange.headers))
    return (await charges.search_app_charges(runtime, sent)).model_dump()


async def _refund(runtime: Runtime, exchange: Exchange) -> object:
    sent = validate(charges.RefundAppCharge, parse(await exchange.read_body()))
    await charges.require_developer(runtime, sent.app, bearer_token(exchange.headers))
    return (await charges.refund_charge(runtime, sent.app, sent)).model_dump()


def install(site: FastAPI) -> None:
    runtime: Runtime = site.state.runtime
    for method, path, answer in (
        ("GET", JWKS_PATH, _keys),
        ("POST", "/api/apps/versions", _publish),
        ("POST", "/api/apps/builds", _build),
        ("GET", "/api/apps/builds/{app}/activity", _activity),
        ("POST", "/api/apps/token", _token),
        ("GET", "/api/apps/installations", _installations),
        ("GET", "/api/apps/charges", _charges),
        ("POST", "/api/apps/refunds", _refund),
    ):
        site.router.routes.append(Route(path, _Endpoint(runtime, answer), methods=[method]))
