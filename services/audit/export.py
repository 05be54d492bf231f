"""The trail as JSON Lines: a header, each entry in the chain's order, and a signature over them all."""

import hashlib
from collections.abc import AsyncIterator
from typing import Any

import orjson

from services.audit.chain import DETAIL_PARTS, EXPORT, FORMAT, canonical, sealed_form, sign
from services.audit.sealing import head_of, sealed_entries
from services.base import clock
from services.base.vault import Vault
from services.db.database import Database
from services.db.transaction import Row
from services.identity.caller import Tenant


async def export_lines(database: Database, vault: Vault, workspace: Tenant) -> AsyncIterator[bytes]:
    """All that is sealed. No transaction is open while a line is being read, however slow the reader."""
    async with database.transaction(workspace.id) as db:
        head = await head_of(db, vault)
        people = await db.fetch("SELECT id::text, email FROM known_people")
        connections = await db.fetch("SELECT id::text, name FROM connections")
    whole = hashlib.sha256()

    def line(value: dict[str, Any]) -> bytes:
        whole.update(canonical(value))
        return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)

    yield line(
        {
            "format": FORMAT,
            "workspace_id": str(workspace.id),
            "workspace": workspace.name,
            "exported_at": clock.now().isoformat(),
            "people": {row[0]: row[1] for row in people},
            "connections": {row[0]: row[1] for row in connections},
        }
    )
    seq = 0
    while True:
        async with database.transaction(workspace.id) as db:
            rows = await sealed_entries(db, seq, head.seq, details=True)
        if not rows:
            break
        seq = rows[-1]["seq"]
        yield b"".join(line(_entry(row)) for row in rows if row["id"])
    yield line({"checkpoint": head.signed, "signature": sign(head.key, EXPORT, {"sha256": whole.hexdigest()})})


def _entry(row: Row) -> dict[str, Any]:
    details = row["salt"] and {"salt": row["salt"].hex()} | {part: row[part] for part in DETAIL_PARTS}
    return sealed_form(row["seq"], row) | {"hash": row["hash"].hex(), "details": details}
