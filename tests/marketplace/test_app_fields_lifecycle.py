"""Apps' values through upgrades, uninstalling, a merge, an erasure and a workspace's archive."""

from dataclasses import replace

import pytest

from services.base.refusals import Conflict, InvalidInput
from services.calls.pipeline import call_tool
from tests.marketplace.shipper import FIELDS, VALUES, Shipper
from tests.support.apps import publish_app
from tests.support.books import approved, customer, draft, line
from tests.support.browser import signed_in
from tests.support.lists import names, where
from tests.support.races import interleave
from tests.workspaces.exports.test_archive import archive_of, in_first_row, parts_of, restored, zipped
from workspaces.records.app_fields import definitions
from workspaces.records.app_fields.expiry import delete_expired_fields


@pytest.fixture
async def app(business, sample):
    return await Shipper.installed(business, sample)


async def custom_of(member, record_id):
    return (await member.call("getRecordFields", record_id=record_id))["custom"]


async def let_days_pass(business, days):
    await business.sql("UPDATE app_fields SET retired_at = retired_at - make_interval(days => $1)", days)


async def test_an_upgrade_adds_drops_and_retypes_fields_and_a_roll_back_finds_the_earlier_values(runtime, owner, app):
    contact_id = await customer(owner)
    await app.set(contact_id, tracking="AB123", weight=2, service="Express")
    second = {
        "tracking": {"label": "Tracking number", "type": "number"},
        "service": {"label": "Speed", "type": "choice", "choices": ["Economy", "Freight"]},
        "depot": {"label": "Depot"},
    }
    await publish_app(runtime, app.manifest(version="2.0.0", fields={"contact": second}))
    assert await app.set(contact_id) == {"tracking": "AB123", "weight": 2, "service": "Express"}
    async with signed_in(owner) as client:
        warned = (await client.get(f"/apps/{app.slug}/upgrade")).text.partition("This hides the values of")[2]
    assert "“Tracking number” on each contact" in warned
    assert ("“Service” on each invoice" in warned, "“Service” on each contact" in warned) == (True, False)
    await app.manage("upgradeApp", version="2.0.0")
    assert await custom_of(owner, contact_id) == app.custom(service="Express")
    await owner.refused("invalid_input", "searchContacts", filters=[where(f"custom.{app.slug}.weight", "gt", 1)])
    await app.set(contact_id, tracking=7, depot="Leeds", service="Express")
    key = f"custom.{app.slug}."
    assert await names(owner, where(key + "tracking", "gt", 1), where(key + "service", "eq", "Express")) == ["Acme Ltd"]

    await app.manage("rollBackApp")
    assert await custom_of(owner, contact_id) == app.custom(tracking="AB123", weight=2, service="Express")
    await app.manage("upgradeApp", version="2.0.0")
    assert await custom_of(owner, contact_id) == app.custom(tracking=7, depot="Leeds", service="Express")
    assert await app.business.breaches() == []


async def test_uninstalling_hides_them_for_30_days_and_then_they_are_deleted(runtime, business, owner, sample, app):
    contact_id, staying = await customer(owner), await Shipper.installed(business, sample)
    await app.set(contact_id, **VALUES)
    await staying.set(contact_id, weight=1)
    for days, back in ((29, app.custom(**VALUES)), (31, {})):
        await app.manage("uninstallApp")
        assert await custom_of(owner, contact_id) == staying.custom(weight=1)
        assert {each["app"] for each in (await owner.call("listCustomFields"))["items"]} == {staying.slug}
        await delete_expired_fields(runtime)
        await let_days_pass(business, days)
        await app.manage("installApp")
        assert await custom_of(owner, contact_id) == staying.custom(weight=1) | back
    await delete_expired_fields(runtime, batch=3)
    counts = "SELECT (SELECT count(*) FROM app_values), (SELECT count(retired_at) FROM app_fields)"
    assert tuple((await business.sql(counts))[0]) == (1, 0)


async def test_apps_together_have_a_limit(business, sample, app, monkeypatch):
    monkeypatch.setattr(definitions, "MAX_APP_FIELDS", len(FIELDS))
    with pytest.raises(Conflict, match="would add too many"):
        await Shipper.installed(business, sample)


async def test_a_merge_fills_the_gaps_and_says_what_is_not_kept(owner, app):
    kept, duplicate = await customer(owner), await customer(owner, "Acme")
    await app.set(kept, tracking="1", signed=True)
    await app.set(duplicate, tracking="2", signed=True, weight=3)
    preview = await owner.call("mergeContacts", contact_id=kept, duplicate_id=duplicate)
    assert "custom_fields" in preview["taken"]
    assert preview["warnings"][-1] == "The duplicate's Tracking number (Shipper), 2, is not kept."
    assert await app.set(kept) == {"tracking": "1", "signed": True}
    await owner.call("mergeContacts", contact_id=kept, duplicate_id=duplicate, confirm=True)
    assert await app.set(kept) == {"tracking": "1", "signed": True, "weight": 3}
    answer = await app.call_back("setAppFields", {"record_id": duplicate, "values": {"weight": 4}})
    assert (answer["code"], answer["record_id"]) == ("conflict", kept)


async def test_a_value_that_is_written_during_a_merge_is_not_lost(owner, app):
    kept, duplicate = await customer(owner), await customer(owner, "Acme")
    [(installation_id,)] = await app.business.sql("SELECT id FROM installations")
    itself = replace(await owner.caller(), app=app.slug, installation_id=installation_id, grant=frozenset())
    await interleave(
        call_tool(owner.runtime, itself, "setAppFields", {"record_id": duplicate, "values": {"weight": 3}}),
        owner.call("mergeContacts", contact_id=kept, duplicate_id=duplicate, confirm=True),
        after="records (kind",
    )
    assert await app.set(kept) == {"weight": 3}


async def test_an_erasure_reaches_them_even_while_the_app_is_uninstalled(business, owner, app):
    own, other = {"contact_id": await customer(owner, "Zelda Quill")}, await customer(owner, "Bolt")
    sale, deleted = [(await make(owner, line(1, 20), **own))["invoice_id"] for make in (approved, draft)]
    for record_id in (own["contact_id"], sale, deleted):
        await app.set(record_id, tracking="Back door", link="https://a.example/back-door", weight=3)
    await app.set(other, tracking="Ask Zelda Quill", link="https://a.example")
    await owner.call("deleteInvoice", invoice_id=deleted)
    await app.manage("uninstallApp")
    await owner.in_person.call("eraseContact", **own)
    await business.run_jobs()
    await app.manage("installApp")
    again = await app.call_back("setAppFields", {"record_id": own["contact_id"], "values": {"weight": 61}})
    assert "has been erased" in again["detail"]
    assert await custom_of(owner, sale) == app.custom(weight=3)
    assert await custom_of(owner, other) == app.custom(link="https://a.example")
    assert len(await business.sql("SELECT FROM app_values")) == 2
    trail = "SELECT d::text FROM audit_details d JOIN audit_entries USING (id) WHERE tool = 'setAppFields'"
    assert [text for (text,) in await business.sql(trail) if "Back door" in text or "Zelda" in text] == []


async def test_an_archive_carries_them_and_one_with_values_that_do_not_fit_is_refused(runtime, owner, sample, app):
    contact_id = await customer(owner)
    await app.set(contact_id, **VALUES)
    content = await archive_of(owner)
    copy = Shipper(await restored(runtime, content), sample, app.slug)
    assert await custom_of(copy.business.owner, contact_id) == app.custom(**VALUES)
    await copy.manage("installApp")
    assert await copy.set(contact_id, weight=2) == VALUES | {"weight": 2}
    for table, change in [
        ("app_values", {"value": ["AB123"]}),
        ("app_fields", {"type": "url"}),
        ("app_fields", {"choices": [None]}),
        ("app_fields", {"app": "x' || 'y"}),
    ]:
        in_first_row(table, lambda _, change=change: change)(parts := parts_of(content))
        with pytest.raises(InvalidInput):
            await restored(runtime, zipped(parts))
