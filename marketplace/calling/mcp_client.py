"""Speaking MCP to an app, in either era.

The SDK's client binds its headers and its tasks to a connection, and here every call has headers of its own.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from typing import Any

import httpx2
import pydantic_core
from mcp_types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, METHOD_NOT_FOUND, PROTOCOL_VERSION_META_KEY
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    LATEST_MODERN_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)

from services.base.ids import new_id
from services.base.outbound import AnswerTooLarge, Blocked
from services.tools.definition import VIEW_MEDIA_TYPE, VIEWS_EXTENSION

Json = dict[str, Any]
# Given a notification or request that an app sent before its result. Returns the answer to a request, if it has one.
Listener = Callable[[str, Json], Awaitable[Json | None]]

MAX_REPLY_BYTES = 2_000_000
# As a client's capabilities. Some servers name their views only to a client that can show them.
SHOWS_VIEWS: Json = {"extensions": {VIEWS_EXTENSION: {"mimeTypes": [VIEW_MEDIA_TYPE]}}}
_CLIENT_INFO = {"name": "tradehall", "version": version("tradehall")}
_EVENT_STREAM = "text/event-stream"
_HEADERS = {
    "content-type": "application/json",
    "accept": f"application/json, {_EVENT_STREAM}",
    "user-agent": "Tradehall",
}


class BadReply(Exception):
    """Its text completes the sentence "The app ...". What it quotes of the reply may be a customer's data."""

    def __init__(self, cause: str, quoted: str = "") -> None:
        super().__init__(cause + quoted)
        self.cause = cause


class Rejected(BadReply):
    def __init__(self, reason: str, status: int, code: object = None, quoted: str = "") -> None:
        super().__init__(reason, quoted)
        self.status = status
        # Of a JSON-RPC error.
        self.code = code


class NoReply(BadReply):
    """The app is down or overloaded, which is what the circuit breaker counts."""


@dataclass(frozen=True, slots=True)
class Peer:
    client: httpx2.AsyncClient
    url: str
    protocol: str
    headers: Mapping[str, str] = field(default_factory=dict)
    session: str | None = None

    @property
    def modern(self) -> bool:
        return self.protocol in MODERN_PROTOCOL_VERSIONS


@dataclass(slots=True)
class StreamPlace:
    """How far a stream has been read, and how many seconds to wait before going back to it."""

    event_id: str = ""
    wait: float = 0.25

    def note(self, event: httpx2.ServerSentEvent) -> None:
        # It goes back in a header.
        if event.id.isascii() and event.id.isprintable() and event.id.strip():
            self.event_id = event.id.strip()
        if event.retry is not None:
            self.wait = min(max(event.retry, 50), 600_000) / 1000


async def negotiate(client: httpx2.AsyncClient, url: str, headers: Mapping[str, str]) -> Peer:
    """Find out which era a server speaks. Anything short of a modern answer means the handshake."""
    peer = Peer(client, url, LATEST_MODERN_VERSION, headers)
    with suppress(BadReply):
        offered = (await request(peer, "server/discover", {})).get("supportedVersions")
        if isinstance(offered, list) and LATEST_MODERN_VERSION in offered:
            return peer
    return await shake_hands(replace(peer, protocol=LATEST_HANDSHAKE_VERSION))


async def shake_hands(peer: Peer) -> Peer:
    capabilities = {"elicitation": {}, **SHOWS_VIEWS}
    params = {"protocolVersion": peer.protocol, "capabilities": capabilities, "clientInfo": _CLIENT_INFO}
    result, session = await _exchange(replace(peer, session=None), "initialize", params, None, new_id().hex)
    if (agreed := result.get("protocolVersion")) not in HANDSHAKE_PROTOCOL_VERSIONS:
        raise BadReply(f"speaks the protocol version {str(agreed)[:20]}, which Tradehall does not")
    if session is not None and not (session.isascii() and len(session) <= 4096):
        raise BadReply("gave a session id that is not valid")
    peer = replace(peer, protocol=agreed, session=session)
    await _post(peer, {"method": "notifications/initialized"})
    return peer


async def hang_up(peer: Peer) -> None:
    if peer.session:
        with suppress(httpx2.HTTPError):
            await peer.client.delete(peer.url, headers=_headers(peer))


async def cancel(peer: Peer, request_id: str) -> None:
    """In the older era, closing a request's stream does not stop its work."""
    with suppress(BadReply):
        await _post(peer, {"method": "notifications/cancelled", "params": {"requestId": request_id}})


async def request(
    peer: Peer,
    method: str,
    params: Json,
    listener: Listener | None = None,
    capabilities: Json | None = None,
    request_id: str | None = None,
) -> Json:
    """The request's result. Whatever else happens is a `BadReply`."""
    if peer.modern:
        envelope = {
            PROTOCOL_VERSION_META_KEY: peer.protocol,
            CLIENT_CAPABILITIES_META_KEY: capabilities or {},
            CLIENT_INFO_META_KEY: _CLIENT_INFO,
        }
        params = params | {"_meta": params.get("_meta", {}) | envelope}
    return (await _exchange(peer, method, params, listener, request_id or new_id().hex))[0]


async def _exchange(
    peer: Peer, method: str, params: Json, listener: Listener | None, request_id: str
) -> tuple[Json, str | None]:
    from mcp.shared.inbound import encode_header_value

    body = pydantic_core.to_json({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
    headers = _headers(peer)
    if method == "initialize":
        # No version is agreed yet, and a server refuses a header that names one which it does not know.
        del headers["mcp-protocol-version"]
    if peer.modern:
        headers["mcp-method"] = method
        if name := params.get("name") or params.get("uri"):
            headers["mcp-name"] = encode_header_value(name)
    try:
        # Built here, since the client's merging of headers and cookies is a tenth of the exchange's cost.
        sending = httpx2.Request("POST", peer.url, content=body, headers=headers)
        async with aclosing(await peer.client.send(sending, stream=True)) as response:
            if is_stream(response):
                message = await _read_to_result(peer, response, listener)
            else:
                message = _read_body(response, await response.aread())
    except httpx2.HTTPError as error:
        raise _explain(error) from error
    return _result_of(message, request_id, response.status_code), response.headers.get("mcp-session-id")


def _headers(peer: Peer) -> dict[str, str]:
    headers = {**peer.headers, **_HEADERS, "mcp-protocol-version": peer.protocol}
    if peer.session:
        headers["mcp-session-id"] = peer.session
    return headers


async def _post(peer: Peer, message: Json) -> None:
    """Send what needs no answer."""
    try:
        body = pydantic_core.to_json({"jsonrpc": "2.0"} | message)
        await peer.client.post(peer.url, content=body, headers=_headers(peer))
    except httpx2.HTTPError as error:
        raise _explain(error) from error


async def open_stream(peer: Peer, place: StreamPlace) -> httpx2.Response:
    """The older era's GET: for what a server says apart from any request, or for the rest of a stream."""
    headers = _headers(peer) | {"accept": _EVENT_STREAM} | ({"last-event-id": place.event_id} if place.event_id else {})
    del headers["content-type"]
    return await peer.client.send(httpx2.Request("GET", peer.url, headers=headers), stream=True)


def is_stream(response: httpx2.Response) -> bool:
    return response.is_success and response.headers.get("content-type", "").lower().startswith(_EVENT_STREAM)


async def read_stream(
    response: httpx2.Response, place: StreamPlace, on_message: Callable[[Json], Awaitable[None]]
) -> Json | None:
    """Passes on the app's notifications and requests until a response comes. None if the stream ends first."""
    events = aiter(httpx2.EventSource(response, max_event_size=None))
    async for event in events:
        place.note(event)
        if not event.data or event.event != "message":
            continue
        message = _parse(event.data)
        if "method" not in message:
            # A connection can be used again only if its stream was read to the end.
            with suppress(TimeoutError, httpx2.HTTPError):
                async with asyncio.timeout(0.05):
                    await anext(events, None)
            return message
        await on_message(message)
    return None


async def heed(peer: Peer, listener: Listener | None, message: Json) -> None:
    """Give the listener a notification or request of the app's, and answer a request."""
    method, params = str(message["method"]), message.get("params")
    answer = await listener(method, params if isinstance(params, dict) else {}) if listener else None
    if "id" in message and not peer.modern:
        answer = {} if method == "ping" else answer
        refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "Tradehall does not offer this to apps."}}
        await _post(peer, {"id": message["id"]} | (refusal if answer is None else {"result": answer}))


async def _read_to_result(peer: Peer, response: httpx2.Response, listener: Listener | None) -> Json:
    """In the older era, a server may end a stream early and give the rest to a client that comes back for it."""
    place = StreamPlace()
    while True:
        try:
            async with aclosing(response):
                if (message := await read_stream(response, place, partial(heed, peer, listener))) is not None:
                    return message
        except (httpx2.ReadError, httpx2.RemoteProtocolError):
            if peer.modern or not place.event_id:
                raise
        if peer.modern or not place.event_id:
            raise NoReply("closed its stream without a result")
        await asyncio.sleep(place.wait)
        if not is_stream(response := await open_stream(peer, place)):
            await response.aclose()
            # Not `Rejected`, which would say that the request did nothing.
            raise NoReply("closed its stream without a result, and would not resume it")


def _read_body(response: httpx2.Response, body: bytes) -> Json:
    if response.is_success:
        return _parse(body)
    with suppress(BadReply):
        if isinstance((message := _parse(body)).get("error"), dict):
            return message
    reason = f"answered with HTTP status {response.status_code}"
    if response.is_redirect:
        reason += ", a redirect, which is not followed"
    raise NoReply(reason) if response.status_code in (502, 503, 504) else Rejected(reason, response.status_code)


def _parse(text: str | bytes) -> Json:
    try:
        message = pydantic_core.from_json(text, allow_inf_nan=False)
    except ValueError:
        raise BadReply("sent a malformed reply: it is not JSON") from None
    if not isinstance(message, dict):
        raise BadReply("sent a malformed reply: it is not a JSON-RPC message")
    return message


def _result_of(message: Json, request_id: str, status: int) -> Json:
    match message:
        case {"error": {"message": str(text)} as error}:
            raise Rejected("answered with an error", status, error.get("code"), f": {text[:1000]}")
        case {"result": dict(result), "id": answered} if answered == request_id:
            return result
    raise Rejected("sent a malformed reply: it is not the result of the request", status)


def _explain(error: httpx2.HTTPError) -> BadReply:
    # The error's own text is not passed on, as it can quote a header.
    if isinstance(error, Blocked):
        return BadReply(f"is at an address that may not be reached. {error}".rstrip("."))
    if isinstance(error, AnswerTooLarge):
        return BadReply(f"sent a reply that is too large: the limit is {MAX_REPLY_BYTES // 10**6} MB")
    if isinstance(error, httpx2.TimeoutException):
        return NoReply("timed out")
    if isinstance(error, httpx2.ConnectError):
        return NoReply("could not be reached")
    if isinstance(error, httpx2.DecodingError):
        return BadReply("sent a malformed reply: it cannot be decompressed")
    return NoReply("broke off the connection before its reply was complete")
