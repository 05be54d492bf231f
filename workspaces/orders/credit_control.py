"""What confirmed orders add to a customer's exposure, and the check of one that is being confirmed or raised."""

from contextlib import AbstractAsyncContextManager
from uuid import UUID

from services.tools.context import Context
from workspaces.contacts.credit import Exposure, Subject, within_credit
from workspaces.contacts.schemas import ContactView
from workspaces.invoicing.deposits.reading import MOVES
from workspaces.ledger.terms import SELF_ASSESSED
from workspaces.orders.lines import APPROVED_LINES

_UNTAXED = ", ".join(f"'{category}'" for category in sorted(SELF_ASSESSED))
_WITH_TAX = f"""coalesce(gross, net * (1 + CASE WHEN tax_category IN ({_UNTAXED}) THEN 0
                                                 ELSE coalesce(tax_rate, 0) END / 100))"""
_CHARGEABLE = """CASE WHEN NOT stocked THEN quantity WHEN r.status = 'closed' THEN delivered - returned
                      ELSE quantity - returned + replaced END"""
_LAST_RATE = """(SELECT exchange_rate FROM invoices WHERE contact_id = $1 AND currency = r.currency
                 AND status <> 'draft' ORDER BY invoice_date DESC LIMIT 1)"""
# An approved deposit counts as an invoice, or has been paid.
_DEPOSITS = f"""SELECT coalesce(sum(sign * {_WITH_TAX}), 0) FROM {MOVES}
                WHERE deposit_order_id = r.id AND i.status <> 'draft'"""
# A draft invoice is not yet an open one, so its order goes on counting until it is approved.
UNINVOICED = Exposure(
    "orders",
    f"""SELECT id, currency, amount,
               amount * CASE WHEN amount <> 0 THEN coalesce(exchange_rate, {_LAST_RATE}, 1) ELSE 0 END
        FROM sales_orders r, LATERAL (
            SELECT greatest(round(sum({_WITH_TAX} * greatest(
                ({_CHARGEABLE} - coalesce(approved - least(credited, returned_invoiced), 0)) / quantity, 0
            )) - ({_DEPOSITS}), scale(r.total)), 0) AS amount
            FROM sales_order_lines o LEFT JOIN (
                SELECT origin_line AS line, sum(quantity) AS approved, sum(credited) AS credited
                FROM ({APPROVED_LINES.format("r.id")}) each_line GROUP BY 1
            ) invoiced USING (line) WHERE order_id = r.id AND quantity <> 0
        ) uninvoiced
        WHERE contact_id = $1 AND status NOT IN ('draft', 'cancelled') AND (
            status NOT IN ('completed', 'closed') OR to_invoice OR id = ANY (ARRAY(
                SELECT origin_id FROM invoices i JOIN invoice_lines l ON l.invoice_id = i.id
                WHERE i.contact_id = $1 AND i.status = 'draft')))""",
)


def credit_checked(
    ctx: Context, contact: ContactView, order_id: UUID, action: str, *, confirmed: bool, answered_by: str = "confirm"
) -> AbstractAsyncContextManager[None]:
    return within_credit(ctx, contact, Subject("sales_order", order_id, action, answered_by), confirmed=confirmed)
