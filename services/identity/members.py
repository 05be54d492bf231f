"""People, and their place in a workspace."""

from uuid import UUID

from services.base.formats import normal_email
from services.base.ids import new_id
from services.base.refusals import Conflict, InvalidInput
from services.db.database import Database
from services.db.transaction import Row, Transaction
from services.identity.caller import Caller
from services.identity.narrowing import note_loss
from services.identity.roles import OWNER, load_roles, unknown_role


async def ensure_person(db: Transaction, email: str) -> UUID:
    """The id of the person with this address, who is recorded if new."""
    try:
        address = normal_email(email).lower()
    except ValueError as error:
        raise InvalidInput.at("email", str(error)) from None
    person_id: UUID = await db.fetchval("SELECT ensure_person($1, $2)", new_id(), address)
    return person_id


async def person_known_as(db: Transaction, email: str, *, even_former: bool = True) -> UUID | None:
    """A member, or one who has left. A member comes first, since an address can pass to someone else."""
    person_id: UUID | None = await db.fetchval(
        """SELECT id FROM known_people WHERE lower(email) = lower($1) AND (removed_at IS NULL OR $2)
           ORDER BY removed_at DESC NULLS FIRST LIMIT 1""",
        email,
        even_former,
    )
    return person_id


async def workspaces_of(database: Database, person_id: UUID) -> list[Row]:
    """The workspace_id, slug, name and role of each workspace that the person is in, by name."""
    return await database.fetch("SELECT workspace_id, slug, name, role FROM workspaces_of($1)", person_id)


async def set_membership(db: Transaction, person_id: UUID, role: str) -> None:
    """Add a member, or change their role."""
    await db.lock("members")
    roles = await load_roles(db)
    if role not in roles:
        raise unknown_role("role", role, roles)
    await _leave_role(db, person_id, keeping=roles[role])
    await db.execute(
        """INSERT INTO memberships (workspace_id, person_id, role) VALUES ($1, $2, $3)
           ON CONFLICT (workspace_id, person_id) DO UPDATE SET role = excluded.role, removed_at = NULL""",
        db.workspace_id,
        person_id,
        role,
    )
    await _require_an_owner(db)


async def remove_membership(db: Transaction, person_id: UUID) -> None:
    await db.lock("members")
    await _leave_role(db, person_id, keeping=frozenset())
    await db.execute("UPDATE memberships SET removed_at = now() WHERE person_id = $1 AND removed_at IS NULL", person_id)
    # Revoked as well, or their old tokens would wake if they were invited back.
    await db.execute("UPDATE connections SET revoked_at = now() WHERE person_id = $1 AND revoked_at IS NULL", person_id)
    await _require_an_owner(db)


async def owners_of(db: Transaction) -> list[Row]:
    """The id and email of each, the longest-standing member first. A deleted workspace has none."""
    return await db.fetch(
        """SELECT p.id, p.email FROM memberships m JOIN people p ON p.id = m.person_id
           WHERE m.role = $1 AND m.removed_at IS NULL ORDER BY m.created_at""",
        OWNER,
    )


async def address_for_replies(db: Transaction, caller: Caller) -> str:
    """An app has no address, so answers to what it sends in the background go to the first owner."""
    return (await owners_of(db))[0]["email"] if caller.in_background else caller.email


async def has_owner(db: Transaction) -> bool:
    return bool(await db.fetchval("SELECT true FROM memberships WHERE role = $1 AND removed_at IS NULL", OWNER))


async def _leave_role(db: Transaction, person_id: UUID, keeping: frozenset[str]) -> None:
    if role := await db.fetchval("SELECT role FROM memberships WHERE person_id = $1", person_id):
        await note_loss(db, (await load_roles(db))[role] - keeping, role=role, person_id=person_id)


async def _require_an_owner(db: Transaction) -> None:
    if not await has_owner(db):
        raise Conflict("A workspace needs an owner. Make someone else an owner first.")
