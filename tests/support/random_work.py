"""Seeded sequences of tools, as a careless agent might make them. Many of the calls are refused."""

import random
from decimal import Decimal

from services.base.refusals import Refusal

TYPES = ["sales_invoice"] * 3 + ["purchase_invoice"] * 2 + ["sales_credit_note", "purchase_credit_note"]
TAXES = ["standard", "standard", "reduced", "zero_rated", "reverse_charge"]
# What a business would say has changed, with nothing that is only history.
STATE = {
    "trial balance": "SELECT account_id, sum(amount) FROM journal_lines GROUP BY 1 HAVING sum(amount) <> 0",
    "tax": """SELECT side, tax_type, sum(net), sum(output_tax), sum(input_tax) FROM tax_lines GROUP BY 1, 2
              HAVING (sum(net), sum(output_tax), sum(input_tax)) <> (0, 0, 0)""",
    "open items": "SELECT id, remaining, base_remaining FROM open_items WHERE remaining <> 0",
    "invoices": "SELECT id, number, status, total, contact_id, reference FROM invoices WHERE status <> 'void'",
    "orders": """SELECT id, status, invoicing, total, reserved, back_ordered, delivered, returned FROM sales_orders
                 JOIN sales_order_lines ON order_id = id WHERE status <> 'cancelled'""",
    "contacts": "SELECT id, name, phone, street, people::text, addresses::text FROM contacts WHERE NOT archived",
    "prices": """SELECT price_list_id, item_id, min_quantity, price FROM list_prices
                 WHERE price_list_id IN (SELECT id FROM price_lists WHERE NOT archived)""",
    "suppliers": "SELECT item_id, contact_id, price, preferred FROM item_suppliers",
}


async def state_of(business):
    async with business.transaction() as db:
        state = {name: {tuple(row) for row in await db.fetch(query)} for name, query in STATE.items()}
    items = (await business.owner.in_person.call("searchItems"))["items"]
    stock = [await business.owner.in_person.call("getStock", item_id=item["item_id"]) for item in items]
    return state | {"stock": {(s["item_id"], s["on_hand"], s["reserved"], s["value"]) for s in stock}}


class RandomWork:
    def __init__(self, seed, without=()):
        """It calls no tool whose name has one of the words in `without`."""
        self.dice, self.without = random.Random(seed), without
        self.made = {
            "contact_id": [],
            "invoice_id": [],
            "payment_id": [],
            "item_id": [],
            "reservation_id": [],
            "order_id": [],
            "delivery_id": [],
            "approved": [],
            "receipts": [],
            "price_list_id": [],
            "landed_cost_id": [],
        }
        self.foreign = set()
        self.succeeded = set()

    async def begin(self, member):
        for tool, arguments in [
            ("createContact", {"name": "A"}),
            ("createContact", {"name": "B"}),
            ("createItem", {"sku": "X", "name": "X"}),
        ]:
            self.note(tool, await member.call(tool, **arguments))

    async def step(self, member, *, final=True):
        """The refusal, if there was one. `final` lets in the tools that cannot be undone."""
        tool, arguments = self.next_call(final=final)
        try:
            self.note(tool, await member.call(tool, **arguments))
        except Refusal as refusal:
            assert refusal.code != "internal_error", (tool, arguments)  # noqa: PT017
            return refusal
        return None

    def note(self, tool, result):
        self.succeeded.add(tool)
        if tool == "approveInvoice":
            self.made["approved"].append(result["invoice_id"])
        if tool == "receiveStock":
            self.made["receipts"].append(result["movement_id"])
        for key, ids in self.made.items():
            if result.get(key) and result[key] not in ids:
                ids.append(result[key])
                if result.get("currency") == "USD":
                    self.foreign.add(result[key])

    def next_call(self, *, final):
        dice, invoice, payment = self.dice, self._one("invoice_id"), self._one("payment_id")
        credit, item = dice.choice([payment, self._one("approved")]), self._one("item_id")
        posted = self._one("approved")
        that = {"invoice_id": posted}
        this, part = (
            {"invoice_id": invoice},
            {"line": 1} | dice.choice([{"quantity": 1}, {"amount": self._money(20)}, {}]),
        )
        bought = {"item_id": item, "contact_id": self._one("contact_id"), "quantity": 5, "unit_price": 2}
        calls = [
            *[("createInvoice", self._invoice())] * 4,
            *[("approveInvoice", this | {"confirm": True})] * 5,
            *[("recordPayment", that | self._paid(posted, 300))] * 3,
            *[("creditInvoice", that | {"lines": dice.choice([[part], [part], []])})] * 2,
            (
                "updateInvoice",
                this | {"change_lines": [{"line": 1, "quantity": dice.randint(1, 5)}], "reference": str(dice.random())},
            ),
            ("deleteInvoice", this),
            ("applyCredit", that),
            ("releaseCredit", that | {"credit_id": credit}),
            ("refundPayment", {"credit_id": credit} | self._paid(credit, 10)),
            ("updateContact", {"contact_id": self._one("contact_id"), "phone": dice.choice(["", "1", "2"])}),
            dice.choice(self._account_changes()),
            self._pricing(item),
            ("createContact", {"name": f"Firm {dice.random()}"}),
            ("receiveStock", {"item_id": item, "quantity": dice.randint(1, 9), "unit_cost": self._money(9)}),
            ("reserveStock", {"lines": [{"item_id": item, "quantity": dice.randint(1, 4)}]}),
            ("dispatchStock", {"reservation_id": self._one("reservation_id")}),
            ("reorderStock", {"lines": [bought], "confirm": True}),
            ("addLandedCost", {"movement_id": self._one("receipts")} | self._landed(posted)),
            dice.choice(
                [
                    ("updateLandedCost", {"landed_cost_id": self._one("landed_cost_id")} | self._landed(posted)),
                    ("reverseLandedCost", {"landed_cost_id": self._one("landed_cost_id")}),
                ]
            ),
            *self._order_calls(item),
        ]
        calls = [call for call in calls if not any(word in call[0] for word in self.without)]
        return dice.choice(
            calls + ([("voidInvoice", that), ("reversePayment", {"payment_id": payment})] if final else [])
        )

    def _account_changes(self):
        dice, contact = self.dice, {"contact_id": self._one("contact_id")}
        person, place = contact | {"name": dice.choice("AB")}, contact | {"label": dice.choice("AB")}
        where = {"street": dice.choice("XY"), "use": dice.choice(["billing", "delivery"]), "is_default": True}
        return [
            ("saveContactPerson", person | {"email": "a@b.example", "roles": [dice.choice(["accounts", "buyer"])]}),
            ("removeContactPerson", person),
            ("sendMessage", contact | {"subject": "News", "message": "Dear {name}", "to": ["a@b.example"]}),
            ("saveMailTemplate", {"type": "invoice", "message": dice.choice(["", "Dear {name}"])}),
            ("saveContactAddress", place | where),
            ("removeContactAddress", place),
        ]

    def _order_calls(self, item):
        dice, order = self.dice, {"order_id": self._one("order_id")}
        goods = {"item_id": item, "quantity": dice.randint(1, 6), "unit_price": self._money(30), "tax_rate": 20}
        some = dice.choice([{}, {"lines": [{"item_id": item, "quantity": dice.randint(1, 2)}]}])
        new = {"contact_id": self._one("contact_id"), "lines": [goods], "confirm": dice.random() < 0.8}
        back = {"delivery_id": self._one("delivery_id"), "deliver_again": dice.random() < 0.5}
        return [
            ("createSalesOrder", new),
            (dice.choice(["confirmSalesOrder", "closeSalesOrder", "creditSalesOrder"]), order),
            ("updateSalesOrder", order | {"change_lines": [{"line": 1, "quantity": dice.randint(1, 8)}]}),
            *[("deliverSalesOrder", order | some)] * 2,
            ("invoiceSalesOrder", order | {"invoice_by": dice.choice(["delivered", "ordered"])}),
            ("invoiceSalesOrder", order | {"deposit_percent": dice.choice([30, 50, 100])}),
            ("returnDelivery", back | some | dice.choice([{}, {}, {"credit": False}])),
        ]

    def _one(self, key):
        return self.dice.choice(self.made[key][-4:] or ["0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"])

    def _money(self, most):
        return Decimal(self.dice.randint(1, most * 100)) / 100

    def _pricing(self, item):
        dice, contact, listed = self.dice, {"contact_id": self._one("contact_id")}, self._one("price_list_id")
        price = {"item_id": item, "price": self._money(9)}
        prices = {"change_prices": [price | {"min_quantity": dice.choice([0, 3])}]}
        return dice.choice(
            [
                ("savePriceList", prices | {"name": f"List {dice.random()}"}),
                ("savePriceList", prices | {"price_list_id": listed}),
                ("updateContact", contact | {"price_list_id": listed}),
                ("saveItemSupplier", contact | price | {"preferred": dice.random() < 0.5}),
            ]
        )

    def _landed(self, invoice_id):
        return {"amount": self._money(9), "invoice_id": self.dice.choice([None, invoice_id]), "confirm": True}

    def _rate(self):
        return Decimal(self.dice.randint(6000, 9999)) / 10_000

    def _paid(self, record_id, most):
        return {
            "amount": self._money(most),
            "confirm": True,
            "exchange_rate": self._rate() if record_id in self.foreign else None,
        }

    def _invoice(self):
        dice = self.dice
        lines = [
            {
                "description": "Work",
                "unit_price": self._money(60),
                "quantity": dice.choice([1, 1, 3, 7, Decimal("0.5"), -1]),
                "discount_percent": dice.choice([0, 0, Decimal("7.5")]),
                "tax_type": dice.choice(TAXES),
            }
            for _ in range(dice.randint(1, 3))
        ]
        foreign = {"currency": "USD", "exchange_rate": self._rate()} if dice.random() < 0.4 else {}
        return {
            "type": dice.choice(TYPES),
            "contact_id": dice.choice(self.made["contact_id"][:2]),
            "lines": lines,
        } | foreign
