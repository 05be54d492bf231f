"""`/api/mcp`. Well-formed tool calls and lists are answered here, and the rest by the SDK, with the same functions."""

from starlette.types import Message

from services.base.jsonio import dumps
from services.base.refusals import Refusal
from services.calls.access import lacks_only_scope
from services.calls.pipeline import call_tool
from services.identity.caller import Caller, Channel
from services.tools.runtime import Runtime
from web.credentials import add_refusal_headers, caller_and_body
from web.exchange import Exchange
from web.mcp.requests import MALFORMED, ToolRequest, dialogue_of, error_of, read_tool_request
from web.mcp.results import Result, call_result, list_result
from web.mcp.sdk import CALLER, EXCHANGE, sdk_server
from web.mcp.views import note_handshake
from web.statuses import status_of


class McpEndpoint:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.sdk = sdk_server(runtime)

    async def serve(self, exchange: Exchange) -> None:
        request = None
        try:
            caller, body = await caller_and_body(self._runtime, exchange)
            if exchange.scope["method"] != "POST":
                exchange.add_header("allow", "POST")
                return await exchange.reply(405)
            request = read_tool_request(exchange, body)
            result = request and await self._answer(exchange, caller, request)
            if request is None or result is None:
                await note_handshake(self._runtime, caller, body)
                return await self._hand_to_sdk(exchange, caller, body)
        except Refusal as refusal:
            add_refusal_headers(self._runtime, exchange, refusal)
            status = 200 if isinstance(refusal, MALFORMED) else status_of(refusal)
            error = {"jsonrpc": "2.0", "id": request and request.id, "error": error_of(refusal)}
            return await exchange.reply(status, dumps(error))
        return await exchange.reply(200, dumps({"jsonrpc": "2.0", "id": request.id, "result": result}))

    async def _answer(self, exchange: Exchange, caller: Caller, request: ToolRequest) -> Result | None:
        """None if the call needs an event stream."""
        runtime, params = self._runtime, request.params
        if request.method == "tools/list":
            return await list_result(runtime, caller, exchange, modern=request.modern)
        name, arguments = params["name"], params.get("arguments")
        if tool := await runtime.find_tool(caller.workspace, name):
            if caller.channel is Channel.OAUTH and lacks_only_scope(caller, tool):
                # The pipeline audits and raises this, and as a 403 it makes the client ask for more scope.
                await call_tool(runtime, caller, name, arguments)
            if tool.reports_progress and "progressToken" in (params.get("_meta") or {}):
                return None
        return await call_result(runtime, caller, exchange, name, arguments, dialogue_of(params), modern=request.modern)

    async def _hand_to_sdk(self, exchange: Exchange, caller: Caller, body: bytes) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await exchange.receive()

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *exchange.reply_headers]
            await exchange.raw_send(message)

        await self.sdk.handle_request({**exchange.scope, CALLER: caller, EXCHANGE: exchange}, receive, send)
