"""Rows, groups and limits, over the record types."""

import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D

import pytest

from services.base.jsonio import dumps, loads
from services.base.refusals import Refusal
from services.calls.pipeline import call_tool
from services.identity.permissions import Permission
from services.tools.call import Call
from services.tools.context import Context
from tests.support.books import approved, customer, untaxed
from tests.support.extras import as_app
from tests.support.lists import where
from tests.support.queries import figures
from workspaces.records.queries import scope
from workspaces.records.queries.catalogue import all_datasets
from workspaces.records.queries.schemas import Query
from workspaces.records.queries.tools import query_data


async def add_items(owner):
    await owner.call("saveCustomField", record_type="item", key="origin", label="Origin", type="text")
    ids = {}
    for sku, price, tags, origin in [
        ("A", "10.125", ["wine", "red"], "France"),
        ("B", "20", ["wine"], "France"),
        ("C", "30", [], "Chile"),
        ("D", "40", ["beer"], "Chile"),
        ("OLD", "50", ["wine"], "Chile"),
    ]:
        made = await owner.call(
            "createItem", sku=sku, name=sku, sales_price=price, tags=tags, custom={"origin": origin}
        )
        ids[sku] = made["item_id"]
    await owner.call("updateItem", item_id=ids["OLD"], archived=True)
    return ids


async def test_rows_and_groups_of_a_record_type(owner):
    ids = await add_items(owner)

    async def ask(**query):
        return await owner.call("queryData", dataset="items", **query)

    wine = await ask(fields=["item_id", "sku", "sales_price", "tags"], filters=[where("tags", "contains", "WINE")])
    assert wine["columns"] == ["item_id", "sku", "sales_price", "tags"]
    assert [row[:3] for row in wine["rows"]] == [[ids["A"], "A", D("10.125")], [ids["B"], "B", 20]]
    assert (wine["totals"], wine["truncated"]) == ({"count": 2}, False)
    for limit, truncated in ((3, True), (4, False)):
        dearest = await ask(fields=["sku"], order_by=["-sales_price"], limit=limit)
        assert (dearest["rows"], dearest["truncated"]) == ([["D"], ["C"], ["B"], ["A"]][:limit], truncated)
    assert (await ask(fields=["sku"], filters=[where("archived", "eq", True)]))["rows"] == [["OLD"]]
    each = await ask(fields=["sku"], order_by=["-sales_price"], limit=1, limit_per=["custom.origin"])
    assert (each["rows"], each["truncated"]) == ([["D"], ["B"]], True)

    by_tag = await ask(group_by=["tags"], measures=["count", "sales_price:sum"], order_by=["tags"])
    assert by_tag["rows"] == [["beer", 1, 40], ["red", 1, D("10.125")], ["wine", 2, D("30.125")], [None, 1, 30]]
    assert by_tag["totals"] == {"count": 4, "sales_price:sum": D("100.125")}
    dear = await ask(
        group_by=["custom.origin"], measures=["sales_price:avg"], having=[where("sales_price:min", ">", 25)]
    )
    assert (dear["rows"], dear["totals"]) == ([["Chile", 35]], {"sales_price:avg": 35})
    assert (await ask(measures=["count"], query="nothing"))["rows"] == [[0]]
    assert (await ask(group_by=["sku"], query="nothing"))["rows"] == []


async def test_a_moment_is_grouped_and_narrowed_by_the_workspaces_own_days(new_business):
    business = await new_business(timezone="Pacific/Auckland")
    await customer(business.owner)
    await business.sql("UPDATE contacts SET created_at = '2020-03-31 20:00Z'")
    for span, expected in (("day", "2020-04-01"), ("week", "2020-03-30"), ("quarter", "2020-Q2")):
        assert await figures(business.owner, "contacts", f"date:{span}", "count", date_from="2020-04-01") == {
            expected: 1
        }


async def test_every_field_and_measure_of_every_dataset_can_be_asked_for(owner):
    await add_items(owner)
    for dataset in (await owner.call("describeData"))["datasets"]:
        name, fields, measures = dataset["name"], dataset["fields"], dataset["measures"]
        related = [f"{prefix}.{key}" for prefix in dataset["related"] for key in ("tags", "created_at")]
        await owner.call("queryData", dataset=name, query="a 12.50", date_from="2020-01-01")
        assert (await owner.call("queryData", dataset=name, fields=fields))["columns"] == fields
        keys = [*fields, *related, "date:quarter"]
        for at in range(0, len(keys), 4):
            await owner.call("queryData", dataset=name, measures=measures, group_by=keys[at : at + 4])


def test_the_definitions_are_short_enough_for_every_agents_list(runtime):
    for name, most in (("queryData", 2200), ("describeData", 500)):
        tool = json.loads(runtime.tools[name].definition)
        assert len(dumps([tool["name"], tool["description"], tool["inputSchema"]])) < most


async def test_a_caller_reaches_only_the_datasets_and_fields_that_their_permissions_name(owner, runtime):
    caller = await owner.caller()

    async def without(permission, tool, **arguments):
        others = caller.role_permissions - {permission}
        return loads((await call_tool(runtime, replace(caller, role_permissions=others), tool, arguments)).body)

    for dataset in all_datasets(runtime).values():
        with pytest.raises(Refusal, match="You need the permission"):
            await without(dataset.read, "queryData", dataset=dataset.name)
    assert "journal_lines" not in str(await without(Permission.LEDGER_READ, "describeData"))
    for permission, dataset, key in [
        (Permission.REPORTS_READ, "sales_lines", "margin"),
        (Permission.STOCK_READ, "sales_lines", "cost"),
        (Permission.STOCK_READ, "items", "available"),
        (Permission.STOCK_READ, "purchase_lines", "item.available"),
        (Permission.STOCK_READ, "items", "value"),
        (Permission.INVOICES_READ, "items", "sold_90_days"),
        (Permission.INVOICES_READ, "contacts", "last_sale"),
        (Permission.PAYMENTS_READ, "invoices", "days_to_pay"),
        (Permission.CONTACTS_READ, "invoices", "contact.payment_days"),
    ]:
        [described] = (await without(permission, "describeData", dataset=dataset))["datasets"]
        assert key not in [*described["fields"], *described["measures"]]
        await without(permission, "queryData", dataset=dataset, query="12")
        grouped = {"group_by": ["date"]}
        for way in (
            {"fields": [key]},
            {"filters": [where(key, "gt", 0)]},
            {"order_by": [key]},
            {"limit_per": [key]},
            {"group_by": [key]},
            {"measures": [f"{key}:max"]},
            {"measures": [f"{key}:distinct"]},
            grouped | {"order_by": [key]},
            grouped | {"having": [where(f"{key}:sum", "gt", 0)]},
        ):
            with pytest.raises(Refusal, match="You need the permission"):
                await without(permission, "queryData", dataset=dataset, **way)


async def test_text_stays_text_and_a_wrong_name_is_answered_with_the_right_ones(owner, new_business):
    odd = 'O\'Brien: {0} $1 "50%" --'
    await owner.call("saveTrackingCategory", name=odd, add=[odd])
    twins = [await customer(owner, odd) for _ in range(2)]
    for contact_id in twins:
        await approved(owner, untaxed(5, tracking={odd: odd}), contact_id=contact_id)
    await approved((await new_business()).owner, untaxed(1000))
    key = f"tracking.{odd}"
    assert await figures(owner, "sales_lines", key, "net", filters=[where(key, "eq", odd)], query=odd) == {odd: 10}
    by_name = {"dataset": "sales_lines", "group_by": ["contact"], "measures": ["net"]}
    assert (await owner.call("queryData", **by_name))["rows"] == [[odd, 5], [odd, 5]]
    assert (await owner.call("queryData", filters=[where("contact", "eq", twins[0])], **by_name))["rows"] == [[odd, 5]]
    for wrong, taught in [
        ({"dataset": odd}, "sales_lines"),
        ({"measures": [odd]}, "margin"),
        ({"group_by": [odd + "?"]}, "sku"),
        ({"group_by": ["date:" + odd]}, "quarter"),
        ({"group_by": ["sku:month"]}, "not a date"),
        ({"measures": ["sku:sum"]}, "not a number"),
        ({"order_by": ["sku"]}, "group_by"),
        ({"limit_per": ["date:month"]}, "group_by"),
        ({"fields": ["sku"]}, "fields alone"),
        ({"date_from": "2021-01-01", "date_to": "2020-01-01"}, "ends before"),
        ({"limit": 1001}, "1"),
    ]:
        assert taught in (await owner.refused("invalid_input", "queryData", **by_name | wrong)).message


async def test_a_slow_query_is_stopped_and_its_settings_end_with_it(business, owner, monkeypatch):
    settings = "SELECT current_setting('statement_timeout'), current_setting('plan_cache_mode')"
    async with business.transaction() as db:
        ctx = Context(business.runtime, Call(await owner.caller(), query_data, {}), db)
        before, opened = await db.fetch(settings), await scope.open_scope(ctx, Query(dataset="items"))
        assert tuple((await opened.fetch(settings, []))[0]) == ("10s", "force_custom_plan")
        assert await db.fetch(settings) == before
        monkeypatch.setattr(scope, "TIMEOUT_MS", 50)
        with pytest.raises(Refusal, match="Choose a shorter period"):
            await opened.fetch("SELECT pg_sleep(30)", [])
        assert await db.fetch(settings) == before


async def test_the_trail_notes_the_contacts_that_an_app_is_given_and_keeps_no_rows(business, owner):
    contact_id = await customer(owner, "Wanda Quill")
    with pytest.raises(Refusal, match="Add contact_id"):
        await as_app(owner, "crm", "queryData", dataset="contacts", group_by=["email"])
    await as_app(owner, "crm", "queryData", dataset="contacts", fields=["contact_id", "name"])
    assert [each["app"] for each in (await owner.call("listContactRecipients", contact_id=contact_id))["apps"]] == [
        "crm"
    ]
    entries = "SELECT result FROM audit_details JOIN audit_entries USING (id) WHERE tool = 'queryData'"
    kept = " ".join(result for (result,) in await business.sql(entries))
    assert ("sha256" in kept, "Wanda" in kept) == (True, False)


async def test_a_saved_report_is_its_authors_unless_shared_and_goes_with_an_erased_contact(business, owner):
    contact_id, viewer = await customer(owner, "Wanda Quill"), await business.member("viewer")
    query = {"dataset": "sales_lines", "measures": ["net"]}

    async def seen(member):
        return [each["name"] for each in (await member.call("listSavedReports"))["items"] if each["report_id"]]

    own = await owner.call("saveReport", name="Mine", query=query)
    theirs = query | {"filters": [where("contact", "eq", "Wanda Quill")]}
    for period in ("This month", "Last month"):
        shared = await owner.call("saveReport", name="Hers", query=theirs, period=period, shared=True)
    assert shared["query"]["date_to"] == str(owner.workspace.today().replace(day=1) - timedelta(days=1))
    assert (await seen(owner), await seen(viewer)) == (["Hers", "Mine"], ["Hers"])
    await viewer.refused("not_found", "deleteReport", report_id=own["report_id"])
    await viewer.refused("not_permitted", "deleteReport", report_id=shared["report_id"])
    await owner.refused("invalid_input", "saveReport", name="Mine", query=query | {"measures": ["nett"]})
    await owner.in_person.call("eraseContact", contact_id=contact_id)
    await business.run_jobs()
    assert await seen(owner) == ["Mine"]
