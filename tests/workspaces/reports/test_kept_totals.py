"""The reports that read kept totals agree with the records themselves, whatever the days."""

import random
from collections import Counter
from datetime import timedelta

from tests.support.books import approved, customer, line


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


async def test_the_pipeline_on_any_day_is_that_of_each_deals_last_step(business, owner, as_owner_role):
    dice, today = random.Random(5), business.workspace.today()
    seller, stories = await business.member("sales"), []
    for number in range(12):
        days = sorted(today - timedelta(days=dice.randrange(100)) for _ in range(3))
        deal = await owner.call("createDeal", title="Beans", value=100 + number, date=days[0])
        steps = [(days[0], "open", days[0], 100 + number)]
        for day, stage in zip(days[1:], dice.sample(["won", "lost", "Proposal"], 2), strict=True):
            moved = {"stage": stage, "value": dice.randrange(500), "loss_reason": "Price" if stage == "lost" else None}
            deal = await owner.call("moveDeal", deal_id=deal["deal_id"], date=day, **moved)
            steps.append((day, deal["status"], day, moved["value"]))
        if number % 4 == 0:
            await owner.in_person.call("deleteDeal", deal_id=deal["deal_id"])
            continue
        if number % 2:
            await owner.call("moveDeal", deal_id=deal["deal_id"], owner=seller.email)
        stories.append((seller.email if number % 2 else owner.email, steps))
    for _ in range(30):
        first, last = sorted(today - timedelta(days=dice.randrange(-5, 110)) for _ in range(2))
        whose, counts, values = dice.choice([None, owner.email, seller.email]), Counter(), Counter()
        for email, steps in stories:
            for _, status, since, value in [step for step in steps if step[0] <= last][-1:]:
                if whose in (None, email) and (status == "open" or since >= first):
                    counts[status] += 1
                    values[status] += value
        [report] = (await owner.call("getPipelineReport", date_from=first, as_at=last, owner=whose))["currencies"]
        for status in ("open", "won", "lost"):
            assert report[status] == {"count": counts[status], "value": values[status]}
    assert await business.breaches() == []
    await as_owner_role.execute("DELETE FROM deal_totals WHERE workspace_id = $1", business.workspace.id)
    assert "does not follow from the deals" in " ".join(await business.breaches())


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
