"""Particular edges, each of which generated input is not sure to meet again."""

import pytest

from tests.fuzz import edges
from tests.fuzz.calling import ERAS, envelope
from tests.fuzz.story import pass_fifteen_digits
from tests.support.books import approved, untaxed
from tests.support.browser import signed_in
from web.mcp.requests import dialogue_of


async def test_totals_past_fifteen_digits_are_reported_exactly(server, owner):
    vast, twice = await pass_fifteen_digits(person := owner.in_person), 2 * (10**13 - 1)
    summary = await person.call("getAccountingSummary")
    assert (summary["cash"], summary["receivables"]) == (twice, twice)
    assert (await person.call("getStockValuation"))["total"] == twice
    await approved(owner, untaxed(1))
    first = await person.call("getAgedBalances", limit=1)
    assert len((await person.call("getAgedBalances", cursor=first["next_cursor"]))["items"]) == 1
    async with signed_in(owner) as client:
        for path in ("/", "/bank", "/reports/pipeline", f"/contacts/{vast}/statement/pdf"):
            assert (await client.get(path)).status_code == 200, path


@pytest.mark.parametrize("arguments", [{"idempotency_key": "a\ud800"}, {"\udfff": 1}, {"content_base64": "\ud800"}])
async def test_half_of_a_surrogate_pair_is_refused_and_audited(owner, arguments):
    refusal = await owner.refused("invalid_input", "importContacts", **arguments)
    assert "surrogate" in refusal.message
    assert refusal.call_id
    assert len((await owner.call("searchAuditLog", call_id=refusal.call_id, outcome="invalid_input"))["items"]) == 1


async def test_a_rate_that_makes_an_items_price_too_large_is_refused(owner):
    await owner.call("createItem", sku="A", name="A", sales_price="999999999999.123")
    invoice = {"type": "sales_invoice", "currency": "USD", "exchange_rate": "0.0000000001"}
    refusal = await owner.refused("invalid_input", "createInvoice", **invoice, lines=[{"sku": "A", "quantity": 0}])
    assert "13 digits" in refusal.message


@pytest.mark.parametrize("moment", ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"])
async def test_a_cursor_off_the_calendar_is_refused(owner, moment):
    await owner.refused("invalid_input", "searchFollowUps", status="done", cursor=edges.packed([moment, edges.NIL]))


def test_a_request_state_that_is_not_text_counts_as_none():
    assert dialogue_of({"requestState": 31}).request_state is None


@pytest.mark.parametrize("era", ERAS)
async def test_a_request_id_of_any_size_is_given_back(http, owner, era):
    message, headers = envelope(era, "tools/call", {"name": "getCompany"})
    answer = await http.post(owner.workspace.mcp_url, json=message | {"id": 10**30}, headers=headers | owner.headers)
    assert answer.status_code == 200
    assert f'"id":{10**30}' in answer.text
