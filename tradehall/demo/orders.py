"""Trade customers' orders for syrups and takeaway cups: finished, part delivered, waiting for goods, and a draft."""

from typing import Any

from tradehall.demo.stock import SUPPLIER
from tradehall.demo.story import Chapter, Story

# SKU, name, purchase price, sales price and how many were bought.
_GOODS = [
    ("TKA-8OZ", "Takeaway cups, 8 oz, sleeve of 50", "3.10", "5.90", 74),
    ("SYR-VAN", "Vanilla syrup, 1 litre", "4.60", "8.50", 48),
]


async def tell(story: Story) -> None:
    await _stock_up(story)
    finished = await _order(story, "Tarn Street Bakery", 18, "TSB-118", {"TKA-8OZ": 24, "SYR-VAN": 12})
    delivery = await _deliver_and_invoice(story, finished, 17)
    back = {"lines": [{"sku": "SYR-VAN", "quantity": 2}], "reason": "Ordered too many", "date": story.ago(14)}
    await story.do("owner", "returnDelivery", delivery_id=delivery, deliver_again=False, **back)
    # They ordered 80, and the 50 that were there have gone.
    await _deliver_and_invoice(story, await _order(story, "Acme Catering Ltd", 6, "PO 40771", {"TKA-8OZ": 80}), 5)
    unbilled = await _order(story, "Northgate Co-working", 3, "NC-2304", {"SYR-VAN": 6})
    await story.do("warehouse", "deliverSalesOrder", order_id=unbilled, date=story.ago(1), reference="Our van")
    instructions = "Deliver before ten, to the yard door."
    wanted = {"SYR-VAN": 18, "TKA-8OZ": 20}
    hotel = await _order(story, "The Drovers' Rest Hotel", 1, "Kitchen 52", wanted, delivery_instructions=instructions)
    deposit = await story.do("finance", "invoiceSalesOrder", order_id=hotel, deposit_percent=30, date=story.ago(1))
    await story.do("finance", "approveInvoice", invoice_id=deposit["invoice_id"])
    await _order(story, "Millrace Café", 0, None, {"SYR-VAN": 4}, confirm=False)


async def _stock_up(story: Story) -> None:
    taxed = {"sales_tax_type": "standard", "purchase_tax_type": "standard"}
    for sku, name, cost, price, _ in _GOODS:
        await story.do("warehouse", "createItem", sku=sku, name=name, purchase_price=cost, sales_price=price, **taxed)
    lines, day = [{"sku": goods[0], "quantity": goods[4]} for goods in _GOODS], story.ago(20)
    bought = await story.do("warehouse", "createPurchaseOrder", contact_name=SUPPLIER, lines=lines, date=day)
    await story.do("warehouse", "receiveStock", order_id=bought["order_id"], date=day)
    bill = await story.do("bookkeeper", "billPurchaseOrder", order_id=bought["order_id"], date=day, reference="L912")
    await story.do("finance", "approveInvoice", invoice_id=bill["invoice_id"])


async def _order(
    story: Story, customer: str, days: int, reference: str | None, units: dict[str, int], **more: Any
) -> Any:
    lines = [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]
    details = {"date": story.ago(days), "expected_date": story.ago(days - 7), "reference": reference, "confirm": True}
    made = await story.do(
        "sales", "createSalesOrder", contact_id=story.contacts[customer], lines=lines, **details | more
    )
    return made["order_id"]


async def _deliver_and_invoice(story: Story, order_id: str, days: int) -> Any:
    delivery = await story.do("warehouse", "deliverSalesOrder", order_id=order_id, date=story.ago(days))
    draft = await story.do("agent", "invoiceSalesOrder", order_id=order_id, date=story.ago(days))
    await story.do("finance", "approveInvoice", invoice_id=draft["invoice_id"])
    return delivery["delivery_id"]


CHAPTER = Chapter(35, tell)
