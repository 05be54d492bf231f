"""What is left of deposits."""

from collections.abc import Collection, Iterable
from uuid import UUID

from services.db.transaction import Transaction
from workspaces.documents.arithmetic import PricedLine
from workspaces.invoicing.deposits.amounts import Deposit
from workspaces.invoicing.sources import Found, find_source
from workspaces.invoicing.terms import InvoiceType

# The lines `l` that move deposits. `sign` times an amount is what it adds to them.
MOVES = """invoice_lines l, LATERAL (
    SELECT number, status, invoice_date, exchange_rate, CASE type WHEN 'sales_invoice' THEN 1 ELSE -1 END AS sign
    FROM invoices WHERE id = l.invoice_id AND status <> 'void' OFFSET 0) i"""
_DEPOSITS = f"""
    SELECT l.deposit_order_id, l.invoice_id, l.line, i.number, i.status = 'draft', coalesce(i.exchange_rate, 1),
           l.tax_type, l.tax_category, l.tax_rate, l.account_id, coalesce(l.gross, l.net), sums.*
    FROM {MOVES} JOIN LATERAL (SELECT l.deposit_order_id AS order_id, l.invoice_id, l.line) d ON true, LATERAL (
        SELECT sum(sign * coalesce(gross, net)), sum(sign * net),
               coalesce(sum(sign * coalesce(gross, net)) FILTER (WHERE status <> 'draft'), 0),
               coalesce(sum(sign * net) FILTER (WHERE status <> 'draft'), 0), coalesce(sum(deposit_base), 0)
        FROM {MOVES} WHERE (l.deposit_order_id, l.deposit_id, l.deposit_line) = (d.order_id, d.invoice_id, d.line)
          AND l.invoice_id IS DISTINCT FROM $2
    ) sums
    WHERE l.deposit_order_id = ANY ($1) AND l.deposit_id = l.invoice_id AND l.invoice_id IS DISTINCT FROM $2
    ORDER BY 2, 3"""


async def deposits_on(db: Transaction, order_ids: Collection[UUID], but: UUID | None = None) -> list[Deposit]:
    """The oldest first. `but` is an invoice to leave out."""
    return [Deposit(*row) for row in await db.fetch(_DEPOSITS, list(order_ids), but)] if order_ids else []


def orders_named(lines: Iterable[PricedLine]) -> list[UUID]:
    return sorted({line.deposit_order_id for line in lines if line.deposit_order_id})


async def lock_order(db: Transaction, order_id: UUID) -> Found | None:
    return await find_source(db, InvoiceType.SALES_INVOICE, order_id, lock=True)


def deposit_order_of(invoice_id: UUID, lines: Iterable[PricedLine]) -> UUID | None:
    """The order that it is a deposit on, if it is a deposit invoice."""
    return next((line.deposit_order_id for line in lines if line.deposit_id == invoice_id), None)
