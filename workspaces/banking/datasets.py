from dataclasses import replace

from services.base.messages import Message
from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import COUNT, Dataset, LeftOut, Measure, dataset_of, own_id
from workspaces.banking.records import BANK_TRANSACTION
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
    if_not_found=Message(
        "What was entered without a statement is among the bank transactions or the payments.",
        "Ask the dataset bank_transactions or payments.",
    ),
)

_MOVED = """(SELECT coalesce(sum(l.amount), 0) FROM journal_lines l JOIN accounts a ON a.id = l.account_id
             WHERE l.entry_id = r.id AND a.bank_currency IS NOT NULL)"""
_REVERSED = "(r.reverses_id IS NOT NULL OR EXISTS (SELECT FROM journal_entries WHERE reverses_id = r.id))"

BANK_TRANSACTIONS = dataset_of(
    BANK_TRANSACTION,
    about="A row for each card or bank payment or receipt with no bill or invoice, and each transfer, in the "
    "workspace's currency. In the measure amount, money in is positive. A transfer is neither in nor out.",
    fields=[
        own_id(BANK_TRANSACTION),
        # An entry's own amount has no sign, so a refund would add to what was spent.
        *(replace(each, summed=False) for each in BANK_TRANSACTION.fields),
        fields.money("money_in", "Money in", f"greatest({_MOVED}, 0)"),
        fields.money("money_out", "Money out", f"greatest(-{_MOVED}, 0)"),
        fields.money("net_amount", "In less out", _MOVED),
        fields.yes_no("reversed", "Reversed", _REVERSED),
    ],
    measures=[
        Measure("money_in", "Money in", "money_in"),
        Measure("money_out", "Money out", "money_out"),
        Measure("amount", "In less out", "net_amount"),
        COUNT,
    ],
    columns=("entry_id", "date", "memo", "amount", "money_in", "money_out", "reconciled"),
    searched=("memo", "amount", "net_amount", "date"),
    left_out=LeftOut("reversed", f"NOT {_REVERSED}", "Reversed transactions are left out.", from_rows=True),
    if_not_found=Message(
        "Paid bills and invoices are among the payments, and what is not yet booked is among the bank lines.",
        "Ask the dataset payments or bank_lines.",
    ),
)
