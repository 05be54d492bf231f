"""What one request may hold, and what one call may give back."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.base.jsonio import MAX_VALUES, count_values, dumps
from services.tools import sizes
from tests.support.books import draft, line
from tests.support.browser import signed_in
from tests.support.business import eventually
from web import large_requests

TEXT = st.text('a,[{"\\', max_size=6)
JSON = st.recursive(
    TEXT | st.integers(), lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TEXT, inner, min_size=1)
)


def members(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(1 + members(each) for each in inner)


@given(JSON)
def test_values_are_counted_exactly_whatever_the_strings_hold(value):
    assert count_values(json.dumps(value).encode()) == members(value)


@pytest.mark.parametrize("path", ["tools/getContact", "mcp", "agent"])
async def test_a_body_with_too_many_values_is_refused(business, owner, http, path):
    body = {f"k{number}": 1 for number in range(MAX_VALUES + 1)}
    answer = await http.post(f"{business.workspace.address}/api/{path}", headers=owner.headers, json=body)
    assert (answer.status_code, "100,000 values" in answer.text) == (413, True)


async def test_values_inside_strings_of_json_count_together(owner):
    quoted = json.dumps(line(1) | {"padding": [0] * 1000})
    refusal = await owner.refused("invalid_input", "createInvoice", type="sales_invoice", lines=[quoted] * 101)
    assert "100,000 values" in refusal.message


async def test_the_first_of_many_unknown_arguments_are_named(owner):
    refusal = await owner.refused("invalid_input", "createContact", name="A", **{f"k{n}": 1 for n in range(5000)})
    assert [error.field for error in refusal.fields] == [f"k{n}" for n in range(8)]
    assert "More problems are not shown" in refusal.message


async def test_a_plan_stops_at_the_step_whose_result_is_too_much(owner):
    invoice = await draft(owner, *[line(1, 20, description="x" * 5000)] * 200)
    read = {"tool": "getInvoice", "arguments": {"invoice_id": invoice["invoice_id"], "line_limit": 200}}
    size = len(dumps(await owner.call(read["tool"], **read["arguments"])))
    steps = [{"tool": "createContact", "arguments": {"name": "Zebra"}}, *[read] * 49]
    refusal = await owner.refused("invalid_input", "runPlan", steps=steps)
    assert (refusal.details["step"], "8 MB" in refusal.message) == (2 + 8 * 2**20 // size, True)
    assert not (await owner.call("searchContacts", query="Zebra"))["items"]


async def test_a_result_past_the_limit_is_refused(owner, monkeypatch):
    invoice = await draft(owner, *[line(1, 20, description="é" * 5000)] * 200)
    monkeypatch.setattr(sizes, "MAX_RESULT_MEGABYTES", 1)
    refusal = await owner.refused("invalid_input", "getInvoice", invoice_id=invoice["invoice_id"], line_limit=200)
    assert "Ask for less" in refusal.message


async def test_a_workspaces_large_requests_take_turns_and_hold_up_nothing_else(new_business, http):
    busy, quiet, go_on = await new_business(), await new_business(), asyncio.Event()
    padding = b" " * (large_requests.LARGE_BYTES + 1)

    async def post(business, content):
        url = f"{business.workspace.address}/api/tools/searchContacts"
        return (await http.post(url, headers=business.owner.headers, content=content)).status_code

    async def slowly():
        yield padding
        await go_on.wait()
        yield b"{}"

    async def are_waiting(count):
        turn = large_requests._turns.get(busy.workspace.slug)
        return turn and turn.locked() and len(turn._waiters or ()) == count

    async with signed_in(busy.owner) as browser:
        held = asyncio.gather(post(busy, slowly()), post(busy, slowly()))
        await eventually(lambda: are_waiting(0))
        form = browser.post("/contacts/new", data={"name": "Acme" + padding.decode()})
        later = asyncio.gather(post(busy, padding + b"{}"), form)
        await eventually(lambda: are_waiting(2))
        assert (await post(busy, b"{}"), await post(quiet, padding + b"{}")) == (200, 200)
        go_on.set()
        status, page = await later
    assert (await held, status, page.status_code < 400) == ([200, 200], 200, True)
