"""Whole runs, through the providers' real clients."""

import asyncio
from decimal import Decimal

import pytest

from services.agent import lease
from tests.support.books import approved, customer, draft, line, untaxed
from tests.support.business import eventually
from tests.support.credits import balance
from tests.support.model import Turn, ask, call, configure, ended, failure, invoices, results_in

both_formats = pytest.mark.parametrize("model", ["anthropic", "openai"], indirect=True)
every_format = pytest.mark.parametrize("model", ["anthropic", "openai", "responses"], indirect=True)


def invoice_acme():
    return [
        call("searchContacts", query="Acme"),
        lambda got: call(
            "createInvoice",
            type="sales_invoice",
            contact_id=got[0]["items"][0]["contact_id"],
            lines=[line(500, 20, quantity=12)],
        ),
        lambda got: call("approveInvoice", invoice_id=got[1]["invoice_id"]),
        lambda got: call("sendInvoice", invoice_id=got[1]["invoice_id"]),
        "Invoiced and sent.",
    ]


@every_format
async def test_a_task_of_four_tools_is_one_run_in_the_trail(model, business, owner):
    await customer(owner)
    await owner.in_person.call("setAgentLimit", own_agent=True, effect="invoiced", period="day", amount=7200)
    model.script(*invoice_acme())
    run = await ask(owner, "Invoice Acme for 12 days at 500 plus VAT, and send it.")
    assert (run["status"], run["answer"]) == ("done", "Invoiced and sent.")
    assert await invoices(business) == [("approved", 7200)]
    made = await business.sql(
        "SELECT tool, channel FROM audit_entries WHERE parent_id = $1 AND millicredits = 0 ORDER BY at", run["run_id"]
    )
    tools = ["searchContacts", "createInvoice", "approveInvoice", "sendInvoice"]
    assert [tuple(row) for row in made] == [(tool, "agent") for tool in tools]
    assert all(request["tools"] == model.requests[0]["tools"] for request in model.requests)
    assert ("cache_control" in model.requests[0]) == model.requests[0]["model"].startswith("claude")
    assert await business.breaches() == []


@pytest.mark.parametrize(
    ("model", "dollars"),
    # For a million tokens: 2, 0.20 and 10 dollars, and 2.50, 1.25 and 10.
    [("anthropic", Decimal("0.008")), ("openai", Decimal("0.0195")), ("responses", Decimal("0.0195"))],
    indirect=["model"],
)
async def test_the_charge_is_the_reported_tokens_at_their_prices_with_the_margin(model, business, owner, dollars):
    model.script(Turn("Hello.", fresh=2000, cached=10_000, output=200))
    credits = dollars * 100 * Decimal("1.2")
    assert (await ask(owner))["credits"] == credits
    assert await balance(business) == (1000 - credits, 0, 0)


@pytest.mark.parametrize("model", ["anthropic"], indirect=True)
async def test_tokens_written_to_the_cache_cost_a_quarter_more(model, owner):
    model.script(Turn("Hello.", fresh=0, written=10_000, output=0))
    assert (await ask(owner))["credits"] == Decimal("2.5") * Decimal("1.2")


async def test_a_model_without_a_price_is_refused_until_the_operator_sets_one(model, owner, monkeypatch):
    configure(monkeypatch, TRADEHALL_MODEL="openai:home-made")
    refusal = await owner.in_person.refused("not_permitted", "askAgent", request="Hello")
    assert "TRADEHALL_MODEL_INPUT_PRICE" in refusal.message
    configure(monkeypatch, TRADEHALL_MODEL_INPUT_PRICE=1, TRADEHALL_MODEL_OUTPUT_PRICE=10, TRADEHALL_MODEL_MARGIN=2)
    model.script("Hello.")
    assert (await ask(owner))["credits"] == Decimal("0.4")


@both_formats
async def test_a_missing_permission_stops_the_run_at_that_call(model, business, owner):
    await customer(owner)
    model.script(*invoice_acme())
    run = await ask(await business.member("bookkeeper"))
    assert (run["status"], run["stop_code"]) == ("stopped", "not_permitted")
    assert "needs the permission “Approve invoices, bills and credit notes”" in run["answer"]
    assert "Not done: Approve invoice" in run["answer"]
    assert await invoices(business) == [("draft", 7200)]
    assert len(model.requests) == 3


@both_formats
async def test_a_budget_reached_half_way_stops_between_steps(model, business, owner):
    async def spend_it(_):
        await owner.in_person.call("setBudget", period="day", credits=1)
        return call("createContact", name="Birch")

    model.script(spend_it, call("createContact", name="Cedar"))
    run = await ask(owner)
    assert (run["status"], run["stop_code"]) == ("stopped", "budget_exceeded")
    assert "Birch" in run["answer"].partition("Done:")[2]
    assert len(model.requests) == 1
    assert await balance(business) == (1000 - run["credits"], 0, 0)


@both_formats
async def test_a_held_call_waits_for_approval_and_the_run_goes_on(model, business, owner):
    await customer(owner)
    model.script(*invoice_acme())
    run = await ask(owner)
    assert run["status"] == "needs_approval"
    [reason] = (await owner.call("getApproval", approval_id=run["approval_id"]))["reasons"]
    assert reason.startswith("The workspace's own agent may invoice GBP 5,000.00 a day")
    assert await invoices(business) == [("draft", 7200)]
    await owner.in_person.call("decideApproval", approval_id=run["approval_id"], decision="approve")
    assert (await ended(owner, run))["status"] == "done"
    assert await invoices(business) == [("approved", 7200)]
    ran = "SELECT channel FROM audit_entries WHERE tool = 'approveInvoice' AND outcome = 'ok' AND NOT replayed"
    assert [row[0] for row in await business.sql(ran)] == ["agent"]


async def test_cancelling_withdraws_what_waited_for_approval(model, owner):
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    model.script(call("createContact", name="Birch"))
    run = await ask(owner)
    assert (await ask(owner, "", run_id=run["run_id"], cancel=True))["status"] == "cancelled"
    await owner.in_person.refused("conflict", "decideApproval", approval_id=run["approval_id"], decision="approve")


async def test_cancelling_during_a_request_makes_none_of_its_calls(model, business, owner):
    gate = asyncio.Event()
    model.script(Turn("One moment", [("createContact", {"name": "Birch"})], gate=gate))
    run = await ask(owner, wait_seconds=0)
    await eventually(lambda: business.sql("SELECT FROM agent_runs WHERE draft = 'One'"))
    await ask(owner, "", run_id=run["run_id"], cancel=True)
    gate.set()
    await business.run_jobs()
    assert [step["stage"] for step in (await ended(owner, run))["steps"]] == ["done", "skipped"]
    assert (await owner.call("searchContacts"))["items"] == []


@pytest.mark.parametrize(("way", "confirm"), [("direct", True), ("runTool", False), ("runPlan", True)])
async def test_it_asks_before_a_destructive_step(model, business, owner, way, confirm):
    invoice = await approved(owner, untaxed(100))
    which = {"invoice_id": invoice["invoice_id"]}
    ways = {
        "direct": call("voidInvoice", **which),
        "runTool": call("runTool", name=" voidInvoice", arguments=which),
        "runPlan": call("runPlan", steps=[{"tool": "voidInvoice", "arguments": which}]),
    }
    model.script(ways[way], "Right.")
    run = await ask(owner)
    assert run["status"] == "needs_confirmation"
    assert invoice["number"] in run["question"]
    assert await invoices(business) == [("approved", 100)]
    await owner.in_person.refused("invalid_input", "askAgent", run_id=run["run_id"], request="yes")
    reply = {"run_id": run["run_id"], "confirm": confirm}
    await owner.in_person.refused("conflict", "askAgent", question_id=run["question_id"] + 1, **reply)
    assert (await ask(owner, "", question_id=run["question_id"], **reply))["status"] == "done"
    assert ((await invoices(business))[0][0] != "approved") == confirm


async def test_a_question_waits_for_its_answer_and_a_follow_up_recalls_the_run(model, owner):
    model.script(Turn(calls=[("askUser", {"question": "Which Acme?"}), ("createContact", {"name": "Guess"})]), "Leeds.")
    run = await ask(owner, "Find Acme.")
    assert (run["status"], run["question"]) == ("needs_answer", "Which Acme?")
    assert (await ask(owner, "In Leeds", run_id=run["run_id"]))["answer"] == "Leeds."
    assert results_in(model.requests[-1])[0] == "In Leeds"
    assert (await owner.call("searchContacts"))["items"] == []
    model.script("Welcome.")
    assert (await ask(owner, "Thanks", run_id=run["run_id"]))["conversation_id"] == run["run_id"]
    assert "Find Acme." in str(model.requests[-1]["messages"])


async def test_a_mistake_goes_back_to_the_model_and_the_run_is_undone_as_one(model, business, owner):
    plan = call("runPlan", steps=[{"tool": "createContact", "arguments": {"name": "Cedar"}}])
    model.script(call("createContact", nmae="Birch"), call("createContact", name="Birch"), plan, "Added.")
    run = await ask(owner)
    assert "Did you mean name" in str(results_in(model.requests[1]))
    undone = await owner.in_person.call("undoCalls", call_ids=[run["run_id"]], confirm=True)
    assert (len(undone["reversed"]), undone["not_reversed"]) == (2, [])
    assert (await owner.call("searchContacts"))["items"] == []


@pytest.mark.parametrize(
    "attempt",
    [
        call("askAgent", request="Again"),
        call("runTool", name="askAgent", arguments={"request": "Again"}),
        call("runPlan", steps=[{"tool": "askAgent", "arguments": {"request": "Again"}}]),
        call("pauseAgents", paused=True),
    ],
)
async def test_it_reaches_neither_itself_nor_tools_for_people(model, business, owner, attempt):
    model.script(attempt)
    assert (await ask(owner))["stop_code"] == "not_permitted"
    assert len(await business.sql("SELECT FROM agent_runs")) == 1
    assert not {"askAgent", "pauseAgents"} & {tool["function"]["name"] for tool in model.requests[0]["tools"]}


async def test_it_has_the_short_list_and_reaches_the_rest_by_name(model, business, owner):
    model.script(
        call("readTool", name="createItem", arguments={"sku": "MUG", "name": "Mug"}),
        call("runTool", name="createItem", arguments={"code": "CUP"}),
        call("runTool", name="createItem", arguments={"sku": "CUP", "name": "Cup"}),
        "Added.",
    )
    assert (await ask(owner))["status"] == "done"
    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert offered & {"findTools", "readTool", "createInvoice", "createItem"} == {
        "findTools",
        "readTool",
        "createInvoice",
    }
    through_read, misspelt, _ = results_in(model.requests[3])
    assert ("not readTool" in str(through_read), "input_schema" in str(misspelt)) == (True, True)
    assert [row["sku"] for row in await business.sql("SELECT sku FROM items")] == ["CUP"]


async def test_the_pause_stops_a_run_that_was_asked_from_the_browser(model, owner):
    async def pause(_):
        await owner.in_person.call("pauseAgents", paused=True)
        return call("createContact", name="Birch")

    model.script(pause)
    assert "paused" in (await ask(owner))["answer"]
    assert (await owner.in_person.call("searchContacts"))["items"] == []
    await owner.in_person.refused("not_permitted", "askAgent", request="Hello")


@both_formats
async def test_provider_errors_are_retried_if_they_may_pass_and_cost_nothing(model, business, owner, monkeypatch):
    monkeypatch.setattr(lease, "FIRST_RETRY_SECONDS", 0.01)
    model.script(failure(429, retry_after="0.05"), failure(529), "Hello.", failure(401))
    run = await ask(owner)
    assert (run["status"], len(model.requests)) == ("done", 3)
    refused = await ask(owner)
    assert (refused["stop_code"], refused["credits"], len(model.requests)) == ("model_failed", 0, 4)
    assert len(await business.sql("SELECT FROM credit_charges")) == 1
    assert await balance(business) == (1000 - run["credits"], 0, 0)


@every_format
async def test_a_reply_that_was_cut_off_is_not_acted_on(model, owner):
    model.script(Turn(calls=[("createContact", {"name": "Bir"})], cut_short=True))
    assert (await ask(owner))["stop_code"] == "model_failed"
    assert (await owner.call("searchContacts"))["items"] == []


@every_format
async def test_a_stream_that_breaks_off_is_free_and_asked_for_again(model, business, owner, monkeypatch):
    monkeypatch.setattr(lease, "FIRST_RETRY_SECONDS", 0.01)
    calls = [("createContact", {"name": "Bir"})]
    model.script(Turn(calls=calls, breaks_off=True), Turn(calls=calls, fails=True), "Hello.")
    assert (await ask(owner))["answer"] == "Hello."
    assert (await owner.call("searchContacts"))["items"] == []
    assert len(await business.sql("SELECT FROM credit_charges")) == 1


async def test_a_provider_that_stays_down_stops_the_run(model, business, owner, monkeypatch):
    monkeypatch.setattr(lease, "MAX_FAILURES", 1)
    model.script(*[failure(503, retry_after="0.01")] * 3)
    assert ((await ask(owner))["stop_code"], len(model.requests)) == ("model_failed", 2)
    assert await balance(business) == (1000, 0, 0)


async def test_a_rejected_call_stops_the_run(model, owner):
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    model.script(call("createContact", name="Birch"), call("createContact", name="Birch Ltd"))
    run = await ask(owner)
    await owner.in_person.call("decideApproval", approval_id=run["approval_id"], decision="reject", note="Not them.")
    assert "Not them." in (await ended(owner, run))["answer"]
    assert len(model.requests) == 1


async def test_time_at_work_is_capped(model, business, owner):
    model.script(call("askUser", question="Sure?"), "Done.")
    run = await ask(owner)
    await business.sql("UPDATE agent_runs SET seconds = 900")
    assert "900 seconds" in (await ask(owner, "Yes", run_id=run["run_id"]))["answer"]


async def test_caps_on_steps_and_credits(model, owner, monkeypatch):
    configure(monkeypatch, TRADEHALL_AGENT_MAX_STEPS=2)
    model.script(*[call("searchContacts")] * 3)
    assert ((await ask(owner))["stop_code"], len(model.requests)) == ("cap_reached", 2)
    await owner.in_person.refused("budget_exceeded", "askAgent", request="Hello", max_credits=1)


async def test_erasing_a_contact_whose_name_is_a_word_takes_only_what_is_about_them(model, business, owner):
    contact_id = await customer(owner, "May", email="may@home.example")
    for request in ("Report on May.", "Remind may@home.example."):
        await owner.in_person.call("scheduleTask", request=request, repeat="day")
    model.script(call("searchInvoices", query="May"), "None in May.", call("searchContacts", query="ma"), "She is ill.")
    await ask(owner, "May I see the invoices for May?")
    await ask(owner, "How is our customer?")
    await owner.in_person.call("eraseContact", contact_id=contact_id)
    left = await business.sql("DELETE FROM agent_schedules RETURNING request")
    left += await business.sql("SELECT request FROM agent_runs")
    assert [row[0] for row in left] == ["Report on May.", "May I see the invoices for May?"]
    trail = str([row[0] for row in await business.sql("SELECT arguments || result FROM audit_details")])
    assert [words in trail for words in ("May I see", "our customer", "is ill")] == [True, False, False]


async def test_erasing_a_contact_takes_the_conversations_that_name_them(model, business, owner):
    contact_id = await customer(owner, "Mark (Senior)")
    await draft(owner, untaxed(1), contact_id=await customer(owner, "Other", email="o@other.example"))
    model.script("No.", "Fine.")
    await ask(owner, "Does mark (senior) owe us?")
    await ask(owner, "How is marketing?")
    await owner.in_person.call("eraseContact", contact_id=contact_id)
    assert [row[0] for row in await business.sql("SELECT request FROM agent_runs")] == ["How is marketing?"]
    assert not await business.sql("SELECT FROM audit_details WHERE arguments || result ILIKE '%senior%'")
