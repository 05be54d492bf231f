"""What the private links to invoices and quotes share."""

import base64
import hmac
from collections.abc import Mapping
from functools import partial
from typing import Any

from services.base.ids import hash_secret
from services.base.refusals import NotFound
from services.base.vault import SealedColumn, Vault
from services.identity.authenticate import find_workspace
from services.identity.caller import Tenant
from services.tools.runtime import Runtime


def link_tokens(table: str, noun: str) -> SealedColumn:
    return SealedColumn(table, "sealed_token", f"{noun} link/{{id}}", derive=partial(_token, f"{noun} links"))


def token_hash(vault: Vault, tokens: SealedColumn, link: Mapping[str, Any]) -> bytes:
    assert tokens.derive is not None
    return hash_secret(tokens.derive(vault, link).decode())


async def linked_workspace(runtime: Runtime, slug: str, gone: str) -> Tenant:
    """`gone` is all that a stranger is told, whatever the reason."""
    try:
        workspace = await find_workspace(runtime.database, runtime.settings, slug)
    except NotFound:
        raise NotFound(gone) from None
    if workspace.suspended:
        raise NotFound(gone)
    return workspace


def _token(purpose: str, vault: Vault, link: Mapping[str, Any]) -> bytes:
    # It has a credential's shape, which the logs and the trail hide.
    secret = hmac.digest(vault.key(purpose), link["id"].bytes, "sha256")
    return b"thv_" + base64.urlsafe_b64encode(secret).rstrip(b"=")
