"""`POST /api/tools/{name}` and `GET /api/openapi.json`."""

from http import HTTPStatus
from typing import Any

from services.base.jsonio import dumps, parse
from services.base.refusals import InvalidInput, Refusal
from services.calls.pipeline import call_tool, limit_rate
from services.tools.runtime import Runtime
from services.tools.tool import IDEMPOTENCY_KEY
from web.credentials import add_refusal_headers, authenticate, caller_and_body
from web.exchange import Exchange
from web.rest.openapi import describe_api
from web.statuses import status_of


async def serve_tool(runtime: Runtime, exchange: Exchange, name: str) -> None:
    if exchange.scope["method"] != "POST":
        return await _refuse_method(runtime, exchange, "POST")
    try:
        caller, body = await caller_and_body(runtime, exchange)
        outcome = await call_tool(runtime, caller, name, read_arguments(exchange, body))
    except Refusal as refusal:
        return await reply_with_problem(runtime, exchange, refusal)
    exchange.add_header("tradehall-call-id", outcome.call_id)
    if outcome.meta:
        exchange.add_header("tradehall-meta", dumps(outcome.meta).decode().encode("ascii", "replace").decode())
    return await exchange.reply(200, outcome.body or dumps({"content": outcome.content}))


async def serve_openapi(runtime: Runtime, exchange: Exchange) -> None:
    """With a token, the tools that it may use. Without, the core tools, which are the same everywhere."""
    if exchange.scope["method"] != "GET":
        return await _refuse_method(runtime, exchange, "GET")
    tools = [tool for tool in runtime.tools.values() if not tool.people_only]
    if "authorization" in exchange.headers:
        try:
            caller = await authenticate(runtime, exchange)
            await limit_rate(runtime, caller)
            tools = await runtime.tools_for(caller)
        except Refusal as refusal:
            return await reply_with_problem(runtime, exchange, refusal)
    tools = [tool for tool in tools if not tool.pages_only]
    return await exchange.reply(200, dumps(describe_api(runtime.settings.address_of(exchange.slug), tools)))


def problem_of(refusal: Refusal, status: int | None = None) -> dict[str, Any]:
    """As RFC 9457 has it."""
    status = status or status_of(refusal)
    problem = refusal.describe()
    problem |= {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": problem.pop("message"),
    }
    if refusal.call_id:
        problem["call_id"] = refusal.call_id
    return problem


async def reply_with_problem(runtime: Runtime, exchange: Exchange, refusal: Refusal, status: int | None = None) -> None:
    problem = problem_of(refusal, status)
    if refusal.call_id:
        exchange.add_header("tradehall-call-id", refusal.call_id)
    add_refusal_headers(runtime, exchange, refusal)
    await exchange.reply(problem["status"], dumps(problem), b"application/problem+json")


def read_arguments(exchange: Exchange, body: bytes) -> Any:
    arguments = parse(body.strip() or b"{}")
    if isinstance(arguments, dict) and (key := exchange.headers.get("idempotency-key")):
        arguments[IDEMPOTENCY_KEY] = arguments.get(IDEMPOTENCY_KEY) or key
    return arguments


async def _refuse_method(runtime: Runtime, exchange: Exchange, allowed: str) -> None:
    exchange.add_header("allow", allowed)
    await reply_with_problem(runtime, exchange, InvalidInput(f"Use {allowed} here."), 405)
