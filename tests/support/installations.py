"""A whole installation: emptied, at an earlier revision, or with one of each kind of stored secret."""

import base64
import re
import secrets
from dataclasses import dataclass, replace
from datetime import timedelta

import pyotp
from alembic import command
from mcp.server.mcpserver import MCPServer

from marketplace.calling.signing import public_keys
from marketplace.catalogue.app_secrets import secrets_of
from marketplace.connected_accounts.client_secrets import CLIENT_SECRETS
from marketplace.connected_accounts.models import ClientSecret, ConnectedAccount, SignIn
from marketplace.connected_accounts.sealing import ACCOUNT_TOKENS
from marketplace.connected_accounts.signing_in import SIGN_IN_SECRETS
from marketplace.events.delivery import WEBHOOK_SECRET
from marketplace.installing.lifecycle import find_installation
from marketplace.installing.settings import open_settings
from services.accounts import second_factor
from services.accounts.people import account_of
from services.agent import notices
from services.agent.models import AgentRun
from services.apps.models import App
from services.base import clock
from services.base.ids import new_id
from services.calls.backlog import drain_backlog
from tests.support.apps import install_app, manifest_for, serving
from tests.support.books import approved, customer, line
from tests.support.business import Business, open_business
from tradehall.migrate import alembic_config, migrate, owner_engine
from workspaces.invoicing.tools.links import open_link


async def empty(connection):
    await connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


async def migrate_to(settings, revision):
    await migrate(settings, roles_only=True)
    async with owner_engine(settings).begin() as connection:
        await connection.run_sync(lambda sync: command.upgrade(alembic_config(sync), revision))


def with_keys(settings, current, *old):
    return settings.model_copy(update={"secret_key": current, "old_secret_keys": ",".join(old)})


async def fernet_tokens(connection):
    """By table, whatever looks sealed, in any column at all."""
    found = {}
    for (table,) in await connection.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        text = await connection.fetchval(f"SELECT string_agg(t::text, ' ') FROM {table} t")
        if tokens := set(re.findall(r"gAAAAA[\w=-]{90,}", text or "")):
            found[table] = tokens
    return found


@dataclass
class Furnished:
    business: Business
    invoice_id: str
    app: str

    def under(self, runtime):
        """The same business, as another process sees it."""
        return replace(self.business, runtime=runtime, owner=replace(self.business.owner, runtime=runtime))

    async def secrets(self, runtime):
        """Each as the feature that needs it reads it. The invoice's link must also open."""
        business, vault = self.under(runtime), runtime.vault
        url = (await business.owner.in_person.call("getInvoiceLink", invoice_id=self.invoice_id))["url"]
        await open_link(runtime, business.workspace.slug, token := url.rpartition("/")[2])
        async with business.transaction() as db:
            app = secrets_of(vault, await db.session.get(App, self.app))
            settings = open_settings(vault, *await db.fetchrow("SELECT id, sealed_settings FROM installations"))
            hook = vault.open(WEBHOOK_SECRET, await db.fetchval("SELECT sealed_secret FROM webhooks"))
            run = vault.open(notices.WEBHOOK_SECRET, await db.fetchval("SELECT sealed_webhook_secret FROM agent_runs"))
        totp = vault.open("totp", (await account_of(runtime.database, business.owner.email)).totp_secret)
        return token, app, settings, hook, run, totp, await public_keys(runtime)


async def furnish(runtime):
    business, server = await open_business(runtime), MCPServer("Sample")
    person = business.owner.in_person
    invoice_id = (await approved(business.owner, line(100, 20)))["invoice_id"]
    await person.call("shareInvoice", invoice_id=invoice_id)
    await person.call("eraseContact", contact_id=await customer(person, "Ann Birch", email=None))

    @server.tool()
    def ping() -> str:
        """Answer."""
        return "pong"

    async with serving(runtime, server.streamable_http_app()) as origin:
        app = await install_app(business, manifest_for(f"{origin}/mcp", {"ping": "read"}))
        await person.call("createWebhook", url=origin, events=["deal.won"])
    totp = pyotp.random_base32()
    account = await account_of(runtime.database, person.email)
    await second_factor.turn_on(runtime, account, totp, pyotp.TOTP(totp).now())
    sealed = runtime.vault.seal(notices.WEBHOOK_SECRET, b"whsec_" + base64.b64encode(secrets.token_bytes(24)))
    run = {"conversation_id": new_id(), "person_id": account.person_id, "channel": "browser", "request": "Hello"}
    run |= {"status": "done", "max_millicredits": 0, "wake_at": clock.now()}
    async with business.transaction() as db:
        await db.add(AgentRun(workspace_id=db.workspace_id, sealed_webhook_secret=sealed, **run))
    await public_keys(runtime)
    await drain_backlog(runtime, business.workspace.id)
    return Furnished(business, invoice_id, app)


async def add_later_secrets(furnished):
    """Those that the first schema has no place for: a quote's link, and the three of an app's OAuth."""
    business, vault = furnished.business, furnished.business.runtime.vault
    person = business.owner.in_person
    quote = await person.call(
        "saveQuote", contact_id=await customer(person, "Quoted"), status="sent", lines=[line(1, 20)]
    )
    await person.call("shareQuote", quote_id=quote["quote_id"])

    def sealed(column):
        row_id = new_id()
        return {"id": row_id, column.column: vault.seal(column.purpose.format(id=row_id), b"{}")}

    async with business.transaction() as db:
        installation = await find_installation(db, furnished.app)
        ours = {"workspace_id": db.workspace_id, "installation_id": installation.id, "terms": b""}
        person_id, later = installation.installed_by, clock.now() + timedelta(hours=1)
        await db.add(ClientSecret(app=furnished.app, token_url="", client_id="", **sealed(CLIENT_SECRETS)))
        await db.add(SignIn(person_id=person_id, state_hash=b"", expires_at=later, **ours, **sealed(SIGN_IN_SECRETS)))
        account = {"version_id": installation.version_id, "connected_by": person_id}
        await db.add(ConnectedAccount(**account, **ours, **sealed(ACCOUNT_TOKENS)))
