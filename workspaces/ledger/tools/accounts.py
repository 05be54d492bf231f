import datetime as dt
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from services.audit.effects import Effect
from services.base.money import show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfMalformed
from services.tools.fields import Args, Currency, Name, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import DIRECT_COSTS, load_chart
from workspaces.ledger.journal import hold_postings
from workspaces.ledger.models import Account
from workspaces.ledger.periods import Periods, read_periods
from workspaces.ledger.terms import CONTROLLED, AccountType
from workspaces.ledger.totals import balances_at, rolled_forward

CODE = r"^[A-Za-z0-9][A-Za-z0-9.-]{0,19}$"
_CODE_FORM = IfMalformed("A code has up to 20 letters, digits, dots and hyphens, and starts with a letter or digit.")
_END_OF_TIME = dt.date(9000, 1, 1)


class ListAccounts(Args):
    include_archived: bool = False


class SaveAccount(Args):
    code: Annotated[str, _CODE_FORM, renamed("code", to="account")] = Field(pattern=CODE, description="Its code.")
    new_code: Annotated[str | None, _CODE_FORM] = Field(None, pattern=CODE)
    name: Name | None = None
    type: AccountType | None = None
    bank_currency: Annotated[Currency | None, renamed("bank_currency", to="currency")] = Field(
        None, description="Makes a new account a bank, card or cash account."
    )
    cost_of_sales: bool | None = Field(None, description="True deducts an expense account from gross profit.")
    archived: bool | None = None
    must_be_new: bool = Field(False, description="True refuses a code that is taken, instead of changing its account.")


class AccountView(View):
    code: str
    name: str
    type: AccountType
    use: str | None
    bank_currency: str | None
    cost_of_sales: bool
    archived: bool

    @model_validator(mode="after")
    def _with_direct_costs(self) -> Self:
        self.cost_of_sales = self.cost_of_sales or self.use in DIRECT_COSTS
        return self


class ListedAccount(AccountView):
    controlled: bool = Field(description="It follows documents, so no line may name it.")
    balance: Decimal = Field(description="Today; income and expenses for the year so far. Negative if unusual.")


class Accounts(Periods):
    items: list[ListedAccount]
    next_cursor: str | None = None


@tool(Permission.LEDGER_READ, Kind.READ, synonyms="chart of accounts nominal ledger codes categories")
async def list_accounts(ctx: Context, args: ListAccounts) -> Accounts:
    """List the chart of accounts, bank accounts included, with the financial year and the lock date. Other tools take
    an account by its code.

    Example: listAccounts({})
    """
    today, periods, chart = ctx.workspace.today(), await read_periods(ctx.db), await load_chart(ctx.db)
    debits = await rolled_forward(ctx.db, chart, today, periods.year_start(today))
    items = [
        ListedAccount(**a._asdict(), controlled=a.use in CONTROLLED, balance=AccountType(a.type).shown(debits[a.id]))
        for a in chart.accounts
        if args.include_archived or not a.archived
    ]
    return Accounts(items=items, **dict(periods))


@tool(
    Permission.LEDGER_MANAGE,
    Kind.UPDATE,
    undo="saveAccount",
    synonyms="create new chart of accounts nominal ledger code expense category bank account",
)
async def save_account(ctx: Context, args: SaveAccount) -> AccountView:
    """Add an account to the chart, or rename, renumber or archive the one with this code. A new one MUST have name
    and type. A bank account is an asset, or for a credit card a liability, with currency. See listAccounts first.

    Example: saveAccount({"account": "6450", "name": "Software", "type": "expense"})
    """
    await ctx.db.lock("chart of accounts")
    codes = [code.casefold() for code in (args.code, args.new_code) if code]
    found = await ctx.db.fetch('SELECT code, id FROM accounts WHERE lower(code COLLATE "C") = ANY ($1)', codes)
    by_code = {code.casefold(): account_id for code, account_id in found}
    account_id = by_code.get(args.code.casefold())
    changes = args.given("code", "new_code", "must_be_new")
    if args.new_code and by_code.get(args.new_code.casefold(), account_id) != account_id:
        raise Conflict(f"Another account has the code {args.new_code}. Choose a free one.")
    if account_id and args.must_be_new:
        raise InvalidInput.at("code", "Another account has this code. Choose a free one.")
    if args.type not in (None, AccountType.EXPENSE):
        changes.setdefault("cost_of_sales", False)
    if account_id is None:
        if missing := sorted({"name", "type"} - changes.keys()):
            raise InvalidInput.at(missing[0], "A new account needs this.")
        if args.bank_currency and args.type not in (AccountType.ASSET, AccountType.LIABILITY):
            raise InvalidInput.at("type", "A bank account is an asset, or for a credit card a liability.")
        account = Account(workspace_id=ctx.workspace.id, code=args.code, **changes)
        before: dict[str, object] = {"archived": True}
    else:
        account = await ctx.load(Account, account_id, "account")
        await _check_change(ctx, account, args)
        if account.use in DIRECT_COSTS:
            changes.pop("cost_of_sales", None)
        before = {"new_code": account.code} | {name: getattr(account, name) for name in changes}
        if before == {"new_code": args.new_code or account.code} | changes:
            return AccountView.model_validate(account)
        account.sqlmodel_update(changes)
    if account.cost_of_sales and account.type != AccountType.EXPENSE:
        raise InvalidInput.at("cost_of_sales", "Only an expense account can be a cost of sales.")
    account.code = args.new_code or account.code
    await ctx.db.add(account)
    ctx.record(Effect("account.saved", account.id, f"saved the account {account.code} {account.name}"))
    ctx.undo_with("saveAccount", code=account.code, **before)
    return AccountView.model_validate(account)


async def _check_change(ctx: Context, account: Account, args: SaveAccount) -> None:
    if args.archived and account.use:
        raise Conflict(f"{account.name} is posted to automatically, so it can be renamed but not archived.")
    if args.cost_of_sales is False and account.use in DIRECT_COSTS:
        raise Conflict(f"The cost of goods is posted to {account.name} automatically, so it stays a cost of sales.")
    if args.archived and account.bank_currency:
        await hold_postings(ctx.db)
        held = (await balances_at(ctx.db, _END_OF_TIME))[account.id]
        if left := held.amount if account.bank_currency == ctx.workspace.currency else held.foreign_amount:
            raise Conflict(f"{account.name} still holds {show_money(left, account.bank_currency)}. Transfer it first.")
    if args.bank_currency not in (None, account.bank_currency):
        raise Conflict(f"The code {account.code} is {account.name}, whose currency cannot change. Use a free code.")
    if args.type not in (None, account.type):
        await hold_postings(ctx.db)
        used = await ctx.db.fetchval("SELECT EXISTS (SELECT FROM journal_lines WHERE account_id = $1)", account.id)
        if used or account.use or account.bank_currency:
            raise Conflict(f"{account.name} is in use, so its type cannot change. Add another account.")
