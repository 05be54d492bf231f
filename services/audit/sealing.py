"""Adding entries to a workspace's chain, and checking the chain against what is stored."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from joserfc.jwk import OKPKey

from services.audit.chain import CHECKPOINT, first_hash, next_hash, read_signed, sealed_form, sign
from services.audit.keys import audit_keys
from services.base import clock
from services.base.vault import Vault
from services.db.transaction import Row, Transaction


@dataclass(frozen=True, slots=True)
class Head:
    seq: int
    hash: bytes
    signed: str | None
    # What signs from here on.
    key: OKPKey


class BrokenChain(Exception):
    pass


async def head_of(db: Transaction, vault: Vault) -> Head:
    """Read from the signature, so that someone who can only write to the database cannot start a new chain."""
    signed = await db.fetchval("SELECT signed FROM audit_checkpoints ORDER BY day DESC LIMIT 1")
    # Read second, so that the checkpoint cannot be of a newer key than these.
    keys = await audit_keys(db, vault)
    if signed is None:
        return Head(0, first_hash(db.workspace_id), None, keys[0])
    claims = read_signed(keys, CHECKPOINT, signed)
    if claims is None or claims["workspace_id"] != str(db.workspace_id):
        raise BrokenChain("the latest checkpoint was not signed by this installation.")
    return Head(claims["seq"], bytes.fromhex(claims["hash"]), signed, keys[0])


async def seal(db: Transaction, vault: Vault, entries: Sequence[Row]) -> None:
    """Calls to this must take turns for a workspace. If two did not, the seals' key would refuse the fork."""
    head = await head_of(db, vault)
    seqs, hashes = range(head.seq + 1, head.seq + len(entries) + 1), [head.hash]
    for seq, entry in zip(seqs, entries, strict=True):
        hashes.append(next_hash(hashes[-1], sealed_form(seq, entry)))
    await db.execute(
        """INSERT INTO audit_seals (workspace_id, seq, call_id, hash)
           SELECT $1, * FROM unnest($2::bigint[], $3::uuid[], $4::bytea[])""",
        db.workspace_id,
        list(seqs),
        [entry["id"] for entry in entries],
        hashes[1:],
    )
    await sign_head(db, head.key, seqs[-1], hashes[-1])


async def sign_head(db: Transaction, key: OKPKey, seq: int, last_hash: bytes) -> None:
    claims = {"workspace_id": str(db.workspace_id), "seq": seq, "hash": last_hash.hex(), "at": clock.now()}
    # The day never goes back, so the latest row is the head whatever a clock does.
    await db.execute(
        """INSERT INTO audit_checkpoints (workspace_id, day, signed)
           VALUES ($1, greatest(current_date, (SELECT max(day) FROM audit_checkpoints)), $2)
           ON CONFLICT (workspace_id, day) DO UPDATE SET signed = excluded.signed""",
        db.workspace_id,
        sign(key, CHECKPOINT, claims),
    )


async def sealed_entries(db: Transaction, after: int, last: int, *, details: bool = False) -> list[Row]:
    """The next stretch of the chain. A row whose entry has gone has no `id`."""
    more, limit = (", d.salt, d.arguments, d.result, d.effects, d.undo", 200) if details else ("", 2000)
    return await db.fetch(
        f"""SELECT s.seq, s.hash, e.* {more}
            FROM (SELECT * FROM audit_seals WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT {limit}) s
            LEFT JOIN audit_entries e ON e.id = s.call_id
            LEFT JOIN audit_details d ON d.id = s.call_id
            ORDER BY s.seq""",
        after,
        last,
    )


async def chain_breaches(db: Transaction, vault: Vault) -> AsyncIterator[str]:
    """The database must be read as one snapshot."""
    unsealed = await db.fetchval(
        """SELECT (SELECT count(*) FROM audit_entries) - (SELECT count(*) FROM audit_backlog)
                  - (SELECT count(*) FROM audit_seals)"""
    )
    if unsealed:
        yield f"the entries and the chain differ in length by {abs(unsealed)}."
    if not await db.fetchval("SELECT EXISTS (SELECT FROM audit_seals) OR EXISTS (SELECT FROM audit_checkpoints)"):
        return
    try:
        head = await head_of(db, vault)
    except BrokenChain as broken:
        yield str(broken)
        return
    seq, running = 0, first_hash(db.workspace_id)
    while rows := await sealed_entries(db, seq, 2**62):
        for row in rows:
            seq += 1
            if row["id"] is None or row["hash"] != (running := next_hash(running, sealed_form(seq, row))):
                yield f"entry {seq} of the chain was altered or removed."
                return
    if (seq, running) != (head.seq, head.hash):
        yield f"the chain has {seq} entries and does not end at its signed checkpoint, entry {head.seq}."
