"""Noting in the trail which contacts an app was given."""

import re
from collections.abc import Iterable
from uuid import UUID

from services.audit.effects import Effect
from services.base.ids import ID_PATTERN
from services.db.transaction import Row, Transaction

# Not a change to the record: it is linked so that a contact's page can say where their data went.
SHARED = "contact.shared"
# Nor is this, which follows a record type's name: an app's answer about the record held a file.
FILE_RECEIVED = "got_file_from_app"
_CONTACT_ID = re.compile(f'"contact_id":"({ID_PATTERN})"'.encode())


def sharing(app: str, contact_ids: Iterable[UUID]) -> list[Effect]:
    return [Effect(SHARED, contact_id, f"gave a contact to the app {app}") for contact_id in sorted(set(contact_ids))]


def contacts_shared(app: str, result: bytes) -> list[Effect]:
    """For each contact that a core tool's result names, when an app called it."""
    return sharing(app, (UUID(found.decode()) for found in _CONTACT_ID.findall(result)))


async def recipients_of(db: Transaction, contact_id: UUID) -> list[Row]:
    """Each `app` that was given the contact, how many `times`, and `last_at`."""
    return await db.fetch(
        """SELECT coalesce(e.app, e.via_app) AS app, count(*) AS times, max(e.at) AS last_at
           FROM audit_links l JOIN audit_entries e ON e.id = l.call_id
           WHERE l.record_id = $1 AND l.event = $2 GROUP BY 1 ORDER BY 1""",
        contact_id,
        SHARED,
    )
