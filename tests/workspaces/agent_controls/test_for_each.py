import asyncio
from decimal import ROUND_HALF_UP, localcontext

from hypothesis import given, settings
from hypothesis import strategies as st

from services.base.jsonio import dumps
from tests.support.agent_controls import SALE, approve, held, on_preset
from tests.support.books import approved, customer, draft, line
from tests.support.browser import signed_in
from tests.support.bulk import EVERY_ITEM, RISE, many_items, prices, repricing
from tests.support.business import D
from workspaces.agent_controls import undo_selection
from workspaces.agent_controls.plans.notices import kinds_first
from workspaces.agent_controls.plans.references import References


async def listed(business):
    rows = await business.sql("SELECT id::text, sales_price::text FROM items ORDER BY sku")
    return {"rows": [{"item_id": item_id, "sales_price": price} for item_id, price in rows]}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.decimals(-(10**9), 10**9, places=6),
    st.decimals(0, 10, places=4),
    st.sampled_from(["0.01", "0.05", "1", "0.001"]),
)
def test_a_formula_is_exact_and_rounds_a_half_away_from_zero(price, factor, step):
    formula = {"from": "row.price", "multiply": float(factor), "round_to": float(step)}
    with localcontext(prec=60):
        expected = (price * factor / D(step)).quantize(1, ROUND_HALF_UP) * D(step)
    assert References([], {"price": price}).resolve(formula) == expected


def test_a_row_fills_text_and_formulas_and_its_own_text_stays_text():
    row = {"name": "{{1.secret}}", "custom.rate": D("1.005"), "hours": 3}
    arguments = {
        "notes": "For {{row.name}}, {{ row.hours }} hours",
        "name": "{{row.name}}",
        "half": {"from": "row.custom.rate", "round_to": 0.01},
        "whole": {"from": "{{row.custom.rate}}", "multiply": "row.hours", "round_to": 1, "rounding": "up"},
        "net": {"from": "1.total", "divide": "1.2", "subtract": 0.1, "add": 0.3},
        "just_under": {"from": {"from": "1.total", "multiply": 1.04, "round_to": 1}, "subtract": 0.01},
    }
    assert References([{"secret": "x", "total": 120}], row).resolve(arguments) == {
        "notes": "For {{1.secret}}, 3 hours",
        "name": "{{1.secret}}",
        "half": D("1.01"),
        "whole": 4,
        "net": D("100.2"),
        "just_under": D("124.99"),
    }


async def test_sixty_prices_are_previewed_raised_and_undone_as_one(business, owner, monkeypatch):
    await many_items(owner, 60)
    unpriced = await owner.call("createItem", sku="UNPRICED", name="Unpriced")
    steps = [repricing({"query": EVERY_ITEM["query"] | {"order_by": ["sku"]}})]
    preview = await owner.call("runPlan", steps=steps, preview=True)
    assert await prices(business) == {D("10.10"): 60, None: 1}
    done = await owner.call("runPlan", steps=steps, idempotency_key="once")
    assert done == await owner.call("runPlan", steps=steps, idempotency_key="once")
    assert await prices(business) == {D("10.50"): 60, None: 1}
    result = done["steps"][0]["result"]
    assert (result["count"], result["changed"], result["skipped"], preview["steps"]) == (61, 60, 1, done["steps"])
    assert (result["sample"][0]["computed"], result["warnings"][0].partition(",")[0]) == (
        {"sales_price": D("10.5")},
        f"Row 61 ({unpriced['item_id']}): Left alone",
    )
    assert len(dumps(done)) < 1000

    monkeypatch.setattr(undo_selection, "MAX_CALLS", 2)
    await owner.call("updateItem", item_id="S0007", sales_price=99)
    undone = await owner.call("undoCalls", call_ids=[done["call_id"]], confirm=True)
    assert [1 + each["more"] for each in undone["reversed"]] == [1, 1, 57]
    assert [each["did"] for each in undone["not_reversed"]] == [["changed the sales price of the item S0007"]]
    assert await prices(business) == {D("10.10"): 59, 99: 1, None: 1}


async def test_a_step_that_cannot_do_all_of_its_rows_does_none(business, owner):
    await many_items(owner, 3)
    every = await listed(business)
    bad = {"rows": [*every["rows"], {"item_id": "S0001", "sales_price": -1}]}
    refusal = await owner.refused("invalid_input", "runPlan", steps=[repricing(bad)])
    assert (refusal.details["step"], refusal.details["row"], "S0001" in refusal.message) == (1, 4, True)
    page = {"tool": "searchItems", "arguments": {"limit": 2}}
    for words, steps in [
        ("1,000 rows", [repricing({"rows": every["rows"][:1] * 1001})]),
        ("only a part of its list", [page, repricing({"from": "1.items"})]),
        ("more rows than it gave", [repricing({"query": EVERY_ITEM["query"] | {"limit": 2}})]),
        ("exactly one", [repricing(every | {"from": "1.items"})]),
        ("no exact result", [repricing(every, {"from": "row.sales_price", "divide": 3})]),
        ("6 decimal places", [repricing(every, {"from": "row.sales_price", "multiply": 1.0000001})]),
        ("multiply", [repricing(every, RISE | {"multiply": "1e999999999"})]),
        ("times", [repricing(every, {"from": "row.sales_price", "times": 2})]),
        ("It has: item_id, sales_price", [repricing(every, "{{row.price}}")]),
        ("{{item.price}} is not a reference", [repricing(every, "From {{item.price}}")]),
        ("To calculate", [repricing(every, "{{row.sales_price * 1.04}}")]),
        ("Known here: from, multiply", [repricing(every, RISE | {"percent": 4})]),
        ("does not repeat", [repricing(None)]),
        ("changes something", [{"for_each": every, "tool": "searchItems"}]),
    ]:
        assert words in (await owner.refused("invalid_input", "runPlan", steps=steps)).message
    await (await business.member("sales")).refused("not_permitted", "runPlan", steps=[repricing({"rows": []})])
    await owner.refused("invalid_input", "runPlan", steps=[repricing(every)], review={})
    assert await prices(business) == {D("10.10"): 3}


async def test_a_step_says_what_its_caller_may_not_have_meant(owner):
    async def warnings(step):
        return (await owner.call("runPlan", steps=[step], preview=True))["steps"][0]["result"]["warnings"]

    await many_items(owner, 2)
    rows = [{"item_id": "S0000", "sales_price": price} for price in (0.004, 5)]
    assert await warnings(repricing({"rows": rows})) == [
        "Row 1 (S0000): The new value is rounded to 0.",
        "Row 2 (S0000): An earlier row changed the same record, and the later value stands.",
    ]
    first = {"query": EVERY_ITEM["query"] | {"order_by": ["sku"], "limit": 1}}
    more, order = await warnings(repricing(first, {"from": "row.sales_price", "round_to": 1, "subtract": 0.01}))
    assert ("More rows match" in more, "and then rounds" in order) == (True, True)

    rows = [{"name": f"Firm {n}", "month": None if n == 2 else "May"} for n in range(6)]
    for row in rows:
        row["id"] = (await owner.call("createContact", name=row["name"]))["contact_id"]
    bill = {"type": "sales_invoice", "contact_id": "{{row.id}}", "lines": [line(5, 20)], "notes": "For {{row.month}}"}
    told = await warnings({"for_each": {"rows": [*rows, rows[0]]}, "tool": "createInvoice", "arguments": bill})
    assert told[:2] == [
        "Row 3: row.month is empty, so a text has a gap.",
        "Row 7: An earlier row had the same arguments, so this was done twice.",
    ]
    alike = [f"Firm {n} has no address." for n in range(6)]
    assert kinds_first([*alike, "It may be a duplicate."])[:2] == [alike[0], "It may be a duplicate."]


async def test_a_query_over_lines_does_not_send_an_invoice_once_for_each(business, owner):
    await approved(owner, line(1, 20), line(2, 20))
    send = {"tool": "sendInvoice", "arguments": {"invoice_id": "{{row.invoice_id}}"}}
    lines = {"query": {"dataset": "sales_lines", "fields": ["invoice_id"]}}
    refusal = await owner.refused("invalid_input", "runPlan", steps=[send | {"for_each": lines}])
    assert ("Row 1 sends this email too" in refusal.message, await business.sql("SELECT FROM mails")) == (True, [])
    invoices = {"query": {"dataset": "sales_lines", "group_by": ["invoice_id"], "measures": ["net"]}}
    await owner.call("runPlan", steps=[send | {"for_each": invoices}])
    assert len(await business.sql("SELECT FROM mails")) == 1


async def test_a_query_is_the_callers_own_and_is_refused_past_a_thousand_rows(business, owner):
    await many_items(owner, 1001)
    assert "1,000 rows" in (await owner.refused("invalid_input", "runPlan", steps=[repricing(EVERY_ITEM)])).message
    first_two = {"query": EVERY_ITEM["query"] | {"order_by": ["sku"], "limit": 2}}
    await asyncio.gather(*(owner.call("runPlan", steps=[repricing(first_two)]) for _ in range(2)))
    assert await prices(business) == {D("10.10"): 999, D("10.92"): 2}
    books = {"query": {"dataset": "journal_lines", "group_by": ["account"], "measures": ["debit"]}}
    step = {"for_each": books, "tool": "createContact", "arguments": {"name": "{{row.account}}"}}
    await (await business.member("sales")).refused("not_permitted", "runPlan", steps=[step])


async def test_a_limit_counts_every_row_and_the_approver_sees_them_all(server, business, owner):
    await many_items(owner, 205)
    agent, steps = await on_preset(owner, "standard"), [repricing(await listed(business))]
    approval_id = await held(agent, "runPlan", steps=steps)
    async with signed_in(owner) as client:
        first, last = [(await client.get(f"/approvals/{approval_id}?part={part}")).text for part in (1, 2)]
    assert "this adds 205" in first
    assert [n for n in range(205) if f"Item S{n:04}" not in first + last] == []
    assert ("Records 201 to 205 of 205" in last, last.count("10.50<")) == (True, 5)
    assert await prices(business) == {D("10.10"): 205}


async def test_an_approved_step_keeps_its_rows_and_refuses_if_a_value_has_moved(business, owner):
    await many_items(owner, 6)
    agent, steps = await on_preset(owner, "cautious"), [repricing(EVERY_ITEM)]
    approval_id = await held(agent, "runPlan", steps=steps)
    await owner.in_person.call("createItem", sku="LATER", name="Added while it waited", sales_price=7)
    assert (await approve(business, approval_id))["outcome"] == "ok"
    assert await prices(business) == {D("10.50"): 6, 7: 1}

    approval_id = await held(agent, "runPlan", steps=steps, idempotency_key="again")
    await owner.in_person.call("updateItem", item_id="LATER", sales_price=8)
    [difference] = (await approve(business, approval_id))["differences"]
    assert (difference["record"], difference["approved"], difference["now"]) == ("Item LATER", "7", "8")
    assert await prices(business) == {D("10.50"): 6, 8: 1}


async def test_one_step_can_repeat_for_what_another_made_even_if_it_is_held(business, owner):
    rows = [{"contact": await customer(owner, name), "hours": 9} for name in ("Birch", "Cedar")]
    work = line(100, 20) | {"quantity": "{{row.hours}}"}
    drafts = {"type": "sales_invoice", "contact_id": "{{row.contact}}", "lines": [work]}
    steps = [
        {"for_each": {"rows": rows}, "tool": "createInvoice", "arguments": drafts},
        {
            "for_each": {"from": "1.results"},
            "tool": "approveInvoice",
            "arguments": {"invoice_id": "{{row.invoice_id}}"},
        },
    ]
    agent = await on_preset(owner, "cautious")
    assert (await approve(business, await held(agent, "runPlan", steps=steps)))["outcome"] == "ok"
    assert [each["total"] for each in (await owner.call("searchInvoices", status="approved"))["items"]] == [1080] * 2

    rows = [{"id": (await draft(owner, line(5, 20), contact_id=rows[0]["contact"]))["invoice_id"]}]
    steps = [
        {"for_each": {"rows": rows}, "tool": "approveInvoice", "arguments": {"invoice_id": "{{row.id}}"}},
        {"for_each": {"from": "1.results"}, "tool": "sendInvoice", "arguments": {"invoice_id": "{{row.number}}"}},
    ]
    approval_id = await held(agent, "runPlan", steps=steps)
    await approved(owner.in_person, line(1, 20))  # It takes the number that the held plan had.
    assert (await approve(business, approval_id))["outcome"] == "ok"
    assert len((await owner.call("getInvoice", invoice_id="INV-0004"))["deliveries"]) == 1


async def test_ids_only_gives_what_is_new_while_references_reach_everything(owner):
    done = await owner.call("runPlan", steps=SALE, ids_only=True)
    assert [sorted(step["result"]) for step in done["steps"]] == [
        ["contact_id"],
        ["invoice_id", "number", "warnings"],
        ["number", "warnings"],
        [],
        ["payment_id"],
    ]
    assert {name for step in done["steps"] for name in step} == {"tool", "result"}
    assert (await owner.call("getInvoice", invoice_id=done["steps"][2]["result"]["number"]))["status"] == "paid"
    plan = owner.runtime.tools["runPlan"]
    assert ("ids_only" in plan.description, len(plan.description) + len(dumps(plan.input_schema)) < 1800) == (
        True,
        True,
    )
