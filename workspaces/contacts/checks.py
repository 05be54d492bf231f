"""Invariants of contacts."""

from collections.abc import AsyncIterator
from uuid import UUID

from pydantic import ValidationError

from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.contacts.addresses import default_of, place_of
from workspaces.contacts.editing import stored_values
from workspaces.contacts.entries import AddressUse
from workspaces.contacts.schemas import ContactDetails

_CHECKED = ("account_code", "credit_limit", "people", "addresses")
_WITH_ACCOUNTS = f"""SELECT * FROM contacts WHERE id > $1 AND num_nonnulls({", ".join(_CHECKED)}) > 0
                     ORDER BY id LIMIT 2000"""


async def accounts_are_well_formed(db: Transaction, workspace: Tenant) -> AsyncIterator[str]:
    """Mail and credit checks rely on these, so what an archive brought must be what a tool could have written."""
    last = UUID(int=0)
    while rows := await db.fetch(_WITH_ACCOUNTS, last):
        for row in rows:
            last, stored = row["id"], {name: row[name] for name in _CHECKED if row[name] is not None}
            try:
                fits = stored_values(ContactDetails(**stored).given(), workspace.currency) == stored
            except (ValidationError, InvalidInput):
                fits = False
            if not fits:
                yield f"the contact {last} has a code, limit, person or address that no tool could have written."
            elif (billing := default_of(row["addresses"], AddressUse.BILLING)) and place_of(billing) != place_of(
                dict(row)
            ):
                yield f"the address of the contact {last} is not their default billing address."
