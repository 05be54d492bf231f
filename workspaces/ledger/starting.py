"""The accounts and tax types that a new workspace starts with."""

from decimal import Decimal
from itertools import count
from uuid import UUID

from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.ledger.chart import load_chart
from workspaces.ledger.models import Account, LedgerSettings, TaxType
from workspaces.ledger.terms import DOMESTIC_REVERSE_CHARGE, SystemAccount, TaxCategory
from workspaces.ledger.terms import AccountType as T

# Where a country has a customary chart, its numbers are used: SKR 04, the French PCG and the Spanish PGC.
_CHART_COLUMNS = {"DE": 1, "FR": 2, "ES": 3}
_CHART: list[tuple[tuple[str, str, str, str], str, T, SystemAccount | None]] = [
    (("0100", "0690", "218", "216"), "Equipment", T.ASSET, None),
    (("1000", "1800", "512", "572"), "Bank", T.ASSET, SystemAccount.BANK),
    (("1100", "1200", "411", "430"), "Accounts receivable", T.ASSET, SystemAccount.RECEIVABLES),
    (("1200", "1140", "370", "300"), "Stock", T.ASSET, SystemAccount.STOCK),
    (("1300", "1400", "44566", "472"), "Input tax", T.ASSET, SystemAccount.INPUT_TAX),
    (("1400", "1900", "486", "480"), "Prepayments", T.ASSET, None),
    (("2000", "3300", "401", "400"), "Accounts payable", T.LIABILITY, SystemAccount.PAYABLES),
    (("2100", "3800", "44571", "477"), "Output tax", T.LIABILITY, SystemAccount.OUTPUT_TAX),
    (("2110", "3820", "44551", "4750"), "Tax paid and refunded", T.LIABILITY, SystemAccount.TAX_SETTLEMENT),
    (("2200", "3500", "408", "4009"), "Goods received, not billed", T.LIABILITY, SystemAccount.GOODS_NOT_BILLED),
    (("2250", "3272", "4191", "438"), "Customer deposits", T.LIABILITY, SystemAccount.DEPOSITS),
    (("2500", "3150", "164", "170"), "Loans", T.LIABILITY, None),
    (("3000", "2900", "101", "100"), "Capital", T.EQUITY, None),
    (("3100", "2970", "110", "120"), "Retained earnings", T.EQUITY, SystemAccount.RETAINED_EARNINGS),
    (("3900", "9000", "890", "555"), "Opening balances", T.EQUITY, SystemAccount.OPENING_BALANCES),
    (("4000", "4000", "707", "700"), "Sales", T.INCOME, SystemAccount.SALES),
    (("4100", "4830", "758", "759"), "Other income", T.INCOME, None),
    (("4900", "4840", "766", "768"), "Exchange gains and losses", T.INCOME, SystemAccount.EXCHANGE),
    (("5000", "5880", "6037", "610"), "Cost of goods sold", T.EXPENSE, SystemAccount.COST_OF_SALES),
    (("5100", "5200", "607", "600"), "Purchases", T.EXPENSE, SystemAccount.PURCHASES),
    (("5200", "5881", "658", "659"), "Stock differences", T.EXPENSE, SystemAccount.STOCK_DIFFERENCES),
    (("6000", "6000", "641", "640"), "Wages and salaries", T.EXPENSE, None),
    (("6100", "6310", "613", "621"), "Rent", T.EXPENSE, None),
    (("6200", "6600", "623", "627"), "Advertising", T.EXPENSE, None),
    (("6300", "6650", "625", "629"), "Travel", T.EXPENSE, None),
    (("6400", "6815", "606", "628"), "Office and utilities", T.EXPENSE, None),
    (("6500", "6825", "622", "623"), "Professional fees", T.EXPENSE, None),
    (("6600", "6855", "627", "626"), "Bank fees", T.EXPENSE, SystemAccount.BANK_FEES),
    (("6700", "6930", "654", "650"), "Bad debts", T.EXPENSE, SystemAccount.BAD_DEBTS),
    (("6800", "6220", "681", "681"), "Depreciation", T.EXPENSE, None),
]
STARTER_NAMES = frozenset(name for _, name, _, _ in _CHART)

# The standard rate, then the reduced ones.
_RATES = {
    "AT": "20 13 10",
    "AU": "10",
    "BE": "21 12 6",
    "BH": "10",
    "CH": "8.1 3.8 2.6",
    "DE": "19 7",
    "DK": "25",
    "ES": "21 10 4",
    "FR": "20 10 5.5 2.1",
    "GB": "20 5",
    "IE": "23 13.5 9 4.8",
    "IT": "22 10 5 4",
    "JP": "10 8",
    "NL": "21 9",
    "NZ": "15",
    "PL": "23 8 5",
    "PT": "23 13 6",
    "SE": "25 12 6",
    "SG": "9",
}
_EU = frozenset("AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK".split())  # noqa: SIM905


async def set_up_ledger(db: Transaction, workspace: Tenant) -> None:
    column = _CHART_COLUMNS.get(workspace.country, 0)
    accounts = [
        Account(
            workspace_id=workspace.id,
            code=codes[column],
            name=name,
            type=kind,
            use=use,
            bank_currency=workspace.currency if use is SystemAccount.BANK else None,
        )
        for codes, name, kind, use in _CHART
    ]
    tax_types = [
        TaxType(workspace_id=workspace.id, code=code, name=name, category=category, rate=Decimal(rate))
        for code, name, category, rate in _tax_types(workspace.country)
    ]
    await db.add(LedgerSettings(workspace_id=workspace.id), *accounts, *tax_types)


async def system_account(db: Transaction, workspace: Tenant, use: SystemAccount) -> UUID:
    """A chart that is older than this use gets its account now, beside any that has the usual code or name."""
    found: UUID | None = await db.fetchval("SELECT id FROM accounts WHERE use = $1", use)
    if found:
        return found
    await db.lock(f"account for {use} in {workspace.id}")
    accounts = (await load_chart(db)).accounts
    if made := next((each for each in accounts if each.use == use), None):
        return made.id
    codes, name, kind, _ = next(row for row in _CHART if row[3] is use)
    taken = {text.casefold() for each in accounts for text in (each.code, each.name)}
    code = next(str(n) for n in count(int(codes[_CHART_COLUMNS.get(workspace.country, 0)])) if str(n) not in taken)
    name = f"{name} ({code})" if name.casefold() in taken else name
    await db.add(account := Account(workspace_id=workspace.id, code=code, name=name, type=kind, use=use))
    return account.id


def _tax_types(country: str) -> list[tuple[str, str, TaxCategory, str]]:
    types = []
    if country in _RATES:
        standard, *reduced = _RATES[country].split()
        types.append(("standard", "Standard rate", TaxCategory.DOMESTIC, standard))
        for place, rate in enumerate(reduced, 1):
            types.append(("reduced" if place == 1 else f"reduced_{place}", "Reduced rate", TaxCategory.DOMESTIC, rate))
        types.append(("reverse_charge", "Reverse charge", TaxCategory.REVERSE_CHARGE, standard))
        if country == "GB":
            types.append((DOMESTIC_REVERSE_CHARGE, "Domestic reverse charge", TaxCategory.REVERSE_CHARGE, standard))
        if country in _EU:
            types.append(("intra_eu", "Goods within the EU", TaxCategory.INTRA_EU, standard))
    return [
        *types,
        ("zero_rated", "Zero-rated", TaxCategory.ZERO_RATED, "0"),
        ("exempt", "Exempt", TaxCategory.EXEMPT, "0"),
        ("export", "Export", TaxCategory.EXPORT, "0"),
        ("out_of_scope", "Outside the scope of tax", TaxCategory.OUT_OF_SCOPE, "0"),
    ]
