"""Erasing a contact: at once from whatever is linked to them, and then from any text that names them."""

from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.audit.mentions import Mentions
from services.calls.erasing import erase_calls
from services.calls.outside import SHARED
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.module import modules_of
from services.tools.tool import Kind, tool
from workspaces.contacts.models import Contact
from workspaces.contacts.queries import lock_contact, read_contact
from workspaces.contacts.schemas import ContactDetails, ContactId
from workspaces.mail.deliveries import erase_mail
from workspaces.privacy.known_as import ERASED_NAME, mentions_of
from workspaces.privacy.mention_search import ERASURE_EVENTS, begin_search

_ERASED = "contact.erased"
_BLANK = {name: Contact.model_fields[name].default for name in ContactDetails.model_fields}


class EraseContact(ContactId):
    include_doubtful: bool = Field(
        False,
        description="True also erases what may not mean them: any text with their name where that is a single word, "
        "or with a detail that they share with someone else.",
    )


class ErasureState(View):
    begun: bool
    finished: bool


class Erasure(View):
    finished: bool = Field(description="False while older text is still being searched, in the background.")
    entries_erased: int = Field(description="Of the trail, so far.")


@tool(
    Permission.CONTACTS_ERASE,
    Kind.DESTROY,
    people_only=True,
    page="/contacts",
    synonyms="GDPR right to be forgotten anonymise anonymize delete personal data customer",
)
async def erase_contact(ctx: Context, args: EraseContact) -> Erasure:
    """Erase a contact's personal data for good: from their record, their unsent mail, and every call and conversation
    that names them, by present or former details. A large workspace is searched in the background: see getErasure.
    Approved invoices keep the name and address that they were issued with, as the law requires.

    Example: eraseContact({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await lock_contact(ctx, args.contact_id)
    merged = await ctx.db.fetch("SELECT id FROM contacts WHERE merged_into = $1 ORDER BY id", contact.id)
    records = [contact, *[await ctx.load(Contact, row["id"], "contact", lock=True) for row in merged]]
    mentions = await mentions_of(ctx.db, records, doubtful=args.include_doubtful)
    for each in records:
        for module in modules_of(ctx.runtime):
            if module.erase_contact:
                await module.erase_contact(ctx, each.id)
        for record_type in ctx.runtime.record_types.values():
            for statement in record_type.erase:
                await ctx.db.execute(statement, each.id)
        each.sqlmodel_update(_BLANK | {"name": ERASED_NAME, "archived": True})
    await _drop_mail(ctx.db, mentions)
    finished, erased = await begin_search(ctx, mentions, await _erase_changes(ctx.db, mentions.ids))
    summary = f"erased a contact's personal data from {erased} calls"
    ctx.record(Effect(_ERASED, contact.id, summary + ", and began a search of the rest" * (not finished)))
    return Erasure(finished=finished, entries_erased=erased)


@tool(Permission.CONTACTS_READ, Kind.READ, synonyms="GDPR deletion status")
async def get_erasure(ctx: Context, args: ContactId) -> ErasureState:
    """Read whether a contact has been erased, and whether the search for what names them has finished.

    Example: getErasure({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await read_contact(ctx.db, args.contact_id)
    [(begun, is_open)] = await ctx.db.fetch(
        """SELECT EXISTS (SELECT FROM audit_links WHERE record_id = ANY ($1) AND event = $2),
                  EXISTS (SELECT FROM open_erasures WHERE contact_id = ANY ($1) AND NOT looking_again)""",
        [args.contact_id, contact.contact_id],
        _ERASED,
    )
    return ErasureState(begun=begun, finished=begun and not is_open)


async def _drop_mail(db: Transaction, mentions: Mentions) -> None:
    """Mail to the team, and mail to someone else that only speaks of them, is still sent."""
    await erase_mail(db, mentions.ids, mentions.emails)
    # A job that an earlier release queued holds its message itself.
    await db.execute(
        """DELETE FROM outbox WHERE payload ->> 'contact_id' = ANY ($1::uuid[]::text[]) OR EXISTS (
               SELECT FROM jsonb_array_elements_text(payload #> '{mail,to}') recipient, unnest($2::text[]) theirs
               WHERE lower(recipient) = lower(theirs))""",
        mentions.ids,
        mentions.emails,
    )


async def _erase_changes(db: Transaction, contact_ids: list[UUID]) -> int:
    """These cannot wait for the search, since undoing one would bring the details back."""
    changes = await db.fetch(
        "SELECT call_id FROM audit_links WHERE record_id = ANY ($1) AND event <> $2 AND NOT starts_with(event, $3)",
        contact_ids,
        SHARED,
        ERASURE_EVENTS,
    )
    return await erase_calls(db, [row["call_id"] for row in changes])
