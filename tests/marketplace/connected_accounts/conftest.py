import pytest

from marketplace.connected_accounts.sealing import seal_tokens, tokens_of
from tests.support.apps import serving
from tests.support.oauth_provider import PostOffice, connect


@pytest.fixture(scope="package")
async def post_server(runtime, server):
    post = PostOffice()
    async with serving(runtime, post.asgi) as post.origin:
        yield post


@pytest.fixture
def post(post_server):
    post_server.reset()
    yield post_server
    post_server.answering.set()


@pytest.fixture
async def manifest(runtime, post, owner):
    """Of an app that is installed, and not connected."""
    manifest = await post.publish(runtime)
    await owner.in_person.call("installApp", slug=manifest["slug"], read_only_roles=["viewer"])
    return manifest


@pytest.fixture
async def slug(manifest, owner):
    """Of an app that is connected."""
    await connect(owner, manifest["slug"])
    return manifest["slug"]


@pytest.fixture
def age(runtime, business):
    async def pass_time(seconds):
        """Make the stored tokens this much older, and end any pause after a failed refresh."""
        for row in await business.sql("SELECT id, sealed_tokens FROM connected_accounts"):
            tokens = tokens_of(runtime.vault, row)
            tokens.issued_at, tokens.expires_at = tokens.issued_at - seconds, tokens.expires_at - seconds
            sealed = seal_tokens(runtime.vault, row["id"], tokens)
            change = "UPDATE connected_accounts SET sealed_tokens = $2, retry_at = NULL WHERE id = $1"
            await business.sql(change, row["id"], sealed)

    return pass_time


@pytest.fixture
def status(owner):
    async def of_the_first_app():
        return (await owner.call("listApps"))["items"][0]["account"]["status"]

    return of_the_first_app
