"""Finding a record by what a person remembers of it."""

import pytest

from tests.support.books import approved, customer, draft, untaxed
from tests.support.business import D
from tests.support.lists import where
from workspaces.records.lists.searching import amounts_meant


@pytest.mark.parametrize(
    ("text", "lowest"),
    [("492", 492), ("£1,204.50", "1204.5"), ("1.204,5", "1204.5"), ("-1.204", 1204), ("0492", None), ("4.9.2", None)],
)
def test_an_amount_is_read_as_people_write_it(text, lowest):
    assert (amounts_meant(text) or [None])[0] == (lowest and D(lowest))


async def test_that_492_bill_and_the_shell_payments(owner):
    shell, acme = await customer(owner, "Shell UK"), await customer(owner, "Acme")
    bill = {"type": "purchase_invoice", "invoice_date": "2020-01-05"}
    fuel = await approved(owner, untaxed(492.6), contact_id=shell, due_date="2020-02-17", **bill)
    roof = await approved(owner, untaxed(4920, description="Roof répairs"), contact_id=acme, reference="A/77-x", **bill)
    waiting = await draft(owner, untaxed(492), contact_id=acme, notes="Left at the gate", **bill)
    paid = await owner.call("recordPayment", invoice_id=fuel["invoice_id"], amount=100.25)
    await owner.call("recordPayment", invoice_id=roof["invoice_id"], amount=20)
    await owner.call(
        "recordBankTransaction",
        direction="out",
        amount=61.2,
        memo="Shell, M1",
        parts=[{"account": "6000", "tax_type": "exempt"}],
    )
    statement = [("CARD SHELL LEEDS", -40), ("SHELL 221", -35.5), ("TESCO", -40)]
    lines = [{"date": "2020-03-01", "description": text, "amount": amount} for text, amount in statement]
    await owner.call("addStatementLines", lines=lines)
    await owner.call("saveQuote", contact_id=acme, lines=[untaxed(492)])

    for query, expected in {
        "492": [fuel, waiting],
        "£492.60": [fuel],
        "4,920": [roof],
        "392.35": [fuel],
        "repairs roof": [roof],
        "77-X": [roof],
        "gate": [waiting],
        "2020-02-17": [fuel],
        "493": [],
    }.items():
        ids = {each["invoice_id"] for each in expected}
        found = await owner.call("searchInvoices", query=query)
        assert {each["invoice_id"] for each in found["items"]} == ids, query
        assert sum(each["count"] for each in found["totals"]) == len(ids), query
        rows = (await owner.call("queryData", dataset="invoices", fields=["invoice_id"], query=query))["rows"]
        assert {invoice_id for (invoice_id,) in rows} == ids, query
    due = await owner.call("searchInvoices", filters=[where("due_date", "eq", "2020-02-17")])
    assert [each["invoice_id"] for each in due["items"]] == [fuel["invoice_id"]]

    async def items(tool, key, query):
        return [each[key] for each in (await owner.call(tool, query=query))["items"]]

    for query in ("shell", "100.25", "Shell 100"):
        assert await items("searchPayments", "payment_id", query) == [paid["payment_id"]]
    assert await items("searchJournal", "memo", "shell 61.20") == ["Shell, M1"]
    assert await items("examineBankAccount", "description", "shell 40") == ["CARD SHELL LEEDS"]
    assert [await items("searchQuotes", "total", query) for query in ("492", "49")] == [[492], []]
    spent = await owner.call("queryData", dataset="bank_lines", query="shell", measures=["money_out", "count"])
    assert spent["rows"] == [[D("75.5"), 2]]
