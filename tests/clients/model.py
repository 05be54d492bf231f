"""A scripted model for real clients. It speaks the APIs of Anthropic, OpenAI and Google, and keeps every request."""

import json
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from tests.support.model import FORMATS, Turn, event
from tests.support.oauth import serving

DONE = "The invoice is drafted."


async def _gemini(turn, _model):
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in turn.calls]
    candidate = {"content": {"role": "model", "parts": parts or [{"text": turn.text}]}, "finishReason": "STOP"}
    yield f"data: {json.dumps({'candidates': [candidate]})}\n\n"


async def _responses(turn, _model):
    """Codex reads only finished items, and its calls are of kinds that are its own. So a call is given as its item."""
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn.text}]}
    yield event("response.created", response={"id": "resp_1"})
    for item in turn.calls or [said]:
        yield event("response.output_item.done", item=item)
    yield event("response.completed", response={"id": "resp_1"})


# By how a request's path ends.
_FORMATS = FORMATS | {"/v1/responses": _responses, ":streamGenerateContent": _gemini}


@dataclass
class Model:
    url: str
    turns: list = field(default_factory=list)
    # The bodies of the conversation's requests.
    requests: list = field(default_factory=list)

    async def __call__(self, scope, receive, send):
        stream = next((each for ending, each in _FORMATS.items() if scope["path"].endswith(ending)), None)
        if stream is None or scope["method"] != "POST":
            return await Response(status_code=404)(scope, receive, send)
        body = await Request(scope, receive).body()
        # A request that offers no tools is a client's own aside, such as for the conversation's title.
        if is_conversation := b'"tools":[{' in body:
            self.requests.append(body)
        turn = self.turns.pop(0) if is_conversation and self.turns else Turn(DONE)
        return await StreamingResponse(stream(turn, "scripted"), media_type="text/event-stream")(scope, receive, send)


@asynccontextmanager
async def scripted_model():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        model = Model(f"http://127.0.0.1:{listener.getsockname()[1]}")
        async with serving(model, listener, lifespan="off"):
            yield model
