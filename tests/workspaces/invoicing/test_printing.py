"""Scripts, directions and lengths in PDFs, and documents that cannot be printed."""

import io

import pytest
from pypdf import PdfReader

from services.base import pdf as pdf_module
from services.base.glyphs import FONTS
from services.base.refusals import TooLarge
from services.base.typesetting import FONT_FOLDER
from tests.support.books import approved, customer, draft, line
from tests.support.browser import signed_in
from tests.support.invoicing import mail_of, pdf_text
from tests.support.scripts import SCRIPTS
from workspaces.documents.printing import Printable

CUNEIFORM = "\U00012000"


async def printed(owner, invoice):
    return Printable(**await owner.in_person.call("printInvoice", invoice_id=invoice["invoice_id"]))


async def positions(owner, **details):
    """How far from the page's left edge each run of text begins."""
    found = {}

    def note(text, place, matrix, *_):
        found.setdefault(text.strip(), place[4] + matrix[4])

    content = await (await printed(owner, await draft(owner, **details))).pdf()
    PdfReader(io.BytesIO(content)).pages[0].extract_text(visitor_text=note)
    return lambda words: next(x for text, x in found.items() if words in text)


def test_every_bundled_font_is_in_use():
    bundled = {path.name for path in FONT_FOLDER.glob("*.[ot]tf")}
    assert bundled == {*FONTS.values(), "Inter-SemiBold.ttf"}


async def test_each_major_script_is_mailed_in_its_own_font(business, owner):
    invoice = await approved(owner, *(line(1, 20, description=words) for words in SCRIPTS.values()))
    await owner.call("sendInvoice", invoice_id=invoice["invoice_id"])
    [message] = await mail_of(business)
    pages = PdfReader(io.BytesIO(next(message.iter_attachments()).get_content())).pages
    fonts = " ".join(font.get_object()["/BaseFont"] for page in pages for font in page["/Resources"]["/Font"].values())
    assert [script for script in SCRIPTS if script not in fonts] == []
    # An archival PDF is refused if it would hold one empty box.
    assert await (await printed(owner, invoice)).pdf(archival=True)


@pytest.mark.parametrize("word", ["שלום", "مرحبا"])
async def test_a_paragraph_runs_the_way_of_its_first_letter(owner, word):
    x = await positions(owner, notes=f"{word} One {word} Two\nThree {word} Four")
    assert x("Three") < x("Four") < 300 < x("Two") < x("One")


async def test_a_long_account_number_keeps_its_order_in_a_right_to_left_paragraph(owner):
    x = await positions(owner, notes="חשבון " + "7" * 14 + "8" * 14 + "99999")
    assert x("77777") < x("88888") < x("99999")


async def test_right_to_left_text_goes_on_over_several_pages(owner):
    invoice = await draft(owner, line(1, 20, description="\n".join(f"שורה Row{number}x" for number in range(120))))
    text = pdf_text(await (await printed(owner, invoice)).pdf())
    assert ("Page 3 of" in text, text.count("Row")) == (True, 120)


async def test_a_document_with_a_character_that_no_font_has_is_not_sent(business, owner):
    lines = [line(1, 20, description=f"Clay tablet {CUNEIFORM}")]
    invoice = await draft(owner, *lines)
    assert any("U+12000" in warning for warning in invoice["warnings"])
    await owner.call("approveInvoice", invoice_id=invoice["invoice_id"])
    named_so = await customer(owner, f"Ur {CUNEIFORM}")
    await approved(owner, line(1, 20), contact_id=named_so)
    quote = await owner.call("saveQuote", contact_id=invoice["contact_id"], lines=lines)
    order = await owner.call("createPurchaseOrder", contact_id=invoice["contact_id"], lines=lines)
    for tool, arguments in {
        "sendInvoice": {"invoice_id": invoice["invoice_id"]},
        "sendReminder": {"invoice_id": invoice["invoice_id"]},
        "sendStatement": {"contact_id": named_so},
        "sendQuote": {"quote_id": quote["quote_id"]},
        "sendPurchaseOrder": {"order_id": order["order_id"]},
    }.items():
        assert "U+12000, cuneiform sign a" in (await owner.in_person.refused("conflict", tool, **arguments)).message
    assert await mail_of(business) == []
    assert (await owner.call("getInvoice", invoice_id=invoice["invoice_id"]))["sent_at"] is None
    assert await (await printed(owner, invoice)).pdf()


async def test_marks_that_need_no_glyph_do_not_stop_a_mail(owner):
    invoice = await draft(owner, line(1, 20, description="Tab\there, می\u200cشود, soft\u00adhyphen, ✔\ufe0f\r\n"))
    assert invoice["warnings"] == []
    assert await (await printed(owner, invoice)).pdf(archival=True)


@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028"])
async def test_a_document_of_too_many_pages_is_refused_before_it_is_laid_out(owner, server, monkeypatch, line_break):
    invoice = await approved(owner, *[line(1, 20, description=f"x{line_break}" * 2500)] * 20)
    monkeypatch.delattr(pdf_module, "run_in_process")
    assert (
        "500 pages" in (await owner.refused("invalid_input", "sendInvoice", invoice_id=invoice["invoice_id"])).message
    )
    async with signed_in(owner) as browser:
        answer = await browser.get(f"/invoices/{invoice['invoice_id']}/pdf")
    assert (answer.status_code, "500 pages" in answer.text) == (413, True)


async def test_the_pages_are_counted_again_once_they_are_laid_out(owner, monkeypatch):
    document = await printed(owner, await draft(owner, *[line(1, 20, description="W" * 50)] * 20))
    monkeypatch.setattr(pdf_module, "MAX_PAGES", 1)
    pdf_module.check_length(document.document)
    with pytest.raises(TooLarge, match="pages"):
        await document.pdf()
