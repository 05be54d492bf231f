"""Mail that did not arrive is never shown as sent."""

from datetime import timedelta

import pytest

from services.base import clock
from services.calls.jobs import MAX_ATTEMPTS, run_job
from services.outbox.mail import Mail, enqueue_mail
from services.outbox.queue import enqueue
from tests.support.books import approved, customer, line, untaxed
from tests.support.browser import signed_in
from tests.support.invoicing import attached_text, set_time, text_of
from tests.support.mail_server import GREYLISTED, UNKNOWN, outcomes, retry_mail, serving_mail
from tests.support.processes import unused_port
from workspaces.invoicing.tools.reminders import remind_in
from workspaces.mail.abandoned import fail_abandoned_mail

ACME, GONE, SLOW = "accounts@acme.example", "gone@acme.example", "slow@acme.example"


@pytest.fixture
def smtp(runtime, monkeypatch):
    with serving_mail(runtime, monkeypatch) as server:
        server.answers |= {GONE: UNKNOWN, SLOW: GREYLISTED}
        yield server


@pytest.fixture
async def invoice(owner):
    return {"invoice_id": (await approved(owner, line(100, 20)))["invoice_id"]}


async def mail_matters(member):
    items = (await member.call("getBriefing"))["items"]
    return {each["kind"]: each["count"] for each in items if each["kind"].endswith("_mail")}


async def quote_and_order(owner, contact_id):
    quote = await owner.call("saveQuote", contact_id=contact_id, lines=[line(100, 20)])
    order = await owner.call("createPurchaseOrder", contact_id=contact_id, lines=[untaxed(4321)])
    return {"quote_id": quote["quote_id"]}, {"order_id": order["order_id"]}


async def test_a_refused_invoice_is_not_sent_and_the_sender_is_told_until_it_is_sent_again(
    server, business, owner, smtp, invoice
):
    finance = await business.member("finance")
    await finance.call("sendInvoice", **invoice, to=[GONE])
    assert outcomes(await owner.call("getInvoice", **invoice)) == [(GONE, "queued")]
    await business.run_jobs()
    read = await owner.call("getInvoice", **invoice)
    assert (outcomes(read), read["sent_at"], read["history"][0]["event"]) == ([(GONE, "failed")], None, "email.failed")
    assert (UNKNOWN in read["deliveries"][0]["reason"], await business.sql("SELECT FROM outbox")) == (True, [])
    [notice] = smtp.inbox(finance.email)
    assert notice["Subject"] == "Not delivered: Invoice INV-0001 from Test Trading Ltd"
    assert [part for part in (GONE, UNKNOWN, f"/invoices/{invoice['invoice_id']}") if part not in text_of(notice)] == []
    [latest, *_] = (await owner.call("examineContact", contact_id=read["contact_id"]))["history"]
    assert (latest["event"], UNKNOWN in latest["detail"]) == ("email.failed", True)
    assert await mail_matters(owner) == {"failed_mail": 1}
    async with signed_in(owner) as client:
        assert "Not delivered" in (await client.get(f"/invoices/{invoice['invoice_id']}")).text

    warehouse = await business.member("warehouse")
    seen = await warehouse.call("examineContact", contact_id=read["contact_id"])
    assert (await mail_matters(warehouse), GONE in str(seen)) == ({}, False)

    await finance.call("sendInvoice", **invoice)
    await business.run_jobs()
    read = await owner.call("getInvoice", **invoice)
    assert (outcomes(read), await mail_matters(owner)) == ([(GONE, "failed"), (ACME, "sent")], {})
    assert read["sent_at"] == read["deliveries"][1]["queued_at"]
    assert await business.sql("SELECT FROM mails WHERE text IS NOT NULL OR document IS NOT NULL") == []


async def test_each_recipient_has_its_own_outcome_and_only_one_that_was_put_off_is_tried_again(
    business, owner, smtp, invoice
):
    await owner.call("sendInvoice", **invoice, to=[ACME, GONE, SLOW])
    await business.run_jobs()
    read = await owner.call("getInvoice", **invoice)
    assert (outcomes(read), bool(read["sent_at"])) == ([(ACME, "sent"), (GONE, "failed"), (SLOW, "queued")], True)
    smtp.answers.clear()
    await retry_mail(business)
    assert outcomes(await owner.call("getInvoice", **invoice)) == [(ACME, "sent"), (GONE, "failed"), (SLOW, "sent")]
    assert [len(smtp.inbox(address)) for address in (ACME, GONE, SLOW, owner.email)] == [1, 0, 1, 1]
    assert smtp.inbox(ACME)[0]["Message-ID"] == smtp.inbox(SLOW)[0]["Message-ID"]

    [failure] = (await owner.call("searchUndeliveredMail"))["items"]
    viewer = await business.member("viewer")
    await viewer.in_person.refused("not_permitted", "dismissMailFailure", mail_id=failure["mail_id"])
    await owner.in_person.call("dismissMailFailure", mail_id=failure["mail_id"])
    assert await mail_matters(owner) == {}


@pytest.mark.parametrize(("answer", "status"), [("554 5.7.1 Spam\x00", "failed"), ("452 4.3.1 Disk full", "queued")])
async def test_an_answer_to_the_whole_message_counts_for_all_who_were_accepted(
    business, owner, smtp, invoice, answer, status
):
    smtp.data_answer = answer
    await owner.call("sendInvoice", **invoice, to=[ACME, "pa@acme.example"])
    await business.run_jobs()
    assert outcomes(await owner.call("getInvoice", **invoice)) == [(ACME, status), ("pa@acme.example", status)]


async def test_an_address_that_the_server_cannot_take_does_not_hold_up_the_others(business, owner, smtp, invoice):
    await owner.call("sendInvoice", **invoice, to=["zoë@acme.local", ACME])
    await business.run_jobs()
    assert outcomes(await owner.call("getInvoice", **invoice)) == [("zoë@acme.local", "failed"), (ACME, "sent")]


async def test_mail_waits_for_a_server_that_is_down_is_shown_as_late_and_fails_in_the_end(
    business, owner, smtp, invoice, monkeypatch
):
    await owner.call("sendInvoice", **invoice)
    await business.run_jobs()
    first_sent = (await owner.call("getInvoice", **invoice))["sent_at"]
    monkeypatch.setattr(business.runtime.settings, "smtp_url", f"smtp://127.0.0.1:{unused_port()}")
    await owner.call("sendInvoice", **invoice)
    await business.run_jobs()
    waiting = (await owner.call("getInvoice", **invoice))["deliveries"][1]
    assert (waiting["status"], waiting["reason"]) == ("queued", "The mail server could not be reached.")
    assert await mail_matters(owner) == {}
    later = clock.now() + timedelta(hours=2)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert await mail_matters(owner) == {"delayed_mail": 1}
    await business.sql("UPDATE outbox SET attempts = $1", MAX_ATTEMPTS - 1)
    await retry_mail(business)
    read = await owner.call("getInvoice", **invoice)
    assert (outcomes(read), read["sent_at"]) == ([(ACME, "sent"), (ACME, "failed")], first_sent)
    assert await mail_matters(owner) == {"failed_mail": 1}
    await business.sql("DELETE FROM outbox")


async def test_quotes_orders_statements_and_invitations_show_a_failure_too(business, owner, smtp):
    contact_id, person = await customer(owner, email=GONE), owner.in_person
    quote, order = await quote_and_order(owner, contact_id)
    await person.call("sendQuote", **quote)
    await person.call("sendPurchaseOrder", **order)
    await person.call("sendStatement", contact_id=contact_id)
    await person.call("inviteMember", email=GONE, role="viewer")
    await business.run_jobs()
    [invitation] = (await person.call("listInvitations"))["items"]
    records = [
        await person.call("examineQuote", **quote),
        await person.call("getPurchaseOrder", **order),
        await person.call("getCustomerStatement", contact_id=contact_id),
        invitation,
    ]
    assert [outcomes(record) for record in records] == [[(GONE, "failed")]] * 4
    assert (records[0]["status"], records[0]["sent_at"], records[1]["sent_at"]) == ("draft", None, None)
    assert (await mail_matters(owner), len(smtp.inbox(owner.email))) == ({"failed_mail": 4}, 4)
    await person.call("revokeInvitation", invitation_id=invitation["invitation_id"])
    assert await mail_matters(owner) == {"failed_mail": 3}
    await person.call("eraseContact", contact_id=contact_id)
    await business.sql("DELETE FROM invitations")
    assert (await business.sql("SELECT FROM mail_recipients"), await business.breaches()) == ([], [])


async def test_what_is_cancelled_while_its_mail_waits_is_not_sent_and_is_no_alarm(business, owner, smtp, invoice):
    person, contact_id = owner.in_person, await customer(owner, "Birch")
    quote, order = await quote_and_order(owner, contact_id)
    paid = {"invoice_id": (await approved(owner, untaxed(10), contact_id=contact_id))["invoice_id"]}
    for tool, record in (
        ("sendInvoice", invoice),
        ("sendReminder", paid),
        ("sendQuote", quote),
        ("sendPurchaseOrder", order),
    ):
        await person.call(tool, **record)
    invitation = await person.call("inviteMember", email=ACME, role="viewer")
    await person.call("voidInvoice", **invoice)
    [delivery] = (await owner.call("getInvoice", **invoice))["deliveries"]
    assert (delivery["status"], "voided" in delivery["reason"]) == ("failed", True)
    await person.call("recordPayment", **paid, amount=10)
    await person.call("saveQuote", **quote, status="withdrawn")
    await person.call("updatePurchaseOrder", **order, closed=True)
    await person.call("revokeInvitation", invitation_id=invitation["invitation_id"])
    await business.run_jobs()
    assert (smtp.taken, await mail_matters(owner)) == ([], {})
    assert [row[0] for row in await business.sql("SELECT status FROM mail_recipients")] == ["failed"] * 5
    assert (await owner.call("getInvoice", **invoice))["sent_at"] is None


async def test_a_mail_holds_the_document_as_it_was_when_send_was_pressed(business, owner, smtp, invoice):
    _, order = await quote_and_order(owner, await customer(owner, "Potter", email="orders@potter.example"))
    await owner.in_person.call("updateCompany", bank_details="Account 11112222")
    await owner.in_person.call("sendPurchaseOrder", **order)
    await owner.call("sendInvoice", **invoice)
    await owner.call("updatePurchaseOrder", **order, lines=[untaxed(9876)])
    await owner.in_person.call("updateCompany", bank_details="Account 33334444")
    await business.run_jobs()
    [ordered], [invoiced] = map(smtp.inbox, ("orders@potter.example", ACME))
    assert ("4,321.00" in attached_text(ordered), "9,876" in attached_text(ordered)) == (True, False)
    assert "11112222" in attached_text(invoiced)


async def test_a_failed_reminder_can_be_sent_again_by_hand_but_the_schedule_does_not_repeat_it(
    business, owner, smtp, monkeypatch
):
    made = await approved(owner, untaxed(10), contact_id=await customer(owner, email=GONE), invoice_date="2127-01-01")
    await owner.in_person.call("setReminderSchedule", days=[0])
    for moment in ("2127-02-01T09:00", "2127-02-01T09:15", "2127-02-03T09:00"):
        set_time(monkeypatch, moment)
        await remind_in(business.runtime, business.workspace)
        await business.run_jobs()
    read = await owner.call("getInvoice", invoice_id=made["invoice_id"])
    assert (outcomes(read), read["reminded_at"]) == ([(GONE, "failed")], None)
    assert (await owner.call("sendReminder", invoice_id=made["invoice_id"], to=[ACME]))["delivery"] == "queued"
    await business.run_jobs()


async def test_a_notice_to_members_is_repeated_only_for_those_who_were_put_off(business, smtp):
    async with business.transaction() as db:
        await enqueue_mail(db, Mail([ACME, GONE, SLOW], "An action waits", "Hello"))
    await business.run_jobs()
    smtp.answers.clear()
    await retry_mail(business)
    assert [each.rcpt_tos for each in smtp.taken] == [[ACME], [SLOW]]


async def test_jobs_that_the_release_before_queued_are_sent_and_get_their_outcomes(business, owner, smtp, invoice):
    person, contact_id = owner.in_person, (await owner.call("getInvoice", **invoice))["contact_id"]
    quote, order = await quote_and_order(owner, contact_id)
    invitation = await person.call("inviteMember", email="new@acme.example", role="viewer")
    await business.sql("WITH jobs AS (DELETE FROM outbox) DELETE FROM mails")
    statement = await person.call("printCustomerStatement", contact_id=contact_id)
    payloads = {
        "invoice.send": invoice | {"if_unpaid": False},
        "quote.send": {"document": (await person.call("printQuote", **quote))["document"]},
        "purchase_order.send": order,
        "statement.send": {"document": statement["document"]},
    }
    mail = {"to": [ACME, GONE], "subject": "Hello", "text": "Attached.", "sender_name": "Us", "reply_to": owner.email}
    async with business.transaction() as db:
        for kind, payload in payloads.items():
            await enqueue(db, kind, payload | {"contact_id": contact_id, "mail": mail})
        await enqueue(db, "invitation", {"invitation_id": invitation["invitation_id"], "email": "new@acme.example"})
    await business.run_jobs()
    # Another test's workspace may still be mailing the same address.
    ours = [each for each in smtp.inbox(ACME) if each["Subject"] == "Hello"]
    attached = sorted(next(each.iter_attachments()).get_filename()[:2] for each in ours)
    assert attached == ["IN", "PO", "QU", "St"]
    assert "/verify/" in text_of(smtp.inbox("new@acme.example")[0])
    assert outcomes(await owner.call("getInvoice", **invoice)) == [(ACME, "sent"), (GONE, "failed")]
    assert await mail_matters(owner) == {"failed_mail": 4}


async def test_mail_whose_worker_died_on_the_last_attempt_fails_and_its_sender_is_told(business, owner, smtp, invoice):
    quote, _ = await quote_and_order(owner, await customer(owner, "Beta"))
    await owner.call("sendInvoice", **invoice)
    await owner.in_person.call("sendQuote", **quote)
    for job in await business.sql("UPDATE outbox SET attempts = $1 RETURNING id", MAX_ATTEMPTS):
        await run_job(business.runtime, business.workspace.id, job["id"])
    await fail_abandoned_mail(business.runtime)
    await business.run_jobs()
    read = await owner.call("getInvoice", **invoice)
    assert (outcomes(read), read["sent_at"], smtp.inbox(ACME)) == ([(ACME, "failed")], None, [])
    assert (await mail_matters(owner), len(smtp.inbox(owner.email))) == ({"failed_mail": 2}, 2)
    assert [tuple(row) for row in await business.sql("SELECT status FROM quotes")] == [("draft",)]
    assert await business.sql("SELECT FROM outbox UNION ALL SELECT FROM mails WHERE text IS NOT NULL") == []


@pytest.mark.parametrize("second", [ACME, GONE])
async def test_a_mail_that_was_sent_before_a_failure_does_not_hide_it(business, owner, smtp, invoice, second):
    for to in (GONE, second):
        await owner.call("sendInvoice", **invoice, to=[to])
    await business.run_jobs()
    assert await mail_matters(owner) == {"failed_mail": 1}


async def test_a_draft_quote_that_is_sent_twice_and_reaches_nobody_is_a_draft_again(business, owner, smtp):
    quote, _ = await quote_and_order(owner, await customer(owner))
    for to in (GONE, SLOW):
        await owner.in_person.call("sendQuote", **quote, to=[to])
    await business.run_jobs()
    smtp.answers[SLOW] = UNKNOWN
    await retry_mail(business)
    assert [tuple(row) for row in await business.sql("SELECT status, sent_at FROM quotes")] == [("draft", None)]


async def test_a_domain_with_accents_is_reached_and_an_address_typed_twice_is_mailed_once(
    business, owner, smtp, invoice
):
    await owner.in_person.call("updateCompany", email="books@müller.example")
    await owner.call("sendInvoice", **invoice, to=["info@bücher.example", ACME, ACME.upper()])
    await business.run_jobs()
    assert outcomes(await owner.call("getInvoice", **invoice)) == [("info@bücher.example", "sent"), (ACME, "sent")]
    [mail] = smtp.inbox("info@xn--bcher-kva.example")
    assert (mail["To"], mail["Reply-To"]) == (f"info@xn--bcher-kva.example, {ACME}", "books@xn--mller-kva.example")
