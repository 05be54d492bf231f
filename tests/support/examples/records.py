"""How to make one real record of each declared type. Each function is given a `Scene`, and returns the new id."""

from datetime import timedelta

from tests.support.books import approved, customer, draft, line


def long_ago(scene):
    """Before any day that an example names."""
    return scene.business.workspace.today() - timedelta(days=1200)


def lines(scene):
    return [line(1200, 20, description=scene.mark, quantity=3)]


def mugs(quantity):
    return [{"sku": "MUG-01", "quantity": quantity}]


async def contact(scene, name=None):
    return await customer(scene.owner, name or scene.name(), email=f"{scene.name()}@acme.example", street=scene.mark)


async def item(scene, sku=None):
    made = await scene.do("createItem", sku=sku or scene.name(), name=scene.name(), sales_price=9, purchase_price=4)
    return made["item_id"]


async def price_list(scene):
    prices = [{"item_id": await item(scene), "price": 8}]
    return (await scene.do("savePriceList", name=scene.name(), prices=prices))["price_list_id"]


async def stocked_item(scene, sku):
    item_id = await item(scene, sku)
    await scene.do("receiveStock", item_id=item_id, quantity=1000, unit_cost=4, date=long_ago(scene))
    return item_id


async def draft_invoice(scene):
    return (await draft(scene.owner, *lines(scene), contact_id=await contact(scene)))["invoice_id"]


async def draft_bill(scene):
    bill = await draft(scene.owner, *lines(scene), type="purchase_invoice", contact_id=await contact(scene))
    return bill["invoice_id"]


async def invoice(scene, **details):
    """Approved, unpaid and overdue."""
    details = {
        "contact_id": details.get("contact_id") or await contact(scene),
        "invoice_date": long_ago(scene),
    } | details
    return (await approved(scene.owner, *details.pop("lines", lines(scene)), **details))["invoice_id"]


async def recurring_invoice(scene):
    pattern = {"contact_id": await contact(scene), "start_date": "2190-01-31", "lines": lines(scene)}
    return (await scene.do("saveRecurringInvoice", **pattern))["recurring_id"]


async def payment(scene):
    made = await scene.do("recordPayment", invoice_id=await invoice(scene), amount=50, reference=scene.mark)
    return made["payment_id"]


async def journal(scene):
    sides = [{"account": "6800", "debit": 25}, {"account": "0100", "credit": 25}]
    return (await scene.do("postJournal", memo=scene.name(), date=long_ago(scene), lines=sides))["entry_id"]


async def bank_transaction(scene):
    parts = [{"account": "6600", "tax_type": "exempt"}]
    await scene.do("recordBankTransaction", direction="out", amount=9, memo=scene.name(), parts=parts)
    return await scene.newest("journal_entries")


async def deal(scene):
    return (await scene.do("createDeal", title=scene.name(), contact_id=await contact(scene), value=4800))["deal_id"]


async def quote(scene):
    return (await scene.do("saveQuote", contact_id=await contact(scene), lines=lines(scene)))["quote_id"]


async def follow_up(scene):
    return (await scene.do("createFollowUp", title=scene.name(), contact_id=await contact(scene)))["follow_up_id"]


async def note(scene):
    return (await scene.do("addNote", contact_id=await contact(scene), text=scene.name()))["note_id"]


async def purchase_order(scene):
    return (await scene.do("createPurchaseOrder", contact_id=await contact(scene), lines=lines(scene)))["order_id"]


async def sales_order(scene, *, confirm=True):
    await scene.once(stocked_item, "MUG-01")
    ordered = [mugs(12)[0] | {"tax_rate": 20}, *lines(scene)]
    details = {"contact_id": await contact(scene), "reference": scene.mark, "confirm": confirm}
    return (await scene.do("createSalesOrder", lines=ordered, **details))["order_id"]


async def delivery(scene):
    return (await scene.do("deliverSalesOrder", order_id=await sales_order(scene), notes=scene.mark))["delivery_id"]


async def bill_for_order(scene):
    return (await scene.do("billPurchaseOrder", order_id=await purchase_order(scene)))["invoice_id"]


async def reservation(scene):
    await scene.once(stocked_item, "MUG-01")
    made = await scene.do("reserveStock", lines=mugs(12), contact_id=await contact(scene), reference=scene.mark)
    return made["reservation_id"]


async def stock_movement(scene):
    made = await scene.do("receiveStock", item_id=await item(scene), quantity=5, unit_cost=1, note=scene.mark)
    return made["movement_id"]


async def landed_cost(scene):
    made = await scene.do("addLandedCost", movement_id=await stock_movement(scene), amount=7, description=scene.mark)
    return made["landed_cost_id"]


# By the name of the record type.
RECORDS = {
    make.__name__: make
    for make in (
        *(contact, item, price_list, invoice, recurring_invoice, payment, bank_transaction, journal),
        *(deal, quote, follow_up, note, purchase_order, reservation, stock_movement),
        *(sales_order, delivery),
        landed_cost,
    )
}
