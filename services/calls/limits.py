"""Limits on what agents do in a day, a week or a month, counted from the effects that tools record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum
from uuid import UUID

from services.audit.effects import Effect, Measure
from services.base.money import ZERO, plain, round_money, show_money
from services.calls.rates import known_rates
from services.db.transaction import Row, Transaction
from services.identity.caller import Caller

_NO_CONNECTION = UUID(int=0)
# How each reads after "may".
VERBS = {
    Measure.INVOICED: "invoice",
    Measure.CREDITED: "credit",
    Measure.BILLED: "approve bills of",
    Measure.RECEIVED: "record receipts of",
    Measure.PAID_OUT: "pay out",
    Measure.WRITTEN_OFF: "write off",
    Measure.JOURNALLED: "post journals of",
    Measure.STOCK_ADJUSTED: "adjust stock by",
    Measure.MAIL_SENT: "send",
}


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    def start(self, today: date) -> date:
        return today - timedelta(days={"day": 0, "week": today.weekday(), "month": today.day - 1}[self])


def show_amount(measure: str, amount: Decimal, currency: str) -> str:
    return f"{amount:,.0f} emails" if measure == Measure.MAIL_SENT else show_money(amount, currency)


def amounts_by_measure(effects: Iterable[Effect]) -> dict[Measure, Decimal]:
    amounts: dict[Measure, Decimal] = defaultdict(Decimal)
    for effect in effects:
        if effect.measure and effect.amount:
            amounts[effect.measure] += abs(effect.amount)
    return amounts


def _counted(effects: Sequence[Effect], rates: Mapping[str, Decimal], currency: str) -> dict[Measure, Decimal]:
    """A foreign amount counts as booked or at the rate that people use, whichever is more."""
    amounts = amounts_by_measure(effects)
    for effect in effects:
        if effect.measure and (foreign := effect.foreign):
            worth = round_money(foreign.amount * rates.get(foreign.currency, ZERO), currency)
            amounts[effect.measure] += max(ZERO, worth - (effect.amount or ZERO))
    return amounts


async def limits_in_use(db: Transaction, today: date, where: str = "true", *values: object) -> list[Row]:
    """Limits with what has been `used` of each in its present period. `where` takes its values from $4."""
    return await db.fetch(
        f"""SELECT l.*, (
                SELECT coalesce(sum(t.amount), 0) FROM agent_tallies t
                WHERE t.measure = l.measure
                  AND t.day >= CASE l.period WHEN 'day' THEN $1::date WHEN 'week' THEN $2::date ELSE $3::date END
                  AND coalesce(t.person_id = l.person_id, true) AND coalesce(t.connection_id = l.connection_id, true)
            ) AS used FROM agent_limits l WHERE {where} ORDER BY l.id""",
        *(period.start(today) for period in Period),
        *values,
    )


async def limits_passed(db: Transaction, caller: Caller, effects: Sequence[Effect]) -> list[str]:
    """A sentence for each limit that these effects might pass. Other agents' calls wait until this transaction ends."""
    rates, base = await known_rates(db, effects), caller.workspace.currency
    if not (amounts := _counted(effects, rates, base)):
        return []
    await db.lock("agent limits")
    applying = await limits_in_use(
        db,
        caller.workspace.today(),
        "l.measure = ANY ($4) AND coalesce(l.person_id = $5, true) AND coalesce(l.connection_id = $6, true)",
        list(amounts),
        caller.person_id,
        caller.connection_id or _NO_CONNECTION,
    )
    reasons = [
        _passed(caller, limit, amounts[limit["measure"]])
        for limit in applying
        if limit["used"] + amounts[limit["measure"]] > limit["amount"]
    ]
    limited = {limit["measure"] for limit in applying}
    unchecked = {
        (foreign.currency, plain(foreign.rate))
        for effect in effects
        if effect.measure in limited and (foreign := effect.foreign) and foreign.currency not in rates
    }
    return reasons + [
        f"It takes 1 {code} to be {rate:f} {base}, and no person has used a rate for {code} to check that against."
        for code, rate in sorted(unchecked)
    ]


async def add_to_tallies(db: Transaction, caller: Caller, effects: Sequence[Effect]) -> None:
    if not (amounts := _counted(effects, await known_rates(db, effects), caller.workspace.currency)):
        return
    await db.execute(
        """INSERT INTO agent_tallies (workspace_id, day, person_id, connection_id, measure, amount)
           SELECT $1, $2, $3, $4, * FROM unnest($5::text[], $6::numeric[])
           ON CONFLICT (workspace_id, measure, day, person_id, connection_id)
           DO UPDATE SET amount = agent_tallies.amount + excluded.amount""",
        db.workspace_id,
        caller.workspace.today(),
        caller.person_id,
        caller.connection_id or _NO_CONNECTION,
        list(amounts),
        list(amounts.values()),
    )


def _passed(caller: Caller, limit: Row, wanted: Decimal) -> str:
    whose = "This workspace's agents"
    if limit["person_id"]:
        whose = "This connection" if limit["connection_id"] else f"The agents of {caller.email}"
    most, used, adds = (
        show_amount(limit["measure"], amount, caller.workspace.currency)
        for amount in (limit["amount"], limit["used"], wanted)
    )
    return f"{whose} may {VERBS[limit['measure']]} {most} a {limit['period']}: {used} is used, and this adds {adds}."
