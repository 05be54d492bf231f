from tests.support.agent_controls import approve, held, on_preset
from tests.support.browser import signed_in
from tests.support.bulk import many_items, prices
from tests.support.business import D
from tests.support.imports import file_of, undo

UPDATE = {"update_known": True}


def differences(result):
    return {
        each["record"]: {field["field"]: (field["was"], field["now"]) for field in each["fields"]}
        for each in result["differences"]
    }


async def contacts(owner):
    found = (await owner.call("searchContacts"))["items"]
    full = [await owner.call("getContact", contact_id=each["contact_id"]) for each in found]
    return {each["name"]: {name: each[name] for name in each.keys() - {"version", "updated_at"}} for each in full}


async def test_contacts_are_compared_updated_and_restored_and_an_empty_cell_erases_only_if_asked(owner):
    await owner.call("saveCustomField", record_type="contact", key="region_code", label="Area", type="text")
    details = {"phone": "1", "notes": "Ring first", "payment_days": 7, "tags": ["old"], "custom": {"region_code": "N"}}
    await owner.call("createContact", name="Ash", email="a@ash.example", **details)
    await owner.call("createContact", name="Birch", external_id="b1", city="York")
    await owner.call("createContact", name="Cedar", city="Hull")
    before = await contacts(owner)
    file = file_of(
        "Name,Email,Phone,City,Payment days,Company number,Tags,Area,External ID\n"
        "ASH,a@ash.example,,Leeds,,77,,,\nBirch & Co,,,York,,,wine,S,b1\nCedar,,,Hull,,,,,\nDamson,,,,,,,,\n"
    )
    assert (await owner.call("importContacts", **file))["updated"] == 0
    preview = await owner.call("importContacts", **file, **UPDATE)
    assert differences(preview) == {
        "Ash": {"city": ("", "Leeds"), "notes": ("Ring first", "Ring first\nCompany number: 77")},
        "Birch": {"name": ("Birch", "Birch & Co"), "tags": ("", "wine"), "custom_region_code": ("", "S")},
    }
    assert [preview[name] for name in ("added", "updated", "already_known", "erased")] == [1, 2, 1, 0]
    assert "An empty cell leaves its field as it is: row 2." in preview["warnings"]
    assert await contacts(owner) == before

    erasing = await owner.call("importContacts", **file, **UPDATE, clear_empty=True)
    gone = {name for name, (_, now) in differences(erasing)["Ash"].items() if not now}
    assert (gone, erasing["erased"]) == ({"phone", "payment_days", "tags", "custom_region_code"}, 4)
    confirm = {**file, **UPDATE, "clear_empty": True, "confirm": True}
    await owner.refused("conflict", "importContacts", **confirm, differences_digest=preview["differences_digest"])
    done = await owner.call("importContacts", **confirm, differences_digest=erasing["differences_digest"])
    after = await contacts(owner)
    assert [after["Ash"][name] for name in ("phone", "payment_days", "tags", "custom")] == [None, None, [], {}]
    assert list(after) == ["Ash", "Birch & Co", "Cedar", "Damson"]
    await undo(owner, done)
    assert await contacts(owner) == before


async def test_a_row_that_may_be_someone_else_is_pointed_out_or_asked_about(owner):
    for name, email in [("Jo", "jo@a.example"), ("Sam", "sam@a.example"), ("Sam", "sam@b.example")]:
        await owner.call("createContact", name=name, email=email)
    file = file_of("Name,Email,City\nJo,jo@new.example,\nSam,,Ely\nSam,sam@b.example,Rye\nSam,sam@b.example,Wem\n")
    preview = await owner.call("importContacts", **file, **UPDATE)
    assert [(each["row"], each["message"][:24]) for each in preview["problems"]] == [
        (3, "This could be 2 contacts"),
        (5, "Row 4 is about Sam too. "),
    ]
    assert [(each["row"], each["can_keep"]) for each in preview["differences"]] == [(2, True), (4, False)]
    await owner.refused("invalid_input", "importContacts", **file, **UPDATE, confirm=True)
    done = await owner.call("importContacts", **file, **UPDATE, skip_rows=[3, 5], keep_rows=[2], confirm=True)
    assert (done["added"], done["updated"]) == (1, 1)
    bank = file_of("Email,IBAN\njo@a.example,GB33BUKB20201555555555\n")
    await held(owner, "importContacts", **bank, **UPDATE, confirm=True)


async def test_a_price_list_counts_against_the_limit_and_leaves_the_stock_alone(business, owner):
    await many_items(owner, 7)
    rows = [f"s{n:04},{'' if n == 6 else 11},5" for n in range(7)]
    file = file_of("\n".join(["SKU,Price,Quantity", *rows])) | UPDATE | {"type": "items", "confirm": True}
    done = await approve(business, await held(await on_preset(owner, "cautious"), "importRecords", **file))
    assert (done["outcome"], done["reasons"][0][-13:]) == ("ok", "adds 6 items.")
    assert await prices(business) == {11: 6, D("10.10"): 1}
    assert await business.sql("SELECT FROM stock_moves") == []
    await undo(owner, {"import_id": done["run_call_id"]})
    assert await prices(business) == {D("10.10"): 7}


async def test_a_price_list_without_the_right_skus_adds_no_item_twice(owner):
    for sku, name in [("G", "Grinder"), ("007", "Bond"), ("M1", "Mug"), ("M2", "Mug")]:
        await owner.call("createItem", sku=sku, name=name, sales_price=1)
    file = file_of("SKU,Name,Price\n,Grinder,70\n7,Bond,8\n,mug,9\n") | UPDATE | {"type": "items"}
    preview = await owner.call("importRecords", **file)
    assert differences(preview) == {"G": {"sales_price": ("1", "70")}}
    assert [(each["row"], each["message"][:21]) for each in preview["problems"]] == [
        (3, "This may be 007 witho"),
        (4, "This could be 2 items"),
    ]
    done = await owner.call("importRecords", **file, keep_rows=[3], skip_rows=[4], confirm=True)
    assert (done["added"], done["updated"]) == (1, 1)


async def test_a_mobile_number_does_not_push_out_a_phone_number(owner):
    for name, phone in [("Ash", "0161"), ("Birch", None), ("Cedar", "079")]:
        await owner.call("createContact", name=name, phone=phone, notes="Ring first")
    file = file_of("Name,Phone,Mobile\nAsh,,077\nBirch,,078\nCedar,,079\n")
    assert differences(await owner.call("importContacts", **file, **UPDATE)) == {
        "Ash": {"notes": ("Ring first", "Ring first\nOther phone: 077")},
        "Birch": {"phone": ("", "078")},
    }


async def test_a_second_line_does_not_push_out_the_street(owner):
    for name, street in [("Ash", "1 Mill Lane"), ("Birch", "2 Mill Lane, Floor 3")]:
        await owner.call("createContact", name=name, street=street)
    file = file_of("Name,Address line 2\nAsh,Floor 3\nBirch,Floor 3\n")
    changed = differences(await owner.call("importContacts", **file, **UPDATE))
    assert changed == {"Ash": {"street": ("1 Mill Lane", "1 Mill Lane, Floor 3")}}


async def test_our_own_exports_come_back_without_a_difference(server, owner):
    more = {"tags": ["b", "a"], "external_id": "x1"}
    place = {"street": "Unit 1\nMill Lane", "country": "DE"}
    await owner.call("createContact", name="=Ash", phone="+44 1", notes="a\nb", payment_days=0, **place, **more)
    await owner.call("createItem", sku="M", name="Mug", sales_price=1.1255, sales_tax_type="standard", **more)
    for name, tool, kind in [("contacts", "importContacts", {}), ("items", "importRecords", {"type": "items"})]:
        async with signed_in(owner) as client:
            file = file_of((await client.get(f"/export/{name}.csv")).content)
        preview = await owner.call(tool, **file, **kind, **UPDATE, clear_empty=True)
        assert [preview[name] for name in ("added", "differences", "problems", "already_known")] == [0, [], [], 1]
