from decimal import Decimal as D

from tests.support.books import amount_due, approved, line, trial_balance, untaxed
from tests.support.invoicing import undo_last


async def test_a_bad_debt_is_booked_and_reversed_when_they_pay_after_all(business, owner):
    key = {"invoice_id": (await approved(owner, line(100, 20)))["invoice_id"]}
    await owner.call("recordPayment", **key, amount=30)
    before = await trial_balance(business)
    await owner.refused("invalid_input", "writeOffInvoice", **key, amount=91)
    done = await owner.call("writeOffInvoice", **key, reason="In liquidation")
    assert (done["status"], done["amount_due"], done["written_off"]) == ("paid", 0, 90)
    assert await trial_balance(business) == {"bank": 30, "bad_debts": 90, "sales": -100, "output_tax": -20}
    events = [each["event"] for each in (await owner.call("getInvoice", **key))["history"]]
    assert ("invoice.written_off" in events, "invoice.paid" in events) == (True, False)
    # None of these may turn it into money that the customer could ask for.
    write_off = (await owner.call("getInvoice", **key))["settlements"][-1]["record_id"]
    await owner.refused("conflict", "releaseCredit", **key, credit_id=write_off)
    await owner.refused("conflict", "refundPayment", credit_id=write_off, amount=1)
    for tool in ("creditInvoice", "voidInvoice", "writeOffInvoice"):
        await owner.refused("conflict", tool, **key)
    assert await business.breaches() == []
    back = await owner.call("writeOffInvoice", **key, reverse=True)
    assert (back["status"], back["amount_due"], back["written_off"]) == ("approved", 90, 0)
    await owner.refused("conflict", "writeOffInvoice", **key, reverse=True)
    assert (await trial_balance(business), await business.breaches()) == (before, [])


async def test_tax_comes_back_exactly_and_where_the_country_wants_it(new_business):
    for country, currency, rate, left in (
        ("GB", "GBP", 20, {"output_tax": D("-2.00"), "input_tax": D("2.00")}),
        ("DE", "EUR", 19, {}),
    ):
        business = await new_business(country=country, currency=currency)
        key = {"invoice_id": (await approved(business.owner, line(10, rate)))["invoice_id"]}
        for amount in (3.33, 3.33, None):
            await business.owner.call("writeOffInvoice", **key, amount=amount, adjust_tax=True)
        assert await trial_balance(business) == {"sales": -10, "bad_debts": 10} | left
        assert await business.breaches() == []


async def test_a_foreign_bill_is_written_off_at_its_own_rate_and_undone(business, owner):
    bill = await approved(owner, untaxed(100), type="purchase_invoice", currency="USD", exchange_rate=0.8)
    await owner.call("writeOffInvoice", invoice_id=bill["invoice_id"], amount=25)
    assert await trial_balance(business) == {"purchases": 60, "payables": -60}
    await owner.call("writeOffInvoice", invoice_id=bill["invoice_id"], reverse=True)
    assert (await undo_last(owner, "writeOffInvoice"))["not_reversed"] == []
    assert (await amount_due(owner, bill), await business.breaches()) == (75, [])


async def test_it_counts_against_an_agents_limit_and_can_be_undone(business, owner):
    invoice = await approved(owner, untaxed(100))
    await owner.in_person.call("setAgentLimit", member=owner.email, effect="written_off", period="day", amount=50)
    await owner.call("writeOffInvoice", invoice_id=invoice["invoice_id"], amount=40)
    assert (await undo_last(owner, "writeOffInvoice"))["not_reversed"] == []
    await owner.refused("approval_required", "writeOffInvoice", invoice_id=invoice["invoice_id"], amount=40)
    assert (await amount_due(owner, invoice), await business.breaches()) == (100, [])


async def test_part_of_a_credit_note_that_charges_gives_back_only_its_share_of_the_tax(business, owner):
    note = await approved(owner, line(-100, 20), type="sales_credit_note")
    await owner.call("writeOffInvoice", invoice_id=note["invoice_id"], amount=30, adjust_tax=True)
    balances = await trial_balance(business)
    assert (balances["bad_debts"], balances["input_tax"]) == (25, 5)


async def test_the_reason_goes_when_the_contact_is_erased(business, owner):
    invoice = await approved(owner, line(100, 20))
    await owner.call("writeOffInvoice", invoice_id=invoice["invoice_id"], reason="In hospital since May")
    await owner.in_person.call("eraseContact", contact_id=invoice["contact_id"])
    assert [row["reason"] for row in await business.sql("SELECT reason FROM write_offs")] == [None]
