"""Reading contacts, for this module's tools and for others."""

from uuid import UUID

from services.base.refusals import Conflict, InvalidInput, NotFound
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.questions import Choice, Question
from workspaces.contacts.models import Contact
from workspaces.contacts.records import CONTACT
from workspaces.contacts.schemas import ContactInFull, ContactView
from workspaces.records.extra_fields import source_of
from workspaces.records.extras import EXTRAS_COLUMNS, EXTRAS_JOINS, extras_in
from workspaces.records.lists.fields import select_list

_COLUMNS = select_list(CONTACT, ContactView, {"people": "r.people", "addresses": "r.addresses"})
_ONE = f"SELECT {_COLUMNS} FROM contacts r WHERE r.id = $1"
_IN_FULL = f"SELECT {_COLUMNS}, {EXTRAS_COLUMNS} FROM contacts r {EXTRAS_JOINS} WHERE r.id = $1"
_CLOSEST = 'ORDER BY m.closeness DESC, m.folded_name COLLATE "C", m.id'
_EXACT = 4
_CONTAINS = 2


async def lock_account(db: Transaction, contact_id: UUID) -> None:
    """Changes to one contact's open items take turns. Take this before any row's lock."""
    await db.lock(f"open items of {contact_id}")


async def read_contact(db: Transaction, contact_id: UUID, *, hold: bool = False) -> ContactView:
    """The id of a duplicate that was merged away gives the survivor.

    With `hold`, a change of their stop or credit limit waits until this transaction ends.
    """
    if (row := await db.fetchrow(f"{_ONE} FOR KEY SHARE OF r" if hold else _ONE, contact_id)) is None:
        raise not_found("contact", contact_id)
    return await read_contact(db, row["merged_into"], hold=hold) if row["merged_into"] else ContactView(**row)


async def read_with_extras(ctx: Context, contact_id: UUID) -> ContactInFull:
    """In one statement, since this is the busiest read."""
    if (row := await ctx.db.fetchrow(_IN_FULL, contact_id, source_of(ctx.caller))) is None:
        raise not_found("contact", contact_id)
    if row["merged_into"]:
        return await read_with_extras(ctx, row["merged_into"])
    return ContactInFull(**dict(row) | extras_in(row))


async def lock_contact(ctx: Context, contact_id: UUID) -> Contact:
    """The row to change: the survivor's, if this one was merged away."""
    contact = await ctx.load(Contact, contact_id, "contact", lock=True)
    return await lock_contact(ctx, contact.merged_into) if contact.merged_into else contact


async def surviving_id(db: Transaction, contact_id: UUID | None) -> UUID | None:
    """For a search's filter, so that a merged id still finds what it used to."""
    if contact_id is None:
        return None
    return await db.fetchval("SELECT merged_into FROM contacts WHERE id = $1", contact_id) or contact_id


def require_active(contact: ContactView) -> ContactView:
    if contact.archived:
        raise Conflict(f"{contact.name} is archived. Restore them, or choose another contact.")
    return contact


async def contacts_named(db: Transaction, query: str) -> list[UUID]:
    """For finding other records by their contact's name, which outlive the contact's archiving or merging."""
    every = "SELECT ARRAY(SELECT DISTINCT id FROM match_contacts($1, NULL, NULL) WHERE closeness > 0.4)"
    named: list[UUID] = await db.fetchval(every, query)
    return named


async def choose_contact(ctx: Context, contact_id: UUID | None, contact_name: str | None) -> ContactView | None:
    """The contact that a caller means, by id or else by name. Where the name leaves a doubt, they are asked."""
    if contact_id is None and contact_name:
        contact_id = await _by_name(ctx, contact_name)
    return await read_contact(ctx.db, contact_id) if contact_id else None


async def require_contact(ctx: Context, contact_id: UUID | None, contact_name: str | None) -> ContactView:
    if (contact := await choose_contact(ctx, contact_id, contact_name)) is None:
        raise InvalidInput.at("contact_id", "Choose a contact.", next_step="Give contact_id or contact_name.")
    return contact


async def _by_name(ctx: Context, name: str) -> UUID:
    matches = await ctx.db.fetch(
        f"""SELECT c.id AS contact_id, c.name, c.email, c.city, m.closeness
            FROM (SELECT * FROM match_contacts($1, false) m {_CLOSEST} LIMIT 8) m
            CROSS JOIN LATERAL (SELECT * FROM contacts WHERE id = m.id OFFSET 0) c {_CLOSEST}""",
        name,
    )
    if not matches:
        raise NotFound(
            f"No contact is named like {name!r}. Check the name, or add the contact first.",
            next_step="Check with searchContacts, or use createContact.",
        )
    for least in (_CONTAINS, _EXACT):
        matches = [row for row in matches if row["closeness"] >= least] or matches
    if len(matches) == 1 and matches[0]["closeness"] >= _CONTAINS:
        only: UUID = matches[0]["contact_id"]
        return only
    told = ("name", "email", "city") if ctx.caller.may(Permission.CONTACTS_READ) else ("name",)
    choices = [
        Choice(
            str(row["contact_id"]),
            ", ".join(row[detail] for detail in told if row[detail]),
            {"contact_id": row["contact_id"]},
        )
        for row in matches
    ]
    return UUID(ctx.decide(Question("contact", f"Which contact is meant by {name!r}?", choices)))
