"""The journal's lines, and the fields that any row has if it names an account or carries tracking."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import COUNT, Dataset, Measure
from services.records.fields import RecordField
from workspaces.ledger.terms import PROFIT_TYPES, AccountType
from workspaces.ledger.tracking import UNASSIGNED, load_categories

_IS_PROFIT = f"a.type IN ({', '.join(repr(each.value) for each in PROFIT_TYPES)})"


def account_fields(account_id: str) -> list[RecordField]:
    return [
        fields.name_of("account", "Account code", "accounts", account_id, "code"),
        fields.name_of("account_name", "Account", "accounts", account_id),
    ]


def tracking_fields(column: str) -> Callable[[Transaction], Awaitable[list[RecordField]]]:
    """For a dataset's `workspace_fields`: `tracking.Department`, and so on for each category."""

    async def read(db: Transaction) -> list[RecordField]:
        made = []
        # Archived ones first, so that a category in use has the key if two share a name.
        for each in sorted((await load_categories(db)).by_id.values(), key=lambda each: not each.archived):
            name = f"(SELECT name FROM tracking_options WHERE id = ({column} ->> '{each.id}')::uuid)"
            options = [*(option.name for option in each.options.values()), UNASSIGNED]
            choice = fields.choice(f"tracking.{each.name}", each.name, options, f"coalesce({name}, '{UNASSIGNED}')")
            made.append(replace(choice, follows=column))
        return made

    return read


JOURNAL_LINES = Dataset(
    name="journal_lines",
    about="A row for each debit and credit in the books, in the workspace's currency. In amount a debit is positive. "
    "income, expenses and profit are as in the profit and loss.",
    read=Permission.LEDGER_READ,
    table="journal_lines",
    optional_joins={
        "e": "JOIN journal_entries e ON e.id = r.entry_id",
        "a": "JOIN accounts a ON a.id = r.account_id",
    },
    row_key="r.entry_id, r.position",
    fields=[
        fields.date("date", "Date"),
        fields.reference("entry_id", "Journal entry", "journal"),
        fields.text("memo", "Description", "e.memo"),
        fields.code("source", "Source", "e.source"),
        *account_fields("r.account_id"),
        fields.choice("account_type", "Type of account", AccountType, "a.type"),
        fields.money("amount", "Amount"),
        fields.money("debit", "Debit", "greatest(r.amount, 0)"),
        fields.money("credit", "Credit", "greatest(-r.amount, 0)"),
        fields.money("income", "Income", "CASE a.type WHEN 'income' THEN -r.amount ELSE 0 END"),
        fields.money("expenses", "Expenses", "CASE a.type WHEN 'expense' THEN r.amount ELSE 0 END"),
        fields.money("profit", "Profit", f"CASE WHEN {_IS_PROFIT} THEN -r.amount ELSE 0 END"),
    ],
    workspace_fields=tracking_fields("r.tracking"),
    measures=[
        *(Measure(key, key.capitalize(), key) for key in ("income", "expenses", "profit", "amount", "debit", "credit")),
        COUNT,
    ],
    date="date",
    columns=("date", "memo", "account", "account_name", "debit", "credit"),
    searched=("memo", "account_name", "amount"),
)
