import asyncio

from playwright.async_api import expect

from tests.support.books import amount_due, approved, customer, untaxed
from tests.support.browser import check_page


async def test_a_tools_question_is_put_to_the_person_in_the_dark_theme(browse, owner):
    invoice = await approved(owner, untaxed(100), contact_id=await customer(owner))
    await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=30)
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}")
    await tab.emulate_media(color_scheme="dark")
    await check_page(tab)
    await tab.get_by_role("button", name="Record payment").click()
    await tab.get_by_role("dialog").get_by_label("Amount").fill("30")
    await tab.get_by_role("button", name="Record", exact=True).click()
    await expect(tab.get_by_role("dialog")).to_contain_text("Is this really another one?")
    await check_page(tab, "question")
    assert await amount_due(owner, invoice) == 70
    await tab.get_by_role("button", name="Yes, record it").click()
    await expect(tab.locator(".toast")).to_be_visible()
    assert await amount_due(owner, invoice) == 40


async def test_a_refusal_of_a_live_part_is_a_toast(browse, business):
    admin = await business.member("admin")
    tab = await browse(admin, "/settings/roles/new")
    await business.owner.in_person.call("changeMemberRole", member=admin.email, role="viewer")
    await tab.get_by_label("See contacts").check()
    await expect(tab.locator(".toast")).to_contain_text("The role viewer may not")
    await expect(tab.locator("#preview")).to_contain_text("An agent would get")


async def test_nothing_that_is_typed_is_lost_while_the_scripts_are_on_their_way(browse, owner):
    await customer(owner)
    tab, arrives = await browse(owner), asyncio.Event()

    async def late(route):
        await arrives.wait()
        await route.continue_()

    await tab.route("**/picker.js*", late)
    await tab.goto(f"{owner.workspace.address}/invoices/new", wait_until="commit")
    field = tab.get_by_role("combobox", name="Customer")
    await field.wait_for(state="attached")
    typing = asyncio.create_task(field.fill("Acme"))
    await asyncio.wait([typing], timeout=2)
    arrives.set()
    await typing
    await expect(tab.get_by_role("option", name="Acme")).to_be_visible()
