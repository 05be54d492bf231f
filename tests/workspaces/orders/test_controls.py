"""What the warehouse may see, and what credit control and an agent's limits make of orders."""

import json

from services.base.refusals import Refusal
from tests.support.agent_controls import approve, held, limit, undo
from tests.support.books import customer, draft
from tests.support.orders import counts, deliver, invoice, order, stock_mugs
from tests.support.registry import CALLABLE
from tests.support.stock import reserve, units


async def test_the_warehouse_picks_delivers_and_takes_returns_and_sees_no_price(business, owner):
    await stock_mugs(owner, 5)
    listed = await owner.call("savePriceList", name="Trade", prices=[{"sku": "MUG", "price": 4321.75}])
    contact_id = await customer(owner, price_list_id=listed["price_list_id"])
    await owner.call("saveContactAddress", contact_id=contact_id, label="Dock Road unit", street="9 Dock Road")
    seller, picker = [(await business.member(role)).in_person for role in ("sales", "warehouse")]
    details = {"contact_id": contact_id, "deliver_to": "dock road", "notes": "Agreed at 4321.75"}
    named = await order(seller, 7, **details)
    await owner.call("saveContactAddress", contact_id=contact_id, label="Dock Road unit", street="1 New Street")
    await seller.refused("not_permitted", "deliverSalesOrder", **named)

    seen = [await picker.call("getPickList", order_id="SO-0001"), await picker.call("deliverSalesOrder", **named)]
    assert [each["delivery_address"]["street"] for each in seen] == ["9 Dock Road"] * 2
    delivery = {"delivery_id": seen[1]["delivery_id"]}
    await invoice(owner, named)
    seen.append(await picker.call("returnDelivery", **delivery, lines=units(1), deliver_again=False))
    assert (seen[-1]["credit_notes"], len(seen[-1]["warnings"])) == ([], 1)
    assert len((await owner.call("searchSalesOrders", status="to_credit"))["items"]) == 1
    await owner.call("creditSalesOrder", **named)
    assert await counts(owner, named, "invoiced", "to_credit", "to_invoice") == ("partly_delivered", 4, 0, 0)

    asked = [
        ("deliverSalesOrder", named | {"lines": units(2)}),
        ("returnDelivery", delivery | {"deliver_again": False, "credit": True}),
        *(("queryData", {"dataset": name}) for name in ("sales_orders", "deliveries", "sales_lines", "stock_moves")),
    ]
    known = named | delivery | {"contact_id": contact_id, "sku": "MUG", "price_list_id": listed["price_list_id"]}
    for tool in (tool for tool in CALLABLE if not tool.writes):
        takes = tool.input_schema["properties"]
        asked += [(tool.name, {}), *((tool.name, {name: known[name]}) for name in known if name in takes)]
        if "record_id" in takes:
            asked += [(tool.name, {"record_id": each}) for each in (contact_id, *named.values(), *delivery.values())]
    caller = await picker.caller()
    for tool, arguments in asked:
        try:
            if caller.may(business.runtime.tools[tool].permission):
                seen.append(await picker.call(tool, **arguments))
        except Refusal as refusal:
            seen.append(refusal.message)
    told = json.dumps(seen, default=str).replace(",", "")
    # The price, and the order, the invoice and the credit note before and after tax.
    amounts = ("4321.75", "30252.25", "36302.7", "21608.75", "25930.5", "5186.1")
    assert ([each for each in amounts if each in told], "DN-0001" in told) == ([], True)


async def test_confirmed_orders_count_against_a_credit_limit_once(business, owner):
    await stock_mugs(owner, 50)
    person, contact_id = owner.in_person, await customer(owner, credit_limit=150)
    seller = (await business.member("sales")).in_person

    async def exposure():
        credit = (await owner.call("examineContact", contact_id=contact_id))["credit"]
        return credit["orders"], credit["invoices"]

    named = await order(seller, 10, contact_id=contact_id)
    more = {"contact_id": contact_id, "lines": units(3), "confirm": True}
    await seller.refused("not_permitted", "createSalesOrder", **more, past_credit_limit=True)
    await seller.refused("not_permitted", "updateSalesOrder", **named, add_lines=units(3))
    await held(owner, "createSalesOrder", **more, past_credit_limit=True)
    await person.refused("conflict", "createSalesOrder", **more)
    await person.call("createSalesOrder", **more, past_credit_limit=True)
    await deliver(owner, named, 4)
    drafted = await owner.call("invoiceSalesOrder", **named)
    assert await exposure() == (156, 0)
    await owner.call("approveInvoice", invoice_id=drafted["invoice_id"])
    assert await exposure() == (108, 48)
    await owner.call("updateContact", contact_id=contact_id, on_stop=True)
    await (await business.member("warehouse")).refused("not_permitted", "deliverSalesOrder", **named)
    await owner.call("closeSalesOrder", **named)
    assert await exposure() == (36, 48)


async def test_an_agents_limits_count_what_it_confirms_and_what_it_adds(business, owner):
    await stock_mugs(owner, 50)
    agent = await business.member("admin")
    for effect, amount in (("ordered", 150), ("stock_adjusted", 0), ("stock_moved", 20)):
        await limit(business, agent, effect, amount)
    named, unconfirmed = await order(agent, 10), await order(agent, 30, confirm=False)
    await held(agent, "updateSalesOrder", **named, change_lines=[{"line": 1, "quantity": 13}])
    await deliver(agent, named, 5)
    await held(agent, "deliverSalesOrder", **named)
    await approve(business, await held(agent, "confirmSalesOrder", **unconfirmed))
    assert await counts(owner, unconfirmed, "reserved") == ("confirmed", 30)


async def test_a_stop_holds_goods_that_are_on_no_order(business, owner):
    await stock_mugs(owner, 50)
    contact_id, picker = await customer(owner), await business.member("warehouse")
    sale = {"invoice_id": (await draft(owner, *units(3), contact_id=contact_id))["invoice_id"]}
    await owner.call("approveInvoice", **sale)
    aside = {"reservation_id": await reserve(owner, 2, contact_id=contact_id)}
    await owner.call("updateContact", contact_id=contact_id, on_stop=True)
    for tool, given in [("dispatchInvoice", sale | {"use_earlier_goods": False}), ("dispatchStock", aside)]:
        await picker.refused("not_permitted", tool, **given, confirm=True)
        await held(owner, tool, **given, confirm=True)
        await owner.in_person.refused("conflict", tool, **given)
        assert (await owner.in_person.call(tool, **given, confirm=True))["cost"] > 0


async def test_a_drafts_prices_follow_its_date_and_no_agent_names_their_source(business, owner):
    await stock_mugs(owner, 0)
    offer = [{"sku": "MUG", "price": 8, "date_from": "2026-04-01"}]
    listed = {"price_list_id": (await owner.call("savePriceList", name="Trade", prices=offer))["price_list_id"]}
    contact_id = await customer(owner, **listed)
    lines = [*units(1), *units(1, unit_price=7)]
    named = await order(owner, 1, contact_id=contact_id, lines=lines, date="2026-04-02", confirm=False)
    assert (await owner.call("updateSalesOrder", **named, date="2026-03-02"))["net_total"] == 10 + 7
    await owner.call("savePriceList", **listed, prices=[])
    await undo(owner, "updateSalesOrder")
    restored = (await owner.call("getSalesOrder", **named))["lines"]
    assert [(each["unit_price"], each["price_source"]) for each in restored] == [(8, "price_list"), (7, "typed")]
    mislabelled = units(1, unit_price=1, priced_as="price_list:1:Trade")
    for order_id in (named["order_id"], "SO-0001"):
        refusal = await owner.refused("invalid_input", "updateSalesOrder", order_id=order_id, add_lines=mislabelled)
        assert "Leave it out" in refusal.message
