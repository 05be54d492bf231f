"""`make chaos` is worth something only if its checks can fail."""

from collections import Counter

import pytest

from tests.chaos.checks import breaches_in
from tests.chaos.client import CUT_OFF, OK, UNAVAILABLE, Answer
from tests.chaos.report import Episode
from tests.chaos.shops import CREDITS, Shop, Write
from tests.support.credits import begin, grant


@pytest.fixture
async def shop(business):
    await grant(business, CREDITS)
    return Shop(business, {}, {})


async def breaches(shop, mailed=(), heard=()):
    found = await breaches_in(shop, Counter(mailed), heard)
    # No job worker runs here.
    return [breach for breach in found if "unsealed" not in breach]


async def test_a_duplicate_a_lost_write_and_one_with_no_entry_are_found(shop, owner):
    for name in ("sound", "twice", "unheard"):
        await owner.call("createContact", name=name, idempotency_key=name)
    await owner.call("createContact", name="twice")
    await owner.call("createContact", name="unaudited")
    shop.writes += [Write("createContact", name, name, True) for name in ("sound", "twice", "lost", "unaudited")]
    shop.writes += [Write("createContact", name, name, False) for name in ("unheard", "undone")]
    assert await breaches(shop) == [
        "createContact twice was done 2 times.",
        "createContact lost was acknowledged, and is lost.",
        "createContact unaudited left [1] records, and 0 audit entries.",
    ]


async def test_a_gap_a_lost_mail_and_a_lost_event_are_found(shop, owner, business):
    contact_id = (await owner.call("createContact", name="A"))["contact_id"]
    lines = [{"description": "Work", "unit_price": 5, "tax_rate": 20}]
    made = await owner.call("createInvoice", type="sales_invoice", contact_id=contact_id, reference="a", lines=lines)
    await owner.call("approveInvoice", invoice_id=made["invoice_id"])
    assert await breaches(shop, heard={made["invoice_id"]}) == []
    await business.sql("UPDATE invoices SET sequence = 2, sent_at = now()")
    assert (await breaches(shop))[:3] == [
        "The invoice numbers [1] are missing.",
        "The invoice a was mailed 0 times, and not 1.",
        "The event for the invoice a never arrived.",
    ]


async def test_a_hold_that_is_left_and_credits_from_nowhere_are_found(shop, owner, business):
    await begin(business, await owner.in_person.caller(), 2)
    await grant(business, 1)
    assert await breaches(shop) == [
        f"{CREDITS - 1} credits are left of {CREDITS}, after 0 calls at 2.",
        "1 holds on credits are left.",
    ]


def test_only_the_answers_that_a_fault_excuses_pass_and_only_if_they_are_quick_and_end():
    def judged(*answers, jobs_back=1):
        return list(Episode("fault", (UNAVAILABLE,), [Answer(*answer) for answer in answers], 5, jobs_back).breaches())

    assert judged((UNAVAILABLE, 4, 6), (OK, 7, 8)) == []
    assert judged((CUT_OFF, 4, 6), (OK, 7, 8)) == ["1 callers got: cut off"]
    assert judged((UNAVAILABLE, 4, 34), (OK, 35, 36)) == ["An answer took 30.0 s."]
    assert judged((OK, 1, 2), (UNAVAILABLE, 6, 7), jobs_back=None) == [
        "Calls did not recover.",
        "Jobs did not recover within 60 s.",
    ]
