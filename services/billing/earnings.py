"""What a publisher has earned, across every workspace that uses their apps."""

from dataclasses import dataclass
from datetime import date, timedelta
from uuid import UUID

from services.base import clock
from services.billing.amounts import PER_CREDIT
from services.billing.settings import billing_settings
from services.db.database import Database
from services.db.transaction import Row

CHART_DAYS = 30


@dataclass(frozen=True, slots=True)
class Earnings:
    # By app: charges, charged, earned, and of that what is pending, withheld, payable and in a payout.
    apps: list[Row]
    # The last days: day, app, earned.
    days: list[Row]
    payouts: list[Row]
    account: Row | None
    # Of the payouts: those that Stripe has not yet taken, and those that it has and that were not reversed.
    unsent_cents: int
    sent_cents: int

    def total(self, column: str) -> int:
        return sum(app[column] for app in self.apps)


def matured_before() -> date:
    """Earnings of days before this are past the delay that covers refunds."""
    return clock.now().date() - timedelta(days=billing_settings().payout_delay_days)


async def read_earnings(database: Database, publisher_id: UUID) -> Earnings:
    since = clock.now().date() - timedelta(days=CHART_DAYS - 1)
    async with database.transaction(snapshot=True) as db:
        [(unsent, sent)] = await db.fetch(
            """SELECT coalesce(sum(cents) FILTER (WHERE transfer_id IS NULL), 0)::bigint,
                      coalesce(sum(cents) FILTER (WHERE transfer_id IS NOT NULL AND reversed_at IS NULL), 0)::bigint
               FROM payouts WHERE publisher_id = $1""",
            publisher_id,
        )
        return Earnings(
            await db.fetch("SELECT * FROM earnings_by_app($1, $2)", publisher_id, matured_before()),
            await db.fetch("SELECT * FROM earnings_by_day($1, $2)", publisher_id, since),
            await db.fetch("SELECT * FROM payouts WHERE publisher_id = $1 ORDER BY id DESC LIMIT 100", publisher_id),
            await db.fetchrow("SELECT * FROM payout_accounts WHERE publisher_id = $1", publisher_id),
            unsent,
            sent,
        )


async def unpaid_cents(database: Database, publisher_id: UUID) -> int:
    """What has been earned and has not reached the publisher, including payouts that Stripe has not yet taken."""
    earnings = await read_earnings(database, publisher_id)
    return max(0, earnings.total("earned") - earnings.total("paid")) // PER_CREDIT + earnings.unsent_cents
