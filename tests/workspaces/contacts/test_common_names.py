"""A search that matches more records than are ranked."""

import pytest

from services.db.paging import MOST_RANKED
from tests.support.books import approved, customer, untaxed

FIRMS = """INSERT INTO contacts (workspace_id, id, name, archived)
           SELECT current_workspace(), gen_random_uuid(), 'Firm ' || n || ' Ltd', false FROM generate_series(1, $1) n"""


@pytest.mark.parametrize("query", ["firm", "ltd"])
async def test_the_records_of_every_contact_so_named_are_found(business, owner, query):
    await business.sql(FIRMS, MOST_RANKED + 100)
    last, other = await customer(owner, "Firm Z Ltd"), await customer(owner, "Juniper")
    for contact in (last, other):
        await approved(owner, untaxed(7), contact_id=contact)
        await owner.call("createDeal", title="Beans", contact_id=contact)
        await owner.call("saveQuote", contact_id=contact, lines=[untaxed(7)])
    for tool in ("searchDeals", "searchQuotes", "searchInvoices"):
        found = await owner.call(tool, query=query)
        assert [each["contact_id"] for each in found["items"]] == [last]
    assert [(total["count"], total["total"]) for total in found["totals"]] == [(1, 7)]


@pytest.mark.parametrize(("firms", "is_whole"), [(MOST_RANKED - 1, True), (MOST_RANKED + 1, False)])
async def test_a_ranked_list_ends_only_if_it_is_whole(business, owner, firms, is_whole):
    await business.sql(FIRMS, firms)
    seen, cursor = set(), None
    for _ in range(MOST_RANKED // 100):
        page = await owner.call("searchContacts", query="ltd", limit=100, cursor=cursor)
        seen, cursor = seen | {each["name"] for each in page["items"]}, page["next_cursor"]
    assert (len(seen), cursor is None) == (min(firms, MOST_RANKED), is_whole)
    if cursor:
        refusal = await owner.refused("invalid_input", "searchContacts", query="ltd", cursor=cursor)
        assert "only 500 are listed" in refusal.message


async def test_low_items_are_looked_for_among_every_match(business, owner):
    first = await owner.call("createItem", sku="MUG", name="Enamel mug")
    await business.sql(
        """INSERT INTO items (workspace_id, id, sku, name, stocked, archived, on_hand, reserved, value, unbilled)
           SELECT workspace_id, gen_random_uuid(), sku || n, name, stocked, archived, on_hand, reserved, value, unbilled
           FROM items, generate_series(1, $1) n""",
        MOST_RANKED,
    )
    low = await owner.call("createItem", sku="MUGZ", name="Enamel mug", reorder_level=5)
    found = await owner.call("searchItems", query="mug", show="low")
    assert ([each["item_id"] for each in found["items"]], found["next_cursor"]) == ([low["item_id"]], None)
    await owner.call("createItem", sku="JUG", name="Enamel jug")
    assert (await owner.call("searchItems", query="enamel jug", show="low"))["items"] == []
    [near] = (await owner.call("searchItems", query="jugg", show="stocked"))["items"]
    assert near["sku"] == "JUG"
    assert (await owner.call("searchItems", query="mug"))["items"][0]["item_id"] == first["item_id"]
