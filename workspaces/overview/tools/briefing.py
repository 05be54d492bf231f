"""What needs attention today. Each part is read only for a caller who may see it."""

import datetime as dt
from collections.abc import AsyncIterator, Callable

from dateutil.relativedelta import relativedelta
from pydantic import Field

from services.base.money import show_money
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.accounting.unreclaimable_tax import reclaimed_in_error
from workspaces.agent_controls.tools.approvals import count_waiting
from workspaces.banking.position import position_of
from workspaces.banking.statements import currency_of
from workspaces.banking.tools.cost_correction import corrections_on_offer
from workspaces.ledger.chart import ChartAccount
from workspaces.ledger.move_in import WAITING
from workspaces.ledger.periods import read_periods
from workspaces.ledger.totals import DAY
from workspaces.mail.tools import count_undelivered
from workspaces.orders.waiting import orders_waiting
from workspaces.reports.due_today import due_today
from workspaces.sales.overview import sales_waiting
from workspaces.stock.tools.undispatched import undispatched
from workspaces.stock.tools.valuation import stock_alerts

_SOON = 7
# The days that a business is given to finish a month before it is asked to lock it.
_DAYS_TO_CLOSE = 14


class Matter(View):
    kind: str
    urgent: bool = False
    summary: str
    count: int
    yours: bool = Field(True, description="False if you may see it but not deal with it.")
    tool: str | None = Field(description="The tool that shows it. Null if it is for a person, in a browser.")
    path: str = Field(description="The page that shows it, from the workspace's address.")


class Briefing(View):
    date: dt.date
    address: str
    items: list[Matter] = Field(description="The urgent ones first. Empty if nothing waits.")


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    varies_by_role=True,
    everyday=10,
    synonyms="today to do attention priorities daily overview urgent",
)
async def get_briefing(ctx: Context, args: NoArgs) -> Briefing:
    """What needs attention today, as far as your role may see: overdue invoices, bills falling due, drafts, bank lines
    to reconcile, follow-ups, low stock, goods to dispatch, emails that failed and a month to close. Start here when
    asked what to do. For figures use getAccountingSummary.

    Example: getBriefing({})
    """
    matters = [matter for needed, part in _PARTS if ctx.caller.may(needed) async for matter in part(ctx)]
    for matter in matters:
        matter.yours = any(map(ctx.caller.may, _DEALT_WITH_BY[matter.kind]))
    matters.sort(key=lambda matter: not matter.urgent)
    return Briefing(date=ctx.workspace.today(), address=ctx.workspace.address, items=matters)


def _some(count: int, noun: str, one: str, several: str) -> str:
    return f"1 {noun} {one}" if count == 1 else f"{count:,} {noun}s {several}"


async def _debts(ctx: Context) -> AsyncIterator[Matter]:
    rows = await ctx.db.fetch(
        f"""SELECT side, due_date < $1 AS late, sum(items) AS count, sum(base_amount) AS amount
            FROM {due_today()}
            WHERE NOT is_credit AND due_date < $1::date + CASE side WHEN 'sales' THEN 0 ELSE {_SOON + 1} END
            GROUP BY 1, 2 HAVING sum(items) > 0 ORDER BY 1 DESC, 2 DESC""",
        ctx.workspace.today(),
    )
    for side, late, count, amount in rows:
        noun = "invoice" if side == "sales" else "bill"
        state = "overdue" if late else f"due within {_SOON} days"
        yield Matter(
            kind=f"overdue_{noun}s" if late else "bills_due",
            urgent=late,
            summary=f"{_some(count, noun, 'is', 'are')} {state}, for {show_money(amount, ctx.workspace.currency)}.",
            count=count,
            tool="searchInvoices",
            path=f"/{noun}s?status={'overdue' if late else 'approved'}",
        )


async def _drafts(ctx: Context) -> AsyncIterator[Matter]:
    rows = await ctx.db.fetch(
        """SELECT CASE WHEN type LIKE 'sales%' THEN 'invoice' ELSE 'bill' END, sum(count) FROM invoice_totals
           WHERE status = 'draft' GROUP BY 1 HAVING sum(count) > 0 ORDER BY 1 DESC"""
    )
    for noun, count in rows:
        yield Matter(
            kind=f"draft_{noun}s",
            summary=f"{_some(count, f'draft {noun}', 'waits', 'wait')} to be approved.",
            count=count,
            tool="searchInvoices",
            path=f"/{noun}s?status=draft",
        )


async def _bank(ctx: Context) -> AsyncIterator[Matter]:
    rows = await ctx.db.fetch(
        f"""SELECT (SELECT count(*) FROM statement_lines WHERE account_id = a.id AND {WAITING}),
                   EXISTS (SELECT FROM closing_balances WHERE account_id = a.id), {", ".join(ChartAccount._fields)}
            FROM accounts a WHERE bank_currency IS NOT NULL AND NOT archived ORDER BY code"""
    )
    for waiting, has_closing_balance, *account in rows:
        bank = ChartAccount(*account)
        tool_name, path = "examineBankAccount", f"/bank/{bank.code}"
        if waiting:
            summary = f"{_some(waiting, 'statement line', 'waits', 'wait')} to be reconciled on {bank.name}."
            yield Matter(kind="bank_lines", summary=summary, count=waiting, tool=tool_name, path=path)
        elif has_closing_balance and (difference := (await position_of(ctx, bank)).difference):
            summary = f"{bank.name} is {show_money(abs(difference), currency_of(bank))} from its statement's balance."
            yield Matter(
                kind="bank_differs", urgent=True, summary=summary, count=1, tool=tool_name, path=f"{path}/balance"
            )


async def _foreign_accounts(ctx: Context) -> AsyncIterator[Matter]:
    for offer in await corrections_on_offer(ctx):
        gap = f"{show_money(abs(offer.amount), ctx.workspace.currency)} too {'low' if offer.amount > 0 else 'high'}"
        summary = f"{offer.account} {offer.name} is valued {gap}. A correcting entry is ready for {offer.date}."
        yield Matter(kind="foreign_account", summary=summary, count=1, tool="correctForeignAccount", path="/bank")


async def _purchase_tax(ctx: Context) -> AsyncIterator[Matter]:
    if tax := await reclaimed_in_error(ctx.db, ctx.workspace):
        amount, path = show_money(tax, ctx.workspace.currency), "/ledger/tax-corrections"
        summary = f"Earlier purchases reclaimed {amount} of sales tax, which is a cost. Their corrections are ready."
        yield Matter(
            kind="tax_to_correct", urgent=True, summary=summary, count=1, tool="searchUnreclaimableTax", path=path
        )


async def _closing(ctx: Context) -> AsyncIterator[Matter]:
    month_end = (ctx.workspace.today() - relativedelta(days=_DAYS_TO_CLOSE)).replace(day=1) - DAY
    locked = (await read_periods(ctx.db)).lock_date or dt.date.min
    if await ctx.db.fetchval(
        "SELECT true FROM journal_entries WHERE date > $1 AND date <= $2 LIMIT 1", locked, month_end
    ):
        summary = f"{month_end:%B %Y} is not locked yet, so its figures can still change."
        path = f"/ledger/periods?date={month_end}"
        yield Matter(kind="month_to_close", summary=summary, count=1, tool="lockPeriod", path=path)


async def _stock(ctx: Context) -> AsyncIterator[Matter]:
    alerts = await stock_alerts(ctx.db, ctx.workspace.today())
    if count := alerts.low_items:
        summary = f"{_some(count, 'item', 'is', 'are')} at or below the reorder level."
        yield Matter(kind="low_stock", summary=summary, count=count, tool="searchItems", path="/items?show=low")
    if count := alerts.late_orders:
        summary, path = f"{_some(count, 'purchase order', 'is', 'are')} late.", "/purchase-orders?status=late"
        yield Matter(kind="late_orders", summary=summary, count=count, tool="searchPurchaseOrders", path=path)
    if count := alerts.open_reservations:
        summary = f"{_some(count, 'reservation', 'waits', 'wait')} to be dispatched."
        yield Matter(kind="to_dispatch", summary=summary, count=count, tool="searchReservations", path="/reservations")


async def _undispatched(ctx: Context) -> AsyncIterator[Matter]:
    if not ctx.caller.may(Permission.INVOICES_READ) or not (waiting := await undispatched(ctx)).invoices:
        return
    summary = (
        f"{_some(waiting.invoices, 'invoice', 'has', 'have')} goods that are not dispatched, so their cost of about "
        f"{show_money(waiting.cost, ctx.workspace.currency)} is missing from profit."
    )
    tool_name, path = "searchUndispatchedInvoices", "/stock/undispatched"
    yield Matter(kind="undispatched_goods", summary=summary, count=waiting.invoices, tool=tool_name, path=path)


async def _sales(ctx: Context) -> AsyncIterator[Matter]:
    waiting = await sales_waiting(ctx)
    if count := waiting.follow_ups:
        summary, late = (
            f"{_some(count, 'follow-up', 'of yours is', 'of yours are')} due.",
            waiting.overdue_follow_ups > 0,
        )
        yield Matter(
            kind="follow_ups", urgent=late, summary=summary, count=count, tool="searchFollowUps", path="/follow-ups"
        )
    if count := waiting.quotes_to_invoice:
        summary, path = f"{_some(count, 'accepted quote', 'waits', 'wait')} to be invoiced.", "/quotes?status=accepted"
        yield Matter(kind="quotes_to_invoice", summary=summary, count=count, tool="searchQuotes", path=path)
    if count := waiting.partly_invoiced_quotes:
        summary, path = f"{_some(count, 'quote', 'is', 'are')} only partly invoiced.", "/quotes?status=partly_invoiced"
        yield Matter(kind="partly_invoiced_quotes", summary=summary, count=count, tool="searchQuotes", path=path)
    if count := waiting.late_deals:
        summary = f"{_some(count, 'deal', 'of yours is', 'of yours are')} past the expected close."
        path = "/deals/list?stage=late&owner=me"
        yield Matter(kind="late_deals", summary=summary, count=count, tool="searchDeals", path=path)


async def _orders(ctx: Context) -> AsyncIterator[Matter]:
    if not any(ctx.caller.may(needed) for needed, *_ in _ORDERS.values()):
        return
    for name, count in (await orders_waiting(ctx))._asdict().items():
        needed, one, several, tool_name, path = _ORDERS[name]
        if count and ctx.caller.may(needed):
            summary, kind = f"{_some(count, 'sales order', one, several)}.", f"sales_orders_{name}"
            yield Matter(kind=kind, urgent=name == "late", summary=summary, count=count, tool=tool_name, path=path)


async def _approvals(ctx: Context) -> AsyncIterator[Matter]:
    if count := await count_waiting(ctx):
        summary = f"{_some(count, 'held call', 'waits', 'wait')} for a person's approval."
        yield Matter(kind="approvals", urgent=True, summary=summary, count=count, tool=None, path="/approvals")


async def _mail(ctx: Context) -> AsyncIterator[Matter]:
    failed, late = await count_undelivered(ctx)
    for kind, count, summary in (
        ("failed_mail", failed, f"{_some(failed, 'email', 'was', 'were')} not delivered."),
        ("delayed_mail", late, f"{_some(late, 'email', 'has', 'have')} waited over an hour for the mail server."),
    ):
        if count:
            tool_name, path = "searchUndeliveredMail", "/undelivered-mail"
            yield Matter(kind=kind, urgent=True, summary=summary, count=count, tool=tool_name, path=path)


# By count: who may see it, what one order and several orders do, and the tool and the page that show them.
_ORDERS = {
    "to_pick": (Permission.STOCK_READ, "is ready to pick", "are ready to pick", "searchPickLists", "/picking"),
    "back_ordered": (Permission.STOCK_READ, "waits for goods", "wait for goods", "searchBackOrders", "/back-orders"),
    **{
        name: (Permission.SALES_READ, one, several, "searchSalesOrders", f"/sales-orders?status={status}")
        for name, one, several, status in (
            ("late", "is late", "are late", "overdue"),
            ("to_invoice", "waits to be invoiced", "wait to be invoiced", "to_invoice"),
            ("to_credit", "waits for a credit note", "wait for a credit note", "to_credit"),
        )
    },
}
_PARTS: list[tuple[Permission, Callable[[Context], AsyncIterator[Matter]]]] = [
    (Permission.WORKSPACE_READ, _approvals),
    (Permission.WORKSPACE_READ, _mail),
    (Permission.INVOICES_READ, _debts),
    (Permission.INVOICES_READ, _drafts),
    (Permission.BANK_READ, _bank),
    (Permission.BANK_READ, _foreign_accounts),
    (Permission.SALES_READ, _sales),
    (Permission.WORKSPACE_READ, _orders),
    (Permission.STOCK_READ, _stock),
    (Permission.STOCK_READ, _undispatched),
    (Permission.LEDGER_READ, _purchase_tax),
    (Permission.LEDGER_MANAGE, _closing),
]
_SENDS_MAIL = [
    Permission.CONTACTS_MAIL,
    Permission.INVOICES_SEND,
    Permission.SALES_WRITE,
    Permission.STOCK_MOVE,
    Permission.MEMBERS_MANAGE,
]
# Any one of a kind's permissions will do.
_DEALT_WITH_BY = {
    # Only those that the caller may decide are counted.
    "approvals": [Permission.WORKSPACE_READ],
    "failed_mail": _SENDS_MAIL,
    "delayed_mail": _SENDS_MAIL,
    "overdue_invoices": [Permission.INVOICES_SEND, Permission.PAYMENTS_RECORD],
    "overdue_bills": [Permission.PAYMENTS_RECORD],
    "bills_due": [Permission.PAYMENTS_RECORD],
    "draft_invoices": [Permission.INVOICES_APPROVE],
    "draft_bills": [Permission.INVOICES_APPROVE],
    "bank_lines": [Permission.BANK_RECONCILE],
    "bank_differs": [Permission.BANK_RECONCILE],
    "foreign_account": [Permission.LEDGER_POST],
    "follow_ups": [Permission.SALES_WRITE],
    "quotes_to_invoice": [Permission.INVOICES_DRAFT],
    "partly_invoiced_quotes": [Permission.INVOICES_DRAFT],
    "late_deals": [Permission.SALES_WRITE],
    "sales_orders_to_pick": [Permission.STOCK_MOVE],
    "sales_orders_back_ordered": [Permission.STOCK_MOVE],
    "sales_orders_late": [Permission.SALES_WRITE, Permission.STOCK_MOVE],
    "sales_orders_to_invoice": [Permission.INVOICES_DRAFT],
    "sales_orders_to_credit": [Permission.INVOICES_APPROVE],
    "low_stock": [Permission.STOCK_MOVE],
    "late_orders": [Permission.STOCK_MOVE],
    "to_dispatch": [Permission.STOCK_MOVE],
    "undispatched_goods": [Permission.STOCK_MOVE, Permission.LEDGER_MANAGE],
    "tax_to_correct": [Permission.LEDGER_POST],
    "month_to_close": [Permission.LEDGER_MANAGE],
}
