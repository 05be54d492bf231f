"""Noting in the trail which contacts an app was given."""

import re
from collections.abc import Iterable
from uuid import UUID

from services.audit.effects import Effect
from services.base.ids import ID_PATTERN

# Not a change to the record: it is linked so that a contact's page can say where their data went.
SHARED = "contact.shared"
_CONTACT_ID = re.compile(f'"contact_id":"({ID_PATTERN})"'.encode())


def sharing(app: str, contact_ids: Iterable[UUID]) -> list[Effect]:
    return [Effect(SHARED, contact_id, f"gave a contact to the app {app}") for contact_id in sorted(set(contact_ids))]


def contacts_shared(app: str, result: bytes) -> list[Effect]:
    """For each contact that a core tool's result names, when an app called it."""
    return sharing(app, (UUID(found.decode()) for found in _CONTACT_ID.findall(result)))
