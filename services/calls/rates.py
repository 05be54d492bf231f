"""The exchange rates that people have used. Tradehall has none of its own, and an agent's word cannot be taken."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from services.audit.effects import Effect
from services.db.transaction import Transaction

_NOT_BY_PEOPLE_ALONE = """
    SELECT EXISTS (SELECT FROM audit_links l JOIN audit_entries e ON e.id = l.call_id
                   WHERE l.record_id = ANY ($1) AND e.channel NOT IN ('browser', 'operator'))"""


async def note_rates(db: Transaction, effects: Sequence[Effect], *, replace: bool) -> None:
    """A rate that a person only approved is kept if none was known. One that they entered takes its place."""
    if rates := {each.currency: each.rate for effect in effects if (each := effect.foreign) and each.rate}:
        # The rate on a draft that an agent has worked on may be the agent's.
        replace = replace and not await db.fetchval(_NOT_BY_PEOPLE_ALONE, [e.record_id for e in effects if e.foreign])
        await db.execute(
            f"""INSERT INTO known_rates (workspace_id, currency, rate)
                SELECT $1, * FROM unnest($2::text[], $3::numeric[]) ON CONFLICT (workspace_id, currency)
                DO {"UPDATE SET rate = excluded.rate" if replace else "NOTHING"}""",
            db.workspace_id,
            list(rates),
            list(rates.values()),
        )


async def known_rates(db: Transaction, effects: Iterable[Effect]) -> dict[str, Decimal]:
    currencies = [effect.foreign.currency for effect in effects if effect.foreign]
    if not currencies:
        return {}
    rows = await db.fetch("SELECT currency, rate FROM known_rates WHERE currency = ANY ($1)", currencies)
    return {row["currency"]: row["rate"] for row in rows}
