"""Charges, the ledger, usage, earnings and the trail are kept apart, and must agree."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.billing.metering import COLUMNS, Dimension


@dataclass(frozen=True, slots=True)
class Agreement:
    """Two queries that give keys and amounts. A key that one of them lacks counts as 0."""

    # With places for the key and the two amounts.
    breach: str
    one: str
    other: str


def _net(account: str) -> str:
    return f"millicredits * ((credit = '{account}')::int - (debit = '{account}')::int)"


_BALANCE = f"{_net('lot')} + {_net('debt')}"
_COUNTED = "audit_entries e WHERE NOT EXISTS (SELECT FROM audit_backlog b WHERE b.id = e.id)"


def _usage(dimension: Dimension, measure: str, in_trail: str) -> Agreement:
    # Tools that do not exist are counted together, so tools are compared only in total.
    key, column = ("''", "''") if dimension is Dimension.TOOL else ("key", f"coalesce({COLUMNS[dimension]}::text, '')")
    return Agreement(
        f"usage by {dimension} has {{1}} {measure} for '{{0}}', but the trail has {{2}}.",
        f"SELECT {key}::text, sum({measure}) FROM usage_days WHERE dimension = '{dimension}' GROUP BY 1",
        f"SELECT {column}::text, {in_trail} FROM {_COUNTED} GROUP BY 1",
    )


def _meter(column: str, unit: str) -> Agreement:
    key = "app || ' ' || meter || to_char(month, ' YYYY-MM') || CASE WHEN free THEN ' (free)' ELSE '' END"
    return Agreement(
        f"the meter {{0}} counts {{1}} {unit}, but its reports come to {{2}}.",
        f"SELECT {key}, {column} FROM meter_months",
        f"SELECT {key}, sum({column}) FROM usage_reports GROUP BY 1",
    )


_AGREEMENTS = [
    Agreement(
        "the account's {0} is {1}, but the ledger gives {2}.",
        "SELECT unnest(ARRAY['balance', 'debt', 'count']), unnest(ARRAY[balance, debt, entries]) FROM credit_accounts",
        f"""SELECT unnest(ARRAY['balance', 'debt', 'count']),
                   unnest(ARRAY[sum({_BALANCE}), -sum({_net("debt")}), count(*)]) FROM credit_entries""",
    ),
    Agreement(
        "ledger entry {0} carries a balance of {1}, but the entries up to it give {2}.",
        "SELECT number, balance_after FROM credit_entries",
        f"SELECT number, sum({_BALANCE}) OVER (ORDER BY number) FROM credit_entries",
    ),
    Agreement(
        "lot {0} has {1} millicredits left, but the ledger gives {2}.",
        "SELECT id, remaining FROM credit_lots",
        f"SELECT lot_id, sum({_net('lot')}) FROM credit_entries WHERE lot_id IS NOT NULL GROUP BY 1",
    ),
    Agreement(
        "call {0} was charged {1} millicredits, but the ledger has {2}.",
        "SELECT id, millicredits FROM credit_charges",
        "SELECT charge_id, sum(millicredits) FROM credit_entries WHERE credit = 'revenue' GROUP BY 1",
    ),
    Agreement(
        "call {0} was charged {1} millicredits, but the trail has {2}.",
        "SELECT id, millicredits FROM credit_charges",
        "SELECT id, millicredits FROM audit_entries WHERE millicredits <> 0",
    ),
    Agreement(
        "call {0} earned its developer {1} millicredits, but the ledger has {2}.",
        "SELECT id, earned FROM credit_charges",
        "SELECT charge_id, sum(millicredits) FROM credit_entries WHERE credit = 'developers' GROUP BY 1",
    ),
    Agreement(
        "the app {0} has earnings of {1} millicredits, but its charges earned {2}.",
        "SELECT app, sum(millicredits) FROM earnings GROUP BY 1",
        """SELECT app, sum(earned) FROM (SELECT app, earned FROM credit_charges UNION ALL
           SELECT c.app, -r.earned FROM credit_refunds r JOIN credit_charges c ON c.id = r.charge_id) e GROUP BY 1""",
    ),
    Agreement(
        "refund {0} gave back {1} millicredits, but the ledger has {2}.",
        "SELECT id, millicredits FROM credit_refunds",
        "SELECT charge_id, sum(millicredits) FROM credit_entries WHERE debit = 'refunded' GROUP BY 1",
    ),
    Agreement(
        "refund {0} took {1} millicredits back from its developer, but the ledger has {2}.",
        "SELECT id, earned FROM credit_refunds",
        "SELECT charge_id, sum(millicredits) FROM credit_entries WHERE credit = 'refunded' GROUP BY 1",
    ),
    Agreement(
        "call {0} was refunded {1} millicredits, but was charged only {2}.",
        "SELECT charge_id, sum(millicredits) FROM credit_refunds GROUP BY 1",
        """SELECT c.id, least(c.millicredits, sum(r.millicredits))
           FROM credit_refunds r JOIN credit_charges c ON c.id = r.charge_id GROUP BY c.id, c.millicredits""",
    ),
    Agreement(
        "budgets count {1} millicredits for {0}, but the charges come to {2}.",
        """SELECT subject || ' on ' || day, millicredits FROM credit_spend
           WHERE split_part(subject, ':', 1) IN ('workspace', 'app', 'tool', 'connection')""",
        """SELECT subject || ' on ' || day, sum(millicredits) FROM credit_charges,
           unnest(ARRAY['workspace:', 'app:' || app, 'tool:' || tool, 'connection:' || connection_id]) subject
           WHERE subject IS NOT NULL GROUP BY 1""",
    ),
    Agreement(
        "the payment {0} was for {1} millicredits, but {2} were issued.",
        "SELECT reference, millicredits FROM credit_receipts WHERE status = 'paid'",
        "SELECT reference, l.millicredits FROM credit_lots l JOIN credit_receipts USING (reference)",
    ),
    Agreement(
        "usage report {0} is for {1} millicredits, but {2} were charged.",
        "SELECT id, millicredits FROM usage_reports WHERE NOT free",
        "SELECT id, millicredits FROM credit_charges WHERE quantity IS NOT NULL",
    ),
    Agreement(
        "usage report {0} was allowed with {1} millicredits used, but the reports up to it come to {2}.",
        "SELECT id, least(used_after, cap) FROM usage_reports",
        "SELECT id, sum(millicredits) OVER (PARTITION BY app, month, free ORDER BY used_after) FROM usage_reports",
    ),
    _meter("millicredits", "millicredits"),
    _meter("quantity", "units"),
    *(_usage(dimension, "calls", "count(*)") for dimension in Dimension),
    *(_usage(dimension, "millicredits", "sum(millicredits)") for dimension in Dimension),
]


async def credits_agree(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    for agreement in _AGREEMENTS:
        differences = await db.fetch(
            f"""SELECT key, coalesce(a.amount, 0), coalesce(b.amount, 0)
                FROM ({agreement.one}) a (key, amount) FULL JOIN ({agreement.other}) b (key, amount) USING (key)
                WHERE coalesce(a.amount, 0) <> coalesce(b.amount, 0) LIMIT 20"""
        )
        for difference in differences:
            yield agreement.breach.format(*difference)
