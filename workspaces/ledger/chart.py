"""Finding the account that a caller names."""

from typing import NamedTuple
from uuid import UUID

from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from workspaces.ledger.terms import CONTROLLED, SystemAccount

# These are always costs of sales.
DIRECT_COSTS = (SystemAccount.COST_OF_SALES, SystemAccount.PURCHASES, SystemAccount.STOCK_DIFFERENCES)


class ChartAccount(NamedTuple):
    """An account to read. Plain rows cost a tenth of what the ORM's do."""

    id: UUID
    code: str
    name: str
    type: str
    use: str | None
    bank_currency: str | None
    archived: bool
    cost_of_sales: bool

    @property
    def is_cost_of_sales(self) -> bool:
        return self.cost_of_sales or self.use in DIRECT_COSTS


class Chart:
    def __init__(self, accounts: list[ChartAccount]) -> None:
        self.accounts = accounts
        self.by_id = {account.id: account for account in accounts}

    def used_for(self, use: SystemAccount) -> ChartAccount:
        return next(account for account in self.accounts if account.use == use)

    @property
    def banks(self) -> list[ChartAccount]:
        return [account for account in self.accounts if account.bank_currency and not account.archived]

    def named(self, text: str, field: str, *, or_archived: bool = False) -> ChartAccount:
        """By code, by name in any letter case, or by id."""
        wanted = text.casefold()
        usable = [account for account in self.accounts if or_archived or not account.archived]
        for attribute in ("code", "name", "id"):
            found = [a for a in usable if str(getattr(a, attribute)).casefold() == wanted]
            if len(found) == 1:
                return found[0]
        if gone := next((a for a in self.accounts if wanted in (a.code.casefold(), str(a.id))), None):
            raise InvalidInput.at(field, f"{gone.code} {gone.name} is archived. Restore it, or choose another account.")
        raise InvalidInput.at(field, f"No one account has the code or name {text!r}.", next_step="See listAccounts.")

    def for_line(self, text: str, field: str) -> ChartAccount:
        account = self.named(text, field)
        if account.bank_currency:
            raise InvalidInput.at(field, f"{account.name} is a bank account, which only money moving can change.")
        if account.use in CONTROLLED:
            settlement = self.used_for(SystemAccount.TAX_SETTLEMENT)
            instead = {
                SystemAccount.RECEIVABLES: "It follows invoices and their payments.",
                SystemAccount.PAYABLES: "It follows bills and their payments.",
                SystemAccount.STOCK: "It follows what is received, dispatched and counted.",
                SystemAccount.DEPOSITS: "It follows the deposits on sales orders, which their invoices deduct.",
            }.get(SystemAccount(account.use), f"It follows tax types. For tax paid or owed use {settlement.code}.")
            raise InvalidInput.at(field, f"Nothing is posted straight to {account.name}. {instead}")
        return account

    def bank(self, text: str | None, field: str) -> ChartAccount:
        account = self.named(text, field) if text else self.used_for(SystemAccount.BANK)
        if account.bank_currency is None:
            banks = ", ".join(f"{a.code} ({a.name})" for a in self.banks)
            raise InvalidInput.at(field, f"{account.name} is not a bank account. Choose from: {banks}.")
        return account


async def load_chart(db: Transaction) -> Chart:
    rows = await db.fetch(f"SELECT {', '.join(ChartAccount._fields)} FROM accounts ORDER BY code")
    return Chart([ChartAccount(*row) for row in rows])
