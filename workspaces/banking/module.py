from services.tools.module import Module, TextSearch
from workspaces.banking import checks, datasets, records
from workspaces.banking.erasure import erase_lines_and_rules, erase_naming_lines, erase_naming_rules
from workspaces.banking.tools.accounts import examine_bank_account, find_matches, list_bank_accounts
from workspaces.banking.tools.cost_correction import correct_foreign_account
from workspaces.banking.tools.main_account import set_main_bank_account
from workspaces.banking.tools.reconciling import reconcile_lines, unreconcile_lines
from workspaces.banking.tools.rules import list_bank_rules, remove_bank_rule, save_bank_rule
from workspaces.banking.tools.statements import add_statement_lines, remove_statement_lines, withdraw_statement
from workspaces.banking.tools.transactions import record_bank_transaction, transfer_money

MODULE = Module(
    title="Bank",
    tools=[
        list_bank_accounts,
        set_main_bank_account,
        examine_bank_account,
        find_matches,
        add_statement_lines,
        remove_statement_lines,
        withdraw_statement,
        reconcile_lines,
        unreconcile_lines,
        list_bank_rules,
        save_bank_rule,
        remove_bank_rule,
        record_bank_transaction,
        transfer_money,
        correct_foreign_account,
    ],
    checks=[
        checks.reconciled_lines_equal_their_entries,
        checks.movements_follow_from_the_journal,
        checks.empty_foreign_accounts_are_worth_nothing,
    ],
    erase_contact=erase_lines_and_rules,
    text_searches=[TextSearch("statement_lines", erase_naming_lines), TextSearch("bank_rules", erase_naming_rules)],
    record_types=[records.BANK_TRANSACTION],
    datasets=[datasets.BANK_LINES, datasets.BANK_TRANSACTIONS],
    tables=records.TABLES,
    exports=records.EXPORTS,
)
