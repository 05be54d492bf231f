"""Credit limits and stops."""

import asyncio
import random
from decimal import Decimal

from services.base.refusals import Refusal
from services.tools.questions import Question
from tests.support.agent_controls import approve, held, undo
from tests.support.books import approved, customer, draft, untaxed
from tests.support.races import interleave
from workspaces.invoicing.recurring.tools.issuing import issue_in


async def credit(member, contact_id):
    return (await member.call("examineContact", contact_id=contact_id))["credit"]


async def drafted(member, contact_id, amount, **details):
    return {"invoice_id": (await draft(member, untaxed(amount), contact_id=contact_id, **details))["invoice_id"]}


async def test_what_counts_and_who_may_go_past(business, owner):
    acme = await customer(owner, credit_limit=500)
    await approved(owner, untaxed(300), contact_id=acme)
    await approved(owner.in_person, untaxed(250), contact_id=acme, currency="USD", exchange_rate=0.8)
    await approved(owner, untaxed(900), contact_id=acme, type="purchase_invoice")
    await approved(owner, untaxed(40), contact_id=acme, type="sales_credit_note")
    await approved(owner, untaxed(40), contact_id=acme)
    assert [Decimal(str((await credit(owner, acme))[name])) for name in ("exposure", "available")] == [500, 0]

    penny = await drafted(owner, acme, 0.01)
    await owner.in_person.call("createRole", name="clerk", permissions=["invoices.read", "invoices.approve"])
    clerk = await business.member("clerk")
    for who in (clerk, clerk.in_person):
        refusal = await who.refused("not_permitted", "approveInvoice", **penny, confirm=True)
        assert "500.01" in refusal.message
    approval = await held(owner, "approveInvoice", **penny, confirm=True)
    await held(owner, "runPlan", steps=[{"tool": "approveInvoice", "arguments": penny}])
    await clerk.in_person.refused("not_permitted", "decideApproval", approval_id=approval, decision="approve")

    # The person agreed to 500.01, and not to whatever it has come to since.
    other = await drafted(owner, acme, 100)
    await owner.in_person.refused(Question.code, "approveInvoice", **other)
    await owner.in_person.call("approveInvoice", **other, confirm=True)
    assert (await approve(business, approval))["outcome"] == "conflict"
    assert (await approve(business, await held(owner, "approveInvoice", **penny)))["outcome"] == "ok"
    examined = await owner.call("examineContact", contact_id=acme)
    assert "100.01 over their credit limit" in examined["health"]["notes"][0]
    assert await credit(await business.member("warehouse"), acme) is None
    assert await business.breaches() == []


async def test_anyone_tightens_and_only_a_person_with_the_permission_eases(business, owner):
    sales = await business.member("sales")
    acme = {"contact_id": await customer(sales)}
    await sales.call("updateContact", **acme, on_stop=True, stop_reason="Bounced cheque", credit_limit=500)
    await owner.call("updateContact", **acme, credit_limit=400)
    for easing in ({"on_stop": False}, {"credit_limit": 401}, {"credit_limit": -1}):
        await sales.in_person.refused("not_permitted", "updateContact", **acme, **easing)
        approval = await held(owner, "updateContact", **acme, **easing)
    for wrong in (-5, 0.001):
        await owner.refused("invalid_input", "updateContact", **acme, credit_limit=wrong)
    assert (await approve(business, approval))["outcome"] == "ok"

    invoice = await draft(owner, untaxed(1), **acme)
    assert "Acme Ltd is on stop." in invoice["warnings"]
    await held(owner, "approveInvoice", invoice_id=invoice["invoice_id"])
    await approved(owner, untaxed(5), type="sales_credit_note", **acme)
    lifted = await owner.in_person.call("updateContact", **acme, on_stop=False)
    assert (lifted["on_stop"], lifted["stop_reason"], lifted["credit_limit"]) == (False, None, None)
    await undo(owner.in_person, "updateContact")
    assert (await owner.call("getContact", **acme))["stop_reason"] == "Bounced cheque"


async def test_simultaneous_approvals_never_pass_the_limit(owner):
    acme, amounts = await customer(owner, credit_limit=500), random.Random(20).choices(range(60, 160), k=10)
    drafts = [await drafted(owner, acme, amount) for amount in amounts]
    outcomes = await asyncio.gather(*(owner.call("approveInvoice", **each) for each in drafts), return_exceptions=True)
    waiting = [amount for amount, outcome in zip(amounts, outcomes, strict=True) if isinstance(outcome, Refusal)]
    exposure = Decimal(str((await credit(owner, acme))["exposure"]))
    assert 500 - min(waiting) < exposure == sum(amounts) - sum(waiting) <= 500


async def test_a_new_limit_waits_for_an_approval_that_has_not_seen_it(owner):
    acme = await customer(owner)
    first, second = [await drafted(owner, acme, 300) for _ in "ab"]

    async def limit_then_approve():
        await owner.call("updateContact", contact_id=acme, credit_limit=500)
        await owner.call("approveInvoice", **second)

    done, refused = await interleave(owner.call("approveInvoice", **first), limit_then_approve(), after="FROM contacts")
    assert (done["status"], refused.code) == ("approved", "approval_required")


async def test_a_recurring_invoice_stays_a_draft_and_says_why(business, owner):
    acme = await customer(owner, on_stop=True)
    today = business.workspace.today()
    schedule = await owner.in_person.call(
        "saveRecurringInvoice",
        contact_id=acme,
        lines=[untaxed(10)],
        start_date=today,
        frequency="monthly",
        mode="approve",
    )
    await issue_in(business.runtime, business.workspace)
    assert [row["status"] for row in await business.sql("SELECT status FROM invoices")] == ["draft"]
    assert "is on stop" in (await owner.call("getRecurringInvoice", recurring_id=schedule["recurring_id"]))["problem"]
