"""Counting a call against the limits that apply to its caller."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from services.audit.effects import Effect, Measure
from services.base import clock
from services.base.money import ZERO, plain, round_money
from services.billing.app_names import app_name
from services.calls.limits import COUNTED, NOBODY, VERBS, Limit, actor_of, show_amount, stored_limits, with_use
from services.calls.presets import standard_limits
from services.db.transaction import Transaction
from services.identity.caller import Caller

Amounts = Mapping[Measure, Decimal]


async def limits_on(db: Transaction, caller: Caller) -> list[Limit]:
    """Every limit that applies. A caller that has any is a limited agent."""
    actor, connection = actor_of(caller), caller.connection_id or NOBODY
    limits = await stored_limits(
        db,
        "coalesce(person_id = $1, true) AND coalesce(connection_id = $2, true) OR connection_id = $3",
        caller.person_id,
        connection,
        actor,
    )
    if actor:
        own = [limit for limit in limits if limit.connection_id == actor]
        return limits + standard_limits(caller.workspace, NOBODY, actor, unless=own)
    # Prices are limited for every limited agent, though its owner may have thought only of money.
    standard = standard_limits(caller.workspace, caller.person_id, connection, unless=limits) if limits else []
    return limits + [limit for limit in standard if limit.measure is Measure.PRICES_CHANGED]


def count(posted: Amounts, effects: Sequence[Effect], rates: Mapping[str, Decimal], currency: str) -> Amounts:
    """What was posted, and never less than the tools reported.

    The books hold a foreign amount at the caller's rate, so what it is worth beyond that at the known rate is added.
    """
    amounts: dict[Measure, Decimal] = defaultdict(Decimal)
    for effect in effects:
        if effect.measure and effect.amount:
            amounts[effect.measure] += abs(effect.amount)
    for measure, amount in posted.items():
        amounts[measure] = max(amounts[measure], amount)
    for effect in effects:
        if effect.measure and (foreign := effect.foreign):
            worth = round_money(foreign.amount * rates.get(foreign.currency, ZERO), currency)
            amounts[effect.measure] += max(ZERO, worth - (effect.amount or ZERO))
    return amounts


async def limits_passed(db: Transaction, caller: Caller, limits: Sequence[Limit], amounts: Amounts) -> list[str]:
    """A sentence for each limit that these amounts would pass. Other agents' calls wait until this transaction ends."""
    if not (concerned := [limit for limit in limits if amounts.get(limit.measure)]):
        return []
    await db.lock("agent limits")
    return [
        await _passed(db, caller, limit, amounts[limit.measure])
        for limit in await with_use(db, concerned)
        if limit.used + amounts[limit.measure] > limit.amount
    ]


def rates_unchecked(
    limits: Sequence[Limit], effects: Sequence[Effect], rates: Mapping[str, Decimal], base: str
) -> list[str]:
    limited = {limit.measure for limit in limits}
    unchecked = {
        (foreign.currency, plain(foreign.rate or ZERO))
        for effect in effects
        if effect.measure in limited and (foreign := effect.foreign) and foreign.currency not in rates
    }
    return [
        f"It takes 1 {code} to be {rate:f} {base}, and no person has used a rate for {code} to check that against."
        if rate
        else f"It is in {code}, and no person has used a rate for {code} to count it at."
        for code, rate in sorted(unchecked)
    ]


async def add_to_tallies(db: Transaction, caller: Caller, amounts: Amounts) -> None:
    if not amounts:
        return
    owners = [(caller.person_id, caller.connection_id or NOBODY)]
    if actor := actor_of(caller):
        owners.append((NOBODY, actor))
    await db.execute(
        """INSERT INTO agent_tallies (workspace_id, day, person_id, connection_id, measure, amount)
           SELECT $1, * FROM limits_day($2), unnest($3::uuid[], $4::uuid[]) o, unnest($5::text[], $6::numeric[]) a
           ON CONFLICT (workspace_id, measure, day, person_id, connection_id)
           DO UPDATE SET amount = agent_tallies.amount + excluded.amount""",
        db.workspace_id,
        clock.now(),
        *zip(*owners, strict=True),
        *zip(*sorted(amounts.items()), strict=True),
    )


async def _passed(db: Transaction, caller: Caller, limit: Limit, wanted: Decimal) -> str:
    whose = "This workspace's agents"
    if limit.person_id == NOBODY:
        whose = f"The app {await app_name(db, caller.app)}" if caller.app else "The workspace's own agent"
    elif limit.person_id:
        whose = "This connection" if limit.connection_id else f"The agents of {caller.email}"
    most, used, adds = (
        show_amount(limit.measure, amount, caller.workspace.currency) for amount in (limit.amount, limit.used, wanted)
    )
    verb = "are" if limit.measure in COUNTED and limit.used != 1 else "is"
    return f"{whose} may {VERBS[limit.measure]} {most} a {limit.period}: {used} {verb} used, and this adds {adds}."
