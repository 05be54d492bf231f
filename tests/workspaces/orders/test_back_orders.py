"""Goods go to the oldest orders first, and an order can be changed, closed and undone at any stage."""

from datetime import timedelta

from tests.support.agent_controls import undo
from tests.support.books import customer, line
from tests.support.orders import counts, deliver, invoice, order, stock_mugs
from tests.support.stock import held, receive, reserve, units


async def queue(member):
    return [(each["number"], each["back_ordered"]) for each in (await member.call("searchBackOrders"))["items"]]


async def test_goods_that_arrive_or_are_freed_go_to_the_oldest_orders_and_losses_to_the_newest(business, owner):
    await stock_mugs(owner, 2)
    set_aside = await reserve(owner, 2)
    first, second = await order(owner, 5), await order(owner, 6)
    await order(owner, 3, date=business.workspace.today() - timedelta(days=3))
    assert await queue(owner) == [("SO-0003", 3), ("SO-0001", 5), ("SO-0002", 6)]
    page = await owner.call("searchBackOrders", sku="MUG", limit=2)
    assert len((await owner.call("searchBackOrders", sku="MUG", cursor=page["next_cursor"]))["items"]) == 1
    await receive(owner, 7, 4)
    assert await queue(owner) == [("SO-0001", 1), ("SO-0002", 6)]
    await undo(owner, "receiveStock")
    assert (await held(owner), len(await queue(owner))) == ((2, 2, 8), 3)
    await receive(owner, 7, 4)
    await owner.call("releaseStock", reservation_id=set_aside)
    assert await queue(owner) == [("SO-0002", 5)]
    await owner.call("countStock", lines=[{"sku": "MUG", "write_off": 2}])
    assert await queue(owner) == [("SO-0001", 1), ("SO-0002", 6)]
    await owner.call("saveLocation", name="Shop")
    await owner.refused("conflict", "transferStock", lines=units(1), to_location="Shop")

    await owner.call("updateSalesOrder", **first, change_lines=[{"line": 1, "quantity": 3}])
    assert await queue(owner) == [("SO-0002", 5)]
    assert (await owner.call("closeSalesOrder", **first))["status"] == "cancelled"
    assert await queue(owner) == [("SO-0002", 2)]
    await owner.call("updateSalesOrder", **second, location="Shop")
    await owner.call("transferStock", lines=units(4), to_location="Shop")
    assert (await queue(owner), await business.breaches()) == ([("SO-0002", 2)], [])

    reservation = {"reservation_id": (await owner.call("searchReservations"))["items"][0]["reservation_id"]}
    for tool in ("releaseStock", "dispatchStock", "returnStock"):
        assert "sales order" in (await owner.refused("conflict", tool, **reservation)).message
    await deliver(owner, second)
    [move, *_] = (await owner.call("searchStockMoves"))["items"]
    await owner.refused("conflict", "reverseStockMovement", movement_id=move["movement_id"])


async def test_each_step_is_undone_and_delivered_lines_stay(business, owner):
    await stock_mugs(owner, 10)
    named = await order(owner, 8, lines=[line(5, 20), *units(3), *units(5)], confirm=False)
    await owner.refused("conflict", "deliverSalesOrder", **named)
    await owner.call("confirmSalesOrder", **named)
    delivery = await deliver(owner, named, 4)
    assert [each["quantity"] for each in (await owner.call("getDelivery", **delivery))["lines"]] == [3, 1]
    for change in ({"line": 1, "remove": True}, {"line": 2, "quantity": 2}):
        await owner.refused("conflict", "updateSalesOrder", **named, change_lines=[change])
    await owner.call("updateSalesOrder", **named, change_lines=[{"line": 3, "quantity": 9}], reference="PO 7")
    assert await queue(owner) == [("SO-0001", 2)]
    draft = {"invoice_id": (await owner.call("invoiceSalesOrder", **named))["invoice_id"]}
    await owner.refused("invalid_input", "returnDelivery", **delivery, lines=units(5), deliver_again=False)
    await owner.call("returnDelivery", **delivery, lines=[{"line": 2, "quantity": 1}], deliver_again=True)
    assert (await owner.call("getInvoice", **draft))["net_total"] == 35
    await owner.refused("conflict", "reverseDelivery", **delivery)

    await undo(owner, "returnDelivery")
    assert ((await owner.call("getInvoice", **draft))["net_total"], await held(owner)) == (45, (6, 6, 24))
    for tool in ("invoiceSalesOrder", "updateSalesOrder", "deliverSalesOrder"):
        await undo(owner, tool)
    assert await held(owner) == (10, 8, 40)
    for tool, status in (("confirmSalesOrder", "draft"), ("createSalesOrder", "cancelled")):
        await undo(owner, tool)
        assert (await counts(owner, named, "ordered"), await held(owner)) == ((status, 1), (10, 0, 40))
    assert await business.breaches() == []


async def test_a_quote_becomes_an_order_and_several_orders_one_invoice(business, owner):
    await stock_mugs(owner, 10)
    contact_id = await customer(owner)
    quoted = await owner.call("saveQuote", contact_id=contact_id, lines=units(3, unit_price=7))
    quote = {"quote_id": quoted["quote_id"]}
    await owner.call("createSalesOrder", **quote)
    await undo(owner, "createSalesOrder")
    assert (await owner.call("getQuote", **quote))["status"] == "draft"
    first = {"order_id": (await owner.call("createSalesOrder", **quote, confirm=True))["order_id"]}
    for tool in ("createSalesOrder", "convertQuote"):
        await owner.refused("conflict", tool, **quote)
    await owner.refused("conflict", "confirmSalesOrder", order_id="SO-0001")
    second, strangers = await order(owner, 4, contact_id=contact_id), await order(owner, 1)
    await deliver(owner, first)
    delivery = await deliver(owner, second, 2)
    await owner.call("updateItem", item_id=quoted["lines"][0]["item_id"], sales_price=99)
    assert len((await owner.call("searchSalesOrders", status="to_invoice"))["items"]) == 2
    await owner.refused("invalid_input", "invoiceSalesOrder", **first, other_sales_order_ids=[strangers["order_id"]])
    both = await invoice(owner, first, other_sales_order_ids=["SO-0003"])
    assert (both["net_total"], both["reference"]) == (41, "SO-0002, SO-0003")
    [note] = (await owner.call("returnDelivery", **delivery, lines=units(1), deliver_again=False))["credit_notes"]
    assert (note["total"], await counts(owner, first)) == (12, ("completed", 3, 3, 0, 3, 0))
    # An allowance for goods that they keep does not reopen the order.
    await owner.call("creditInvoice", invoice_id=both["invoice_id"], lines=[{"line": 1, "quantity": 1}])
    assert await counts(owner, first) == ("completed", 3, 3, 0, 3, 0)
    margin = await owner.call("queryData", dataset="sales_lines", measures=["net", "cost"])
    assert (margin["rows"], await business.breaches()) == ([[24, 16]], [])
