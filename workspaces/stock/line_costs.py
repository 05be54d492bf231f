"""What a sales line cost, as SQL on the line `l` and its invoice or credit note `r`.

It has two parts. What is booked is the value of the goods that left for the line, so it adds up to the cost of sales.
The units that have not left are estimated. Lines of one item on one invoice share both by quantity.
"""

from services.records.datasets import FIRST_DAY, LAST_DAY

JOINS = {
    # It answers for nearly all lines at once. The dates keep the other years out of the join.
    "kept": f"""LEFT JOIN dispatched_costs kept ON kept.invoice_id = r.id AND kept.item_id = l.item_id
                 AND kept.invoice_date BETWEEN {FIRST_DAY} AND {LAST_DAY}""",
    "goods": "LEFT JOIN items goods ON goods.id = l.item_id",
}
_ALL_LEFT = "kept.invoiced > 0 AND kept.dispatched >= kept.invoiced"
# Most lines that have no goods are known without another look at the table.
_NONE_LEFT = "kept.invoice_id IS NULL AND r.credits_invoice_id IS NULL"
_IS_INVOICE = "r.type = 'sales_invoice'"
_UNITS = "coalesce(l.credits_quantity, l.quantity)"
_SIGNED_UNITS = f"CASE WHEN {_IS_INVOICE} THEN l.quantity ELSE -{_UNITS} END"
# For the invoice itself, or for the one that the note credits.
_SENT = """FROM dispatched_costs sent, LATERAL (
        SELECT coalesce(sum(c.credits_quantity), 0) AS credited FROM invoices n
        JOIN invoice_lines c ON c.invoice_id = n.id AND c.item_id = sent.item_id
        WHERE n.credits_invoice_id = sent.invoice_id AND n.status IN ('approved', 'paid')
    ) notes
    WHERE sent.invoice_id = coalesce(r.credits_invoice_id, r.id) AND sent.item_id = l.item_id AND invoiced > 0"""

# Goods that came back lessen the cost of the credit notes as far as those go, and then that of the invoice.
_CREDITED_COST = "coalesce(returned_cost * least(returned, credited) / nullif(returned, 0), 0)"
BOOKED = f"""CASE WHEN kept.invoiced = l.quantity AND kept.returned = 0 THEN kept.cost WHEN {_NONE_LEFT} THEN 0
    ELSE coalesce((SELECT CASE WHEN {_IS_INVOICE} THEN (cost - returned_cost + {_CREDITED_COST}) * l.quantity / invoiced
                               ELSE -{_CREDITED_COST} * {_UNITS} / nullif(credited, 0) END {_SENT}), 0) END"""

# A credit takes back the estimate for units that never left. Those that left and are not back stay a cost.
_WAITING = "greatest(invoiced - dispatched, 0)"
_UNSENT = f"""CASE WHEN {_NONE_LEFT} THEN {_SIGNED_UNITS} ELSE coalesce((
    SELECT CASE WHEN {_IS_INVOICE} THEN {_WAITING} * l.quantity / invoiced
                ELSE -least(greatest(credited - returned, 0), {_WAITING}) * {_UNITS} / nullif(credited, 0) END {_SENT}
    ), {_SIGNED_UNITS}) END"""
_SOLD_ON = """CASE WHEN r.credits_invoice_id IS NULL THEN r.invoice_date
              ELSE (SELECT invoice_date FROM invoices WHERE id = r.credits_invoice_id) END"""
_AVERAGE = "SELECT value_after / quantity_after FROM stock_moves WHERE item_id = l.item_id AND quantity_after > 0"
_FIRST_AVERAGE = f"({_AVERAGE} ORDER BY date, position LIMIT 1)"
_UNIT_COST = f"""CASE WHEN goods.stocked THEN coalesce(
        ({_AVERAGE} AND date <= {_SOLD_ON} ORDER BY date DESC, position DESC LIMIT 1),
        goods.purchase_price, {_FIRST_AVERAGE})
    ELSE goods.purchase_price END"""
ESTIMATED = f"CASE WHEN {_ALL_LEFT} OR l.item_id IS NULL THEN 0 ELSE coalesce(({_UNSENT}) * {_UNIT_COST}, 0) END"
# Whether nothing at all says what the line's item costs.
IS_UNCOSTED = f"""CASE WHEN goods.purchase_price IS NOT NULL OR kept.dispatched > 0 THEN false
    WHEN goods.stocked THEN {_FIRST_AVERAGE} IS NULL ELSE true END"""
