from benchmarks.harness import Shop
from benchmarks.large import fill
from tests.support.books import customer


async def test_the_filled_workspace_is_one_that_the_product_could_have_made(business, owner):
    await fill(Shop(business.runtime, business.workspace, owner.token, await customer(owner)), invoices=200, contacts=9)
    assert await business.breaches() == []
    [invoice] = (await owner.call("searchInvoices", type="sales_invoice", status="overdue", limit=1))["items"]
    await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=invoice["amount_due"])
    assert (await owner.call("getInvoice", invoice_id=invoice["invoice_id"]))["status"] == "paid"
