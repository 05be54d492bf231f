"""Orders are delivered, invoiced and returned in any sequence, and stock and margins stay right."""

import asyncio

from tests.support.books import customer, line
from tests.support.orders import counts, deliver, invoice, order, stock_mugs
from tests.support.stock import held, receive, units


async def margins(member):
    found = await member.call("queryData", dataset="sales_lines", measures=["net", "cost", "estimated_cost"])
    return found["rows"][0]


async def waiting(member):
    found = await member.call("searchUndispatchedInvoices")
    return [item["quantity"] for each in found["items"] for item in each["items"]]


async def test_eighty_are_ordered_fifty_are_shipped_and_six_come_back(business, owner):
    await stock_mugs(owner, 50)
    named = await order(owner, 80, lines=units(80, unit_price=9))
    assert await counts(owner, named) == ("confirmed", 80, 0, 0, 0, 30)
    await owner.refused("conflict", "invoiceSalesOrder", **named)
    await owner.refused("conflict", "deliverSalesOrder", **named, lines=units(51))
    first = await deliver(owner, named)
    await owner.call("returnDelivery", **first, lines=units(6), deliver_again=False)
    # The six that came back are the first of the 30 that are still to go.
    assert await counts(owner, named, "delivered", "returned", "reserved", "back_ordered") == (
        "partly_delivered", 50, 6, 6, 24,
    )  # fmt: skip
    draft = await owner.call("invoiceSalesOrder", **named, lines=[{"line": 1}])
    goods = (await owner.call("getInvoice", invoice_id=draft["invoice_id"]))["goods"]
    assert (draft["net_total"], goods["status"]) == (396, "dispatched")
    await owner.call("approveInvoice", invoice_id=draft["invoice_id"], dispatch=True)
    assert (await held(owner), await margins(owner), await waiting(owner)) == ((6, 6, 24), [396, 176, 0], [])
    assert (await owner.call("invoiceSalesOrder", **named))["created"] is False

    await receive(owner, 24, 9)
    await deliver(owner, named)
    assert (await invoice(owner, named))["net_total"] == 270
    assert (await counts(owner, named), await margins(owner)) == (("completed", 80, 80, 6, 74, 0), [666, 416, 0])

    # They come back at their own delivery's cost, and are credited on that delivery's invoice.
    back = await owner.call("returnDelivery", **first, lines=units(4), deliver_again=False)
    note = await owner.call("getInvoice", invoice_id=back["credit_notes"][0]["invoice_id"])
    assert (note["net_total"], note["credits_invoice_id"]) == (36, draft["invoice_id"])
    assert (await counts(owner, named), await margins(owner)) == (("completed", 80, 80, 10, 70, 0), [630, 400, 0])
    await owner.call("returnDelivery", **first, lines=units(2), deliver_again=True)
    assert await counts(owner, named, "reserved", "invoiced", "to_invoice") == ("partly_delivered", 2, 68, 0)
    await deliver(owner, named)
    assert (await invoice(owner, named))["net_total"] == 18
    assert (await counts(owner, named), await margins(owner)) == (("completed", 80, 82, 12, 70, 0), [630, 400, 0])
    assert (await waiting(owner), await business.breaches()) == ([], [])


async def test_an_invoice_that_comes_first_waits_for_the_orders_own_deliveries(business, owner):
    await stock_mugs(owner, 6)
    named = await order(owner, 10, lines=[*units(10), line(5, 20)], invoice_by="ordered")
    invoiced = {"invoice_id": (await invoice(owner, named))["invoice_id"]}
    assert (await waiting(owner), await margins(owner)) == ([10], [105, 40, 40])
    await owner.refused("conflict", "reserveStock", **invoiced)
    await deliver(owner, named, 2)
    dispatched = await owner.call("dispatchInvoice", **invoiced)
    assert (dispatched["cost"], await waiting(owner)) == (16, [4])
    assert await counts(owner, named) == ("partly_delivered", 10, 6, 0, 10, 4)
    await owner.refused("conflict", "dispatchInvoice", **invoiced)

    closed = await owner.call("closeSalesOrder", **named)
    assert (closed["status"], closed["to_credit"], closed["lines"][0]["to_credit"]) == ("closed", True, 4)
    [note] = (await owner.call("creditSalesOrder", **named))["credit_notes"]
    assert (note["total"], await waiting(owner), await margins(owner)) == (48, [], [65, 24, 0])
    assert await counts(owner, named, "invoiced", "to_invoice", "to_credit") == ("closed", 6, 0, 0)
    await owner.call("voidInvoice", invoice_id=note["invoice_id"])
    assert (await owner.call("getSalesOrder", **named))["to_credit"] is True
    await owner.call("voidInvoice", **invoiced)
    assert ((await invoice(owner, named))["net_total"], await margins(owner)) == (65, [65, 24, 0])
    assert (await waiting(owner), await business.breaches()) == ([], [])


async def test_fifty_simultaneous_orders_for_the_last_ten_units_reserve_exactly_ten(business, owner):
    await stock_mugs(owner, 10)
    contact_id = await customer(owner)
    await asyncio.gather(*(order(owner, 1, contact_id=contact_id) for _ in range(50)))
    back_orders = (await owner.call("searchBackOrders", limit=100))["items"]
    assert (await held(owner), len((await owner.call("searchPickLists"))["items"])) == ((10, 10, 40), 10)
    assert (len(back_orders), await business.breaches()) == (40, [])


async def test_an_order_takes_its_list_price_and_a_part_invoice_keeps_it(owner):
    await stock_mugs(owner, 50)
    prices = [{"sku": "MUG", "price": 10}, {"sku": "MUG", "price": 9, "min_quantity": 60}]
    listed, contact_id = await owner.call("savePriceList", name="Trade", prices=prices), await customer(owner)
    await owner.call("updateContact", contact_id=contact_id, price_list_id=listed["price_list_id"])
    named = await order(owner, 80, contact_id=contact_id)
    await owner.call("returnDelivery", **await deliver(owner, named), lines=units(6), deliver_again=False)
    draft = await owner.call("invoiceSalesOrder", **named)
    lowered = await owner.call(
        "updateInvoice", invoice_id=draft["invoice_id"], change_lines=[{"line": 1, "quantity": 4}]
    )
    assert (draft["net_total"], lowered["net_total"]) == (396, 36)
    cut = await owner.call("updateSalesOrder", **named, change_lines=[{"line": 1, "quantity": 55}])
    assert (cut["net_total"], cut["lines"][0]["price_source"]) == (55 * 9, "price_list")
    assert (await owner.call("updateSalesOrder", **named, reprice=True))["net_total"] == 55 * 10
