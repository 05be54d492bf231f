"""The two secrets that Tradehall shares with an app."""

import base64
import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from services.apps.models import App
from services.base.ids import new_id
from services.base.vault import SealedColumn, Vault
from services.db.transaction import Transaction

APP_KEY_PREFIX = "thb_"


@dataclass(frozen=True, slots=True)
class AppSecrets:
    # Verifies the events that we send.
    events_secret: str
    # Buys background tokens.
    app_key: str


def _derive_secrets(vault: Vault, app: Mapping[str, Any]) -> bytes:
    return b"".join(vault.key(f"app {use}/{app['slug']}/{app['secret_salt']}") for use in ("events", "key"))


APP_SECRETS = SealedColumn(
    "apps", "sealed_secrets", "app secrets/{id}", "slug", in_workspace=False, derive=_derive_secrets
)


def new_secrets(vault: Vault, slug: str) -> tuple[UUID, str]:
    """An app's `secret_salt` and `sealed_secrets`."""
    salt = new_id()
    return salt, APP_SECRETS.seal_derived(vault, {"slug": slug, "secret_salt": salt})


def secrets_of(vault: Vault, app: App, *, for_builds: bool = False) -> AppSecrets:
    """Builds have their own, which a publisher token can fetch, so that it never leads to a customer's data."""
    both = APP_SECRETS.read(vault, app.model_dump())
    if for_builds:
        both = hmac.digest(both, b"builds", "sha512")
    events, key = both[:32], both[32:]
    return AppSecrets(
        events_secret="whsec_" + base64.b64encode(events).decode(),
        app_key=APP_KEY_PREFIX + base64.urlsafe_b64encode(key).decode().rstrip("="),
    )


async def replace_secrets(db: Transaction, vault: Vault, app: App) -> None:
    """The old ones stop working at once."""
    app.secret_salt, app.sealed_secrets = new_secrets(vault, app.slug)
    await db.add(app)
