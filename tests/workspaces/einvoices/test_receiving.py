import asyncio
import base64
import re
from decimal import Decimal as D

import pytest

from services.base.refusals import InvalidInput
from tests.support.einvoices import BILL, IBAN, pdf_with, upload
from tests.support.invoicing import undo_last
from tests.support.races import interleave
from workspaces.attachments.files import MAX_BYTES


async def test_allowances_base_quantities_and_rounding_leave_the_stated_total(business, owner):
    bill = await owner.call("receiveEinvoice", **upload(BILL), filename="R-1042.xml")
    assert (bill["total"], bill["tax_total"], bill["due_date"]) == (162, D("27.01"), "2026-12-31")
    assert any("GBP 50.00 is paid" in warning for warning in bill["warnings"])
    lines = (await owner.call("getInvoice", invoice_id=bill["invoice_id"]))["lines"]
    assert [str(line["net"]) for line in lines] == ["30.00", "10.00", "100.01", "-10.00", "4.99", "0.01", "-0.02"]
    assert (lines[0]["quantity"], lines[0]["unit_price"]) == (250, D("0.12"))
    [file] = (await owner.call("getAttachments", record_id=bill["invoice_id"]))["files"]
    kept = await owner.call("getAttachments", record_id=bill["invoice_id"], attachment_id=file["attachment_id"])
    assert (file["filename"], base64.b64decode(kept["content_base64"]).decode()) == ("R-1042.xml", BILL)
    assert (await owner.call("updateInvoice", invoice_id=bill["invoice_id"], notes="Seen"))["total"] == 162
    assert (await owner.call("approveInvoice", invoice_id=bill["invoice_id"]))["total"] == 162
    assert await business.breaches() == []


async def test_the_same_file_adds_nothing_even_at_once_and_an_undo_takes_it_back(business, owner):
    both = await asyncio.gather(*(owner.call("receiveEinvoice", **upload(BILL)) for _ in range(2)))
    assert sorted(bill["already_received"] for bill in both) == [False, True]
    assert [len(await business.sql(f"SELECT FROM {table}")) for table in ("invoices", "contacts")] == [1, 1]
    again = await owner.call("receiveEinvoice", **upload(pdf_with(BILL.encode())))
    assert any("may be a duplicate" in warning for warning in again["warnings"])
    await undo_last(owner, "receiveEinvoice")
    assert [str(row["id"]) for row in await business.sql("SELECT id FROM invoices")] == [both[0]["invoice_id"]]


@pytest.mark.parametrize("account", [None, "GB29NWBK60161331926819"])
async def test_the_supplier_is_found_by_tax_number_and_their_account_stays(owner, account):
    known = await owner.in_person.call("createContact", name="Bolts", tax_number="980 7806 84", bank_account=account)
    bill = await owner.call("receiveEinvoice", **upload(BILL))
    assert bill["contact_id"] == known["contact_id"]
    assert (await owner.call("getContact", contact_id=known["contact_id"]))["bank_account"] == account
    assert IBAN in bill["warnings"][0]
    assert IBAN in (await owner.call("getInvoice", invoice_id=bill["invoice_id"]))["notes"]


async def test_a_namesake_with_another_vat_number_is_another_supplier(owner):
    namesake = await owner.call("createContact", name="Bolt Supplies", tax_number="GB111111111")
    note = await owner.call("receiveEinvoice", **upload(BILL.replace(">380<", ">381<")))
    added = await owner.call("getContact", contact_id=note["contact_id"])
    assert (note["type"], added["contact_id"] == namesake["contact_id"]) == ("purchase_credit_note", False)
    assert (added["tax_number"], added["bank_account"], added["email"]) == ("GB980780684", None, None)


async def test_a_bad_file_is_refused_with_its_cause_and_adds_nothing(business, owner):
    entity = '<!DOCTYPE Invoice [<!ENTITY n "R-1">]>' + BILL.replace("R-1042", "&n;")
    for content, cause in (
        (entity, "DTD"),
        (entity.encode("utf-16"), "DTD"),
        (pdf_with(entity.encode()), "DTD"),
        (b" " * (MAX_BYTES + 1), "10 MB"),
        (pdf_with(b" " * (MAX_BYTES + 1000)), "unpacks"),
        (BILL.replace("</Invoice>", "<InvoiceLine/>" * 2000 + "</Invoice>"), "2,000 lines"),
        (pdf_with(), "no e-invoice"),
        ("<Order/>", "no e-invoice"),
        (b"%PDF-1.7 cut short", "damaged"),
        (BILL[:300], "well-formed"),
        (BILL.replace("162.02", "170.00"), "does not add up"),
        (BILL.replace("162.02", "NaN"), "not a number"),
        (BILL.replace("2026-12-01", "1.12.26"), "not a date"),
        (BILL.replace("GBP", "ZZZ"), "currency"),
        (BILL.replace("<ID>R-1042</ID>", ""), "its number"),
        (BILL.replace("<Percent>20", "<Percent>0"), "no rate"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            await owner.call("receiveEinvoice", **upload(content))
    assert await business.sql("SELECT id FROM invoices UNION SELECT id FROM contacts") == []


async def test_what_could_be_booked_twice_or_paid_wrongly_is_pointed_out(owner):
    payable = "<PayableAmount>{}</PayableAmount></LegalMonetaryTotal>".format
    negative = re.sub(r">(135\.01|27\.01|162\.02)<", r">-\1<", BILL).replace(">380<", ">381<")
    for content, doubt, is_there in (
        (BILL.replace(">380<", ">325<"), "pro forma", True),
        (BILL.replace(">380<", ">384<"), "corrects an earlier invoice", True),
        (negative, "adds to what you owe", True),
        (BILL.replace("</LegalMonetaryTotal>", payable("97.00")), "its totals leave GBP 112.00", True),
        (BILL.replace("</LegalMonetaryTotal>", payable("112.00")), "its totals leave", False),
        (BILL.replace("Bolt Supplies", "Someone Else"), "names its seller as 'Someone Else'", True),
        (BILL.replace("Bolt Supplies", "BOLT SUPPLIES LTD"), "names its seller", False),
    ):
        warnings = (await owner.call("receiveEinvoice", **upload(content)))["warnings"]
        assert (doubt in " ".join(warnings)) == is_there, warnings


async def test_a_bill_may_be_deleted_as_its_file_comes_again(owner):
    bill = await owner.call("receiveEinvoice", **upload(BILL))
    deleting = owner.call("deleteInvoice", invoice_id=bill["invoice_id"])
    again, _ = await interleave(owner.call("receiveEinvoice", **upload(BILL)), deleting, after="FROM attachments a")
    assert again["already_received"]
