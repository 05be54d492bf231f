"""An event holds only an id, so the permission that it needs must be enough to read the record by that id."""

from dataclasses import replace

from services.base.jsonio import loads
from services.base.refusals import NotFound
from services.calls.pipeline import call_tool
from tests.marketplace.background_app import background_app
from tests.support.agent_controls import undo
from tests.support.examples import ids, records
from tests.support.examples.scene import open_scene


async def contacts_and_items(scene):
    do, contact, item = scene.do, await records.contact(scene), await records.item(scene)
    await do("updateContact", contact_id=contact, phone="0113 496 0000", bank_account="GB82WEST12345698765432")
    price_list = await records.price_list(scene)
    await do("savePriceList", price_list_id=price_list, name=scene.name())
    await do("updateContact", contact_id=contact, on_stop=True, credit_limit=500)
    await do("updateContact", contact_id=contact, on_stop=False)
    for archived in (True, False):
        await do("savePriceList", price_list_id=price_list, archived=archived)
        await do("archiveContact", contact_id=contact, archived=archived)
        await do("updateItem", item_id=item, archived=archived)
    await do("updateItem", item_id=item, name=scene.name())
    await do("mergeContacts", contact_id=contact, duplicate_id=await records.contact(scene), confirm=True)


async def invoices_and_payments(scene):
    do, draft, invoice = scene.do, await records.draft_invoice(scene), await records.invoice(scene)
    await do("updateInvoice", invoice_id=draft, reference="PO-1")
    await do("deleteInvoice", invoice_id=await records.draft_invoice(scene))
    await do("voidInvoice", invoice_id=await records.invoice(scene), reason="Raised twice", confirm=True)
    await do("sendInvoice", invoice_id=invoice)
    await do("sendReminder", invoice_id=invoice)
    payment = await do("recordPayment", invoice_id=invoice, amount=50)
    await do("reversePayment", payment_id=payment["payment_id"], confirm=True)
    await do("writeOffInvoice", invoice_id=invoice, reason="In liquidation", confirm=True)
    await do("writeOffInvoice", invoice_id=invoice, reverse=True, confirm=True)
    note = await do("creditInvoice", invoice_id=invoice, reason="Returned", confirm=True)
    if note["status"] == "draft":
        await do("approveInvoice", invoice_id=note["invoice_id"])
    await do("refundPayment", credit_id=await ids.credit_note(scene), amount=5, confirm=True)


async def sales(scene):
    do, deal, follow_up = scene.do, await records.deal(scene), await records.follow_up(scene)
    await do("updateDeal", deal_id=deal, value=5200)
    await undo(scene.owner, "updateDeal")
    stages = (await do("listSalesChoices"))["stages"]
    for change in ({"stage": stages[1]["name"]}, {"stage": "lost", "reason": "Price"}, {"stage": "won"}):
        await do("moveDeal", deal_id=deal, **change)
    await do("deleteDeal", deal_id=await records.deal(scene))
    await do("snoozeFollowUp", follow_up_id=follow_up, days=7)
    for reopen in (False, True):
        await do("completeFollowUp", follow_up_id=follow_up, reopen=reopen)
    await do("deleteFollowUp", follow_up_id=await records.follow_up(scene))
    await undo(scene.owner, "deleteFollowUp")
    await do("deleteFollowUp", follow_up_id=await records.follow_up(scene))
    quote = await records.quote(scene)
    await do("saveQuote", quote_id=quote, reference="Shop")
    await do("sendQuote", quote_id=quote)
    await do("convertQuote", quote_id=quote, percent=50)
    await do("saveQuote", quote_id=quote, status="closed")
    for status in ("accepted", "declined", "withdrawn"):
        await do("saveQuote", quote_id=await records.quote(scene), status=status)


async def stock(scene):
    do, reservation = scene.do, await records.reservation(scene)
    moved = await do("dispatchStock", reservation_id=reservation, lines=records.mugs(2))
    await do("reverseStockMovement", movement_id=moved["movement_id"])
    for tool in ("dispatchStock", "returnStock", "releaseStock"):
        await do(tool, reservation_id=reservation, lines=records.mugs(2))
    await ids.location(scene, "Shop")
    await do("transferStock", lines=records.mugs(6), to_location="Shop")
    await do("countStock", lines=records.mugs(900), confirm=True)
    supplier = await records.contact(scene)
    order = await do("createPurchaseOrder", contact_id=supplier, lines=records.mugs(10))
    order = {"order_id": order["order_id"]}
    await do("updatePurchaseOrder", reference="Spring", **order)
    await do("sendPurchaseOrder", **order)
    await do("receiveStock", lines=records.mugs(5), **order)
    await do("returnStock", lines=records.mugs(1), contact_id=supplier)
    await do("billPurchaseOrder", **order)
    for closed in (True, False):
        await do("updatePurchaseOrder", closed=closed, **order)


async def sales_orders(scene):
    do, order = scene.do, {"order_id": await records.sales_order(scene)}
    await do("sendSalesOrder", **order)
    mistaken = await do("deliverSalesOrder", lines=records.mugs(2), **order)
    await do("reverseDelivery", delivery_id=mistaken["delivery_id"])
    delivery = await do("deliverSalesOrder", lines=records.mugs(5), **order)
    await do("returnDelivery", delivery_id=delivery["delivery_id"], lines=records.mugs(1), deliver_again=False)
    await undo(scene.owner, "returnDelivery")
    await do("invoiceSalesOrder", **order)
    await do("updateSalesOrder", change_lines=[{"line": 1, "quantity": 2000}], confirm=True, **order)
    await do("receiveStock", sku="MUG-01", quantity=5, unit_cost=4)
    await do("countStock", lines=records.mugs(100), confirm=True)
    await do("closeSalesOrder", **order)
    quoted = await do("createSalesOrder", quote_id=await records.quote(scene), confirm=True)
    await do("closeSalesOrder", order_id=quoted["order_id"])


async def landed_costs(scene):
    do, cost, bill = scene.do, await records.landed_cost(scene), await records.invoice(scene, type="purchase_invoice")
    await do("updateLandedCost", landed_cost_id=cost, amount=8)
    await do("updateLandedCost", landed_cost_id=cost, invoice_id=bill)
    for restore in (False, True):
        await do("reverseLandedCost", landed_cost_id=cost, restore=restore)


async def test_the_record_of_every_event_can_be_read_with_the_events_permission_alone(runtime, server, sample):
    async with open_scene(runtime) as scene:
        for story in (contacts_and_items, invoices_and_payments, sales, stock, sales_orders, landed_costs):
            await story(scene)
        # Each effect of a call is an event, and is linked to its record in the trail.
        links = "SELECT DISTINCT event, record_id FROM audit_links WHERE event = ANY ($1)"
        happened = list(map(tuple, await scene.business.sql(links, list(runtime.events))))
        assert set(runtime.events) - {event for event, _ in happened} == set(), "Make these happen in a story above."
        app = await background_app(scene.business, sample, sorted(set(runtime.events.values())))
        caller, gone = await (await app.token()).caller(), set()
        for event, record_id in happened:
            kind = runtime.record_types.get(event.partition(".")[0])
            tool, argument = (kind.get_tool, kind.id_argument) if kind else ("getStock", "item_id")
            narrowed = replace(caller, grant=frozenset({runtime.events[event]}))
            try:
                record = loads((await call_tool(runtime, narrowed, tool, {argument: record_id})).body)
            except NotFound:
                gone.add(record_id)
            else:
                assert record[argument], event
        deleted, restored = (
            {key for event, key in happened if event.endswith(verb)} for verb in (".deleted", ".restored")
        )
        assert gone == deleted - restored
