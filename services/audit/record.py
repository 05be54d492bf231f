"""Writing an entry, in the transaction of the work that it records."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from services.audit.chain import digest_of
from services.audit.effects import Effect, Step
from services.base.ids import hide_secrets
from services.base.jsonio import dumps
from services.db.transaction import Transaction
from services.identity.caller import Caller

OK = "ok"

_INSERT = """
    WITH detail AS (
        INSERT INTO audit_details (workspace_id, id, salt, arguments, result, effects, undo)
        VALUES ($1, $2, $15, $16, $17, $18, $19)
    ), backlog AS (
        INSERT INTO audit_backlog (workspace_id, id) VALUES ($1, $2)
    ){links}
    INSERT INTO audit_entries (workspace_id, id, at, person_id, channel, connection_id, via_app, parent_id,
                               tool, app, outcome, replayed, duration_ms, millicredits, digest)
    VALUES ($1, $2, clock_timestamp(), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)"""
_WITHOUT_LINKS = _INSERT.format(links="")
_WITH_LINKS = _INSERT.format(
    links=""", links AS (
        INSERT INTO audit_links (workspace_id, record_id, call_id, event)
        SELECT $1, record_id, $2, event FROM unnest($20::uuid[], $21::text[]) AS link (record_id, event)
    )"""
)


@dataclass(slots=True)
class Entry:
    id: UUID
    caller: Caller
    tool: str
    duration_ms: float
    arguments: bytes
    result: bytes
    outcome: str = OK
    effects: Sequence[Effect] = ()
    undo: Sequence[Step] = ()
    replayed: bool = False
    app: str | None = None
    millicredits: int = 0


async def write_entry(db: Transaction, entry: Entry) -> None:
    caller = entry.caller
    salt = os.urandom(16)
    parts = (*map(hide_secrets, (entry.arguments, entry.result, dumps(entry.effects))), dumps(entry.undo))
    links = {(effect.record_id, effect.event) for effect in entry.effects}
    await db.execute(
        _WITH_LINKS if links else _WITHOUT_LINKS,
        caller.workspace.id,
        entry.id,
        caller.person_id,
        caller.channel,
        caller.connection_id,
        caller.app,
        caller.parent_call_id,
        entry.tool,
        entry.app,
        entry.outcome,
        entry.replayed,
        entry.duration_ms,
        entry.millicredits,
        digest_of(salt, *parts),
        salt,
        *[part.decode() for part in parts],
        *zip(*links, strict=True),
    )
