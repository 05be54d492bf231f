"""Ending an account. Calls lose it at once. A job then has the provider revoke its tokens, and deletes them."""

from datetime import timedelta
from uuid import UUID

import structlog

from marketplace.catalogue.releases import Release, release_by_id
from marketplace.connected_accounts.clients import named_client
from marketplace.connected_accounts.provider import Provider, ProviderError
from marketplace.connected_accounts.sealing import tokens_of
from services.db.transaction import Transaction
from services.outbox.queue import enqueue
from services.tools.module import Job
from services.tools.runtime import Runtime

log = structlog.get_logger()
REVOCATION_JOB = "app_account.revoke"
# A provider that never answers must not keep the tokens stored.
MAX_ATTEMPTS = 6


async def end_account(db: Transaction, installation_id: UUID, release: Release) -> bool:
    """Whether there was one. `release` is the version that it was used with. Sign-ins under way end too."""
    if not release.manifest.oauth:
        return False
    # Or an account that is being connected just now would be missed.
    await db.execute("SELECT FROM installations WHERE id = $1 FOR NO KEY UPDATE", installation_id)
    await db.execute("DELETE FROM account_sign_ins WHERE installation_id = $1", installation_id)
    account_id = await db.fetchval(
        """UPDATE connected_accounts
           SET installation_id = NULL, version_id = CASE WHEN terms = $3 THEN $2 ELSE version_id END
           WHERE installation_id = $1 RETURNING id""",
        installation_id,
        release.id,
        release.manifest.oauth.terms,
    )
    if account_id:
        await revoke_later(db, account_id)
    return account_id is not None


async def end_account_if_changed(db: Transaction, installation_id: UUID, old: Release, new: Release) -> None:
    before, after = old.manifest.oauth, new.manifest.oauth
    if before and not (after and before.terms == after.terms):
        await end_account(db, installation_id, old)


async def revoke_later(db: Transaction, account_id: UUID, delay: timedelta = timedelta()) -> None:
    """Nothing happens if the account belongs to an installation by then."""
    await enqueue(db, REVOCATION_JOB, {"account_id": account_id}, delay)


async def revoke_account(runtime: Runtime, job: Job) -> None:
    account_id = UUID(job.payload["account_id"])
    async with runtime.database.transaction(job.workspace_id) as db:
        row = await db.fetchrow(
            """SELECT id, version_id, sealed_tokens, refreshing_until > now() AS refreshing
               FROM connected_accounts WHERE id = $1 AND installation_id IS NULL""",
            account_id,
        )
        if row is None:
            return
        if row["refreshing"]:  # Its tokens are about to change.
            await revoke_later(db, account_id, timedelta(seconds=1))
            return
        release, tokens = await release_by_id(db, row["version_id"]), tokens_of(runtime.vault, row)
        oauth = release.manifest.oauth
        assert oauth
        client = tokens.own_client or await named_client(db, runtime.vault, release.slug, oauth)
    try:
        if oauth.revocation_url:
            await Provider(runtime.settings, oauth, client).revoke(tokens)
    except ProviderError as error:
        if job.attempt < MAX_ATTEMPTS:
            raise
        log.warning("An account's tokens were deleted without being revoked", app=release.slug, provider=str(error))
    async with runtime.database.transaction(job.workspace_id) as db:
        await db.execute("DELETE FROM connected_accounts WHERE id = $1", account_id)


async def tokens_are_still_to_be_revoked(db: Transaction) -> bool:
    return bool(await db.fetchval("SELECT true FROM connected_accounts LIMIT 1"))
