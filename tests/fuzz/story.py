"""A business with records of every kind in every state. Their names are those of the tools' examples."""

from contextlib import suppress
from datetime import timedelta

from services.base.money import MAX_DIGITS, UNITS
from services.base.refusals import ApprovalRequired
from tests.fuzz.files import PICTURES, encoded, good_file
from tests.support.books import approved, customer, draft, line, untaxed
from tests.support.credits import grant
from tests.support.einvoices import BUYER, IBAN, SELLER


async def tell(business, dice, hook):
    await grant(business, 100_000)
    await business.sql("UPDATE subscriptions SET plan = 'business'")
    await business.owner.in_person.call("createWebhook", url=hook, events=["payment.recorded"])
    owner = business.owner.in_person
    await pass_fifteen_digits(owner)
    acme, potter = await tell_trade(owner, dice)
    await _team(business)
    await _chart(owner, dice, acme, potter)


async def tell_trade(owner, dice):
    """Gives the ids of its customer and its supplier."""
    acme, potter = await _firm(owner)
    await _stock(owner, acme, potter)
    await _invoices(owner, acme, potter)
    await _sales(owner, acme)
    await _bank(owner, dice)
    return acme, potter


async def tell_wholesale(business):
    """Follows `tell_trade`, for the tests that must reach most tools with good arguments."""
    owner, contacts = business.owner.in_person, dict(map(tuple, await business.sql("SELECT name, id FROM contacts")))
    acme, potter = str(contacts["Acme"]), str(contacts["Potter"])
    await _orders(owner, acme)
    await _costs_and_prices(owner, acme, potter)
    parts = [{"account": "6100", "tax_type": "full"}]
    await owner.call("saveBankRule", name="Rent", words="landlord", direction="out", parts=parts)
    await owner.call("saveView", record_type="contact", page="/contacts", name="Everyone")
    await owner.call("saveReport", name="Every item", query={"dataset": "items"})


async def pass_fifteen_digits(owner):
    """Each amount is as large as one may be, so that every kind of total is larger."""
    do, vast = owner.call, await customer(owner, "Vast")
    most = min(int(UNITS[owner.workspace.currency].scaleb(MAX_DIGITS)), 10**13) - 1
    for sku in ("GOLD", "GEMS"):
        await approved(owner, untaxed(most), contact_id=vast)
        paid = await approved(owner, untaxed(most), contact_id=vast)
        await do("recordPayment", invoice_id=paid["invoice_id"], amount=most, confirm=True)
        await do("createDeal", title="Everything", contact_id=vast, value=most)
        await do("createItem", sku=sku, name=sku)
        await do("receiveStock", sku=sku, quantity=1, unit_cost=most)
    return vast


async def _firm(owner):
    do = owner.call
    await do("updateCompany", **SELLER, tax_registered=True)
    await do("setLogo", image_base64=encoded(PICTURES[0]))
    await do("updateEinvoiceSettings", iban=IBAN, electronic_address="9930:DE136695976", contact_name="Accounts")
    await do("saveAccount", code="1010", name="Savings", type="asset", bank_currency=owner.workspace.currency)
    await do("saveAccount", code="1020", name="Dollars", type="asset", bank_currency="USD")
    await do("saveTaxType", tax_type="full", name="Full", rate=20)
    acme = await customer(owner, **BUYER | {"name": "Acme"})
    await do("updateEinvoiceBuyer", contact_id=acme, electronic_address="9957:FR40303265045", buyer_reference="CC-9")
    for name in ("Birch", "Cedar", "Dunmore"):
        await customer(owner, name, email=f"accounts@{name.lower()}.example")
    await do("archiveContact", contact_id=await customer(owner, "Gone", email=""))
    return acme, await customer(owner, "Potter", email="orders@potter.example")


async def _stock(owner, acme, potter):
    do = owner.call
    await do("saveLocation", name="Shop")
    await do("createItem", sku="HOUR", name="An hour", stocked=False, sales_price=50)
    for sku in ("MUG-01", "TEA-02", "PIN-03"):
        await do("createItem", sku=sku, name=sku, sales_price=9, purchase_price=4, reorder_level=5)
        await do("receiveStock", sku=sku, quantity=1000, unit_cost=4, date="2024-01-01")
    mugs = [{"sku": "MUG-01", "quantity": 30}]
    for sent in (0, 10, 30):
        reservation = await do("reserveStock", lines=mugs, contact_id=acme)
        order = await do("createPurchaseOrder", contact_id=potter, lines=[mugs[0] | {"tax_type": "full"}])
        if sent:
            part = [{"sku": "MUG-01", "quantity": sent}]
            await do("dispatchStock", reservation_id=reservation["reservation_id"], lines=part)
            await do("receiveStock", order_id=order["order_id"], lines=part)
    await do("billPurchaseOrder", order_id=order["order_id"], reference="P-1")
    await do("transferStock", lines=mugs, to_location="Shop")


async def _invoices(owner, acme, potter):
    do, earlier = owner.call, owner.workspace.today() - timedelta(days=90)
    lines = [line(100, tax_type="full", quantity=3), {"sku": "MUG-01", "quantity": 2, "tax_type": "full"}]
    for side, contact in (("sales", acme), ("purchase", potter)):
        details = {"type": f"{side}_invoice", "contact_id": contact, "invoice_date": earlier}
        for _ in range(2):
            await draft(owner, *lines, **details)
        _, part, paid, void, lost = [await approved(owner, *lines, **details, reference=f"R{n}") for n in range(5)]
        await do("recordPayment", invoice_id=part["invoice_id"], amount=50)
        await do("creditInvoice", invoice_id=part["invoice_id"], lines=[{"line": 1, "quantity": 1}])
        await do("recordPayment", invoice_id=paid["invoice_id"], amount=1000, confirm=True)
        await do("voidInvoice", invoice_id=void["invoice_id"])
        await approved(owner, lines[0], **details | {"type": f"{side}_credit_note"})
        foreign = await approved(owner, lines[0], **details, currency="USD", exchange_rate=0.8)
        await do("recordPayment", invoice_id=foreign["invoice_id"], amount=60, exchange_rate=0.75, account="1020")
        if side == "sales":
            await do("writeOffInvoice", invoice_id=lost["invoice_id"], amount=10)
            await do("shareInvoice", invoice_id=part["invoice_id"])
            await do("attachFile", record_id=part["invoice_id"], filename="note.txt", content_base64=encoded(b"Paid"))
    await do("saveRecurringInvoice", contact_id=acme, frequency="monthly", start_date="2190-01-31", lines=lines)


async def _sales(owner, acme):
    do = owner.call
    for closed in ({}, {}, {"stage": "won"}, {"stage": "lost", "loss_reason": "Price"}):
        deal = (await do("createDeal", title="Office coffee", contact_id=acme, value=4800))["deal_id"]
        await do("createFollowUp", title="Call", deal_id=deal)
        await do("addNote", deal_id=deal, text="They open in May.")
        await do("saveQuote", deal_id=deal, lines=[line(400, tax_type="full")])
        if closed:
            await do("moveDeal", deal_id=deal, **closed)


async def _orders(owner, acme):
    """Two drafts, and orders that are waiting, partly delivered, and owed a credit."""
    do, lines = owner.call, [{"sku": "MUG-01", "quantity": 30, "tax_type": "full"}]
    for confirm, sent in ((False, 0), (False, 0), (True, 0), (True, 10), (True, 10), (True, 20)):
        order = {"order_id": (await do("createSalesOrder", contact_id=acme, lines=lines, confirm=confirm))["order_id"]}
        if sent:
            delivery = await do("deliverSalesOrder", lines=[{"sku": "MUG-01", "quantity": sent}], **order)
    await do("approveInvoice", invoice_id=(await do("invoiceSalesOrder", **order))["invoice_id"], confirm=True)
    back = {"lines": [{"sku": "MUG-01", "quantity": 2}], "deliver_again": False, "credit": False}
    await do("returnDelivery", delivery_id=delivery["delivery_id"], **back)


async def _costs_and_prices(owner, acme, potter):
    do = owner.call
    receipt = await do("receiveStock", sku="TEA-02", quantity=50, unit_cost=4)
    for amount in (20, 30):
        await do("addLandedCost", movement_id=receipt["movement_id"], amount=amount, contact_id=potter)
    await do("savePriceList", name="Trade", prices=[{"sku": "MUG-01", "price": 8}])
    await do("saveContactPerson", contact_id=acme, name="Ann Lee", email="ann@acme.example")
    await do("saveContactAddress", contact_id=acme, label="Dock Road unit", street="4 Dock Road", city="Hull")


async def _bank(owner, dice):
    do, today = owner.call, owner.workspace.today()
    lines = [{"date": today, "amount": amount, "description": "ACME"} for amount in (50, -50, 1000, -12, -13, -14, 7)]
    await do("addStatementLines", lines=lines)
    fee = (await do("examineBankAccount"))["items"][0]["line_id"]
    await do("reconcileLines", lines=[{"line_id": fee, "parts": [{"account": "6600", "tax_type": "full"}]}])
    await do("postJournal", memo="Wear", lines=[{"account": "6800", "debit": 25}, {"account": "0100", "credit": 25}])
    for kind in ("contacts", "bank_statement", "items", "accounts", "unpaid_invoices"):
        await do("uploadImport", kind=kind, filename="old.csv", content_base64=encoded(good_file(dice, kind=kind)))


async def _team(business):
    do = business.owner.in_person.call
    members = [await business.member(role) for role in ("finance", "sales", "viewer", "admin")]
    await do("createRole", name="spare", permissions=["contacts.read"])
    await do("inviteMember", email="new@acme.example", role="viewer")
    await do("setAgentLimit", member=members[0].email, effect="paid_out", period="day", amount=1000)
    await do("setBudget", member=members[0].email, period="month", credits=500)
    await do("createSpendKey", name="Spare", period="day", credits=5)
    await do("scheduleTask", request="Chase.", repeat="monday")
    await do("askAgent", request="Hello.", wait_seconds=0)
    for account in ("1", "2"):
        with suppress(ApprovalRequired):
            await business.owner.call("updateCompany", bank_details=account)


async def _chart(owner, dice, acme, potter):
    """Records of each kind on added accounts and tax types, which are then renumbered, changed or archived."""
    do = owner.call
    await do("saveAccount", code="X-gone", name="Rent", type=dice.choice(["income", "expense", "liability"]))
    await do("saveAccount", code="4200", name="Workshops", type="income")
    await do("saveAccount", code="Y.till", name="Till", type="asset", bank_currency=owner.workspace.currency)
    await do("saveTaxType", tax_type="x_gone", name="Full", rate=17.5, category=dice.choice(["domestic", "intra_eu"]))
    await do("saveTaxType", tax_type="y_changed", name="Events", rate=12.5)
    gone, changed = {"account": "X-gone", "tax_type": "x_gone"}, {"account": "4200", "tax_type": "y_changed"}
    lines = [line(80, **gone), line(40, **changed)]
    await do("createItem", sku="TALK", name="A talk", sales_price=5, sales_account="X-gone", sales_tax_type="x_gone")
    await draft(owner, *lines, contact_id=acme)
    await approved(owner, *lines, contact_id=acme)
    await do("saveQuote", contact_id=acme, lines=lines)
    await do("createPurchaseOrder", contact_id=potter, lines=lines)
    await do("saveRecurringInvoice", contact_id=acme, start_date="2190-01-31", lines=lines)
    await do("recordBankTransaction", direction="in", amount=9, account="Y.till", parts=[gone])
    await do("transferMoney", from_account="Y.till", to_account="1000", amount=9)
    for code in ("X-gone", "Y.till"):
        await do("saveAccount", code=code, archived=True)
    await do("saveTaxType", tax_type="x_gone", archived=True)
    await do("saveTaxType", tax_type="y_changed", rate=15)
    # One that the product posts to gets a new number and name, and the other takes its old number.
    accounts = (await do("listAccounts"))["items"]
    moved = dice.choice([account["code"] for account in accounts if account["use"] not in (None, "bank")])
    await do("saveAccount", code=moved, new_code="Z9", name="=Überträge <b>")
    await do("saveAccount", code="4200", new_code=moved)
