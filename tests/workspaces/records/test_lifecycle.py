"""Tags, custom fields and external ids through a merge, an erasure and a workspace's archive."""

import pytest

from services.base.refusals import InvalidInput
from tests.support.books import approved, customer, draft, line
from tests.support.extras import as_app, define, extras_of
from tests.workspaces.exports.test_archive import archive_of, in_first_row, parts_of, restored, zipped


async def test_a_merge_joins_the_tags_fills_the_gaps_and_says_what_is_not_kept(owner):
    await define(owner)
    own = {"contact_id": await customer(owner, tags=["wine"], custom={"tier": "Gold"}, external_id="1")}
    duplicate_id = await customer(
        owner, "Acme", tags=["Wine", "eu"], custom={"tier": "Silver", "seats": 2}, external_id="2"
    )
    await as_app(owner, "shop", "updateContact", contact_id=duplicate_id, external_id="s-2")
    preview = await owner.call("mergeContacts", **own, duplicate_id=duplicate_id)
    assert {"tags", "custom_fields"} <= set(preview["taken"])
    assert preview["warnings"][-2:] == [
        "The duplicate's Tier, Silver, is not kept.",
        "Another system knows both by their external IDs. Merge them there too.",
    ]
    assert (await owner.call("getContact", **own))["tags"] == ["wine"]
    await owner.call("mergeContacts", **own, duplicate_id=duplicate_id, confirm=True)
    assert extras_of(await owner.call("getContact", contact_id=duplicate_id)) == (
        ["wine", "eu"],
        {"tier": "Gold", "seats": 2},
        "1",
    )
    assert (await as_app(owner, "shop", "getContact", **own))["external_id"] == "s-2"
    await owner.refused("conflict", "createContact", name="Acme", external_id="2")
    await owner.refused("conflict", "updateContact", contact_id=duplicate_id, tags=[])
    await owner.refused("conflict", "setRecordFields", record_id=duplicate_id, tags=[], external_id="3")


async def test_an_erasure_leaves_nothing_personal(business, owner):
    await define(owner)
    await define(owner, "invoice")
    theirs = {"tags": ["gout"], "custom": {"rep": "Back door", "renews": "1980-05-06"}, "external_id": "NI-123"}
    own = {"contact_id": await customer(owner, "Zelda Quill", **theirs)}
    other = await customer(owner, "Bolt", tags=["Zelda Quill", "eu"], custom={"rep": "Ask Zelda Quill", "seats": 2})
    sale = await approved(
        owner, line(1, 20), **own, tags=["eu"], custom={"rep": "Back door", "seats": 3}, external_id="9"
    )
    await owner.call("deleteInvoice", invoice_id=(await draft(owner, line(1, 20), **own, **theirs))["invoice_id"])
    await owner.in_person.call("eraseContact", **own)
    await business.run_jobs()
    assert extras_of(await owner.call("getContact", **own)) == ([], {}, None)
    assert extras_of(await owner.call("getContact", contact_id=other)) == (["eu"], {"seats": 2}, None)
    assert extras_of(await owner.call("getInvoice", invoice_id=sale["invoice_id"])) == (["eu"], {"seats": 3}, "9")
    stale = await owner.refused("conflict", "updateContact", contact_id=other, phone="1", if_version=1)
    assert stale.sentence.endswith("Custom fields changed.")
    left = str(await business.sql("SELECT x::text FROM record_extras x UNION ALL SELECT e::text FROM external_ids e"))
    assert [word for word in ("gout", "Back door", "1980", "NI-123", "Zelda") if word in left] == []


async def test_an_archive_carries_them_and_one_with_values_that_do_not_fit_is_refused(runtime, owner):
    await define(owner)
    custom = {
        "rep": "Ann",
        "seats": 2.5,
        "credit_limit": 10,
        "renews": "2030-01-01",
        "tier": "Gold",
        "newsletter": True,
    }
    own = {"contact_id": await customer(owner, tags=["wine"], custom=custom, external_id="1")}
    await owner.call("updateContact", **own, phone="1")
    content = await archive_of(owner)
    copy = (await restored(runtime, content)).owner
    for tool, arguments in (("getContact", own), ("listCustomFields", {})):
        assert await copy.call(tool, **arguments) == await owner.call(tool, **arguments)
    for table, change in [
        ("record_extras", {"custom": {"renews": "soon"}}),
        ("record_extras", {"custom": {"seats": True}}),
        ("record_extras", {"custom": []}),
        ("record_extras", {"tags": [None]}),
        ("custom_fields", {"key": "x' || 'y"}),
        ("record_versions", {"changed": {"phone": "x"}}),
    ]:
        in_first_row(table, lambda _, change=change: change)(parts := parts_of(content))
        with pytest.raises(InvalidInput):
            await restored(runtime, zipped(parts))
