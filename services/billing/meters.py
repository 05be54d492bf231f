"""Usage that an app reports. It is charged at once and whole, or refused: nothing is ever owed for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from uuid import UUID

from services.base.dates import show_day
from services.base.ids import hash_secret
from services.base.refusals import BudgetExceeded, Conflict, InsufficientCredits, Refusal
from services.billing.amounts import show_credits, to_credits, to_millicredits
from services.billing.budgets import Period, Standing, standings
from services.billing.holds import Payer, Price, charge, read_funds, shortfall_details
from services.billing.ledger import Purse
from services.billing.usage_caps import Cap, alert_on_cap, read_cap
from services.db.transaction import Row, Transaction
from services.identity.caller import Tenant

# Between an app's slug and a meter's key, it stands where a charge has its tool's name.
METER = " usage: "
USAGE_CAP = "usage_cap"
_NOT_CHARGED = "Nothing was charged, and this usage will not be charged later."


@dataclass(frozen=True, slots=True)
class Report:
    id: UUID
    app: str
    publisher_id: UUID
    meter: str
    label: str
    unit_credits: Decimal
    quantity: Decimal
    key: str

    @property
    def millicredits(self) -> int:
        return to_millicredits(self.quantity * self.unit_credits)


@dataclass(frozen=True, slots=True)
class Recorded:
    id: UUID
    charged: int


@dataclass(frozen=True, slots=True)
class Room:
    """All that limits what an app can report now. Free usage is limited by the cap alone."""

    cap: Cap
    budgets: Sequence[Standing] = ()
    available: int | None = None

    @property
    def left(self) -> int:
        funds = [] if self.available is None else [self.available]
        return min([self.cap.left, *(budget.left for budget in self.budgets), *funds])

    def after(self, millicredits: int) -> "Room":
        return Room(
            replace(self.cap, used=self.cap.used + millicredits),
            [replace(budget, spent=budget.spent + millicredits) for budget in self.budgets],
            self.available and self.available - millicredits,
        )


async def read_room(db: Transaction, purse: Purse, app: str, payer: Payer, *, free: bool) -> Room:
    cap = await read_cap(db, app, purse.today, free=free)
    if free:
        return Room(cap)
    return Room(cap, await standings(db, purse.today, payer.subjects), (await read_funds(db, purse.now)).available)


async def earlier_report(db: Transaction, app: str, key: str, meter: str, quantity: Decimal) -> Recorded | None:
    """Keys never expire, and outlast the installation, so an app that comes back cannot charge for old work."""
    row = await db.fetchrow("SELECT * FROM usage_reports WHERE app = $1 AND key_hash = $2", app, hash_secret(key))
    if row is None:
        return None
    if (row["meter"], row["quantity"]) != (meter, quantity):
        raise Conflict(
            "This was reported before with another meter or quantity, so nothing was charged.",
            next_step=f"Call {row['id']} used this idempotency_key. Use a new key for new usage.",
        )
    return Recorded(row["id"], 0 if row["free"] else row["millicredits"])


async def meter_labels(db: Transaction, names: Sequence[str]) -> list[Row]:
    """For names that charges are filed under: the name, its app, and the label that the meter last had."""
    latest = """SELECT DISTINCT ON (app, meter) app || $2 || meter, app, label FROM meter_months
                WHERE app || $2 || meter = ANY ($1) ORDER BY app, meter, month DESC, free"""
    return await db.fetch(latest, names, METER) if names else []


_RECORD = """
    WITH report AS (
        INSERT INTO usage_reports (workspace_id, month, app, meter, free, quantity, millicredits, id, key_hash, cap,
                                   used_after)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $11, $12)
    )
    INSERT INTO meter_months AS m (workspace_id, month, app, meter, free, quantity, millicredits, label)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $10) ON CONFLICT (workspace_id, month, app, meter, free)
    DO UPDATE SET quantity = m.quantity + $6, millicredits = m.millicredits + $7, label = $10"""


async def record_report(
    db: Transaction, workspace: Tenant, purse: Purse, report: Report, payer: Payer, room: Room
) -> Recorded | Refusal:
    """`purse` is locked, and `room` was read since. A refusal is returned, so that its mail can commit.

    In the same transaction, write the audit entry that has the report's id, with the charge as its `millicredits`.
    """
    amount, cap = report.millicredits, room.cap
    if amount > room.left:
        if amount > cap.left:
            await alert_on_cap(db, workspace, cap, refused=amount)
        return _refusal(workspace, purse, room, amount)
    charged = 0 if cap.free else amount
    if charged:
        price = Price(charged, report.app + METER + report.meter, report.app, report.publisher_id)
        await charge(db, purse, report.id, price, payer, quantity=report.quantity)
    counted = (cap.month, report.app, report.meter, cap.free, report.quantity, amount)
    kept = (hash_secret(report.key), report.label, cap.limit, cap.used + amount)
    await db.execute(_RECORD, db.workspace_id, *counted, report.id, *kept)
    await alert_on_cap(db, workspace, room.after(amount).cap, least=min(amount, to_millicredits(report.unit_credits)))
    return Recorded(report.id, charged)


def _refusal(workspace: Tenant, purse: Purse, room: Room, amount: int) -> Refusal:
    """An app reads this, so it names no member and gives no figure but what is left for the app."""
    cap, left = room.cap, {"left": to_credits(room.left)}
    needs = f"This usage costs {show_credits(amount)}"
    limits = [Standing(USAGE_CAP, Period.MONTH, cap.limit, cap.used, 0), *room.budgets]
    if not (short := [limit for limit in limits if limit.left < amount]):
        return InsufficientCredits(
            f"{needs}, and the workspace has too few credits. {_NOT_CHARGED}",
            details={"needed": to_credits(amount), "available": to_credits(room.left)} | left,
        )
    worst = max(short, key=lambda limit: limit.period.next_start(purse.today))
    if worst.subject == USAGE_CAP:
        name, page = "the app's monthly usage cap", "apps"
    else:
        name, page = f"the {worst.scope}'s {worst.period.adjective} budget", "budgets"
    return BudgetExceeded(
        f"{needs}, and {name} has {show_credits(worst.left)} left. {_NOT_CHARGED} It resets on "
        f"{show_day(worst.period.next_start(purse.today))}, or a person can raise it at "
        f"{workspace.address}/settings/billing/{page}.",
        details=shortfall_details(workspace, purse, worst, amount) | left,
    )
