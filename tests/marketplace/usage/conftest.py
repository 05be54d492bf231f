import pytest

from tests.support.apps import install_app, serving
from tests.support.metered_app import Reporter, metered_manifest, metered_server


@pytest.fixture(scope="package")
async def origin(runtime, server):
    async with serving(runtime, metered_server()) as served:
        yield served


@pytest.fixture
def install(business, origin):
    async def install_metered(usage_cap=None, **manifest):
        declared = metered_manifest(origin, **manifest)
        return Reporter(business, await install_app(business, declared, background=True, usage_cap=usage_cap))

    return install_metered
