from datetime import UTC, datetime, timedelta

from services.base import clock
from services.billing.monthly import require_month_paid, set_monthly_price
from tests.support.credits import PUBLISHER, grant


async def test_a_month_keeps_its_day_unless_the_app_was_stopped(business, monkeypatch):
    await grant(business, 100)
    caller, now = await business.owner.caller(), datetime(2040, 1, 31, 23, 58, tzinfo=UTC)
    monkeypatch.setattr(clock, "now", lambda: now)
    async with business.transaction() as db:
        await set_monthly_price(db, caller, "lookup", PUBLISHER, 1000)
    days = []
    for late in [timedelta(minutes=4)] * 3 + [timedelta(days=10)] * 2:
        [(paid_until,)] = await business.sql("SELECT paid_until FROM monthly_prices")
        days.append(f"{paid_until:%m-%d}")
        now = paid_until + late
        async with business.transaction() as db:
            await require_month_paid(db, business.workspace, "lookup")
    assert days == ["02-29", "03-31", "04-30", "05-31", "07-10"]
