"""What a member was shown under a wider role is kept, in the trail and in conversations, but no longer shown."""

from collections.abc import Set
from datetime import UTC, datetime
from uuid import UUID

from services.base import clock
from services.db.transaction import Transaction
from services.identity.caller import Caller
from services.identity.permissions import WRITE_PERMISSIONS, Permission

READ_PERMISSIONS = frozenset(permission for permission in Permission if permission.endswith(".read"))
_NEVER = datetime.min.replace(tzinfo=UTC)


async def note_loss(db: Transaction, lost: Set[str], *, role: str, person_id: UUID | None = None) -> None:
    """Call it as the role's members, or this one of them, are about to lose these permissions."""
    if showing := lost - WRITE_PERMISSIONS:
        await db.execute(
            """INSERT INTO lost_permissions (workspace_id, person_id, permission, at)
               SELECT workspace_id, person_id, unnest($1::text[]), $2 FROM memberships
               WHERE role = $3 AND coalesce(person_id = $4, true) AND removed_at IS NULL
               ON CONFLICT (workspace_id, person_id, permission) DO UPDATE SET at = excluded.at""",
            sorted(showing),
            clock.now(),
            role,
            person_id,
        )


async def last_narrowed(db: Transaction, caller: Caller) -> datetime:
    """Until then, they could see something that they now cannot. Whoever may read everything has no such time."""
    if caller.role_permissions >= READ_PERMISSIONS:
        return _NEVER
    lost = "SELECT max(at) FROM lost_permissions WHERE person_id = $1 AND permission <> ALL ($2)"
    return await db.fetchval(lost, caller.person_id, list(caller.role_permissions)) or _NEVER
