"""The main bank account, which is used whenever a call names none."""

import re
from collections.abc import Collection
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Name, View
from services.tools.tool import Kind, tool
from workspaces.ledger.chart import ChartAccount, load_chart
from workspaces.ledger.terms import AccountType, SystemAccount

_STARTER_NAME = "Bank"
_EVERYDAY = re.compile(r"current|checking|chequ|operating|main|giro|courant|corriente", re.IGNORECASE)
_ON_THE_SIDE = re.compile(r"saving|deposit|reserve|petty|cash|kasse|paypal|stripe|clearing|tax|payroll", re.IGNORECASE)


class SetMainBankAccount(Args):
    account: Name = Field(description="The bank account's code.")


class MainBankAccount(View):
    account: str
    name: str


@tool(Permission.LEDGER_MANAGE, Kind.UPDATE, undo="setMainBankAccount", synonyms="default primary")
async def set_main_bank_account(ctx: Context, args: SetMainBankAccount) -> MainBankAccount:
    """Choose the main bank account. Payments, bank transactions and statements go to it when they name no account.
    Nothing that is booked already moves.

    Example: setMainBankAccount({"account": "1000"})
    """
    await ctx.db.lock("chart of accounts")
    chart = await load_chart(ctx.db)
    before, chosen = chart.used_for(SystemAccount.BANK), chart.bank(args.account, "account")
    if chosen != before:
        # In two statements, since no two accounts may have one use even for a moment.
        await ctx.db.execute("UPDATE accounts SET use = NULL WHERE id = $1", before.id)
        await ctx.db.execute("UPDATE accounts SET use = $2 WHERE id = $1", chosen.id, SystemAccount.BANK)
        ctx.record(Effect("account.made_main", chosen.id, f"made {chosen.code} {chosen.name} the main bank account"))
        ctx.undo_with("setMainBankAccount", account=str(before.id))
    return MainBankAccount(account=chosen.code, name=chosen.name)


async def successor_to_starter(db: Transaction, added: Collection[UUID]) -> ChartAccount | None:
    """Which of the accounts just added should be the main one, if that is still the unused starter account."""
    chart = await load_chart(db)
    starter = chart.used_for(SystemAccount.BANK)
    suitable = [
        bank
        for bank in chart.banks
        if bank.id in added and (bank.type, bank.bank_currency) == (AccountType.ASSET, starter.bank_currency)
    ]
    if not suitable or starter.name != _STARTER_NAME or starter.id in added or await _is_used(db, starter):
        return None
    return min(suitable, key=lambda bank: (bool(_ON_THE_SIDE.search(bank.name)), not _EVERYDAY.search(bank.name)))


async def _is_used(db: Transaction, bank: ChartAccount) -> bool:
    tables = ("journal_lines", "statement_lines", "closing_balances")
    tests = " OR ".join(f"EXISTS (SELECT FROM {table} WHERE account_id = $1)" for table in tables)
    return bool(await db.fetchval(f"SELECT {tests}", bank.id))
