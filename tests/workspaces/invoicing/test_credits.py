import pytest

from services.calls.pipeline import call_tool
from tests.support.books import amount_due, approved, draft, line, trial_balance, untaxed
from tests.support.business import D


@pytest.fixture
async def business(new_business):
    return await new_business(country="DE")


async def test_units_credited_one_at_a_time_give_back_exactly_the_tax(business, owner):
    invoice = await approved(owner, line(9.99, 19, quantity=3))
    one = {"invoice_id": invoice["invoice_id"], "lines": [{"line": 1, "quantity": 1}]}
    notes = [await owner.call("creditInvoice", **one) for _ in range(3)]
    assert [note["tax_total"] for note in notes] == [D("1.90"), D("1.90"), D("1.89")]
    assert [note["number"] for note in notes] == ["CN-0001", "CN-0002", "CN-0003"]
    await owner.refused("conflict", "creditInvoice", **one)
    assert (await trial_balance(business), await amount_due(owner, invoice)) == ({}, 0)


async def test_crediting_a_paid_invoice_leaves_credit_to_refund(business, owner):
    invoice = await approved(owner, line(200, 19))
    await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=238)
    note = await owner.call("creditInvoice", invoice_id=invoice["invoice_id"], lines=[{"line": 1, "amount": 50}])
    assert (note["invoice_amount_due"], note["amount_due"]) == (0, D("59.50"))
    [balance] = (await owner.call("examineContact", contact_id=invoice["contact_id"]))["balances"]
    assert (balance["due"], balance["credit"]) == (0, D("59.50"))
    await owner.refused("conflict", "refundPayment", credit_id=note["invoice_id"], amount=59.51)
    await owner.call("refundPayment", credit_id=note["invoice_id"], amount=59.5)
    assert await trial_balance(business) == {"bank": D("178.5"), "sales": -150, "output_tax": D("-28.5")}
    await owner.refused("conflict", "voidInvoice", invoice_id=note["invoice_id"])


async def test_the_rest_can_be_credited_after_an_amount_was(business, owner):
    invoice = await approved(owner, line(10, 19, quantity=3), line(5, 7))
    await owner.call("creditInvoice", invoice_id=invoice["invoice_id"], lines=[{"line": 1, "amount": 25}])
    await owner.refused(
        "conflict", "creditInvoice", invoice_id=invoice["invoice_id"], lines=[{"line": 1, "quantity": 1}]
    )
    assert (await owner.call("creditInvoice", invoice_id=invoice["invoice_id"]))["net_total"] == 10
    assert await trial_balance(business) == {}


async def test_a_discounted_invoice_cannot_be_credited_past_its_total(owner):
    invoice = await approved(owner, untaxed(100), untaxed(20, quantity=-1))
    await owner.refused("conflict", "creditInvoice", invoice_id=invoice["invoice_id"], lines=[{"line": 1}])
    assert (await owner.call("creditInvoice", invoice_id=invoice["invoice_id"]))["total"] == 80


async def test_voiding_a_credit_note_makes_the_invoice_due_and_creditable_again(business, owner):
    invoice = await approved(owner, line(100, 19))
    note = await owner.call("creditInvoice", invoice_id=invoice["invoice_id"])
    await owner.refused("conflict", "voidInvoice", invoice_id=invoice["invoice_id"])
    await owner.call("voidInvoice", invoice_id=note["invoice_id"])
    assert await amount_due(owner, invoice) == 119
    assert (await owner.call("creditInvoice", invoice_id=invoice["invoice_id"]))["total"] == 119
    assert await business.breaches() == []


async def test_a_credit_note_of_its_own_is_applied_and_released(business, owner):
    bill = await approved(owner, untaxed(100), type="purchase_invoice")
    note = await approved(owner, untaxed(30), type="purchase_credit_note", contact_id=bill["contact_id"])
    sale = await approved(owner, untaxed(100), contact_id=bill["contact_id"])
    await owner.refused("conflict", "applyCredit", invoice_id=sale["invoice_id"])
    assert (await owner.call("applyCredit", invoice_id=bill["invoice_id"]))["amount_due"] == 70
    released = await owner.call("releaseCredit", invoice_id=bill["invoice_id"], credit_id=note["invoice_id"])
    assert (released["amount_due"], await amount_due(owner, note), await business.breaches()) == (100, 30, [])


async def test_a_credit_gives_back_tax_that_was_charged_as_the_business_deregistered(business, owner):
    key = {"invoice_id": (await draft(owner, line(100, 19)))["invoice_id"]}
    under_way = await owner.caller()
    await owner.call("updateCompany", tax_registered=False)
    await call_tool(business.runtime, under_way, "approveInvoice", key)
    await owner.call("creditInvoice", **key)
    assert await trial_balance(business) == {}


@pytest.mark.parametrize("voided", [0, 1])
async def test_the_last_units_take_up_the_rounding_after_a_credit_note_was_voided(business, owner, voided):
    key = {"invoice_id": (await approved(owner, untaxed(3.333333, quantity=3)))["invoice_id"]}
    notes = [await owner.call("creditInvoice", **key, lines=[{"line": 1, "quantity": 1}]) for _ in range(3)]
    await owner.call("voidInvoice", invoice_id=notes[voided]["invoice_id"])
    if not voided:
        await owner.call("voidInvoice", invoice_id=notes[2]["invoice_id"])
    last = await owner.call("creditInvoice", **key, lines=[{"line": 1, "quantity": 1 if voided else 2}])
    assert (last["invoice_amount_due"], await trial_balance(business)) == (0, {})
