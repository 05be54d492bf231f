"""The secret that a provider gave an app's developer. It is stored in the portal, and never shown again."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from marketplace.catalogue.oauth import OAuth
from marketplace.catalogue.releases import Release
from services.base.ids import new_id
from services.base.vault import SealedColumn, Vault
from services.db.transaction import Transaction

CLIENT_SECRETS = SealedColumn("app_client_secrets", "sealed_secret", "app client secret/{id}", in_workspace=False)
_THE_CLIENT = "(app, token_url, client_id) = ($1, $2, $3)"


@dataclass(frozen=True, slots=True)
class NamedClient:
    # The highest version that names it.
    version: str
    oauth: OAuth
    secret_stored_at: datetime | None


async def named_clients(db: Transaction, releases: Iterable[Release]) -> list[NamedClient]:
    """Each client that one of these versions names, which are given highest first."""
    found: dict[tuple[str, str], NamedClient] = {}
    for release in releases:
        oauth = release.manifest.oauth
        if oauth and oauth.client_id and (key := (oauth.token_url, oauth.client_id)) not in found:
            stored_at = await db.fetchval(
                f"SELECT stored_at FROM app_client_secrets WHERE {_THE_CLIENT}", release.slug, *key
            )
            found[key] = NamedClient(release.version, oauth, stored_at)
    return list(found.values())


async def store_client_secret(db: Transaction, vault: Vault, slug: str, oauth: OAuth, secret: str) -> None:
    await db.lock(f"client secret of {slug}")
    await remove_client_secret(db, slug, oauth)
    await db.execute(
        "INSERT INTO app_client_secrets (app, token_url, client_id, id, sealed_secret) VALUES ($1, $2, $3, $4, $5)",
        slug,
        oauth.token_url,
        oauth.client_id,
        row_id := new_id(),
        vault.seal(CLIENT_SECRETS.purpose.format(id=row_id), secret.encode()),
    )


async def remove_client_secret(db: Transaction, slug: str, oauth: OAuth) -> None:
    await db.execute(f"DELETE FROM app_client_secrets WHERE {_THE_CLIENT}", slug, oauth.token_url, oauth.client_id)


async def client_secret(db: Transaction, vault: Vault, slug: str, oauth: OAuth) -> str:
    row = await db.fetchrow(
        f"SELECT id, sealed_secret FROM app_client_secrets WHERE {_THE_CLIENT}", slug, oauth.token_url, oauth.client_id
    )
    return CLIENT_SECRETS.read(vault, dict(row)).decode() if row else ""
