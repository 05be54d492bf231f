"""A scripted model on loopback, which streams as Anthropic's Messages and OpenAI's two APIs do."""

import asyncio
import importlib
import inspect
import json
import secrets
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import asyncpg
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from services.agent.settings import agent_settings
from tests.support.apps import config_for
from tests.support.business import eventually

MODELS = {"anthropic": "anthropic:claude-sonnet-5", "openai": "openai:gpt-4o"}


@dataclass
class Turn:
    text: str = ""
    calls: list = field(default_factory=list)
    # Tokens: not cached, read from the cache, written to it (Anthropic only), and of the reply.
    fresh: int = 1000
    cached: int = 0
    written: int = 0
    output: int = 100
    # If given, the stream halts after its first word until this is set.
    gate: asyncio.Event | None = None
    cut_short: bool = False
    # The stream ends after the calls, with neither a reason nor a count of tokens.
    breaks_off: bool = False
    # The stream ends after the calls with the provider's own word of an error.
    fails: bool = False


def call(tool, /, **arguments):
    return Turn(calls=[(tool, arguments)])


def failure(status, message="Scripted.", **headers):
    error = {"type": "error", "error": {"type": "api_error", "message": message}}
    return JSONResponse(error, status, {name.replace("_", "-"): value for name, value in headers.items()})


def results_in(body):
    """What the tools have returned so far, parsed where it is JSON."""
    found = [item["output"] for item in body.get("input", ()) if item.get("type") == "function_call_output"]
    for message in body.get("messages", ()):
        if message["role"] == "tool":
            found.append(message["content"])
        elif isinstance(message.get("content"), list):
            contents = [part["content"] for part in message["content"] if part["type"] == "tool_result"]
            found += [each if isinstance(each, str) else each[0]["text"] for each in contents]
    return [json.loads(text) if text.startswith("{") else text for text in found]


class ScriptedModel:
    """Each request takes the next turn: a Turn, text, a failure, or a function of the results so far that gives one."""

    def __init__(self, url):
        self.url = url
        self.turns = []
        self.requests = []
        self.webhooks = []

    def script(self, *turns):
        self.turns = list(turns)

    def variables(self, provider):
        if provider == "responses":
            # Spoken only to OpenAI itself, whose address its client takes from this variable.
            return {"TRADEHALL_MODEL": MODELS["openai"], "OPENAI_BASE_URL": f"{self.url}/v1"}
        url = self.url + ("/v1" if provider == "openai" else "")
        return {"TRADEHALL_MODEL": MODELS[provider], "TRADEHALL_MODEL_URL": url, "TRADEHALL_MODEL_API_KEY": "test"}

    async def answer(self, request):
        self.requests.append(body := await request.json())
        turn = self.turns.pop(0) if self.turns else failure(400)
        if inspect.isfunction(turn):
            turn = turn(results_in(body))
            turn = await turn if inspect.isawaitable(turn) else turn
        if isinstance(turn, Response):
            return turn
        events = FORMATS[request.url.path]
        return StreamingResponse(events(Turn(turn) if isinstance(turn, str) else turn, body["model"]), 200, _STREAM)

    async def hear(self, request):
        self.webhooks.append((await request.body(), dict(request.headers)))
        return Response()


_STREAM = {"content-type": "text/event-stream"}


def event(kind, **data):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


async def _words(turn):
    for number, word in enumerate(turn.text.split(" ") if turn.text else ()):
        yield f" {word}" if number else word
        if turn.gate:
            await turn.gate.wait()


async def _anthropic(turn, model):
    usage = {"input_tokens": turn.fresh, "cache_read_input_tokens": turn.cached, "output_tokens": 1}
    usage["cache_creation_input_tokens"] = turn.written
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    yield event("message_start", message=message)
    if turn.text:
        yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        async for word in _words(turn):
            yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": word})
        yield event("content_block_stop", index=0)
    for index, (name, arguments) in enumerate(turn.calls, bool(turn.text) + 0):
        block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(8)}", "name": name, "input": {}}
        yield event("content_block_start", index=index, content_block=block)
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    if turn.fails:
        yield event("error", error={"type": "overloaded_error", "message": "Overloaded"})
    if turn.breaks_off or turn.fails:
        return
    reason = "max_tokens" if turn.cut_short else "tool_use" if turn.calls else "end_turn"
    yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": turn.output})
    yield event("message_stop")


async def _openai(turn, model):
    def chunk(delta=None, reason=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": reason}]
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model}
        return f"data: {json.dumps(head | {'choices': choices} | more)}\n\n"

    yield chunk({"role": "assistant"})
    async for word in _words(turn):
        yield chunk({"content": word})
    for index, (name, arguments) in enumerate(turn.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        wanted = {"index": index, "id": f"call_{secrets.token_hex(8)}", "type": "function", "function": function}
        yield chunk({"tool_calls": [wanted]})
    if turn.fails:
        yield f"data: {json.dumps({'error': {'type': 'server_error', 'message': 'Scripted.'}})}\n\n"
    if turn.breaks_off or turn.fails:
        return
    yield chunk({}, "length" if turn.cut_short else "tool_calls" if turn.calls else "stop")
    prompt = turn.fresh + turn.cached
    usage = {"prompt_tokens": prompt, "completion_tokens": turn.output, "total_tokens": prompt + turn.output}
    yield chunk(usage=usage | {"prompt_tokens_details": {"cached_tokens": turn.cached}})
    yield "data: [DONE]\n\n"


async def _responses(turn, model):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": model, "output": []}
    yield event("response.created", response=head | {"status": "in_progress"})
    async for word in _words(turn):
        yield event("response.output_text.delta", item_id="msg_1", output_index=0, content_index=0, delta=word)
    for index, (name, arguments) in enumerate(turn.calls):
        mark = secrets.token_hex(8)
        item = {"type": "function_call", "id": f"fc_{mark}", "call_id": f"call_{mark}", "name": name, "arguments": ""}
        yield event("response.output_item.added", output_index=index, item=item)
        delta = {"item_id": item["id"], "output_index": index, "delta": json.dumps(arguments)}
        yield event("response.function_call_arguments.delta", **delta)
    if turn.fails:
        failed = {"status": "failed", "error": {"code": "server_error", "message": "Scripted."}}
        yield event("response.failed", response=head | failed)
    if turn.breaks_off or turn.fails:
        return
    prompt = turn.fresh + turn.cached
    usage = {"input_tokens": prompt, "output_tokens": turn.output, "total_tokens": prompt + turn.output}
    usage |= {"input_tokens_details": {"cached_tokens": turn.cached}, "output_tokens_details": {"reasoning_tokens": 0}}
    ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if turn.cut_short else {}
    response = head | {"status": "completed", "usage": usage} | ending
    yield event(f"response.{response['status']}", response=response)


FORMATS = {"/v1/messages": _anthropic, "/v1/chat/completions": _openai, "/v1/responses": _responses}


async def _end_earlier_work(settings):
    """A run or a task that another test left would take this one's turns."""
    connection = await asyncpg.connect(settings.database_owner_url)
    await connection.execute(
        """DELETE FROM agent_schedules;
           UPDATE agent_runs SET status = 'cancelled' WHERE status IN ('working', 'needs_approval')"""
    )
    await connection.close()


@asynccontextmanager
async def scripted_model(settings, monkeypatch, provider="openai"):
    """Serves one, and makes it this process's model."""
    await _end_earlier_work(settings)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        model = ScriptedModel(f"http://127.0.0.1:{listener.getsockname()[1]}")
        handlers = dict.fromkeys(FORMATS, model.answer) | {"/hook": model.hear}
        app = Starlette(routes=[Route(path, handler, methods=["POST"]) for path, handler in handlers.items()])
        server = uvicorn.Server(config_for(app, lifespan="off"))
        server.config.load()
        server.lifespan = server.config.lifespan_class(server.config)
        await server.startup([listener])
        configure(monkeypatch, **model.variables(provider))
        # Now, so that no test's wait for a run has to cover it.
        importlib.import_module("services.agent.provider").model_maker(agent_settings())
        try:
            yield model
        finally:
            server.force_exit = True
            await server.shutdown([listener])
            monkeypatch.undo()
            agent_settings.cache_clear()


def configure(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    agent_settings.cache_clear()


async def ask(member, request="Do it.", **more):
    """As the member's browser would, waiting until the run ends or needs someone."""
    return await member.in_person.call("askAgent", request=request, **{"wait_seconds": 50} | more)


async def invoices(business):
    return [tuple(row) for row in await business.sql("SELECT status, total FROM invoices ORDER BY id")]


async def ended(member, run):
    async def probe():
        now = await member.in_person.call("getAgentRun", run_id=run["run_id"], wait_seconds=0)
        return now if now["answer"] else None

    return await eventually(probe)
