"""Erasing personal data, and old details, from the trail and what hangs on it. The chain stays whole."""

import re
from datetime import timedelta
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.audit.record import Entry, write_entry
from services.base import clock
from services.base.ids import first_id_at, new_id
from services.base.jsonio import dumps
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.contacts.mentions import ERASED_NAME, mentions_of
from workspaces.contacts.models import Contact
from workspaces.contacts.queries import lock_contact
from workspaces.contacts.schemas import ContactDetails, ContactId
from workspaces.safety.models import TrailRetention

_BATCH = 20_000


class Erasure(View):
    entries_erased: int


class SetRetention(Args):
    days: int | None = Field(None, ge=30, le=36_500, description="Left out, details are kept for good.")


class Retention(View):
    days: int | None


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


@tool(Permission.WORKSPACE_OWN, Kind.UPDATE, people_only=True)
async def set_trail_retention(ctx: Context, args: SetRetention) -> Retention:
    """Have the arguments and results of calls erased once they are this old. Who did what, and when, is always kept.

    Example: setTrailRetention({"days": 730})
    """
    await ctx.db.lock("trail retention")
    await ctx.db.execute("DELETE FROM trail_retention")
    if args.days:
        await ctx.db.add(TrailRetention(workspace_id=ctx.workspace.id, days=args.days, set_by=ctx.caller.person_id))
    kept = f"for {args.days} days" if args.days else "for good"
    ctx.record(Effect("trail.retention_set", ctx.workspace.id, f"chose to keep the details of calls {kept}"))
    return Retention(days=args.days)


async def apply_retention(runtime: Runtime) -> None:
    for (workspace_id,) in await runtime.database.fetch("SELECT * FROM workspaces_with_retention()"):
        while await _erase_old(runtime, workspace_id) == _BATCH:
            pass


async def _erase_old(runtime: Runtime, workspace_id: UUID) -> int:
    call_id = new_id()
    async with runtime.database.transaction(workspace_id) as db:
        if (retention := await db.fetchrow("SELECT * FROM trail_retention")) is None:
            return 0
        cutoff = clock.now() - timedelta(days=retention["days"])
        old = await db.fetch(
            "SELECT id FROM audit_details WHERE id < $1 ORDER BY id LIMIT $2", first_id_at(cutoff.timestamp()), _BATCH
        )
        if old:
            await erase_calls(db, [row["id"] for row in old])
            workspace = await tenant_of(db, runtime.settings)
            caller = Caller.on_record(workspace, retention["set_by"], Channel.SCHEDULE)
            summary = f"erased the details of {len(old)} calls older than {retention['days']} days"
            entry = Entry(
                call_id,
                caller,
                set_trail_retention.name,
                0,
                dumps({"days": retention["days"]}),
                dumps({"entries_erased": len(old)}),
            )
            entry.effects = [Effect("trail.erased", workspace_id, summary)]
            await write_entry(db, entry)
    return len(old)


async def _erase_mentions(db: Transaction, contact: Contact) -> int:
    marks = [
        str(contact.id),
        *(f":{dumps(text).decode()}" for text in (contact.name, contact.email, contact.phone) if text),
    ]
    if contact.email:
        marks.append(dumps(contact.email).decode())
    # Lowered once for all the marks, since this is done to every call in the trail.
    patterns = ["%" + re.sub(r"[%_\\]", r"\\\g<0>", mark) + "%" for mark in marks]
    has_value = "lower({}) LIKE ANY (ARRAY(SELECT lower(unnest($1::text[]))))".format
    # Mail to someone else that only speaks of them is still sent.
    await db.execute(f"DELETE FROM outbox WHERE {has_value('payload::text')} AND kind <> 'event'", patterns)
    # A single word is not looked for in what a write gave back, or "Cash" would take every posting to that account.
    mentions = mentions_of(contact)
    marked = patterns, mentions.certain, mentions.likely
    calls: list[UUID] = await db.fetchval(
        f"""SELECT ARRAY(SELECT id FROM held_calls, concat(request, effects) AS whole
                         WHERE {has_value("whole")} OR whole ~ $2 OR request ~ $3)""",
        *marked,
    )
    # A stretch at a time, or a long trail would outlast the time that one statement is allowed.
    after: UUID | None = UUID(int=0)
    while after:
        [(after, found)] = await db.fetch(
            f"""SELECT CASE count(*) WHEN {_BATCH} THEN max(id::text COLLATE "C")::uuid END, array_agg(id) FILTER (
                    WHERE {has_value("whole")} OR whole ~ $2 OR arguments ~ $3 OR (effects = '[]' AND result ~ $3))
                FROM (SELECT *, concat(arguments, result, effects, undo) AS whole FROM audit_details
                      WHERE id > $4 ORDER BY id LIMIT {_BATCH}) stretch""",
            *marked,
            after,
        )
        calls += found or ()
    return await erase_calls(db, calls)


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
