import asyncio
import random
from collections import Counter
from datetime import date, timedelta
from itertools import product

import pytest

from tests.support.books import approved, customer, draft, untaxed
from workspaces.invoicing import listing


async def test_filters_totals_and_pages(owner):
    acme, other = await customer(owner), await customer(owner, "Müller GmbH")
    late = await approved(owner, untaxed(100), contact_id=acme, invoice_date="2020-01-01", reference="PO-9")
    await approved(owner, untaxed(50), contact_id=acme)
    await approved(owner, untaxed(70), contact_id=other, currency="EUR", exchange_rate=0.85)
    await draft(owner, untaxed(5), contact_id=other, type="purchase_invoice")
    await owner.call("recordPayment", invoice_id=late["invoice_id"], amount=40)

    async def found(**filters):
        return [item["total"] for item in (await owner.call("searchInvoices", **filters))["items"]]

    assert await found() == [5, 70, 50, 100]
    assert await found(oldest_first=True, type="sales_invoice") == [100, 50, 70]
    assert await found(status="overdue") == await found(date_to="2020-12-31") == [100]
    assert await found(query="inv-0001") == await found(query="PO-9") == [100]
    assert await found(query="muller") == await found(contact_id=other) == [5, 70]
    first = await owner.call("searchInvoices", status="approved", limit=2)
    totals = [(t["currency"], t["count"], t["total"], t["amount_due"]) for t in first["totals"]]
    assert totals == [("EUR", 1, 70, 70), ("GBP", 2, 150, 110)]
    assert await found(status="approved", cursor=first["next_cursor"]) == [100]


async def test_totals_counts_and_order_agree_with_the_invoices_under_every_filter(business, owner):
    dice, contact = random.Random(3), await customer(owner)
    days = [date(2025, 1, 1) + timedelta(dice.randrange(120)) for _ in range(22)] + [date(2025, 2, 1), date(2190, 1, 1)]
    for number, day in enumerate(days):
        details = {"contact_id": contact, "invoice_date": day, "due_date": day + timedelta(dice.randrange(60))}
        kind = "sales_credit_note" if number % 7 == 3 else "sales_invoice"
        made = await (approved if number % 4 else draft)(owner, untaxed(dice.randint(5, 9)), type=kind, **details)
        key = {"invoice_id": made["invoice_id"]}
        if number % 8 == 0:
            await owner.call("deleteInvoice" if number else "updateInvoice", **key)
        elif number % 4 and number % 5 == 0:
            await owner.call("voidInvoice", **key)
        elif number % 4 and number % 3 == 0 and kind == "sales_invoice":
            await owner.call("recordPayment", **key, amount=made["total"] - number % 2, confirm=True)
    every = (await owner.call("searchInvoices", limit=100, totals=False))["items"]
    ranges = [("1900-01-01", "2199-12-31"), ("2025-01-10", "2025-04-11"), ("2025-02-01", "2025-02-28")]
    ranges += [("2025-02-05", "2025-02-20"), ("2025-01-20", "2025-02-10"), ("2025-03-01", "2025-02-01")]
    ranges += [("2025-01-04", "2025-03-27"), ("2025-01-18", "2025-03-20"), ("2025-02-03", "2025-02-25")]
    for (first, last), narrow, status in product(ranges, (None, contact), (None, "overdue", "paid")):
        found = await owner.call("searchInvoices", date_from=first, date_to=last, contact_id=narrow, status=status)
        within = [each for each in every if first <= each["invoice_date"] <= last]
        counts = Counter(each["status"] for each in within) + Counter("overdue" for each in within if each["overdue"])
        assert +Counter(found["counts"]) == counts
        wanted = [each for each in within if status in (None, each["status"], each["overdue"] and "overdue")]
        assert found["items"] == wanted
        for name in ("total", "amount_due"):
            assert sum(total[name] for total in found["totals"]) == sum(each[name] for each in wanted)
    for (sort, field), rising in product((("due_date", "due_date"), ("total", "total")), (False, True)):
        seen, cursor = [], None
        while cursor or not seen:
            page = await owner.call("searchInvoices", sort=sort, oldest_first=rising, limit=6, cursor=cursor)
            seen, cursor = seen + page["items"], page["next_cursor"]
        assert seen == sorted(every, key=lambda each: (each[field], each["invoice_id"]), reverse=not rising)
    assert await business.breaches() == []


@pytest.mark.parametrize("many", [1, 500])
async def test_a_search_by_name_or_contact_agrees_with_the_whole_list(
    business, owner, as_owner_role, monkeypatch, many
):
    monkeypatch.setattr(listing, "_MANY_NAMED", many)
    dice = random.Random(4)
    names = [*(f"Harbour {letter}" for letter in "ABCDE"), "Summit", "Juniper"]
    contacts = [await customer(owner, name) for name in names]
    for number in range(30):
        details = {
            # Half are the first one's, who so has more than the workspace has drafts.
            "contact_id": dice.choice(contacts) if number % 2 else contacts[0],
            "invoice_date": date(2025, 1, 1) + timedelta(dice.randrange(12)),
            "type": "purchase_invoice" if number % 7 == 3 else "sales_invoice",
            "reference": "harbour" if number % 7 in (1, 2) else None,
        }
        made = await (approved if number % 5 else draft)(owner, untaxed(dice.randint(5, 9)), **details)
        if number % 5 == 1:
            await owner.call("recordPayment", invoice_id=made["invoice_id"], amount=made["total"] - number % 2)
        elif number % 10 == 2:
            await owner.call("voidInvoice", invoice_id=made["invoice_id"])
    await draft(owner, untaxed(3), contact_id=None, reference="harbour")
    await owner.in_person.call("mergeContacts", contact_id=contacts[1], duplicate_id=contacts[2], confirm=True)
    every = (await owner.call("searchInvoices", limit=100, totals=False))["items"]
    whose = [("harbour", None), ("harbour", contacts[0]), ("harbour", contacts[5]), ("summit", None)]
    for (query, contact), kind in product([*whose, (None, contacts[0]), (None, contacts[1])], (None, "sales_invoice")):
        status, rising = dice.choice([None, None, "approved", "draft"]), dice.random() < 0.5
        within = [
            each
            for each in every
            if (not query or query == each["reference"] or query in (each["contact_name"] or "").lower())
            and contact in (None, each["contact_id"])
            and kind in (None, each["type"])
        ]
        wanted, seen, page = [each for each in within if status in (None, each["status"])], [], {}
        filters = {"query": query, "contact_id": contact, "type": kind, "status": status, "oldest_first": rising}
        while page.get("next_cursor", True):
            page = await owner.call("searchInvoices", **filters, limit=3, cursor=page.get("next_cursor"))
            seen += page["items"]
        assert seen == (wanted[::-1] if rising else wanted)
        counts = Counter(each["status"] for each in within) + Counter("overdue" for each in within if each["overdue"])
        assert +Counter(page["counts"]) == counts
        for name in ("total", "amount_due"):
            assert sum(total[name] for total in page["totals"]) == sum(each[name] for each in wanted)
    assert await business.breaches() == []
    await as_owner_role.execute("UPDATE contact_totals SET count = 9 WHERE workspace_id = $1", owner.workspace.id)
    assert "kept totals of the contact" in str(await business.breaches())


async def test_a_draft_never_waits_for_the_totals_and_a_wrong_total_is_found(business, owner, as_owner_role):
    contact = await customer(owner)
    await draft(owner, untaxed(1), contact_id=contact)
    async with as_owner_role.transaction():
        await as_owner_role.execute("SELECT FROM invoice_totals WHERE workspace_id = $1 FOR UPDATE", owner.workspace.id)
        async with asyncio.timeout(15):
            await asyncio.gather(*(approved(owner, untaxed(1), contact_id=contact) for _ in range(5)))
    assert (await owner.call("searchInvoices"))["counts"] == {
        "draft": 1,
        "approved": 5,
        "overdue": 0,
        "paid": 0,
        "void": 0,
    }
    assert await business.breaches() == []
    await as_owner_role.execute("UPDATE invoice_totals SET total = 0 WHERE workspace_id = $1", owner.workspace.id)
    assert "kept total" in str(await business.breaches())
