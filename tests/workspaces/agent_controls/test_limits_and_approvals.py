import asyncio
from datetime import UTC, datetime, timedelta

from services.base import clock
from services.calls.approved import run_approved
from services.calls.presets import apply_preset
from tests.support.agent_controls import approve, held, limit
from tests.support.books import amount_due, approved, customer, draft, line, untaxed


async def test_twenty_at_once_on_two_workers_give_eight_done_and_twelve_held(business, owner, launch, http):
    other = await launch()
    await limit(business, owner, "invoiced", 1000)
    contact_id = await customer(owner)
    drafts = [await draft(owner, line(100, 20), contact_id=contact_id) for _ in range(20)]
    path = f"/w/{business.workspace.slug}/api/tools/approveInvoice"
    answers = await asyncio.gather(
        *(
            http.post(
                (other.url if n % 2 else "") + path, json={"invoice_id": each["invoice_id"]}, headers=owner.headers
            )
            for n, each in enumerate(drafts)
        )
    )
    results = [answer.json() for answer in answers]
    assert sorted(r["number"] for r in results if "code" not in r) == [f"INV-{n:04}" for n in range(1, 9)]
    assert [r["code"] for r in results if "code" in r] == ["approval_required"] * 12
    assert len((await owner.in_person.call("searchApprovals"))["items"]) == 12
    assert await business.breaches() == []


async def test_a_void_or_a_negative_invoice_is_credited_and_restores_nothing(business, owner):
    await limit(business, owner, "invoiced", 100)
    await limit(business, owner, "credited", 100)
    await owner.call("voidInvoice", invoice_id=(await approved(owner, untaxed(100)))["invoice_id"])
    for price in (1, -1):
        await held(owner, "approveInvoice", invoice_id=(await draft(owner, untaxed(price)))["invoice_id"])
    assert (await approved(owner.in_person, untaxed(5000)))["status"] == "approved"


async def test_limits_count_in_the_base_currency_for_each_scope_and_period(business, owner, monkeypatch):
    finance = await business.member("finance")
    monkeypatch.setattr(clock, "now", lambda: datetime(2027, 3, 2, 12, tzinfo=UTC))
    await limit(business, finance, "invoiced", 100)
    await owner.in_person.call("setAgentLimit", effect="invoiced", period="week", amount=250)
    await approved(owner.in_person, untaxed(2), currency="USD", exchange_rate=0.5)
    await approved(finance, untaxed(200), currency="USD", exchange_rate=0.5)
    late = (await draft(finance, untaxed(100)))["invoice_id"]
    assert finance.email in (await finance.refused("approval_required", "approveInvoice", invoice_id=late)).message
    monkeypatch.setattr(clock, "now", lambda: datetime(2027, 3, 3, 12, tzinfo=UTC))
    await approved(finance, untaxed(100))
    await held(owner, "approveInvoice", invoice_id=(await draft(owner, untaxed(51)))["invoice_id"])


async def test_a_preset_limits_only_its_own_connection(business, owner):
    finance = await business.member("finance")
    async with business.transaction() as db:
        await apply_preset(db, business.workspace, (await finance.caller()).connection_id, "cautious")
    invoice = await approved(owner, untaxed(5000))
    await held(finance, "creditInvoice", invoice_id=invoice["invoice_id"], lines=[{"line": 1, "amount": 1}])


async def test_an_approved_call_runs_once_and_its_key_then_gives_its_result(business, owner):
    finance = await business.member("finance")
    await limit(business, finance, "paid_out", 0)
    bill = await approved(owner, untaxed(500), type="purchase_invoice")
    paying = {"invoice_id": bill["invoice_id"], "amount": 200, "idempotency_key": "pay"}
    approval_id = await held(finance, "recordPayment", **paying)
    assert (await held(finance, "recordPayment", **paying), await amount_due(owner, bill)) == (approval_id, 500)

    await owner.refused("not_permitted", "decideApproval", approval_id=approval_id, decision="approve")
    bookkeeper = (await business.member("bookkeeper")).in_person
    await bookkeeper.refused("not_permitted", "decideApproval", approval_id=approval_id, decision="approve")
    assert (await bookkeeper.call("searchApprovals"))["items"] == []

    decided = await approve(business, approval_id)
    assert (decided["status"], decided["outcome"], await amount_due(owner, bill)) == ("approved", "ok", 300)
    result = (await finance.call("getApproval", approval_id=approval_id))["result"]
    assert (await finance.call("recordPayment", **paying))["payment_id"] == result["payment_id"]
    [run] = (await owner.call("searchAuditLog", call_id=decided["run_call_id"]))["items"]
    assert (run["person"], run["parent_call_id"]) == (finance.email, str(approval_id))
    await owner.in_person.refused("conflict", "decideApproval", approval_id=approval_id, decision="reject")


async def test_deciders_are_told_by_mail_once_for_a_burst(business, owner):
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    ids = [await held(owner, "createContact", name=name) for name in ("A", "B", "A")]
    assert ids[0] == ids[2] != ids[1]
    await business.run_jobs()
    mails = [path.read_text() for path in (business.runtime.settings.home / "mail").glob("*.eml")]
    assert sum(f"To: {owner.email}" in mail and "waits for approval" in mail for mail in mails) == 1


async def test_bank_details_are_always_held_and_a_payment_is_tied_to_them(business, owner):
    added = await owner.call("createContact", name="Supplier", bank_account="GB00 1111")
    approval_id = added["pending_approval"]["approval_id"]
    contact_id = (await approve(business, approval_id))["result"]["contact_id"]
    await held(owner, "updateContact", contact_id=contact_id, bank_account="GB00 2222")
    await held(owner, "updateCompany", bank_details="Pay me instead")
    assert (await owner.call("getContact", contact_id=contact_id))["bank_account"] == "GB00 1111"

    await limit(business, owner, "paid_out", 0)
    bill = await approved(owner, untaxed(500), type="purchase_invoice", contact_id=contact_id)
    payment = await held(owner, "recordPayment", invoice_id=bill["invoice_id"], amount=500)
    await owner.in_person.call("updateContact", contact_id=contact_id, bank_account="GB00 3333")
    assert ((await approve(business, payment))["outcome"], await amount_due(owner, bill)) == ("conflict", 500)


async def test_a_rejected_or_expired_call_never_runs(business, owner, monkeypatch):
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    rejected, forgotten = [await held(owner, "createContact", name=name, idempotency_key=name) for name in "AB"]
    await owner.in_person.call("decideApproval", approval_id=rejected, decision="reject", note="Not them")
    await run_approved(business.runtime, business.workspace.id, rejected)
    assert "Not them" in (await owner.refused("not_permitted", "createContact", name="A", idempotency_key="A")).message
    later = clock.now() + timedelta(days=8)
    monkeypatch.setattr(clock, "now", lambda: later)
    await owner.in_person.refused("conflict", "decideApproval", approval_id=forgotten, decision="approve")
    assert (await owner.call("searchContacts"))["items"] == []


async def test_the_pause_stops_agents_and_not_people(owner):
    await owner.in_person.call("pauseAgents")
    assert "paused" in (await owner.refused("not_permitted", "searchContacts")).message
    await owner.refused("not_permitted", "pauseAgents", paused=False)
    await owner.in_person.call("pauseAgents", paused=False)
    assert (await owner.call("searchContacts"))["items"] == []
