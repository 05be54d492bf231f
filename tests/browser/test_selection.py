from playwright.async_api import expect

from tests.support.books import customer, draft, line
from tests.support.browser import check_page, signed_in, submit
from tests.support.bulk import many_items, prices
from tests.support.business import D


async def test_every_price_in_a_list_is_previewed_raised_and_undone(browse, business, owner):
    await many_items(owner, 30)
    await owner.call("saveCustomField", record_type="item", key="shelf", label="Shelf", type="text")
    tab = await browse(owner, "/items")
    await expect(tab.get_by_role("button", name="Change prices")).to_be_hidden()
    await tab.get_by_label("Select S0001").check()
    await tab.get_by_label("Select S0004").click(modifiers=["Shift"])
    await expect(tab.get_by_text("4 selected")).to_be_visible()
    await check_page(tab, "selection")
    await tab.get_by_label("All 30 in this list").check()
    await tab.get_by_role("button", name="Change prices").click()
    await tab.get_by_label("Change in percent").fill("4")
    await tab.get_by_role("button", name="Preview").click()
    await expect(tab.get_by_role("row", name="Item S0029")).to_contain_text("10.5")
    await check_page(tab, "selection-preview")

    await owner.call("updateItem", item_id="S0029", sales_price=20)
    await tab.get_by_role("button", name="Confirm").click()
    await expect(tab.get_by_role("alert")).to_contain_text("changed since the preview")
    assert await prices(business) == {D("10.10"): 29, 20: 1}
    await tab.get_by_role("button", name="Confirm").click()
    await expect(tab.get_by_text("done for 30 items")).to_be_visible()
    assert await prices(business) == {D("10.50"): 29, D("20.80"): 1}
    await check_page(tab, "selection-done")
    await tab.get_by_role("link", name="Undo").click()
    await tab.get_by_role("button", name="Undo 30 calls").click()
    await expect(tab.get_by_text("30 calls were undone")).to_be_visible()
    assert await prices(business) == {D("10.10"): 29, 20: 1}


async def test_contacts_are_tagged_given_a_field_and_archived(server, business, owner):
    ids = [await customer(owner, name) for name in ("<b>Ash</b>", "Birch", "Cedar")]
    await owner.call("saveCustomField", record_type="contact", key="credit", label="Credit", type="money")
    here = "/lists/contacts/change"
    async with signed_in(owner) as client:
        for action, typed in [
            ("add_tags", {"tags": "wine, {{row.id}}, old"}),
            ("remove_tags", {"tags": "OLD"}),
            ("custom.credit", {"value": "1,500.50"}),
            ("archive", {}),
        ]:
            shown = await submit(client, await client.get("/contacts"), here, {"ids[]": ids[:2], "_action": action})
            if typed:
                shown = await submit(client, shown, here, typed)
            assert ("<b>Ash" in shown.text, "&lt;b&gt;Ash" in shown.text) == (False, True)
            # The second is a double click.
            for _ in range(2):
                assert "done for 2 contacts" in (await submit(client, shown, here, last=True)).text
    found = (await owner.call("searchContacts", archived=True))["items"]
    assert [(each["tags"], each["custom"]) for each in found] == [(["wine", "{{row.id}}"], {"credit": D("1500.5")})] * 2
    async with signed_in(await business.member("viewer")) as client:
        assert 'name="ids[]"' not in (await client.get("/contacts")).text
        assert (await client.post(here, data={"ids[]": ids, "_action": "archive"})).status_code == 403


async def test_drafts_are_approved_and_sent_without_those_that_do_not_fit(browse, business, owner):
    contact_id = await customer(owner)
    blank, ready, done, empty = [
        await draft(owner, *lines, contact_id=contact_id) for lines in ([], [line(9, 20)], [line(5, 20)], [])
    ]
    await owner.call("approveInvoice", invoice_id=done["invoice_id"])
    tab = await browse(owner, "/invoices")
    await tab.get_by_label("Select this page").check()
    await tab.get_by_role("button", name="Approve and send").click()
    await expect(tab.get_by_text("Left out, as they are not drafts: INV-0001.")).to_be_visible()
    for each in (blank, empty):
        await expect(tab.get_by_role("alert")).to_contain_text(f"{each['number']} stands in the way")
    await check_page(tab, "selection-obstacles")
    await tab.get_by_role("button", name="Leave them out").click()
    await expect(tab.get_by_role("heading", name="Email")).to_be_visible()
    await check_page(tab, "selection-invoices")
    assert await business.sql("SELECT FROM mails") == []
    await tab.get_by_role("button", name="Confirm").click()
    await expect(tab.get_by_text("done for 1 invoice")).to_be_visible()
    sent = await owner.call("getInvoice", invoice_id=ready["invoice_id"])
    assert (sent["number"], len(sent["deliveries"])) == ("INV-0002", 1)
    await tab.go_back()
    await expect(tab.get_by_label("Select INV-0002")).to_be_visible()


async def test_too_long_a_selection_leads_back_to_its_list(server, owner):
    ticked = {"_ids": " ".join(map(str, range(1001))), "_action": "archive"}
    await customer(owner)
    async with signed_in(owner) as client:
        shown = await submit(client, await client.get("/contacts"), "/lists/contacts/change", ticked)
    assert ("1,000 records at once" in shown.text, "Back to the list" in shown.text) == (True, True)
