"""Every amount here is in thousandths of a credit, unless it is named in cents."""

from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

from sqlalchemy import Boolean, CheckConstraint, Column, Computed, Index
from sqlmodel import Field

from services.db.tables import (
    BIG,
    NUMERIC,
    TEXTS,
    Exact,
    InWorkspace,
    Record,
    across_workspaces,
    column,
    indexed,
    refers,
    timestamp,
)


class CreditAccount(InWorkspace, table=True):
    """One for each workspace. Whatever moves or holds credits locks it first."""

    __tablename__ = "credit_accounts"
    __table_args__ = (CheckConstraint("debt >= 0", "debt"),)

    # What remains of every lot, less the debt.
    balance: int = column(BIG, default=0)
    debt: int = column(BIG, default=0)
    entries: int = column(BIG, default=0)
    # Mail goes out when the balance falls to this. None means a tenth of what there was after credits last came in.
    low_balance: int | None = column(BIG, default=None)
    topped_up_to: int = column(BIG, default=0)
    low_balance_mailed: bool = False


class CreditLot(Record, table=True):
    """Credits that came in together, and what is left of them."""

    __tablename__ = "credit_lots"
    __table_args__ = (
        CheckConstraint("remaining >= 0", "remaining"),
        indexed("reference", unique=True),
        # An index that named `remaining` itself would have to be rewritten by every charge.
        Column("has_some", Boolean, Computed("remaining > 0", persisted=True)),
        indexed("expires_at", where="has_some"),
    )
    __mapper_args__ = {"exclude_properties": ["has_some"]}  # noqa: RUF012

    source: str
    # What it was issued for, which can happen only once.
    reference: str
    description: str
    millicredits: int = column(BIG)
    remaining: int = column(BIG)
    # Taken back for a refund or a dispute.
    withdrawn: int = column(BIG, default=0)
    expires_at: datetime | None = timestamp(default=None)


class CreditEntry(InWorkspace, table=True):
    """The ledger. Each row leaves one account and enters another, so it balances by its very shape."""

    __tablename__ = "credit_entries"
    __table_args__ = (
        CheckConstraint("millicredits > 0", "positive"),
        indexed("day", "number"),
        indexed("day", where="charge_id IS NULL", name="credit_entries_not_charges_idx"),
    )

    number: int = column(BIG, primary_key=True)
    at: datetime = timestamp()
    day: date
    debit: str
    credit: str
    millicredits: int = column(BIG)
    lot_id: UUID | None
    charge_id: UUID | None
    balance_after: int = column(BIG)


class CreditHold(InWorkspace, table=True):
    """Credits set aside for a call under way. The row goes when the call ends."""

    __tablename__ = "credit_holds"

    id: UUID = Field(primary_key=True)
    at: datetime = timestamp()
    expires_at: datetime = timestamp()
    millicredits: int = column(BIG)
    person_id: UUID
    channel: str
    connection_id: UUID | None
    tool: str
    app: str | None
    publisher_id: UUID | None
    # The subjects of the budgets that it counts against.
    subjects: list[str] = column(TEXTS)


class CreditCharge(InWorkspace, table=True):
    """Its id is that of the audit entry that commits with it."""

    __tablename__ = "credit_charges"
    # The second lists an app's charges for its developer.
    __table_args__ = (indexed("tool", "day", "id"), across_workspaces("app", "id", where="app IS NOT NULL"))

    id: UUID = Field(primary_key=True)
    at: datetime = timestamp()
    day: date
    millicredits: int = column(BIG)
    earned: int = column(BIG)
    person_id: UUID
    connection_id: UUID | None
    tool: str
    app: str | None
    # Of a meter's units, if this is for usage.
    quantity: Decimal | None = column(NUMERIC, default=None)


class CreditRefund(InWorkspace, table=True):
    """What a developer gave back of a charge. Its audit entry and its ledger entries carry its id."""

    __tablename__ = "credit_refunds"
    __table_args__ = (
        CheckConstraint("millicredits > 0", "positive"),
        refers("charge_id", "credit_charges"),
        indexed("charge_id", "key_hash", unique=True),
        indexed("day"),
    )

    id: UUID = Field(primary_key=True)
    at: datetime = timestamp()
    day: date
    charge_id: UUID
    key_hash: bytes
    millicredits: int = column(BIG)
    # The developer's share that it took back.
    earned: int = column(BIG)
    reason: str


class Spend(InWorkspace, table=True):
    """A day's charges for one subject, kept as they commit, so that a budget check reads a month of rows at most."""

    __tablename__ = "credit_spend"
    __table_args__ = (indexed("day"),)

    subject: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    charges: int = column(BIG)
    millicredits: int = column(BIG)


class Budget(InWorkspace, table=True):
    __tablename__ = "budgets"
    __table_args__ = (CheckConstraint("millicredits >= 0", "amount"),)

    subject: str = Field(primary_key=True)
    period: str = Field(primary_key=True)
    millicredits: int = column(BIG)
    # The highest percentage that has been mailed about, and the start of the period in which it was.
    mailed_percent: int = 0
    mailed_for: date | None = None


class SpendKey(Record, table=True):
    __tablename__ = "spend_keys"
    __table_args__ = (indexed("hash", unique=True),)

    person_id: UUID
    name: str
    hash: bytes
    # Enough of the key's end to tell it from another.
    hint: str
    revoked_at: datetime | None = timestamp(default=None)


class MonthlyPrice(InWorkspace, table=True):
    """An app's monthly price, as the workspace consented to it."""

    __tablename__ = "monthly_prices"

    app: str = Field(primary_key=True)
    publisher_id: UUID
    person_id: UUID
    # 0 once stopped. The row stays, so that a month that is paid for is not charged again.
    millicredits: int = column(BIG)
    paid_until: datetime = timestamp()
    # The day of the month, in UTC, on which it began. A shorter month renews on its last day.
    renews_on: int
    lapse_mailed: bool = False


class UsageCap(InWorkspace, table=True):
    """Like the three tables after it, it is filed under the app's slug, so that reinstalling resets nothing."""

    __tablename__ = "usage_caps"
    __table_args__ = (CheckConstraint("millicredits >= 0", "amount"),)

    app: str = Field(primary_key=True)
    millicredits: int = column(BIG)
    # The last stage that was mailed about, and the period in which it was.
    mailed_stage: int
    mailed_for: str


class UsageReport(InWorkspace, table=True):
    """Its id is that of its audit entry, and of its charge unless it was free."""

    __tablename__ = "usage_reports"

    app: str = Field(primary_key=True)
    # A key is the app's own text, which could name a person.
    key_hash: bytes = Field(primary_key=True)
    id: UUID
    month: date
    meter: str
    free: bool
    quantity: Exact
    millicredits: int = column(BIG)
    # The cap as it was then, and how much of it was gone with this report. `tradehall check` verifies both.
    cap: int = column(BIG)
    used_after: int = column(BIG)


class MeterMonth(InWorkspace, table=True):
    """A month's reports for one meter, kept as they commit. `millicredits` is their price, even if they were free."""

    __tablename__ = "meter_months"

    month: date = Field(primary_key=True)
    app: str = Field(primary_key=True)
    meter: str = Field(primary_key=True)
    free: bool = Field(primary_key=True)
    label: str
    quantity: Exact
    millicredits: int = column(BIG)


class AppTrial(InWorkspace, table=True):
    __tablename__ = "app_trials"
    __table_args__ = (across_workspaces("remind_at", where="remind_at IS NOT NULL"),)

    app: str = Field(primary_key=True)
    ends_at: datetime = timestamp()
    # None once the reminder has gone.
    remind_at: datetime | None = timestamp(default=None)


class Earning(InWorkspace, table=True):
    """What a publisher earned from one workspace in one UTC day."""

    __tablename__ = "earnings"
    # A publisher's earnings are read across workspaces.
    __table_args__ = (Index(None, "publisher_id", "day"),)

    publisher_id: UUID = Field(primary_key=True)
    app: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    charges: int = column(BIG)
    charged: int = column(BIG)
    millicredits: int = column(BIG)
    paid_out: int = column(BIG, default=0)


class Subscription(InWorkspace, table=True):
    """The workspace's plan, as Stripe last reported it."""

    __tablename__ = "subscriptions"

    plan: str
    # The plan that it changes to when it next renews.
    next_plan: str | None = None
    stripe_customer_id: str | None = Field(default=None, unique=True)
    status: str | None = None
    renews_at: datetime | None = timestamp(default=None)
    ends_at: datetime | None = timestamp(default=None)
    # Set while a payment is overdue. After it the free plan's limits apply.
    grace_until: datetime | None = timestamp(default=None)
    # Readings of Stripe are numbered as they begin, so that a slow one never overwrites a later one.
    readings_begun: int = 0
    reading_applied: int = 0
    read_at: datetime | None = timestamp(default=None)
    # Stripe is read more often while a checkout may be under way.
    checkout_at: datetime | None = timestamp(default=None)


class Usage(InWorkspace, table=True):
    """A day's calls for one person, connection, app or tool. Each call is counted once in each dimension."""

    __tablename__ = "usage_days"

    dimension: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    # Empty for a call that had no connection, or no app.
    key: str = Field(primary_key=True)
    calls: int = column(BIG)
    refused: int = column(BIG)
    millicredits: int = column(BIG)
