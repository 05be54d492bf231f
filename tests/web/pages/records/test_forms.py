"""Every record's page and form has its tags, and every edit form its version."""

import pytest

from tests.support.books import customer
from tests.support.browser import signed_in, submit


@pytest.fixture
async def client(server, owner):
    async with signed_in(owner) as opened:
        yield opened


async def test_items_and_deals_refuse_a_stale_save_and_take_it_the_second_time(client, owner):
    item = await owner.call("createItem", sku="MUG", name="Mug")
    deal = await owner.call("createDeal", title="Mugs")
    for path, tool, own, typed in [
        (f"/items/{item['item_id']}/edit", "updateItem", {"item_id": item["item_id"]}, "name"),
        (f"/deals/{deal['deal_id']}/edit", "updateDeal", {"deal_id": deal["deal_id"]}, "title"),
    ]:
        form = await client.get(path)
        await owner.in_person.call(tool, **own, **{typed: "Theirs"})
        refused = await submit(client, form, "/edit", {typed: "Mine", "tags": "a"})
        assert (refused.status_code, "now “Theirs”" in refused.text, 'value="Mine"' in refused.text) == (
            409,
            True,
            True,
        )
        saved = await submit(client, refused, "/edit", {typed: "Mine", "tags": "a"})
        assert (saved.status_code, "Mine" in saved.text) == (200, True)


async def test_a_save_that_was_refused_for_another_reason_is_still_from_the_older_version(client, owner):
    own = {"contact_id": await customer(owner)}
    form = await client.get(f"/contacts/{own['contact_id']}/edit")
    await owner.call("updateContact", **own, phone="1")
    invalid = await submit(client, form, "/edit", {"name": "Acme", "email": "nobody", "tags": ""})
    assert (await submit(client, invalid, "/edit", {"name": "Acme", "tags": ""})).status_code == 409


async def test_a_viewer_reads_them_as_text_and_cannot_change_them_or_the_settings(business, server, owner):
    contact_id = await customer(owner, tags=["<i>wine</i>"])
    async with signed_in(await business.member("viewer")) as viewer:
        shown = (await viewer.get(f"/fields/{contact_id}", headers={"hx-request": "true"})).text
        assert ("&lt;i&gt;wine" in shown, "<form" in shown) == (True, False)
        assert (await viewer.post(f"/fields/{contact_id}", data={"tags": ""})).status_code == 403
        assert (await viewer.get("/settings/custom-fields")).status_code == 403


async def test_a_number_or_a_sku_in_an_address_leads_to_its_record(client, owner):
    item = await owner.call("createItem", sku="MUG-01", name="Mug")
    assert (await client.get("/items/mug-01")).url.path.endswith(f"/items/{item['item_id']}")
    assert (await client.get("/quotes/new")).url.path.endswith("/quotes/new")
    missing = await client.get("/invoices/INV-0404")
    assert (missing.status_code, "<p>No invoice has the number" in missing.text) == (404, True)


async def test_a_form_keeps_a_line_break_that_a_one_line_field_would_drop(client, owner):
    contact_id = await customer(owner, street="1 Mill Lane\nFloor 2")
    form = await client.get(f"/contacts/{contact_id}/edit")
    assert "1 Mill Lane\nFloor 2</textarea>" in form.text


async def test_a_filter_in_the_address_of_the_deals_board_leads_to_their_list(client):
    shown = await client.get("/deals?filter=tags:contains:wine")
    assert (shown.url.path.endswith("/deals/list"), "Tags include wine" in shown.text) == (True, True)
