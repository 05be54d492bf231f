"""Calls as an app that keeps another system in step would make them."""

from dataclasses import dataclass, replace

from services.base.ids import new_id
from tests.support.business import Member


@dataclass
class AsApp(Member):
    slug: str = "shop"
    grant: frozenset | None = None

    async def caller(self):
        """Each time as another installation, so nothing can depend on the app having stayed installed."""
        caller = await super().caller()
        return replace(caller, app=self.slug, installation_id=new_id(), grant=self.grant or caller.role_permissions)


def as_app(member, slug="shop", grant=None):
    return AsApp(
        member.runtime, member.workspace, member.email, member.token, slug=slug, grant=grant and frozenset(grant)
    )
