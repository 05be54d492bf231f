"""An owner's everyday questions, on books that are small enough to work out by hand."""

from datetime import timedelta

from tests.support.books import approved, customer, draft, line, untaxed
from tests.support.business import D
from tests.support.lists import where
from tests.support.queries import figures, totals
from tests.support.stock import receive


async def test_no_figure_counts_a_draft_counts_a_value_twice_or_ranks_debts_among_debtors(owner):
    await owner.call("saveCustomField", record_type="invoice", key="freight", label="Freight", type="money")
    buyer, seller = await customer(owner, "Buyer"), await customer(owner, "Seller")
    await approved(owner, untaxed(10), untaxed(20), contact_id=buyer, custom={"freight": 7})
    await approved(owner, untaxed(400), contact_id=seller, type="purchase_invoice")
    await draft(owner, untaxed(90), contact_id=seller, type="purchase_invoice")

    assert await totals(owner, "invoices", "custom.freight:sum", filters=[where("side", "eq", "sales")]) == {
        "custom.freight:sum": 7
    }
    for measure in ("custom.freight:sum", "invoice.total:sum", "item.sales_price:avg"):
        refusal = await owner.refused("invalid_input", "queryData", dataset="sales_lines", measures=[measure])
        assert "counted again" in refusal.message
    assert await totals(owner, "sales_lines", "custom.freight:max") == {"custom.freight:max": 7}

    bills = {"dataset": "invoices", "fields": ["amount_due"], "filters": [where("type", "eq", "purchase_invoice")]}
    for limit in (1, 100):
        found = await owner.call("queryData", limit=limit, **bills)
        assert (found["totals"], "drafts" in found["notes"][0]) == ({"count": 2, "amount_due": 400}, True)
    drafts = await owner.call("queryData", **bills | {"filters": [where("status", "eq", "draft")]})
    assert drafts["totals"] == {"count": 1, "amount_due": 90}

    owed = {"dataset": "invoices", "measures": ["amount_due"]}
    refusal = await owner.refused("invalid_input", "queryData", group_by=["contact"], limit=1, **owed)
    assert "side is one of: sales, purchase" in refusal.message
    for key in ("side", "type", "number", "invoice_id"):
        found = await owner.call("queryData", group_by=[key], **owed)
        assert ([row[1] for row in found["rows"]], "differ in Side" in found["notes"][-1]) == ([400, 30], True)


async def test_card_spending_is_pointed_to_and_a_refund_lessens_it(owner):
    for direction, amount in (("out", 60), ("in", 25), ("out", 1000)):
        lines = [{"account": "6300", "tax_type": "standard"}]
        made = await owner.call("recordBankTransaction", direction=direction, amount=amount, notes="Shell", lines=lines)
    await owner.call("reverseJournal", entry_id=made["entry_id"])
    for dataset in ("payments", "invoices", "purchase_lines", "bank_lines"):
        for way in ({}, {"measures": ["count"]}):
            found = await owner.call("queryData", dataset=dataset, query="Shell", **way)
            assert "bank_transactions" in found["notes"][-1]
    [*_, for_a_person] = (await owner.call("runReport", query={"dataset": "payments", "query": "shell"}))["notes"]
    assert for_a_person.endswith("until it is booked.")
    found = await owner.call("queryData", dataset="bank_transactions", query="shell")
    assert found["totals"] == {"count": 2, "money_in": 25, "money_out": 60}
    net = await owner.call("queryData", dataset="bank_transactions", query="shell", measures=["amount"])
    assert (net["rows"], len(net["notes"])) == ([[-35]], 1)


async def test_who_buys_what_sells_and_how_soon_it_is_paid(business, owner):
    def ago(days):
        return str(owner.workspace.today() - timedelta(days=days))

    await owner.call("saveTrackingCategory", name="Department", add=["Shop"])
    for sku in ("MUG", "OLD"):
        await owner.call("createItem", sku=sku, name=sku, sales_price=10, sales_tax_type="zero_rated")
        await receive(owner, 20, 4, sku=sku, date="2020-01-01")
    ann, bob, never = [await customer(owner, name) for name in ("Ann", "Bob", "Never")]
    mugs = {"sku": "MUG", "quantity": 5, "discount_percent": 10}
    old = await approved(owner, mugs, contact_id=ann, invoice_date=ago(200))
    await owner.call("creditInvoice", invoice_id=old["invoice_id"], lines=[{"line": 1, "quantity": 1}], date=ago(100))
    for amount, days in ((30, 190), (6, 170)):
        await owner.call("recordPayment", invoice_id=old["invoice_id"], amount=amount, date=ago(days))
    await approved(owner, {"sku": "MUG", "quantity": 1}, {"sku": "MUG", "quantity": 2}, contact_id=bob)
    free = line(12, tax_type="standard", discount_percent=100)
    abroad = {"currency": "EUR", "exchange_rate": D("0.8"), "prices_include_tax": True}
    await approved(owner, free, untaxed(1), contact_id=bob, invoice_date=ago(5), **abroad)
    await draft(owner, {"sku": "OLD", "quantity": 1}, contact_id=never)

    people = await owner.call("queryData", dataset="contacts", fields=["name", "first_sale", "last_sale"])
    assert people["rows"] == [["Ann", ago(200), ago(200)], ["Bob", ago(5), ago(0)], ["Never", None, None]]
    slow = {"fields": ["sku", "sold_90_days", "last_sale", "on_hand", "value"], "order_by": ["sold_90_days"]}
    found = await owner.call("queryData", dataset="items", **slow)
    assert found["rows"] == [["OLD", 0, None, 20, 80], ["MUG", 3, ago(0), 20, 80]]
    assert found["totals"]["value"] == (await owner.call("getStockValuation"))["total"]
    await (await business.member("warehouse")).refused("not_permitted", "queryData", dataset="items", **slow)
    assert await figures(owner, "invoices", "contact", "days_to_pay") == {"Ann": 30, "Bob": None}
    assert await figures(owner, "sales_lines", "customer", "discount") == {"Ann": 4, "Bob": 8}

    counts = {"dataset": "sales_lines", "measures": ["contacts", "documents", "count", "date:distinct"]}
    found = await owner.call("queryData", group_by=["sku"], order_by=["contacts DESC"], **counts)
    assert found["rows"] == [["MUG", 2, 3, 4, 3], [None, 1, 1, 2, 1]]
    assert list(found["totals"].values()) == [2, 4, 6, 4]
    found = await owner.call("queryData", group_by=["sku"], having=[where("contact:distinct", "gt", 1)], **counts)
    assert (len(found["rows"]), list(found["totals"].values())) == (1, [None, None, 4, None])

    guessed = {"group_by": ["year", "department"], "order_by": ["-year"], "limit_per": ["year"]}
    found = await owner.call("queryData", dataset="sales_lines", date_from=ago(0), **guessed)
    assert found["rows"] == [[ago(0)[:4], "Unassigned", 2]]
    for key, taught in (("country", "contact.FIELD"), ("contact.custom.tier", "archived")):
        refusal = await owner.refused("invalid_input", "queryData", dataset="sales_lines", group_by=[key])
        assert taught in refusal.message
