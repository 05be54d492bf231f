"""Requests to an address that a customer gave. It must not become a way into the operator's network."""

import asyncio
import os
import socket
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

import httpx2
from mcp.server.mcpserver.exceptions import ToolError

MAX_BYTES = 20_000_000
_SECONDS = 90
_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
# Python calls some of these global: tunnels to IPv4 addresses, protocol assignments, and Azure's host address.
_RESERVED = [ip_network(block) for block in ("2001::/23", "2002::/16", "192.0.0.0/24", "168.63.129.16/32")]
_certificates = cache(httpx2.create_ssl_context)


class Unreachable(ToolError):
    """No usable answer came. The message names only the host, since the rest of an address may be a secret."""


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if ip in _NAT64:
        return is_public(str(ip_address(ip.packed[-4:])))
    routed = not isinstance(ip, IPv6Address) or ip in _IPV6_UNICAST
    return routed and ip.is_global and not ip.is_multicast and not any(ip in block for block in _RESERVED)


def read_url(text: str, what: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
        if _is_allowed(url) or (url.scheme == "https" and url.host and (url.port or 443) in range(1, 65536)):
            return url
    except (httpx2.InvalidURL, ValueError):
        pass
    raise ToolError(f"{what} must be a web address that starts with https://.")


async def request(method: str, url: httpx2.URL, **options: Any) -> httpx2.Response:
    """`url` comes from `read_url`. Redirects are not followed."""
    try:
        async with asyncio.timeout(_SECONDS):
            *others, last = await _addresses(url)
            for address in others:
                try:
                    return await _exchange(method, url, address, options)
                except (httpx2.ConnectError, httpx2.ConnectTimeout):
                    continue
            return await _exchange(method, url, last, options)
    except TimeoutError:
        raise Unreachable(f"{url.host} took too long to answer.") from None
    except (httpx2.HTTPError, OSError, UnicodeError):
        raise Unreachable(f"{url.host} could not be reached over a secure connection.") from None


def _is_allowed(url: httpx2.URL) -> bool:
    origins = [httpx2.URL(each.strip()) for each in os.environ.get("APP_PRIVATE_ORIGINS", "").split(",") if each]
    return any((url.scheme, url.host, url.port) == (each.scheme, each.host, each.port) for each in origins)


async def _addresses(url: httpx2.URL) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not _is_allowed(url) and not all(map(is_public, addresses)):
        raise ToolError(f"{url.host} is not a public address, and this app's operator has not allowed it.")
    return addresses


async def _exchange(method: str, url: httpx2.URL, address: str, options: dict[str, Any]) -> httpx2.Response:
    """It goes to the very address that was checked, so a name cannot change its answer in between."""
    # Uncompressed, so that the limit on size also limits the memory used.
    headers = {"Host": url.netloc.decode(), "Accept-Encoding": "identity"}
    named = {"sni_hostname": url.raw_host.decode()}
    timeout = httpx2.Timeout(None, connect=5)
    async with (
        httpx2.AsyncClient(verify=_certificates(), trust_env=False, timeout=timeout) as client,
        client.stream(method, url.copy_with(host=address), headers=headers, extensions=named, **options) as response,
    ):
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_BYTES:
                raise Unreachable(f"{url.host} sent more than {MAX_BYTES // 10**6} MB in one answer.")
    kept = [(name, value) for name, value in response.headers.raw if name.lower() != b"content-encoding"]
    return httpx2.Response(response.status_code, headers=kept, content=bytes(body))
