"""A shop's own tax on the lines of a sale."""

import random

import pytest

from services.base.money import round_money
from services.base.refusals import Refusal
from tests.support.agent_controls import undo
from tests.support.books import approved, customer, draft, line, trial_balance
from tests.support.browser import signed_in
from tests.support.business import D
from tests.support.einvoices import broken_rules, download, ready_seller
from tests.support.invoicing import pdf_text
from tests.workspaces.documents.test_line_fields import save_unchanged
from workspaces.documents.arithmetic import PricedLine, take_out_tax, tax_groups
from workspaces.invoicing.crediting import LineCredit, credit_groups, credit_lines


def taxes(invoice):
    return [each["tax_amount"] for each in invoice["lines"]]


@pytest.mark.parametrize(
    ("inclusive", "tax", "totals"),
    [(False, "0.20", ("7.49", "1.40", "8.89")), (True, "0.17", ("6.30", "1.19", "7.49"))],
)
async def test_the_shops_figures_are_those_of_the_books_and_the_files(new_business, inclusive, tax, totals):
    seller, contact_id = await ready_seller(new_business)
    lines = [line("1.07", 19, tax_amount=tax)] * 7
    invoice = await approved(seller, *lines, contact_id=contact_id, prices_include_tax=inclusive)
    net, stated, total = map(D, totals)
    assert (invoice["net_total"], invoice["tax_total"], invoice["total"]) == (net, stated, total)
    period = {"date_from": "2000-01-01", "date_to": "2190-01-01"}
    assert (await seller.call("getTaxReport", **period))["output_tax"] == stated
    assert {totals[1], totals[2]} <= set(pdf_text(await download(seller, invoice, "factur-x")).split())
    xml = (await download(seller, invoice, "peppol")).decode()
    assert (f">{stated}</cbc:TaxAmount>" in xml, broken_rules(xml)) == (True, [])

    it = {"invoice_id": invoice["invoice_id"]}
    assert (await seller.call("creditInvoice", lines=[{"line": 1}], **it))["tax_total"] == D(tax)
    refund = await seller.call("creditInvoice", lines=[{"line": 2, "amount": "0.5", "tax_amount": "0.09"}], **it)
    assert (refund["tax_total"], refund["total"]) == (D("0.09"), D("0.5" if inclusive else "0.59"))
    await seller.refused("invalid_input", "creditInvoice", lines=[{"line": 3, "tax_amount": "0.9"}], **it)
    assert (await seller.call("creditInvoice", **it))["invoice_amount_due"] == 0
    assert (await seller.call("getTaxReport", **period))["output_tax"] == 0


async def test_only_rounding_may_set_it_off_from_the_rate(business, owner):
    to = {"contact_id": await customer(owner), "type": "sales_invoice"}
    for wrong in (
        line(100, 20, tax_amount=2),
        line(100, 20, tax_amount="20.03"),
        line(100, 20, tax_amount="20.001"),
        line("0.05", 20, tax_amount="-0.01"),
        line(100, tax_type="zero_rated", tax_amount="0.01"),
        line(100, 20, tax_type="reverse_charge", tax_amount=20),
    ):
        refusal = await owner.refused("invalid_input", "createInvoice", lines=[line(1, 20), wrong], **to)
        assert refusal.fields[0].field == "lines[1].tax_amount"
    await owner.refused(
        "invalid_input", "createInvoice", type="purchase_invoice", lines=[line(1, 20, tax_amount="0.2")]
    )

    by_unit = await draft(owner, line("1.07", 20, quantity=100, tax_amount=21), **to)
    assert (by_unit["blockers"], len(by_unit["warnings"])) == ([], 1)
    sliced = await draft(owner, *[line("0.1", 20, tax_amount=0)] * 50, **to)
    refusal = await owner.refused("conflict", "approveInvoice", invoice_id=sliced["invoice_id"], confirm=True)
    assert "less than GBP 1.00" in refusal.message

    await owner.in_person.call("saveTaxType", tax_type="other", name="Other", rate=20)
    lines = [line(10, tax_type="other", tax_amount="2.02"), line(50, tax_type="standard", tax_amount="9.99")]
    invoice = await approved(owner, *lines, **to)
    report = await owner.call("getTaxReport", date_from="2000-01-01", date_to="2190-01-01")
    assert {each["tax_type"]: each["output_tax"] for each in report["lines"]} == {
        "other": D("2.02"),
        "standard": D("9.99"),
    }
    assert (await trial_balance(business))["output_tax"] == D("-12.01")
    it = {"invoice_id": invoice["invoice_id"]}
    await owner.call("creditInvoice", lines=[{"line": 1}], **it)
    refusal = await owner.refused("conflict", "creditInvoice", lines=[{"line": 2, "tax_amount": 10}], **it)
    assert "would take back GBP 12.02" in refusal.message
    assert await business.breaches() == []


async def test_edits_copies_and_undo(server, owner):
    stated = [D("2.01"), D("3.99")]
    invoice = await draft(owner, line(10, 20, tax_amount="2.01"), line(20, 20, tax_amount="3.99"))
    it = {"invoice_id": invoice["invoice_id"]}
    for edit, expected in [
        ({"notes": "Thanks", "change_lines": [{"line": 1, "description": "Mug", "quantity": 1}]}, stated),
        ({"change_lines": [{"line": 1, "quantity": 2}]}, [None, stated[1]]),
        ({"change_lines": [{"line": 2, "quantity": 2, "tax_amount": "7.98"}]}, [stated[0], D("7.98")]),
        ({"add_lines": [line(5, 20, tax_amount="1.01", line=1)]}, [D("1.01"), *stated]),
        ({"prices_include_tax": True}, [None, None]),
        ({"currency": "EUR", "exchange_rate": "0.8", "convert_prices": True}, [None, None]),
        ({"recalculate_tax": True}, [None, None]),
    ]:
        assert taxes(await owner.call("updateInvoice", **it, **edit)) == expected
        assert (await undo(owner, "updateInvoice"))["not_reversed"] == []
        assert taxes(await owner.call("getInvoice", **it)) == stated
    await owner.call("deleteInvoice", **it)
    await undo(owner, "deleteInvoice")
    async with signed_in(owner) as client:
        await save_unchanged(client, f"/invoices/{it['invoice_id']}/edit")
        copy = await save_unchanged(client, f"/invoices/new?copy={it['invoice_id']}")
    assert taxes(await owner.call("getInvoice", **it)) == stated
    assert taxes(await owner.call("getInvoice", invoice_id=copy)) == [None, None]


def test_credits_in_any_parts_add_up_to_the_invoice():
    chance = random.Random(6)
    for _ in range(300):
        inclusive, lines = chance.random() < 0.5, []
        for number in range(1, chance.randint(2, 6)):
            units, price, rate = D(chance.randint(1, 5)), D(chance.randint(50, 9999)) / 100, D(chance.choice((7, 19)))
            each = PricedLine(number, "", units, price, D(0), "t", "domestic", rate, None, units * price)
            if chance.random() < 0.7:
                each.tax_amount = units * round_money(price * rate / (100 + rate * inclusive), "EUR")
            lines.append(each)
        if inclusive:
            take_out_tax(lines, "EUR")
        groups, so_far, credited = tax_groups(lines, "EUR"), {}, []
        units = [each.line for each in lines for _ in range(int(each.quantity))]
        chance.shuffle(units)
        for number in units:
            credit = credit_lines(lines, so_far, [LineCredit(line=number, quantity=1)], "EUR")
            credited += credit_groups(groups, credited, credit, "EUR")
        for group in groups:
            parts = [part for part in credited if part.key == group.key]
            assert (sum(part.net for part in parts), sum(part.tax for part in parts)) == (group.net, group.tax)
            assert all(part.tax >= 0 for part in parts)
        with pytest.raises(Refusal):
            credit_lines(lines, so_far, [LineCredit(line=1, quantity=1)], "EUR")
