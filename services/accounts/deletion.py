"""Deleting an account. The person's row stays under a placeholder address, since trails and records point to it."""

import secrets

from services.accounts.addresses import Renaming, readdress
from services.accounts.sessions import SignedIn
from services.accounts.settings import Installation
from services.base.refusals import Conflict
from services.identity.members import owners_of, workspaces_of
from services.outbox.mail import Mail


async def require_deletable(installation: Installation, person: SignedIn) -> None:
    """Asked before leaving any workspace, so that a refusal changes nothing."""
    alone = []
    for workspace in await workspaces_of(installation.database, person.id):
        async with installation.database.transaction(workspace["workspace_id"]) as db:
            owners = await owners_of(db)
        if [owner["id"] for owner in owners] == [person.id]:
            alone.append(workspace["name"])
    if alone:
        raise Conflict(
            f"You are the only owner of {', '.join(alone)}. First make someone else an owner, or delete the workspace "
            "and wait until it has gone."
        )


async def erase_account(installation: Installation, person: SignedIn) -> None:
    """They must have left every workspace."""
    placeholder = f"deleted-{secrets.token_hex(6)}@deleted.invalid"
    summary = "deleted their account, {old}"
    renaming = Renaming(
        "deleteAccount", "member.account_deleted", summary, person.email, placeholder, reaches_back=True
    )
    notice = Mail(
        [person.email], "Your account was deleted", "Your Tradehall account has been deleted, as you asked.\n"
    )
    async with installation.database.transaction() as db:
        for table in ("browser_sessions", "logins"):
            await db.execute(f"DELETE FROM {table} WHERE person_id = $1", person.id)
        await db.execute("UPDATE people SET name = '', is_operator = false WHERE id = $1", person.id)
        await readdress(installation, db, person.id, renaming, notice)
