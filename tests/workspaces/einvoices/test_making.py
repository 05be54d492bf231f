import io
from contextlib import suppress
from decimal import Decimal as D

import pytest
from pypdf import PdfReader

from services.base.refusals import Conflict, Refusal
from tests.support.einvoices import BUYER, IBAN, SELLER, approved, broken_rules, download, line, ready_seller, upload
from tests.support.invoicing import pdf_text, undo_last
from workspaces.einvoices.document import Format
from workspaces.einvoices.incoming import read_document

TOTALS = ("currency", "net_total", "tax_total", "total")
MIXED = [line("19.99", 3, discount_percent="7.5"), line("1.07", 7, "reduced"), line("5", -2, discount_percent=10)]
MIXED += [line("-3.33"), line("0.03125", 2400, "exempt", description="Stamps \x0b<b>\nSecond line"), line(9, 0)]
CASES = {
    **{tax: ([line("42.50", tax=tax)], {}) for tax in ("zero_rated", "exempt", "reverse_charge", "intra_eu")},
    **{tax: ([line("42.50", tax=tax)], {}) for tax in ("standard", "export", "out_of_scope")},
    "discounts and negatives": (MIXED, {"notes": "Orders #123#456", "reference": "PO-7"}),
    "prices with tax": ([*MIXED, line("0.99", 100_000), line(5, discount_percent=100)], {"prices_include_tax": True}),
    "dollars": (MIXED, {"currency": "USD", "exchange_rate": "0.92"}),
    "yen": ([line("12.5", 3), line(1235, 3, "reduced")], {"currency": "JPY", "exchange_rate": "0.0061"}),
    "negative total": ([line(10, -3)], {}),
}


async def valid_documents(owner, invoice):
    documents = []
    for form in Format:
        xml = (await owner.call("makeEinvoice", invoice_id=invoice["invoice_id"], format=form))["xml"]
        assert broken_rules(xml) == [], form
        document = read_document(xml.encode())
        assert [getattr(document, name) for name in TOTALS] == [invoice[name] for name in TOTALS]
        documents.append((xml, document))
    return documents


@pytest.mark.parametrize("case", CASES)
async def test_each_form_passes_the_rules_and_becomes_a_bill_with_the_same_totals(new_business, case):
    seller, contact_id = await ready_seller(new_business)
    lines, details = CASES[case]
    invoice = await approved(seller, contact_id, lines, **details)
    customer = (await new_business(country="DE")).owner
    for xml, _ in await valid_documents(seller, invoice):
        bill = await customer.call("receiveEinvoice", **upload(xml), exchange_rate=details.get("exchange_rate"))
        assert [bill[name] for name in TOTALS] == [invoice[name] for name in TOTALS]
        assert (bill["type"], bill["reference"], bill["blockers"]) == ("purchase_invoice", invoice["number"], [])
        taxes = (await customer.call("getInvoice", invoice_id=bill["invoice_id"]))["taxes"]
        assert {t["category"]: t["net"] for t in taxes} == {t["category"]: t["net"] for t in invoice["taxes"]}


async def test_the_rules_can_fail(new_business):
    seller, contact_id = await ready_seller(new_business)
    for xml, _ in await valid_documents(seller, await approved(seller, contact_id, [line(100)])):
        assert any("BR-CO-15" in rule for rule in broken_rules(xml.replace(">119.00<", ">120.00<")))


async def test_payments_count_as_paid_and_a_credit_note_stands_by_itself(new_business):
    seller, contact_id = await ready_seller(new_business)
    invoice = await approved(seller, contact_id, [line("9.99", 3), line(100, tax="intra_eu")])
    await seller.call("recordPayment", invoice_id=invoice["invoice_id"], amount=20)
    note = await seller.call("creditInvoice", invoice_id=invoice["invoice_id"], lines=[{"line": 1, "quantity": 1}])
    for _, document in await valid_documents(seller, invoice):
        assert (document.paid, document.payable, document.accounts) == (20, D("115.66"), [IBAN])
    assert "115.66" in pdf_text(await download(seller, invoice, "factur-x"))
    for xml, document in await valid_documents(seller, note):
        assert (document.is_credit, document.payable, invoice["number"] in xml) == (True, D("11.89"), True)


@pytest.mark.parametrize(("tax_number", "code"), [("215/5700/1234", "E"), ("", "O")])
async def test_a_business_that_is_not_registered(new_business, tax_number, code):
    company = {"tax_registered": False, "tax_number": tax_number, "company_number": "" if tax_number else "HRB 1"}
    seller, contact_id = await ready_seller(new_business, **company)
    for _, document in await valid_documents(seller, await approved(seller, contact_id, [line(80, tax=None)])):
        assert [tax.code for tax in document.taxes] == [code]


async def test_factur_x_is_an_archival_pdf_of_the_invoice_with_its_xml(new_business):
    seller, contact_id = await ready_seller(new_business)
    invoice = await approved(seller, contact_id, [line(100)])
    content = await download(seller, invoice, "factur-x")
    pdf = PdfReader(io.BytesIO(content))
    metadata = pdf.root_object["/Metadata"].get_data().decode()
    assert "<pdfaid:part>3<" in metadata
    assert "ConformanceLevel>EN 16931<" in metadata
    assert pdf.root_object["/OutputIntents"][0]["/S"] == "/GTS_PDFA1"
    assert pdf.trailer["/ID"]
    assert broken_rules(pdf.attachments["factur-x.xml"][0].decode()) == []
    assert IBAN in pdf_text(content)
    bill = await (await new_business(country="DE")).owner.call("receiveEinvoice", **upload(content))
    assert (bill["total"], bill["contact_name"]) == (119, "Werk GmbH")
    await seller.refused("conflict", "receiveEinvoice", **upload(content))


async def test_gaps_are_named_and_can_be_mended_after_approval(new_business):
    owner = (await new_business(country="DE")).owner.in_person
    contact_id = (await owner.call("createContact", name="Nord"))["contact_id"]
    invoice = await approved(owner, contact_id, [line(100, tax="intra_eu")])

    async def places():
        checked = await owner.call("checkEinvoice", invoice_id=invoice["invoice_id"])
        return [{gap["place"] for gap in each["gaps"]} for each in checked["formats"]]

    assert (await places())[0] == {"company", "contact"}
    refusal = await owner.refused("conflict", "makeEinvoice", invoice_id=invoice["invoice_id"], format="factur-x")
    assert "customer's VAT number" in refusal.message
    await owner.call("updateCompany", **SELLER)
    await owner.call("updateContact", contact_id=contact_id, **BUYER)
    assert await places() == [set(), {"settings", "buyer"}, {"settings", "buyer"}]
    await owner.call("updateContact", contact_id=contact_id, name="Renamed")
    document = read_document(await download(owner, invoice, "factur-x"))
    assert (document.buyer.name, document.buyer.city) == ("Nord", "Lille")


async def test_peppols_national_rules_are_gaps_of_peppol_alone(new_business):
    owner = (await new_business(country="DK")).owner.in_person
    await owner.call("updateCompany", **SELLER | {"tax_number": "13585628"})
    await owner.call("updateEinvoiceSettings", iban=IBAN, electronic_address="0184:13585628")
    contact_id = (await owner.call("createContact", **BUYER | {"country": "DK"}))["contact_id"]
    await owner.call("updateEinvoiceBuyer", contact_id=contact_id, electronic_address="0184:10150817")
    invoice = await approved(owner, contact_id, [line(100)], reference="PO-7")
    checked = await owner.call("checkEinvoice", invoice_id=invoice["invoice_id"])
    gaps = [[gap["message"] for gap in each["gaps"]] for each in checked["formats"]]
    assert gaps == [[], ["Your company number is missing.", "Your BIC is missing."], []]
    await owner.call("updateCompany", company_number="13585628")
    await owner.call("updateEinvoiceSettings", bic="DABADKKK")
    for _, document in await valid_documents(owner, invoice):
        assert document.seller.vat_id == "DK13585628"


async def test_what_the_standard_cannot_hold_is_refused(new_business):
    seller, contact_id = await ready_seller(new_business)
    for invoice, cause in (
        (await approved(seller, contact_id, [line(1), line(1, tax="out_of_scope")]), "of their own"),
        (await approved(seller, contact_id, [line("4.115")], currency="BHD", exchange_rate=2), "two decimal"),
        (await seller.call("createInvoice", type="sales_invoice"), "approved"),
    ):
        refusal = await seller.refused("conflict", "makeEinvoice", invoice_id=invoice["invoice_id"], format="peppol")
        assert cause in refusal.message
    unprintable = await approved(seller, contact_id, [line(1, description="\N{EGYPTIAN HIEROGLYPH A001}")])
    with pytest.raises(Conflict, match="cannot print"):
        await download(seller, unprintable, "factur-x")


async def test_details_are_checked_and_only_a_person_changes_the_iban(owner):
    await owner.refused("approval_required", "updateEinvoiceSettings", iban=IBAN)
    for wrong in ({"iban": IBAN[:-1] + "1"}, {"electronic_address": "DE1"}, {"electronic_address": "0088:12345678"}):
        await owner.in_person.refused("invalid_input", "updateEinvoiceSettings", **wrong)
    await owner.in_person.call("updateEinvoiceSettings", iban="de89 3704 0044 0532 0130 00")
    with suppress(Refusal):
        await undo_last(owner, "updateEinvoiceSettings")
    await owner.in_person.call("updateEinvoiceSettings", contact_name="Accounts")
    assert (await owner.in_person.call("getEinvoiceSettings"))["iban"] == IBAN


async def test_a_merge_keeps_the_survivors_own_details(owner):
    person, ids = owner.in_person, []
    for name in ("Duplicate", "Survivor"):
        ids.append((await person.call("createContact", name=name))["contact_id"])
        await person.call("updateEinvoiceBuyer", contact_id=ids[-1], buyer_reference=name)
    await person.call("mergeContacts", contact_id=ids[1], duplicate_id=ids[0], confirm=True)
    assert (await person.call("getEinvoiceBuyer", contact_id=ids[0]))["buyer_reference"] == "Survivor"


async def test_an_invoice_from_the_old_books_is_not_passed_off_as_an_exempt_sale(new_business):
    owner, contact_id = await ready_seller(new_business)
    old = {"type": "sales_invoice", "contact_id": contact_id, "number": "7", "invoice_date": "2026-12-01"}
    opened = await owner.call("setOpeningBalances", date="2026-12-31", unpaid=[old | {"amount_due": 119}])
    refusal = await owner.refused("conflict", "makeEinvoice", invoice_id=opened["invoice_ids"][0], format="peppol")
    assert "old books" in refusal.message
