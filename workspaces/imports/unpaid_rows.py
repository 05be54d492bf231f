"""Which unpaid documents a file's rows stand for, and who owes whom how much."""

import re
from decimal import Decimal
from typing import NamedTuple

from services.base.money import ZERO
from workspaces.imports.flow import Run, ask
from workspaces.imports.schemas import ImportRecords
from workspaces.imports.tables import Layout, Row, key_of
from workspaces.invoicing.terms import InvoiceType

LAYOUT = Layout(
    fields={
        "contact": "Contact name,Customer,Supplier,Vendor,Customer name,Supplier name,Name",
        "number": "Invoice number,Invoice no,Bill no,Bill number,Num,No.,Invoice",
        "invoice_date": "Bill date,Date,Issue date",
        "due_date": "",
        "amount_due": "Invoice amount due,Open balance,Balance due,Outstanding,Balance",
        "total": "Invoice total,Gross,Amount",
        "paid": "Invoice amount paid,Amount paid,Paid to date",
        "currency": "Currency code",
        # "Currency rate" is left to the user, since packages give it one way round or the other.
        "exchange_rate": "",
        "inverse_rate": "",
        "type": "Transaction type",
        "status": "",
        "email": "Email address",
    },
    required=[("contact",), ("number",), ("invoice_date",), ("amount_due", "total")],
    max_rows=5000,
    dates=["invoice_date", "due_date"],
    amounts=["amount_due", "total", "paid"],
    factors=["exchange_rate", "inverse_rate"],
)
_CLOSED = {"draft", "submitted", "awaitingapproval", "void", "voided", "deleted", "cancelled", "canceled", "paid"}
_SIDES = {
    "purchase": re.compile("bill(?!able)|purchase|accpay|supplier|vendor|creditor"),
    "sales": re.compile("sales|accrec|customer|creditmemo|debtor"),
}
_CREDIT = re.compile("credit(?!or)|overpayment|prepayment|gutschrift|avoir")
_DEBT = re.compile("invoice|bill(?!pay)|accpay|accrec|journal|charge|rechnung|factu|^(sales|purchase)$")
_REPEATED = ("invoice_date", "due_date", "amount_due", "total", "currency")


class Owed(NamedTuple):
    row: Row
    kind: InvoiceType
    # Positive on a credit note too.
    due: Decimal


def documents_in(run: Run, rows: list[Row], args: ImportRecords) -> list[Owed]:
    """Xero writes a row for each line of an invoice, with its totals repeated."""
    documents: dict[tuple[object, ...], Owed] = {}
    closed, repeats, negative = [], [], []
    for row in rows:
        values, words = row.values, key_of(row.values.get("type", ""))
        if (due := _due(run, row)) is None:
            continue
        if not due or key_of(values.get("status", "")) in _CLOSED:
            closed.append(row.number)
            continue
        is_credit = bool(_CREDIT.search(words))
        if due < 0 and not is_credit:
            negative.append(row.number)
        elif words and not is_credit and not _DEBT.search(words):
            # It may be another package's name for a credit note, which would be booked as a debt.
            run.problem(row, "type", "Write Invoice, Bill or Credit note, or leave this column out to go by the sign.")
            continue
        kind = InvoiceType(f"{_side(run, row, words, args)}_{'credit_note' if is_credit or due < 0 else 'invoice'}")
        identity = (kind, values.get("contact"), values.get("number"))
        if (first := documents.setdefault(identity, Owed(row, kind, abs(due))).row) is not row:
            _check_repeat(run, row, first)
            repeats.append(row.number)
    run.left_out(closed, "paid, void or only drafted")
    run.left_out(repeats, "further lines of an invoice whose total is on its first row")
    run.note(negative, "Taken as credit notes, since they are negative")
    return list(documents.values())


def _due(run: Run, row: Row) -> Decimal | None:
    values = row.values
    if not values.keys() & {"amount_due", "total"}:
        run.problem(row, "amount_due", "This is required.")
        return None
    if "amount_due" not in run.table.places:
        return Decimal(values["total"] - abs(values.get("paid", ZERO)).copy_sign(values["total"]))
    # A report leaves it empty, or writes a dash, for what is paid.
    due: Decimal = values.get("amount_due", ZERO)
    if abs(due) > abs(values.get("total", due)) and (
        _is_total(run) or key_of(run.table.heading_of("amount_due")) == "balance"
    ):
        run.problem(row, "amount_due", "This is more than the total. If it is a running balance, leave its column out.")
        return None
    return due


def _side(run: Run, row: Row, words: str, args: ImportRecords) -> str:
    labels = {"sales": "Invoices to customers", "purchase": "Bills from suppliers"}
    side = next((each for each, marks in _SIDES.items() if marks.search(words)), args.side)
    return side or ask(run.ctx, "side", f"Row {row.number} does not say who owes whom.", labels)


def _check_repeat(run: Run, row: Row, first: Row) -> None:
    if differs := next((name for name in _REPEATED if row.values.get(name) != first.values.get(name)), None):
        run.problem(row, differs, f"Row {first.number} has the same number, but something else here.")
    elif not row.values.keys() & {"amount_due", "paid"} and not _is_total(run):
        run.problem(row, "number", f"Row {first.number} has this number too. Give one row for each invoice.")


def _is_total(run: Run) -> bool:
    """A column headed Amount may hold each line's own amount, and two lines may be alike."""
    return "total" in key_of(run.table.heading_of("total"))
