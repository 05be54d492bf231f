"""Making a draft a deposit on an order, and keeping an order's deposits within what it has left to invoice."""

from dataclasses import replace
from decimal import Decimal
from typing import Any
from uuid import UUID

from services.base.money import UNITS, ZERO, plain, show_money
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.tools.context import Context, not_found
from workspaces.documents.arithmetic import PricedLine, share
from workspaces.documents.conversion import Progress
from workspaces.documents.document import Document
from workspaces.documents.pricing import add_up
from workspaces.invoicing.deposits.amounts import ByRate, Deposit, by_rate, rate_of, room_for_more, uninvoiced, within
from workspaces.invoicing.deposits.reading import deposits_on, lock_order
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.sources import Found, invoiced_of
from workspaces.ledger.starting import system_account
from workspaces.ledger.taxes import choose_tax, load_tax_types
from workspaces.ledger.terms import Side, SystemAccount

_APPROVED = """SELECT origin_line, sum(quantity), sum(coalesce(gross, net)), sum(net) FROM invoice_lines l
    WHERE origin_id = $1 AND (SELECT status FROM invoices WHERE id = l.invoice_id) IN ('approved', 'paid') GROUP BY 1"""


async def taxed_today(db: Transaction, order: Found) -> list[PricedLine]:
    """Its lines with the tax that an invoice would give them."""
    lines, types = order.document.lines, await load_tax_types(db)
    return [
        replace(line, **choose_tax(types, Side.SALES, given["tax_type"], given["tax_rate"], "tax_type")._asdict())
        for line, given in zip(lines, await order.source.inputs(db, Side.SALES, lines), strict=True)
    ]


async def deposit_lines(db: Transaction, order: Found, percent: Decimal) -> list[dict[str, Any]]:
    """One for each tax rate, as createInvoice takes them. The order must be locked."""
    header, lines = order.document.header, await taxed_today(db, order)
    currency, earlier = header.currency, await deposits_on(db, [header.id])
    whole = by_rate((line, line.amount) for line in lines)
    to_invoice = uninvoiced((await invoiced_of(db, *order)).progress, lines, currency)
    room = room_for_more(to_invoice, by_rate((each, each.left) for each in earlier))
    wanted = {rate: share(amount, percent, Decimal(100), currency) for rate, amount in whole.items()}
    total, free = sum(whole.values(), ZERO), sum(room.values(), ZERO)
    if total <= 0:
        raise Conflict(f"The {header.label} charges nothing, so it takes no deposit.")
    # Each deposit was rounded by up to half a cent at each rate, and the last takes that up.
    rounding = UNITS[currency] * (len({each.invoice_id for each in earlier}) + 1) / 2
    if free <= 0 or sum(wanted.values(), ZERO) > free + rounding * len(whole):
        most = plain(max(free, ZERO) * 10_000 // total / 100)
        problem = f"Deposits and invoices, drafts included, leave {most:f}% of the {header.label} for a deposit."
        raise InvalidInput.at("deposit_percent", problem)
    examples, inputs = {rate_of(line): line for line in lines}, list[dict[str, Any]]()
    for rate, amount in wanted.items():
        if price := room[rate] if abs(room[rate] - amount) <= rounding else within(amount, room[rate]):
            line = examples[rate]
            description = f"Deposit of {plain(percent):f}% on {header.label}"
            inputs.append(
                {"description": description, "unit_price": price, "tax_type": line.tax_type, "tax_rate": line.tax_rate}
            )
    if sum(line["unit_price"] for line in inputs) <= 0:
        raise InvalidInput.at("deposit_percent", "This is too small a share of the order. Give a larger one.")
    return inputs


async def make_deposit(ctx: Context, draft: Document[Invoice], order_id: UUID) -> None:
    """For a draft that is about to be written, whether new, edited or brought back."""
    invoice, order = draft.header, await lock_order(ctx.db, order_id)
    if order is None:
        raise not_found("sales order", order_id)
    require_same_terms(invoice, order)
    if not draft.lines:
        raise InvalidInput.at("lines", "A deposit needs a line. To do without the deposit, delete its draft.")
    account_id = await system_account(ctx.db, ctx.workspace, SystemAccount.DEPOSITS)
    earlier = await deposits_on(ctx.db, [order_id], but=invoice.id)
    for line in draft.lines:
        if line.item_id or line.origin_id or line.account_id or line.tax_amount is not None:
            problem = "A deposit's line has a description, an amount and a tax rate. Sell goods on another invoice."
            raise InvalidInput.at(f"lines[{line.line - 1}]", problem)
        if line.quantity <= 0 or not line.amount:
            raise InvalidInput.at(f"lines[{line.line - 1}]", "Give this line an amount, or remove it.")
        line.deposit_order_id, line.deposit_id, line.deposit_line = order_id, invoice.id, line.line
        line.account_id, line.tracking = account_id, None
        _continue_tax(line, earlier, invoice.currency)
    invoice.sqlmodel_update(add_up(draft.lines, invoice.currency, None))
    if invoice.total <= 0:
        raise InvalidInput.at("lines", "A deposit must come to more than nothing.")
    taken = by_rate((each, each.left) for each in earlier)
    await require_room(ctx.db, order, by_rate((line, line.amount) for line in draft.lines), taken)


def _continue_tax(line: PricedLine, earlier: list[Deposit], currency: str) -> None:
    """Tax is taken out of all the deposits together, so that the last invoice is left with no odd cent of it."""
    if line.gross is not None and (its := [each for each in earlier if rate_of(each) == rate_of(line)]):
        gross, net = sum((each.left for each in its), line.gross), sum((each.net_left for each in its), ZERO)
        own = gross - share(gross, line.charged_rate, 100 + line.charged_rate, currency) - net
        if abs(own - line.net) <= UNITS[currency]:
            line.net = own


def require_same_terms(invoice: Invoice, order: Found) -> None:
    header = order.document.header
    if any(
        getattr(invoice, name) != getattr(header, name) for name in ("contact_id", "currency", "prices_include_tax")
    ):
        raise Conflict(
            f"Because of the deposit on the {header.label}, this invoice must have that order's customer, currency "
            "and kind of price."
        )


async def require_room(db: Transaction, order: Found, adding: ByRate, taken: ByRate) -> None:
    """Only approved invoices count, since a draft can still be made to deduct the deposit."""
    header = order.document.header
    order.source.lifecycle.require(header, order.source.action)
    progress = Progress(order.document.lines, await order.source.due(db, order.document))
    for row in await db.fetch(_APPROVED, header.id):
        progress.add(*row)
    room = room_for_more(uninvoiced(progress, await taxed_today(db, order), header.currency), taken)
    for rate, amount in adding.items():
        if within(amount, room[rate]) != amount:
            free, asked = (show_money(each, header.currency) for each in (room[rate], amount))
            raise Conflict(
                f"This deposit has {asked} at a tax rate where other deposits and invoices leave only {free} of the "
                f"{header.label}. Deposits cannot come to more than the order."
            )
