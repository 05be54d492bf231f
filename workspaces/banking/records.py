from services.identity.permissions import Permission
from services.records.listings import Listing
from services.records.tables import NO_USE, Role, TableRule, Use, json_values
from services.records.types import RecordType
from workspaces.ledger.records import ENTRY_FIELDS, FROM_THE_BANK

BANK_TRANSACTION = RecordType(
    name="bank_transaction",
    noun="bank transaction",
    plural="bank transactions",
    order=85,
    table="journal_entries",
    where=FROM_THE_BANK,
    label="r.memo",
    in_books="true",
    fields=ENTRY_FIELDS,
    read=Permission.BANK_READ,
    write=Permission.BANK_RECONCILE,
    id_argument="entry_id",
    create_tools=("recordBankTransaction", "transferMoney"),
    page="/ledger/entries/{}",
    icon="landmark",
)

TABLES = [
    TableRule(
        "statement_lines",
        Role.RECORD,
        "statement line",
        named_by=("description",),
        hidden=("pattern", "bank_id"),
        use=Use("a line of a bank statement"),
    ),
    TableRule("closing_balances", Role.RECORD, "closing balance", use=NO_USE),
    TableRule(
        "bank_rules",
        Role.RECORD,
        "bank rule",
        named_by=("name",),
        use=Use("a bank rule", "NOT t.removed"),
        mentions={
            "account": json_values("parts", "$[*].account_id"),
            "tax_type": json_values("parts", "$[*].tax_type"),
        },
    ),
]
EXPORTS = [
    Listing("bank-accounts", "listBankAccounts"),
    Listing("bank-lines", "examineBankAccount", along=("account", "currency")),
]
