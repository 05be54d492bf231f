import re

from playwright.async_api import expect

from tests.support.books import customer
from tests.support.browser import PHONE, check_page
from tests.support.gestures import MARKUP, pick, press, stays_text
from tests.support.orders import counts, order, stock_mugs
from tests.support.stock import receive


async def test_eighty_are_ordered_and_fifty_shipped_and_invoiced_on_two_screens(browse, owner):
    addresses = [{"label": "Dock Road", "street": "Unit 4"}, {"label": "Shop", "street": "2 High Street"}]
    await owner.call("createContact", name="Potter & Kiln", street="1 Kiln Lane", addresses=addresses)
    await stock_mugs(owner, 50)
    tab = await browse(owner, "/sales-orders/new")
    await pick(tab, "Customer", "Potter")
    await pick(tab, "Item", "MUG")
    await tab.get_by_label("Quantity").fill("80")
    await expect(tab.locator(".totals .sum")).to_contain_text("960.00")
    await expect(tab.locator("#addresses option[value=Shop]")).to_be_attached()
    await tab.get_by_label("Deliver to").fill("Shop")
    await check_page(tab, "sales-order-editor")
    await press(tab, "Confirm order")

    await expect(tab.get_by_text("2 High Street")).to_be_visible()
    await expect(tab.get_by_role("list", name="What is next")).to_contain_text("On back-order: 30 \u00d7 MUG")
    await press(tab, "Deliver")
    await check_page(tab, "sales-order-deliver")
    await press(tab, "Deliver these")
    await expect(tab.get_by_text("Delivered as DN-0001. Draft invoice made.")).to_be_visible()
    await expect(tab.locator(".figure")).to_have_text("£600.00")
    assert await counts(owner, {"order_id": "SO-0001"}) == ("partly_delivered", 80, 50, 0, 50, 30)

    await press(tab, "Approve")
    await check_page(tab, "invoice-of-an-order")
    await tab.get_by_role("link", name="SO-0001").last.click()
    await tab.get_by_role("link", name="DN-0001").click()
    await press(tab, "Take a return")
    await tab.get_by_label("MUG, Mug").fill("6")
    await check_page(tab, "delivery-return")
    await press(tab, "Return and credit")
    await expect(tab.get_by_text("credited on CN-0001")).to_be_visible()
    await tab.get_by_role("link", name="SO-0001").click()
    await check_page(tab, "sales-order")
    await press(tab, "Invoice")
    await check_page(tab, "sales-order-invoice")
    await tab.goto(f"{owner.workspace.address}/sales-orders")
    await check_page(tab, "sales-orders")


async def test_the_warehouse_picks_and_delivers_on_a_phone_and_sees_no_price(browse, business, owner):
    await stock_mugs(owner, 50, "4.37")
    details = {"notes": "Agreed at 13.79 each", "delivery_instructions": "Ring at the yard door"}
    lines = [{"sku": "MUG", "quantity": 80, "unit_price": "13.79"}, {"description": "Carriage", "unit_price": "7.91"}]
    named = await order(owner, 80, lines=lines, contact_id=await customer(owner, MARKUP), **details)
    tab = await browse(await business.member("warehouse"))

    async def without_prices(name):
        await expect(tab.locator("[hx-trigger=load]")).to_have_count(0)
        assert not re.findall(r"£|GBP|\d\.\d\d\b|Carriage", await tab.locator("body").text_content()), name
        await stays_text(tab, name)
        await tab.set_viewport_size(PHONE)

    await tab.set_viewport_size(PHONE)
    await tab.goto(owner.workspace.address)
    await tab.get_by_role("link", name="1 sales order is ready to pick.").click()
    await without_prices("to-pick")
    await tab.get_by_role("link", name=MARKUP).click()
    await expect(tab.get_by_text("Ring at the yard door")).to_be_visible()
    await expect(tab.get_by_role("button", name="Deliver these")).to_be_in_viewport(ratio=1)
    await tab.get_by_role("checkbox", name="50 \u00d7 MUG").check()
    await without_prices("pick")
    await tab.get_by_label("Quantity of MUG").fill("81")
    await press(tab, "Deliver these")
    await expect(tab.get_by_text("fewer than 81")).to_be_visible()
    await expect(tab.get_by_role("checkbox", name="50 \u00d7 MUG")).to_be_checked()
    await without_prices("pick-refused")
    await tab.get_by_label("Quantity of MUG").fill("50")
    await press(tab, "Deliver these")
    await expect(tab.get_by_text("Delivered as DN-0001.")).to_be_visible()
    await without_prices("delivery")

    await receive(owner, 10, "4.37")
    await tab.get_by_role("link", name="Pick the next").click()
    await tab.get_by_role("link", name="Back-orders").click()
    await expect(tab.get_by_role("heading", name="Goods are here for these")).to_be_visible()
    await without_prices("back-orders")
    await tab.get_by_role("link", name="Delivered").click()
    await without_prices("deliveries")
    await tab.goto(f"{owner.workspace.address}/sales-orders/{named['order_id']}")
    await expect(tab.get_by_role("checkbox", name="10 \u00d7 MUG")).to_be_visible()
    await tab.goto(owner.workspace.address)
    await without_prices("warehouse-dashboard")
    assert await counts(owner, named) == ("partly_delivered", 80, 50, 0, 0, 20)
