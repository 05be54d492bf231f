import asyncio
import random
from dataclasses import replace
from datetime import timedelta

import pytest

from services.base.refusals import Refusal
from tests.support.books import customer, draft
from tests.support.business import D
from tests.support.orders import invoice, order
from tests.support.stock import receive, ship, units
from workspaces.stock.reordering.quantities import Position, quantity_to_order


@pytest.fixture
async def shelf(business, owner, supplier):
    """Oil will run low before more can come, mugs are on back-order, and jugs have no supplier."""
    today, mill = business.workspace.today(), await customer(owner, "Molino", currency="EUR")
    terms = {"contact_id": mill, "price": "5.5", "pack_size": 12, "lead_days": 15}
    await owner.call("createItem", sku="OIL", name="Oil", reorder_level=20, reorder_quantity=50, suppliers=[terms])
    await owner.call("createItem", sku="JUG", name="Jug", reorder_level=2)
    await owner.call("createItem", sku="TEA", name="Tea", reorder_level=2, suppliers=[terms])
    await owner.call("saveItemSupplier", sku="MUG", contact_id=supplier, price=4)
    await receive(owner, 9, 1, "TEA")
    await receive(owner, 220, 5, "OIL", date=today - timedelta(days=100))
    await ship(owner, 180, "OIL", date=today - timedelta(days=20))
    await receive(owner, 50, 4)
    lines = units(80, unit_price=9, tax_type="zero_rated")
    await owner.call("createSalesOrder", contact_id=await customer(owner), lines=lines, confirm=True)
    return await owner.call("createPurchaseOrder", contact_id=supplier, lines=units(10), date=today - timedelta(days=1))


async def suggested(member, **arguments):
    return {each["sku"]: each["quantity"] for each in (await member.call("suggestReorder", **arguments))["items"]}


async def test_what_is_low_becomes_one_order_for_each_supplier_once(business, owner, supplier, shelf):
    result = await owner.call("suggestReorder")
    assert [(each["sku"], each["quantity"], each["reason"]) for each in result["items"][:2]] == [
        (
            "OIL",
            60,
            "40 available. About 30 will sell in the 15 days that delivery takes. That leaves 10, and the reorder "
            "level is 20. The usual order is 50. It comes in packs of 12.",
        ),
        ("MUG", 20, "0 available, 30 on back-order, 10 on order. That is 20 short."),
    ]
    assert "No supplier is known for JUG" in result["warnings"][0]
    assert await suggested(owner, contact_id=supplier) == {"MUG": 20}

    calls = await asyncio.gather(*(owner.call("reorderStock") for _ in range(3)))
    orders = [order for call in calls for order in call["orders"]]
    arrives = str(business.workspace.today() + timedelta(days=15))
    assert [(each["contact_name"], each["currency"], each["net_total"], each["expected_date"]) for each in orders] == [
        ("Molino", "EUR", 330, arrives),
        ("Potter & Kiln", "GBP", 80, None),
    ]
    assert await suggested(owner) == {"JUG": 3}
    await owner.call("updatePurchaseOrder", order_id=shelf["order_id"], closed=True)
    assert await suggested(owner) == {"MUG": 10, "JUG": 3}


async def test_suggestions_can_be_edited_and_a_repeat_is_asked_about(business, owner, supplier, shelf):
    for lines, reason in [
        (units(1, "JUG"), "Choose a supplier for JUG"),
        (units(1, "JUG", contact_id=supplier), "what one JUG costs in GBP"),
        (units(1) * 2, "given twice"),
    ]:
        with pytest.raises(Refusal, match=reason):
            await owner.call("reorderStock", lines=lines)
    lines = [*units(5), *units(1, "JUG", contact_id=supplier, unit_price=7), *units(13, "OIL", unit_price=5)]
    made = await owner.call("reorderStock", lines=lines)
    assert [order["net_total"] for order in made["orders"]] == [27, 65]
    assert made["warnings"] == ["OIL comes in packs of 12, and you ordered 13."]
    with pytest.raises(Refusal, match="15 of MUG are on order already, on PO-0001, PO-0002"):
        await owner.call("reorderStock", lines=lines)
    # The jug's supplier and price are now known from its last order.
    assert (await owner.call("suggestReorder"))["orders"][0]["net_total"] == 15 * 4 + 2 * 7

    [last] = await business.sql("SELECT id FROM audit_entries WHERE tool = 'reorderStock' AND outcome = 'ok'")
    await owner.call("undoCalls", call_ids=[last["id"]], confirm=True)
    assert await suggested(owner) == {"OIL": 60, "MUG": 20, "JUG": 3}


async def test_invoiced_goods_count_once_until_they_leave(owner):
    await receive(owner, 10, 4)
    buyer, priced = await customer(owner), {"unit_price": 9, "tax_type": "standard"}
    await invoice(owner, await order(owner, 6, contact_id=buyer, lines=units(6, **priced), invoice_by="ordered"))
    sale = {"invoice_id": (await draft(owner, *units(7, **priced), contact_id=buyer))["invoice_id"]}
    assert await suggested(owner) == {}
    await owner.call("approveInvoice", **sale)
    [mugs] = (await owner.call("suggestReorder"))["items"]
    assert mugs["reason"] == "4 available, 7 invoiced and not dispatched. That is 3 short."
    await owner.call("reserveStock", lines=units(2), contact_id=buyer)
    assert await suggested(owner) == {"MUG": 3}
    await owner.call("dispatchInvoice", **sale, use_earlier_goods=True)
    assert await suggested(owner) == {"MUG": 3}


def test_an_order_is_whole_packs_and_ends_the_need():
    dice = random.Random(3)

    def some(most):
        return D(dice.randint(1, most * 2)) / 2

    for _ in range(2000):
        maybe = [dice.choice([None, some(most)]) for most in (50, 60, 12)]
        position = Position(some(60), some(30), some(20), some(300), dice.randint(30, 90), dice.randint(0, 30), *maybe)
        quantity = quantity_to_order(position)
        assert quantity >= 0 == quantity % (position.pack_size or quantity or 1)
        assert quantity_to_order(replace(position, on_order=position.on_order + quantity)) == 0
