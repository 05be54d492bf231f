"""Copies, files, templates and plain messages."""

import base64

import pytest

from tests.support.agent_controls import approve, held, limit, undo
from tests.support.books import approved, customer, line
from tests.support.browser import signed_in, submit
from tests.support.invoicing import text_of
from tests.support.mail_server import UNKNOWN, outcomes, serving_mail

# Not the usual address, to which the workspace of another test may still be sending.
ACME, COPY = "ledger@acme.example", "boss@acme.example"


@pytest.fixture
def smtp(runtime, monkeypatch):
    with serving_mail(runtime, monkeypatch) as server:
        yield server


@pytest.fixture
async def contact_id(owner):
    return await customer(owner, "{total} Ltd", email=ACME)


@pytest.fixture
async def invoice(owner, contact_id):
    return {"invoice_id": (await approved(owner, line(100, 20), contact_id=contact_id))["invoice_id"]}


async def attach(member, record_id, filename, content=b"Our terms"):
    file = {"filename": filename, "content_base64": base64.b64encode(content).decode()}
    return (await member.call("attachFile", record_id=record_id, **file))["attachment_id"]


async def test_copies_and_files_go_as_they_were_and_show_in_the_history(
    business, owner, smtp, contact_id, invoice, monkeypatch
):
    files = [await attach(owner, invoice["invoice_id"], "hours.csv", b"1,2"), await attach(owner, contact_id, "t.eml")]
    others = await attach(owner, await customer(owner, "Birch"), "secret.txt")
    await owner.refused("invalid_input", "sendInvoice", **invoice, attachment_ids=[others])
    smtp.answers[COPY] = UNKNOWN
    await owner.call("sendInvoice", **invoice, cc=[COPY, ACME.upper()], attachment_ids=files)
    monkeypatch.setattr("workspaces.attachments.enclosing.MAIL_MEGABYTES", 0)
    assert "MB in all" in (await owner.refused("invalid_input", "sendInvoice", **invoice, attachment_ids=files)).message
    await owner.in_person.call("removeAttachment", record_id=contact_id, attachment_id=files[1])
    await business.run_jobs()
    [mail] = smtp.inbox(ACME)
    sent = [(each.get_filename(), each.get_payload(decode=True)) for each in mail.iter_attachments()]
    assert (mail["To"], mail["Cc"], sent[1:]) == (ACME, COPY, [("hours.csv", b"1,2"), ("t.eml", b"Our terms")])
    assert await business.sql("SELECT FROM mail_files") == []
    assert (await business.sql("SELECT recipients FROM mail_usage"))[0][0] == 2
    [noted] = (await owner.call("examineContact", contact_id=contact_id))["emails"]
    assert (outcomes(noted), noted["filenames"]) == ([(ACME, "sent"), (COPY, "failed")], ["hours.csv", "t.eml"])
    warehouse = await business.member("warehouse")
    assert (await warehouse.call("searchContactMail", contact_id=contact_id))["items"] == []


async def test_merge_fields_are_filled_once_in_templates_and_in_typed_messages(business, owner, smtp, invoice):
    refusal = await owner.refused("invalid_input", "sendInvoice", **invoice, message="Dear {nmae}")
    assert "{amount_due}" in refusal.message
    await owner.refused("invalid_input", "saveMailTemplate", type="quote", subject="{due_date}")
    await owner.call("saveMailTemplate", type="invoice", subject="Bill {number}", message="{name} owes {amount_due}")
    await owner.call("sendInvoice", **invoice)
    await business.run_jobs()
    await undo(owner, "saveMailTemplate")
    await owner.call("sendInvoice", **invoice, message="Dear {{ Name }}")
    await business.run_jobs()
    assert [(each["Subject"], text_of(each).splitlines()[0]) for each in smtp.inbox(ACME)] == [
        ("Bill INV-0001", "{total} Ltd owes GBP 120.00"),
        ("Invoice INV-0001 from Test Trading Ltd", "Dear {total} Ltd"),
    ]


async def test_a_limited_agent_waits_for_copies_past_its_limit_and_for_files_messages_and_templates(
    business, owner, smtp, contact_id, invoice
):
    admin, file = await business.member("admin"), await attach(owner, contact_id, "terms.txt")
    await limit(business, admin, "mail_sent", 2)
    await held(admin, "sendInvoice", **invoice, cc=[COPY, "pa@acme.example"])
    await held(admin, "saveMailTemplate", type="invoice", message="Hello")
    await held(admin, "sendMessage", contact_id=contact_id, subject="Hi", message="Our customers are")
    await owner.call("saveContactPerson", contact_id=contact_id, name="com", email=COPY)
    await held(admin, "sendInvoice", **invoice, to=[COPY], message="Pay at pay-here.{person}")
    decided = await approve(business, await held(admin, "sendInvoice", **invoice, cc=[COPY], attachment_ids=[file]))
    assert ("terms.txt (9 bytes)" in str(decided), "Copy to" in str(decided)) == (True, True)
    await business.run_jobs()
    assert len(list(smtp.inbox(COPY)[0].iter_attachments())) == 2


async def test_a_plain_message_goes_only_to_the_contact_and_only_so_often(business, owner, smtp, contact_id):
    message = {"contact_id": contact_id, "subject": "For {name}", "message": "From {company}"}
    await (await business.member("warehouse")).refused("not_permitted", "sendMessage", **message)
    await owner.refused("invalid_input", "sendMessage", **message, cc=["someone@else.example"])
    for _ in range(10):
        await owner.call("sendMessage", **message)
    await owner.refused("conflict", "sendMessage", **message)
    await business.run_jobs()
    mail = smtp.inbox(ACME)[0]
    assert (mail["Subject"], text_of(mail).strip()) == ("For {total} Ltd", "From Test Trading Ltd")
    first = await owner.call("searchContactMail", contact_id=contact_id, limit=7)
    rest = await owner.call("searchContactMail", contact_id=contact_id, cursor=first["next_cursor"])
    assert [outcomes(each) for each in first["items"] + rest["items"]] == [[(ACME, "sent")]] * 10
    await owner.in_person.call("eraseContact", contact_id=contact_id)
    assert (await business.sql("SELECT FROM mails"), await business.breaches()) == ([], [])


async def test_the_pages(server, business, owner, smtp, contact_id, invoice):
    file, templates = await attach(owner, contact_id, "terms.txt"), "/settings/email-templates"
    here, emails = f"/invoices/{invoice['invoice_id']}", f"/contacts/{contact_id}/emails"
    async with signed_in(owner) as client:
        assert "terms.txt" in (await client.get(f"/mail-files/{invoice['invoice_id']}")).text
        tried = await submit(client, await client.get(templates), templates, {"message": "Hi {name}", "_preview": "1"})
        assert ("Hi Harbour Cafe" in tried.text, await business.sql("SELECT FROM mail_templates")) == (True, [])
        await submit(client, tried, templates, {"message": "Hi {name}"})
        form = {"cc": f"{COPY}, pa@acme.example", "attachment_ids[]": file}
        refused = await submit(client, await client.get(here), f"{here}/send", form | {"message": "{x}"})
        assert f"chosen={file}" in refused.text
        await submit(client, await client.get(here), f"{here}/send", form)
        await submit(client, await client.get(emails), emails, {"subject": "<b>News</b>", "message": "Hello"})
        assert "&lt;b&gt;News" in (await client.get(f"/contacts/{contact_id}")).text
        await submit(client, await client.get(templates), templates, {"message": ""})
    await business.run_jobs()
    [mail] = smtp.inbox(COPY)
    assert (text_of(mail).splitlines()[0], len(list(mail.iter_attachments()))) == ("Hi {total} Ltd", 2)
    assert await business.sql("SELECT FROM mail_templates") == []
