"""How Tradehall identifies itself to an app's provider."""

from typing import Any
from urllib.parse import urlsplit

from marketplace.catalogue.oauth import OAuth
from marketplace.connected_accounts.client_secrets import client_secret
from marketplace.connected_accounts.provider import Client, register
from services.base.outbound import Blocked, check_url
from services.base.settings import Settings
from services.base.vault import Vault
from services.db.transaction import Transaction

# Each app has its own. With one for all, an app could name another's provider and client, and be handed the code.
CALLBACK_PATH = "/app-accounts/{app}/callback"
CLIENT_DOCUMENT_PATH = "/app-accounts/{app}/client.json"


def redirect_uri(settings: Settings, slug: str) -> str:
    return settings.url + CALLBACK_PATH.format(app=slug)


def client_document(settings: Settings, slug: str) -> dict[str, Any]:
    own = {"client_id": settings.url + CLIENT_DOCUMENT_PATH.format(app=slug), "client_uri": settings.url}
    return own | _metadata(_name(settings, slug), redirect_uri(settings, slug))


async def new_client(settings: Settings, slug: str, oauth: OAuth) -> Client | None:
    """None if the manifest names one. Each sign-in registers afresh, so a client that a server forgets harms one
    account only, and reconnecting mends it."""
    if oauth.client_id or not (server := oauth.discovered):
        return None
    if server.takes_client_documents and (_is_public(settings.url) or not server.registration_url):
        return Client.model_validate(client_document(settings, slug))
    return await register_client(settings, oauth, _name(settings, slug), redirect_uri(settings, slug))


async def register_client(settings: Settings, oauth: OAuth, name: str, redirect: str) -> Client:
    assert oauth.discovered
    metadata = _metadata(name, redirect) | {
        "token_endpoint_auth_method": oauth.client_auth,
        "application_type": "web" if redirect.startswith("https:") else "native",
    }
    if oauth.scopes:
        metadata["scope"] = " ".join(oauth.scopes)
    return await register(settings, oauth.discovered.registration_url, metadata)


async def named_client(db: Transaction, vault: Vault, slug: str, oauth: OAuth) -> Client:
    """Its secret is read each time, so a new one holds at once for every account."""
    secret = None if oauth.client_auth == "none" else await client_secret(db, vault, slug, oauth)
    return Client(client_id=oauth.client_id, client_secret=secret or None, token_endpoint_auth_method=oauth.client_auth)


def _name(settings: Settings, slug: str) -> str:
    return f"Tradehall at {urlsplit(settings.url).hostname}, for the app {slug}"


def _metadata(name: str, redirect: str) -> dict[str, Any]:
    return {
        "client_name": name,
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


def _is_public(url: str) -> bool:
    """A server can fetch our document only from a public HTTPS address."""
    try:
        check_url(url, ())
    except Blocked:
        return False
    return True
