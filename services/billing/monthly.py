"""An app's monthly price, charged in advance."""

from datetime import timedelta
from uuid import UUID

from dateutil.relativedelta import relativedelta

from services.audit.record import Entry, write_entry
from services.base import clock
from services.base.ids import new_id
from services.base.jsonio import dumps
from services.billing.amounts import to_credits
from services.billing.app_names import app_name
from services.billing.holds import Price, hold_against, settle
from services.billing.ledger import lock_purse
from services.billing.models import MonthlyPrice
from services.billing.trials import trial_end
from services.db.transaction import Transaction
from services.identity.caller import Caller, Channel, Tenant

# After the slug, it stands where a charge has its tool's name.
MONTHLY_PRICE = " (monthly price)"
# Paid within this long of falling due, a month follows on from the last.
_ON_TIME = timedelta(days=1)


async def set_monthly_price(db: Transaction, caller: Caller, app: str, publisher_id: UUID, millicredits: int) -> int:
    """On installing, upgrading or rolling back. Returns what was charged now, or refuses if it cannot be.

    A month that is paid for is not charged again: a new price applies from the next one. After a free trial,
    the first month begins when the trial ends.
    """
    if not millicredits:
        await stop_monthly_price(db, app)
        return 0
    purse = await lock_purse(db)
    earlier = await db.get(MonthlyPrice, app)
    price = await db.session.merge(
        MonthlyPrice(
            workspace_id=db.workspace_id,
            app=app,
            publisher_id=publisher_id,
            person_id=caller.person_id,
            millicredits=millicredits,
            paid_until=earlier.paid_until if earlier else purse.now,
            renews_on=earlier.renews_on if earlier else purse.now.day,
        )
    )
    if (free_until := await trial_end(db, app)) and free_until > max(price.paid_until, purse.now):
        price.paid_until, price.renews_on, price.lapse_mailed = free_until, free_until.day, False
    return await _charge_if_due(db, caller, price)


async def stop_monthly_price(db: Transaction, app: str) -> None:
    """On uninstalling. The rest of the month is not refunded."""
    await lock_purse(db)
    await db.execute("UPDATE monthly_prices SET millicredits = 0 WHERE app = $1", app)


async def require_month_paid(db: Transaction, workspace: Tenant, app: str) -> None:
    """Before calling an app that has a monthly price. A month that is due is charged here, or the call is refused."""
    due = "SELECT true FROM monthly_prices WHERE app = $1 AND millicredits > 0 AND paid_until <= $2"
    if await db.fetchval(due, app, clock.now()):
        await lock_purse(db)
        if price := await db.get(MonthlyPrice, app):
            consenter = Caller.on_record(workspace, price.person_id, Channel.SCHEDULE)
            await _charge_if_due(db, consenter, price)


async def unpaid_apps(db: Transaction) -> list[str]:
    """The apps that are stopped, because a month fell due and could not be paid."""
    rows = await db.fetch(
        "SELECT app FROM monthly_prices WHERE millicredits > 0 AND paid_until <= $1 AND lapse_mailed", clock.now()
    )
    return [row["app"] for row in rows]


async def _charge_if_due(db: Transaction, caller: Caller, price: MonthlyPrice) -> int:
    now = clock.now()
    if not price.millicredits or price.paid_until > now:
        return 0
    call_id, tool = new_id(), price.app + MONTHLY_PRICE
    month = Price(price.millicredits, tool, price.app, price.publisher_id, await app_name(db, price.app))
    # It is the workspace's cost, so it counts against no member's budget.
    await hold_against(db, caller, call_id, month, [])
    charged = await settle(db, call_id)
    if now - price.paid_until > _ON_TIME:
        # From now, so that the days for which an app was stopped are not paid for.
        price.paid_until, price.renews_on = now, now.day
    price.paid_until, price.lapse_mailed = price.paid_until + relativedelta(months=1, day=price.renews_on), False
    result = dumps({"credits": to_credits(charged), "paid_until": price.paid_until})
    await write_entry(db, Entry(call_id, caller, tool, 0, b"{}", result, app=price.app, millicredits=charged))
    return charged
