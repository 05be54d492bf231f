"""How many statements the main tools send. Each is a round trip to Postgres, which is most of what a call costs."""

import pytest

from services.calls.pipeline import call_tool
from tests.support.books import line
from tests.support.business import open_business
from tests.support.counting import noted_statements

# BEGIN, the audit entry and COMMIT are three of each.
PINNED = {
    "createContact": 6,
    "getContact": 4,
    "updateContact": 6,
    "searchContacts": 5,
    "createItem": 8,
    "searchItems": 5,
    "receiveStock": 33,
    "reserveStock": 15,
    "dispatchStock": 29,
    "getStock": 7,
    "createInvoice": 5,
    "updateInvoice": 15,
    "approveInvoice": 24,
    "getInvoice": 13,
    "searchInvoices": 7,
    "recordPayment": 36,
    "searchPayments": 5,
    "creditInvoice": 44,
    "voidInvoice": 35,
    "saveQuote": 12,
    "searchQuotes": 5,
    "convertQuote": 18,
    "createPurchaseOrder": 18,
    "createDeal": 11,
    "searchDeals": 6,
    "postJournal": 17,
    "examineContact": 17,
    "getProfitAndLoss": 10,
    "getAgedBalances": 5,
}


async def a_days_work(business, size):
    """Each tool's statements, for an agent with no limits. `size` is the lines on a document and the rows of a list."""
    caller, sent = await business.owner.caller(), {}

    async def call(tool, /, **arguments):
        with noted_statements() as statements:
            outcome = await call_tool(business.runtime, caller, tool, arguments)
        sent[tool] = statements
        return outcome.view.model_dump(mode="json")

    lines = [line(100 + number, 20) for number in range(size)]
    for number in range(size):
        contact = {"contact_id": (await call("createContact", name=f"{'ABCDEFGH'[number] * 6} Ltd"))["contact_id"]}
        await call("createItem", sku=f"MUG-{number}", name=f"Mug {number}")
        await call("receiveStock", sku=f"MUG-{number}", quantity=5, unit_cost=2)
        await call("createDeal", title="Mugs", value=100, **contact)
        quote = await call("saveQuote", lines=lines, **contact)
        await call("createPurchaseOrder", lines=lines, **contact)
        created = await call("createInvoice", type="sales_invoice", lines=lines, **contact)
        invoice = {"invoice_id": created["invoice_id"]}
        await call("updateInvoice", lines=lines[::-1], reference="PO 7", **invoice)
        await call("approveInvoice", **invoice)
        await call("recordPayment", amount=10, **invoice)
    await call("updateContact", phone="0113 496 0000", **contact)
    await call("getContact", **contact)
    await call("examineContact", **contact)
    goods = [{"sku": f"MUG-{number}", "quantity": 1} for number in range(size)]
    await call("dispatchStock", reservation_id=(await call("reserveStock", lines=goods))["reservation_id"])
    await call("getStock", sku="MUG-0")
    await call("getInvoice", **invoice)
    for tool in (name for name in PINNED if name.startswith("search")):
        await call(tool)
    await call("getProfitAndLoss", date_from="2020-01-15", date_to="2190-06-15")
    await call("getAgedBalances", side="sales")
    await call("creditInvoice", **invoice)
    debits = [{"account": "6800", "debit": 1}] * size
    await call("postJournal", memo="Wear", lines=[*debits, {"account": "0100", "credit": size}])
    converted = {"invoice_id": (await call("convertQuote", quote_id=quote["quote_id"]))["invoice_id"]}
    await business.owner.call("approveInvoice", **converted)
    await call("voidInvoice", reason="Raised twice", **converted)
    return sent


@pytest.fixture(scope="module")
async def sent(runtime):
    return {size: await a_days_work(await open_business(runtime), size) for size in (2, 8)}


def listed(statements):
    return "".join(f"\n{number:3}. {text[:150]}" for number, text in enumerate(statements, 1))


@pytest.mark.parametrize("tool", PINNED)
def test_a_tool_sends_the_statements_that_it_is_pinned_to(sent, tool):
    count = len(sent[2][tool])
    advice = "Do without the new ones if you can. If not, set" if count > PINNED[tool] else "Keep the gain: set"
    assert count == PINNED[tool], (
        f'{tool} sends {count} statements, not {PINNED[tool]}. {advice} "{tool}": {count} in PINNED, in '
        f"tests/scenarios/test_statement_counts.py.{listed(sent[2][tool])}"
    )


@pytest.mark.parametrize("tool", PINNED)
def test_more_lines_and_rows_need_no_more_statements(sent, tool):
    assert len(sent[8][tool]) <= len(sent[2][tool]), (
        f"{tool} sends a statement for each line or row. Read or write them all in one.{listed(sent[8][tool])}"
    )
