"""Which open sales orders a file's rows stand for. A row is a line, and those with one number are one order."""

import re
from dataclasses import dataclass, field
from typing import Any

from services.base.money import ZERO
from workspaces.imports.flow import Run
from workspaces.imports.tables import Layout, Row, key_of

LAYOUT = Layout(
    fields={
        "number": "Order number,Order no,Sales order number,Sales order,SO number,Order,Order reference,Num,No.",
        "contact": "Customer,Customer name,Contact name,Account code,Customer code,Account,Client",
        "reference": "Customer reference,Customer PO,PO number,Their order number,Customer order number,Ref",
        "order_date": "Date",
        "expected_date": "Expected,Delivery date,Required date,Promised date,Ship date,Due date",
        "status": "Order status",
        "sku": "Item code,Product code,Stock code,Code,Item number,Part number",
        "description": "Item description,Item name,Product,Item",
        "quantity": "Qty,Ordered,Quantity ordered,Qty ordered",
        "delivered": "Quantity delivered,Qty delivered,Delivered qty,Shipped,Qty shipped,Despatched",
        "invoiced": "Quantity invoiced,Qty invoiced,Invoiced qty",
        "outstanding": "Quantity outstanding,Qty outstanding,Remaining,Open quantity,To deliver",
        "unit_price": "Price,Unit amount,Sales price,Rate",
        "discount_percent": "Discount %,Discount",
        # A column that is headed just Tax more often holds an amount.
        "tax_type": "Tax rate,VAT rate,Tax code,VAT code",
        "prices_include_tax": "Price includes tax,Price includes VAT",
        "currency": "Currency code",
        "exchange_rate": "",
        "location": "Warehouse",
        "delivery_instructions": "",
        "notes": "Memo",
    },
    required=[("number", "reference"), ("contact",), ("sku", "description"), ("quantity", "outstanding")],
    max_rows=2000,
    dates=["order_date", "expected_date"],
    amounts=["unit_price"],
    factors=["quantity", "delivered", "invoiced", "outstanding", "discount_percent", "exchange_rate"],
)
# The fields of the order, which its rows may repeat or leave empty.
OWN = (
    *("number", "contact", "reference", "order_date", "expected_date", "status", "prices_include_tax"),
    *("currency", "exchange_rate", "location", "delivery_instructions", "notes"),
)
_OVER = re.compile("cancell?ed|closed|completed?|void(ed)?|deleted|(fully)?(delivered|shipped|despatched|fulfilled)")
_DRAFT = re.compile("draft|quot(e|ation)(sent)?|(on)?hold|(awaiting|pending)approval|unconfirmed")
_OPEN = re.compile(
    "|open|confirmed|approved|authori[sz]ed|salesorder|placed|active|new|(on)?backorder(ed)?|todeliver(andbill)?"
    "|part(ial)?(ly)?(delivered|shipped|despatched|fulfilled)?|unfulfilled|pendingfulfill?ment"
)


@dataclass
class OpenOrder:
    first: Row
    values: dict[str, Any] = field(default_factory=dict)
    # Those with something left, which is in their `outstanding`.
    lines: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.values.get("number") or self.values["reference"])

    @property
    def is_draft(self) -> bool:
        return bool(_DRAFT.fullmatch(key_of(self.values.get("status", ""))))


def orders_in(run: Run, rows: list[Row]) -> list[OpenOrder]:
    orders, finished = _grouped(run, rows), []
    for order in orders:
        status = key_of(order.values.get("status", ""))
        if _OVER.fullmatch(status):
            finished += [row.number for row in order.lines]
            order.lines = []
        elif not (order.is_draft or _OPEN.fullmatch(status)):
            run.doubt(order.first, "status", "This status is not known. Keep the row if the order is open.")
        finished += [row.number for row in order.lines if not _has_some_left(run, row)]
        order.lines = [row for row in order.lines if row.values.get("outstanding")]
    run.left_out(sorted(finished), "delivered or cancelled already")
    started = [row.number for order in orders for row in order.lines if row.values.get("delivered")]
    run.note(started, "Only what is left to deliver comes in, so invoice the earlier deliveries separately")
    return [order for order in orders if order.lines]


def _grouped(run: Run, rows: list[Row]) -> list[OpenOrder]:
    orders: dict[tuple[str, str], OpenOrder] = {}
    order = None
    for row in rows:
        values = row.values
        if "number" in values:
            order = orders.setdefault(("", values["number"]), OpenOrder(row))
        elif "reference" in values and "contact" in values:
            # Two customers may use the same reference.
            order = orders.setdefault((values["contact"], values["reference"]), OpenOrder(row))
        elif order is None or "contact" in values or "reference" in values or row.number - 1 in run.args.skip_rows:
            run.problem(row, "number", "Give the number of the order that this line is on.")
            order = None
            continue
        for name in filter(values.__contains__, OWN):
            if order.values.setdefault(name, values[name]) != values[name]:
                run.problem(row, name, f"Row {order.first.number} is of the same order, and says something else here.")
        order.lines.append(row)
    return list(orders.values())


def _has_some_left(run: Run, row: Row) -> bool:
    values = row.values
    if "outstanding" not in values and "quantity" not in values:
        run.problem(row, "quantity", "Give a quantity.")
        return True
    ordered, delivered, invoiced = (values.get(name, ZERO) for name in ("quantity", "delivered", "invoiced"))
    left = values.setdefault("outstanding", max(ordered - delivered, ZERO) if delivered else ordered)
    if "sku" not in values and invoiced and not delivered:
        # Carriage and the like are never delivered, and are done with once they are invoiced.
        left = values["outstanding"] = ordered - invoiced
    elif left and invoiced > delivered:
        run.doubt(row, "invoiced", "More is invoiced than delivered. Keep the row only if it may be invoiced again.")
    return bool(left)
