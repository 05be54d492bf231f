import httpx2
import pytest

from tests.support.http_clients import ToLoopback, http_client
from tests.support.oauth import HOST_FORM, Program, open_site, register, second_installation


@pytest.fixture(scope="package")
async def client_id(server):
    """Registered once, since registration is rate limited."""
    async with http_client(base_url=server) as http:
        return (await register(http)).client_id


@pytest.fixture
def program(http, client_id):
    return Program(http, client_id)


@pytest.fixture(scope="package")
async def site():
    """Where a client publishes its documents."""
    async with open_site() as site:
        yield site


@pytest.fixture(scope="package")
async def hosted(runtime, site):
    """The settings of an installation where each workspace has a host, and which may fetch from `site`."""
    async with second_installation(runtime, HOST_FORM, private_app_origins=(site.origin,)) as other:
        yield other.settings


@pytest.fixture
async def at_host(hosted, business):
    address = hosted.address_of(business.workspace.slug)
    async with httpx2.AsyncClient(base_url=address, transport=ToLoopback(), timeout=60) as http:
        yield http
