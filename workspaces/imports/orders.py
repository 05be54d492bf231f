"""Open sales orders. Each is taken as createSalesOrder would take it, the oldest first, so those get the stock."""

import asyncio
import re
from collections import defaultdict
from decimal import Decimal
from typing import Any
from uuid import UUID

from services.base.refusals import InvalidInput
from services.db.transaction import Row as Stored
from services.identity.permissions import Permission
from services.tools.questions import Question
from workspaces.imports.flow import Run, fingerprint_of, use
from workspaces.imports.order_rows import OpenOrder, orders_in
from workspaces.imports.rows import open_table, read_figures
from workspaces.imports.schemas import ImportRecords
from workspaces.imports.tables import Row, key_of
from workspaces.imports.tax_names import tax_type_for
from workspaces.ledger.taxes import load_tax_types
from workspaces.orders.schemas import SalesOrderView
from workspaces.orders.tools.orders import create_sales_order

_CONTACTS = """
    SELECT given, ARRAY(SELECT id FROM contacts WHERE NOT archived AND folded_name = folded
                        UNION SELECT id FROM contacts WHERE NOT archived AND account_code = code)
    FROM unnest($1::text[]) given, LATERAL (SELECT fold(given), upper(given) OFFSET 0) spelt (folded, code)"""
_IMPORTED = """SELECT fingerprint FROM imported_records WHERE fingerprint = ANY ($1)"""
_HERE = "SELECT number, contact_id FROM sales_orders WHERE number = ANY ($1)"
_AS_GIVEN = ("order_date", "expected_date", "currency", "exchange_rate", "location", "delivery_instructions")
_OF_LINE: tuple[str, ...] = ("sku", "description", "unit_price", "discount_percent")
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("", "no", "n", "false", "0"), False)
# The file's field, for an argument that is named otherwise.
_FIELDS = {"contact_id": "contact", "date": "order_date", "tax_rate": "tax_type", "item_id": "sku"}
_LINE = re.compile(r"lines\[(\d+)\]")


async def bring_orders(run: Run, data: bytes, args: ImportRecords) -> None:
    ctx = run.ctx
    ctx.require(Permission.SALES_WRITE, "import sales orders")
    await open_table(run, data, args)
    orders = await asyncio.to_thread(orders_in, run, await read_figures(run, args, ctx.workspace.currency))
    fresh = await _not_known(run, await _with_contacts(run, orders))
    fresh.sort(key=lambda order: order.values.get("order_date", ctx.workspace.today()))
    taxes, totals, short = await load_tax_types(ctx.db), defaultdict[str, Decimal](Decimal), 0
    for done, order in enumerate(fresh):
        await run.progress(done, len(fresh))
        if made := await _take(run, order, taxes):
            totals[made.currency] += made.total
            short += made.on_back_order
            shown = {"order": order.name, "contact": made.contact_name, "order_date": made.order_date}
            run.add(shown | {"lines": len(made.lines), "total": made.total, "currency": made.currency})
    for currency, amount in totals.items():
        run.total("Ordered", currency, amount)
    if short:
        run.warnings.append(f"Stock is reserved for the oldest orders first, which leaves {short:,} on back-order.")


async def _with_contacts(run: Run, orders: list[OpenOrder]) -> list[OpenOrder]:
    """A customer is never added or guessed, since their prices and their credit decide what the order is."""
    names = list({order.values.get("contact", "") for order in orders})
    named: dict[str, list[UUID]] = dict(map(tuple, await run.ctx.db.fetch(_CONTACTS, names)))
    for order in orders:
        match named[order.values.get("contact", "")]:
            case [only]:
                order.values["contact_id"] = only
            case []:
                run.problem(order.first, "contact", "No contact has this name or account code. Add them first.")
            case _:
                run.problem(order.first, "contact", "Several contacts have this name. Give the account code instead.")
    return [order for order in orders if "contact_id" in order.values]


def _fingerprint(order: OpenOrder) -> str:
    return fingerprint_of(["sales order", order.values["contact_id"], order.name, order.values.get("order_date")])


async def _not_known(run: Run, orders: list[OpenOrder]) -> list[OpenOrder]:
    """Those that an earlier file brought are known, and so are those of this workspace's own export."""
    db = run.ctx.db
    imported = {row[0] for row in await db.fetch(_IMPORTED, [_fingerprint(order) for order in orders])}
    here = set(map(tuple, await db.fetch(_HERE, [order.name for order in orders])))
    fresh, rows = [], list[int]()
    for order in orders:
        is_known = _fingerprint(order) in imported or (order.name, order.values["contact_id"]) in here
        if is_known and not any(row.number in run.args.keep_rows for row in order.lines):
            run.known += 1
            rows += [row.number for row in order.lines]
        else:
            fresh.append(order)
    run.left_out(sorted(rows), "an order that is here already", can_keep=True)
    return fresh


async def _take(run: Run, order: OpenOrder, taxes: list[Stored]) -> SalesOrderView | None:
    before = run.problem_count
    arguments = _details(run, order) | {"lines": [_line(run, row, taxes) for row in order.lines]}
    with run.trying(order.first), run.apart() as inner:
        if run.problem_count > before:
            return None
        try:
            made = await use(inner, create_sales_order, **arguments)
        except Question as question:
            advice = "Give it the status draft, and confirm it afterwards."
            run.problem(order.first, "status", f"{question.details['question']} {advice}")
        except InvalidInput as refusal:
            if not refusal.fields:
                raise
            for error in refusal.fields:
                line, name = _LINE.match(error.field), error.field.rpartition(".")[2]
                row = order.lines[int(line[1])] if line else order.first
                run.problem(row, _FIELDS.get(name, name), error.message)
        else:
            run.ctx.needs_person += inner.needs_person
            run.records.append((made.order_id, _fingerprint(order), inner.undo))
            return made
    return None


def _details(run: Run, order: OpenOrder) -> dict[str, Any]:
    values = order.values
    if (inclusive := _YES_OR_NO.get(key_of(values.get("prices_include_tax", "")))) is None:
        run.problem(order.first, "prices_include_tax", "Write yes or no.")
    # It gets a new number. The old one stays in sight, as the customer may quote it.
    former = f"Formerly order {values['number']}." if "number" in values and "reference" in values else None
    return {name: values[name] for name in _AS_GIVEN if name in values} | {
        "contact_id": values["contact_id"],
        "reference": values.get("reference") or values["number"],
        "notes": "\n".join(filter(None, (values.get("notes"), former))) or None,
        "prices_include_tax": inclusive,
        "confirm": not order.is_draft,
    }


def _line(run: Run, row: Row, taxes: list[Stored]) -> dict[str, Any]:
    values = row.values
    line = {name: values[name] for name in _OF_LINE if name in values}
    if "tax_type" in values and not line.setdefault("tax_type", tax_type_for(taxes, values["tax_type"])):
        codes = ", ".join(tax["code"] for tax in taxes)
        run.problem(row, "tax_type", f"No one tax type here is this. Correct it to one of: {codes}.")
    return line | {"quantity": values["outstanding"]}
