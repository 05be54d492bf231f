"""Tags, custom fields and external ids on records."""

import pytest

from tests.support.agent_controls import approve, held, limit, reject, undo
from tests.support.books import approved, customer, draft, line, trial_balance
from tests.support.business import D
from tests.support.extras import as_app, define, extras_of
from tests.support.races import interleave
from tests.support.registry import TOOLS
from tests.support.stock import units

GIVEN = {"tags": ["Wine", "trade"], "custom": {"rep": "Ann"}, "external_id": "X-1"}
KEPT = tuple(GIVEN.values())


def test_every_tool_that_a_record_type_names_exists_and_takes_them(runtime):
    for kind in runtime.record_types.values():
        for name in (*kind.create_tools, *kind.update_tools):
            taken = TOOLS[name].input_schema["properties"]
            assert (GIVEN.keys() <= taken.keys(), "if_version" in taken) == (True, name in kind.update_tools), name
            assert {"version", "updated_at", kind.id_argument} <= TOOLS[name].output_schema["properties"].keys(), name


@pytest.mark.parametrize("given", [GIVEN, {}])
async def test_each_type_of_record_keeps_them_and_its_own_tools_change_them(runtime, owner, given):
    kept = KEPT if given else ([], {}, None)
    contact = {"contact_id": await customer(owner)}
    sale, lines = await approved(owner, line(100, 20), **contact), {"lines": [line(10, 20)]}
    journal = [{"account": "6800", "debit": 1}, {"account": "0100", "credit": 1}]
    for name, tool, arguments in [
        ("contact", "createContact", {"name": "Bolt"}),
        ("item", "createItem", {"sku": "MUG", "name": "Mug"}),
        ("invoice", "createInvoice", {"type": "sales_invoice"} | lines),
        ("recurring_invoice", "saveRecurringInvoice", contact | lines | {"start_date": "2128-01-01"}),
        ("quote", "saveQuote", contact | lines),
        ("purchase_order", "createPurchaseOrder", contact | lines),
        ("deal", "createDeal", {"title": "Mugs"}),
        ("follow_up", "createFollowUp", contact | {"title": "Call", "due_date": "2128-01-01"}),
        ("payment", "recordPayment", {"invoice_id": sale["invoice_id"], "amount": 5}),
        ("journal", "postJournal", {"memo": "Wear", "lines": journal}),
        ("stock_movement", "receiveStock", {"sku": "MUG", "quantity": 5, "unit_cost": 1}),
        ("reservation", "reserveStock", {"lines": [{"sku": "MUG", "quantity": 1}]}),
    ]:
        kind = runtime.record_types[name]
        await define(owner, name, "rep")
        made = await owner.call(tool, **arguments, **given)
        own = {kind.id_argument: made[kind.id_argument]}
        read = await owner.in_person.call(kind.get_tool, **own)
        assert extras_of(made) == extras_of(read) == kept, name
        assert (read["version"], read["updated_at"]) == (made["version"], made["updated_at"]), name
        for update in kind.update_tools[:1]:
            changed = await owner.call(update, **own, tags=["new"], custom={"rep": None}, if_version=made["version"])
            assert (extras_of(changed), changed["version"]) == ((["new"], {}, kept[2]), made["version"] + 1), name
        shown = await owner.call("setRecordFields", record_id=made[kind.id_argument], tags=["late"], external_id="")
        assert (shown["record_type"], shown["tags"], shown["external_id"]) == (name, ["late"], None)


async def test_a_plain_new_invoice_reads_back_as_it_was_returned(owner):
    made = await draft(owner, line(10, 20))
    read = await owner.call("getInvoice", invoice_id=made["invoice_id"])
    [listed] = (await owner.call("searchInvoices"))["items"]
    for name in ("tags", "custom", "external_id", "version", "updated_at"):
        assert made[name] == read[name] == listed[name]


async def test_an_approved_invoice_takes_them_and_nothing_else(business, owner):
    await define(owner, "invoice", "rep")
    own = {"invoice_id": (await approved(owner, line(100, 20)))["invoice_id"]}
    rows = "SELECT i.xmin::text, l.xmin::text FROM invoices i JOIN invoice_lines l ON l.invoice_id = i.id"
    before = await business.sql(rows), await trial_balance(business)
    tagged = await owner.call("updateInvoice", **own, **GIVEN)
    assert (extras_of(tagged), tagged["status"], tagged["total"]) == (KEPT, "approved", 120)
    assert (await business.sql(rows), await trial_balance(business)) == before
    await owner.refused("conflict", "updateInvoice", **own, tags=["other"], reference="PO 7")
    assert (await owner.call("getInvoice", **own))["tags"] == GIVEN["tags"]


async def test_tags_are_tidied_added_and_removed_without_regard_to_capitals(owner):
    made = await owner.call("createContact", name="Acme", tags=[" Key  account ", "key account", "", "VIP"])
    assert made["tags"] == ["Key account", "VIP"]
    own = {"record_id": made["contact_id"]}
    changed = await owner.call("setRecordFields", **own, add_tags="wine, vip", remove_tags=["KEY ACCOUNT"])
    assert changed["tags"] == ["VIP", "wine"]
    for tags in (["a,b"], ["x" * 51], [f"t{number}" for number in range(19)]):
        assert (await owner.refused("invalid_input", "setRecordFields", **own, add_tags=tags)).fields


async def test_values_are_kept_in_their_types(owner):
    await define(owner)
    given = {"rep": " 007 ", "seats": "2.50", "credit_limit": 1000, "renews": "2030-02-01", "tier": "gold"}
    made = await owner.call("createContact", name="Acme", custom=given | {"newsletter": False})
    assert made["custom"] == given | {"rep": "007", "seats": D("2.5"), "tier": "Gold", "newsletter": False}
    changed = await owner.call("updateContact", contact_id=made["contact_id"], custom={"rep": "", "seats": 0})
    assert (changed["custom"].keys(), changed["custom"]["seats"]) == (made["custom"].keys() - {"rep"}, 0)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("rep", "x" * 1001), ("rep", {"a": 1}), ("seats", "many"), ("seats", True), ("seats", 1e20)],
        *[("credit_limit", 1.005), ("renews", "2030-02-30"), ("tier", "Bronze"), ("newsletter", "perhaps")],
        *[("reps", "Ann"), ("shop.tracking", "1")],
    ],
)
async def test_a_value_that_does_not_fit_is_refused_beside_its_field_and_nothing_is_made(owner, key, value):
    await define(owner)
    refusal = await owner.refused("invalid_input", "createContact", name="Acme", custom={key: value})
    assert [each.field for each in refusal.fields] == [f"custom.{key}"]
    assert (await owner.call("searchContacts"))["items"] == []


async def test_they_need_the_permission_to_change_the_record(business, owner, new_business):
    own = {"record_id": await customer(owner)}
    await (await business.member("viewer")).refused("not_permitted", "setRecordFields", **own, tags=["x"])
    journal = [{"account": "6800", "debit": 1}, {"account": "0100", "credit": 1}]
    entry, seller = await owner.call("postJournal", memo="Wear", lines=journal), await business.member("sales")
    await seller.refused("not_permitted", "setRecordFields", record_id=entry["entry_id"], tags=["x"])
    await (await new_business()).owner.refused("not_found", "setRecordFields", **own, tags=["x"])


async def test_an_external_id_is_unique_within_a_type_and_a_source_and_each_source_sees_its_own(owner):
    own = {"contact_id": (await owner.call("createContact", name="Acme", external_id=41))["contact_id"]}
    refusal = await owner.refused("conflict", "createContact", name="Bolt", external_id="41")
    assert (refusal.sentence, str(refusal.details["contact_id"])) == (
        "Another contact has this external ID: Acme.",
        own["contact_id"],
    )
    await owner.call("createItem", sku="MUG", name="Mug", external_id="41")
    assert (await as_app(owner, "shop", "getContact", **own))["external_id"] is None
    await as_app(owner, "shop", "createContact", name="Bolt", external_id="41")
    assert (await as_app(owner, "shop", "updateContact", **own, external_id="s-9"))["external_id"] == "s-9"
    assert [each["external_id"] for each in (await owner.call("searchContacts"))["items"]] == ["41", None]
    assert (await as_app(owner, "till", "getContact", **own))["external_id"] is None
    await undo(owner, "updateContact")
    assert (await as_app(owner, "shop", "getContact", **own))["external_id"] is None
    assert (await owner.call("getContact", **own))["external_id"] == "41"


async def test_of_two_calls_that_claim_an_external_id_at_once_one_is_refused(owner):
    calls = (owner.call("createContact", name=name, external_id="1") for name in ("Acme", "Bolt"))
    first, second = await interleave(*calls, after="INSERT INTO external_ids")
    assert (first["external_id"], second.code) == ("1", "conflict")


async def test_two_calls_that_set_different_fields_at_once_both_count(owner):
    await define(owner)
    own = {"record_id": await customer(owner)}
    calls = (owner.call("setRecordFields", **own, custom=each) for each in ({"rep": "Ann"}, {"seats": 2}))
    _, second = await interleave(*calls, after="LEFT JOIN record_extras")
    assert second["custom"] == {"rep": "Ann", "seats": 2}


async def test_a_deleted_draft_comes_back_with_them_but_does_not_hold_on_to_its_external_id(owner):
    await define(owner, "invoice", "rep")
    own = {"invoice_id": (await draft(owner, line(10, 20), **GIVEN))["invoice_id"]}
    await owner.call("deleteInvoice", **own)
    await undo(owner, "deleteInvoice")
    assert extras_of(await owner.call("getInvoice", **own)) == KEPT
    await owner.call("deleteInvoice", **own)
    assert (await draft(owner, line(10, 20), external_id="X-1"))["external_id"] == "X-1"


async def test_an_undo_puts_them_back_and_frees_the_external_id_of_what_it_takes_back(owner):
    await define(owner)
    own = {"contact_id": (await owner.call("createContact", name="Acme", **GIVEN))["contact_id"]}
    await owner.call("updateContact", **own, phone="1", tags=[], custom={"rep": "Bo", "seats": 2}, external_id="Y")
    await owner.call("saveCustomField", record_type="contact", key="rep", archived=True)
    assert (await undo(owner, "updateContact"))["not_reversed"] == []
    await undo(owner, "saveCustomField")
    read = await owner.call("getContact", **own)
    assert (read["phone"], extras_of(read)) == (None, KEPT)
    await owner.call("createItem", sku="MUG", name="Mug", external_id="M")
    assert (await undo(owner, "createItem"))["not_reversed"] == []
    await owner.call("createItem", sku="MUG", name="Mug", external_id="M")


async def test_a_plan_can_tag_what_it_made(owner):
    steps = [
        {"tool": "createItem", "arguments": {"sku": "MUG", "name": "Mug"}},
        {"tool": "setRecordFields", "arguments": {"record_id": "MUG", "add_tags": ["new"]}},
        {"tool": "receiveStock", "arguments": {"lines": units(1, unit_cost=1), "tags": ["gift"]}},
    ]
    done = await owner.call("runPlan", steps=steps)
    assert [step["result"]["tags"] for step in done["steps"]] == [[], ["new"], ["gift"]]


async def test_a_limited_agent_tags_freely_but_waits_to_define_a_field(business, owner):
    await limit(business, owner, "invoiced", 100)
    await owner.call("setRecordFields", record_id=await customer(owner), tags=["wine"], external_id="1")
    approval = await held(owner, "saveCustomField", record_type="contact", key="rep", label="Rep", type="text")
    assert (await approve(business, approval))["outcome"] == "ok"


async def test_an_approver_is_shown_a_change_of_external_id(owner):
    contact_id = await customer(owner)
    await owner.call("setRecordFields", record_id=contact_id, external_id="old")
    await owner.in_person.call("setHeldTools", tools=["setRecordFields"])
    for given in ("new", ""):
        approval = await held(owner, "setRecordFields", record_id=contact_id, external_id=given)
        [card] = (await owner.in_person.call("getApproval", approval_id=approval))["proposal"]["records"]
        assert card["title"] == "External ID of Acme Ltd"
        assert card["fields"] == [{"label": "External ID", "value": given, "was": "old"}]


async def test_always_ask_and_a_rejection_cover_both_ways_to_tag(business, owner):
    await define(owner)
    contact_id = await customer(owner)
    await owner.in_person.call("setHeldTools", tools=["updateContact"])
    approval = await held(owner, "setRecordFields", record_id=contact_id, tags=["wine"], custom={"credit_limit": 900})
    [card] = (await owner.in_person.call("getApproval", approval_id=approval))["proposal"]["records"]
    assert (card["title"], [(each["label"], each["value"]) for each in card["fields"]]) == (
        "Tags and custom fields of Acme Ltd",
        [("Tags", "wine"), ("Credit limit", "GBP 900.00")],
    )
    await reject(business, approval)
    await owner.in_person.call("setHeldTools", tools=[])
    approval = await held(owner, "updateContact", contact_id=contact_id, custom={"credit_limit": 901})
    assert (await approve(business, approval))["outcome"] == "ok"
    assert (await owner.call("getContact", contact_id=contact_id))["custom"] == {"credit_limit": 901}
