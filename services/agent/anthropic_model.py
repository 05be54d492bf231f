"""A model behind Anthropic's Messages API."""

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.settings import ModelSettings

from services.agent.settings import AgentSettings

_LEAST_THINKING_BUDGET = 1024


def make_model(settings: AgentSettings, http: httpx2.AsyncClient, most: int) -> tuple[Model, ModelSettings]:
    key, url = settings.model_api_key or "none", settings.model_url or None
    client = AsyncAnthropic(api_key=key, base_url=url, http_client=http, max_retries=0)
    model = AnthropicModel(settings.model_name, provider=AnthropicProvider(anthropic_client=client))
    return model, _options(model, settings, most)


def _options(model: AnthropicModel, settings: AgentSettings, most: int) -> AnthropicModelSettings:
    options = AnthropicModelSettings(max_tokens=most, anthropic_cache_instructions=True, anthropic_cache=True)
    if not (effort := settings.model_effort):
        return options
    if model.profile.get("anthropic_supports_adaptive_thinking"):
        options["thinking"] = effort
    elif (budget := min(ANTHROPIC_THINKING_BUDGET_MAP[effort], most // 2)) >= _LEAST_THINKING_BUDGET:
        # Older models take a budget instead, and refuse one that is not below the limit on the whole reply.
        options["anthropic_thinking"] = {"type": "enabled", "budget_tokens": budget}
    return options
