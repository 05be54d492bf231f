"""Documents as the last release stored them: lines in JSON, and one invoice known by its id.

Each test makes documents, writes their archive in that shape, and imports it. The revision runs the same statements.
"""

import pytest

from services.base.jsonio import dumps, loads
from services.base.refusals import InvalidInput
from tests.support.agent_controls import last_call, undo
from tests.support.books import customer, line
from tests.support.stock import units
from tests.workspaces.documents.test_parts import DESIGN, TRAVEL, key, left
from tests.workspaces.exports.test_archive import archive_of, parts_of, restored, zipped

_TOTALS = {"prices_include_tax", "taxes", "net_total", "tax_total"}
_PATTERN = ("type", "currency", "exchange_rate", "reference", "notes", "prices_include_tax")
_ARGUMENTS = ("item_id", "description", "quantity", "unit_price", "discount_percent", "tax_type", "tax_rate")
_NEW_COLUMNS = {
    "quotes": {"deleted_draft_id"},
    "purchase_orders": {"deleted_draft_id", "billing", "reference", *_TOTALS},
    "recurring_invoices": {*_PATTERN, *_TOTALS},
    "invoices": {"purchase_order_id"},
    "invoice_lines": {"origin_id", "origin_line"},
    "purchase_order_lines": {"origin_id", "origin_line", "gross"},
}


async def as_released(business, invoice_ids=(), spoil=lambda rows: None):
    """`invoice_ids` is by the id of a quote or an order."""
    parts, invoice_ids = parts_of(await archive_of(business.owner)), dict(invoice_ids)
    manifest = loads(parts["manifest.json"])
    names = [*_NEW_COLUMNS, "quote_lines", "recurring_invoice_lines"]
    rows = {name: list(map(loads, parts.pop(f"records/{name}.jsonl").splitlines())) for name in names}

    def lines_of(table, column, header):
        return sorted((each for each in rows[table] if each[column] == header["id"]), key=lambda each: each["line"])

    for quote in rows["quotes"]:
        quote |= {"lines": lines_of("quote_lines", "quote_id", quote), "draft_was_deleted": False}
        quote |= {"invoice_id": invoice_ids.get(quote["id"])} | {"status": "accepted"}
    for order in rows["purchase_orders"]:
        order["bill_id"] = invoice_ids.get(order["id"])
    for schedule in rows["recurring_invoices"]:
        schedule["pattern"] = {name: schedule[name] for name in _PATTERN} | {"lines": []}
        for each in lines_of("recurring_invoice_lines", "recurring_id", schedule):
            given = {name: each[name] for name in _ARGUMENTS} | {"account": each["account_id"]}
            schedule["pattern"]["lines"].append(
                given | ({"tax_rate": None} if each["tax_category"] == "domestic" else {})
            )
    spoil(rows)
    for name in names:
        contents = manifest["records"].pop(name)
        if name in _NEW_COLUMNS and rows[name]:
            old = [{column: row[column] for column in row.keys() - _NEW_COLUMNS[name]} for row in rows[name]]
            parts[f"records/{name}.jsonl"] = b"".join(dumps(row) + b"\n" for row in old)
            manifest["records"][name] = contents | {"columns": list(old[0])}
    return await restored(business.runtime, zipped(parts | {"manifest.json": dumps(manifest)}))


@pytest.mark.parametrize(("currency", "inclusive"), [("GBP", False), ("GBP", True), ("JPY", True), ("KWD", False)])
async def test_lines_and_totals_are_as_today_would_price_them(business, owner, currency, inclusive):
    await owner.call("createItem", sku="MUG", name="Enamel mug")
    lines = [
        *[line("1.075", 20, quantity=7)] * 3,
        line("33.33", 5, quantity="2.5", discount_percent="7.5", account="4100"),
        line(100, 5, tax_type="reverse_charge"),
        line(8),
        line("-2.675", 20),
        *units(2, unit_price=9, tax_type="exempt"),
    ]
    terms = {"contact_id": await customer(owner), "currency": currency, "lines": lines, "notes": "Thank you"}
    await owner.call("createPurchaseOrder", **terms)
    terms |= {"prices_include_tax": inclusive, "reference": "R 7"}
    await owner.call("saveQuote", **terms)
    schedule = await owner.call("saveRecurringInvoice", **terms, type="purchase_invoice", start_date="2190-01-01")
    copy = await as_released(business)
    for tool, it in (
        ("searchQuotes", {}),
        ("searchPurchaseOrders", {}),
        ("searchRecurringInvoices", {"recurring_id": schedule["recurring_id"]}),
    ):
        [was], [now] = [(await member.call(tool, **it))["items"] for member in (owner, copy.owner)]
        # The release did not note whether the price of an item's line was typed.
        del was["lines"][-1]["price_source"], now["lines"][-1]["price_source"]
        for name in ("lines", "taxes", "total", "net_total", "currency", "type", "notes", "prices_include_tax"):
            assert now.get(name) == was.get(name), (tool, name)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([DESIGN, TRAVEL, line(5, 20)], ("invoiced", 0, 0)),
        ([TRAVEL, DESIGN | {"quantity": 4}], ("partly_invoiced", 6, 0)),
        ([DESIGN | {"description": "In other words"}, TRAVEL], ("invoiced", 10, 0)),
        ([line(1000, 20, description="Deposit")], ("partly_invoiced", 10, 2)),
    ],
)
async def test_a_converted_quote_is_as_far_invoiced_as_its_invoice_goes(business, owner, lines, expected):
    it = {
        "quote_id": (await owner.call("saveQuote", contact_id=await customer(owner), lines=[DESIGN, TRAVEL]))[
            "quote_id"
        ]
    }
    invoice = key(await owner.call("convertQuote", **it))
    await owner.call("updateInvoice", **invoice, lines=lines)
    copy = (await as_released(business, {it["quote_id"]: invoice["invoice_id"]})).owner
    assert await left(copy, it) == expected
    await copy.call("deleteInvoice", **invoice)
    assert await left(copy, it) == ("accepted", 10, 2)


async def test_a_void_invoice_closes_its_quote_and_a_deleted_draft_can_still_come_back(business, owner, as_owner_role):
    acme, made = await customer(owner), {}
    for _ in range(2):
        quote_id = (await owner.call("saveQuote", contact_id=acme, lines=[DESIGN]))["quote_id"]
        made[quote_id] = (await owner.call("convertQuote", quote_id=quote_id))["invoice_id"]
    voided, deleted = made.values()
    for tool, invoice_id in (("approveInvoice", voided), ("voidInvoice", voided), ("deleteInvoice", deleted)):
        await owner.call(tool, invoice_id=invoice_id)
    copy = await as_released(business, made)
    assert [await left(copy.owner, {"quote_id": each}) for each in made] == [("closed", 10), ("accepted", 10)]
    restore = {"invoice_id": deleted, "type": "sales_invoice", "contact_id": acme, "lines": [DESIGN]}
    # An archive brings no trail, so another deletion is given the reversal that the release recorded.
    await copy.owner.call("deleteInvoice", **key(await copy.owner.call("createInvoice", type="sales_invoice")))
    recorded = dumps([{"tool": "restoreInvoice", "arguments": restore}]).decode()
    call_id = await last_call(copy.owner, "deleteInvoice")
    await as_owner_role.execute("UPDATE audit_details SET undo = $2 WHERE id = $1", call_id, recorded)
    await undo(copy.owner, "deleteInvoice")
    assert await left(copy.owner, {"quote_id": quote_id}) == ("invoiced", 0)


@pytest.mark.parametrize(("closed", "expected"), [(False, ("partly_billed", 6, 0)), (True, ("billed", 0, 0))])
async def test_an_order_that_was_billed_for_one_delivery_can_be_billed_for_the_next(business, owner, closed, expected):
    await owner.call("createItem", sku="MUG", name="Enamel mug", purchase_tax_type="zero_rated")
    lines = [*units(10, unit_price=4), line(6, 20, description="Carriage")]
    order_id = (await owner.call("createPurchaseOrder", contact_id=await customer(owner), lines=lines))["order_id"]
    await owner.call("receiveStock", order_id=order_id, lines=units(4))
    bill = key(await owner.call("billPurchaseOrder", order_id=order_id, received_only=True))
    await owner.call("approveInvoice", **bill)
    await owner.call("updatePurchaseOrder", order_id=order_id, closed=closed)
    copy = (await as_released(business, {order_id: bill["invoice_id"]})).owner
    assert await left(copy, {"order_id": order_id}) == expected
    assert (await copy.call("getInvoice", **bill))["purchase_order_id"] == order_id
    assert (await copy.call("billPurchaseOrder", order_id=order_id))["created"] is not closed


@pytest.mark.parametrize("lines", ["text", [{"quantity": 1}], [DESIGN | {"discount_percent": 0, "net": "NaN"}]])
async def test_lines_that_no_release_wrote_are_refused(business, owner, lines):
    await owner.call("saveQuote", contact_id=await customer(owner), lines=[DESIGN])
    with pytest.raises(InvalidInput, match="cannot be imported"):
        await as_released(business, spoil=lambda rows: rows["quotes"][0].update(lines=lines))
