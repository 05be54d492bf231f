"""The views of getInvoice and queryData, in a host of MCP Apps."""

from playwright.async_api import expect

from tests.support.books import approved, customer, line, untaxed
from tests.support.browser import check_page
from tests.support.view_host import show_view

MARKUP = "<img src=x onerror=alert(1)> & Sons"


async def test_an_invoice_is_shown_as_a_document(owner, browse):
    lines = line(1250.5, 20, quantity=2, description=MARKUP), untaxed(10, discount_percent=12.5)
    invoice = await approved(owner, *lines, contact_id=await customer(owner, MARKUP))
    await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=1000)
    tab, wanted = await browse(), {"invoice_id": invoice["number"]}
    async with owner.mcp(f"{owner.workspace.mcp_url}?tools=invoices") as client:
        view = await show_view(tab, client, "getInvoice", wanted)
        await expect(view.locator("header")).to_have_text(f"Invoice {invoice['number']}Awaiting payment£3,009.95")
        await expect(view.locator("tbody tr").first.locator("td")).to_have_text(
            [f"{MARKUP}2 \u00d7 £1,250.50", "£2,501.00"]
        )
        await expect(view.locator(".sums dd")).to_have_text(
            ["£2,509.75", "£500.20", "£3,009.95", "-£1,000.00", "£2,009.95"]
        )
        await check_page(tab, "view-invoice")

        view = await show_view(tab, client, "getInvoice", wanted | {"fields": ["number", "total"]})
        await expect(view.locator("header")).to_have_text(f"{invoice['number']}3,009.95")
        view = await show_view(tab, client, "getInvoice", {"invoice_id": "INV-404"})
        await expect(view.locator("main")).to_contain_text("INV-404")
    assert tab.problems == []


async def test_a_query_is_shown_as_a_chart_and_a_table(owner, browse):
    for name, price in ((MARKUP, 1500), ("Birch Ltd", 750.5)):
        await approved(owner, untaxed(price), contact_id=await customer(owner, name))
    query = {"dataset": "sales_lines", "measures": ["net", "quantity"], "group_by": ["contact"], "order_by": ["-net"]}
    tab = await browse()
    async with owner.mcp() as client:
        view = await show_view(tab, client, "queryData", query)
        await expect(view.locator("td")).to_have_text(
            [MARKUP, "1,500.00", "1", "Birch Ltd", "750.50", "1", "Total", "2,250.50", "2"]
        )
        widths = "bars => bars.map((bar) => Math.round(parseFloat(bar.style.width)))"
        assert await view.locator(".bar").evaluate_all(widths) == [100, 50]
        await check_page(tab, "view-query")
        await view.get_by_label("Figure to chart").select_option("Quantity")
        assert await view.locator(".bar").evaluate_all(widths) == [100, 100]

        view = await show_view(tab, client, "queryData", {"dataset": "contacts", "fields": ["name"], "limit": 1})
        await expect(view.locator("main")).to_contain_text("More match.")
        await expect(view.locator("figure")).to_have_count(0)
    assert tab.problems == []
