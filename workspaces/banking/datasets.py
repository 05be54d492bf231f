from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import COUNT, Dataset, Measure
from workspaces.ledger.datasets import account_fields

BANK_LINES = Dataset(
    name="bank_lines",
    about="A row for each line of a bank statement, in its account's currency. Money in is positive.",
    read=Permission.BANK_READ,
    table="statement_lines",
    optional_joins={"a": "JOIN accounts a ON a.id = r.account_id"},
    fields=[
        fields.reference("line_id", "Statement line", "statement_line", "r.id"),
        fields.date("date", "Date"),
        *account_fields("r.account_id"),
        fields.text("description", "Description"),
        fields.text("counterparty", "Paid to or by"),
        fields.text("reference", "Reference"),
        fields.text("currency", "Currency", "a.bank_currency"),
        fields.money("amount", "Amount", currency="currency"),
        fields.money("money_in", "Money in", "greatest(r.amount, 0)", currency="currency"),
        fields.money("money_out", "Money out", "greatest(-r.amount, 0)", currency="currency"),
        fields.yes_no("reconciled", "Reconciled"),
    ],
    measures=[
        Measure("amount", "Amount", "amount"),
        Measure("money_in", "Money in", "money_in"),
        Measure("money_out", "Money out", "money_out"),
        COUNT,
    ],
    date="date",
    columns=("line_id", "date", "account", "description", "counterparty", "currency", "amount", "reconciled"),
    searched=("description", "counterparty", "reference", "amount", "date"),
)
