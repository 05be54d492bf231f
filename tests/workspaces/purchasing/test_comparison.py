import pytest

from services.base.refusals import Refusal
from tests.support.books import draft, untaxed
from tests.support.browser import signed_in
from tests.support.business import D
from tests.support.stock import units


@pytest.fixture
async def order(owner, supplier):
    lines = [*units(10, unit_price=5, discount_percent=20), untaxed(6, description="Carriage")]
    made = await owner.call("createPurchaseOrder", contact_id=supplier, lines=lines)
    await owner.call("receiveStock", order_id=made["order_id"], sku="MUG", quantity=6)
    return {"order_id": made["order_id"]}


async def test_a_bill_is_compared_with_what_was_ordered_received_and_billed_before(owner, supplier, order):
    async def compared(bill):
        result = await owner.call("compareBill", invoice_id=bill["invoice_id"])
        return result["matches"], [line["differences"] for line in result["lines"]]

    first = await owner.call("billPurchaseOrder", **order, received_only=True)
    assert (first["warnings"], await compared(first)) == ([], (True, [[], []]))
    lines = [*units(5, unit_price="4.125"), untaxed(2, description="Pallet")]
    second = await draft(
        owner, *lines, type="purchase_invoice", contact_id=supplier, purchase_order_id=order["order_id"]
    )
    assert second["warnings"][-3:] == [
        "Line 1 is billed at GBP 4.125, and was ordered at GBP 4.00. That is GBP 0.63 more, before tax.",
        "Line 1 brings the quantity billed to 11, but you have received 6.",
        "Line 2 is not on the purchase order PO-0001.",
    ]
    assert await compared(second) == (False, [["price", "more_than_ordered", "more_than_received"], ["not_ordered"]])
    assert await compared(first) == (True, [[], []])

    await owner.call("approveInvoice", invoice_id=first["invoice_id"])
    await owner.call("creditInvoice", invoice_id=first["invoice_id"], lines=[{"line": 1, "quantity": 6}])
    assert (await compared(second))[1][0] == ["price", "less_than_received"]
    approved = await owner.call("approveInvoice", invoice_id=second["invoice_id"], confirm=True)
    assert any("GBP 0.63 more" in warning for warning in approved["warnings"])


async def test_a_price_with_its_tax_in_it_is_the_same_price(owner, supplier):
    made = await owner.call(
        "createPurchaseOrder", contact_id=supplier, lines=units(3, unit_price="3.33", tax_type="standard")
    )
    bill = {"type": "purchase_invoice", "contact_id": supplier, "purchase_order_id": made["order_id"]}
    for price, more, difference in [
        ("3.996", {"prices_include_tax": True}, 0),
        ("3.30", {}, D("-0.09")),
        ("3.33", {"currency": "EUR", "exchange_rate": "0.85"}, None),
    ]:
        made = await draft(owner, *units(3, unit_price=price, tax_type="standard"), **bill, **more)
        [line] = (await owner.call("compareBill", invoice_id=made["invoice_id"]))["lines"]
        assert line["price_difference"] == difference
    assert any("prices were not compared" in warning for warning in made["warnings"])
    with pytest.raises(Refusal, match="not for a purchase order"):
        await owner.call("compareBill", invoice_id=(await draft(owner, untaxed(1)))["invoice_id"])


async def test_the_person_who_approves_an_agents_call_sees_the_differences(server, business, owner, order):
    bill = await owner.call("billPurchaseOrder", **order)
    await owner.call("updateInvoice", invoice_id=bill["invoice_id"], change_lines=[{"line": 2, "unit_price": 9}])
    agent = await business.member("finance")
    await owner.in_person.call("setAgentLimit", member=agent.email, effect="billed", period="day", amount=1)
    held = await agent.refused("approval_required", "approveInvoice", invoice_id=bill["invoice_id"])
    async with signed_in(owner) as client:
        page = (await client.get(f"/approvals/{held.details['approval_id']}")).text
    assert "Line 1 brings the quantity billed to 10, but you have received 6." in page
    assert "Line 2 is billed at £9.00, and was ordered at £6.00." in page
