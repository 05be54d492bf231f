from decimal import Decimal

import pytest

from tests.support.books import customer
from tests.support.browser import signed_in, submit
from web.pages.apps.generated import inputs_for, read_form
from web.pages.kit.numbers import plain_number, read_numbers


@pytest.mark.parametrize(
    ("typed", "country", "meant"),
    [
        *((typed, country, "1500.00") for typed in ("1,500.00", "1.500,00", " 1 500.00") for country in ("GB", "DE")),
        ("1,500", "GB", "1500"),
        ("1.500", "US", "1.500"),
        ("\N{MINUS SIGN}1,234,567.8", "GB", "-1234567.8"),
        ("1,50,000.00", "IN", "150000.00"),
        ("1'500.25", "CH", "1500.25"),
        ("12,50", "FR", "12.50"),
        ("0,500", "DE", "0.500"),
        ("1.125", "DE", "1.125"),
        (".5", "DE", "0.5"),
        # The tool refuses these.
        *((typed, "GB", typed) for typed in ("1,50", "1,5000", "1,5.00", "1.2.3", "1 2")),
    ],
)
def test_a_typed_number_is_read_only_if_it_is_certain(typed, country, meant):
    assert plain_number(typed, country) == meant


@pytest.mark.parametrize("typed", ["$100", "£1,500.00", "12,50 €"])
def test_a_currency_sign_is_refused_in_plain_words(typed):
    with pytest.raises(ValueError, match="without its currency sign"):
        plain_number(typed, "GB")


def test_only_a_percentage_may_be_typed_with_its_sign():
    typed = {"percent": "30%", "discount_percent": "2.5 %", "quantity": "30%"}
    assert [*read_numbers(Decimal, typed, "GB", []).values()] == ["30", "2.5", "30%"]


def test_an_app_s_form_reads_numbers_alike():
    inputs = inputs_for({"type": "object", "properties": {"weight": {"type": "number"}}})
    read = [read_form(inputs, [("in.f0", typed)], "in", "DE").values["weight"] for typed in ("1,500.25", "1,500")]
    assert read == [1500.25, "1,500"]


async def test_a_form_takes_amounts_as_they_are_printed_and_leaves_text_alone(server, business, owner):
    line = {"lines[3].description": "1,500.00", "lines[3].unit_price": "1,500.00", "lines[3].quantity": "1,000"}
    async with signed_in(owner) as client:
        fields = line | {"contact_id": await customer(owner), "reference": "2,500"}
        await submit(client, await client.get("/invoices/new"), "/invoices/new", fields)
    saved = await business.sql(
        "SELECT reference, description, unit_price, quantity FROM invoices i JOIN invoice_lines ON invoice_id = i.id"
    )
    assert [tuple(row) for row in saved] == [("2,500", "1,500.00", Decimal(1500), Decimal(1000))]


@pytest.mark.parametrize("typed", ["1,500", "1.500"])
async def test_a_number_with_two_meanings_is_refused_beside_its_field(server, new_business, typed):
    business = await new_business(country="DE", currency="EUR")
    async with signed_in(business.owner) as client:
        fields = {"lines[3].description": "Beans", "lines[3].unit_price": typed}
        refused = await submit(client, await client.get("/invoices/new"), "/invoices/new", fields)
    assert f'value="{typed}" aria-invalid="true"' in refused.text
    assert "This could mean 1500 or 1.5. Write 1500 or 1.5." in refused.text
    assert not await business.sql("SELECT FROM invoices")
