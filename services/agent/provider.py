"""One streamed request to the model. This file takes seconds to import, so only a job that runs a model loads it."""

import asyncio
import json
import re
from collections.abc import Callable

import httpx2
import structlog
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    SystemPromptPart,
    TextPart,
    TextPartDelta,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from services.agent.models import Stage
from services.agent.prices import Tokens
from services.agent.prompt import INSTRUCTIONS, Prompt
from services.agent.replies import REQUEST_SECONDS, ModelFailed, Reply, WantedCall
from services.agent.settings import AgentSettings
from services.base.ids import hide_secrets
from services.tools.runtime import Runtime

log = structlog.get_logger()
_FAILED = "A model request failed"
_LASTING = (errors.ModelQuotaExceededError, errors.ModelRequestRejectedError)
_KEY = re.compile(r"\bsk-[\w*.-]+")
_LOGGED_CHARACTERS = 1000
ModelMaker = Callable[[AgentSettings, httpx2.AsyncClient, int], tuple[Model, ModelSettings]]


def _http_client(_: Runtime) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=httpx2.Timeout(REQUEST_SECONDS, connect=10))


async def ask_model(
    runtime: Runtime, settings: AgentSettings, prompt: Prompt, output_tokens: int, on_text: Callable[[str], None]
) -> Reply:
    model, options = model_maker(settings)(settings, runtime.part(_http_client), output_tokens)
    tools = ModelRequestParameters(function_tools=[ToolDefinition(**each, strict=False) for each in prompt.tools])
    try:
        async with (
            asyncio.timeout(REQUEST_SECONDS),
            model_request_stream(
                model, _messages(prompt), model_settings=options, model_request_parameters=tools
            ) as stream,
        ):
            async for event in stream:
                if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                    on_text(event.part.content)
                elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                    on_text(event.delta.content_delta)
            response = stream.get()
    except (errors.AgentRunError, httpx2.HTTPError, TimeoutError) as error:
        status = getattr(error, "status_code", None)
        log.warning(_FAILED, kind=type(error).__name__, status=status, error=_loggable(error, settings))
        raise _failure(error) from None
    # A stream that simply ends gives no reason. The details hold one that pydantic-ai has no name for.
    if (response.finish_reason or (response.provider_details or {}).get("finish_reason")) in (None, "error"):
        log.warning(_FAILED, kind="BrokenStream", error="The stream ended without saying that the reply was whole.")
        raise ModelFailed("The model's answer broke off.", passing=True)
    return _reply(response)


def model_maker(settings: AgentSettings) -> ModelMaker:
    """Each provider's library takes seconds to import, so only the one in use is loaded.

    Their clients do not retry: the run does, without holding a worker or credits while it waits.
    """
    if settings.provider == "anthropic":
        from services.agent.anthropic_model import make_model
    else:
        from services.agent.openai_model import make_model
    return make_model


def _loggable(error: Exception, settings: AgentSettings) -> str:
    """Providers quote a wrong key, whole or with its middle starred out."""
    text = str(error)
    if settings.model_api_key:
        text = text.replace(settings.model_api_key, "[key]")
    return _KEY.sub("[key]", hide_secrets(text.encode()).decode())[:_LOGGED_CHARACTERS]


def _messages(prompt: Prompt) -> list[ModelMessage]:
    messages: list[ModelMessage] = [ModelRequest([SystemPromptPart(INSTRUCTIONS)])]
    for request, answer in prompt.earlier:
        messages += [ModelRequest([UserPromptPart(request)]), ModelResponse([TextPart(answer)])]
    messages.append(ModelRequest([UserPromptPart(prompt.request)]))
    for step in prompt.steps:
        if step.tool is None:
            messages += ModelMessagesTypeAdapter.validate_json(step.content)
            continue
        result = ToolReturnPart(step.tool, step.content, step.provider_call_id)
        result.outcome = "success" if step.stage == Stage.DONE else "failed"
        if isinstance(last := messages[-1], ModelRequest):
            last.parts = [*last.parts, result]
        else:
            messages.append(ModelRequest([result]))
    return messages


def _reply(response: ModelResponse) -> Reply:
    used = response.usage
    if used.unmeasured_requests:
        log.warning("The model's server reported no tokens, so the request was not charged")
    return Reply(
        text=response.text or "",
        calls=[WantedCall(c.tool_name, json.dumps(c.args_as_dict()), c.tool_call_id) for c in response.tool_calls],
        tokens=Tokens(used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens),
        whole=ModelMessagesTypeAdapter.dump_json([response]).decode(),
        cut_short=response.finish_reason in ("length", "content_filter"),
    )


def _failure(error: Exception) -> ModelFailed:
    if isinstance(error, errors.ModelContextWindowExceededError):
        return ModelFailed("The task has grown too long for the model. Ask for a smaller part of it.", passing=False)
    if not isinstance(error, errors.ModelHTTPError):
        return ModelFailed("The model gave no usable answer.", passing=not isinstance(error, _LASTING))
    status, passing = error.status_code, error.provider_retry_hint
    if passing is None:
        passing = not isinstance(error, _LASTING) and (error.in_stream or status in (408, 409, 429) or status >= 500)
    advice = "" if passing else " Tell the operator of this service."
    return ModelFailed(f"The model's provider answered HTTP {status}.{advice}", passing, error.retry_after)
