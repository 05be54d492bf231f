import re
from dataclasses import replace

import httpx2
import lxml.html
import pytest

from services.identity.permissions import Permission
from services.records import fields
from services.records.types import RecordType
from services.tools.module import Module
from services.tools.runtime import open_runtime
from tests.support.browser import session_of, signed_in, submit
from tests.support.examples.records import RECORDS
from tests.support.examples.scene import open_scene
from tests.support.lists import walk, where, wine_merchants
from tests.support.registry import RECORD_TYPES
from tests.workspaces.exports.test_lists import table_of
from tradehall.wiring import all_modules
from web.app import create_app
from workspaces.records.lists.search_tool import search_tool

PAGES = {
    "contact": "/contacts",
    "invoice": "/invoices",
    "recurring_invoice": "/recurring",
    "payment": "/payments",
    "deal": "/deals/list",
    "quote": "/quotes",
    "follow_up": "/follow-ups",
    "item": "/items",
    "purchase_order": "/purchase-orders",
    "reservation": "/reservations",
    "stock_movement": "/stock/moves",
    "journal": "/ledger/journal",
}


def main_of(response):
    return lxml.html.fromstring(response.text).xpath("//main")[0]


def listed(response):
    return main_of(response).xpath(".//a[@class='cover']/text()")


async def follow(client, response, path):
    """The page's first link that an XPath finds."""
    return await client.get(response.url.join(main_of(response).xpath(f"{path}/@href")[0]))


def exported(client, response):
    return follow(client, response, ".//a[contains(@href, '.csv')]")


@pytest.mark.parametrize("name", [name for name, each in RECORD_TYPES.items() if each.search_tool])
async def test_every_list_shows_counts_and_exports_what_is_filtered(server, runtime, name):
    kind = RECORD_TYPES[name]
    async with open_scene(runtime) as scene, signed_in(scene.owner) as client:
        _, tagged = [await RECORDS[name](scene) for _ in range(2)]
        await scene.do("saveCustomField", record_type=name, key="bin", label="Shelf", type="text")
        await scene.do("setRecordFields", record_id=tagged, tags=["<i>wine"], custom={"bin": "=B7"})
        for path in {PAGES.get(name), f"/lists/{kind.list_name}"} - {None}:
            page = await client.get(path, params={"filter": "tags:contains:<i>wine", "order_by": "-created_at"})
            text = " ".join(main_of(page).text_content().split())
            assert (text.count("<i>wine"), "=B7" in text, "1 in all" in text) == (2, True, True), text
            rows = table_of(await exported(client, page))
            id_heading = kind.id_argument.replace("_", " ").capitalize()
            assert {(row[id_heading], row["Tags"], row["Shelf"]) for row in rows} == {(tagged, "<i>wine", "'=B7")}
            assert "Nothing matches" in (await client.get(path, params={"filter": "tags:contains:beer"})).text
            for link in main_of(page).xpath(".//a[@class='sort']/@href"):
                assert (await client.get(page.url.join(link))).status_code == 200, link


async def test_filters_and_order_outlast_paging_tabs_and_the_export(server, owner, monkeypatch):
    monkeypatch.setattr("workspaces.exports.tools.lists._RECORDS_PAGE", 7)
    for number in range(30):
        await owner.call("createContact", name=f"C{number:02}", city="Leeds", phone=None if number == 29 else "1")
    await owner.call("createContact", name="Far", city="York", phone="1")
    async with signed_in(owner) as client:
        page = await client.get("/contacts?filter=city:eq:Leeds&filter=phone:not_empty")
        page = await follow(client, page, ".//a[@class='sort'][text()='Name']")
        second = await follow(client, page, ".//a[@rel='next']")
        expected = [f"C{number:02}" for number in reversed(range(29))]
        assert listed(page) + listed(second) == expected
        assert "29 in all" in second.text
        assert [row["Name"] for row in table_of(await exported(client, second))] == expected
        archived = await follow(client, second, ".//a[text()='Archived']")
        assert archived.url.params.get_list("filter") == ["city:eq:Leeds", "phone:not_empty"]
        assert listed(await follow(client, page, ".//a[span='City is Leeds']"))[:2] == ["Far", "C28"]


async def test_a_long_list_is_added_up_when_someone_asks(server, owner, monkeypatch):
    monkeypatch.setattr("web.pages.lists.listed.ADDED_UP_UNASKED", 2)
    for value in (1, 2, 4):
        await owner.call("createDeal", title="Refit", value=value)
    async with signed_in(owner) as client:
        page = await client.get("/deals/list")
        assert "£7.00" not in page.text
        assert "£7.00" in (await follow(client, page, ".//a[text()='Show its totals']")).text


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("filter=colour:eq:red", "Contacts have no field “colour” to filter by."),
        ("filter=name:gt:A", "Name cannot be filtered with “gt”. Choose from: contains, does not contain"),
        ("filter=custom.vip:eq:true", "Contacts have no custom field “vip” to filter by. It may have been archived."),
        ("filter=payment_days:gt:soon", "Days to pay cannot be compared with “soon”."),
        ("filter=name", "Name cannot be filtered with “”."),
        ("filter=name:in:[1,", None),
        ("order_by=colour", "Contacts have no field “colour” to sort by."),
        ("filter=name:contains:a&" * 21, "Give at most 20 of these."),
    ],
)
async def test_a_wrong_address_is_explained_and_can_be_put_right(server, owner, query, said):
    async with signed_in(owner) as client:
        page, export = await client.get(f"/contacts?{query}"), await client.get(f"/export/contacts.csv?{query}")
        assert {page.status_code, export.status_code} == {422 if said else 200}
        if said:
            assert said in main_of(page).text_content()
            assert (await follow(client, page, ".//a[text()='Start again']")).status_code == 200


async def test_a_view_keeps_the_whole_address_and_a_refusal_keeps_the_name(server, business, owner):
    await wine_merchants(owner)
    async with signed_in(owner) as client:
        page = await client.get("/contacts?query=c&filter=tags:contains:wine&order_by=-city")
        await submit(client, page, "/views", {"name": "Wine <b>", "shared": "true"})
    async with signed_in(await business.member("admin")) as client:
        page = await follow(client, await client.get("/contacts"), ".//a[span='Wine <b>']")
        assert listed(page) == ["Birch", "Acme"]
        refused = await submit(client, page, "/views", {"name": "Wine <b>", "shared": "true"})
        assert ("Someone else has shared" in refused.text, 'value="Wine &lt;b&gt;"' in refused.text) == (True, True)
        again = await submit(client, refused, "/views", {"name": "A view of mine"})
        assert (listed(again), "A view of mine" in again.text) == (["Birch", "Acme"], True)
        assert "A view of mine" not in (await submit(client, again, "/delete")).text


async def test_an_export_leaves_out_what_the_role_may_not_read(server, business, owner):
    await owner.in_person.call("createRole", name="clerk", permissions=["items.read"])
    await owner.call("createItem", sku="MUG", name="Mug")
    async with signed_in(await business.member("clerk")) as client:
        assert table_of(await client.get("/export/items.csv"))[0]["Available"] == ""
        assert "Available" not in (await client.get("/items")).text
        for path in ("/items", "/export/items.csv"):
            assert (await client.get(f"{path}?filter=available:gt:0")).status_code == 403
        assert (await client.get("/lists/contacts")).status_code == 403


async def test_a_declaration_alone_gives_a_search_tool_a_page_and_an_export(settings, owner):
    depot = RecordType(
        name="depot",
        noun="depot",
        plural="depots",
        table="stock_locations",
        label="r.name",
        fields=[fields.text("name", "Name"), fields.text("address", "Address"), fields.yes_no("archived", "Closed")],
        read=Permission.STOCK_READ,
        write=Permission.STOCK_MOVE,
        id_argument="depot_id",
        search_tool="searchDepots",
        icon="warehouse",
    )
    module = Module(title="Depots", tools=[search_tool(depot)], record_types=[depot])
    for name, address in (("North", "1 Quay"), ("South", "2 Quay"), ("West", "3 Mill")):
        await owner.in_person.call("saveLocation", name=name, address=address)
    async with open_runtime(settings, [*all_modules(), module]) as runtime:
        owner = replace(owner, runtime=runtime)
        found = await walk(owner, "searchDepots", 1, query="quay", filters=[where("archived", "eq", False)])
        assert [each["name"] for each in found] == ["South", "North"]
        cookie, value, _ = await session_of(owner)
        options = {"base_url": owner.workspace.address, "cookies": {cookie: value}}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(create_app(runtime)), **options) as client:
            page = await client.get("/lists/depots?filter=address:contains:quay&order_by=name")
            assert re.findall(r"\d Quay|Mill", main_of(page).text_content()) == ["1 Quay", "2 Quay"]
            assert [row["Name"] for row in table_of(await exported(client, page))] == ["North", "South"]
