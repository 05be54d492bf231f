"""A deposit is owed to the customer until invoices deduct it, and is deducted exactly once."""

import asyncio
import random
from contextlib import suppress
from decimal import Decimal as D

import pytest
from lxml import etree

from services.base.refusals import Refusal
from tests.support.books import customer, trial_balance
from tests.support.einvoices import broken_rules, line, ready_seller
from tests.support.invoicing import attached_text, mail_of, undo_last
from tests.support.orders import deliver, invoice, order, stock_mugs
from tests.support.stock import units
from workspaces.einvoices.document import Format


def named(found):
    return {"invoice_id": found["invoice_id"]}


def sums(found):
    return tuple(str(found[name]) for name in ("net_total", "tax_total", "total"))


async def books(member, *uses):
    accounts = {each["use"]: each["balance"] for each in (await member.call("listAccounts"))["items"]}
    return [accounts[use] for use in uses or ("deposits", "sales", "output_tax")]


async def sold(member):
    return (await member.call("queryData", dataset="sales_lines", measures=["net", "margin"]))["rows"][0]


async def test_thirty_percent_at_two_rates_is_a_liability_and_a_valid_einvoice(new_business):
    seller, contact_id = await ready_seller(new_business)
    lines = [line("1234.50"), line("310.50", tax="reduced")]
    ordered = await order(seller, 0, contact_id=contact_id, lines=lines)
    deposit = await invoice(seller, ordered, deposit_percent=30)
    assert sums(deposit) == ("463.50", "76.89", "540.39")
    assert (await books(seller), any(await sold(seller))) == ([D("463.50"), 0, D("76.89")], False)
    assert (await seller.call("getSalesOrder", **ordered))["deposits"][0]["net_left"] == D("463.50")
    final = await invoice(seller, ordered)
    assert sums(final) == ("1081.50", "179.40", "1260.90")
    assert (await books(seller), await sold(seller)) == ([0, 1545, D("256.29")], [1545, 1545])

    for made, code, taxes in ((deposit, "386", ["70.37", "6.52"]), (final, "380", ["164.19", "15.21"])):
        for form in Format:
            xml = (await seller.call("makeEinvoice", **named(made), format=form))["xml"]
            assert broken_rules(xml) == [], form
            root = etree.fromstring(xml.encode())

            def texts(*paths, root=root):
                return [each.text for path in paths for each in root.iterfind(".//{*}" + path.replace("/", "/{*}"))]

            assert texts("InvoiceTypeCode", "ExchangedDocument/TypeCode") == [code]
            assert texts("TaxSubtotal/TaxAmount", "ApplicableTradeTax/CalculatedAmount") == taxes
            assert texts("PayableAmount", "DuePayableAmount") == [str(made["total"])]
            earlier = texts("InvoiceDocumentReference/ID", "InvoiceReferencedDocument/IssuerAssignedID")
            assert earlier == ([deposit["number"]] if made is final else [])
            assert texts("InvoicedQuantity", "BilledQuantity")[2:] == (["-1", "-1"] if made is final else [])

    # All the goods are credited with the tax that was charged on both invoices, which is a cent less than the order's.
    note = await seller.call("creditInvoice", **named(final), lines=[{"line": 1}, {"line": 2}])
    assert (sums(note), await books(seller)) == (("1545.00", "256.29", "1801.29"), [0, 0, 0])


async def test_halves_leave_no_cent_and_a_gross_price_stays(business, owner):
    for price, inclusive, percents in (("100.01", False, (50, 50)), (100, True, (50, 50)), ("99.99", True, (30, 30))):
        ordered = await order(owner, price, lines=[line(price)], prices_include_tax=inclusive)
        whole = await owner.call("getSalesOrder", **ordered)
        parts = [await invoice(owner, ordered, deposit_percent=percent) for percent in percents]
        await owner.refused("invalid_input", "invoiceSalesOrder", **ordered, deposit_percent=41)
        parts.append(await invoice(owner, ordered))
        assert [sum(part[name] for part in parts) for name in ("net_total", "total")] == [
            whole["net_total"], whole["total"],
        ]  # fmt: skip
        assert sum(percents) < 100 or sums(parts[-1]) == ("0.00", "0.00", "0.00")
    assert (await books(owner, "deposits"), await business.breaches()) == ([0], [])


async def test_drafts_parts_and_several_orders_share_a_deposit_once(business, owner):
    contact_id = await customer(owner)
    first, second = [await order(owner, 0, contact_id=contact_id, lines=[line(10, 10)]) for _ in "ab"]
    calls = (owner.call("invoiceSalesOrder", **first, deposit_percent=40) for _ in range(4))
    results = await asyncio.gather(*calls, return_exceptions=True)
    deposit, spare = (each for each in results if not isinstance(each, Refusal))
    await owner.refused("conflict", "updateInvoice", **named(spare), change_lines=[{"line": 1, "unit_price": 61}])
    await owner.refused("conflict", "updateInvoice", **named(spare), contact_id=await customer(owner, "Other"))
    await owner.call("deleteInvoice", **named(spare))
    await undo_last(owner, "deleteInvoice")
    assert len((await owner.call("getSalesOrder", **first))["deposits"]) == 2
    await owner.call("deleteInvoice", **named(spare))
    await owner.call("approveInvoice", **named(deposit))
    late = await owner.call("invoiceSalesOrder", **second, deposit_percent=10)

    parts = await asyncio.gather(*(owner.call("invoiceSalesOrder", **first, percent=25) for _ in "ab"))
    assert [part["net_total"] for part in parts] == [15, 15]
    await owner.refused("conflict", "voidInvoice", **named(deposit))
    await owner.refused("conflict", "creditInvoice", **named(deposit))
    await owner.refused("invalid_input", "updateInvoice", **named(parts[0]), change_lines=[{"line": 2, "remove": True}])
    raised = await owner.call("updateInvoice", **named(parts[0]), change_lines=[{"line": 1, "quantity": 5}])
    assert [each["net"] for each in raised["lines"]] == [50, -20]
    await undo_last(owner, "updateInvoice")
    both = await owner.call("invoiceSalesOrder", **first, other_sales_order_ids=[second["order_id"]])
    assert (both["net_total"], "still a draft" in both["warnings"][-1]) == (130, True)

    # A deposit that is approved after the last invoice was drafted is not forgotten, nor deducted unasked.
    await owner.call("approveInvoice", **named(late))
    assert "144.00" in (await owner.refused("conflict", "approveInvoice", **named(both))).message
    assert (await owner.call("approveInvoice", **named(both), confirm=True))["net_total"] == 120
    await asyncio.gather(*(owner.call("approveInvoice", **named(part)) for part in parts))
    assert await books(owner) == [0, 200, 40]
    await owner.call("voidInvoice", **named(parts[1]))
    assert (await books(owner, "deposits"), (await invoice(owner, first))["net_total"]) == ([10], 15)

    # Crediting all of an invoice gives its deposit back, and that cannot be taken back once the deposit is credited.
    note = await owner.call("creditInvoice", **named(parts[0]))
    assert (note["net_total"], await books(owner, "deposits")) == (15, [10])
    assert (await owner.call("creditSalesOrder", **first))["credit_notes"][0]["total"] == 12
    await owner.refused("conflict", "voidInvoice", **named(note))
    assert (await books(owner), await business.breaches()) == ([0, 175, 35], [])


async def test_prepaid_goods_come_back_and_the_rest_is_cancelled(business, owner):
    await stock_mugs(owner, 6)
    contact_id = await customer(owner, credit_limit=120)
    ordered = await order(owner, 10, contact_id=contact_id)

    async def exposure():
        credit = (await owner.call("examineContact", contact_id=contact_id))["credit"]
        return credit["invoices"], credit["orders"]

    deposit = await invoice(owner, ordered, deposit_percent=100)
    assert await exposure() == (120, 0)
    await owner.refused("conflict", "updateSalesOrder", **ordered, prices_include_tax=True)
    await owner.call("recordPayment", **named(deposit), amount=120)
    delivery = await deliver(owner, ordered)
    final = await invoice(owner, ordered)
    assert (final["total"], await exposure()) == (0, (0, 0))
    back = await owner.call("returnDelivery", **delivery, lines=units(1), deliver_again=False)
    assert back["credit_notes"][0]["total"] == 12
    assert (await owner.call("getInvoice", **named(final)))["left_to_credit"] == 60
    assert "more than is left" in (await owner.call("closeSalesOrder", **ordered))["warnings"][0]
    assert (await owner.call("creditSalesOrder", **ordered))["credit_notes"][0]["total"] == 48
    assert (await exposure(), await books(owner), await sold(owner)) == ((-60, 0), [0, 50, 10], [50, 30])
    assert await business.breaches() == []


async def test_another_rate_is_an_exchange_difference_and_an_older_chart_gets_the_account(business, owner):
    async with business.transaction() as db:
        await db.execute("UPDATE accounts SET use = NULL WHERE use = 'deposits'")
    ordered = await order(owner, 0, lines=[line("1000.01")], currency="EUR", exchange_rate="0.85")
    deposit = await invoice(owner, ordered, deposit_percent=30)
    assert (deposit["lines"][0]["account"], await books(owner, "deposits")) == ("2251", [255])
    await invoice(owner, ordered, percent=50, exchange_rate="0.9")
    await invoice(owner, ordered, exchange_rate="0.88")
    assert await books(owner, "deposits", "sales", "exchange") == [0, D("890.01"), -12]
    await owner.refused("invalid_input", "createInvoice", type="sales_invoice", lines=[line(1, account="2251")])
    assert await business.breaches() == []
    async with business.transaction() as db:
        await db.execute("UPDATE invoice_lines SET deposit_base = 1 WHERE deposit_id = invoice_id")
    assert "the deposits not yet deducted" in (await business.breaches())[0]


async def test_a_pro_forma_is_mailed_and_posts_nothing(business, owner):
    await owner.in_person.call("updateCompany", bank_details="Sort code 20-00-00")
    ordered = await order(owner, 0, lines=[line(100)])
    await invoice(owner, ordered, deposit_percent=30)
    before = await trial_balance(business)
    await owner.call("sendSalesOrder", **ordered, pro_forma=True, to=["pay@acme.example"])
    [message] = await mail_of(business)
    assert message["Subject"].startswith("Pro-forma invoice SO-0001")
    for words in ("Pro-forma invoice", "not a tax invoice", "120.00", "36.00", "84.00", "20-00-00"):
        assert words in attached_text(message)
    assert await trial_balance(business) == before
    await owner.call("getDownloadLink", record_id=ordered["order_id"], arguments={"pro_forma": True})
    await owner.call("closeSalesOrder", **ordered)
    await owner.refused("conflict", "sendSalesOrder", **ordered, pro_forma=True, to=["pay@acme.example"])


@pytest.mark.parametrize("seed", range(3))
async def test_any_sequence_ends_with_nothing_held(business, owner, seed):
    dice = random.Random(seed)
    taxes = ("standard", "reduced", "standard", "zero_rated")
    lines = [line(D(dice.randint(1, 9999)) / 100, dice.randint(1, 7), tax) for tax in taxes]
    terms = {"prices_include_tax": bool(seed % 2)} | (
        {"currency": "EUR", "exchange_rate": "0.8571"} if seed % 3 else {}
    )
    ordered, made = await order(owner, 0, lines=lines, **terms), []
    for _ in range(14):
        some, percent = {"invoice_id": dice.choice(made or [ordered["order_id"]])}, dice.choice(["12.5", "33.33", 20])
        tool, arguments = dice.choice(
            [
                *[("invoiceSalesOrder", ordered | {name: percent}) for name in ("deposit_percent", "percent")] * 2,
                ("creditInvoice", some | dice.choice([{}, {"lines": [{"line": 1, "amount": "0.37"}]}])),
                (dice.choice(["voidInvoice", "deleteInvoice"]), some),
            ]
        )
        with suppress(Refusal):
            made.append((await owner.call(tool, **arguments))["invoice_id"])
            if dice.random() < 0.8:
                await owner.call("approveInvoice", invoice_id=made[-1], confirm=True)
    await owner.call("invoiceSalesOrder", **ordered)
    for each in (await owner.call("getSalesOrder", **ordered))["invoices"]:
        if each["status"] == "draft":
            await owner.call("approveInvoice", **named(each), confirm=True)
    if (await owner.call("getSalesOrder", **ordered))["deposit_to_credit"]:
        await owner.call("creditSalesOrder", **ordered)
    assert (await books(owner, "deposits"), await business.breaches()) == ([0], [])
