from services.tools.module import Module
from workspaces.ledger import checks, datasets, records, rollups
from workspaces.ledger.starting import set_up_ledger
from workspaces.ledger.tools.accounts import list_accounts, save_account
from workspaces.ledger.tools.entries import search_journal
from workspaces.ledger.tools.tax_types import list_tax_types, save_tax_type
from workspaces.ledger.tools.tracking import list_tracking_categories, save_tracking_category

MODULE = Module(
    title="Ledger",
    tools=[
        list_tax_types,
        save_tax_type,
        list_accounts,
        save_account,
        search_journal,
        list_tracking_categories,
        save_tracking_category,
    ],
    setup=set_up_ledger,
    checks=[checks.debits_equal_credits, checks.tax_return_equals_tax_accounts],
    record_types=[records.JOURNAL],
    datasets=[datasets.JOURNAL_LINES],
    tables=records.TABLES,
    rollups=rollups.ROLLUPS,
    exports=records.EXPORTS,
)
