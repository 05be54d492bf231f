"""Which secret keys may start on this database, and when an old one is no longer needed."""

from contextlib import suppress
from dataclasses import dataclass

from redis.exceptions import RedisError

from services.audit.keys import AUDIT_KEYS, audit_keys
from services.base.refusals import Conflict, Unavailable
from services.base.vault import Vault
from services.tools.runtime import Runtime
from services.upkeep.presence import PRESENT_SECONDS, Process, running_processes
from services.upkeep.sealed import count_by_key, find_unreadable, rewrap, sealed_columns, store_derived


class WrongKey(Exception):
    """The message says which key is missing, and where."""


@dataclass(frozen=True, slots=True)
class Tally:
    column: str
    current: int
    old: int
    unreadable: int


@dataclass(frozen=True, slots=True)
class Standing:
    columns: list[Tally]
    # The processes that still write with another key.
    behind: list[str]

    @property
    def remaining(self) -> int:
        return sum(tally.old for tally in self.columns)

    @property
    def settled(self) -> bool:
        return not (self.remaining or self.behind)


async def keys_in_use(runtime: Runtime) -> list[str]:
    """The ids of the keys that stored values may be sealed with, oldest first."""
    return [row[0] for row in await runtime.database.fetch("SELECT id FROM secret_keys ORDER BY first_used_at")]


async def check_keys(runtime: Runtime, in_use: list[str]) -> None:
    """Raises `WrongKey` unless this process can read what is stored, and the others could read what it wrote."""
    held = runtime.vault.ids
    missing = [key_id for key_id in in_use if key_id not in held]
    if (missing or not in_use) and (column := await find_unreadable(runtime)):
        needed = f" (id {' and '.join(missing)})" if missing else ""
        raise WrongKey(
            f"This database was set up with another secret key{needed}: TRADEHALL_SECRET_KEY (id {held[0]}) does not "
            f"open {column.table}. Set that key, or add it to TRADEHALL_OLD_SECRET_KEYS. A generated one is in "
            "secrets.json, in the data folder of the machine that started first. A backup has it in manifest.json."
        )
    if is_admitted(runtime.vault, in_use):
        return
    with suppress(RedisError):
        for other in await _writing_with(runtime, in_use):
            if other.key_ids[0] not in held or held[0] not in other.key_ids:
                raise WrongKey(
                    f"The running {other.name} has the secret keys {', '.join(other.key_ids)} and this one has "
                    f"{', '.join(held)}, so one could not read what the other writes. Stop it, or first give every "
                    f"process both keys through TRADEHALL_OLD_SECRET_KEYS. One that was killed counts for "
                    f"{PRESENT_SECONDS} seconds."
                )


def is_admitted(vault: Vault, in_use: list[str]) -> bool:
    return vault.ids[0] in in_use and set(in_use) <= set(vault.ids)


async def admit_key(runtime: Runtime) -> None:
    """Every process does this before it writes. With no change of key it is one query."""
    vault, in_use = runtime.vault, await keys_in_use(runtime)
    if is_admitted(vault, in_use):
        return
    await check_keys(runtime, in_use)
    try:
        # So there is always one secret to tell the right key by, even if two processes start at once with two keys.
        async with runtime.database.transaction() as db:
            await audit_keys(db, vault)
    except Unavailable as error:
        raise WrongKey(error.message) from error
    [(incumbent, _)] = (await count_by_key(runtime, AUDIT_KEYS)).most_common(1)
    assert incumbent is not None
    await store_derived(runtime, vault.only(incumbent))
    async with runtime.database.transaction() as db:
        # Nothing turned out to be sealed with those.
        await db.execute("DELETE FROM secret_keys WHERE id = ANY ($1)", list(set(in_use) - set(vault.ids)))
        for key_id in (incumbent, vault.ids[0]):
            await db.execute("INSERT INTO secret_keys VALUES ($1, clock_timestamp()) ON CONFLICT DO NOTHING", key_id)


async def standing(runtime: Runtime) -> Standing:
    """It reads every stored secret."""
    current, *old = runtime.vault.ids
    # Asked first, so that whatever such a process wrote before it left is counted.
    behind = [process.name for process in await _behind(runtime)]
    columns = []
    for column in sealed_columns(runtime):
        counts = await count_by_key(runtime, column)
        name = f"{column.table}.{column.column}"
        columns.append(Tally(name, counts[current], sum(counts[key_id] for key_id in old), counts[None]))
    return Standing(columns, behind)


async def rewrap_all(runtime: Runtime) -> Standing:
    """Safe to stop and to repeat. Once it is settled, a process can start without the old keys."""
    for process in await _behind(runtime):
        if runtime.vault.ids[0] not in process.key_ids:
            raise Conflict(f"The running {process.name} could not read the new key's work. Restart it with both keys.")
    for column in sealed_columns(runtime):
        await rewrap(runtime, column)
    now = await standing(runtime)
    if now.settled:
        await runtime.database.fetch("DELETE FROM secret_keys WHERE id = ANY ($1)", runtime.vault.ids[1:])
    return now


async def _behind(runtime: Runtime) -> list[Process]:
    try:
        return await _writing_with(runtime, runtime.vault.ids[1:])
    except RedisError as error:
        raise Unavailable("Valkey could not be reached, so the running processes' keys are not known.") from error


async def _writing_with(runtime: Runtime, key_ids: list[str]) -> list[Process]:
    return [process for process in await running_processes(runtime) if process.key_ids[0] in key_ids]
