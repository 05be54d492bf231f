"""Limits on what agents do in a day, a week or a month: whom each covers, and how much of it has been used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum
from uuid import UUID, uuid5

from services.audit.effects import Measure
from services.base import clock
from services.base.money import ZERO, show_money
from services.db.transaction import Transaction
from services.identity.caller import Caller, Channel

# Stands for the person or the connection of a limit or a tally that has none of its own.
NOBODY = UUID(int=0)
# How each reads after "may".
VERBS = {
    Measure.INVOICED: "invoice",
    Measure.CREDITED: "credit",
    Measure.BILLED: "approve bills of",
    Measure.ORDERED: "send or confirm orders for",
    Measure.RECEIVED: "record receipts of",
    Measure.PAID_OUT: "pay out",
    Measure.WRITTEN_OFF: "write off",
    Measure.JOURNALLED: "post journals of",
    Measure.STOCK_ADJUSTED: "adjust stock by",
    Measure.STOCK_MOVED: "receive or dispatch stock worth",
    Measure.MAIL_SENT: "send",
    Measure.PRICES_CHANGED: "change the prices of",
}
# The kinds that are not money, and what each counts.
COUNTED = {Measure.MAIL_SENT: "email", Measure.PRICES_CHANGED: "item"}


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


@dataclass(frozen=True, slots=True)
class Limit:
    # None for a figure of the Standard preset that applies without having been set.
    id: UUID | None
    person_id: UUID | None
    connection_id: UUID | None
    measure: Measure
    period: Period
    amount: Decimal
    used: Decimal = ZERO


def show_amount(measure: Measure, amount: Decimal, currency: str) -> str:
    noun = COUNTED.get(measure)
    return f"{amount:,.0f} {noun}{'s' * (amount != 1)}" if noun else show_money(amount, currency)


def actor_id(app: str | None) -> UUID:
    """What an app, or with None the workspace's own agent, has in place of a connection.

    It comes from the slug, so that installing an app again gives no new allowance.
    """
    return uuid5(NOBODY, f"app {app}" if app else "agent")


def actor_of(caller: Caller) -> UUID | None:
    return actor_id(caller.app) if caller.app or caller.channel is Channel.AGENT else None


async def stored_limits(db: Transaction, where: str = "true", *values: object) -> list[Limit]:
    rows = await db.fetch(
        f"SELECT id, person_id, connection_id, measure, period, amount FROM agent_limits WHERE {where} ORDER BY id",
        *values,
    )
    return [Limit(row[0], row[1], row[2], Measure(row[3]), Period(row[4]), row[5]) for row in rows]


async def with_use(db: Transaction, limits: Sequence[Limit]) -> list[Limit]:
    """The same limits, with what has been used of each in its present period."""
    rows = await db.fetch(
        """SELECT (SELECT coalesce(sum(t.amount), 0) FROM agent_tallies t
                   WHERE t.measure = l.measure AND t.day >= date_trunc(l.period, today::timestamp)::date
                     AND coalesce(t.person_id = l.person_id, t.person_id <> $2)
                     AND coalesce(t.connection_id = l.connection_id, true))
           FROM limits_day($1) today, unnest($3::uuid[], $4::uuid[], $5::text[], $6::text[])
                WITH ORDINALITY l (person_id, connection_id, measure, period, place)
           ORDER BY place""",
        clock.now(),
        NOBODY,
        *([getattr(limit, name) for limit in limits] for name in ("person_id", "connection_id", "measure", "period")),
    )
    return [replace(limit, used=row[0]) for limit, row in zip(limits, rows, strict=True)]
