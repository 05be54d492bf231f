"""Whether an installation has an account, and the refusal for one that has none."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from marketplace.catalogue.manifest import Manifest
from services.base.refusals import Conflict
from services.db.transaction import Row, Transaction
from services.identity.caller import Tenant
from services.tools.fields import View

Status = Literal["not_connected", "connected", "lapsed"]


class AccountView(View):
    provider: str
    status: Status
    connected_by: str | None
    connected_at: datetime | None


class NotConnected(Conflict):
    @classmethod
    def to(cls, workspace: Tenant, manifest: Manifest, status: Status) -> "NotConnected":
        assert manifest.oauth
        url, provider = f"{workspace.address}/apps/{manifest.slug}", manifest.oauth.provider
        problem, verb = f"The app {manifest.name} is not connected to your {provider} account yet.", "connect"
        if status == "lapsed":
            problem, verb = f"The app {manifest.name} has lost its access to your {provider} account.", "reconnect"
        return cls(
            f"{problem} Someone who manages apps must {verb} it. Nothing was charged.",
            next_step=f"Ask the user to {verb} it in a browser, at {url} and then call again.",
            details={"app": manifest.slug, "account": status, "url": url},
        )


async def describe_account(db: Transaction, installation_id: UUID, manifest: Manifest) -> AccountView | None:
    """None for an app that uses no account."""
    if not manifest.oauth:
        return None
    row = await db.fetchrow(
        """SELECT a.lapsed_at, a.created_at, (SELECT email FROM known_people WHERE id = a.connected_by)
           FROM connected_accounts a WHERE installation_id = $1 AND terms = $2""",
        installation_id,
        manifest.oauth.terms,
    )
    return AccountView(
        provider=manifest.oauth.provider,
        status=_status_of(row),
        connected_by=row["email"] if row else None,
        connected_at=row["created_at"] if row else None,
    )


async def require_connected(db: Transaction, workspace: Tenant, installation_id: UUID, manifest: Manifest) -> Row:
    """With the terms checked, a call that began before an upgrade cannot send the new token to the old addresses."""
    assert manifest.oauth
    row = await db.fetchrow(
        """SELECT id, sealed_tokens, generation, lapsed_at, CASE WHEN retry_at > now() THEN problem END AS problem
           FROM connected_accounts WHERE installation_id = $1 AND terms = $2""",
        installation_id,
        manifest.oauth.terms,
    )
    if row is None or row["lapsed_at"]:
        raise NotConnected.to(workspace, manifest, _status_of(row))
    return row


def _status_of(row: Row | None) -> Status:
    return "not_connected" if row is None else "lapsed" if row["lapsed_at"] else "connected"
