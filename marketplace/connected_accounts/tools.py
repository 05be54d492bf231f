from uuid import UUID

from sqlmodel import select

from marketplace.catalogue.oauth import OAuth
from marketplace.catalogue.releases import Release, release_by_id
from marketplace.catalogue.values import Slug
from marketplace.connected_accounts.revoking import end_account
from services.apps.models import Installation
from services.audit.effects import Effect
from services.base.refusals import Conflict, NotFound
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import Kind, tool

APP_CHANGED = "The app was changed while you were signing in, so nothing was connected. Connect it again."


class DisconnectAppAccount(Args):
    app: Slug


class ConnectAppAccount(DisconnectAppAccount):
    installation_id: UUID
    # Its tokens are stored already, and belong to no installation.
    connected_account_id: UUID


class AccountChange(View):
    app: str
    # False if there was nothing to do.
    changed: bool


async def installed_release(db: Transaction, slug: str) -> tuple[UUID, Release]:
    """The installation's id and version, neither of which can change before this transaction ends."""
    installation = await db.first(select(Installation).where(Installation.app == slug).with_for_update(key_share=True))
    if installation is None:
        raise NotFound(
            "That app is not installed in this workspace.", next_step=f"No installed app has the slug {slug!r}."
        )
    return installation.id, await release_by_id(db, installation.version_id)


def oauth_of(release: Release) -> OAuth:
    if release.manifest.oauth is None:
        raise Conflict(f"The app {release.manifest.name} uses no outside account.")
    return release.manifest.oauth


@tool(Permission.APPS_MANAGE, Kind.UPDATE, people_only=True, page="/apps", internal=True)
async def connect_app_account(ctx: Context, args: ConnectAppAccount) -> AccountChange:
    """Give an app the outside account that you have just signed in to.

    Example: connectAppAccount({"app": "timesheets", "installation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10",
    "connected_account_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a11"})
    """
    installation_id, release = await installed_release(ctx.db, args.app)
    oauth = oauth_of(release)
    # Its tokens are dead, and at some providers revoking them would end the new ones too.
    await ctx.db.execute(
        "DELETE FROM connected_accounts WHERE installation_id = $1 AND lapsed_at IS NOT NULL", installation_id
    )
    await end_account(ctx.db, installation_id, release)
    if installation_id != args.installation_id or not await ctx.db.fetchval(
        """UPDATE connected_accounts SET installation_id = $1
           WHERE (id, connected_by, terms) = ($2, $3, $4) AND installation_id IS NULL RETURNING true""",
        installation_id,
        args.connected_account_id,
        ctx.caller.person_id,
        oauth.terms,
    ):
        raise Conflict(APP_CHANGED)
    did = f"connected the app {release.manifest.name} to an account at {oauth.provider}"
    ctx.record(Effect("app.account_connected", installation_id, did))
    return AccountChange(app=args.app, changed=True)


@tool(
    Permission.APPS_MANAGE,
    Kind.DESTROY,
    people_only=True,
    page="/apps",
    while_suspended=True,
    synonyms="connect reconnect unlink revoke oauth sign-in integration provider",
)
async def disconnect_app_account(ctx: Context, args: DisconnectAppAccount) -> AccountChange:
    """Take an app's outside account away from it, and have the provider revoke its access. The app stays installed,
    and its tools are refused until a person connects an account on the app's page.

    Example: disconnectAppAccount({"app": "timesheets"})
    """
    installation_id, release = await installed_release(ctx.db, args.app)
    if changed := await end_account(ctx.db, installation_id, release):
        did = f"disconnected the app {release.manifest.name} from its account at {oauth_of(release).provider}"
        ctx.record(Effect("app.account_disconnected", installation_id, did))
    return AccountChange(app=args.app, changed=changed)
