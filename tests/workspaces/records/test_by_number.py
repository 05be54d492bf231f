"""A number or a SKU in place of an id."""

import json

import jsonschema_rs

from services.calls.holding import ANSWER_PREFIX
from services.calls.pipeline import call_tool
from services.tools.call import Dialogue
from tests.support.agent_controls import approve, held, last_call, on_preset, undo
from tests.support.books import approved, customer, draft, line
from tests.support.registry import CALLABLE, TOOLS


def test_no_schema_insists_on_an_id_where_a_number_will_do():
    jsonschema_rs.validate(TOOLS["getInvoice"].input_schema, {"invoice_id": "INV-0007"}, validate_formats=True)
    for tool in CALLABLE:
        text = json.dumps(tool.input_schema, sort_keys=True)
        for name in ("invoice_id", "item_id", "quote_id", "order_id", "record_id"):
            assert f'"{name}": {{"format": "uuid"' not in text, tool.name


async def test_each_kind_of_number_is_taken_in_any_case_and_at_any_depth(owner):
    contact = {"contact_id": await customer(owner)}
    item = await owner.call("createItem", sku="Mug-01", name="Mug", stocked=False)
    quote = await owner.call("saveQuote", **contact, lines=json.dumps([line(10, 20, item_id="MUG-01")]))
    order = await owner.call("createPurchaseOrder", **contact, lines=[line(10, 20)])
    sale = await approved(owner, line(100, 20), **contact)
    journal = [{"account": "6800", "debit": 1}, {"account": "0100", "credit": 1}]
    entry = await owner.call("postJournal", memo="Wear: tear", lines=journal)
    assert quote["lines"][0]["item_id"] == item["item_id"]
    for tool, key, number, made in [
        ("examineItem", "item_id", "mug-01", item),
        ("examineQuote", "quote_id", "QUO-0001", quote),
        ("getPurchaseOrder", "order_id", " po-0001 ", order),
        ("getInvoice", "invoice_id", "inv-0001", sale),
        ("getJournalEntry", "entry_id", "MJ-0001", entry),
    ]:
        assert (await owner.in_person.call(tool, **{key: number}))[key] == made[key]
        assert (await owner.call("getNotes", record_id=number))["record_id"] == made[key]
    await owner.call("recordPayment", amount=5, allocations=[{"invoice_id": "INV-0001", "amount": 5}])
    assert (await owner.call("getInvoice", invoice_id="INV-0001"))["amount_due"] == 115


async def test_an_unknown_number_is_named_with_its_place_and_is_never_another_workspaces(owner, new_business):
    await approved((await new_business()).owner, line(100, 20))
    refusal = await owner.refused("not_found", "getInvoice", invoice_id="INV-0001")
    assert refusal.sentence == "Invoice: No invoice has the number “INV-0001”."
    lines = [line(1, 20), line(1, 20, item_id="%")]
    refusal = await owner.refused("not_found", "createInvoice", type="sales_invoice", lines=lines)
    assert [each.field for each in refusal.fields] == ["lines[1].item_id"]
    refusal = await owner.refused("invalid_input", "updateInvoice", invoice_id="INV-0001", due_date="soon")
    assert [each.field for each in refusal.fields] == ["due_date"]
    await owner.refused("not_found", "getContact", contact_id="Acme")


async def test_an_archived_item_gives_way_and_two_that_are_alike_are_refused(owner):
    ids = []
    for _ in range(2):
        ids.append((await owner.call("createItem", sku="MUG", name="Mug"))["item_id"])
        assert (await owner.call("updateItem", item_id="MUG", archived=True))["item_id"] == ids[-1]
    refusal = await owner.refused("invalid_input", "examineItem", item_id="MUG")
    assert ("More than one item" in refusal.sentence, all(each in refusal.next_step for each in ids)) == (True, True)
    await approved(owner, line(100, 20))
    await owner.call("createItem", sku="INV-0001", name="Odd")
    await owner.refused("invalid_input", "getNotes", record_id="INV-0001")


async def test_a_number_needs_the_permission_to_read_its_record(business, owner):
    await approved(owner, line(100, 20))
    await owner.in_person.call("createRole", name="till", permissions=["payments.read", "payments.record"])
    till = await business.member("till")
    for number in ("INV-0001", "INV-0002"):
        await till.refused("not_permitted", "recordPayment", invoice_id=number, amount=1)
        await till.refused("not_found", "getNotes", record_id=number)


async def test_a_repeat_is_replayed_though_the_first_call_changed_the_number(owner):
    made = await draft(owner, line(100, 20), contact_id=await customer(owner))
    once = {"invoice_id": made["number"], "idempotency_key": "k"}
    assert await owner.call("approveInvoice", **once) == await owner.call("approveInvoice", **once)
    await owner.refused("conflict", "approveInvoice", **once | {"invoice_id": "DRAFT-OTHER"})


async def test_the_trail_keeps_what_was_sent_and_links_it_to_the_record(owner):
    item = await owner.call("createItem", sku="MUG", name="Mug")
    await owner.call("updateItem", item_id="MUG", sku="CUP")
    call_id = await last_call(owner, "updateItem")
    [entry] = (await owner.call("searchAuditLog", call_id=call_id))["items"]
    assert entry["arguments"] == {"item_id": "MUG", "sku": "CUP"}
    assert call_id in [each["call_id"] for each in (await owner.call("searchAuditLog", record_id="CUP"))["items"]]
    await undo(owner, "updateItem")
    assert (await owner.call("examineItem", item_id="MUG"))["item_id"] == item["item_id"]


async def test_an_approval_is_for_the_record_that_had_the_number(business, owner):
    first = await owner.call("createItem", sku="MUG", name="Mug")
    await owner.in_person.call("setHeldTools", tools=["updateItem"])
    approval = await held(owner, "updateItem", item_id="MUG", tags=["sale"])
    assert await held(owner, "updateItem", item_id=first["item_id"], tags=["sale"]) == approval
    await owner.in_person.call("updateItem", item_id="MUG", archived=True)
    await owner.in_person.call("createItem", sku="MUG", name="Another")
    assert (await approve(business, approval))["outcome"] == "ok"
    assert (await owner.call("examineItem", item_id=first["item_id"]))["tags"] == ["sale"]
    assert (await owner.call("examineItem", item_id="MUG"))["tags"] == []


async def test_an_agent_with_limits_takes_a_sale_to_paid_by_its_numbers(owner):
    agent, sale = await on_preset(owner, "standard"), {"invoice_id": "INV-0001"}
    await owner.call("createItem", sku="TEA", name="Tea", stocked=False)
    made = await draft(agent, line(10, 20, item_id="TEA"), contact_id=await customer(owner))
    await agent.call("updateInvoice", invoice_id=made["number"], notes="Thank you")
    await agent.call("approveInvoice", invoice_id=made["number"])
    await agent.call("sendInvoice", **sale)
    await agent.call("recordPayment", **sale, amount=12)
    assert (await agent.call("getInvoice", **sale))["amount_due"] == 0


async def test_a_client_that_comes_back_from_an_approval_gets_its_result(business, owner):
    by_number = {"invoice_id": (await draft(owner, line(100, 20), contact_id=await customer(owner)))["number"]}
    await owner.in_person.call("setHeldTools", tools=["approveInvoice"])
    await approve(business, approval := await held(owner, "approveInvoice", **by_number))
    back = Dialogue({f"{ANSWER_PREFIX}{approval}": {"action": "accept"}})
    outcome = await call_tool(business.runtime, await owner.caller(), "approveInvoice", by_number, back)
    assert outcome.view.number == "INV-0001"
