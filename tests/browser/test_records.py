"""Tags and custom fields on pages, and a save from an older tab."""

import pytest
from playwright.async_api import expect

from tests.support.books import approved, customer, draft, line
from tests.support.browser import check_page
from tests.support.business import D
from tests.support.extras import define


@pytest.fixture
async def tab(browse, owner):
    return await browse(owner)


async def go(tab, path):
    await tab.goto(tab.member.workspace.address + path)


async def press(tab, name):
    await tab.get_by_role("button", name=name, exact=True).click()


async def test_a_field_is_defined_filled_in_changed_and_archived(tab, owner):
    await define(owner, "contact", "rep", "credit_limit", "renews", "newsletter")
    await go(tab, "/settings/custom-fields")
    await press(tab, "New field")
    dialog = tab.get_by_role("dialog")
    await dialog.get_by_label("Label").fill("Größe <b>")
    await expect(dialog.get_by_label("Choices")).to_be_hidden()
    await dialog.get_by_label("Type").select_option("choice")
    await dialog.get_by_label("Choices").fill("Small\nLarge\n")
    await check_page(tab, "custom-field-new")
    await press(tab, "Add field")
    await expect(tab.get_by_role("row").filter(has_text="Größe <b>")).to_contain_text("Small, Large")
    await check_page(tab, "custom-fields")

    await go(tab, "/contacts/new")
    await tab.get_by_label("Name", exact=True).fill("Acme")
    await tab.get_by_label("Tags").fill("wine, Key account")
    await tab.get_by_label("Größe").select_option("Large")
    await tab.get_by_label("Sales rep").fill("Ann")
    await tab.get_by_label("Credit limit (GBP)").fill("lots")
    await press(tab, "Add contact")
    await expect(tab.get_by_label("Credit limit (GBP)")).to_have_attribute("aria-invalid", "true")
    await check_page(tab, "contact-form-fields")
    await tab.get_by_label("Credit limit (GBP)").fill("1,500.50")
    await press(tab, "Add contact")
    await expect(tab.locator(".tags")).to_have_text("wineKey account")
    await expect(tab.locator("dl").filter(has_text="Sales rep")).to_contain_text("1,500.50")
    await check_page(tab, "contact-fields")

    await press(tab, "Change tags and custom fields")
    await dialog.get_by_label("Sales rep").fill("")
    await dialog.get_by_label("Newsletter").select_option("No")
    await dialog.get_by_label("External ID").fill("C-7")
    await check_page(tab, "contact-fields-dialog")
    await press(tab, "Save")
    await expect(tab.get_by_text("C-7")).to_be_visible()
    [saved] = (await owner.call("searchContacts"))["items"]
    assert saved["custom"] == {"grosse_b": "Large", "credit_limit": D("1500.50"), "newsletter": False}

    await go(tab, "/settings/custom-fields")
    await tab.get_by_label("Actions for Größe").click()
    await press(tab, "Edit")
    await dialog.get_by_label("Choices").fill("Small\nMedium")
    await press(tab, "Save")
    await tab.get_by_label("Actions for Credit limit").click()
    await press(tab, "Archive")
    await expect(tab.get_by_role("row").filter(has_text="Credit limit")).to_contain_text("Archived")
    await go(tab, f"/contacts/{saved['contact_id']}/edit")
    await tab.get_by_label("Tags").fill("")
    await press(tab, "Save")
    await expect(tab.get_by_text("Contact saved.")).to_be_visible()
    now = await owner.call("getContact", contact_id=saved["contact_id"])
    assert (now["tags"], now["custom"], now["external_id"]) == ([], {"grosse_b": "Large", "newsletter": False}, "C-7")


async def test_an_approved_invoice_is_tagged_from_its_page_though_it_was_paid_meanwhile(tab, owner):
    own = {"invoice_id": (await approved(owner, line(100, 20)))["invoice_id"]}
    await go(tab, f"/invoices/{own['invoice_id']}")
    await press(tab, "Change tags")
    await tab.get_by_role("dialog").get_by_label("Tags", exact=True).fill("disputed")
    await owner.call("recordPayment", **own, amount=120)
    await press(tab, "Save")
    await expect(tab.locator(".tags")).to_have_text("disputed")
    await press(tab, "Change tags")
    await tab.get_by_role("dialog").get_by_label("Tags", exact=True).fill("settled")
    await owner.call("updateInvoice", **own, tags=["late"])
    await press(tab, "Save")
    await expect(tab.get_by_text("Tags: now “late”.")).to_be_visible()
    await expect(tab.get_by_label("Tags", exact=True)).to_have_value("settled")
    await check_page(tab, "fields-conflict")


async def test_an_older_tab_keeps_its_input_and_reverts_nothing(tab, owner):
    own = {"contact_id": await customer(owner.in_person, email="old@acme.example", bank_account="11-11-11 11111111")}
    await go(tab, f"/contacts/{own['contact_id']}/edit")
    await tab.get_by_label("Phone").fill("0113 496 0000")
    newer = {"email": "new@acme.example", "bank_account": "22-22-22 22222222", "tags": ["wine"]}
    await owner.in_person.call("updateContact", **own, **newer)
    await press(tab, "Save")
    await expect(tab.get_by_text("Email: now “new@acme.example”.")).to_be_visible()
    await expect(tab.get_by_label("Phone")).to_have_value("0113 496 0000")
    await check_page(tab, "contact-conflict")
    assert (await owner.call("getContact", **own))["phone"] is None
    await press(tab, "Save")
    await expect(tab.get_by_text("Contact saved.")).to_be_visible()
    now = await owner.call("getContact", **own)
    assert now == now | newer | {"phone": "0113 496 0000"}


@pytest.mark.parametrize("name", ["quote", "invoice", "purchase_order", "recurring_invoice"])
async def test_an_older_editor_does_not_revert_a_price(runtime, tab, owner, name):
    kind, given = runtime.record_types[name], {"contact_id": await customer(owner)}
    await define(owner, name, "rep", "seats")
    await owner.call("createItem", sku="MUG", name="Mug")
    lines = [line(10, 20, sku="MUG"), line(5, 20, description="Two\nlines")]
    if name == "invoice":
        made = await draft(owner, *lines, **given)
    else:
        given |= {"start_date": "2128-01-01"} if name == "recurring_invoice" else {}
        made = await owner.call((*kind.create_tools, *kind.update_tools)[0], **given, lines=lines)
    own = {kind.id_argument: made[kind.id_argument]}
    await go(tab, kind.page.format(made[kind.id_argument]) + "/edit")
    await tab.get_by_label("Sales rep").fill("Ann")
    await owner.call(kind.update_tools[0], **own, change_lines=[{"line": 1, "unit_price": 12}])
    save = tab.get_by_role("button", name="Save").first
    await save.click()
    await expect(tab.get_by_text("Lines changed.")).to_be_visible()
    await check_page(tab, f"{name}-conflict")
    await save.click()
    await expect(tab.locator("dl").filter(has_text="Sales rep")).to_contain_text("Ann")
    now = await owner.in_person.call(kind.get_tool, **own)
    assert [each["unit_price"] for each in now.get("items", [now])[0]["lines"]] == [12, 5]
