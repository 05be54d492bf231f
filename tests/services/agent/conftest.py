import pytest

from tests.support.credits import grant
from tests.support.model import scripted_model


@pytest.fixture
async def model(request, server, business, settings, monkeypatch):
    """OpenAI's format, unless a test names another. The workspace has 1,000 credits."""
    await grant(business, 1000)
    async with scripted_model(settings, monkeypatch, getattr(request, "param", "openai")) as model:
        yield model
