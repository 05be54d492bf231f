"""Linking a call that brought files to the records that it was about."""

from collections.abc import Collection
from uuid import UUID

from services.audit.effects import Effect
from services.calls.outside import FILE_RECEIVED
from services.db.transaction import Transaction
from services.records.types import union_of
from services.tools.call import Call
from services.tools.runtime import Runtime

_MOST_RECORDS = 200


async def files_received(db: Transaction, runtime: Runtime, call: Call, named: Collection[UUID]) -> list[Effect]:
    """A record's timeline then leads to its label. No search can find an address inside a PDF, so the record's
    contact is linked too, and their erasure removes the file."""
    if not named:
        return []
    rows = await db.fetch(
        f"SELECT * FROM {union_of(runtime.record_types.values())} WHERE id = ANY ($1) LIMIT $2", named, _MOST_RECORDS
    )
    effects = {}
    for row in rows:
        kind = runtime.record_types[row["kind"]]
        about = row["label"] if call.caller.may(kind.read) else "a record"
        summary = f"got a file from “{call.tool.title}” for {about}"
        effects[row["id"]] = Effect(f"{kind.name}.{FILE_RECEIVED}", row["id"], summary)
    for contact_id in filter(None, (row["contact_id"] for row in rows)):
        effects.setdefault(contact_id, Effect(f"contact.{FILE_RECEIVED}", contact_id, "noted the file on its contact"))
    return list(effects.values())
