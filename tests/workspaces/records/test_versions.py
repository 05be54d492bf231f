"""A save that was prepared from an earlier version of a record."""

from tests.support.agent_controls import approve, held, undo
from tests.support.books import approved, customer, draft, line
from tests.support.extras import as_app, define
from tests.support.races import interleave
from tests.support.stock import units


async def test_a_stale_save_is_refused_with_what_changed(owner):
    await define(owner)
    own = {"contact_id": await customer(owner, email="old@acme.example", city="Leeds")}
    assert (await owner.call("updateContact", **own, phone="1", if_version=1))["version"] == 2
    changed = {"email": "new@acme.example", "city": "", "custom": {"credit_limit": 50}, "tags": ["wine"]}
    assert (await owner.call("updateContact", **own, **changed))["version"] == 3
    refusal = await owner.refused("conflict", "updateContact", **own, email="old@acme.example", if_version=2)
    assert refusal.sentence == (
        "This contact was changed after you opened it, so nothing was saved. City: now empty. "
        "Credit limit: now GBP 50.00. Email: now “new@acme.example”. Tags: now “wine”."
    )
    assert refusal.details == {"version": 3, "changed": ["city", "custom.credit_limit", "email", "tags"]}
    await owner.refused("conflict", "setRecordFields", record_id=own["contact_id"], tags=[], if_version=2)
    await owner.refused("conflict", "updateContact", **own, phone="2", if_version=4)
    assert (await owner.call("updateContact", **own, external_id="c-1"))["email"] == "new@acme.example"
    refusal = await owner.refused("conflict", "updateContact", **own, phone="2", if_version=3)
    assert refusal.sentence.endswith("External ID changed.")


async def test_a_save_that_changes_nothing_keeps_the_version_and_an_undo_raises_it(owner):
    made = await owner.call("createContact", name="Acme", tags=["wine"])
    own = {"contact_id": made["contact_id"]}
    same = await owner.call("updateContact", **own, name="Acme", tags=["wine"], if_version=1)
    assert (same["version"], same["updated_at"]) == (1, made["updated_at"])
    await owner.call("updateContact", **own, phone="1")
    await undo(owner, "updateContact")
    assert (await owner.call("getContact", **own))["version"] == 3


async def test_a_change_of_lines_alone_is_a_new_version(owner):
    contact = {"contact_id": await customer(owner), "lines": [line(10, 20)]}
    needed = {"invoice_id": {"type": "sales_invoice"}, "recurring_id": {"start_date": "2128-01-01"}}
    for create, update, key in [
        ("saveQuote", "saveQuote", "quote_id"),
        ("createPurchaseOrder", "updatePurchaseOrder", "order_id"),
        ("createInvoice", "updateInvoice", "invoice_id"),
        ("saveRecurringInvoice", "saveRecurringInvoice", "recurring_id"),
    ]:
        made = await owner.call(create, **contact, **needed.get(key, {}))
        own = {key: made[key]}
        assert (await owner.call(update, **own, lines=contact["lines"]))["version"] == made["version"], update
        await owner.call(update, **own, lines=[line(10, 20, description="Other words")])
        refusal = await owner.refused("conflict", update, **own, notes="Soon", if_version=made["version"])
        assert refusal.sentence.endswith("nothing was saved. Lines changed."), update
        changes = (await owner.call("searchAuditLog", record_id=made[key], tool=update))["items"]
        await owner.call("undoCalls", call_ids=[changes[0]["call_id"]], confirm=True)
        await owner.refused("conflict", update, **own, notes="Soon", if_version=refusal.details["version"])


async def test_background_work_moves_updated_at_and_not_the_version(owner):
    item = await owner.call("createItem", sku="MUG", name="Mug")
    contact = {"contact_id": await customer(owner, email="a@acme.example")}
    sale = await approved(owner, line(100, 20), **contact)
    quote = await owner.call("saveQuote", **contact, lines=[line(10, 20)])
    order = await owner.call("createPurchaseOrder", **contact, lines=[line(2, 20, sku="MUG", quantity=9)])
    person = await owner.call("getContact", **contact)
    await owner.call("receiveStock", order_id=order["order_id"], lines=units(5))
    await owner.call("sendInvoice", invoice_id=sale["invoice_id"])
    payment = await owner.call("recordPayment", invoice_id=sale["invoice_id"], amount=120)
    await owner.call("reversePayment", payment_id=payment["payment_id"])
    await owner.in_person.call("sendQuote", quote_id=quote["quote_id"])
    await as_app(owner, "shop", "updateContact", **contact, external_id="7")
    for tool, key, before in [
        ("examineItem", "item_id", item),
        ("getInvoice", "invoice_id", sale),
        ("examineQuote", "quote_id", quote),
        ("getPurchaseOrder", "order_id", order),
        ("getPayment", "payment_id", payment),
        ("getContact", "contact_id", person),
    ]:
        now = await owner.in_person.call(tool, **{key: before[key]})
        assert (now["version"], now["updated_at"] > before["updated_at"]) == (before["version"], True), tool


async def test_a_merge_and_an_erasure_are_changes(owner):
    own = {"contact_id": await customer(owner)}
    duplicate_id = await customer(owner, "Acme", phone="0113 496 0000")
    await owner.call("mergeContacts", **own, duplicate_id=duplicate_id, confirm=True)
    await owner.refused("conflict", "updateContact", **own, phone="", if_version=1)
    await owner.in_person.call("eraseContact", **own)
    await owner.refused("conflict", "updateContact", **own, email="a@acme.example", if_version=2)


async def test_of_two_saves_from_one_version_only_the_first_counts(owner):
    own = {"contact_id": await customer(owner), "if_version": 1}
    calls = (owner.call("updateContact", **own, phone=phone) for phone in "12")
    first, second = await interleave(*calls, after="FROM record_versions")
    assert (first["phone"], second.code) == ("1", "conflict")


async def test_a_repeat_is_replayed_and_a_held_save_is_checked_when_it_runs(business, owner):
    own = {"invoice_id": (await draft(owner, line(10, 20)))["invoice_id"]}
    once = {**own, "reference": "A", "if_version": 1, "idempotency_key": "k"}
    assert await owner.call("updateInvoice", **once) == await owner.call("updateInvoice", **once)
    await owner.in_person.call("setHeldTools", tools=["updateInvoice"])
    approval = await held(owner, "updateInvoice", **own, reference="B", if_version=2)
    await owner.in_person.call("updateInvoice", **own, tags=["late"])
    assert (await approve(business, approval))["outcome"] == "conflict"


async def test_a_new_record_has_no_version_to_expect(owner):
    await owner.refused(
        "invalid_input", "saveQuote", contact_id=await customer(owner), lines=[line(1, 20)], if_version=1
    )
