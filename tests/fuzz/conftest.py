"""One seed and little effort in `make test`. `make fuzz` sets FUZZ_SEED and FUZZ_ROUNDS."""

import os
import random

import httpcore2
import pytest

from services.base import outbound
from tests.fuzz.world import open_world
from tests.marketplace.sample import Sample
from tests.support.apps import allow_origin, serving
from tests.support.model import scripted_model
from tests.support.stripe import fixtures

stripe = fixtures.stripe
_FIRST = int(os.environ.get("FUZZ_SEED", "0"))
_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "0"))


@pytest.fixture(params=range(_FIRST, _FIRST + max(_ROUNDS, 1)), ids="seed{}".format)
def seed(request):
    return request.param


@pytest.fixture
def effort():
    """How many times as much is tried of each tool, page and form."""
    return 5 if _ROUNDS else 1


@pytest.fixture
def _only_our_servers(monkeypatch):
    """Whatever address is generated, no name is looked up and nothing is reached but the test's own servers."""
    connect = outbound._CheckedNetwork.connect_tcp

    async def connect_to_ours(network, host, port, *args, **options):
        if (host, port) not in network._private:
            raise httpcore2.ConnectError(f"{host} has no address.")
        return await connect(network, host, port, *args, **options)

    monkeypatch.setattr(outbound._CheckedNetwork, "connect_tcp", connect_to_ours)


@pytest.fixture
async def world(runtime, server, seed, stripe, monkeypatch, _only_our_servers):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin, scripted_model(runtime.settings, monkeypatch) as model:
        allow_origin(runtime, model.url)
        model.script(*["Done."] * 1000)
        world = await open_world(runtime, random.Random(seed), seed, sample, f"{model.url}/hook")
        await world.business.run_jobs()
        yield world
        # Its servers end here, so nothing may be left for the job worker to send them.
        for table in ("agent_schedules", "outbox"):
            await world.business.sql(f"DELETE FROM {table}")
