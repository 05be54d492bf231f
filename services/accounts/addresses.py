"""Moving an account to another email address. It takes the password, and then a link that is mailed to the new one."""

from dataclasses import dataclass
from uuid import UUID

from asyncpg import UniqueViolationError
from cryptography.fernet import InvalidToken

from services.accounts.links import GONE, LIFETIME, send_link
from services.accounts.people import Account, account_of, find_account
from services.accounts.sessions import SignedIn
from services.accounts.settings import Installation
from services.accounts.throttle import count_mail
from services.audit.effects import Effect
from services.audit.record import Entry, write_entry
from services.base.ids import hash_secret, new_id
from services.base.jsonio import dumps
from services.base.refusals import Conflict, InvalidInput, NotFound
from services.db.database import PLATFORM
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel
from services.outbox.mail import Mail, enqueue_mail
from services.outbox.queue import enqueue

ADDRESS_JOB = "account_address"


@dataclass(frozen=True, slots=True)
class Renaming:
    """A change to the address that the trail shows for a person."""

    tool: str
    event: str
    # With `{old}` and `{new}` for the addresses.
    summary: str
    old: str
    new: str
    # Whether it also replaces what they were known by in the workspaces that they have left.
    reaches_back: bool = False


async def request_address(installation: Installation, account: Account, email: str, ip: str) -> None:
    """Only whoever reads the new address's mail learns whether it has an account already."""
    if email == account.email:
        raise InvalidInput.at("email", "That is your address already.")
    await count_mail(installation, email, ip)
    async with installation.database.transaction(PLATFORM) as db:
        await enqueue(db, ADDRESS_JOB, {"old": account.email, "new": email, "purpose": _purpose(account)})


async def send_address_link(installation: Installation, job_id: UUID, old: str, new: str, purpose: str) -> None:
    if await find_account(installation.database, old):
        link = f"{installation.settings.url}/account/email/{installation.vault.seal(purpose, new.encode()).rstrip('=')}"
        text = (
            f"To make this the address of your Tradehall account, open this link:\n\n{link}\n\n"
            "It works for an hour. If you did not ask for it, ignore this message: nothing has changed.\n"
        )
        await send_link(installation, job_id, Mail([new], "Confirm your new address for Tradehall", text), link)


async def address_in(installation: Installation, person: SignedIn, token: str) -> str:
    purpose = _purpose(await account_of(installation.database, person.email))
    try:
        # A mail program might leave the padding out of the link, so it was.
        padded = token + "=" * (-len(token) % 4)
        return installation.vault.open(purpose, padded, int(LIFETIME.total_seconds())).decode()
    except InvalidToken:
        raise NotFound(GONE) from None


async def change_address(installation: Installation, person: SignedIn, email: str) -> None:
    summary = "changed their address from {old} to {new}"
    renaming = Renaming("changeEmail", "member.address_changed", summary, person.email, email)
    notice = Mail(
        [person.email],
        "Your address was changed",
        f"Your Tradehall account now uses the address {email}.\n\nIf this was not you, tell the owners of your "
        f"workspaces and the operator of {installation.settings.url} now.\n",
    )
    try:
        async with installation.database.transaction() as db:
            await db.execute(
                "DELETE FROM browser_sessions WHERE person_id = $1 AND id <> $2", person.id, person.session_id
            )
            await readdress(installation, db, person.id, renaming, notice)
    except UniqueViolationError:
        raise Conflict(
            f"{email} belongs to another account. Use another address, or delete that account first."
        ) from None


async def readdress(
    installation: Installation, db: Transaction, person_id: UUID, renaming: Renaming, notice: Mail
) -> None:
    """The last step of a transaction that began outside any workspace.

    The trail shows a person by their present address, so each trail that this changes records what it was before.
    """
    if not await db.fetchval(
        "UPDATE people SET email = $3 WHERE id = $1 AND email = $2 RETURNING true",
        person_id,
        renaming.old,
        renaming.new,
    ):
        raise Conflict("This account has just been changed in another browser.")
    # These were joined to the account by its old address, which may now pass to someone else.
    await db.execute("DELETE FROM outside_identities WHERE person_id = $1", person_id)
    await db.execute("DELETE FROM mailed_links WHERE email IN ($1, $2)", renaming.old, renaming.new)
    for (workspace_id,) in await db.fetch("SELECT workspaces_ever_of($1)", person_id):
        await db.bind(workspace_id)
        old = renaming.old
        if left_as := await db.fetchval("SELECT last_email FROM memberships WHERE person_id = $1", person_id):
            if not renaming.reaches_back:
                continue
            old = left_as
            await db.execute(
                "UPDATE memberships SET last_email = $2, last_name = '' WHERE person_id = $1", person_id, renaming.new
            )
        caller = Caller.on_record(await tenant_of(db, installation.settings), person_id, Channel.BROWSER)
        entry = Entry(new_id(), caller, renaming.tool, 0, dumps({"from": old, "to": renaming.new}), dumps({}))
        entry.effects = [Effect(renaming.event, person_id, renaming.summary.format(old=old, new=renaming.new))]
        await write_entry(db, entry)
    await db.bind(PLATFORM)
    await enqueue_mail(db, notice)


def _purpose(account: Account) -> str:
    """So a link works for this account alone, and not once its address or its password has changed."""
    return "new address " + hash_secret(f"{account.person_id} {account.email} {account.password_hash}").hex()
