"""Tags, external ids and custom fields in a file of contacts or items."""

import datetime as dt

from tests.support.business import D
from tests.support.extras import as_app, define, extras_of
from tests.support.imports import file_of, undo, workbook

CONTACTS = """Name,Tags,External ID,Sales rep,Credit limit,renews,Tier,Newsletter
Acme,"wine; Key account",C-1,Ann,"1,500.50",31/01/2030,gold,Yes
Acme,,C-2,,,02/03/2030,,no
Bolt,,,,,,,
"""


async def listed(member, tool="searchContacts"):
    return [extras_of(each) for each in (await member.call(tool))["items"]]


async def test_contacts_come_with_them_are_known_again_by_external_id_and_can_be_taken_back(business, owner):
    await define(owner)
    preview = await owner.call("importContacts", **file_of(CONTACTS))
    assert (preview["sample"][0]["custom_tier"], preview["warnings"], await listed(owner)) == ("Gold", [], [])
    imported = await owner.call("importContacts", **file_of(CONTACTS), confirm=True)
    first = {"rep": "Ann", "credit_limit": D("1500.50"), "renews": "2030-01-31", "tier": "Gold", "newsletter": True}
    expected = [
        (["wine", "Key account"], first, "C-1"),
        ([], {"renews": "2030-03-02", "newsletter": False}, "C-2"),
        ([], {}, None),
    ]
    assert (await listed(owner), await business.breaches()) == (expected, [])
    renamed = file_of("Name,External ID\nAcme Holdings,C-1\n")
    assert (await owner.call("importContacts", **renamed))["already_known"] == 1
    assert (await as_app(owner, "shop", "importContacts", **renamed))["added"] == 1
    await undo(owner, imported)
    await owner.call("importContacts", **file_of(CONTACTS), confirm=True)
    assert await listed(owner) == expected


async def test_a_bad_value_is_a_problem_of_its_cell_that_can_be_corrected(owner):
    await define(owner)
    file = file_of("Name,Tier,Seats,External ID\nAcme,Bronze,2,1\nBolt,Gold,many,2\nCole,,,1\n")
    problems = (await owner.call("importContacts", **file))["problems"]
    assert [(each["row"], each["field"]) for each in problems] == [
        (2, "custom_tier"),
        (3, "custom_seats"),
        (4, "external_id"),
    ]
    await owner.refused("invalid_input", "importContacts", **file, confirm=True)
    fixes = [{"row": each["row"], "field": each["field"], "value": ""} for each in problems]
    assert (await owner.call("importContacts", **file, corrections=fixes, confirm=True))["added"] == 3


async def test_dates_that_could_be_either_way_round_are_asked_about(owner):
    await define(owner)
    file = file_of("Name,Renews on\nAcme,02/03/2030\n")
    await owner.refused("conflict", "importContacts", **file, confirm=True)
    await owner.call("importContacts", **file, date_order="mdy", confirm=True)
    assert await listed(owner) == [([], {"renews": "2030-02-03"}, None)]


async def test_items_come_with_them_and_a_custom_field_never_takes_a_column_of_the_items_own(owner):
    await define(owner, "item", "renews", "seats")
    await owner.call("saveCustomField", record_type="item", key="other", label="Name", type="text")
    rows = [
        ["SKU", "Name", "Tags", "Renews on", "Seats", "External ID"],
        ["MUG", "Mug", "new", (dt.date(2030, 2, 3), "dd/mm/yyyy"), 4, 77],
    ]
    await owner.call("importRecords", kind="items", **file_of(workbook(rows), "items.xlsx"), confirm=True)
    assert await listed(owner, "searchItems") == [(["new"], {"renews": "2030-02-03", "seats": 4}, "77")]
    [problem] = (await owner.call("importRecords", kind="items", **file_of("SKU,External ID\nCUP,77\n")))["problems"]
    assert problem["field"] == "external_id"


async def test_a_custom_field_called_company_has_that_column_unless_it_holds_the_name(owner):
    await owner.call("saveCustomField", record_type="contact", key="firm", label="Company", type="text")
    [beside] = (await owner.call("importContacts", **file_of("Name,Company\nAnn,Acme\n")))["sample"]
    [alone] = (await owner.call("importContacts", **file_of("Company,City\nAcme,Leeds\n")))["sample"]
    assert (beside, alone) == ({"name": "Ann", "custom_firm": "Acme"}, {"name": "Acme", "city": "Leeds"})
