"""One real Postgres and Valkey for the run, reached as the serving role. Each test makes its own workspace."""

import asyncio
import gc
import os
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import asyncpg
import pytest
import structlog
from jinja2 import FileSystemBytecodeCache

from services.base.settings import Settings
from tests.support.background import let_midnight_pass, rest_slow_schedules
from tests.support.business import open_business
from tests.support.http_clients import http_client
from tests.support.processes import Launcher
from tradehall.home import open_home
from tradehall.jobs import work
from tradehall.migrate import migrate
from tradehall.wiring import running
from web.pages.kit.templates import environment
from web.server import web_server

pytest_plugins = ["tests.support.network"]
_slips = []


def _note_slip(_logger, method, line):
    if method in ("error", "exception") and isinstance(sys.exception(), TypeError | AttributeError | NameError):
        _slips.append(f"{line['event']}: {sys.exception()!r}")
    return line


# The default traceback shows every local variable, which takes seconds.
structlog.configure([_note_slip, structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)])
for name in [name for name in os.environ if name.startswith("TRADEHALL_")]:
    del os.environ[name]
# A test process can spare the memory, and would otherwise spend a tenth of its time looking for garbage.
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def _no_slips():
    """The product survives a slip in its own code or in a test's stand-in, so a test could pass in spite of one."""
    yield
    slips, _slips[:] = list(_slips), []
    assert not slips


@pytest.fixture(autouse=True)
async def _one_day():
    await let_midnight_pass()


@pytest.fixture(scope="session")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture(scope="session")
def settings(listener):
    with tempfile.TemporaryDirectory(prefix="tradehall-") as folder:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with open_home(Settings(home=Path(folder), url=url, rate_limit_per_minute=1_000_000)) as home:
            yield home.settings


async def commit_without_waiting(settings):
    """Waiting for the disk takes longer than most calls. The tests that crash or examine a database have their own."""
    connection = await asyncpg.connect(settings.database_owner_url)
    await connection.execute("ALTER DATABASE tradehall SET synchronous_commit = off")
    await connection.close()


@pytest.fixture(scope="session")
async def runtime(settings):
    await commit_without_waiting(settings)
    await migrate(settings)
    async with running(settings) as runtime:
        await rest_slow_schedules(runtime)
        gc.freeze()
        yield runtime


@pytest.fixture(scope="session", autouse=True)
def _templates_compiled_once(tmp_path_factory, worker_id):
    """The workers of one run share them."""
    folder = tmp_path_factory.getbasetemp()
    environment().bytecode_cache = FileSystemBytecodeCache(folder if worker_id == "master" else folder.parent)


@pytest.fixture(scope="session")
async def server(runtime, listener):
    """A web worker and a job worker, in this process. Its value is the installation's URL."""
    web = web_server(runtime)
    serving, working = asyncio.create_task(web.serve([listener])), asyncio.create_task(work(runtime))
    while not web.started:
        assert not serving.done(), serving.exception()
        await asyncio.sleep(0.01)
    yield runtime.settings.url
    web.should_exit = True
    working.cancel()
    with suppress(asyncio.CancelledError):
        await asyncio.gather(serving, working)
    await serving


@pytest.fixture
async def launch(runtime):
    """`await launch(workers=2, TRADEHALL_X="y")` starts another `tradehall serve` on the same database."""
    launcher = Launcher(runtime.settings)
    yield launcher.serve
    await launcher.stop_all()


@pytest.fixture
async def http(server):
    async with http_client(base_url=server) as client:
        yield client


@pytest.fixture
async def as_owner_role(runtime):
    """A connection past the policies and grants, for tampering and for looking across workspaces."""
    connection = await asyncpg.connect(runtime.settings.database_owner_url)
    yield connection
    await connection.close()


@pytest.fixture
def new_business(runtime):
    return lambda **details: open_business(runtime, **details)


@pytest.fixture
async def business(new_business):
    return await new_business()


@pytest.fixture
def owner(business):
    return business.owner
