"""Approving, crediting and voiding the invoices that take or deduct a deposit."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from uuid import UUID

from services.base.dates import show_day
from services.base.money import ZERO, show_money
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.tools.context import Context
from services.tools.warnings import Doubt, ask_about
from workspaces.documents.arithmetic import PricedLine, convert, share, share_out
from workspaces.documents.document import Document, replace_lines
from workspaces.documents.pricing import add_up
from workspaces.invoicing.deposits.amounts import Deposit, by_rate
from workspaces.invoicing.deposits.deducting import deduction_lines, own_lines
from workspaces.invoicing.deposits.reading import MOVES, deposit_order_of, deposits_on, lock_order, orders_named
from workspaces.invoicing.deposits.taking import require_room
from workspaces.invoicing.models import INVOICE_KIND, Invoice
from workspaces.ledger.journal import Posting
from workspaces.ledger.terms import SystemAccount

_SAVE_BASE = """UPDATE invoice_lines l SET deposit_base = given.base
    FROM unnest($2::int[], $3::numeric[]) given (line, base) WHERE l.invoice_id = $1 AND l.line = given.line"""


async def lock_orders(db: Transaction, lines: Sequence[PricedLine]) -> None:
    for order_id in orders_named(lines):
        await lock_order(db, order_id)


async def prepare_approval(ctx: Context, draft: Document[Invoice], *, confirmed: bool) -> None:
    """The order may have changed since the draft was saved, and so may its other invoices."""
    db, invoice = ctx.db, draft.header
    if deposit_order_of(invoice.id, draft.lines):
        await _require_room(db, draft, await _locked_deposits(db, draft.lines, invoice))
        return
    deducted = {(line.deposit_id, line.deposit_line): line.amount for line in draft.lines if line.is_deduction}
    due = await deduction_lines(db, draft, last_only=True)
    if any(abs(line.amount) > abs(deducted.get((line.deposit_id, line.deposit_line), ZERO)) for line in due):
        was, draft.lines = invoice.total, [*own_lines(draft.lines), *await deduction_lines(db, draft)]
        invoice.sqlmodel_update(add_up(draft.lines, invoice.currency, None))
        await replace_lines(db, INVOICE_KIND, invoice, draft.lines)
        old, new = (show_money(total, invoice.currency) for total in (was, invoice.total))
        doubt = Doubt(f"More of a deposit is now to be deducted, which makes this {new} instead of {old}.", "deduct it")
        ask_about(ctx, [doubt], confirmed=confirmed, yes="Yes, deduct it and approve")
    if ids := list({line.deposit_id for line in draft.lines if line.deposit_id}):
        query = "SELECT number, invoice_date FROM invoices WHERE id = ANY ($1) AND invoice_date > $2 LIMIT 1"
        for number, day in await db.fetch(query, ids, invoice.invoice_date):
            raise Conflict(f"This deducts the deposit {number}, so it cannot be dated before {show_day(day)}.")


async def _locked_deposits(db: Transaction, lines: Sequence[PricedLine], but: Invoice) -> list[Deposit]:
    await lock_orders(db, lines)
    return await deposits_on(db, orders_named(lines), but.id)


async def _require_room(db: Transaction, document: Document[Invoice], others: Sequence[Deposit]) -> None:
    [order_id] = orders_named(document.lines)
    order = await lock_order(db, order_id)
    assert order is not None
    adding = by_rate((line, line.amount) for line in document.lines)
    await require_room(db, order, adding, by_rate((each, each.held) for each in others))


async def credit_stored_nets(db: Transaction, invoice: Invoice, credits: Sequence[PricedLine]) -> None:
    """Where prices include tax, the last of a deposit must take exactly the net that its deductions have left."""
    if lines := [line for line in credits if line.deposit_id == invoice.id and line.gross is not None]:
        found = {d.line: d for d in await deposits_on(db, orders_named(lines)) if d.invoice_id == invoice.id}
        for line in lines:
            if (deposit := found[line.deposit_line or 0]).left:
                line.net = share(deposit.net_left, line.amount, deposit.left, invoice.currency)
                deposit.left, deposit.net_left = deposit.left - line.amount, deposit.net_left - line.net


async def book_deposits(ctx: Context, document: Document[Invoice], postings: list[Posting]) -> list[Posting]:
    """A deposit leaves the books at the value that it came in at. Another rate gives an exchange gain or loss."""
    invoice, base = document.header, ctx.workspace.currency
    if not (lines := [line for line in document.lines if line.deposit_id]):
        return postings
    account_id = lines[0].account_id
    posted = -sum((each.amount for each in postings if each.account == account_id), ZERO)
    if deposit_order_of(invoice.id, lines):
        values = share_out(posted, [line.net for line in lines], base) if invoice.net_total else [ZERO] * len(lines)
    else:
        found = {(each.invoice_id, each.line): each for each in await _locked_deposits(ctx.db, lines, invoice)}
        values = []
        for line in lines:
            assert line.deposit_id is not None and line.deposit_line is not None  # noqa: PT018
            deposit, sign = found[line.deposit_id, line.deposit_line], invoice.kind.sign
            deposit.left += sign * line.amount
            await _require_not_overdrawn(ctx.db, deposit)
            values.append(_move(deposit, sign * line.net, base))
    await ctx.db.execute(_SAVE_BASE, invoice.id, [line.line for line in lines], values)
    value = sum(values, ZERO)
    others = [each for each in postings if each.account != account_id]
    return [*others, Posting(SystemAccount.DEPOSITS, -value), Posting(SystemAccount.EXCHANGE, value - posted)]


def _move(deposit: Deposit, net: Decimal, base: str) -> Decimal:
    if net * deposit.net_held < 0:
        value = -share(deposit.base_held, -net, deposit.net_held, base)
    else:
        value = convert(net, deposit.exchange_rate, base)
    deposit.net_held, deposit.base_held = deposit.net_held + net, deposit.base_held + value
    return value


async def require_voidable(db: Transaction, document: Document[Invoice]) -> None:
    """After its status has changed."""
    invoice, lines = document.header, [line for line in document.lines if line.deposit_id]
    deposits = await _locked_deposits(db, lines, invoice)
    if order_id := deposit_order_of(invoice.id, lines):
        if numbers := await _deducted_on(db, order_id, invoice.id):
            raise Conflict(f"The deposit {invoice.number} is deducted on {numbers}. Delete or void that first.")
    elif lines and lines[0].deposit_id == invoice.credits_invoice_id:
        # Without its credit note the deposit stands again, and another may have taken its place.
        if any(each.held for each in deposits if each.invoice_id != invoice.credits_invoice_id):
            back = {(line.deposit_id, line.deposit_line): line.amount for line in lines}
            before = [replace(d, held=d.held - back.get((d.invoice_id, d.line), ZERO)) for d in deposits]
            await _require_room(db, document, before)
    else:
        for deposit in deposits:
            await _require_not_overdrawn(db, deposit)


async def _require_not_overdrawn(db: Transaction, deposit: Deposit) -> None:
    if deposit.left * deposit.whole < 0:
        numbers = await _deducted_on(db, deposit.order_id, deposit.invoice_id)
        raise Conflict(
            f"This takes more of the deposit {deposit.number} than is left of it. It has been "
            f"{f'deducted on {numbers}' if numbers else 'credited'}.",
            next_step="getSalesOrder shows what is left. Credit that amount, or first take back what used the deposit.",
        )


async def _deducted_on(db: Transaction, order_id: UUID, deposit_id: UUID) -> str | None:
    numbers: str | None = await db.fetchval(
        f"""SELECT string_agg(DISTINCT number, ', ') FROM {MOVES}
            WHERE deposit_order_id = $1 AND deposit_id = $2 AND invoice_id <> $2 AND sign > 0""",
        order_id,
        deposit_id,
    )
    return numbers
