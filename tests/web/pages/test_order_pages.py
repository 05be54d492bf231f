import csv
import io

from tests.support.books import customer
from tests.support.browser import signed_in, submit
from tests.support.invoicing import mail_of, pdf_text
from tests.support.orders import counts, deliver, invoice, order, stock_mugs
from tests.support.stock import units


async def test_a_quote_becomes_an_order_that_is_edited_and_invoiced_with_another(server, owner):
    await stock_mugs(owner, 50)
    theirs = {"contact_id": await customer(owner, "<b>x</b>")}
    quote = await owner.call("saveQuote", **theirs, lines=units(10, unit_price=9), status="accepted")
    async with signed_in(owner) as client:
        quoted = await client.get(f"/quotes/{quote['quote_id']}")
        page = await submit(client, quoted, "/order", {"reference": "PO 7", "confirm": "true"})
        assert "SO-0001 is confirmed." in page.text
        assert "See SO-0001" in (await client.get(quoted.url)).text
        line = {"lines[0].quantity": "12", "lines[0].unit_price": "9", "reference": ""}
        page = await submit(client, await client.get(f"{page.url}/edit"), "/edit", line)
        assert "Order saved." in page.text
        page = await submit(client, page, "/deliver", {"lines[0].quantity": "12"})
        await deliver(owner, other := await order(owner, 60, **theirs), 5)

        page = await client.get(page.url)
        assert f'name="other_sales_order_ids[]" value="{other["order_id"]}"' in page.text
        draft = await submit(client, page, "/invoice", {"_extent": "all", "other_sales_order_ids[]": other["order_id"]})
        assert "£189.60" in draft.text
        assert "On back-order" in draft.text
        rest = await submit(client, await client.get("/sales-orders/SO-0002"), "/invoice", {"_extent": "ordered"})
        assert "£660.00" in rest.text

        for path in (
            f"/contacts/{theirs['contact_id']}",
            "/items/MUG",
            "/search?query=SO-0002",
            "/back-orders?by=customer",
        ):
            shown = (await client.get(path)).text
            assert f"/sales-orders/{other['order_id']}" in shown, path
            assert "<b>x" not in shown, path
    assert await counts(owner, {"order_id": "SO-0001"}) == ("completed", 12, 12, 0, 12, 0)


async def test_the_warehouse_takes_a_return_and_the_briefing_leads_finance_to_its_credit(server, business, owner):
    await stock_mugs(owner, 50)
    delivery = await deliver(owner, named := await order(owner, 80))
    await invoice(owner, named)
    async with signed_in(await business.member("warehouse")) as client:
        page = await client.get(f"/deliveries/{delivery['delivery_id']}")
        empty = await submit(client, page, "/return", {"deliver_again": "false"})
        assert "Enter a quantity" in empty.text
        done = await submit(client, page, "/return", {"lines[0].quantity": "6", "deliver_again": "false"})
        assert "Ask someone in finance" in done.text
    finance = await business.member("finance")
    matters = {each["kind"]: each for each in (await finance.call("getBriefing"))["items"]}
    assert "to_dispatch" not in matters
    assert (matters["sales_orders_to_credit"]["yours"], matters["sales_orders_to_pick"]["yours"]) == (True, False)
    async with signed_in(finance) as client:
        assert "SO-0001" in (await client.get(matters["sales_orders_to_credit"]["path"])).text
        assert "Issued CN-0001." in (await submit(client, await client.get("/sales-orders/SO-0001"), "/credit")).text


async def test_only_the_confirmation_has_prices_and_it_is_mailed_and_exported(server, business, owner):
    await stock_mugs(owner, 50)
    lines = [*units(80, unit_price="13.79"), {"description": "Carriage", "unit_price": "7.91", "tax_rate": 20}]
    named = await order(owner, 80, lines=lines, notes="Agreed at 13.79", delivery_instructions="#panic() *Ring*")
    async with signed_in(await business.member("warehouse")) as client:
        picks = pdf_text((await client.get(f"/picking/{named['order_id']}/pdf")).content)
        delivery = await deliver(owner, named, 45)
        note = pdf_text((await client.get(f"/deliveries/{delivery['delivery_id']}/pdf")).content)
        exported = (await client.get("/export/deliveries.csv")).text
        for path in (f"/sales-orders/{named['order_id']}/pdf", "/export/sales-orders.csv"):
            assert (await client.get(path)).status_code == 403
    assert "MUG Mug 30 50" in picks
    assert "#panic() *Ring*" in picks
    assert "MUG Mug 35 45" in note
    assert ",MUG,Mug," in exported
    assert not any(price in picks + note + exported for price in ("13.79", "7.91", "£", "GBP"))

    async with signed_in(owner) as client:
        page = await client.get(f"/sales-orders/{named['order_id']}")
        confirmation = pdf_text((await client.get(f"{page.url}/pdf")).content)
        await submit(client, page, "/send", {"to": "buyer@example.com"})
        rows = list(
            csv.DictReader(io.StringIO((await client.get("/export/sales-orders.csv")).content.decode("utf-8-sig")))
        )
    for text in ("Order confirmation", "1,333.33", "On back-order, and to follow: 30 of MUG."):
        assert text in confirmation
    [mail] = await mail_of(business)
    assert (mail["To"], mail["Subject"].partition(" from")[0]) == ("buyer@example.com", "Order confirmation SO-0001")
    assert [part.get_filename() for part in mail.iter_attachments()] == ["SO-0001.pdf"]
    assert [(row["Number"], row["Sku"], row["Delivered"], row["Back ordered"]) for row in rows] == [
        ("SO-0001", "MUG", "45", "30"),
        ("SO-0001", "", "0", "0"),
    ]
