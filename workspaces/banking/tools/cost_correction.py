"""Correcting a foreign bank account whose earlier spending was booked at the day's rate instead of its average cost."""

import datetime as dt
from decimal import Decimal

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.messages import Message
from services.base.money import show_money
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Args, Name, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.ledger import average_cost, journal
from workspaces.ledger.chart import ChartAccount, load_chart
from workspaces.ledger.periods import read_periods
from workspaces.ledger.tools.entries import EntryView, entry_view
from workspaces.ledger.totals import DAY

_NO_UNDO = NoUndo(
    Message(
        "The account is now at its average cost. To give it another value, revalue it with a manual journal.",
        "Use postJournal.",
    )
)


class CorrectForeignAccount(Args):
    account: Name = Field(description="The foreign bank account's code.")
    amount: Amount | None = Field(None, description="The amount that was offered. Any other is then refused.")


class CostCorrection(View):
    account: str
    name: str
    date: dt.date
    amount: Decimal = Field(description="In the workspace's currency. A gain is positive, and a loss negative.")


@tool(Permission.LEDGER_POST, Kind.FINALISE, undo=_NO_UNDO, synonyms="revalue currency FX exchange gain loss")
async def correct_foreign_account(ctx: Context, args: CorrectForeignAccount) -> EntryView:
    """Post the exchange gain or loss that brings a foreign bank account to its average cost. It is only needed where
    getBriefing offers it, for spending that was booked at the day's rate. Show the user the amount first.

    Example: correctForeignAccount({"account": "1010", "amount": 100})
    """
    bank = (await load_chart(ctx.db)).named(args.account, "account", or_archived=True)
    await journal.lock_cost(ctx.db, bank.id)
    if (offer := await _offer(ctx, bank)) is None:
        raise Conflict(f"{bank.name} needs no correction.")
    shown = f"{'gain' if offer.amount > 0 else 'loss'} of {show_money(abs(offer.amount), ctx.workspace.currency)}"
    if args.amount not in (None, offer.amount):
        raise Conflict(f"The correction is now a {shown}. Check that amount, and try again.")
    entry_id = await journal.post_cost_correction(ctx.db, bank.id, offer.date, offer.amount)
    summary = f"corrected {bank.name} to its average cost, with an exchange {shown}"
    ctx.record(Effect("journal.posted", entry_id, summary, Measure.JOURNALLED, abs(offer.amount)))
    return await entry_view(ctx.db, entry_id)


async def corrections_on_offer(ctx: Context) -> list[CostCorrection]:
    rows = await ctx.db.fetch(
        f"""SELECT {", ".join(ChartAccount._fields)} FROM accounts
            WHERE bank_currency <> $1 AND NOT at_average_cost ORDER BY code""",
        ctx.workspace.currency,
    )
    return [offer for row in rows if (offer := await _offer(ctx, ChartAccount(*row)))]


async def _offer(ctx: Context, bank: ChartAccount) -> CostCorrection | None:
    if bank.bank_currency in (None, ctx.workspace.currency):
        return None
    if (found := await average_cost.correction(ctx.db, bank.id, ctx.workspace.currency)) is None:
        return None
    (day, amount), locked = found, (await read_periods(ctx.db)).lock_date
    return CostCorrection(
        account=bank.code, name=bank.name, date=max(day, locked + DAY if locked else day), amount=amount
    )
