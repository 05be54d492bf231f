"""Short ways to take, deliver and invoice sales orders."""

from tests.support.books import customer
from tests.support.stock import receive, units

COUNTS = ("ordered", "delivered", "returned", "invoiced", "back_ordered")


async def stock_mugs(member, quantity, unit_cost=4, sku="MUG", **more):
    await member.call("createItem", sku=sku, name="Mug", sales_price=10, sales_tax_type="standard")
    return await receive(member, quantity, unit_cost, sku, **more) if quantity else None


async def order(member, quantity, **more):
    """Confirmed, unless it says otherwise. Gives the arguments that name it."""
    details = {"lines": units(quantity), "confirm": True} | more
    details["contact_id"] = more.get("contact_id") or await customer(member, f"Buyer of {quantity}")
    return {"order_id": (await member.call("createSalesOrder", **details))["order_id"]}


async def deliver(member, named, quantity=None):
    made = await member.call("deliverSalesOrder", **named, lines=units(quantity) if quantity else None)
    return {"delivery_id": made["delivery_id"]}


async def invoice(member, named, **more):
    """Approved."""
    draft = await member.call("invoiceSalesOrder", **named, **more)
    return await member.call("approveInvoice", invoice_id=draft["invoice_id"])


async def counts(member, named, *names):
    """Its status, and then its first line's quantities."""
    found = await member.call("getSalesOrder", **named)
    return found["status"], *(found["lines"][0][name] for name in names or COUNTS)
