import pytest

from tests.marketplace.job_app import JobApp
from tests.marketplace.sample import Sample
from tests.support.apps import serving
from tests.support.processes import Launcher


@pytest.fixture(scope="session")
async def sample_server(runtime, server):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        yield sample


@pytest.fixture
def sample(sample_server):
    sample_server.reset()
    yield sample_server
    sample_server.go_on.set()


@pytest.fixture(params=["modern", "legacy"])
def era(request):
    return request.param


@pytest.fixture(scope="package")
async def other_worker(runtime):
    """The URL of another process that serves the same database."""
    launcher = Launcher(runtime.settings)
    yield (await launcher.serve()).url
    await launcher.stop_all()


@pytest.fixture(scope="session")
async def job_server(runtime, server):
    app = JobApp()
    async with serving(runtime, app.asgi) as app.origin:
        yield app


@pytest.fixture
def job_app(job_server):
    job_server.reset()
    yield job_server
    job_server.answering.set()
