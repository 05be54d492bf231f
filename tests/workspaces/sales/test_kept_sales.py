"""What the database keeps of sales agrees with the records themselves, whatever was done to them."""

import random
from collections import Counter
from datetime import timedelta

from tests.support.books import customer, line


async def undo_last(owner, tool):
    call = (await owner.call("searchAuditLog", tool=tool, outcome="ok"))["items"][0]
    assert (await owner.call("undoCalls", call_ids=[call["call_id"]], confirm=True))["not_reversed"] == []


def tallies(report):
    """Every figure of a pipeline report that is not nothing."""
    found = Counter()
    for pipeline in report["currencies"]:
        currency = pipeline["currency"]
        named = [(stage["stage"], stage) for stage in pipeline["stages"]] + [("won", pipeline["won"])]
        for name, tally in named + [(reason["reason"], reason) for reason in pipeline["loss_reasons"]]:
            found.update({(currency, name, "count"): tally["count"], (currency, name, "value"): tally["value"]})
        for month in pipeline["months"]:
            found.update({(currency, month["month"], status): month[status] for status in ("won", "lost")})
    return +found


async def test_the_pipeline_on_any_day_is_that_of_each_deals_last_step(business, owner, as_owner_role):
    dice, today = random.Random(5), business.workspace.today()
    seller, erased = await business.member("sales"), await customer(owner)
    for number in range(14):
        days = sorted(today - timedelta(days=dice.randrange(25) * 5) for _ in range(4))
        opened = {"value": 100 + number, "date": days[0], "contact_id": erased if number % 3 == 0 else None}
        deal = await owner.call("createDeal", title="Beans", currency=dice.choice(["GBP", "GBP", "EUR"]), **opened)
        for step, day in enumerate(days[1:]):
            stage = dice.choice(["won", "lost", "Proposal", None])
            moved = {"stage": stage, "loss_reason": dice.choice(["Price", "Timing"]) if stage == "lost" else None}
            moved |= {"owner": dice.choice([None, None, owner.email, seller.email])}
            await owner.call("moveDeal", deal_id=deal["deal_id"], date=day, value=200 * step + 200 + number, **moved)
        if number % 5 == 1:
            await undo_last(owner, "moveDeal")
        elif number % 5 == 2:
            await owner.in_person.call("deleteDeal", deal_id=deal["deal_id"])
    await owner.in_person.call("eraseContact", contact_id=erased)
    # A change of time zone can date a step before the one that it follows.
    await business.sql("UPDATE deal_steps SET date = date - 7, since = since - 7 WHERE step = 3 AND value > 407")
    await business.sql(
        """UPDATE deals d SET since = s.since FROM deal_steps s WHERE (s.deal_id, s.step) = (d.id, d.last_step)"""
    )
    steps = await business.sql(
        """SELECT s.*, g.name AS stage, p.email FROM deal_steps s JOIN deals d ON d.id = s.deal_id
           JOIN deal_stages g ON g.id = s.stage_id JOIN people p ON p.id = d.owner_id ORDER BY step"""
    )
    for _ in range(40):
        first, last = sorted(today - timedelta(days=dice.randrange(-5, 135)) for _ in range(2))
        whose, wanted = dice.choice([None, owner.email, seller.email]), Counter()
        for step in {step["deal_id"]: step for step in steps if step["date"] <= last}.values():
            status, currency, value = step["status"], step["currency"], step["value"]
            if whose in (None, step["email"]) and (status == "open" or step["since"] >= first):
                name = {"open": step["stage"], "won": "won", "lost": step["loss_reason"] or "Not known"}[status]
                wanted.update({(currency, name, "count"): 1, (currency, name, "value"): value})
                if status != "open":
                    wanted[currency, str(step["since"].replace(day=1)), status] += value
        assert tallies(await owner.call("getPipelineReport", date_from=first, as_at=last, owner=whose)) == wanted
    assert await business.breaches() == []
    for table in ("deal_totals", "deal_changes"):
        await as_owner_role.execute(f"DELETE FROM {table} WHERE workspace_id = $1", business.workspace.id)
    breaches = " ".join(await business.breaches())
    assert "does not follow from the deals" in breaches
    assert "do not follow from their steps" in breaches


async def test_the_totals_of_quotes_are_those_of_the_list(business, owner, as_owner_role):
    dice, today, contact_id = random.Random(2), business.workspace.today(), await customer(owner)
    for number in range(16):
        dates = {"quote_date": today - timedelta(days=60), "valid_until": today + timedelta(dice.choice([-9, 9]))}
        made = await owner.call("saveQuote", contact_id=contact_id, lines=[line(10 + number, 20)], **dates)
        quote, status = {"quote_id": made["quote_id"]}, ("sent", "sent", "declined", "accepted")[number % 4]
        await owner.call("saveQuote", **quote, status=status)
        if number == 2:
            await undo_last(owner, "saveQuote")
        if status == "accepted":
            invoice_id = (await owner.call("convertQuote", **quote))["invoice_id"]
            if number > 3:
                await owner.call("deleteInvoice", invoice_id=invoice_id)
            if number == 11:
                await undo_last(owner, "deleteInvoice")
            if number == 15:
                await owner.call("saveQuote", **quote, status="declined")
    found = await owner.call("searchQuotes", with_totals=True, limit=100)
    wanted = Counter()
    for quote in found["items"]:
        wanted.update({(quote["status"], "count"): 1, (quote["status"], "total"): quote["total"]})
    assert {status for status, _ in wanted} == {"draft", "sent", "expired", "accepted", "invoiced", "declined"}
    assert {(each["status"], name): each[name] for each in found["totals"] for name in ("count", "total")} == wanted
    assert (await owner.call("searchQuotes", with_totals=True, contact_id=contact_id))["totals"] == found["totals"]
    assert await business.breaches() == []
    await as_owner_role.execute("DELETE FROM quote_totals WHERE workspace_id = $1", business.workspace.id)
    assert "does not follow from the quotes" in " ".join(await business.breaches())


async def test_notes_and_follow_ups_go_wherever_their_deal_goes(business, owner, as_owner_role):
    one, other, last = [await customer(owner, name) for name in ("One", "Other", "Last")]
    deal = {"deal_id": (await owner.call("createDeal", title="Beans", contact_id=one))["deal_id"]}
    for subject in (deal, {"contact_id": other}):
        await owner.call("addNote", text="Away", **subject)
        await owner.call("createFollowUp", title="Ring", **subject)

    async def counts():
        sales = [(await owner.call("examineContact", contact_id=each))["sales"] for each in (one, other, last)]
        assert [len(each["notes"]) for each in sales] == [len(each["follow_ups"]) for each in sales]
        return [len(each["notes"]) for each in sales]

    assert await counts() == [1, 1, 0]
    await owner.call("moveDeal", **deal, clear=["contact_id"])
    assert await counts() == [0, 1, 0]
    await undo_last(owner, "moveDeal")
    assert await counts() == [1, 1, 0]
    await owner.call("moveDeal", **deal, contact_id=other)
    await owner.in_person.call("mergeContacts", contact_id=last, duplicate_id=other, confirm=True)
    assert await counts() == [0, 2, 2]
    assert await business.breaches() == []
    await as_owner_role.execute("UPDATE notes SET about_id = NULL WHERE workspace_id = $1", business.workspace.id)
    assert "filed under the wrong contact" in " ".join(await business.breaches())


async def test_a_contacts_open_deals_come_before_the_newest_closed_ones(owner):
    contact_id = await customer(owner)
    for number in range(12):
        deal = await owner.call("createDeal", title=f"Deal {number}", contact_id=contact_id)
        if number not in (0, 5):
            await owner.call("moveDeal", deal_id=deal["deal_id"], stage="won")
    deals = (await owner.call("examineContact", contact_id=contact_id))["sales"]["deals"]
    assert [int(deal["title"][5:]) for deal in deals] == [5, 0, 11, 10, 9, 8, 7, 6, 4, 3]


async def test_a_word_that_is_common_only_lately_still_finds_the_oldest_deal(business, owner):
    for title in ("Renewal of old", "Other"):
        await owner.call("createDeal", title=title)
    await business.sql(
        """INSERT INTO deals (workspace_id, id, title, owner_id, stage_id, status, since, value, currency, last_step)
           SELECT workspace_id, ('ffffffff' || lpad(n::text, 24, '0'))::uuid,
                  CASE WHEN n > 190 THEN 'Renewal' ELSE title END,
                  owner_id, stage_id, status, since, value, currency, 0
           FROM deals, generate_series(1, 200) n WHERE title = 'Other'"""
    )
    # Filled from the newest; not filled from the newest 150; and all read.
    for most, found in ((5, 5), (15, 11), (1000, 11)):
        assert len(await business.sql("SELECT DISTINCT match_deals('renewal', $1)", most)) == found


async def test_a_leavers_deals_are_found_by_the_address_that_they_are_shown_with(runtime, business, owner):
    seller = await business.member("sales")
    deal = {"deal_id": (await seller.call("createDeal", title="Beans"))["deal_id"]}
    await seller.in_person.call("leaveWorkspace")
    await runtime.database.fetch(
        "UPDATE people SET email = $2 WHERE email = $1", seller.email, new := f"x{seller.email}"
    )
    [found] = (await owner.call("searchDeals", owner=seller.email))["items"]
    assert (await owner.call("moveDeal", **deal, owner=found["owner"], value=5))["owner"] == seller.email
    await owner.refused("invalid_input", "searchDeals", owner=new)
    await owner.refused("invalid_input", "createDeal", title="Tea", owner=seller.email)
