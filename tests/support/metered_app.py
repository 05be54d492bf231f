"""An app that charges for usage, and the ways in which it reports."""

from uuid import UUID

from mcp.server.mcpserver import Context, MCPServer

from marketplace.calling.callbacks import background_token, caller_for_app
from marketplace.catalogue.app_secrets import secrets_of
from marketplace.usage.charges import RefundCharge, refund_charge
from services.apps.models import App
from services.base.jsonio import loads
from services.base.refusals import Refusal
from services.calls.pipeline import call_tool
from tests.support.apps import manifest_for
from tests.support.http_clients import http_client

METERS = {"order": {"label": "Orders synced", "credits": 0.5}, "label": {"label": "Labels <b>", "credits": 3}}
TOOLS = {"count": "read", "priced": {"access": "read", "credits": 2}}


def metered_server():
    server = MCPServer("metered", log_level="CRITICAL")

    @server.tool()
    async def count(address: str, quantity: float, key: str, ctx: Context) -> dict[str, object]:
        """Reports orders with the call's own token."""
        token = ctx.request_context.request.headers["tradehall-callback-token"]
        async with http_client(headers={"Authorization": f"Bearer {token}"}) as http:
            report = {"meter": "order", "quantity": quantity, "idempotency_key": key}
            return (await http.post(f"{address}/api/tools/reportUsage", json=report)).json()

    @server.tool()
    async def priced() -> str:
        """Has a price."""
        return "done"

    @server.tool()
    async def start(ctx: Context) -> str:
        """Hands its token to the test, which goes on as the job."""
        return ctx.request_context.request.headers["tradehall-callback-token"]

    return server.streamable_http_app()


def metered_manifest(origin, **more):
    return manifest_for(
        f"{origin}/mcp", **{"tools": TOOLS, "name": "Shop", "meters": METERS, "background": "To sync."} | more
    )


class Reporter:
    """The app in the background. Each call has a new token, as an app would get after any change."""

    def __init__(self, business, slug):
        self.business, self.slug = business, slug

    async def key(self):
        runtime = self.business.runtime
        async with runtime.database.transaction() as db:
            return secrets_of(runtime.vault, await db.session.get(App, self.slug)).app_key

    async def token(self):
        asked = (self.slug, await self.key(), self.business.workspace.id)
        return (await background_token(self.business.runtime, *asked))["access_token"]

    async def refund(self, charge_id, key, credits=None, reason=""):
        order = RefundCharge(charge_id=charge_id, credits=credits, reason=reason, idempotency_key=key)
        return await refund_charge(self.business.runtime, self.slug, order)

    async def caller(self):
        return await caller_for_app(self.business.runtime, self.business.workspace.slug, await self.token())

    async def call(self, tool, caller=None, **arguments):
        """The result, or a refusal as the app would read it."""
        try:
            return loads((await call_tool(self.business.runtime, caller or await self.caller(), tool, arguments)).body)
        except Refusal as refusal:
            return refusal.describe()

    async def report(self, quantity, key, meter="order", caller=None):
        return await self.call("reportUsage", caller, meter=meter, quantity=quantity, idempotency_key=key)

    async def charge(self, quantity, key):
        return UUID((await self.report(quantity, key))["charge_id"])
