"""Invoicing a quote in parts, and billing an order for each delivery."""

import asyncio

import pytest

from tests.support.agent_controls import approve, held, last_call, on_preset, undo
from tests.support.books import customer, draft, line, trial_balance
from tests.support.business import D
from tests.support.races import interleave
from tests.support.stock import units

DESIGN, TRAVEL = line(400, 20, quantity=10, description="Design"), line(90, 20, quantity=2, description="Travel")


@pytest.fixture
async def acme(owner):
    return await customer(owner)


@pytest.fixture
async def quote(business, owner, acme):
    made = await owner.call("saveQuote", contact_id=acme, lines=[DESIGN, TRAVEL], status="accepted")
    yield {"quote_id": made["quote_id"]}
    assert await business.breaches() == []


@pytest.fixture
async def order(business, owner, acme):
    await owner.call("createItem", sku="MUG", name="Enamel mug", purchase_tax_type="zero_rated")
    lines = [*units(10, unit_price=4), line(6, tax_type="zero_rated", description="Carriage")]
    yield {"order_id": (await owner.call("createPurchaseOrder", contact_id=acme, lines=lines))["order_id"]}
    assert await business.breaches() == []


def key(invoice):
    return {"invoice_id": invoice["invoice_id"]}


def part(number, quantity=None):
    return {"lines": [{"line": number, "quantity": quantity}]}


async def left(member, it):
    tool, state, rest = (
        ("searchQuotes", "status", "to_invoice") if "quote_id" in it else ("searchPurchaseOrders", "billing", "to_bill")
    )
    [found] = (await member.call(tool, **it))["items"]
    return found[state], *(each[rest] for each in found["lines"])


async def test_a_quote_is_invoiced_in_parts_and_then_returns_its_latest(owner, quote):
    first = await owner.call("convertQuote", **quote, percent=30)
    assert (first["total"], first["quote_status"]) == (D("1504.80"), "partly_invoiced")
    await owner.call("convertQuote", **quote, **part(2))
    assert await left(owner, quote) == ("partly_invoiced", 7, 0)
    totals = (await owner.call("searchQuotes", status="partly_invoiced", with_totals=True))["totals"]
    assert [(each["status"], each["count"]) for each in totals] == [("partly_invoiced", 1)]
    last, *repeats = [await owner.call("convertQuote", **quote, **more) for more in ({}, {}, {"percent": 10})]
    assert [(each["invoice_id"], each["created"]) for each in repeats] == [(last["invoice_id"], False)] * 2
    invoice = await owner.call("getInvoice", **key(last))
    assert [(each["origin_line"], each["quantity"]) for each in invoice["lines"]] == [(1, 7)]
    assert [each["number"] for each in invoice["origins"]] == ["QUO-0001"]
    assert await left(owner, quote) == ("invoiced", 0, 0)


@pytest.mark.parametrize("inclusive", [False, True])
async def test_the_parts_come_to_exactly_the_quote(business, owner, acme, inclusive):
    lines = [line("0.335", 20, quantity=3), line("9.99", 5, quantity=3, discount_percent=7), line(1, 20, quantity=-3)]
    made = await owner.call("saveQuote", contact_id=acme, lines=lines, prices_include_tax=inclusive)
    thirds, parts = [{"line": n, "quantity": q} for n, q in ((1, 1), (2, 1), (3, -1))], []
    for _ in range(3):
        it = key(await owner.call("convertQuote", quote_id=made["quote_id"], lines=thirds))
        await owner.call("updateInvoice", **it, notes="A later edit keeps the rounding")
        parts.append(await owner.call("approveInvoice", **it))
    amount = "total" if inclusive else "net_total"
    assert (sum(each[amount] for each in parts), await business.breaches()) == (made[amount], [])


async def test_a_part_that_is_not_there_is_refused(owner, quote):
    await owner.call("convertQuote", **quote, **part(2))
    await owner.call("convertQuote", **quote, **part(1, 8))
    for wrong, why in (
        (part(1, 3), "Line 1 has 2 left"),
        (part(1, -1), "Line 1 has 2 left"),
        (part(2), "Nothing is left of line 2"),
        (part(3), "no line 3"),
        ({"lines": [{"line": 1}] * 2}, "twice"),
        ({"lines": []}, "at least one line"),
        ({"percent": 21}, "Only 20% of line 1"),
        (part(1) | {"percent": 5}, "not both"),
    ):
        assert why in (await owner.refused("invalid_input", "convertQuote", **quote, **wrong)).message


async def test_a_void_and_a_deletion_give_back_and_a_credit_does_not(owner, quote):
    voided, credited, deleted = [key(await owner.call("convertQuote", **quote, percent=each)) for each in (10, 20, 70)]
    for each in (voided, credited):
        await owner.call("approveInvoice", **each)
    await owner.call("creditInvoice", **credited)
    assert await left(owner, quote) == ("invoiced", 0, 0)
    await owner.call("voidInvoice", **voided)
    await owner.call("deleteInvoice", **deleted)
    assert await left(owner, quote) == ("partly_invoiced", 8, D("1.6"))
    await undo(owner, "deleteInvoice")
    assert await left(owner, quote) == ("partly_invoiced", 1, D("0.2"))


async def test_a_deleted_draft_does_not_come_back_over_its_successor(owner, quote):
    await owner.call("deleteInvoice", **key(await owner.call("convertQuote", **quote, **part(1, 6))))
    await owner.call("convertQuote", **quote, **part(1, 5))
    assert "has since been made" in str((await undo(owner, "deleteInvoice"))["not_reversed"])
    assert await left(owner, quote) == ("partly_invoiced", 5, 2)


async def test_edits_to_a_draft_move_what_is_left(owner, quote):
    it = key(await owner.call("convertQuote", **quote))
    await owner.call("updateInvoice", **it, change_lines=[{"line": 1, "quantity": 4}, {"line": 2, "remove": True}])
    assert await left(owner, quote) == ("partly_invoiced", 6, 2)
    await undo(owner, "updateInvoice")
    assert await left(owner, quote) == ("invoiced", 0, 0)
    more = await owner.call("updateInvoice", **it, change_lines=[{"line": 1, "quantity": 12, "description": "Other"}])
    assert more["warnings"] == ["Line 1 of the quote QUO-0001 has a quantity of 10. With this draft, 12 are invoiced."]
    replaced = await owner.call("updateInvoice", **it, lines=[line(5, 20), TRAVEL | {"unit_price": 80}])
    assert [each["origin_line"] for each in replaced["lines"]] == [None, 2]
    await owner.call("updateInvoice", **it, lines=[])
    assert await left(owner, quote) == ("accepted", 10, 2)


async def test_lines_in_other_words_count_by_their_amount(owner, quote):
    it = key(await owner.call("convertQuote", **quote))
    await owner.call("updateInvoice", **it, lines=[line(1000, 20, description="Deposit")])
    assert "not known what is left" in (await owner.refused("conflict", "convertQuote", **quote)).message
    await owner.call("updateInvoice", **it, lines=[line(4180, 20, description="As quoted")])
    assert key(await owner.call("convertQuote", **quote)) == it
    assert (await left(owner, quote))[0] == "invoiced"


async def test_a_partly_invoiced_quote_keeps_its_lines_and_can_be_closed(owner, quote):
    await owner.call("convertQuote", **quote, percent=50)
    for change in ({"lines": [DESIGN]}, {"status": "draft"}, {"status": "declined"}, {"notes": "x", "status": "draft"}):
        assert "is partly invoiced" in (await owner.refused("conflict", "saveQuote", **quote, **change)).message
    await owner.call("saveQuote", **quote, status="closed")
    await owner.refused("conflict", "convertQuote", **quote)
    await undo(owner, "saveQuote")
    assert (await left(owner, quote))[0] == "partly_invoiced"
    await owner.call("saveQuote", **quote, status="closed")
    assert (await owner.call("saveQuote", **quote, status="accepted"))["status"] == "partly_invoiced"


async def test_a_conversion_is_undone_with_its_acceptance(owner, quote):
    await owner.call("saveQuote", **quote, status="sent")
    calls = []
    for _ in range(2):
        await owner.call("convertQuote", **quote, percent=50)
        calls.append(await last_call(owner, "convertQuote"))
    assert (await owner.call("undoCalls", call_ids=calls, confirm=True))["not_reversed"] == []
    assert await left(owner, quote) == ("sent", 10, 2)


async def test_a_line_names_only_an_origin_that_it_may_bill(business, new_business, owner, acme, quote, order):
    def bills(origin_id, number=1):
        return {"type": "sales_invoice", "lines": [line(1, 20, origin_id=origin_id, origin_line=number)]}

    ours, other = quote["quote_id"], await customer(owner, "Birch")
    await owner.refused("invalid_input", "createInvoice", contact_id=other, **bills(ours))
    await owner.refused("invalid_input", "createInvoice", contact_id=acme, **bills(ours, 3))
    await owner.refused("not_found", "createInvoice", contact_id=acme, **bills(order["order_id"]))
    await (await new_business()).owner.refused("not_found", "createInvoice", **bills(ours))
    await owner.call("createInvoice", contact_id=acme, **bills(ours))
    assert await left(owner, quote) == ("partly_invoiced", 9, 2)


async def test_calls_at_once_take_no_unit_twice(owner, quote):
    results = await asyncio.gather(*(owner.call("convertQuote", **quote, percent=25) for _ in range(9)))
    assert sum(each["created"] for each in results) == 4
    assert sum(each["total"] for each in (await owner.call("searchInvoices"))["items"]) == 5016


async def test_a_deletion_between_a_conversions_statements_is_counted(owner, quote):
    first = key(await owner.call("convertQuote", **quote, percent=50))
    await interleave(owner.call("convertQuote", **quote), owner.call("deleteInvoice", **first), after="origin_id = $1")
    assert await left(owner, quote) == ("partly_invoiced", 5, 1)


async def test_an_order_is_billed_for_each_delivery(business, owner, order):
    bills = []
    for quantity in (4, 5, 1):
        await owner.call("receiveStock", **order, lines=units(quantity))
        bill = await owner.call("billPurchaseOrder", **order, received_only=True, reference=f"Delivery of {quantity}")
        again = await owner.call("billPurchaseOrder", **order, received_only=True)
        assert (key(again), again["created"]) == (key(bill), False)
        assert ("Use receiveStock" in again["warnings"][-1]) == (bill["billing"] == "partly_billed")
        await owner.call("approveInvoice", **key(bill))
        bills.append((bill["total"], bill["billing"]))
    assert bills == [(22, "partly_billed"), (20, "partly_billed"), (4, "billed")]
    assert await trial_balance(business) == {"stock": 40, "purchases": 6, "payables": -46}
    [seen] = (await (await business.member("warehouse")).call("searchPurchaseOrders", **order))["items"]
    assert (seen["billed"], seen["bills"], seen["bill_id"]) == (True, None, None)


async def test_closing_an_order_leaves_only_what_arrived_to_bill(owner, order):
    receipt = await owner.call("receiveStock", **order, lines=units(4))
    await owner.call("billPurchaseOrder", **order, **part(2))
    await owner.refused("conflict", "updatePurchaseOrder", **order, add_lines=[line(1, 20)])
    await owner.call("updatePurchaseOrder", **order, closed=True)
    assert await left(owner, order) == ("partly_billed", 4, 0)
    await owner.in_person.call("reverseStockMovement", movement_id=receipt["movement_id"])
    assert await left(owner, order) == ("billed", 0, 0)
    await owner.call("updatePurchaseOrder", **order, closed=False)
    assert await left(owner, order) == ("partly_billed", 10, 0)


async def test_a_bill_that_is_entered_for_an_order_finds_its_lines(owner, acme, order):
    lines = [line(2, 20, description="Pallet"), *units(7, unit_price="4.10")]
    bill = await draft(owner, *lines, type="purchase_invoice", contact_id=acme, purchase_order_id=order["order_id"])
    assert await left(owner, order) == ("partly_billed", 3, 1)
    await owner.call("updateInvoice", **key(bill), contact_id=await customer(owner, "Birch"))
    assert await left(owner, order) == ("not_billed", 10, 1)
    await undo(owner, "updateInvoice")
    assert await left(owner, order) == ("partly_billed", 3, 1)


async def test_an_order_whose_prices_include_tax_is_received_and_billed_at_one_cost(business, owner, acme, order):
    lines = units(3, unit_price="9.99", tax_rate=20)
    await owner.call("updatePurchaseOrder", **order, lines=lines, prices_include_tax=True)
    await owner.call("receiveStock", **order)
    await owner.call("approveInvoice", **key(await owner.call("billPurchaseOrder", **order)))
    assert await trial_balance(business) == {"stock": D("24.97"), "input_tax": 5, "payables": D("-29.97")}


async def test_one_line_for_an_item_fills_all_its_lines_of_the_order(owner, acme, order):
    await owner.call("updatePurchaseOrder", **order, lines=[*units(5, unit_price=4), *units(7, unit_price=5)])
    for_it = {"type": "purchase_invoice", "contact_id": acme, "purchase_order_id": order["order_id"]}
    bill = await draft(owner, *units(8, unit_price="4.01"), **for_it)
    assert await left(owner, order) == ("partly_billed", 0, 4)
    assert not any("has a quantity of" in each for each in bill["warnings"])
    assert (await owner.call("billPurchaseOrder", **order))["total"] == 20
    assert await left(owner, order) == ("billed", 0, 0)


async def test_a_line_that_is_split_still_counts_and_an_extra_does_not(owner, quote):
    it = key(await owner.call("convertQuote", **quote, **part(1)))
    added = [DESIGN | {"quantity": 4}, TRAVEL | {"description": "Carriage"}, line(-5, 20, description="Travel")]
    await owner.call("updateInvoice", **it, change_lines=[{"line": 1, "quantity": 6}], add_lines=added)
    assert await left(owner, quote) == ("partly_invoiced", 0, 2)


async def test_a_matched_line_takes_the_tracking_of_its_origin(owner, acme, order):
    await owner.call("saveTrackingCategory", name="Team", add=["Shop", "Van"])
    shop, van = {"Team": "Shop"}, {"Team": "Van"}
    await owner.call("updatePurchaseOrder", **order, change_lines=[{"line": n, "tracking": shop} for n in (1, 2)])
    lines = [*units(10, unit_price=4), line(6, 20, description="Carriage", tracking=van)]
    bill = await draft(owner, *lines, type="purchase_invoice", contact_id=acme, purchase_order_id=order["order_id"])
    assert [each["tracking"] for each in bill["lines"]] == [shop, van]
    cleared = await owner.call("updateInvoice", **key(bill), change_lines=[{"line": 1, "tracking": {"Team": ""}}])
    assert cleared["lines"][0]["tracking"] is None


@pytest.mark.parametrize(("tool", "arguments"), [("deleteInvoice", {}), ("updateInvoice", {"lines": []})])
async def test_lines_do_not_come_back_against_an_order_that_was_rewritten(owner, order, tool, arguments):
    await owner.call(tool, **key(await owner.call("billPurchaseOrder", **order)), **arguments)
    await owner.call("updatePurchaseOrder", **order, lines=[DESIGN, TRAVEL])
    assert "have changed since" in str((await undo(owner, tool))["not_reversed"])
    assert await left(owner, order) == ("not_billed", 10, 2)
    await undo(owner, "updatePurchaseOrder")
    await undo(owner, tool)
    assert await left(owner, order) == ("billed", 0, 0)


async def test_a_lowered_quantity_does_not_come_back_once_the_rest_is_invoiced(owner, quote):
    it = key(await owner.call("convertQuote", **quote))
    await owner.call("updateInvoice", **it, change_lines=[{"line": 1, "quantity": 4}])
    await owner.call("convertQuote", **quote)
    assert "has since been made" in str((await undo(owner, "updateInvoice"))["not_reversed"])
    assert (await owner.call("getInvoice", **it))["lines"][0]["quantity"] == 4


async def test_a_share_that_no_quantity_can_hold_is_refused(owner, acme):
    made = await owner.call("saveQuote", contact_id=acme, lines=[line(100_000, 20, quantity="0.25")])
    await owner.call("convertQuote", quote_id=made["quote_id"], percent=10)
    for percent, why in (("12.345", "2 decimal places"), ("0.01", "too small")):
        refusal = await owner.refused("invalid_input", "convertQuote", quote_id=made["quote_id"], percent=percent)
        assert why in refusal.message


async def test_the_briefing_counts_a_partly_invoiced_quote(owner, quote):
    await owner.call("convertQuote", **quote, percent=30)
    matters = {each["path"]: each["summary"] for each in (await owner.call("getBriefing"))["items"]}
    assert matters["/quotes?status=partly_invoiced"] == "1 quote is only partly invoiced."


async def test_a_plan_that_waits_for_approval_may_name_the_quote_by_number(business, owner, quote):
    steps = [
        {"tool": "convertQuote", "arguments": {"quote_id": "QUO-0001", "percent": 50}},
        {"tool": "approveInvoice", "arguments": {"invoice_id": "{{1.invoice_id}}"}},
    ]
    await approve(business, await held(await on_preset(owner, "cautious"), "runPlan", steps=steps))
    assert await left(owner, quote) == ("partly_invoiced", 5, 1)
