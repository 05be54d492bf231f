"""The most that an app may charge for usage in a month, in the workspace's time zone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from enum import IntEnum

from services.base.dates import show_day
from services.billing.alerts import WARNING_PERCENT
from services.billing.amounts import PER_CREDIT, show_credits, to_credits
from services.billing.app_names import app_name
from services.billing.budgets import Period
from services.billing.ledger import lock_purse
from services.billing.people import mail_about_app
from services.db.transaction import Transaction
from services.identity.caller import Tenant

DEFAULT_CAP = 500 * PER_CREDIT


class Stage(IntEnum):
    """Each is mailed once a month, and none after a later one."""

    NONE = 0
    TOO_LARGE = 1
    NEAR = 2
    REACHED = 3


_STATES = {
    Stage.TOO_LARGE: "reported more usage than its cap allows",
    Stage.NEAR: f"has used {WARNING_PERCENT}% of its usage cap",
    Stage.REACHED: "has reached its usage cap",
}


@dataclass(frozen=True, slots=True)
class Cap:
    """Free usage counts while the app is free, so that a trial leaves the whole cap for the rest of its month."""

    app: str
    month: date
    free: bool
    limit: int
    used: int
    mailed: Stage

    @property
    def left(self) -> int:
        return max(0, self.limit - self.used)

    @property
    def resets_on(self) -> date:
        return Period.MONTH.next_start(self.month)


def default_cap(unit_prices: Iterable[int]) -> int:
    """Never so low that the first unit of a meter would be refused."""
    return max([DEFAULT_CAP, *unit_prices])


async def stored_cap(db: Transaction, app: str) -> int | None:
    """It outlasts the installation."""
    limit: int | None = await db.fetchval("SELECT millicredits FROM usage_caps WHERE app = $1", app)
    return limit


async def set_cap(db: Transaction, app: str, millicredits: int) -> None:
    await lock_purse(db)  # So that no report that read the old cap commits after this.
    await db.execute(
        """INSERT INTO usage_caps AS c (workspace_id, app, millicredits, mailed_stage, mailed_for)
           VALUES ($1, $2, $3, 0, '') ON CONFLICT (workspace_id, app) DO UPDATE SET millicredits = $3,
           mailed_stage = CASE WHEN $3 > c.millicredits THEN 0 ELSE c.mailed_stage END""",
        db.workspace_id,
        app,
        millicredits,
    )


async def read_cap(db: Transaction, app: str, today: date, *, free: bool) -> Cap:
    """An app that was given no cap can charge nothing."""
    month = Period.MONTH.start(today)
    [(limit, mailed, used)] = await db.fetch(
        """SELECT coalesce(max(millicredits), 0), coalesce(max(mailed_stage) FILTER (WHERE mailed_for = $4), 0),
                  (SELECT coalesce(sum(millicredits), 0)::bigint FROM meter_months
                   WHERE month = $2 AND app = $1 AND free = $3)
           FROM usage_caps WHERE app = $1""",
        app,
        month,
        free,
        _period(month, free),
    )
    return Cap(app, month, free, limit, used, Stage(mailed))


async def alert_on_cap(db: Transaction, workspace: Tenant, cap: Cap, *, refused: int = 0, least: int = 0) -> None:
    """Call it with the account locked. `refused` is the price of a report that did not fit.

    With less than `least` left the cap counts as reached, as an app that asks first stops there unrefused.
    """
    near = cap.used * 100 >= cap.limit * WARNING_PERCENT
    if refused:
        stage = Stage.REACHED if near else Stage.TOO_LARGE
    else:
        stage = Stage.REACHED if cap.left < least else Stage.NEAR if near else Stage.NONE
    if stage <= cap.mailed:
        return
    mark = "UPDATE usage_caps SET mailed_stage = $2, mailed_for = $3 WHERE app = $1 RETURNING true"
    if not await db.fetchval(mark, cap.app, stage, _period(cap.month, cap.free)):
        return
    name = await app_name(db, cap.app)
    sentences = [
        f"The app {name} has used {to_credits(cap.used):,f} of the {show_credits(cap.limit)} in its monthly cap.",
        "None of that was charged, because the app is free here for now." if cap.free else "",
        f"A report of {show_credits(refused)} did not fit, and was refused." if refused else "",
        "Usage past the cap is refused and is never charged, so the app may stop working until the cap is raised or "
        f"resets on {show_day(cap.resets_on)}.",
    ]
    await mail_about_app(db, workspace, cap.app, f"the app {name} {_STATES[stage]}", " ".join(filter(None, sentences)))


def _period(month: date, free: bool) -> str:
    return f"{month:%Y-%m}{' free' if free else ''}"
