"""A second database, for tests that need a whole installation to themselves."""

import asyncpg
import pytest

from services.base.settings import Settings
from tests.support.installations import empty
from tradehall.home import open_home


@pytest.fixture(scope="session")
def own(tmp_path_factory, settings):
    """Its settings. Nothing here runs jobs, so it can share Valkey."""
    with open_home(Settings(home=tmp_path_factory.mktemp("own"), redis_url=settings.redis_url)) as home:
        yield home.settings


@pytest.fixture
async def db(own):
    """The owner's connection to it, emptied."""
    connection = await asyncpg.connect(own.database_owner_url)
    await empty(connection)
    yield connection
    await connection.close()
