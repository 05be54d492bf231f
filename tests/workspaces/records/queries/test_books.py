"""Measures agree with the reports, and a sale's cost with what its goods cost."""

import random

from tests.support.books import approved, customer, draft, line, untaxed
from tests.support.business import D
from tests.support.lists import where
from tests.support.queries import figures, totals
from tests.support.stock import receive

YEAR = {"date_from": "2020-01-01", "date_to": "2020-12-31"}


def not_zero(amounts):
    return {key: amount for key, amount in amounts.items() if amount}


def accounts(*sections):
    return not_zero({each["account"]: each["amount"] for section in sections for each in section["lines"]})


async def test_sales_purchases_and_the_journal_add_up_to_the_reports(owner):
    rng, contact_id = random.Random(1), await customer(owner)
    await owner.call("saveTrackingCategory", name="Department", add=["Shop", "Web"])
    for turn in range(18):
        side = "purchase" if turn % 3 == 0 else "sales"
        lines = [
            line(
                D(rng.randrange(100, 50_000)) / 100,
                tax_type=rng.choice(["standard", "reduced", "zero_rated"]),
                quantity=rng.randint(1, 5),
                account=rng.choice([None, "4100" if side == "sales" else "6000"]),
                tracking=rng.choice([None, {"Department": "Shop"}, {"Department": "Web"}]),
            )
            for _ in range(3)
        ]
        day = f"2020-{rng.randint(1, 4):02}-{rng.randint(1, 28):02}"
        details = {"contact_id": contact_id, "invoice_date": day, "prices_include_tax": rng.random() < 0.3}
        details |= {"type": f"{side}_{'credit_note' if turn % 5 == 4 else 'invoice'}"}
        details |= {"currency": "EUR", "exchange_rate": D(rng.randrange(80_000, 90_000)) / 100_000} if turn % 2 else {}
        made = await (draft if turn % 8 == 7 else approved)(owner, *lines, **details)
        if turn in (5, 6):
            await owner.call("voidInvoice", invoice_id=made["invoice_id"], date=day)
        elif turn in (1, 2, 3):
            credited = [{"line": 1, "quantity": 1}, {"line": 2, "amount": 0.5}]
            await owner.call("creditInvoice", invoice_id=made["invoice_id"], lines=credited, date="2020-05-01")

    report = await owner.call("getProfitAndLoss", split_by="Department", **YEAR)
    income, costs = report["income"]["amount"], (report["cost_of_sales"], report["expenses"])
    assert await figures(owner, "sales_lines", "account", "net") == accounts(report["income"])
    assert await figures(owner, "purchase_lines", "account", "net") == accounts(*costs)
    by_month = not_zero({each["month"][:7]: each["income"] for each in report["months"]})
    assert await figures(owner, "sales_lines", "date:month", "net") == by_month
    assert not_zero(await figures(owner, "journal_lines", "date:month", "income")) == by_month
    for dataset, measure, part in (("sales_lines", "net", "income"), ("journal_lines", "profit", "profit")):
        split = {each["option"]: each[part]["amount"] for each in report["split"]}
        assert await figures(owner, dataset, "tracking.department", measure) == split
    shop = await totals(owner, "sales_lines", "net", filters=[where("tracking.Department", "eq", "shop")])
    assert shop == {"net": report["split"][0]["income"]["amount"]}
    trial = await owner.call("getTrialBalance", date="2020-12-31")
    balances = not_zero({each["account"]: each["debit"] - each["credit"] for each in trial["lines"]})
    assert not_zero(await figures(owner, "journal_lines", "account", "amount", **YEAR)) == balances

    sides = await figures(owner, "invoices", "side", "net_total", "amount_due")
    for side, net in (("sales", income), ("purchase", sum(each["amount"] for each in costs))):
        assert sides[side] == [net, (await owner.call("getAgedBalances", side=side))["totals"]["total"]]
    assert (await figures(owner, "invoices", "status", "count"))["draft"] == 2

    # What has no one meaning is refused, even where the limit would hide the group, and has no total.
    mixed = await owner.refused("invalid_input", "queryData", dataset="invoices", measures=["total"])
    assert "differ in Side" in mixed.message
    own = {"dataset": "invoices", "measures": ["total:sum"], "limit": 1}
    assert "Currency" in (await owner.refused("invalid_input", "queryData", group_by=["type"], **own)).message
    assert (await owner.call("queryData", group_by=["type", "currency"], **own))["totals"] == {"total:sum": None}


async def test_a_line_costs_what_its_goods_did_and_says_what_is_estimated(business, owner):
    contact_id = await customer(owner)
    await owner.call("createItem", sku="MUG", name="Mug", sales_price=10, purchase_price=99, tags=["china"])
    await owner.call("createItem", sku="FIT", name="Fitting", sales_price=50, purchase_price=20, stocked=False)
    await receive(owner, 10, 4, date="2020-01-01")

    async def sell(day, *quantities, more=()):
        lines = [{"sku": "MUG", "quantity": each, "tax_type": "zero_rated"} for each in quantities]
        return (await approved(owner, *lines, *more, contact_id=contact_id, invoice_date=day))["invoice_id"]

    async def costs():
        """Of each line of mugs, oldest first: its cost, and how much of that is estimated."""
        asked = {"fields": ["cost", "estimated_cost"], "filters": [where("sku", "eq", "MUG")], "order_by": ["date"]}
        rows = (await owner.call("queryData", dataset="sales_lines", **asked))["rows"]
        booked = (await owner.call("getProfitAndLoss", **YEAR))["cost_of_sales"]["amount"]
        assert sum(cost - estimated for cost, estimated in rows) == booked
        return rows

    first = await sell("2020-02-01", 6, 2, more=[{"sku": "FIT", "tax_type": "zero_rated"}, untaxed(7)])
    await receive(owner, 10, 6, date="2020-02-05")
    assert await costs() == [[24, 24], [8, 8]]
    held = (await owner.call("reserveStock", invoice_id=first))["reservation_id"]
    await owner.call("dispatchStock", reservation_id=held, lines=[{"sku": "MUG", "quantity": 4}], date="2020-02-06")
    assert await costs() == [[27, 12], [9, 4]]
    # Two of the four that have not left are cancelled, which takes back their estimate.
    await owner.call("creditInvoice", invoice_id=first, lines=[{"line": 2}], date="2020-03-01")
    assert await costs() == [[27, 12], [9, 4], [-8, -8]]

    second = await sell("2020-04-01", 4)
    held = (await owner.call("reserveStock", invoice_id=second))["reservation_id"]
    await owner.call("dispatchStock", reservation_id=held, date="2020-04-01")
    await owner.call("creditInvoice", invoice_id=second, lines=[{"line": 1, "quantity": 1}], date="2020-05-01")
    assert (await costs())[3:] == [[20, 0], [0, 0]]
    lines = [{"sku": "MUG", "quantity": 1}]
    back = await owner.call("returnStock", reservation_id=held, lines=lines, date="2020-05-02")
    assert (await costs())[3:] == [[20, 0], [-5, 0]]
    # A receipt that is entered late changes the average at which the goods left.
    await receive(owner, 16, 9, date="2020-03-15")
    assert (await costs())[3:] == [[28, 0], [-7, 0]]
    await owner.call("reverseStockMovement", movement_id=back["movement_id"])
    await owner.call("creditInvoice", invoice_id=second, lines=[{"line": 1, "amount": 3}], date="2020-06-01")
    assert (await costs())[3:] == [[28, 0], [0, 0], [0, 0]]

    top = await owner.call(
        "queryData",
        dataset="sales_lines",
        measures=["quantity", "net", "cost", "margin"],
        group_by=["date:month", "sku"],
        order_by=["-margin"],
        limit=2,
        limit_per=["date:month"],
        date_to="2020-04-30",
    )
    assert top["rows"] == [
        ["2020-02", "MUG", 8, 80, 36, 44],
        ["2020-02", "FIT", 1, 50, 20, 30],
        ["2020-03", "MUG", -2, -20, -8, -12],
        ["2020-04", "MUG", 4, 40, 28, 12],
    ]
    caveats = {"estimated_cost": 28, "estimated_percent": D("36.8"), "uncosted_net": 7}
    assert (top["totals"], top["truncated"]) == ({"quantity": 12, "net": 157, "cost": 76, "margin": 81} | caveats, True)
    assert ["GBP 28.00" in top["notes"][0], "GBP 7.00" in top["notes"][1]] == [True, True]
    assert await figures(owner, "sales_lines", "item.tags", "quantity") == {"china": 9, None: 2}
    stock = await owner.call("getStock", sku="MUG")
    assert await figures(owner, "stock_moves", "sku", "quantity", "value") == {
        "MUG": [stock["on_hand"], stock["value"]]
    }

    await owner.call("saveCustomField", record_type="contact", key="tier", label="Tier", type="text")
    await owner.call("updateContact", contact_id=contact_id, custom={"tier": "Gold"})
    china = [where("item.tags", "contains", "China"), where("contact.city", "eq", "leeds")]
    assert await figures(owner, "sales_lines", "contact.custom.tier", "quantity", filters=china) == {"Gold": 9}

    # Goods leave for a draft, which is then given another quantity and date.
    mugs = [{"sku": "MUG", "quantity": 1, "tax_type": "zero_rated"}]
    early = (await draft(owner, *mugs, contact_id=contact_id, invoice_date="2020-07-01"))["invoice_id"]
    held = (await owner.call("reserveStock", invoice_id=early))["reservation_id"]
    await owner.call("dispatchStock", reservation_id=held, date="2020-07-01")
    await owner.call("updateInvoice", invoice_id=early, invoice_date="2020-08-01", lines=[mugs[0] | {"quantity": 3}])
    await owner.call("approveInvoice", invoice_id=early)
    august = await totals(owner, "sales_lines", "cost", date_from="2020-08-01")
    assert (august["cost"], august["estimated_cost"]) == (21, 14)

    assert await business.breaches() == []
    await business.sql("UPDATE dispatched_costs SET cost = cost + 1 WHERE invoice_id = $1", second)
    assert "the cost of the goods of INV-0002" in " ".join(await business.breaches())
