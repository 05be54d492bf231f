"""A caller that tries again with the same key, and notes every answer that it gets."""

import asyncio
import itertools
import time
from dataclasses import dataclass

import httpx2

from tests.chaos.shops import Write

OK, UNAVAILABLE, UNDER_WAY, APP_FAILED, CUT_OFF = "ok", "unavailable", "under way", "app failed", "cut off"
_RETRYABLE = (UNAVAILABLE, UNDER_WAY, APP_FAILED, CUT_OFF)
_GIVES_UP = 0.3
_MODERN = "2026-07-28"


@dataclass(frozen=True)
class Answer:
    # One of the kinds above, or else a description of an answer that no fault excuses.
    kind: str
    began: float
    ended: float


class GaveUp(Exception):
    pass


class Client:
    def __init__(self, name, shop, fleet, http, random, answers):
        self.shop, self.random = shop, random
        self._fleet, self._http, self._answers = fleet, http, answers
        self._marks = (f"{name}-{number}" for number in itertools.count())

    def new_mark(self):
        return next(self._marks)

    async def write(self, tool, mark, /, **arguments):
        self.shop.writes.append(write := Write(tool, self.new_mark(), mark))
        result = await self.call(tool, **arguments, idempotency_key=write.key)
        write.acknowledged = True
        return result

    async def call(self, tool, /, headers=None, **arguments):
        send = self.random.choice([self._rest, self._mcp, self._older_mcp])
        return await self._persist(lambda: send(tool, arguments, headers or self.shop.headers))

    async def page(self, path):
        async def send():
            response = await self._http.get(self._address + path, headers=self.shop.browser_headers)
            return _kind_of_status(response), None

        await self._persist(send)

    async def submit(self, path, tool, mark, /, **fields):
        """A write through a page's form."""
        self.shop.writes.append(write := Write(tool, self.new_mark(), mark))
        form = fields | {"idempotency_key": write.key}

        async def send():
            response = await self._http.post(self._address + path, data=form, headers=self.shop.browser_headers)
            return _kind_of_status(response, success=303), None

        await self._persist(send)
        write.acknowledged = True

    async def token(self, **form):
        async def send():
            response = await self._http.post(f"{self._fleet.url}/oauth/token", data=form)
            return _kind_of_status(response), response

        # A client that gave up here would lose its connection: the refresh token may have been used.
        return (await self._persist(send, gives_up=0)).json()

    async def _persist(self, send, gives_up=_GIVES_UP):
        """Some callers give up at the first failure, which leaves writes that were never acknowledged."""
        patient = self.random.random() >= gives_up
        while True:
            began = time.monotonic()
            try:
                kind, result = await send()
            except httpx2.TimeoutException:
                kind, result = "no answer", None
            except httpx2.TransportError:
                kind, result = CUT_OFF, None
            self._answers.append(Answer(kind, began, time.monotonic()))
            if kind == OK:
                return result
            if not patient or kind not in _RETRYABLE:
                raise GaveUp
            # Sooner than Retry-After asks, to see how soon the service is back.
            await asyncio.sleep(0.5)

    @property
    def _address(self):
        return f"{self._fleet.url}/w/{self.shop.slug}"

    async def _rest(self, tool, arguments, headers):
        response = await self._http.post(f"{self._address}/api/tools/{tool}", json=arguments, headers=headers)
        if response.status_code in (409, 502):
            return _kind_of_refusal(response.json()), None
        kind = _kind_of_status(response)
        return kind, response.json() if kind == OK else None

    async def _mcp(self, tool, arguments, headers):
        meta = {"io.modelcontextprotocol/protocolVersion": _MODERN, "io.modelcontextprotocol/clientCapabilities": {}}
        routing = {"MCP-Protocol-Version": _MODERN, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        return await self._rpc({"name": tool, "arguments": arguments, "_meta": meta}, headers | routing)

    async def _older_mcp(self, tool, arguments, headers):
        return await self._rpc({"name": tool, "arguments": arguments}, headers | {"MCP-Protocol-Version": "2025-11-25"})

    async def _rpc(self, params, headers):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        response = await self._http.post(f"{self._address}/api/mcp", json=message, headers=headers)
        if response.status_code != 200:
            return _kind_of_status(response), None
        if (result := response.json().get("result")) is None:
            return response.text[:200], None
        if result.get("isError"):
            return _kind_of_refusal(result["_meta"]["tradehall/refusal"]), None
        return OK, result.get("structuredContent")


def _kind_of_status(response, success=200):
    if response.status_code == success:
        return OK
    if response.status_code == 503:
        return UNAVAILABLE if "retry-after" in response.headers else "503 without Retry-After"
    return f"HTTP {response.status_code} from {response.url.path.split('/')[-1]}"


def _kind_of_refusal(refusal):
    code = refusal["code"]
    if code == "app_failed":
        return APP_FAILED
    if "retry_after" in refusal and code in ("unavailable", "conflict"):
        return UNAVAILABLE if code == "unavailable" else UNDER_WAY
    return f"{code}: {refusal.get('message') or refusal['detail']}"[:120]
