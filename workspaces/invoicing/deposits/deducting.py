"""Taking an order's deposits off its invoices. Those lines come last, and are worked out whenever a draft is saved."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from services.base.money import ZERO
from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from workspaces.documents.arithmetic import PricedLine, TaxGroup, share, tax_groups
from workspaces.documents.document import Document, groups_of
from workspaces.documents.pricing import add_up
from workspaces.documents.schemas import LineChange
from workspaces.invoicing.crediting import Credited, LineCredit
from workspaces.invoicing.deposits.amounts import Deposit, by_rate, deductions, uninvoiced
from workspaces.invoicing.deposits.reading import deposits_on, lock_order
from workspaces.invoicing.deposits.taking import require_same_terms, taxed_today
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.sources import invoiced_of
from workspaces.invoicing.terms import InvoiceType


def own_lines(lines: Sequence[PricedLine]) -> list[PricedLine]:
    """A draft's lines as a caller could have written them."""
    return [replace(line, account_id=None) if line.deposit_id else line for line in lines if not line.is_deduction]


def require_deductions_untouched(lines: Sequence[PricedLine], changes: Sequence[LineChange]) -> None:
    for index, change in enumerate(changes):
        if change.line <= len(lines) and lines[change.line - 1].is_deduction:
            problem = f"Line {change.line} deducts a deposit, and follows from the other lines. Change those instead."
            raise InvalidInput.at(f"change_lines[{index}].line", problem)


async def deduct_deposits(db: Transaction, draft: Document[Invoice]) -> None:
    """For a draft that is about to be written, after `link_origins`."""
    if lines := await deduction_lines(db, draft):
        draft.lines += lines
        draft.header.sqlmodel_update(add_up(draft.lines, draft.header.currency, None))


async def deduction_lines(db: Transaction, draft: Document[Invoice], *, last_only: bool = False) -> list[PricedLine]:
    """With `last_only`, it leaves out the rates at which a later invoice can still deduct what is left."""
    invoice, own = draft.header, own_lines(draft.lines)
    origins = {line.origin_id for line in own if line.origin_id and invoice.kind is InvoiceType.SALES_INVOICE}
    lines: list[PricedLine] = []
    for order_id in sorted({each.order_id for each in await deposits_on(db, origins)}):
        order = await lock_order(db, order_id)
        assert order is not None
        deposits = [each for each in await deposits_on(db, [order_id], invoice.id) if each.left and not each.is_draft]
        if not deposits:
            continue
        require_same_terms(invoice, order)
        its = [line for line in own if line.origin_id == order_id]
        progress = (await invoiced_of(db, *order, but=invoice.id)).progress
        progress.add_lines(its)
        charged = by_rate((line, line.amount) for line in its)
        to_come = uninvoiced(progress, await taxed_today(db, order), invoice.currency)
        for rate in [rate for rate, amount in to_come.items() if amount and last_only]:
            charged[rate] = ZERO
        for deposit, amount in deductions(deposits, charged, to_come, invoice.currency):
            lines.append(_line(invoice, len(own) + len(lines) + 1, deposit, amount, order.document.header.number))
    return lines


def _line(invoice: Invoice, number: int, deposit: Deposit, amount: Decimal, order_number: str) -> PricedLine:
    return PricedLine(
        line=number,
        description=f"Less deposit {deposit.number} on {order_number}",
        quantity=Decimal(-1),
        unit_price=amount,
        discount_percent=ZERO,
        tax_type=deposit.tax_type,
        tax_category=deposit.tax_category,
        tax_rate=deposit.tax_rate,
        account_id=deposit.account_id,
        net=-share(deposit.net_left, amount, deposit.left, invoice.currency),
        gross=-amount if invoice.prices_include_tax else None,
        deposit_order_id=deposit.order_id,
        deposit_id=deposit.invoice_id,
        deposit_line=deposit.line,
    )


def goods_alone(lines: Sequence[PricedLine], credited: dict[int, Credited]) -> list[LineCredit]:
    """Crediting all of an invoice gives its deposits back too, unless that would leave nothing to credit."""
    left = {line.line: line.amount - credited.get(line.line, Credited()).amount for line in lines}
    if sum(left.values()) > 0:
        return []
    return [LineCredit(line=line.line) for line in lines if left[line.line] and not line.is_deduction]


def charged_with_deposits(document: Document[Invoice], credited: dict[int, Credited]) -> list[TaxGroup]:
    """What can be credited of an invoice: its own sums, and what the deposits that it still deducts have paid for."""
    groups = {group.key: group for group in groups_of(document.header)}
    for line in document.lines:
        if line.is_deduction:
            back = credited.get(line.line, Credited())
            kept = replace(line, net=line.net - back.net, gross=line.gross and line.gross - back.amount)
            [part] = tax_groups([kept], document.header.currency)
            group = groups[part.key]
            group.net, group.tax = group.net - part.net, group.tax - part.tax
            group.self_assessed -= part.self_assessed
    return list(groups.values())
