"""Searching a workspace's text for an erased contact, a stretch at a time, so that no size makes a transaction long."""

import time
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from services.audit.effects import Effect
from services.audit.mentions import Mentions, is_mentioned
from services.audit.record import Entry, write_entry
from services.base.ids import first_id_at, new_id
from services.base.jsonio import dumps
from services.base.vault import SealedColumn
from services.calls.erasing import erase_calls
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel
from services.outbox.queue import enqueue
from services.tools.context import Context
from services.tools.free_text import free_text_search
from services.tools.module import IdRange, Job, TextSearch, modules_of
from services.tools.runtime import Runtime
from workspaces.privacy.models import OpenErasure

SEARCH_JOB = "contact.erase"
MENTIONS = SealedColumn("open_erasures", "sealed_mentions", "an erased contact")
# How the events of an erasure begin.
ERASURE_EVENTS = "contact.eras"
# Rows in one transaction.
STEP = 5000
# Then the job hands over to a new one, well within its time-out, and other workspaces' jobs get a turn.
JOB_SECONDS = 10
# An import, or a call to an app, ends well within this.
_LONGEST_CALL = timedelta(minutes=10)


async def _erase_held_calls(db: Transaction, mentions: Mentions, stretch: IdRange) -> int:
    text = "concat_ws(' ', request, effects, reasons, proposal, differences, note, outcome_message)"
    mentioned = is_mentioned(text, "tool")
    found = await db.fetch(
        f"SELECT id FROM held_calls WHERE id >= $1 AND id < $2 AND {mentioned}", *stretch, *mentions.patterns
    )
    return await erase_calls(db, [row["id"] for row in found])


async def _erase_entries(db: Transaction, mentions: Mentions, stretch: IdRange) -> int:
    tool = "(SELECT tool FROM audit_entries WHERE id = d.id)"
    # An erasure's own entry holds only an id and counts, and is the proof that it was done.
    found = await db.fetch(
        f"""SELECT id FROM audit_details d WHERE id >= $1 AND id < $2
            AND NOT starts_with(effects, '[{{"event":"{ERASURE_EVENTS}')
            AND {is_mentioned("arguments || result || effects || undo", tool)}""",
        *stretch,
        *mentions.patterns,
    )
    return await erase_calls(db, [row["id"] for row in found])


def _searches(runtime: Runtime) -> Sequence[TextSearch]:
    """Held calls come first, since one that is approved could bring the details back. The trail is the longest."""
    others = [search for module in modules_of(runtime) for search in module.text_searches]
    others += [free_text_search(each.table, each.free_text) for each in runtime.record_types.values() if each.free_text]
    return [TextSearch("held_calls", _erase_held_calls), *others, TextSearch("audit_details", _erase_entries)]


async def begin_search(ctx: Context, mentions: Mentions, erased: int) -> tuple[bool, int]:
    """Take the first step, and leave the rest to a job. Gives whether there is no rest, and the calls erased so far."""
    erasure = OpenErasure(
        workspace_id=ctx.workspace.id,
        id=ctx.call.id,
        contact_id=mentions.ids[0],
        person_id=ctx.caller.person_id,
        sealed_mentions=_sealed(ctx.runtime, mentions),
        up_to=new_id(),
        entries_erased=erased,
    )
    finished = await _step(ctx.runtime, ctx.db, erasure, STEP)
    # Until this call commits, others still read the record as it was.
    erasure.up_to, erased = new_id(), erasure.entries_erased
    await (_look_again_later(ctx.db, erasure) if finished else _hand_over(ctx.db, erasure))
    await ctx.db.add(erasure)
    return finished, erased


async def continue_search(runtime: Runtime, job: Job) -> None:
    # If a step ran out of time on very long texts, the next attempt takes shorter ones.
    rows, until = max(1, STEP >> (job.attempt - 1)), time.monotonic() + JOB_SECONDS
    while True:
        async with runtime.database.transaction(job.workspace_id) as db:
            erasure = await db.get(OpenErasure, UUID(job.payload["erasure_id"]), lock=True)
            if erasure is None or erasure.looking_again != job.payload["again"]:
                return
            if await _step(runtime, db, erasure, rows):
                if erasure.entries_erased or not erasure.looking_again:
                    await _record_end(runtime, db, erasure)
                await (db.session.delete(erasure) if erasure.looking_again else _look_again_later(db, erasure))
                return
            if time.monotonic() >= until:
                await _hand_over(db, erasure)
                return


async def _hand_over(db: Transaction, erasure: OpenErasure, delay: timedelta = timedelta()) -> None:
    await enqueue(db, SEARCH_JOB, {"erasure_id": erasure.id, "again": erasure.looking_again}, delay)


async def _look_again_later(db: Transaction, erasure: OpenErasure) -> None:
    """At the calls that were under way during the erasure, whose entries could not be seen yet."""
    erasure.sqlmodel_update({"looking_again": True, "searched": [], "entries_erased": 0})
    await _hand_over(db, erasure, _LONGEST_CALL)


async def _step(runtime: Runtime, db: Transaction, erasure: OpenErasure, rows: int) -> bool:
    """Go through so many rows, the newest first, and say whether every search has ended."""
    mentions = Mentions.model_validate_json(runtime.vault.open(MENTIONS.purpose, erasure.sealed_mentions))
    down_to = first_id_at((erasure.created_at - _LONGEST_CALL).timestamp() if erasure.looking_again else 0)
    waiting = [search for search in _searches(runtime) if search.name not in erasure.searched]
    while waiting and rows:
        search, before = waiting[0], erasure.reached or erasure.up_to
        [(count, oldest)] = await db.fetch(
            f"""SELECT cardinality(ids), ids[cardinality(ids)] FROM (SELECT ARRAY(
                    SELECT id FROM {search.table} WHERE {search.only} AND id >= $1 AND id < $2 ORDER BY id DESC LIMIT $3
                ) AS ids OFFSET 0) stretch""",
            down_to,
            before,
            rows,
        )
        if count:
            erasure.entries_erased += await search.erase(db, mentions, IdRange(oldest, before))
        if count < rows:
            erasure.searched, oldest = [*erasure.searched, waiting.pop(0).name], None
        erasure.reached = oldest
        rows -= count
    erasure.sealed_mentions = _sealed(runtime, mentions)
    return not waiting


def _sealed(runtime: Runtime, mentions: Mentions) -> str:
    return runtime.vault.seal(MENTIONS.purpose, mentions.model_dump_json().encode())


async def _record_end(runtime: Runtime, db: Transaction, erasure: OpenErasure) -> None:
    caller = Caller.on_record(await tenant_of(db, runtime.settings), erasure.person_id, Channel.SCHEDULE)
    arguments = dumps({"contact_id": erasure.contact_id})
    result = dumps({"entries_erased": erasure.entries_erased, "finished": True})
    which = "that were under way at the time" if erasure.looking_again else "in all"
    summary = f"finished erasing a contact's personal data, from {erasure.entries_erased} calls {which}"
    effect = Effect("contact.erasure_finished", erasure.contact_id, summary)
    await write_entry(db, Entry(new_id(), caller, "eraseContact", 0, arguments, result, effects=[effect]))
