"""An app that keeps a field of every type on contacts and invoices, and asks for no permission."""

import secrets
from dataclasses import dataclass
from decimal import Decimal

from tests.marketplace.sample import TOOLS, Sample
from tests.support.apps import install_app
from tests.support.business import Business

FIELDS = {
    "tracking": {"label": "Tracking number", "type": "text"},
    "link": {"label": "Track it", "type": "url"},
    "weight": {"label": "Weight", "type": "number"},
    "postage": {"label": "Postage", "type": "money"},
    "shipped": {"label": "Shipped on", "type": "date"},
    "service": {"label": "Service", "type": "choice", "choices": ["Express", "Economy"]},
    "signed": {"label": "Signed for", "type": "yes_no"},
}
VALUES = {
    "tracking": "<b>AB123</b>",
    "link": "https://track.example.com/p?id=AB123",
    "weight": Decimal("1.25"),
    "postage": Decimal("4.50"),
    "shipped": "2027-01-31",
    "service": "Express",
    "signed": False,
}


@dataclass
class Shipper:
    business: Business
    sample: Sample
    slug: str

    @classmethod
    async def installed(cls, business, sample, install=None, **manifest):
        app = cls(business, sample, f"ship-{secrets.token_hex(4)}")
        await install_app(business, app.manifest(**manifest), **install or {})
        return app

    def manifest(self, **more):
        declared = {"slug": self.slug, "name": "Shipper", "fields": {"contact": FIELDS, "invoice": FIELDS}}
        return self.sample.manifest(TOOLS, **declared | more)

    async def manage(self, tool, **arguments):
        return await self.business.owner.in_person.call(tool, app=self.slug, **arguments)

    async def call_back(self, tool, arguments, member=None, during="relay"):
        """The body of the answer, which has a `code` if it is a refusal."""
        member, address = member or self.business.owner, self.business.workspace.address
        own = f"{self.slug}_{during}".replace("-", "_")
        return (await member.call(own, address=address, tool=tool, arguments=arguments))["body"]

    async def set(self, record_id, **values):
        answer = await self.call_back("setAppFields", {"record_id": record_id, "values": values})
        assert "code" not in answer, answer
        return answer["values"]

    def custom(self, **values):
        return {f"{self.slug}.{key}": value for key, value in values.items()}
