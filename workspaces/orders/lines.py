"""Loading and saving the quantities of an order's lines."""

from collections.abc import Sequence
from uuid import UUID

from services.db.transaction import Transaction
from workspaces.orders.quantities import LineState

_COUNTED = ("reserved", "back_ordered", "delivered", "returned", "replaced", "returned_invoiced")
# The `{}` is an expression for the order's id.
APPROVED_LINES = """
    SELECT l.invoice_id, l.line, l.origin_line, l.quantity, coalesce((
               SELECT sum(c.credits_quantity) FROM invoices n JOIN invoice_lines c ON c.invoice_id = n.id
               WHERE n.credits_invoice_id = l.invoice_id AND n.status IN ('approved', 'paid')
                 AND c.credits_line = l.line
           ), 0) AS credited
    FROM invoice_lines l
    WHERE l.origin_id = {} AND (SELECT status FROM invoices WHERE id = l.invoice_id) IN ('approved', 'paid')"""
_LOAD = f"""
    SELECT o.line, item_id, (SELECT sku FROM items WHERE id = item_id), description, quantity, stocked,
           {", ".join(f"trim_scale({name})" for name in _COUNTED)}, coalesce(approved, 0), coalesce(credited, 0)
    FROM sales_order_lines o LEFT JOIN (
        SELECT origin_line, sum(quantity) AS approved, sum(credited) AS credited
        FROM ({APPROVED_LINES.format("$1")}) each_line GROUP BY 1
    ) invoiced ON invoiced.origin_line = o.line
    WHERE order_id = $1 ORDER BY o.line"""
_SAVE = f"""
    UPDATE sales_order_lines l SET ({", ".join(_COUNTED)}) = ({", ".join(f"given.{name}" for name in _COUNTED)})
    FROM unnest($2::int[], {", ".join(f"${n}::numeric[]" for n, _ in enumerate(_COUNTED, 3))})
         given (line, {", ".join(_COUNTED)})
    WHERE l.order_id = $1 AND l.line = given.line
      AND ({", ".join(f"l.{name}" for name in _COUNTED)}) <> ({", ".join(f"given.{name}" for name in _COUNTED)})"""


async def load_states(db: Transaction, order_id: UUID) -> list[LineState]:
    return [LineState(*row) for row in await db.fetch(_LOAD, order_id)]


async def save_states(db: Transaction, order_id: UUID, lines: Sequence[LineState]) -> None:
    await db.execute(_SAVE, order_id, *([getattr(line, name) for line in lines] for name in ("line", *_COUNTED)))


def counted(line: LineState) -> dict[str, object]:
    """Its columns besides those of any document's line."""
    return {name: getattr(line, name) for name in ("stocked", *_COUNTED)}
