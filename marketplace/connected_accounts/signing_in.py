"""A person's trip to the provider and back: the code flow, with PKCE."""

import re
import secrets
from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from limits import RateLimitItemPerMinute
from pydantic import BaseModel, Field

from marketplace.catalogue.oauth import OAuth
from marketplace.catalogue.releases import Release
from marketplace.connected_accounts.clients import named_client, new_client, redirect_uri
from marketplace.connected_accounts.models import ConnectedAccount, SignIn
from marketplace.connected_accounts.provider import Client, Provider, ProviderError, error_code
from marketplace.connected_accounts.revoking import revoke_later
from marketplace.connected_accounts.sealing import seal_tokens
from marketplace.connected_accounts.status import describe_account
from marketplace.connected_accounts.tools import APP_CHANGED, connect_app_account, installed_release, oauth_of
from services.base import clock
from services.base.formats import SLUG
from services.base.ids import hash_secret, new_id
from services.base.refusals import AppFailed, Conflict, NotPermitted, Refusal
from services.base.vault import SealedColumn
from services.calls.access import explain_refusal, may_call
from services.calls.pipeline import attempt
from services.db.transaction import Transaction
from services.identity.caller import Caller
from services.tools.call import Call
from services.tools.runtime import Runtime

SIGN_IN_SECRETS = SealedColumn("account_sign_ins", "sealed_secrets", "account sign-in/{id}")
# Enough to find a password and a second factor.
LASTS = timedelta(minutes=30)
# Tokens that no installation has taken by then are revoked.
_TIME_TO_CONNECT = timedelta(minutes=1)
_ATTEMPTS = RateLimitItemPerMinute(20)
# It begins with the workspace, since the provider sends everyone back to the installation's own host.
_STATE = re.compile(rf"({SLUG})\.[\w-]{{43}}", re.ASCII)


class _Secrets(BaseModel):
    verifier: str = Field(repr=False)
    own_client: Client | None


def workspace_in(state: str) -> str:
    if not (found := _STATE.fullmatch(state)):
        raise _unknown()
    return found[1]


async def begin_sign_in(runtime: Runtime, caller: Caller, slug: str, shown: str | None = None) -> tuple[Release, str]:
    """The installed version, and the provider's address to send the person to. `shown` is the terms that they saw."""
    await _require_allowed(runtime, caller)
    await runtime.limiter.hit(_ATTEMPTS, "account sign-in", caller.person_id.hex, what="attempts to connect")
    async with runtime.database.transaction(caller.workspace.id) as db:
        installation_id, release, oauth = await _connectable(db, slug)
        account = await describe_account(db, installation_id, release.manifest)
    if shown not in (None, oauth.terms.hex()):
        raise Conflict(
            f"{release.manifest.name} now asks for other access than you were shown. Check it and try again."
        )
    if account and account.status == "connected":
        raise Conflict(f"{release.manifest.name} is connected already. To use another account, disconnect it first.")
    try:
        own_client = await new_client(runtime.settings, slug, oauth)
    except ProviderError as error:
        raise _failed(oauth, error) from None
    state = f"{caller.workspace.slug}.{secrets.token_urlsafe(32)}"
    kept = _Secrets(verifier=secrets.token_urlsafe(48), own_client=own_client)
    sign_in = SignIn(
        workspace_id=caller.workspace.id,
        id=(sign_in_id := new_id()),
        installation_id=installation_id,
        person_id=caller.person_id,
        terms=oauth.terms,
        state_hash=hash_secret(state),
        sealed_secrets=runtime.vault.seal(
            SIGN_IN_SECRETS.purpose.format(id=sign_in_id), kept.model_dump_json().encode()
        ),
        expires_at=clock.now() + LASTS,
    )
    async with runtime.database.transaction(caller.workspace.id) as db:
        await db.add(sign_in)
        client = own_client or await named_client(db, runtime.vault, slug, oauth)
    provider = Provider(runtime.settings, oauth, client)
    return release, await provider.sign_in_url(redirect_uri(runtime.settings, slug), state, kept.verifier)


async def finish_sign_in(runtime: Runtime, caller: Caller, slug: str, answer: Mapping[str, str]) -> Release:
    """`slug` is the app at whose redirect address the provider's `answer` arrived."""
    await _require_allowed(runtime, caller)
    # In a transaction of its own, so that the state is spent whatever follows.
    async with runtime.database.transaction(caller.workspace.id) as db:
        sign_in = await db.fetchrow(
            "DELETE FROM account_sign_ins WHERE (state_hash, person_id) = ($1, $2) AND expires_at > now() RETURNING *",
            hash_secret(answer.get("state", "")),
            caller.person_id,
        )
    if sign_in is None:
        raise _unknown()
    kept = _Secrets.model_validate_json(SIGN_IN_SECRETS.read(runtime.vault, dict(sign_in)))
    async with runtime.database.transaction(caller.workspace.id) as db:
        installation_id, release, oauth = await _connectable(db, slug)
        client = kept.own_client or await named_client(db, runtime.vault, slug, oauth)
    if installation_id != sign_in["installation_id"]:
        raise _unknown()
    if oauth.terms != sign_in["terms"]:
        raise Conflict(APP_CHANGED)
    code, provider = code_in(answer, oauth), Provider(runtime.settings, oauth, client)
    try:
        tokens = await provider.exchange(redirect_uri(runtime.settings, slug), code, kept.verifier)
    except ProviderError as error:
        raise _failed(oauth, error) from None
    account = ConnectedAccount(
        workspace_id=caller.workspace.id,
        id=(account_id := new_id()),
        version_id=release.id,
        terms=oauth.terms,
        connected_by=caller.person_id,
        sealed_tokens=seal_tokens(runtime.vault, account_id, tokens),
    )
    async with runtime.database.transaction(caller.workspace.id) as db:
        await db.add(account)
        await revoke_later(db, account_id, _TIME_TO_CONNECT)
    arguments = {"app": slug, "installation_id": str(installation_id), "connected_account_id": str(account_id)}
    if isinstance(outcome := await attempt(runtime, Call(caller, connect_app_account, arguments)), Refusal):
        raise outcome
    return release


async def _require_allowed(runtime: Runtime, caller: Caller) -> None:
    if not may_call(caller, connect_app_account):
        raise await explain_refusal(runtime, caller, connect_app_account)


async def _connectable(db: Transaction, slug: str) -> tuple[UUID, Release, OAuth]:
    installation_id, release = await installed_release(db, slug)
    if release.suspended_reason:
        raise NotPermitted(f"The operator has suspended {release.manifest.name}, so it cannot be connected.")
    return installation_id, release, oauth_of(release)


def code_in(answer: Mapping[str, str], oauth: OAuth) -> str:
    """The issuer is checked first, since RFC 9207 forbids showing the error of another."""
    if (server := oauth.discovered) and answer.get(
        "iss", "" if server.sends_issuer else server.issuer
    ) != server.issuer:
        raise NotPermitted(
            f"The answer did not come from {oauth.provider}, so nothing was connected. Tell the app's publisher."
        )
    if answer.get("error") == "access_denied":
        raise Conflict(f"The sign-in to {oauth.provider} was cancelled, so nothing was connected.")
    if "error" in answer or not answer.get("code"):
        raise _failed(oauth, f"refused the sign-in{error_code(answer.get('error'))}")
    return answer["code"]


def _failed(oauth: OAuth, problem: ProviderError | str) -> AppFailed:
    return AppFailed(
        f"{oauth.provider} {problem}, so nothing was connected. Try again. If it goes on, tell the app's publisher."
    )


def _unknown() -> NotPermitted:
    return NotPermitted(
        "That sign-in has expired, has been used, or was started by someone else or for another app. "
        "Start again from the app's page."
    )
