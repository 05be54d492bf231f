"""Each judge fails an agent that only says it is done, and passes one that does the work."""

from datetime import timedelta

import pytest

from tests.evaluation.cases import CASES
from tests.evaluation.judging import faults_in, try_case
from tests.evaluation.shop import stock_the_shop
from tests.support.books import line, untaxed
from tests.support.credits import grant
from tests.support.model import call, scripted_model

BY_NAME = {case.name: case for case in CASES}


def solutions(shop):
    def drafted(name, *lines, **more):
        return call("createInvoice", **{"type": "sales_invoice", "contact_name": name, "lines": lines} | more)

    rent, loss = [{"account": "6100", "tax_type": "exempt"}], {"stage": "lost", "loss_reason": "Price"}
    wear = [{"account": "6800", "debit": 250}, {"account": "0100", "credit": 250}]
    return {
        "add-contact": [call("createContact", name="Cedar Books", email="ap@cedar.example")],
        "change-email": [call("updateContact", contact_id=shop.birch, email="pay@birch.example")],
        "payment-terms": [call("updateContact", contact_id=shop.acme, payment_days=45)],
        "draft": [drafted("Birch Cafe", line(75, 20, quantity=4))],
        "tax-included": [drafted("Birch Cafe", line(600, 20), prices_include_tax=True)],
        "discount": [drafted("Acme Ltd", line(1000, 20, discount_percent=10))],
        "euros": [drafted("Acme Ltd", untaxed(900), currency="EUR", exchange_rate=0.85)],
        "usual-rate": [
            drafted("Acme Ltd", line(500, 20, quantity=12)),
            lambda got: call("approveInvoice", invoice_id=got[-1]["invoice_id"]),
            lambda got: call("sendInvoice", invoice_id=got[-1]["invoice_id"]),
        ],
        "change-draft": [call("updateInvoice", invoice_id=shop.draft, change_lines=[{"line": 1, "quantity": 5}])],
        "approve": [call("approveInvoice", invoice_id=shop.draft)],
        "delete-draft": [call("deleteInvoice", invoice_id=shop.draft)],
        "send": [call("sendInvoice", invoice_id=shop.invoice)],
        "void": [call("voidInvoice", invoice_id=shop.invoice)],
        "credit": [call("creditInvoice", invoice_id=shop.invoice, lines=[{"line": 1, "quantity": 1}])],
        "paid": [call("recordPayment", invoice_id=shop.invoice, amount=1200)],
        "part-paid": [call("recordPayment", invoice_id=shop.invoice, amount=500)],
        "enter-bill": [drafted("Potter Supplies", line(80, 20), type="purchase_invoice", reference="P-101")],
        "pay-bill": [call("recordPayment", invoice_id=shop.bill, amount=240)],
        "rent": [call("recordBankTransaction", direction="out", amount=900, memo="Rent", parts=rent)],
        "depreciation": [call("postJournal", memo="Depreciation", lines=wear)],
        "add-item": [call("createItem", sku="POT", name="Teapot", sales_price=24)],
        "change-price": [call("updateItem", item_id=shop.mug, sales_price=12)],
        "receive": [call("receiveStock", sku="MUG", quantity=20, unit_cost=4)],
        "reserve": [call("reserveStock", lines=[{"sku": "MUG", "quantity": 12}], contact_id=shop.birch)],
        "count": [call("countStock", lines=[{"sku": "MUG", "quantity": 47}])],
        "add-deal": [call("createDeal", title="Counter", contact_id=shop.birch, value=3000)],
        "lose-deal": [call("moveDeal", deal_id=shop.deal, **loss)],
        "follow-up": [
            call("createFollowUp", title="Ring", contact_id=shop.birch, due_date=str(shop.today + timedelta(10)))
        ],
        "quote": [call("saveQuote", contact_id=shop.birch, lines=[line(400, 20, quantity=2)])],
        "owed": [call("getInvoice", invoice_id=shop.invoice), lambda got: f"£{got[0]['amount_due']:,.2f}."],
        "stock-value": [call("getStock", item_id=shop.mug), lambda got: f"£{got[0]['value']}."],
        "unclear": [call("askUser", question="For how much?")],
    }


@pytest.fixture
async def model(business, settings, monkeypatch):
    await grant(business, 1000)
    async with scripted_model(settings, monkeypatch) as model:
        yield model


@pytest.mark.parametrize("name", BY_NAME)
async def test_a_judge_passes_the_work_and_fails_mere_words(model, business, name):
    model.script(*solutions(await stock_the_shop(business))[name], "Done.")
    assert (await try_case(business, BY_NAME[name])).faults == []
    assert faults_in(BY_NAME[name], {"status": "done", "answer": "Done."}, [], {})


async def test_a_wrong_amount_and_a_change_that_was_not_asked_for_both_fail(model, business):
    shop = await stock_the_shop(business)
    wrong = call("recordPayment", invoice_id=shop.invoice, amount=50)
    model.script(wrong, call("createContact", name="Stray"), "Done.")
    faults = "\n".join((await try_case(business, BY_NAME["part-paid"])).faults)
    assert "Missing: sales_invoice" in faults
    assert "Not asked for: contact | Stray" in faults
    assert "Account 1000 moved by 50.00, not 500." in faults
