"""Erasing a contact's personal data from the trail and what hangs on it. The chain stays whole."""

import re
from uuid import UUID

from services.audit.effects import Effect
from services.base.jsonio import dumps
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import Kind, tool
from workspaces.contacts.mentions import ERASED_NAME, mentions_of
from workspaces.contacts.models import Contact
from workspaces.contacts.queries import lock_contact
from workspaces.contacts.schemas import ContactDetails, ContactId

_BATCH = 20_000
# Fields that hold a code or an account's name. A contact called "Standard" is not the tax type of every invoice.
_NOT_A_CONTACT = (
    r'"(\w+_)?(account|account_name|category|country|currency|direction|kind|measure|mode|outcome|period|role|side'
    r'|source|stage|status|type)":"[^"]*"'
)


class Erasure(View):
    entries_erased: int


@tool(Permission.CONTACTS_ERASE, Kind.DESTROY, people_only=True)
async def erase_contact(ctx: Context, args: ContactId) -> Erasure:
    """Erase a contact's personal data for good: from their record, and from every call, held call and unsent mail that
    names them. Approved invoices keep the name and address that they were issued with, as the law requires.

    Example: eraseContact({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await lock_contact(ctx, args.contact_id)
    merged = await ctx.db.fetch("SELECT id FROM contacts WHERE merged_into = $1", contact.id)
    erased = 0
    for each in (contact, *[await ctx.load(Contact, row["id"], "contact", lock=True) for row in merged]):
        for module in ctx.runtime.modules:
            if module.erase_contact:
                await module.erase_contact(ctx.db, each.id)
        erased += await _erase_mentions(ctx.db, each)
        each.sqlmodel_update(dict.fromkeys(ContactDetails.model_fields) | {"name": ERASED_NAME, "archived": True})
    ctx.record(Effect("contact.erased", contact.id, f"erased a contact's personal data from {erased} calls"))
    return Erasure(entries_erased=erased)


async def _erase_mentions(db: Transaction, contact: Contact) -> int:
    patterns = _whole_values(contact)
    # Lowered once for all the patterns, since this is done to every call in the trail.
    has_value = "lower({}) LIKE ANY (ARRAY(SELECT lower(unnest($1::text[]))))".format
    # Mail to someone else that only speaks of them is still sent.
    await db.execute(f"DELETE FROM outbox WHERE {has_value('payload::text')} AND kind <> 'event'", patterns)
    mentions = mentions_of(contact)
    marked = patterns, mentions.certain, mentions.likely, _NOT_A_CONTACT
    without_codes = "regexp_replace(whole, $4, '', 'g')"
    named = f"({has_value('whole')} AND {has_value(without_codes)}) OR whole ~ $2"
    calls: list[UUID] = await db.fetchval(
        f"""SELECT ARRAY(SELECT id FROM held_calls, concat_ws(' ', request, effects, note, outcome_message) AS whole
                         WHERE {named} OR concat_ws(' ', request, note) ~ $3)""",
        *marked,
    )
    # A stretch at a time, or a long trail would outlast the time that one statement is allowed.
    after: UUID | None = UUID(int=0)
    while after:
        # A single word is not looked for in what a write gave back, or "Cash" would take every posting to that account.
        [(after, found)] = await db.fetch(
            f"""SELECT CASE count(*) WHEN {_BATCH} THEN max(id::text COLLATE "C")::uuid END, array_agg(id) FILTER (
                    WHERE {named} OR arguments ~ $3 OR (effects = '[]' AND result ~ $3))
                FROM (SELECT *, concat(arguments, result, effects, undo) AS whole FROM audit_details
                      WHERE id > $5 ORDER BY id LIMIT {_BATCH}) stretch""",
            *marked,
            after,
        )
        calls += found or ()
    return await erase_calls(db, calls)


def _whole_values(contact: Contact) -> list[str]:
    """LIKE patterns for their id, and for their name, phone number or address as a whole value in JSON."""
    name = None if contact.name == ERASED_NAME else contact.name
    marks = [str(contact.id), *(f":{dumps(text).decode()}" for text in (name, contact.phone) if text)]
    if contact.email:
        marks.append(dumps(contact.email).decode())
    return ["%" + re.sub(r"[%_\\]", r"\\\g<0>", mark) + "%" for mark in marks]


async def erase_calls(db: Transaction, call_ids: list[UUID]) -> int:
    """A replayed idempotency key is answered from these same details, so it is covered too."""
    await db.execute(
        """UPDATE held_calls SET request = NULL, effects = NULL, note = NULL, fingerprint = '',
                  expires_at = least(expires_at, now()),
                  outcome_message = CASE WHEN outcome_message IS NOT NULL THEN 'The reason has been erased.' END
           WHERE id = ANY ($1)""",
        call_ids,
    )
    erased: int = await db.fetchval("SELECT erase_audit_details($1)", call_ids)
    return erased
