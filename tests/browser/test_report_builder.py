import csv
import io

from playwright.async_api import expect

from tests.support.books import approved, customer, untaxed
from tests.support.browser import check_page, signed_in
from tests.support.stock import receive


async def sell(owner):
    today = owner.workspace.today()
    for sku, name, price in (("MUG", "Enamel mug", 12), ("JUG", "=Glass <b>jug</b>", 30)):
        await owner.call("createItem", sku=sku, name=name, sales_price=price, sales_tax_type="zero_rated")
        await receive(owner, 100, 5, sku=sku, date="2020-01-01")
    for name, days, mugs in (("Harbour Café", 70, 10), ("Summit Stores", 0, 4)):
        lines = [{"sku": "MUG", "quantity": mugs}, {"sku": "JUG", "quantity": 1}]
        day = str(today.fromordinal(today.toordinal() - days))
        await approved(owner, *lines, contact_id=await customer(owner, name), invoice_date=day)


async def test_a_shipped_report_is_changed_exported_and_saved(browse, business, owner):
    await sell(owner)
    tab = await browse(owner, "/reports")
    await tab.get_by_role("link", name="Sales and margin by item").click()
    table = tab.get_by_role("group", name="Report", exact=True)
    firsts = table.locator("tbody tr > :first-child")
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Sales and margin by item")
    await expect(firsts).to_have_text(["Enamel mug", "=Glass <b>jug</b>", "Total"])
    await expect(table.locator("tr.total")).to_contain_text("£148.00")
    await expect(tab.get_by_text("80.00 of the cost is an estimate")).to_be_visible()
    await check_page(tab, "report-by-item")

    async with signed_in(owner) as client:
        exported = await client.get(await tab.locator(".export a", has_text="CSV").evaluate("link => link.href"))
    headings, mug, jug, total, note = csv.reader(io.StringIO(exported.content.decode("utf-8-sig")))
    assert headings == ["Item", "SKU", "Net", "Quantity", "Cost", "Margin", "Margin %"]
    assert mug == ["Enamel mug", "MUG", "168.00", "14", "70.00", "98.00", "58.3"]
    assert (jug[0], total[:3], "estimate" in note[0]) == ("'=Glass <b>jug</b>", ["Total", "", "228.00"], True)

    await tab.get_by_label("Group by").select_option(label="Month")
    await expect(tab.get_by_role("img", name="Net")).to_be_visible()
    await check_page(tab, "report-by-month")
    await tab.get_by_role("button", name="Columns").click()
    await tab.get_by_label("Show only the first").fill("1")
    await tab.get_by_label("Of each month").check()
    await check_page(tab, "report-columns")
    await tab.get_by_role("button", name="Show", exact=True).click()
    await expect(table.locator("tbody td:nth-child(2)").first).to_have_text("MUG")
    await tab.get_by_role("button", name="Filter", exact=True).click()
    await tab.get_by_role("dialog").get_by_label("Field").select_option(label="Customer")
    await tab.get_by_role("dialog").get_by_label("Value").fill("cafe")
    await tab.get_by_role("button", name="Add filter").click()
    await expect(table.locator("tr.total")).to_contain_text("£150.00")

    await tab.get_by_role("button", name="Save…").click()
    await tab.get_by_label("Name of the report").fill("Best at the café")
    await tab.get_by_label("Share it with the team").check()
    await tab.get_by_role("button", name="Save report").click()
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Best at the café")
    # An agent gets the same query. A role that may not see margins is not shown it.
    *_, saved = (await (await business.member("viewer")).call("listSavedReports"))["items"]
    assert (await owner.call("queryData", **saved["query"]))["totals"]["net"] == 150
    seen = (await (await business.member("sales")).call("listSavedReports"))["items"]
    assert [each["name"] for each in seen] == ["Spend by supplier"]
    await tab.locator(".saved summary").click()
    await tab.get_by_role("button", name="Delete this report").click()
    await tab.get_by_role("button", name="Delete report").click()
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Report builder")

    await tab.locator("select[name=dataset]").select_option(label="Invoices")
    await expect(tab.get_by_role("link", name="Customer contains")).to_have_count(0)
    await tab.get_by_role("link", name="Rows", exact=True).click()
    await table.get_by_role("link", name="Total", exact=True).click()
    await expect(firsts).to_have_text(["INV-0001", "INV-0002", "Total"])

    # Sales and bills have no total in common, and are still drawn side by side.
    await approved(owner, untaxed(40), type="purchase_invoice")
    await tab.get_by_role("link", name="Summary").click()
    await expect(tab.get_by_role("img", name="Net")).to_be_visible()
    await expect(table.locator("tr.total")).to_have_count(0)
    await check_page(tab, "report-of-invoices")
    await tab.locator("select[name=dataset]").select_option(label="Journal lines")
    await expect(table.get_by_role("link", name="Income")).to_be_visible()
    await tab.go_back()
    await expect(tab.locator("select[name=dataset]")).to_have_value("invoices")

    # Nothing has been paid, which is not the same as being paid at once.
    await tab.goto(tab.url.partition("?")[0] + "?dataset=invoices&group_by=side&measures=days_to_pay")
    await expect(table).to_contain_text("Purchases")
    await expect(tab.locator(".ranking")).to_have_count(0)
