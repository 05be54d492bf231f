import pytest

from tests.support.apps import allow_origin, publish_app
from tests.support.credits import grant
from tradehall.demo.apps import example_apps, manifest_of


@pytest.fixture(scope="session")
async def examples(runtime, server, tmp_path_factory):
    """Both apps as processes, as the demo runs them, published and approved. Its value is their settings."""
    own = runtime.settings.model_copy(update={"home": tmp_path_factory.mktemp("examples"), "private_app_origins": ()})
    with example_apps(own, ("timesheets", "checker")) as settings:
        for origin in settings.private_app_origins:
            allow_origin(runtime, origin)
        for name in ("timesheets", "checker"):
            await publish_app(runtime, manifest_of(settings, name))
        yield settings


@pytest.fixture
def installed(examples, new_business):
    """`await installed("checker")` is the owner, in person, of a new workspace with that app, credits and a client."""

    async def install(slug, **settings):
        business = await new_business()
        await grant(business, 100)
        owner = business.owner.in_person
        await owner.call("installApp", slug=slug, roles=["owner", "finance", "sales"], settings=settings)
        await owner.call("createContact", name="Birch & Co")
        owner.business = business
        return owner

    return install
