"""A model behind either of OpenAI's APIs, which many other servers also speak."""

import re

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings

from services.agent.settings import AgentSettings

_OPENAIS_OWN = re.compile(r"(gpt-|o)\d")


def make_model(settings: AgentSettings, http: httpx2.AsyncClient, most: int) -> tuple[Model, ModelSettings]:
    key, url, name = settings.model_api_key or "none", settings.model_url or None, settings.model_name
    provider = OpenAIProvider(openai_client=AsyncOpenAI(api_key=key, base_url=url, http_client=http, max_retries=0))
    options = OpenAIResponsesModelSettings(max_tokens=most)
    if settings.model_effort:
        # Not the library's general setting, which it drops for a model whose name it does not know.
        options["openai_reasoning_effort"] = settings.model_effort
    if settings.speaks_chat:
        profile = OpenAIModelProfile(
            # By default a stream that breaks off passes for a whole reply.
            openai_chat_streaming_requires_finish_reason=True,
            # Ollama and others ignore this name for the cap, and OpenAI's reasoning models refuse the older one.
            openai_chat_supports_max_completion_tokens=bool(_OPENAIS_OWN.match(name)),
        )
        return OpenAIChatModel(name, provider=provider, profile=profile), options
    options["openai_store"] = False
    return OpenAIResponsesModel(name, provider=provider), options
