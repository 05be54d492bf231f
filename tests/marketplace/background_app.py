"""An app that works in the background, as a test drives it."""

from dataclasses import dataclass

from marketplace.calling.callbacks import background_token, caller_for_app
from marketplace.catalogue.app_secrets import secrets_of
from marketplace.publishing.publishers import own_app
from tests.marketplace.sample import TOOLS
from tests.support.apps import publish_app
from tests.support.business import Business, Member


class AppToken(Member):
    async def caller(self):
        return await caller_for_app(self.runtime, self.workspace.slug, self.token)


@dataclass
class BackgroundApp:
    business: Business
    manifest: dict
    key: str
    events_secret: str

    @property
    def slug(self):
        return self.manifest["slug"]

    async def token(self):
        """It calls tools as a member does."""
        runtime, workspace = self.business.runtime, self.business.workspace
        given = await background_token(runtime, self.slug, self.key, workspace.id)
        return AppToken(runtime, workspace, "", given["access_token"])

    async def calls_back(self, member, tool, /, *, within="relay", **arguments):
        """The body of the answer that the app gets while it serves this member's call."""
        address = self.business.workspace.address
        return (await member.call(f"{self.slug}_{within}", address=address, tool=tool, arguments=arguments))["body"]

    async def switch(self, allowed, by=None):
        return await (by or self.business.owner).in_person.call("setBackgroundAccess", app=self.slug, allowed=allowed)

    async def publish(self, version, **changes):
        self.manifest = self.manifest | {"version": version} | changes
        await publish_app(self.business.runtime, self.manifest)


async def background_app(business, sample, permissions, by=None, roles=("owner", "admin"), **more):
    """Published, installed and given background access."""
    runtime = business.runtime
    manifest = sample.manifest(TOOLS, name="Shop Sync", permissions=permissions, background="To sync.", **more)
    publisher = await publish_app(runtime, manifest)
    async with runtime.database.transaction() as db:
        secrets = secrets_of(runtime.vault, await own_app(db, publisher.id, manifest["slug"]))
    await (by or business.owner).in_person.call("installApp", app=manifest["slug"], roles=list(roles), background=True)
    return BackgroundApp(business, manifest, secrets.app_key, secrets.events_secret)
