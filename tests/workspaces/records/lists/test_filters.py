import datetime as dt
from dataclasses import replace

import pytest

from services.calls.pipeline import call_tool
from tests.support.books import approved, customer, draft, untaxed
from tests.support.business import D
from tests.support.examples.records import bank_transaction
from tests.support.examples.scene import open_scene
from tests.support.lists import names, walk, where, wine_merchants


async def test_tags_custom_fields_and_external_ids_filter_and_sort(owner):
    await wine_merchants(owner)
    await owner.call("saveCustomField", record_type="item", key="limit", label="Limit", type="text")
    await owner.call("createItem", sku="A", name="A", tags=["wine"], custom={"limit": "none at all"})
    for given, expected in [
        (where("tags", "contains", "WINE"), ["Acme", "Birch"]),
        (where("tags", "not_contains", "wine"), ["Cedar", "Émile"]),
        (where("tags", "in", "trade, winery"), ["Acme", "Cedar"]),
        (where("tags", "empty"), ["Émile"]),
        (where("custom.limit", ">", 950), ["Birch"]),
        (where("custom.tier", "eq", "gold"), ["Acme"]),
        (where("custom.tier", "ne", "Gold"), ["Birch", "Cedar", "Émile"]),
        (where("custom.tier", "in", '["Silver, plated"]'), ["Birch"]),
        (where("external_id", "eq", "c-1"), ["Cedar"]),
        (where("external_id", "eq", "C-1"), []),
        (where("name", "starts_with", "emi"), ["Émile"]),
        (where("name", "contains", "%"), []),
        (where("name", "eq", "'; SELECT {} $1 --"), []),
    ]:
        assert await names(owner, given) == expected, given
    assert await names(owner, where("tags", "contains", "wine"), where("city", "eq", "leeds")) == ["Acme"]
    assert (await names(owner, order_by=["custom.limit"]))[:2] == ["Acme", "Birch"]
    assert (await names(owner, order_by="-custom.limit"))[:2] == ["Birch", "Acme"]


async def test_an_external_id_finds_an_archived_record_and_a_country_is_found_by_its_name(owner):
    await customer(owner, "Möwe", country="DE")
    await owner.call("archiveContact", contact_id=await customer(owner, "Gone", external_id="g"))
    for given, expected in [
        (where("external_id", "eq", "g"), ["Gone"]),
        (where("external_id", "ne", "x"), ["Möwe"]),
        (where("country", "contains", "germany"), ["Möwe"]),
        (where("country", "in", "France, de"), ["Möwe"]),
    ]:
        assert await names(owner, given) == expected, given
    await owner.refused("invalid_input", "searchContacts", filters=[where("country", "eq", "Germ")])


async def test_an_app_filters_by_its_own_external_ids_only(runtime, owner):
    await wine_merchants(owner)
    app = replace(await owner.caller(), app="shop")
    found = await call_tool(runtime, app, "searchContacts", {"filters": [where("external_id", "eq", "c-1")]})
    assert found.view.items == []


async def test_a_filter_on_what_a_list_hides_takes_the_place_of_the_hiding(owner):
    ids = await wine_merchants(owner)
    await owner.call("archiveContact", contact_id=ids["Birch"])
    assert await names(owner, where("tags", "contains", "wine")) == ["Acme"]
    assert await names(owner, where("archived", "eq", True)) == ["Birch"]
    assert await names(owner, where("archived", "ne", "no"), query="bir") == ["Birch"]


async def test_a_filter_sees_every_match_of_a_search_and_not_only_those_that_are_ranked(owner, monkeypatch):
    monkeypatch.setattr("workspaces.records.lists.queries.MOST_RANKED", 3)
    for number in range(8):
        await owner.call("createContact", name=f"Harbour {number}", city="York" if number > 4 else "Leeds")
    assert await names(owner, where("city", "eq", "York"), query="harbour") == [f"Harbour {n}" for n in (5, 6, 7)]
    assert (await names(owner, query="harbour", order_by=["-name"]))[0] == "Harbour 7"
    assert (await owner.call("searchContacts", query="harbour", totals=True))["totals"] == [{"count": 8}]


async def test_a_merged_contact_s_id_still_finds_its_records(owner):
    stays, goes = await customer(owner, "Acme"), await customer(owner, "Acme Ltd")
    await owner.call("createDeal", title="Refit", contact_id=goes)
    await owner.call("mergeContacts", contact_id=stays, duplicate_id=goes, confirm=True)
    for given in (where("contact_id", "eq", goes), where("contact_id", "in", [goes])):
        assert [each["contact_id"] for each in await walk(owner, "searchDeals", filters=[given])] == [stays]


async def test_the_journal_finds_a_bank_transaction_by_its_tag(runtime):
    async with open_scene(runtime) as scene:
        await scene.do("setRecordFields", record_id=(entry_id := await bank_transaction(scene)), tags=["fees"])
        found = await walk(scene.owner, "searchJournal", filters=[where("tags", "contains", "fees")])
    assert [each["entry_id"] for each in found] == [entry_id]


async def test_a_day_is_the_workspace_s_own(new_business):
    business = await new_business(timezone="Pacific/Auckland")
    await business.owner.call("createContact", name="Acme")
    await business.sql("UPDATE contacts SET created_at = '2026-03-01 12:00Z'")
    for op, value, is_found in [
        ("eq", "2026-03-02", True),
        ("lte", "2026-03-01", False),
        ("gt", "2026-03-01", True),
        ("gte", "2026-03-01T12:00:00Z", True),
        ("gt", "2026-03-01T12:00:00Z", False),
        ("eq", "2026-03-02 01:00", True),
    ]:
        assert bool(await names(business.owner, where("created_at", op, value))) is is_found, (op, value)


async def test_invoices_stand_as_they_do_today_with_or_without_a_filter(owner):
    today, contact_id = owner.workspace.today(), await customer(owner)
    late = {"contact_id": contact_id, "invoice_date": today - dt.timedelta(40), "due_date": today - dt.timedelta(10)}
    paid_later, paid, credited, _ = [await approved(owner, untaxed(amount), **late) for amount in (10, 20, 30, 40)]
    await owner.call(
        "recordPayment", invoice_id=paid_later["invoice_id"], amount=10, date=today + dt.timedelta(5), confirm=True
    )
    await owner.call("recordPayment", invoice_id=paid["invoice_id"], amount=20)
    await owner.call("creditInvoice", invoice_id=credited["invoice_id"])
    await approved(owner, untaxed(5), type="sales_credit_note", **late)
    await draft(owner, untaxed(50), contact_id=contact_id)
    for asked in ({}, {"status": "overdue"}, {"status": "paid"}, {"order_by": ["due_date"]}, {"query": "acme"}):
        tuned = await owner.call("searchInvoices", **asked)
        assert tuned["items"]
        assert await owner.call("searchInvoices", filters=[where("total", "gt", 0)], **asked) == tuned, asked
    due = await walk(owner, "searchInvoices", filters=[where("overdue", "eq", True)], order_by=["amount_due"])
    assert [(each["amount_due"], each["settled_later"]) for each in due] == [(10, 10), (40, 0)]


async def test_totals_cover_every_page_and_never_add_two_currencies(owner):
    for value, currency in ((100, "GBP"), (D("0.10"), "GBP"), (7, "GBP"), (5000, "JPY"), (20, "EUR")):
        await owner.call("createDeal", title="Refit", value=value, currency=currency)
    found = await owner.call("searchDeals", limit=1, totals=True, filters=[where("value", "ne", 7)])
    assert [(each["currency"], each["count"], each["value"]) for each in found["totals"]] == [
        ("EUR", 1, 20),
        ("GBP", 2, D("100.10")),
        ("JPY", 1, 5000),
    ]
    assert (await owner.call("searchDeals"))["totals"] is None


async def test_money_in_is_not_added_to_money_out(owner):
    for kind in ("sales_invoice", "purchase_invoice"):
        await owner.call(
            "recordPayment", invoice_id=(await approved(owner, untaxed(10), type=kind))["invoice_id"], amount=10
        )
    totals = (await owner.call("searchPayments", totals=True))["totals"]
    assert [(each["direction"], each["amount"]) for each in totals] == [("in", 10), ("out", 10)]


@pytest.mark.parametrize(
    ("given", "path", "said"),
    [
        (where("totl", "gt", 1), "field", "no field “totl” to filter by. Did you mean total?"),
        (where("custom.gone", "eq", 1), "field", "no custom field “gone”"),
        (where("total", "contains", 1), "op", "Total cannot be filtered with “contains”"),
        (where("total", "between", 1), "op", "Total cannot be filtered with “between”. The ops for total are gte"),
        (where("total", "gt", "lots"), "value", "Total cannot be compared with “lots”"),
        (where("total", "gt", "NaN"), "value", "“NaN”"),
        (where("total", "gt", "1e999999"), "value", "“1e999999”"),
        (where("total", "gt", True), "value", "“True”"),
        (where("total", "gt"), "value", "Give a value to compare Total with"),
        (where("total", "gt", [1]), "value", "one value at a time"),
        (where("total", "in", []), "value", "from 1 to 100 values"),
        (where("total", "in", [1] * 101), "value", "from 1 to 100 values"),
        (where("total", "empty", False), "value", "takes no value"),
        (where("due_date", "lt", "2027-02-30"), "value", "Due cannot be compared with “2027-02-30”"),
        (where("sent_at", "lt", "0001-01-01T00:00+10:00"), "value", "Sent cannot be compared"),
        (where("status", "eq", "late"), "value", "“late”. Choose from: draft, approved"),
        (where("overdue", "eq", "maybe"), "value", "Choose yes or no"),
        (where("contact_id", "eq", "Acme"), "value", "Contact cannot be compared with “Acme”"),
        (where("reference", "eq", "x" * 301), "value", "at most 300 characters"),
    ],
)
async def test_a_wrong_filter_is_named(owner, given, path, said):
    refusal = await owner.refused("invalid_input", "searchInvoices", filters=[where("total", "gt", 0), given])
    assert (refusal.fields[0].field, said in refusal.message) == (f"filters[1].{path}", True), refusal.message


async def test_a_field_that_the_role_may_not_read_is_not_shown_filtered_or_sorted_by(business, owner):
    await owner.in_person.call("createRole", name="clerk", permissions=["items.read"])
    await owner.call("createItem", sku="MUG", name="Mug")
    clerk = (await business.member("clerk")).in_person
    await clerk.refused("not_permitted", "searchItems", filters=[where("available", "gt", 0)])
    await clerk.refused("not_permitted", "searchItems", order_by=["-low"])
    assert "available" not in (await clerk.refused("invalid_input", "searchItems", order_by=["availabel"])).message
    [item] = (await clerk.call("searchItems"))["items"]
    described = await clerk.call("describeList", record_type="item", record_ids=[item["item_id"]], fields=["available"])
    assert (item["available"], "available" in str(described)) == (None, False)
    await clerk.refused("not_permitted", "describeList", record_type="contact")
