"""An app as someone who acts in a workspace.

Records and the trail refer to people, so an app has a row among them. Its membership counts as ended from the start,
which keeps it out of seats, mail and the team. It is a caller only while that membership has `app_permissions`.
"""

from collections.abc import Iterable
from uuid import UUID

from sqlmodel import select

from services.db.transaction import Transaction
from services.identity.caller import Channel, app_person_id
from services.identity.models import Connection


async def activate_app(db: Transaction, app: str, name: str, permissions: Iterable[str]) -> Connection:
    """It gets the same connection every time, so the limits on that connection and their use carry over."""
    person_id = app_person_id(db.workspace_id, app)
    # Not an address, and not in small letters, so nobody can sign in or be invited as it.
    await db.execute("SELECT ensure_person($1, $2)", person_id, f"App {person_id}")
    await db.execute(
        """INSERT INTO memberships (workspace_id, person_id, role, removed_at, app_permissions)
           VALUES ($1, $2, 'viewer', now(), $3)
           ON CONFLICT (workspace_id, person_id) DO UPDATE SET app_permissions = excluded.app_permissions""",
        db.workspace_id,
        person_id,
        sorted(permissions),
    )
    connection = await db.first(select(Connection).where(Connection.person_id == person_id).with_for_update())
    connection = connection or Connection(
        workspace_id=db.workspace_id, person_id=person_id, channel=Channel.APP, name=""
    )
    connection.revoked_at = None
    await db.add(connection)
    await rename_app(db, person_id, name)
    return connection


async def rename_app(db: Transaction, person_id: UUID, name: str) -> None:
    """The suffix keeps an app from passing for a member by taking their name or address."""
    await db.execute(
        "UPDATE memberships SET last_email = $2, last_name = $2 WHERE person_id = $1", person_id, f"{name} (app)"
    )
    await db.execute("UPDATE connections SET name = $2 WHERE person_id = $1", person_id, f"{name} (in the background)")
