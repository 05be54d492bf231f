"""Sales tax on purchases, a supplier's own figures, a change of currency and Repeat, as people meet them."""

from decimal import Decimal as D

from playwright.async_api import expect

from tests.support.books import approved, draft, line, trial_balance
from tests.support.browser import check_page
from tests.support.gestures import press


async def test_reclaimed_sales_tax_is_pointed_out_and_corrected(browse, new_business):
    business = await new_business(country="US")
    owner = business.owner
    await owner.in_person.call("saveTaxType", tax_type="state", name="State tax", rate=D("8.375"), reclaimable=True)
    await approved(owner, line(200, tax_type="state"), type="purchase_invoice", invoice_date="2020-11-10")
    tab = await browse(owner, "/settings/tax-types")
    await tab.get_by_label("Actions for State tax").click()
    await tab.get_by_role("button", name="Edit").click()
    await tab.get_by_role("dialog").get_by_label("Tax paid on purchases").select_option("false")
    await press(tab, "Save")
    await expect(tab.get_by_role("cell", name="A cost")).to_be_visible()
    await check_page(tab, "tax-types")
    await tab.goto(owner.workspace.address + "/reports/tax?date_from=2020-11-01&date_to=2020-11-30")
    await check_page(tab, "tax-report")
    await tab.get_by_role("link", name="Review the entries").click()
    await expect(tab.get_by_role("row", name="BILL-0001")).to_contain_text("16.75")
    await check_page(tab, "tax-corrections")
    await tab.get_by_role("button", name="Post the corrections").click()
    await tab.get_by_role("dialog").get_by_role("button", name="Post the corrections").click()
    await expect(tab.get_by_text("Nothing to correct")).to_be_visible()
    assert (await trial_balance(business))["purchases"] == D("216.75")


async def test_the_editor_keeps_a_suppliers_figures(browse, owner):
    stated = {"stated_taxes": [{"rate": 20, "tax": 20}, {"rate": 5, "tax": D("0.60")}], "stated_tax": D("20.60")}
    foreign = {"currency": "USD", "exchange_rate": D("0.8"), "stated_base_tax": 16}
    abroad = line(10, 21, tax_type="out_of_scope")
    bill = await draft(owner, line(100, 20), line(10, 5), type="purchase_invoice", **stated, **foreign)
    await owner.call(
        "updateInvoice", invoice_id=bill["invoice_id"], add_lines=[abroad], stated_taxes=stated["stated_taxes"]
    )
    tab = await browse(owner, f"/invoices/{bill['invoice_id']}/edit")
    await expect(tab.locator(".totals")).to_contain_text("Foreign tax 21%")
    await check_page(tab, "bill-editor")
    before = await owner.call("getInvoice", invoice_id=bill["invoice_id"])
    await press(tab, "Save draft")
    await expect(tab.get_by_text("Draft saved.")).to_be_visible()
    after = await owner.call("getInvoice", invoice_id=bill["invoice_id"])
    assert [after[name] for name in ("taxes", "stated_base_tax")] == [before["taxes"], before["stated_base_tax"]]
    assert after["tax_total"] == D("22.70")


async def test_a_new_currency_converts_an_items_price_and_asks_about_a_typed_one(browse, owner):
    await owner.call("createItem", sku="MUG", name="Mug", sales_price=D("9.50"), sales_tax_type="standard")
    invoice = await draft(owner, {"sku": "MUG"}, line(100, 20))
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}/edit")
    await tab.get_by_label("Currency").select_option("JPY")
    await tab.get_by_label("Exchange rate").fill("0.005")
    await expect(tab.locator("[data-live='lines[0]']")).to_contain_text("1,900")
    await expect(tab.get_by_text("have not been converted")).to_be_visible()
    await check_page(tab, "new-currency")
    await press(tab, "Save draft")
    await tab.get_by_role("button", name="Convert the prices").click()
    await expect(tab.locator(".figure")).to_contain_text("26,280")


async def test_repeat_starts_with_the_next_period(browse, owner):
    invoice = await approved(owner, line(100, 20), invoice_date="2127-01-05", notes="Thank you")
    tab = await browse(owner, f"/recurring/new?copy={invoice['invoice_id']}")
    await expect(tab.get_by_label("First date")).to_have_value("2127-02-05")
    await tab.get_by_label("Repeats").select_option("quarterly")
    await expect(tab.get_by_label("First date")).to_have_value("2127-04-05")
    await check_page(tab, "repeat")
    await tab.get_by_label("First date").fill("2127-01-06")
    await tab.get_by_label("Notes").fill("")
    await press(tab, "Save")
    await expect(tab.get_by_text("billed already")).to_be_visible()
    await check_page(tab, "repeated")
    [saved] = (await owner.call("searchRecurringInvoices"))["items"]
    assert (saved["next_dates"][0], saved["notes"]) == ("2127-04-06", None)


async def test_the_editor_drops_a_shops_tax_with_the_figures_that_it_was_for(browse, owner):
    invoice = await draft(owner, line(10, 20, tax_amount=D("2.01")), line(20, 20, tax_amount=D("4.02")))
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}/edit")
    await expect(tab.locator(".totals")).to_contain_text("36.03")
    await check_page(tab, "stated-line-tax")
    await tab.get_by_label("Quantity").first.fill("2")
    await expect(tab.locator(".totals")).to_contain_text("48.02")
    await expect(tab.get_by_text("Tax was stated")).to_have_count(1)
