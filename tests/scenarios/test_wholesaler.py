"""A wholesaler's March and April, through the MCP client, with each step taken by the role that would take it.

Every expected figure is worked out in the comments from the steps. None is read back from the product.
Oil is zero-rated and sells at 12.00. Cups bear 20% and sell at 25.00. Cafes get 10% off, and oil at 9.00 from 60.
"""

from contextlib import AsyncExitStack

from tests.support.agent_controls import approve, held
from tests.support.business import D
from tests.support.imports import file_of
from tests.support.stock import units
from tests.support.team import Team

MARCH = {"date_from": "2026-03-01", "date_to": "2026-03-31"}
APRIL = {"date_from": "2026-04-01", "date_to": "2026-04-30"}
CONTACTS = """Account code,Name,Type,Currency,Price list,Credit limit,Accounts email,Buyer email,Delivery address
CAFE,Corner Cafe,Customer,,cafes,1500,ap@cafe.example,bo@cafe.example,4 Dock Road
HOTEL,Grand Hotel,Customer,,,,,,
MOLINO,Molino,Supplier,EUR,,,,,
DALE,Dale Paper,Supplier,,,,,,
SWIFT,Swift Freight,Supplier,,,,,,
"""
CAFE, HOTEL = {"contact_id": "CAFE"}, {"contact_id": "HOTEL"}
FIRST, SECOND, THIRD, FOURTH = ({"order_id": f"SO-000{n}"} for n in range(1, 5))


def goods(**quantities):
    return [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()]


class Wholesaler(Team):
    async def order(self, customer, day, confirm=True, **quantities):
        lines = goods(**quantities)
        return await self.do("sales", "createSalesOrder", **customer, date=day, lines=lines, confirm=confirm)

    async def deliver(self, order, day):
        return await self.do("warehouse", "deliverSalesOrder", **order, date=day)

    async def approve(self, draft):
        return await self.do("finance", "approveInvoice", invoice_id=draft["invoice_id"])

    async def invoice(self, order, day, **more):
        return await self.approve(await self.do("sales", "invoiceSalesOrder", **order, date=day, **more))

    async def pay(self, number, amount, day):
        await self.do("finance", "recordPayment", invoice_id=number, amount=amount, date=day)

    async def cafes_credit(self):
        credit = (await self.do("finance", "examineContact", **CAFE))["credit"]
        return credit["orders"], credit["invoices"]

    async def to_reorder(self):
        return {each["sku"]: each["quantity"] for each in (await self.do("warehouse", "suggestReorder"))["items"]}

    async def margins(self, month):
        """By item: net sales, cost and margin."""
        asked = {"dataset": "sales_lines", "group_by": ["sku"], "measures": ["net", "cost", "margin"]}
        return {row[0]: row[1:] for row in (await self.do("finance", "queryData", **asked, **month))["rows"]}

    async def books(self, month):
        day = month["date_to"]
        stock = await self.do("finance", "getStockValuation", date=day)
        aged = await self.do("finance", "getAgedBalances", date=day, side="sales")
        tax = await self.do("finance", "getTaxReport", **month)
        return {
            "stock": {each["sku"]: (each["quantity"], each["value"]) for each in stock["items"]},
            "debtors": {each["contact_name"]: each["total"] for each in aged["items"]},
            "vat": [box["amount"] for box in tax["vat_boxes"]][:5],
            "gross_profit": (await self.do("finance", "getProfitAndLoss", **month))["gross_profit"]["amount"],
        }


async def test_two_months_from_order_to_cash(server, business):
    async with AsyncExitStack() as stack:
        members = {role: await business.member(role) for role in ("finance", "sales", "warehouse")}
        team = Wholesaler({role: await stack.enter_async_context(each.mcp()) for role, each in members.items()})
        await move_in(team)
        await take_orders(team)
        receipt = await buy_oil(team)
        await fill_back_orders(team, receipt)
        await close_march(team, receipt)
        await stop_the_cafe(team, business, members["finance"])
        await serve_the_hotel(team)
        await close_april(team)
    assert await business.breaches() == []


async def move_in(team):
    for sku, price, cost, stock, level, tax in [
        ("OIL", 12, 5, 50, 20, "zero_rated"),
        ("CUP", 25, 10, 40, 5, "standard"),
    ]:
        details = {"sales_price": price, "reorder_level": level, "sales_tax_type": tax, "purchase_tax_type": tax}
        await team.do("finance", "createItem", sku=sku, name=sku.title(), **details)
        opening = {"quantity": stock, "unit_cost": cost, "opening": True, "date": "2026-02-28"}
        await team.do("warehouse", "receiveStock", sku=sku, **opening)
    offer = {"sku": "CUP", "price": 20, "date_from": "2026-04-01"}
    prices = [{"discount_percent": 10}, {"sku": "OIL", "price": 9, "min_quantity": 60}, offer]
    await team.refused("warehouse", "not_permitted", "savePriceList", name="Cafes", prices=prices)
    await team.do("finance", "savePriceList", name="Cafes", prices=prices)
    await team.refused("warehouse", "not_permitted", "searchPrices")
    await team.do("finance", "importContacts", **file_of(CONTACTS), confirm=True)
    await team.do("warehouse", "saveItemSupplier", sku="OIL", contact_id="MOLINO", price=7, pack_size=12)
    await team.do("warehouse", "saveItemSupplier", sku="CUP", contact_id="DALE", price=10, pack_size=10)
    to = (await team.do("sales", "examineContact", **CAFE))["emailed_to"]
    assert (to["invoice"], to["quote"]) == (["ap@cafe.example"], ["bo@cafe.example"])


async def take_orders(team):
    # 80 x 9.00 = 720, and 20 x 22.50 = 450 with 90 of VAT.
    order = await team.order(CAFE, "2026-03-02", OIL=80, CUP=20)
    assert [(each["unit_price"], each["price_source"], each["back_ordered"]) for each in order["lines"]] == [
        (9, "price_list", 30),
        (D("22.50"), "price_list", 0),
    ]
    assert await team.cafes_credit() == (1260, 0)
    # Ten more cups are 270 with VAT, and 1,530 is past the limit.
    more = {"lines": goods(CUP=10), "date": "2026-03-03", "confirm": True}
    await team.refused("sales", "not_permitted", "createSalesOrder", **CAFE, **more)
    # 20 x 12.00 = 240, and 10 x 25.00 = 250 with 50 of VAT.
    assert (await team.order(HOTEL, "2026-03-03", OIL=20, CUP=10))["total"] == 540

    assert (await team.deliver(FIRST, "2026-03-04"))["delivery_address"]["street"] == "4 Dock Road"
    assert await team.cafes_credit() == (1260, 0)
    # The 50 keep the price for 60 or more: 450 + 450 + 90. The other 30 are still on order, at 270.
    assert (await team.invoice(FIRST, "2026-03-05"))["total"] == 990
    assert await team.cafes_credit() == (270, 990)


async def buy_oil(team):
    # 30 + 20 wait, and it takes 21 more to pass the level. 71 make six packs of 12, at EUR 7.00 each.
    assert await team.to_reorder() == {"OIL": 72}
    [bought] = (await team.do("warehouse", "reorderStock"))["orders"]
    assert (bought["currency"], bought["net_total"], await team.to_reorder()) == ("EUR", 504, {})

    # Six come back: 54 is credited, and they are in stock again at 30. They go to the oldest order.
    back = {"lines": goods(OIL=6), "deliver_again": False, "date": "2026-03-10"}
    await team.do("warehouse", "returnDelivery", delivery_id="DN-0001", **back)
    await team.do("finance", "creditSalesOrder", **FIRST, date="2026-03-10")
    assert await team.cafes_credit() == (270, 990 - 54)
    waiting = (await team.do("warehouse", "searchBackOrders"))["items"]
    assert [(each["contact_name"], each["back_ordered"]) for each in waiting] == [
        ("Corner Cafe", 24),
        ("Grand Hotel", 20),
    ]

    # EUR 504 at 0.90 is 453.60. With the six, 78 are worth 483.60, or 6.20 each.
    order = {"order_id": bought["order_id"], "exchange_rate": 0.9}
    receipt = await team.do("warehouse", "receiveStock", **order, date="2026-03-12")
    assert receipt["cost"] == D("453.60")
    # They charge 7.25. The difference of 72 x 0.25 x 0.90 = 16.20 is a cost of March, and not of the goods.
    bill = await team.do("finance", "billPurchaseOrder", **order, date="2026-03-13", reference="M-1")
    which = {"invoice_id": bill["invoice_id"]}
    await team.do("finance", "updateInvoice", **which, change_lines=[{"line": 1, "unit_price": 7.25}])
    assert [each["differences"] for each in (await team.do("finance", "compareBill", **which))["lines"]] == [["price"]]
    await team.approve(bill)
    return {"movement_id": receipt["movement_id"]}


async def fill_back_orders(team, receipt):
    for order, total in [(FIRST, 30 * 9), (SECOND, 540)]:
        await team.deliver(order, "2026-03-16")
        assert (await team.invoice(order, "2026-03-17"))["total"] == total
        assert (await team.do("sales", "getSalesOrder", **order))["status"] == "completed"
    await team.pay("INV-0001", 936, "2026-03-20")
    assert await team.cafes_credit() == (0, 270)

    # Freight of 78 adds 1.00 to each of the 78, of which 50 have left.
    lines = [{"description": "Freight", "unit_price": 78, "tax_type": "standard"}]
    freight = {"type": "purchase_invoice", "contact_id": "SWIFT", "date": "2026-03-25", "lines": lines}
    bill = await team.approve(await team.do("finance", "createInvoice", **freight))
    cost = await team.do("finance", "addLandedCost", **receipt, invoice_id=bill["invoice_id"])
    assert (cost["to_cost_of_sales"], cost["to_stock"]) == (50, 28)


async def close_march(team, receipt):
    # Oil sold for 450 - 54 + 270 + 240 = 906, and cost 44 x 5.00 + 50 x 7.20 = 580. Cups sold for 450 + 250.
    assert await team.margins(MARCH) == {"OIL": [906, 580, 326], "CUP": [700, 300, 400]}
    march = {
        "stock": {"OIL": (28, 28 * D("7.20")), "CUP": (10, 100)},
        "debtors": {"Corner Cafe": 270, "Grand Hotel": 540},
        # 20% of the cups' 700, and of the freight's 78.
        "vat": [140, 0, 140, D("15.60"), D("124.40")],
        "gross_profit": 326 + 400 - D("16.20"),
    }
    assert await team.books(MARCH) == march
    await team.do("finance", "lockPeriod", date="2026-03-31")

    # Late duty of 39 adds 0.50 to each. The 25 for those that were sold is posted in April, and is in their margins.
    duty = await team.do("finance", "addLandedCost", **receipt, amount=39, description="Duty")
    assert "margins" in " ".join(duty["warnings"])
    assert (await team.books(MARCH), (await team.margins(MARCH))["OIL"]) == (march, [906, 605, 301])


async def stop_the_cafe(team, business, finance):
    # The order was dated in March by mistake. April's offer makes it 10 x 10.80 + 4 x 20.00, with 16 of VAT.
    assert (await team.order(CAFE, "2026-03-31", confirm=False, OIL=10, CUP=4))["total"] == 108 + 90 + 18
    assert (await team.do("sales", "updateSalesOrder", **THIRD, date="2026-04-06"))["total"] == 204
    await team.do("sales", "confirmSalesOrder", **THIRD)
    # Moving a confirmed order up the queue leaves the prices that were agreed.
    assert (await team.do("sales", "updateSalesOrder", **THIRD, date="2026-03-30"))["total"] == 204

    await team.do("sales", "updateContact", **CAFE, on_stop=True)
    await team.refused("warehouse", "not_permitted", "deliverSalesOrder", **THIRD)
    aside = {
        "reservation_id": (await team.do("warehouse", "reserveStock", **CAFE, lines=units(1, "OIL")))["reservation_id"]
    }
    await team.refused("warehouse", "not_permitted", "dispatchStock", **aside)
    await team.do("warehouse", "releaseStock", **aside)
    await team.pay("INV-0002", 270, "2026-04-09")
    await approve(business, await held(finance, "updateContact", **CAFE, on_stop=False))

    await team.deliver(THIRD, "2026-04-10")
    await team.order(CAFE, "2026-04-13", OIL=5)
    await team.deliver(FOURTH, "2026-04-13")
    # 204, and 5 x 10.80.
    assert await team.cafes_credit() == (258, 0)
    assert (await team.invoice(THIRD, "2026-04-14", other_sales_order_ids=["SO-0004"]))["total"] == 258
    assert await team.cafes_credit() == (0, 258)


async def serve_the_hotel(team):
    # Two cups come back, and 50 with 10 of VAT is credited. That leaves 10 - 4 + 2 = 8 in stock.
    back = {"lines": goods(CUP=2), "deliver_again": False, "date": "2026-04-15"}
    await team.do("warehouse", "returnDelivery", delivery_id="DN-0003", **back)
    await team.do("finance", "creditSalesOrder", **SECOND, date="2026-04-15")
    assert (await team.do("sales", "getSalesOrder", **SECOND))["status"] == "completed"
    await team.pay("INV-0003", 540 - 60, "2026-04-28")
    # 13 of the oil are left, which is 8 short of passing its level.
    assert await team.to_reorder() == {"OIL": 12}

    # Six cups are invoiced with no order, for 150 and 30 of VAT. Only two are really left, before and after they go.
    cups = {"type": "sales_invoice", "date": "2026-04-20", "lines": goods(CUP=6)}
    sale = await team.approve(await team.do("sales", "createInvoice", **HOTEL, **cups))
    assert await team.to_reorder() == {"OIL": 12, "CUP": 10}
    await team.do("warehouse", "dispatchInvoice", invoice_id=sale["invoice_id"], date="2026-04-21")
    assert await team.to_reorder() == {"OIL": 12, "CUP": 10}


async def close_april(team):
    # 15 of the oil sold at 10.80, and cost 7.70. Cups sold for 80 - 50 + 150, and 4 - 2 + 6 of them cost 10.00.
    assert await team.margins(APRIL) == {"OIL": [162, D("115.50"), D("46.50")], "CUP": [180, 80, 100]}
    assert await team.books(APRIL) == {
        "stock": {"OIL": (13, 13 * D("7.70")), "CUP": (2, 20)},
        "debtors": {"Corner Cafe": 258, "Grand Hotel": 180},
        "vat": [36, 0, 36, 0, 36],
        # Less the duty on the oil that was sold in March.
        "gross_profit": D("46.50") + 100 - 25,
    }
