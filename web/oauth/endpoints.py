"""What a client program calls. None of it reads a cookie, so pages of any origin may call it too."""

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlsplit

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidRequestError
from fastapi import FastAPI, Request, Response
from starlette.background import BackgroundTask

from services.accounts.throttle import place_of
from services.base.jsonio import dumps
from services.base.refusals import NotFound, Refusal
from services.oauth import bridge
from services.oauth.assertions import claimed_signer
from services.oauth.bridge import Parameters, Reply
from services.oauth.directory import Directory
from services.oauth.exchange import exchange
from services.oauth.metadata import resource_metadata, server_metadata
from services.oauth.resources import each_has_a_host, issuer_of, slug_in
from services.tools.runtime import Runtime
from web.statuses import status_of

_MAX_BODY_BYTES = 32_000
# As nginx logs it.
_CLIENT_LEFT = 499
_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "GET, POST",
    # The wildcard does not cover Authorization.
    "Access-Control-Allow-Headers": "*, Authorization",
    "Access-Control-Max-Age": "3600",
    "Cache-Control": "no-store",
}
Endpoint = Callable[[Runtime, Request], Awaitable[Reply]]


def directory(runtime: Runtime) -> Directory:
    return Directory(runtime.settings, runtime.database, runtime.limiter)


def source_of(request: Request) -> str:
    return place_of(request.client.host) if request.client else ""


def issuer_at(runtime: Runtime, request: Request) -> str:
    """Each workspace's host is an issuer. Where workspaces share a host, the installation is."""
    slug = request.path_params.get("slug")
    if each_has_a_host(runtime.settings) != bool(slug):
        raise NotFound("There is no authorisation server at this address. Start from the workspace's MCP URL.")
    return issuer_of(runtime.settings, slug or "")


async def describe_resource(runtime: Runtime, request: Request) -> Reply:
    template = urlsplit(runtime.settings.address_template)
    host = request.headers.get("host", "") if "{slug}" in template.netloc else template.netloc
    slug = slug_in(runtime.settings, f"{template.scheme}://{host}{request.path_params['path']}")
    if slug is None:
        raise NotFound("Put the path of the workspace's MCP URL after /.well-known/oauth-protected-resource.")
    return Reply(200, resource_metadata(runtime.settings, slug, request.scope["query_string"]), {})


async def describe_server(runtime: Runtime, request: Request) -> Reply:
    return Reply(200, server_metadata(issuer_at(runtime, request)), {})


async def register(runtime: Runtime, request: Request) -> Reply:
    issuer_at(runtime, request)
    return Reply(201, await runtime.part(directory).register(await _body(request), source_of(request)), {})


async def token(runtime: Runtime, request: Request, *, revoking: bool = False) -> Reply:
    issuer = issuer_at(runtime, request)
    parameters = Parameters(parse_qsl((await _body(request)).decode(errors="replace")))
    if assertion := parameters.data.get("client_assertion"):
        await runtime.part(directory).update_keys(*claimed_signer(assertion), source_of(request))
    asked = bridge.Request(parameters, request.headers.get("authorization", ""))
    return await exchange(runtime.database, runtime.settings, runtime.vault, issuer, asked, revoking=revoking)


async def revoke(runtime: Runtime, request: Request) -> Reply:
    return await token(runtime, request, revoking=True)


def install_endpoints(site: FastAPI) -> None:
    endpoints: list[tuple[str, str, Endpoint]] = [
        ("GET", "/.well-known/oauth-protected-resource{path:path}", describe_resource),
        ("GET", "/.well-known/oauth-authorization-server", describe_server),
        ("POST", "/oauth/register", register),
        ("POST", "/oauth/token", token),
        ("POST", "/oauth/revoke", revoke),
    ]
    for method, path, endpoint in endpoints:
        for prefix in ("", "/w/{slug}"):
            site.add_route(prefix + path, _as_route(site.state.runtime, endpoint), [method, "OPTIONS"])


def _as_route(runtime: Runtime, endpoint: Endpoint) -> Callable[[Request], Awaitable[Response]]:
    async def route(request: Request) -> Response:
        if request.method == "OPTIONS":
            return Response(status_code=204, headers=_HEADERS)
        try:
            reply = await endpoint(runtime, request)
        except OAuth2Error as error:
            reply = Reply(error.status_code, dict(error.get_body()), {})
        except Refusal as refusal:
            wait = {"Retry-After": str(refusal.details["retry_after"])} if "retry_after" in refusal.details else {}
            code = "invalid_request" if isinstance(refusal, NotFound) else "temporarily_unavailable"
            reply = Reply(status_of(refusal), {"error": code, "error_description": refusal.message}, wait)
        if reply.when_sent and await request.is_disconnected():
            # A write to a closed connection would seem to succeed.
            return Response(status_code=_CLIENT_LEFT)
        afterwards = BackgroundTask(reply.when_sent) if reply.when_sent else None
        return Response(dumps(reply.body), reply.status, reply.headers | _HEADERS, "application/json", afterwards)

    return route


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY_BYTES:
            raise InvalidRequestError(f"The request is larger than {_MAX_BODY_BYTES:,} bytes.", status_code=413)
    return body
