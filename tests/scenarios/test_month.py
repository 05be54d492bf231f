"""A trading company's March, through the MCP client, with each step taken by the role that would take it.

Every expected figure is worked out by hand from the steps. None is read back from the product.
"""

import json
from contextlib import AsyncExitStack

from beancount import loader
from beancount.core import data, realization

from tests.support.business import D
from tests.support.team import Team

MARCH = {"date_from": "2026-03-01", "date_to": "2026-03-31"}
MOVED_IN, MONTH_END = "2026-02-28", "2026-03-31"
ROLES = ("owner", "finance", "bookkeeper", "sales", "warehouse", "viewer")

# A debit is positive.
TRIAL_BALANCE = {
    "0100": 5000 - 100,
    "1000": 10000 + 1200 - 600 - 800 + 1000 + 780 - 600 - 1500 - 12 - 2000 - 1104,
    "1010": 2000,
    "1100": 1800 - 114 - 1000,
    "1200": 188 * D("4.40"),
    "1300": 184 + 100 + 100,
    "2000": -500,
    "2100": -(300 - 19 + 100),
    "3000": -15200,
    "4000": -(1140 + 360 - 95 + 800),
    "4900": 800 - 780,
    "5000": (120 - 10) * D("4.40"),
    "5200": 2 * D("4.40"),
    "6000": 1500,
    "6100": 500,
    "6500": 500,
    "6600": 12,
    "6800": 100,
}
VAT_BOXES = [381, 0, 381, 384, 3, 1405 + 800 + 500, 920 + 500 + 500 + 12, 0, 0]
LOSS = D("919.80")


class Traders(Team):
    async def post(self, drafter, kind, contact, day, lines, **more):
        details = {"type": kind, "contact_id": self.contacts[contact], "invoice_date": day, "lines": lines}
        draft = await self.do(drafter, "createInvoice", **details, **more)
        await self.refused(drafter, "not_permitted", "approveInvoice", invoice_id=draft["invoice_id"])
        return await self.do("finance", "approveInvoice", invoice_id=draft["invoice_id"])


async def test_a_month_from_opening_balances_to_the_lock(server, business):
    async with AsyncExitStack() as stack:
        members = {role: business.owner if role == "owner" else await business.member(role) for role in ROLES}
        team = Traders({role: await stack.enter_async_context(member.mcp()) for role, member in members.items()})
        await move_in(team)
        await buy(team)
        await sell(team)
        await reconcile(team)
        await close(team)
        await check_reports(team)
        assert balanced_in_beancount(await exported_journal(team)) == TRIAL_BALANCE
    assert await business.breaches() == []


async def move_in(team):
    for name in ("Harbour Café", "Acme Catering", "Pinecone Inc", "Dale Pottery", "Nordlicht Software"):
        team.contacts[name] = (await team.do("sales", "createContact", name=name))["contact_id"]
    taxed = {"sales_tax_type": "standard", "purchase_tax_type": "standard"}
    await team.do("warehouse", "createItem", sku="MUG", name="Enamel mug", sales_price=9.5, **taxed)
    await team.do("warehouse", "receiveStock", sku="MUG", quantity=100, unit_cost=4, opening=True, date=MOVED_IN)
    await team.do("finance", "saveAccount", code="1010", name="Savings", type="asset", bank_currency="GBP")
    old = {"invoice_date": "2026-02-10", "due_date": "2026-03-10"}
    opened = await team.do(
        "finance",
        "setOpeningBalances",
        date=MOVED_IN,
        balances=[
            {"account": "1000", "debit": 10000},
            {"account": "0100", "debit": 5000},
            {"account": "2110", "credit": 800},
            {"account": "3000", "credit": 15200},
        ],
        unpaid=[
            {"type": "sales_invoice", "contact_name": "Harbour Café", "number": "1041", "amount_due": 1200} | old,
            {"type": "purchase_invoice", "contact_name": "Dale Pottery", "number": "P-77", "amount_due": 600} | old,
        ],
    )
    assert opened["unexplained"] == 0
    await team.do("finance", "recordPayment", invoice_id=opened["invoice_ids"][1], amount=600, date="2026-03-02")


async def buy(team):
    pottery = team.contacts["Dale Pottery"]
    mugs = {"sku": "MUG", "quantity": 200}
    # 100 at 4.00 and 200 at 4.60 average 4.40.
    await team.do("warehouse", "receiveStock", **mugs, unit_cost=4.6, contact_id=pottery, date="2026-03-03")
    lines = [mugs | {"unit_price": 4.6}]
    bill = await team.post("bookkeeper", "purchase_invoice", "Dale Pottery", "2026-03-04", lines, reference="P-81")
    assert bill["total"] == 920 + 184
    await team.do("finance", "recordPayment", invoice_id=bill["invoice_id"], amount=1104, date=MONTH_END)
    lines = [{"description": "Web shop support", "unit_price": 500, "tax_type": "reverse_charge", "account": "6500"}]
    assert (await team.post("bookkeeper", "purchase_invoice", "Nordlicht Software", "2026-03-10", lines))[
        "total"
    ] == 500


async def sell(team):
    lines = [{"sku": "MUG", "quantity": 120}, {"description": "Logo design", "unit_price": 360, "tax_rate": 20}]
    quote = await team.do("sales", "saveQuote", contact_name="Acme Catering", quote_date="2026-03-02", lines=lines)
    accepted = {"quote_id": quote["quote_id"], "invoice_date": "2026-03-06"}
    first, again = [await team.do("sales", "convertQuote", **accepted) for _ in range(2)]
    assert again["invoice_id"] == first["invoice_id"]
    invoice = await team.do("finance", "approveInvoice", invoice_id=first["invoice_id"])
    assert (invoice["number"], invoice["total"]) == ("INV-0001", 1500 + 300)
    sale = {"invoice_id": invoice["invoice_id"]}
    reservation = await team.do("warehouse", "reserveStock", lines=lines[:1], contact_id=invoice["contact_id"])
    shipment = {"reservation_id": reservation["reservation_id"]}
    assert (await team.do("warehouse", "dispatchStock", **shipment, date="2026-03-06"))["cost"] == 528
    await team.do("warehouse", "returnStock", **shipment, lines=[{"sku": "MUG", "quantity": 10}], date="2026-03-12")
    note = await team.do("finance", "creditInvoice", **sale, lines=[{"line": 1, "quantity": 10}], date="2026-03-12")
    assert note["total"] == 95 + 19
    await team.do("finance", "recordPayment", **sale, amount=1000, date="2026-03-15")

    lines = [{"description": "Pattern licence", "unit_price": 1000, "tax_type": "export"}]
    abroad = await team.post(
        "sales", "sales_invoice", "Pinecone Inc", "2026-03-09", lines, currency="USD", exchange_rate=0.8
    )
    await team.do(
        "finance", "recordPayment", invoice_id=abroad["invoice_id"], amount=1000, exchange_rate=0.78, date="2026-03-20"
    )


async def reconcile(team):
    await team.do("finance", "transferMoney", from_account="1000", to_account="1010", amount=2000, date="2026-03-25")
    booked_as = {
        "HMRC VAT": {"account": "2110"},
        "RENT": {"account": "6100", "tax_type": "standard"},
        "PAYROLL": {"account": "6000", "tax_type": "out_of_scope"},
        "ACCOUNT FEE": {"account": "6600", "tax_type": "exempt"},
    }
    statement = [
        (3, -600, "DALE POTTERY P-77"),
        (5, 1200, "HARBOUR CAFE 1041"),
        (7, -800, "HMRC VAT"),
        (16, 1000, "ACME CATERING"),
        (20, 780, "PINECONE INC"),
        (24, -600, "RENT"),
        (25, -2000, "TO SAVINGS"),
        (27, -1500, "PAYROLL"),
        (31, -12, "ACCOUNT FEE"),
    ]
    lines = [{"date": f"2026-03-{day:02}", "amount": amount, "description": words} for day, amount, words in statement]
    await team.do("bookkeeper", "addStatementLines", lines=lines[:6])
    assert (await team.do("bookkeeper", "addStatementLines", lines=lines[3:], closing_balance=7468))["added"] == 3

    in_the_books, to_book = [], []
    for line in (await team.do("bookkeeper", "examineBankAccount"))["items"]:
        if part := booked_as.get(line["description"]):
            to_book.append({"line_id": line["line_id"], "parts": [part]})
        elif (best := line["suggestions"][0])["kind"] == "existing":
            in_the_books.append({"line_id": line["line_id"], "entry_ids": best["entry_ids"]})
        else:
            to_book.append({"line_id": line["line_id"], "invoices": best["invoices"]})
    assert (len(in_the_books), len(to_book)) == (4, 5)
    await team.do("bookkeeper", "reconcileLines", lines=in_the_books)
    await team.refused("bookkeeper", "not_permitted", "reconcileLines", lines=to_book)
    await team.do("finance", "reconcileLines", lines=to_book)
    position = (await team.do("viewer", "examineBankAccount"))["position"]
    assert (position["status"], position["not_on_statement"]) == ("reconciled", -1104)


async def close(team):
    await team.do("warehouse", "countStock", lines=[{"sku": "MUG", "quantity": 188}], date=MONTH_END)
    lines = [{"account": "6800", "debit": 100}, {"account": "0100", "credit": 100}]
    depreciation = {"memo": "Depreciation", "date": MONTH_END, "lines": lines}
    await team.do("finance", "postJournal", **depreciation)
    assert (await team.do("finance", "lockPeriod", date=MONTH_END))["warnings"] == []
    await team.refused("owner", "conflict", "postJournal", **depreciation)
    await team.refused("warehouse", "conflict", "receiveStock", sku="MUG", quantity=1, unit_cost=4, date=MONTH_END)
    await team.refused("owner", "not_permitted", "reopenPeriod")


async def check_reports(team):
    await team.refused("warehouse", "not_permitted", "getTrialBalance")
    trial = await team.do("viewer", "getTrialBalance", date=MONTH_END)
    assert {line["account"]: line["debit"] - line["credit"] for line in trial["lines"]} == TRIAL_BALANCE
    tax = await team.do("viewer", "getTaxReport", **MARCH)
    assert ([box["amount"] for box in tax["vat_boxes"]], tax["payable"], tax["locked"]) == (VAT_BOXES, -3, True)
    result = await team.do("viewer", "getProfitAndLoss", **MARCH)
    assert (result["gross_profit"]["amount"], result["profit"]["amount"]) == (2205 - 20 - D("492.80"), -LOSS)
    sheet = await team.do("viewer", "getBalanceSheet", date=MONTH_END)
    assert (sheet["liabilities"]["amount"], sheet["net_assets"]["amount"]) == (500, 15200 - LOSS)
    for day, side, owed in [
        (MONTH_END, "sales", {"Acme Catering": 686}),
        (MONTH_END, "purchase", {"Nordlicht Software": 500}),
        ("2026-03-11", "sales", {"Acme Catering": 1800, "Pinecone Inc": 800}),
        (MOVED_IN, "sales", {"Harbour Café": 1200}),
    ]:
        aged = await team.do("viewer", "getAgedBalances", date=day, side=side)
        assert {row["contact_name"]: row["total"] for row in aged["items"]} == owed


async def exported_journal(team):
    """In beancount's text form. The ledger's accounts all go under one root, since only their totals are compared."""
    text, cursor = ['plugin "beancount.plugins.auto_accounts"'], ""
    while cursor is not None:
        page = await team.do("viewer", "searchJournal", oldest_first=True, limit=10, cursor=cursor)
        cursor = page["next_cursor"]
        for entry in page["items"]:
            text.append(f"{entry['date']} * {json.dumps(entry['memo'])}")
            text += [f"  Equity:A{line['account']}  {D(line['amount']):.2f} GBP" for line in entry["lines"]]
    return "\n".join(text) + "\n"


def balanced_in_beancount(text):
    entries, errors, _ = loader.load_string(text)
    assert errors == []
    accounts = realization.realize([entry for entry in entries if isinstance(entry, data.Transaction)])["Equity"]
    totals = {name[1:]: account.balance.get_currency_units("GBP").number for name, account in accounts.items()}
    return {code: total for code, total in totals.items() if total}
