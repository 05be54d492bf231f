import base64
from io import BytesIO

import pytest
from PIL import Image, PngImagePlugin

from tests.support.books import approved, customer, line


def encoded(image, kind="PNG", **options):
    image.save(saved := BytesIO(), kind, **options)
    return base64.b64encode(saved.getvalue()).decode()


async def test_a_logo_is_drawn_again_small_and_without_what_came_with_it(owner):
    extra = PngImagePlugin.PngInfo()
    extra.add_text("Comment", "<script>")
    await owner.in_person.call("setLogo", image_base64=encoded(Image.new("RGB", (2000, 500), "teal"), pnginfo=extra))
    png = base64.b64decode((await owner.in_person.call("getLogo"))["png_base64"])
    assert Image.open(BytesIO(png)).size == (600, 150)
    assert b"<script>" not in png
    await owner.in_person.call("removeLogo")
    assert not (await owner.call("getCompany"))["has_logo"]


@pytest.mark.parametrize(
    ("upload", "advice"),
    [
        (base64.b64encode(b"<svg xmlns='http://www.w3.org/2000/svg'/>").decode(), "could not be read"),
        (encoded(Image.effect_noise((80, 80), 50))[:400], "could not be read"),
        (encoded(Image.new("RGB", (8, 8)), "TIFF"), "could not be read"),
        ("é", "could not be read"),
        (encoded(Image.new("1", (5000, 5000))), "million pixels"),
        ("A" * 8_000_000, "5 MB"),
    ],
    ids=["svg", "cut short", "tiff", "not base64", "many pixels", "many bytes"],
)
async def test_an_upload_that_is_no_usable_image_is_refused(owner, upload, advice):
    assert advice in (await owner.in_person.refused("invalid_input", "setLogo", image_base64=upload)).message


async def test_a_series_starts_anywhere_until_it_is_used_and_then_counts_on(business, owner):
    person, series = owner.in_person, {"kind": "sales_invoice"}
    await person.call("updateNumberSeries", **series, first=501, digits=2)
    assert (await approved(owner, line(10, 20)))["number"] == "INV-501"
    await person.refused("invalid_input", "updateNumberSeries", **series, first=900)
    await person.call("updateNumberSeries", **series, prefix="2027/", digits=5, first=501)
    assert (await approved(owner, line(10, 20)))["number"] == "2027/00502"
    assert not await business.breaches()


@pytest.mark.parametrize("prefix", ["cn-", "A1", "<b>", "DRAFT-"])
async def test_a_prefix_that_could_confuse_two_numbers_is_refused(owner, prefix):
    refusal = await owner.in_person.refused("invalid_input", "updateNumberSeries", kind="sales_invoice", prefix=prefix)
    assert refusal.fields[0].field == "prefix"


async def test_a_prefix_that_a_document_carries_stays_with_its_series(owner):
    person, contact_id = owner.in_person, await customer(owner)
    paper = {"contact_id": contact_id, "lines": [line(10, 20)]}
    await approved(owner, line(10, 20), contact_id=contact_id)
    await owner.call("saveQuote", **paper)
    await owner.call("createPurchaseOrder", **paper)
    await owner.call("postJournal", memo="M", lines=[{"account": "6800", "debit": 1}, {"account": "0100", "credit": 1}])
    given_up = {"sales_invoice": "inv-", "quote": "QUO-", "purchase_order": "PO-", "manual_journal": "MJ-"}
    for kind, prefix in given_up.items():
        await person.call("updateNumberSeries", kind=kind, prefix=f"NEW{prefix}")
        refusal = await person.refused("invalid_input", "updateNumberSeries", kind="sales_credit_note", prefix=prefix)
        assert f"{prefix.upper()}0001" in refusal.message
    # Its own series may go back to it, and one that no document carries is free.
    assert (await person.call("updateNumberSeries", kind="quote", prefix="QUO-"))["next_number"] == "QUO-0002"
    await person.call("updateNumberSeries", kind="sales_credit_note", prefix="NEWQUO-")


async def test_a_series_is_not_led_into_the_numbers_of_the_old_books(owner):
    person, series = owner.in_person, {"kind": "sales_invoice", "prefix": "S/"}
    old = {"type": "sales_invoice", "contact_id": await customer(owner), "invoice_date": "2020-01-01", "amount_due": 5}
    unpaid = [old | {"number": number} for number in ("S/0041", "S/", "S/9x", "T/0900")]
    await owner.call("setOpeningBalances", date="2020-01-31", unpaid=unpaid)
    assert "Start at 42" in (await person.refused("invalid_input", "updateNumberSeries", **series, first=41)).message
    await person.call("updateNumberSeries", **series, first=42)
    assert (await approved(owner, line(10, 20)))["number"] == "S/0042"
    await person.refused("invalid_input", "updateNumberSeries", kind="sales_invoice", prefix="T/")
