"""Each export is compared with the page that offers it."""

import datetime as dt
import re
from decimal import Decimal

import lxml.html

from tests.marketplace.sample import Sample
from tests.support.apps import install_app, serving
from tests.support.books import approved, customer, draft, line, untaxed
from tests.support.browser import signed_in
from tests.support.credits import grant, spend
from tests.support.orders import deliver, order, stock_mugs
from tests.support.stock import receive, reserve, units
from tests.workspaces.exports.test_lists import table_of

MONEY = re.compile(r"(?:£|GBP )([\d,]+\.\d+)")
PAGES = """/contacts /deals/list /follow-ups /quotes /invoices /invoices?status=overdue /bills /recurring /payments
    /payments?show=out /items /stock/moves /stock/locations /reservations /purchase-orders /bank /bank/1000
    /bank/1000/reconciled /ledger /ledger/journal /ledger/accounts/4000 /reports/trial-balance /reports/profit-and-loss
    /reports/balance-sheet /reports/aged /reports/aged?side=purchase /reports/aged?contact_id={acme} /reports/stock
    /reports/tax?{today} /reports/tax/lines?{today} /reports/pipeline /contacts/{acme}/statement /settings/tax-types
    /settings/team /settings/roles /settings/connections /settings/webhooks /settings/billing/budgets /apps /approvals
    /sales-orders /deliveries /back-orders /price-lists /price-lists/{price_list} /lists/landed-costs
    /reports/builder?dataset=sales_lines&group_by=contact&measures=net
    /activity?tool=createContact /settings/billing/statement/calls?tool=lookup_find&month={month}"""


async def trade(business):
    """Two of most things, since a list of one may be given in more detail. No two amounts are alike."""
    owner, today = business.owner, business.workspace.today()
    acme, birch = await customer(owner, "Acme"), await customer(owner, "Birch")
    late = {"invoice_date": today - dt.timedelta(40), "due_date": today - dt.timedelta(10)}
    await approved(owner, line(1111, 20), contact_id=acme, **late)
    await draft(owner, line(9, 20), contact_id=acme)
    for n, (party, sku) in enumerate([(acme, "MUG"), (birch, "CUP")], 1):
        lines = [line(101 * n, 20, description=f"First {n}"), untaxed(37 * n, description=f"Second {n}")]
        for kind, more in (("sales_invoice", 700), ("purchase_invoice", 13)):
            invoice = await approved(owner, *lines, line(more, 5), contact_id=party, type=kind)
            await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=more / 10 + n)
        await owner.call("createItem", sku=sku, name=sku.title(), sales_price=9.5 * n, purchase_price=4.25 * n)
        receipt = await receive(owner, 10 * n, 4.1 * n, sku)
        await owner.call("addLandedCost", movement_id=receipt["movement_id"], amount=6.7 * n)
        await owner.call("saveItemSupplier", sku=sku, contact_id=party, price=3.9 * n)
        await owner.call("savePriceList", name=f"Trade {n}", prices=[{"sku": sku, "price": 8.3 * n}])
        await reserve(owner, n, sku, contact_id=party)
        await owner.call("createPurchaseOrder", contact_id=party, lines=[*units(3, sku), *lines])
        await stock_mugs(owner, n, sku=f"JUG{n}")
        await deliver(owner, await order(owner, 0, contact_id=party, lines=[*units(n + 3, f"JUG{n}"), *lines]))
        await owner.call("saveQuote", contact_id=party, lines=lines)
        start = today + dt.timedelta(9)
        await owner.call("saveRecurringInvoice", contact_id=party, frequency="monthly", start_date=start, lines=lines)
        await owner.call("createFollowUp", title=f"Ring {n}", contact_id=party, due_date=today)
        await owner.call("createDeal", title=f"Refit {n}", value=510 * n)
        lost = await owner.call("createDeal", title=f"Tender {n}", value=77 * n)
        await owner.call("moveDeal", deal_id=lost["deal_id"], stage="lost", loss_reason=f"Reason {n}")
        await owner.call("addStatementLines", lines=[{"date": today, "amount": -3.33 * n, "description": f"Fee {n}"}])
    [fee, _] = (await owner.call("examineBankAccount"))["items"]
    parts = [{"account": "6600", "tax_type": "exempt"}]
    await owner.call("reconcileLines", lines=[{"line_id": fee["line_id"], "parts": parts}])
    await owner.in_person.call("createWebhook", url="https://hooks.example/in", events=["contact.created"])
    await owner.in_person.call("setBudget", period="month", credits=5)
    await owner.in_person.call("setAgentLimit", effect="invoiced", period="day", amount=1)
    waiting = await draft(owner, untaxed(63), contact_id=acme)
    await owner.refused("approval_required", "approveInvoice", invoice_id=waiting["invoice_id"])
    return acme


def amounts_in(text):
    return {Decimal(digits.replace(",", "")) for digits in MONEY.findall(text)} - {0}


def has(row, amounts):
    cells = [abs(Decimal(cell)) for cell in row.values() if re.fullmatch(r"-?\d+(\.\d+)?", cell)]
    return amounts <= set(cells) | amounts_in(" ".join(row.values()))


def missing_from(exported, main):
    """The page's rows and headline figures that the exported rows do not have."""
    # A list's export has no totals, so that a column can be summed.
    for hint in main.xpath(".//dialog | .//figure | .//*[contains(@class, 'phone-only') or @class='list-totals']"):
        hint.drop_tree()
    shown = main.xpath(".//tbody/tr[not(contains(@class, 'group'))]")
    if len(shown) > len(exported):
        yield f"{len(shown)} rows, but {len(exported)} exported"
    for part in shown + main.xpath(".//*[@class='stat' or @class='figure']"):
        text = " ".join(" ".join(part.itertext()).split())
        if not any(has(row, amounts_in(text)) for row in exported):
            yield text


async def test_every_export_has_the_rows_and_totals_of_its_page(server, runtime, business, owner):
    acme, today = await trade(business), business.workspace.today()
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        await install_app(business, sample.manifest({"add": "read"}))
    await grant(business, 10)
    await spend(business, await owner.in_person.caller(), 2)
    price_list = (await owner.call("searchPriceLists"))["items"][0]["price_list_id"]
    paths = PAGES.format(
        acme=acme, price_list=price_list, today=f"date_from={today}&date_to={today}", month=f"{today:%Y-%m}"
    )
    tables, missing = {}, []
    async with signed_in(owner) as client:
        for path in paths.split():
            page = await client.get(path)
            assert page.status_code == 200, path
            [main] = lxml.html.fromstring(page.text).xpath("//main")
            exported = []
            for link in main.xpath(".//a[contains(@href, '/export/') and contains(@href, '.csv')]/@href"):
                exported += (rows := table_of(await client.get(server + link)))
                tables.setdefault(re.search(r"/export/([\w-]+)", link)[1], rows)
            missing += [f"{path}: {text}" for text in missing_from(exported, main)]
    assert missing == []
    assert {name for name, rows in tables.items() if rows} == set(runtime.exports)
    for name in ("sales-orders", "purchase-orders", "recurring-invoices"):
        assert {"First 1", "Second 1", "First 2", "Second 2"} <= {row["Description"] for row in tables[name]}
    equity = [row for row in tables["balance-sheet"] if row["Section"] == "Equity"]
    assert "Profit for the year" in [row["Name"] for row in equity]
    assert sum(Decimal(row["Amount"]) for row in equity) == Decimal(tables["balance-sheet"][-1]["Amount"])
