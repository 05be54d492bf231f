"""The reports that read kept totals agree with the records themselves, whatever the days."""

import asyncio
import random
from collections import Counter
from datetime import timedelta

from tests.support.books import approved, customer, line, untaxed
from tests.support.random_work import RandomWork


async def test_the_tax_report_of_any_period_is_the_sum_of_its_invoices(business, owner, as_owner_role):
    dice, today, contact_id = random.Random(3), business.workspace.today(), await customer(owner)
    taxed = [(today - timedelta(days=dice.randrange(100)), 5 * (n + 1)) for n in range(12)]
    for day, net in taxed:
        await approved(owner, line(net, 20), contact_id=contact_id, invoice_date=day)
    for _ in range(25):
        first, last = sorted(today - timedelta(days=dice.randrange(110)) for _ in range(2))
        report = await owner.call("getTaxReport", date_from=first, date_to=last)
        assert report["output_tax"] == sum(net // 5 for day, net in taxed if first <= day <= last)
    assert await business.breaches() == []
    await as_owner_role.execute("UPDATE tax_totals SET net = net + 1 WHERE workspace_id = $1", business.workspace.id)
    assert "tax for the month" in " ".join(await business.breaches())


async def test_a_payment_in_advance_is_credit_until_the_day_that_it_is_used(business, owner):
    today, contact_id = business.workspace.today(), await customer(owner)
    paid_on, billed_on = today - timedelta(days=20), today - timedelta(days=10)
    payment = await owner.call("recordPayment", contact_id=contact_id, side="sales", amount=120, date=paid_on)
    invoice = await approved(owner, line(100, 20), contact_id=contact_id, invoice_date=billed_on)
    await owner.call("applyCredit", invoice_id=invoice["invoice_id"], credit_id=payment["payment_id"])
    [(used_on,)] = await business.sql("SELECT date FROM allocations")
    [before] = (await owner.call("getAgedBalances", date=billed_on - timedelta(days=1)))["items"]
    assert (before["credit"], before["total"]) == (-120, -120)
    assert (await owner.call("getAgedBalances", date=used_on))["items"] == []


async def owed_on(business, side, day):
    """The contacts, largest first, and the bands of them all, from every item and allocation."""
    items = await business.sql(
        """SELECT contact_id::text, due_date, amount < 0 AS is_credit, amount + coalesce(used, 0) AS amount,
                  base_amount + coalesce(base, 0) AS base
           FROM open_items o, LATERAL (
               SELECT sum(CASE o.id WHEN charge_id THEN -a.amount ELSE a.amount END) AS used,
                      sum(CASE o.id WHEN charge_id THEN -charge_base ELSE credit_base END) AS base
               FROM allocations a
               WHERE o.id IN (charge_id, credit_id) AND a.date <= $2 AND coalesce(released_on > $2, true)
           ) a WHERE side = $1 AND date <= $2 AND coalesce(cancelled_on > $2, true)""",
        side,
        day,
    )
    contacts, bands = Counter(), Counter()
    for item in (item for item in items if item["amount"]):
        late = (day - item["due_date"]).days
        ends = {"not_due": 0, "days_1_30": 30, "days_31_60": 60, "days_61_90": 90, "older": late}
        bands["credit" if item["is_credit"] else next(name for name in ends if late <= ends[name])] += item["base"]
        bands["total"] += item["base"]
        contacts[item["contact_id"]] += item["base"]
    return sorted(((total, contact_id) for contact_id, total in contacts.items()), reverse=True), bands


async def assert_aged_as_the_items_are(business, side, day):
    contacts, bands = await owed_on(business, side, day)
    seen, cursor = [], None
    while True:
        page = await business.owner.call("getAgedBalances", side=side, date=day, limit=3, cursor=cursor)
        assert Counter(page["totals"]) == bands
        seen += [(item["total"], item["contact_id"]) for item in page["items"]]
        if not (cursor := page["next_cursor"]):
            break
    assert seen == contacts


async def test_aged_balances_on_any_day_are_those_of_the_items(business, owner):
    dice, work, today = random.Random(8), RandomWork(8), business.workspace.today()
    await work.begin(owner)
    for _ in range(40):
        await work.step(owner)
    contacts = [await customer(owner, f"Firm {number}") for number in range(8)]
    for number in range(20):
        day = today + timedelta(days=dice.randrange(-130, 20))
        invoice = await approved(
            owner, untaxed(10 * dice.randint(1, 4)), contact_id=contacts[number % 8], invoice_date=day
        )
        if number % 3 == 0:
            paid = {"amount": dice.choice([5, 10, 60]), "date": today + timedelta(days=dice.randrange(-130, 20))}
            await owner.in_person.call("recordPayment", invoice_id=invoice["invoice_id"], confirm=True, **paid)
    await owner.in_person.call("mergeContacts", contact_id=contacts[0], duplicate_id=contacts[1], confirm=True)
    for days in (-70, -1, 0, 10, 100):
        await assert_aged_as_the_items_are(business, "sales", today + timedelta(days=days))
    await assert_aged_as_the_items_are(business, "purchase", today)
    assert await business.breaches() == []


async def test_no_posting_waits_for_the_contacts_balances_and_what_it_leaves_is_counted(business, owner, as_owner_role):
    today, loose = business.workspace.today(), "SELECT FROM contact_balances WHERE is_loose"
    contacts = [await customer(owner, f"Firm {number}") for number in range(6)]
    invoices = [await approved(owner, untaxed(10 + n), contact_id=contact) for n, contact in enumerate(contacts)]
    async with business.transaction() as keeper:
        await keeper.execute("UPDATE open_items SET label = label WHERE id = $1", invoices[1]["invoice_id"])
        async with asyncio.timeout(60):
            await approved(owner, untaxed(9), contact_id=contacts[0])
            await owner.call("recordPayment", invoice_id=invoices[5]["invoice_id"], amount=15)
    assert len(await business.sql(loose)) >= 2
    await assert_aged_as_the_items_are(business, "sales", today)
    assert await business.breaches() == []
    await approved(owner, untaxed(1), contact_id=contacts[2])
    assert await business.sql(loose) == []
    await assert_aged_as_the_items_are(business, "sales", today)
    await as_owner_role.execute("DELETE FROM contact_balances WHERE workspace_id = $1", business.workspace.id)
    assert "balance of the contact" in " ".join(await business.breaches())
