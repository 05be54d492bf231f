"""Brewing gear that the roastery buys in and sells on: ordered, received, billed, reserved, dispatched and counted."""

from datetime import timedelta
from typing import Any

from tradehall.demo.story import Chapter, Story
from tradehall.demo.trade import CUSTOMERS

SUPPLIER = "Lune Brewing Supplies"
# SKU, name, purchase price, sales price, reorder level and usual order.
_GEAR = [
    ("CUP-180", "Flat white cup and saucer", "3.40", "7.50", 40, 96),
    ("FLT-02", "Filter papers, box of 100", "2.15", "4.80", 60, 150),
    ("GRD-HAND", "Hand grinder", "31.00", "64.00", 6, 14),
    ("JUG-600", "Milk jug, 600 ml", "6.80", "15.00", 12, 30),
    ("TAB-CLN", "Machine cleaning tablets", "7.25", "16.50", 20, 40),
]
_SHOP = "Roastery shop"


async def tell(story: Story) -> None:
    await _set_up(story)
    for quarter in range(4):
        days = 335 - quarter * 85
        await _buy(story, days, dearer=quarter == 2)
        for place in range(3):
            await _sell(story, CUSTOMERS[(quarter * 3 + place) % len(CUSTOMERS)][0], days - 20 - place * 22)
    shelf = [{"sku": sku, "quantity": 3} for sku, *_ in _GEAR[:4]]
    await story.do("warehouse", "transferStock", lines=shelf, to_location=_SHOP, date=story.ago(12))
    broken = [{"sku": "CUP-180", "write_off": 4}]
    await story.do("warehouse", "countStock", lines=broken, date=story.ago(9), note="Dropped while unpacking")
    counted = [{"sku": line["sku"], "quantity": 2 if line["sku"] == "JUG-600" else 3} for line in shelf]
    await story.do("warehouse", "countStock", lines=counted, location=_SHOP, date=story.ago(3), note="Monthly count")

    # What waits today: an order to pack, which leaves an item low, and a delivery that is late.
    grinders = (await story.do("warehouse", "getStock", sku="GRD-HAND"))["locations"][0]["available"]
    lines = [{"sku": "GRD-HAND", "quantity": grinders - 1}, {"sku": "FLT-02", "quantity": 20}]
    await story.do("warehouse", "reserveStock", lines=lines, contact_name=CUSTOMERS[3][0], reference="NC-2291")
    order = await _order(story, 16, [{"sku": "GRD-HAND", "quantity": 14}, {"sku": "TAB-CLN", "quantity": 40}])
    await story.do("warehouse", "receiveStock", order_id=order, sku="TAB-CLN", quantity=40, date=story.ago(6))


async def _set_up(story: Story) -> None:
    address = {"street": "9 Caton Road", "city": "Lancaster", "postal_code": "LA1 3PE", "country": "GB"}
    made = await story.do("bookkeeper", "createContact", name=SUPPLIER, email="orders@lunebrewing.example", **address)
    story.contacts[SUPPLIER] = made["contact_id"]
    await story.do("warehouse", "saveLocation", name=_SHOP, address="2 Bobbin Mill Yard\nKendal LA9 6NZ")
    taxed = {"sales_tax_type": "standard", "purchase_tax_type": "standard"}
    for gear in _GEAR:
        names = ("sku", "name", "purchase_price", "sales_price", "reorder_level", "reorder_quantity")
        await story.do("warehouse", "createItem", **dict(zip(names, gear, strict=True)), **taxed)
    for sku, name, price in (
        ("SVC-ESP", "Espresso machine service", 240),
        ("TRN-DAY", "Barista training, per day", 380),
    ):
        await story.do("bookkeeper", "createItem", sku=sku, name=name, sales_price=price, stocked=False, **taxed)


async def _order(story: Story, days: int, lines: list[dict[str, Any]]) -> Any:
    dates = {"order_date": story.ago(days), "expected_date": story.ago(days - 10)}
    order = await story.do("warehouse", "createPurchaseOrder", contact_name=SUPPLIER, lines=lines, **dates)
    return order["order_id"]


async def _buy(story: Story, days: int, *, dearer: bool) -> None:
    lines: list[dict[str, Any]] = [{"sku": gear[0], "quantity": gear[5]} for gear in _GEAR]
    if dearer:
        lines[0]["unit_price"] = "3.85"
    order, day = await _order(story, days, lines), story.ago(days - 8)
    receipt = await story.do("warehouse", "receiveStock", order_id=order, date=day)
    if dearer:
        duty = {"movement_id": receipt["movement_id"], "amount": 48, "description": "Import duty"}
        await story.do("finance", "addLandedCost", **duty)
    bill = await story.do(
        "bookkeeper", "billPurchaseOrder", order_id=order, invoice_date=day, reference=f"L{900 - days}"
    )
    await _settle(story, bill, days - 8)


async def _sell(story: Story, customer: str, days: int) -> None:
    lines = [{"sku": gear[0], "quantity": int(gear[5] * story.dice.uniform(0.2, 0.32))} for gear in _GEAR]
    details = {"contact_id": story.contacts[customer], "invoice_date": story.ago(days), "lines": lines}
    invoice = await story.do("agent", "createInvoice", type="sales_invoice", **details)
    await _settle(story, invoice, days)
    reservation = await story.do("owner", "reserveStock", invoice_id=invoice["invoice_id"])
    await story.do("warehouse", "dispatchStock", reservation_id=reservation["reservation_id"], date=story.ago(days))


async def _settle(story: Story, draft: Any, days: int) -> None:
    invoice = await story.do("finance", "approveInvoice", invoice_id=draft["invoice_id"])
    if (day := story.ago(days) + timedelta(days=26)) <= story.today:
        paid = {"invoice_id": invoice["invoice_id"], "amount": invoice["total"], "date": day}
        who = "agent" if invoice["type"] == "sales_invoice" else "finance"
        await story.do(who, "recordPayment", reference=invoice["reference"] or invoice["number"], **paid)


CHAPTER = Chapter(30, tell)
