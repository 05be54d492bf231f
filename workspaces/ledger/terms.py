"""The ledger's vocabulary."""

from decimal import Decimal
from enum import StrEnum


class Side(StrEnum):
    SALES = "sales"
    PURCHASE = "purchase"

    @property
    def sign(self) -> int:
        """Times an amount owed on this side, the debit to its control account."""
        return 1 if self is Side.SALES else -1

    @property
    def control(self) -> "SystemAccount":
        return SystemAccount.RECEIVABLES if self is Side.SALES else SystemAccount.PAYABLES


class AccountType(StrEnum):
    ASSET = "asset"
    LIABILITY = "liability"
    EQUITY = "equity"
    INCOME = "income"
    EXPENSE = "expense"

    def shown(self, debit: Decimal) -> Decimal:
        """A balance as a report shows it: positive on the account's usual side."""
        return debit if self in (AccountType.ASSET, AccountType.EXPENSE) else -debit


# Their balances start again each financial year.
PROFIT_TYPES = (AccountType.INCOME, AccountType.EXPENSE)


class SystemAccount(StrEnum):
    """What the product itself posts to. Exactly one account has each use, whatever it is called."""

    BANK = "bank"
    RECEIVABLES = "receivables"
    PAYABLES = "payables"
    OUTPUT_TAX = "output_tax"
    INPUT_TAX = "input_tax"
    TAX_SETTLEMENT = "tax_settlement"
    STOCK = "stock"
    GOODS_NOT_BILLED = "goods_not_billed"
    DEPOSITS = "deposits"
    OPENING_BALANCES = "opening_balances"
    RETAINED_EARNINGS = "retained_earnings"
    SALES = "sales"
    EXCHANGE = "exchange"
    PURCHASES = "purchases"
    COST_OF_SALES = "cost_of_sales"
    STOCK_DIFFERENCES = "stock_differences"
    BAD_DEBTS = "bad_debts"
    BANK_FEES = "bank_fees"


# Each must equal the records behind it, so nothing is posted to one by name.
CONTROLLED = frozenset(
    {
        SystemAccount.RECEIVABLES,
        SystemAccount.PAYABLES,
        SystemAccount.OUTPUT_TAX,
        SystemAccount.INPUT_TAX,
        SystemAccount.STOCK,
        SystemAccount.DEPOSITS,
    }
)
# Together they hold what is owed to the tax office.
TAX_ACCOUNTS = (SystemAccount.OUTPUT_TAX, SystemAccount.INPUT_TAX, SystemAccount.TAX_SETTLEMENT)


class TaxCategory(StrEnum):
    DOMESTIC = "domestic"
    ZERO_RATED = "zero_rated"
    EXEMPT = "exempt"
    REVERSE_CHARGE = "reverse_charge"
    INTRA_EU = "intra_eu"
    EXPORT = "export"
    OUT_OF_SCOPE = "out_of_scope"


# In the UK, a reverse_charge type whose code begins so is for supplies within the country.
DOMESTIC_REVERSE_CHARGE = "domestic_reverse_charge"

# The seller charges nothing, and the buyer declares the tax both as owed and as reclaimed.
SELF_ASSESSED = frozenset({TaxCategory.REVERSE_CHARGE, TaxCategory.INTRA_EU})


class Source(StrEnum):
    """The sources of entries that have no document behind them."""

    MANUAL = "manual_journal"
    OPENING = "opening_balances"
    BANK = "bank_transaction"
    TRANSFER = "transfer"
    # Keeps a foreign bank account at its average cost on one day. A correction makes up for many earlier days at once.
    AVERAGE_COST = "average_cost"
    COST_CORRECTION = "cost_correction"
    # It takes back input tax that could not be reclaimed. Its source_id is the entry that reclaimed it.
    TAX_CORRECTION = "tax_correction"
