"""What the callers do, over and over."""

import asyncio
from contextlib import suppress

from tests.chaos.client import GaveUp

_PAGES = ("/", "/contacts", "/invoices", "/items")
_READS = ("searchContacts", "searchInvoices", "getAccountingSummary", "getCreditBalance")


async def sell(client, _):
    mark, amount = client.new_mark(), client.random.randint(10, 900)
    contact = await client.write("createContact", mark, name=mark, email=f"{mark}@buyers.example")
    lines = [{"description": "Work", "unit_price": amount, "tax_rate": 20}]
    details = {"type": "sales_invoice", "contact_id": contact["contact_id"], "reference": mark, "lines": lines}
    invoice_id = (await client.write("createInvoice", mark, **details))["invoice_id"]
    await client.write("approveInvoice", mark, invoice_id=invoice_id)
    await client.write("sendInvoice", mark, invoice_id=invoice_id)
    # A part, and confirmed, so that nothing but the key stands in the way of a second payment.
    await client.write("recordPayment", mark, invoice_id=invoice_id, amount=1, reference=mark, confirm=True)


async def ship(client, _):
    mark = client.new_mark()
    await client.write("createItem", mark, sku=mark, name="Mug")
    await client.write("receiveStock", mark, sku=mark, quantity=10, unit_cost=4)
    reserved = await client.write("reserveStock", mark, lines=[{"sku": mark, "quantity": 4}])
    lines = [{"sku": mark, "quantity": 1}]
    await client.write("dispatchStock", mark, reservation_id=reserved["reservation_id"], lines=lines)


async def plan(client, _):
    mark = client.new_mark()
    lines = [{"description": "Work", "unit_price": 50, "tax_rate": 20}]
    invoice = {"type": "sales_invoice", "contact_id": "{{1.contact_id}}", "reference": mark, "lines": lines}
    steps = [
        {"tool": "createContact", "arguments": {"name": mark}},
        {"tool": "createInvoice", "arguments": invoice},
        {"tool": "approveInvoice", "arguments": {"invoice_id": "{{2.invoice_id}}"}},
    ]
    await client.write("runPlan", mark, steps=steps)


async def use_the_app(client, partner):
    mark = client.new_mark()
    await client.write(f"{partner.slug}_book", mark, reference=mark)


async def look(client, _):
    await client.call(client.random.choice(_READS))
    await client.page(client.random.choice(_PAGES))


async def fill_in(client, _):
    mark = client.new_mark()
    await client.submit("/contacts/new", "createContact", mark, name=mark)


async def trade(client, partner, stories, stopping):
    while not stopping.is_set():
        with suppress(GaveUp):
            await client.random.choice(stories)(client, partner)
        await asyncio.sleep(client.random.uniform(0.1, 0.9))


async def stay_connected(client, program, tokens, stopping):
    """An OAuth client, whose tokens must outlive every outage."""
    while not stopping.is_set():
        with suppress(GaveUp):
            form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
            tokens = await client.token(client_id=program.client_id, **form)
            await client.call("searchContacts", headers={"Authorization": f"Bearer {tokens['access_token']}"})
        await asyncio.sleep(1)
