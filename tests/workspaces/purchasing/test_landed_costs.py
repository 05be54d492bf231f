import asyncio
import random
from datetime import timedelta

import pytest

from services.base.refusals import Refusal
from tests.support.books import approved, customer, draft, trial_balance, untaxed
from tests.support.business import D
from tests.support.stock import held, receive, ship, units


@pytest.fixture
def ago(business):
    return lambda days: business.workspace.today() - timedelta(days=days)


@pytest.fixture
async def carrier(owner):
    return await customer(owner, "Swift Freight")


@pytest.fixture
def freight(owner, carrier):
    async def make(*lines, **more):
        lines = [each if isinstance(each, dict) else untaxed(each) for each in lines]
        made = await draft(owner, *lines, type="purchase_invoice", contact_id=carrier, **more)
        return await owner.call("approveInvoice", invoice_id=made["invoice_id"], confirm=True)

    return make


@pytest.fixture
async def receipt(owner, ago):
    """In 100 at 10, out 40, in 40 at 13, out 30."""
    first, buyer = await receive(owner, 100, 10, date=ago(40)), await customer(owner)

    async def sell(quantity, day):
        lines = units(quantity, unit_price=20, tax_type="zero_rated")
        made = await draft(owner, *lines, contact_id=buyer, invoice_date=day)
        await owner.call("approveInvoice", invoice_id=made["invoice_id"], dispatch=True)

    await sell(40, ago(30))
    await receive(owner, 40, 13, date=ago(20))
    await sell(30, ago(10))
    return first["movement_id"]


async def costs(business):
    """Stock, cost of sales, the expense, and what is accrued beyond the goods of `receipt`."""
    balances = await trial_balance(business)
    assert await business.breaches() == []
    found = [balances.get(use, 0) for use in ("stock", "cost_of_sales", "purchases")]
    return (*found, -balances["goods_not_billed"] - 1520)


async def test_the_sold_share_reaches_cost_of_sales_and_margins_and_the_later_bill_clears_it(
    business, owner, receipt, freight
):
    assert await costs(business) == (784, 736, 0, 0)
    cost = await owner.call("addLandedCost", movement_id=receipt, amount=200)
    assert (cost["to_cost_of_sales"], cost["to_stock"], cost["status"]) == (116, 84, "awaiting_bill")
    assert await costs(business) == (868, 852, 0, 200)
    margins = await owner.call("queryData", dataset="sales_lines", measures=["cost", "margin"], date_from="2000-01-01")
    assert margins["rows"] == [[852, 548]]
    with pytest.raises(Refusal, match="already have a landed cost"):
        await owner.call("addLandedCost", movement_id=receipt, amount=200)
    with pytest.raises(Refusal, match="Reverse the landed cost first"):
        await owner.call("reverseStockMovement", movement_id=receipt)

    bill = await freight(200)
    assert "awaits its bill" in bill["warnings"][0]
    this = {"landed_cost_id": cost["landed_cost_id"]}
    with pytest.raises(Refusal, match="updateLandedCost"):
        await owner.call("addLandedCost", movement_id=receipt, invoice_id=bill["invoice_id"])
    await owner.call("updateLandedCost", **this, invoice_id=bill["invoice_id"])
    assert await costs(business) == (868, 852, 0, 0)

    voided = await owner.call("voidInvoice", invoice_id=bill["invoice_id"])
    assert "awaits another bill" in voided["warnings"][0]
    assert await costs(business) == (868, 852, 0, 200)
    # The same supplier and the same amount leave no doubt.
    assert "clears the landed cost" in (await freight(200))["warnings"][0]
    assert await costs(business) == (868, 852, 0, 0)
    await owner.call("reverseLandedCost", **this)
    assert await costs(business) == (784, 736, 200, 0)


async def test_a_bill_gives_its_expense_once_and_credits_take_it_back(business, owner, receipt, freight):
    bill = {"invoice_id": (await freight(untaxed(250) | {"tax_type": "standard"}))["invoice_id"]}
    calls = [owner.call("addLandedCost", movement_id=receipt, amount=200, confirm=True, **bill) for _ in range(3)]
    [cost] = [each for each in await asyncio.gather(*calls, return_exceptions=True) if not isinstance(each, Refusal)]
    assert await costs(business) == (868, 852, 50, 0)
    await owner.call("creditInvoice", **bill, lines=[{"line": 1, "amount": 50}])
    assert await costs(business) == (868, 852, 0, 0)
    note = await owner.call("creditInvoice", **bill, lines=[{"line": 1, "amount": 100}])
    assert "now bear GBP 100.00" in note["warnings"][0]
    assert await costs(business) == (826, 794, 0, 0)
    await owner.call("voidInvoice", invoice_id=note["invoice_id"])
    assert await costs(business) == (868, 852, 0, 0)

    await owner.call("reverseLandedCost", landed_cost_id=cost["landed_cost_id"])
    assert (await owner.call("addLandedCost", movement_id=receipt, **bill))["amount"] == 200
    with pytest.raises(Refusal, match="cost of other goods"):
        await owner.call("reverseLandedCost", landed_cost_id=cost["landed_cost_id"], restore=True)


async def test_a_locked_period_stays_as_it_was(business, owner, receipt, freight, ago):
    async def valued(day):
        report = await owner.call("getStockValuation", date=day)
        return report["total"], report["items"][0]["value"]

    bill = await freight(200, invoice_date=ago(35))
    await owner.in_person.call("lockPeriod", date=ago(25))
    cost = await owner.call("addLandedCost", movement_id=receipt, invoice_id=bill["invoice_id"])
    assert await costs(business) == (868, 852, 0, 0)
    posted = await business.sql("SELECT DISTINCT date FROM journal_entries WHERE source = 'landed_cost' ORDER BY 1")
    assert [row[0] for row in posted] == [ago(24), ago(10)]
    assert [await valued(ago(days)) for days in (35, 25, 24)] == [(1000, 1000), (600, 600), (720, 720)]
    await owner.in_person.call("reopenPeriod", date=ago(50))
    await owner.call("reverseLandedCost", landed_cost_id=cost["landed_cost_id"])
    assert [await valued(ago(days)) for days in (35, 24)] == [(1000, 1000), (600, 600)]
    assert await costs(business) == (784, 736, 200, 0)


async def test_shares_add_up_and_goods_sent_back_lose_theirs(business, owner, supplier, freight):
    await owner.call("createItem", sku="JUG", name="Jug")
    lines = [*units(10, unit_cost=1), *units(10, "JUG", unit_cost=4)]
    first = await owner.call("receiveStock", lines=lines, contact_id=supplier)
    both = {"movement_ids": [first["movement_id"], (await receive(owner, 10, 1))["movement_id"]]}
    await owner.call("returnStock", contact_id=supplier, lines=units(5, "JUG"))
    cost = await owner.call("addLandedCost", **both, amount=100, share_by="quantity")
    assert [share["amount"] for share in cost["shares"]] == [D("33.33"), D("33.34"), D("33.33")]
    assert (cost["to_stock"], cost["to_stock_differences"]) == (D("83.33"), D("16.67"))

    rent = untaxed(30, account="6100")
    bill = {"invoice_id": (await freight(50, rent, currency="USD", exchange_rate="1.2"))["invoice_id"]}
    with pytest.raises(Refusal, match="which account"):
        await owner.call("addLandedCost", **both, **bill, amount=10)
    dollars = await freight(80, currency="USD", exchange_rate="1.2")
    with pytest.raises(Refusal, match="is for USD 80"):
        await owner.call("addLandedCost", **both, invoice_id=dollars["invoice_id"], amount=80)
    cost = await owner.call("addLandedCost", **both, **bill, account="Purchases")
    assert [share["amount"] for share in cost["shares"]] == [10, 40, 10]
    assert await business.breaches() == []


async def test_what_cannot_have_or_give_a_landed_cost(owner, supplier, freight):
    free, opening = await receive(owner, 5, 0), await receive(owner, 5, 1, opening=True)
    goods = await approved(owner, *units(5, unit_price=4), type="purchase_invoice", contact_id=supplier)
    unapproved = await draft(owner, untaxed(5), type="purchase_invoice", contact_id=supplier)
    for arguments, reason in [
        ({"movement_id": opening["movement_id"], "amount": 5}, "not a receipt"),
        ({"movement_id": None, "amount": 5}, "at least one receipt"),
        ({"amount": 5}, "by quantity"),
        ({"amount": "0.001"}, "smallest unit"),
        ({}, "Enter an amount"),
        ({"invoice_id": goods["invoice_id"]}, "no expense"),
        ({"invoice_id": unapproved["invoice_id"]}, "Approve it first"),
        ({"invoice_id": (await freight(5))["invoice_id"], "amount": 6}, r"only GBP 5\.00"),
    ]:
        with pytest.raises(Refusal, match=reason):
            await owner.call("addLandedCost", **{"movement_id": free["movement_id"]} | arguments)


async def test_any_sequence_keeps_the_books_and_can_be_taken_back(business, owner, freight, ago):
    dice = random.Random(7)
    receipts = [(await receive(owner, 7, D("3.33") + n, date=ago(9 - n)))["movement_id"] for n in range(3)]
    await ship(owner, 5, date=ago(8))
    await ship(owner, 11, date=ago(2))
    before, made = await held(owner), []
    bills = [(await freight(amount))["invoice_id"] for amount in (40, 25)]
    for _ in range(30):
        some = {"amount": D(dice.randint(1, 1500)) / 100, "invoice_id": dice.choice([None, *bills]), "confirm": True}
        one = {"landed_cost_id": dice.choice(made)} if made else None
        tool, arguments = dice.choice(
            [
                ("addLandedCost", some | {"movement_ids": dice.sample(receipts, dice.randint(1, 3))}),
                ("creditInvoice", {"invoice_id": dice.choice(bills), "lines": [{"line": 1, "amount": 9}]}),
                *(
                    [("updateLandedCost", one | some), ("reverseLandedCost", one | {"restore": dice.random() < 0.5})]
                    if one
                    else []
                ),
            ]
        )
        try:
            result = await owner.call(tool, **arguments)
        except Refusal as refusal:
            assert refusal.code != "internal_error"  # noqa: PT017
        else:
            made += [result["landed_cost_id"]] if tool == "addLandedCost" else []
    assert await business.breaches() == []
    for cost in (await owner.call("searchLandedCosts"))["items"]:
        if cost["status"] != "reversed":
            await owner.call("reverseLandedCost", landed_cost_id=cost["landed_cost_id"])
    assert (await held(owner), await business.breaches()) == (before, [])
    assert (await trial_balance(business))["goods_not_billed"] == -7 * D("12.99")


async def test_an_agent_is_limited_by_the_amount_once_and_its_work_can_be_undone(business, owner, receipt, freight):
    agent, bill = await business.member("finance"), await freight(215)
    await owner.in_person.call("setAgentLimit", member=agent.email, effect="stock_adjusted", period="day", amount=220)
    cost = await agent.call("addLandedCost", movement_id=receipt, amount=200)
    final = {"invoice_id": bill["invoice_id"], "amount": 215}
    await agent.call("updateLandedCost", landed_cost_id=cost["landed_cost_id"], **final)
    assert await costs(business) == (D("874.30"), D("860.70"), 0, 0)
    await agent.refused("approval_required", "addLandedCost", movement_id=receipt, amount=6)
    calls = await business.sql("SELECT id FROM audit_entries WHERE tool LIKE '%LandedCost' AND outcome = 'ok'")
    await owner.in_person.call("undoCalls", call_ids=[call["id"] for call in calls], confirm=True)
    assert await costs(business) == (784, 736, 215, 0)
