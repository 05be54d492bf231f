"""The workspaces under load, each with a record of the writes that were sent to it."""

from dataclasses import dataclass, field

from tests.support.browser import session_of
from tests.support.business import Business, open_business
from tests.support.credits import grant, spend_key

CREDITS = 100_000


@dataclass
class Write:
    tool: str
    key: str
    # What its rows are found by, without help from the key or the trail.
    mark: str
    acknowledged: bool = False


@dataclass
class Shop:
    business: Business
    headers: dict
    browser_headers: dict
    writes: list[Write] = field(default_factory=list)

    @property
    def slug(self):
        return self.business.workspace.slug


async def open_shop(runtime, partner):
    business = await open_business(runtime)
    owner = business.owner
    await grant(business, CREDITS)
    await owner.in_person.call("installApp", slug=partner.slug)
    await owner.in_person.call("createWebhook", url=f"{partner.origin}/events", events=["invoice.approved"])
    name, value, csrf = await session_of(owner)
    browser_headers = {"Cookie": f"{name}={value}", "X-CSRF-Token": csrf}
    return Shop(business, owner.headers | await spend_key(owner), browser_headers)
