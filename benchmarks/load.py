"""A load generator that costs far less than what it measures: fixed requests over kept-alive sockets."""

import asyncio
import re
import statistics
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import orjson
import psutil
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY

MODERN, LEGACY = "2026-07-28", "2025-11-25"


@dataclass(frozen=True)
class Request:
    url: str
    headers: Mapping[str, str]
    body: bytes | None = None
    may_redirect: bool = False

    @cached_property
    def encoded(self) -> bytes:
        url = urlsplit(self.url)
        target = url.path + (f"?{url.query}" if url.query else "")
        headers = {"host": url.netloc, "content-length": str(len(self.body or b"")), **self.headers}
        lines = [f"{'GET' if self.body is None else 'POST'} {target} HTTP/1.1", *map(": ".join, headers.items())]
        return "\r\n".join(lines).encode() + b"\r\n\r\n" + (self.body or b"")


def mcp_request(
    url: str, token: str, tool: str | None, arguments: Any = None, version: str = MODERN, **headers: str
) -> Request:
    """A call to the tool, or with None a `tools/list`."""
    method = "tools/call" if tool else "tools/list"
    params: dict[str, Any] = {"name": tool, "arguments": arguments or {}} if tool else {}
    headers |= _json_headers(token) | {"mcp-protocol-version": version}
    if version == MODERN:
        params["_meta"] = {PROTOCOL_VERSION_META_KEY: version, CLIENT_CAPABILITIES_META_KEY: {}}
        headers |= {"mcp-method": method} | ({"mcp-name": tool} if tool else {})
    return Request(url, headers, orjson.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))


def rest_request(address: str, token: str, tool: str, arguments: Any = None) -> Request:
    return Request(f"{address}/api/tools/{tool}", _json_headers(token), orjson.dumps(arguments or {}))


def _json_headers(token: str) -> dict[str, str]:
    accept = "application/json, text/event-stream"
    return {"authorization": f"Bearer {token}", "content-type": "application/json", "accept": accept}


@dataclass(frozen=True)
class Measured:
    per_second: float
    median_ms: float
    p99_ms: float
    # Of the web worker alone, for one request.
    cpu_ms: float


class Failed(Exception):
    pass


class AtLimit(Failed):
    """Refused as too frequent or too many."""


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, request: Request) -> bytes:
        """Any answer but a success is raised, so that a quick refusal is never counted as speed."""
        self._writer.write(request.encoded)
        head = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        body = await _read_body(self._reader, head)
        status = head[9:12]
        moved_on = status == b"303" and request.may_redirect and b"/sign-in" not in head
        if not (status == b"200" or moved_on) or b'"isError":true' in body or b'"error":{' in body[:60]:
            limited = status in (b"409", b"429") or re.search(rb'"code":"(conflict|rate_limited)"', body)
            raise (AtLimit if limited else Failed)(f"{request.url} answered {status.decode()}: {_reason(body)}")
        return body


def _reason(body: bytes) -> str:
    shown = re.findall(rb'(?:role="alert"|class="[^"]*error)[^>]*>(.*?)</(?:p|div|section)>', body, re.DOTALL)
    return " ".join(re.sub(rb"<[^>]*>", b" ", b" ".join(shown) or body).decode(errors="replace").split())[:400]


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection(urlsplit(url).hostname, urlsplit(url).port, limit=2**24)
    try:
        yield Connection(reader, writer)
    finally:
        writer.close()


async def measure(request: Request, worker: psutil.Process, seconds: float, connections: int) -> Measured:
    times: list[float] = []

    async def client() -> None:
        async with connect(request.url) as connection:
            while (sent := time.perf_counter()) < started + seconds:
                await connection.send(request)
                times.append(time.perf_counter() - sent)

    cpu, started = sum(worker.cpu_times()[:2]), time.perf_counter()
    await asyncio.gather(*(client() for _ in range(connections)))
    elapsed, cpu = time.perf_counter() - started, sum(worker.cpu_times()[:2]) - cpu
    times.sort()
    p99 = times[int(len(times) * 0.99)]
    return Measured(len(times) / elapsed, statistics.median(times) * 1000, p99 * 1000, cpu / len(times) * 1000)


async def _read_body(reader: asyncio.StreamReader, head: bytes) -> bytes:
    if length := head.partition(b"content-length:")[2].partition(b"\r")[0]:
        return await reader.readexactly(int(length))
    chunks = []
    while size := int(await reader.readline(), 16):
        chunks.append((await reader.readexactly(size + 2))[:-2])
    await reader.readline()
    return b"".join(chunks)
