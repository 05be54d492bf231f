"""The one HTTP client for addresses that users supply: apps, webhooks and OAuth clients' documents.

It must not become a way into the operator's network, nor let a slow or endless answer hold a worker.
"""

import asyncio
import socket
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ipaddress import IPv6Address, ip_address, ip_network
from ssl import SSLContext
from typing import Any

import httpcore2
import httpx2

from services.base.settings import Settings

# Of one client.
MAX_CONNECTIONS = 100
_DEFAULT_PORTS = {"http": 80, "https": 443}
_OF_THE_COMPRESSED_BODY = (b"content-encoding", b"content-length")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What `is_global` lets through, in some or all versions of Python: protocol assignments, tunnels that carry an IPv4
# address, documentation, and the address on which Azure's hosts serve their guests.
_NOT_PUBLIC = [
    ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20")
]


class Blocked(httpx2.TransportError):
    """The address may not be reached. Nothing was sent to it."""


class AnswerTooLarge(httpx2.TransportError):
    pass


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:  # How a network with only IPv6 reaches an IPv4 host.
            return is_public(str(ip_address(ip.packed[12:])))
        if ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in _NOT_PUBLIC)


def check_url(url: str | httpx2.URL, private_origins: Collection[str]) -> None:
    """Raise `Blocked` for what the URL itself gives away. It uses no network, so a tool may call it."""
    try:
        scheme, host, port = origin = _origin(url := httpx2.URL(url))
    except (httpx2.InvalidURL, ValueError):
        raise Blocked("This is not a valid URL.") from None
    if url.userinfo:
        raise Blocked("The URL must not hold a user name or password.")
    if origin in map(_origin, private_origins):
        return
    if scheme != "https" or not host or not 0 < port < 65536:
        raise Blocked("The URL must start with https:// and name a public host.")
    with suppress(ValueError):  # A name, which is checked once it is resolved.
        if f".{host}".rstrip(".").endswith(".localhost") or not is_public(host):
            raise Blocked(f"{host} is not a public address.")


def guarded_client(
    settings: Settings, *, max_bytes: int = 1_000_000, seconds: float = 10, **options: Any
) -> httpx2.AsyncClient:
    """A client whose every exchange, from look-up to last byte, keeps within `max_bytes` and `seconds`.

    Each failure is an `httpx2.HTTPError`. `options` are the client's own, such as `headers` and `auth`.
    """
    return httpx2.AsyncClient(**guard_options(settings, max_bytes, seconds), **options)


def guard_options(settings: Settings, max_bytes: int, seconds: float) -> dict[str, Any]:
    """What makes a client a guarded one, for a library that has a subclass of its own."""
    return {
        "transport": _GuardedTransport(settings.private_app_origins, max_bytes, seconds),
        "trust_env": False,
        "follow_redirects": False,
        # The MCP SDK follows redirects within an origin by itself, up to this number.
        "max_redirects": 0,
        "timeout": None,
        # One client serves many workspaces, so it remembers nothing.
        "cookies": CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    }


def _origin(url: str | httpx2.URL) -> tuple[str, str, int]:
    url = httpx2.URL(url)
    port = _DEFAULT_PORTS.get(url.scheme, 0) if url.port is None else url.port
    return url.scheme, url.raw_host.decode().lower(), port


@cache
def _trusted_certificates() -> SSLContext:
    return httpx2.create_ssl_context()


class _CheckedNetwork(httpcore2.AnyIOBackend):
    """Connects to the very address that it checked, so a name cannot change its answer in between."""

    def __init__(self, private_origins: Collection[str]) -> None:
        self._private = {_origin(origin)[1:] for origin in private_origins}

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,  # noqa: ASYNC109
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise httpcore2.ConnectError(f"{host} has no address.") from None
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if (host.lower(), port) not in self._private and not all(map(is_public, addresses)):
            raise Blocked(f"{host} is not a public address.")
        for address in addresses[:-1]:
            # One dead address must not use up the time that the others need.
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await super().connect_tcp(address, port, 2, local_address, socket_options)
        return await super().connect_tcp(addresses[-1], port, timeout, local_address, socket_options)


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, private_origins: Collection[str], max_bytes: int, seconds: float) -> None:
        # The parent's constructor only builds this pool, and offers no way to give it a network backend.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=_trusted_certificates(),
            max_connections=MAX_CONNECTIONS,
            max_keepalive_connections=20,
            keepalive_expiry=4,
            network_backend=_CheckedNetwork(private_origins),
        )
        self._private_origins, self._max_bytes, self._seconds = private_origins, max_bytes, seconds

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        check_url(request.url, self._private_origins)
        deadline = asyncio.get_running_loop().time() + self._seconds
        with _reporting_lateness():
            async with asyncio.timeout_at(deadline):
                response = await super().handle_async_request(request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, response.stream.aclose, self._max_bytes, deadline)
        if "content-encoding" not in response.headers:
            return response
        if "," in response.headers["content-encoding"]:
            # Layers multiply: one could keep the worker busy for minutes without yielding a byte to count.
            await response.aclose()
            raise httpx2.DecodingError("The answer is compressed more than once.")
        # Decompressed here and not by the client, so that the cap also holds for what a small body grows into.
        headers = [pair for pair in response.headers.raw if pair[0].lower() not in _OF_THE_COMPRESSED_BODY]
        decoded = _Capped(response.aiter_bytes(), response.aclose, self._max_bytes, deadline)
        return httpx2.Response(response.status_code, headers=headers, stream=decoded, extensions=response.extensions)


class _Capped(httpx2.AsyncByteStream):
    def __init__(
        self, chunks: AsyncIterable[bytes], close: Callable[[], Awaitable[None]], max_bytes: int, deadline: float
    ) -> None:
        self._chunks, self._close, self._max_bytes, self._deadline = aiter(chunks), close, max_bytes, deadline

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        while (chunk := await self._next()) is not None:
            size += len(chunk)
            if size > self._max_bytes:
                raise AnswerTooLarge(f"The answer is larger than {self._max_bytes:,} bytes.")
            yield chunk

    async def _next(self) -> bytes | None:
        with _reporting_lateness():
            async with asyncio.timeout_at(self._deadline):
                return await anext(self._chunks, None)

    async def aclose(self) -> None:
        if finish := getattr(self._chunks, "aclose", None):
            await finish()
        await self._close()


@contextmanager
def _reporting_lateness() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise httpx2.ReadTimeout("The answer took too long.") from None
