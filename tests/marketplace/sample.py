"""An app on the official SDK. At /legacy it is a stateful server that does not know the present revision."""

import asyncio
import json
from typing import Annotated

import mcp_types as types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse

from tests.support.apps import manifest_for
from tests.support.http_clients import http_client


class Line(BaseModel):
    hours: float
    note: str | None = None


class Total(BaseModel):
    hours: float
    note: str | None


class Agreement(BaseModel):
    agreed: bool


async def call_back(headers, address, tool, arguments):
    async with http_client() as http:
        bearer = {"Authorization": f"Bearer {headers['tradehall-callback-token']}"}
        response = await http.post(f"{address}/api/tools/{tool}", json=arguments, headers=bearer)
    return {"status": response.status_code, "body": response.json()}


class Sample:
    def __init__(self):
        self.origin = ""
        self.reset()
        mcp = MCPServer("sample", log_level="CRITICAL")
        for tool in (self.add, self.total, self.fail, self.wait, self.relay, self.count, self.confirm):
            mcp.tool()(tool)
        mcp.tool(name="peek")(self.relay)
        self._app = mcp.streamable_http_app()

    def reset(self):
        # Each call's headers and _meta.
        self.calls = []
        self.go_on = asyncio.Event()
        self.forget_session = False

    def manifest(self, tools, era="modern", **more):
        return manifest_for(f"{self.origin}/{'mcp' if era == 'modern' else 'legacy'}", tools, **more)

    async def __call__(self, scope, receive, send):
        if scope.get("path") == "/legacy":
            headers = dict(scope["headers"])
            if headers.get(b"mcp-protocol-version") == b"2026-07-28":
                return await PlainTextResponse("No session", 400)(scope, receive, send)
            if self.forget_session and b"mcp-session-id" in headers:
                self.forget_session = False
                return await PlainTextResponse("Unknown session", 404)(scope, receive, send)
            scope = scope | {"path": "/mcp"}
        return await self._app(scope, receive, send)

    def _note(self, ctx):
        request = ctx.request_context
        self.calls.append({"headers": dict(request.request.headers), "meta": dict(request.meta or {})})
        return self.calls[-1]["headers"]

    async def add(self, a: int, b: Annotated[int, Field(le=100)], ctx: Context) -> int:
        """Add two numbers."""
        self._note(ctx)
        return a + b

    async def total(self, lines: list[Line], note: str | None, ctx: Context, contact: str = "") -> Total:
        """Add up hours."""
        self._note(ctx)
        return Total(hours=sum(line.hours for line in lines), note=note)

    async def fail(self, ctx: Context) -> str:
        """Always fails."""
        self._note(ctx)
        raise ToolError("The timesheet is locked.")

    async def wait(self, ctx: Context) -> str:
        """Waits until the test lets it go on."""
        self._note(ctx)
        await self.go_on.wait()
        return "done"

    async def relay(self, address: str, tool: str, ctx: Context, arguments: dict | None = None) -> types.CallToolResult:
        """Calls a tool back."""
        answer = await call_back(self._note(ctx), address, tool, arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(answer))], structured_content=answer)

    async def count(self, ctx: Context) -> str:
        """Reports progress."""
        for step in (1, 2):
            await ctx.report_progress(step, 2, f"step {step}")
        return "counted"

    async def confirm(self, what: str, ctx: Context) -> str | types.InputRequiredResult:
        """Asks the user."""
        if self._note(ctx)["mcp-protocol-version"] != "2026-07-28":
            answer = await ctx.elicit(f"Go ahead with {what}?", Agreement)
            return f"{answer.action} {answer.action == 'accept' and answer.data.agreed}"
        if ctx.request_state == "asked":
            answer = ctx.input_responses["sure"]
            return f"{answer.action} {answer.action == 'accept' and answer.content['agreed']}"
        form = types.ElicitRequestFormParams(
            message=f"Go ahead with {what}?", requested_schema=Agreement.model_json_schema()
        )
        return types.InputRequiredResult(
            input_requests={"sure": types.ElicitRequest(params=form)}, request_state="asked"
        )


# For a manifest whose tools call back: its permissions, and those tools.
CONTACTS = ["contacts.read", "contacts.write"]
TOOLS = {"relay": "write", "peek": "read", "wait": "write"}
