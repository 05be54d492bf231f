"""The forms of contacts, invoices and payments, over plain HTTP."""

import asyncio
import base64
from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfReader

from tests.support.books import amount_due, approved, customer, draft, line, untaxed
from tests.support.browser import signed_in, submit
from tests.support.business import D, eventually


@pytest.fixture
async def client(server, owner):
    async with signed_in(owner) as client:
        yield client


def path_of(invoice):
    return f"/invoices/{invoice['invoice_id']}"


async def act(client, path, action, fields=None):
    return await submit(client, await client.get(path), action, fields)


async def test_a_contact_is_edited_cleared_and_archived(client, owner):
    contact = await customer(owner, payment_days=7, phone="0113 496 0000")
    path = f"/contacts/{contact}"
    refused = await act(client, path + "/edit", "/edit", {"name": "Kept Ltd", "email": "nobody"})
    assert refused.status_code == 422
    assert 'value="Kept Ltd"' in refused.text
    await act(client, path + "/edit", "/edit", {"name": "Acme", "phone": "", "payment_days": "", "country": ""})
    await act(client, path, "/archive")
    saved = await owner.call("getContact", contact_id=contact)
    assert (saved["name"], saved["phone"], saved["payment_days"], saved["archived"]) == ("Acme", None, None, True)
    assert (await client.get("/contacts/pick?query=acme")).json() == []
    assert "Acme" in (await client.get("/contacts?archived=true")).text


async def test_the_tabs_count_under_the_other_filters(client, owner):
    contact = await customer(owner)
    await approved(owner, line(10, 20), contact_id=contact, invoice_date="2020-01-01")
    await approved(owner, line(10, 20), contact_id=contact)
    await draft(owner, line(10, 20), contact_id=await customer(owner, "Other"))
    await draft(owner, line(10, 20), contact_id=contact, type="purchase_invoice")

    async def tabs(query):
        text = (await client.get(f"/invoices?{query}")).text
        return [int(part.partition("<")[0]) for part in text.split('<span class="count">')[1:]], text.count('"cover')

    assert await tabs("status=overdue") == ([3, 1, 2, 1, 0, 0], 1)
    assert await tabs(f"contact_id={contact}") == ([2, 0, 2, 1, 0, 0], 2)


async def test_an_edit_clears_what_was_emptied(client, owner):
    first = await draft(owner, line(10, 20), reference="PO 7", notes="Thanks", due_date="2030-01-01")
    await act(client, path_of(first) + "/edit", "/edit", {"lines[0].tax_type": "standard", "reference": ""})
    saved = await owner.call("getInvoice", invoice_id=first["invoice_id"])
    assert (saved["reference"], saved["notes"], saved["due_date"], saved["lines"]) == (None, None, None, [])
    assert saved["contact_id"] == first["contact_id"]
    gone = await act(client, path_of(first), "/delete")
    assert "No invoices yet" in gone.text


async def test_a_draft_that_was_approved_meanwhile_gives_the_input_back(client, owner):
    first = await draft(owner, line(10, 20))
    editor = await client.get(path_of(first) + "/edit")
    await owner.call("approveInvoice", invoice_id=first["invoice_id"])
    refused = await submit(client, editor, "/edit", {"lines[0].description": "Typed", "lines[0].unit_price": "9"})
    assert refused.status_code == 409
    assert "Typed" in refused.text


async def test_nobody_approves_or_overwrites_a_change_that_they_have_not_seen(client, owner):
    first = await draft(owner, line(10, 20))
    record, editor = await client.get(path_of(first)), await client.get(path_of(first) + "/edit")
    await owner.call("updateInvoice", invoice_id=first["invoice_id"], lines=[line(9000, 20)])
    fields = {"lines[0].description": "Typed", "lines[0].unit_price": "9", "lines[0].tax_type": "exempt"}
    warned = [await submit(client, record, "/approve"), await submit(client, editor, "/edit", fields)]
    assert [page.status_code for page in warned] == [409, 409]
    assert await amount_due(owner, first) == 10800
    saved = await submit(client, warned[1], "/edit", fields)
    assert "Approved as INV-0001" in (await submit(client, saved, "/approve")).text
    assert await amount_due(owner, first) == 9


async def test_a_change_that_commits_while_the_button_is_pressed_is_not_approved(client, business, owner):
    invoice_id = (first := await draft(owner, line(10, 20)))["invoice_id"]
    record = await client.get(path_of(first))
    async with business.runtime.database.transaction(business.workspace.id) as db:
        await db.execute("UPDATE invoices SET notes = 'Pay to our new account' WHERE id = $1", invoice_id)
        pressed = asyncio.create_task(submit(client, record, "/approve"))
        waits = "SELECT true FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        await eventually(lambda: db.fetchval(waits))
    assert (await pressed).status_code == 409
    assert (await owner.call("getInvoice", invoice_id=invoice_id))["status"] == "draft"


async def test_a_draft_too_long_to_post_is_refused_before_anything_is_typed(client, owner):
    long = await draft(owner, *[untaxed(1)] * 1001)
    assert "The editor holds 1,000 lines" in (await client.get(path_of(long) + "/edit")).text


async def test_a_form_posted_twice_makes_one_invoice(client, owner):
    editor = await client.get(f"/invoices/new?contact_id={await customer(owner)}")
    fields = {"lines[0].description": "Work", "lines[0].unit_price": "9", "lines[0].tax_type": "exempt"}
    pages = [await submit(client, editor, "/new", fields | {"_then": "approve"}) for _ in range(2)]
    assert [page.status_code for page in pages] == [200, 200]
    assert [invoice["number"] for invoice in (await owner.call("searchInvoices"))["items"]] == ["INV-0001"]


async def test_crediting_some_lines_never_credits_them_all(client, owner):
    invoice = await approved(owner, untaxed(10, quantity=3), untaxed(100))
    path = path_of(invoice) + "/credit"
    assert (await act(client, path, "/credit", {"_extent": "part"})).status_code == 422
    await act(client, path, "/credit", {"_extent": "part", "lines[0].quantity": "1"})
    assert await amount_due(owner, invoice) == 120
    note = await act(client, path, "/credit", {"_extent": "all", "lines[0].quantity": "1"})
    assert await amount_due(owner, invoice) == 0
    await submit(client, note, "/void", {"reason": "Too much"})
    assert await amount_due(owner, invoice) == 120


async def test_one_payment_settles_several_invoices_and_its_excess_is_used_and_refunded(client, business, owner):
    contact = await customer(owner)
    first, skipped, third = [await approved(owner, untaxed(price), contact_id=contact) for price in (120, 180, 260)]
    fields = {"amount": "400", "allocations[0].invoice_id": first["invoice_id"], "allocations[1].amount": ""}
    fields |= {"allocations[2].invoice_id": third["invoice_id"], "allocations[2].amount": "200"}
    payment = await act(client, f"/payments/new?contact_id={contact}", "/payments/new", fields)
    assert [await amount_due(owner, invoice) for invoice in (first, skipped, third)] == [0, 180, 60]
    await act(client, path_of(skipped), "/apply-credit", {"amount": "50"})
    assert await amount_due(owner, skipped) == 130
    refund = await act(client, payment.url, "/refund", {"amount": "30"})
    assert (await act(client, payment.url, "/reverse")).status_code == 409
    await submit(client, refund, "/reverse")
    await act(client, payment.url, "/reverse")
    assert [await amount_due(owner, invoice) for invoice in (first, skipped, third)] == [120, 180, 260]
    assert not await business.breaches()


async def test_a_payment_is_taken_off_the_wrong_invoice(client, owner):
    invoice = await approved(owner, untaxed(D("99.95")), currency="EUR", exchange_rate=D("0.85"))
    assert (await act(client, path_of(invoice), "/pay", {"amount": "99.95"})).status_code == 422
    paid = await act(client, path_of(invoice), "/pay", {"amount": "99.95", "exchange_rate": "0.9"})
    assert "Exchange gain of £5.00" in paid.text
    [settled] = (await owner.call("getInvoice", invoice_id=invoice["invoice_id"]))["settlements"]
    await submit(client, paid, "/release", {"credit_id": settled["record_id"]})
    assert await amount_due(owner, invoice) == D("99.95")


async def test_the_logo_is_printed_on_the_pdf(client, owner):
    path = path_of(await approved(owner, line(400, 20))) + "/pdf"
    assert not PdfReader(BytesIO((await client.get(path)).content)).pages[0].images
    Image.new("RGB", (240, 80), "teal").save(logo := BytesIO(), "PNG")
    await owner.in_person.call("setLogo", image_base64=base64.b64encode(logo.getvalue()).decode())
    [printed] = PdfReader(BytesIO((await client.get(path)).content)).pages[0].images
    assert printed.image.size == (240, 80)


async def test_the_pdf_is_for_members_who_may_read_invoices(client, business, new_business, owner):
    path = path_of(await approved(owner, line(400, 20))) + "/pdf"
    assert "INV-0001" in PdfReader(BytesIO((await client.get(path)).content)).pages[0].extract_text()
    for member, status in ((await business.member("warehouse"), 403), ((await new_business()).owner, 404)):
        async with signed_in(member) as other:
            assert (await other.get(path)).status_code == status


async def test_a_new_tax_type_never_replaces_its_namesake(client, owner):
    await act(client, "/settings/tax-types", "/new", {"name": "Standard", "rate": "21"})
    rates = {saved["tax_type"]: saved["rate"] for saved in (await owner.call("listTaxTypes"))["items"]}
    assert (rates["standard"], rates["standard_2"]) == (20, 21)
