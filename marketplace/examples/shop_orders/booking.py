"""Bringing the books up to one order. Each step first looks at what is there, so it can stop anywhere and run again."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ..connector.store import Table
from ..connector.text import show_day
from ..link import Call
from .amounts import credit_for, lines_of, rates_of, rounded, stated_taxes, unit_of
from .choices import Choices, LeftOut
from .customers import contact_for
from .orders import Order, Problem, Refund, digest
from .records import Customer, Done, Queued
from .woocommerce import Shop

Json = dict[str, Any]
NUMBER_FIELD = "order_number"
_BY_HAND = "Book it by hand, and then skip the order."


@dataclass
class Booking:
    call: Call
    shop: Shop
    choices: Choices
    first_day: dt.date
    order: Order
    customers: Table[Customer]
    queue: Table[Queued]
    queued: Queued
    before: Done
    invoices_made: int = 0
    refunds_made: int = 0
    # False for an order from before the first day, which is booked after all if that day is moved back.
    is_settled: bool = True

    async def book(self, paid_at: dt.datetime) -> None:
        paid_on = self.choices.day_of(paid_at)
        invoice = await self._find_invoice(self.order.external_id)
        if invoice and invoice["status"] == "void":
            return
        if invoice and invoice["status"] != "draft":
            if self.before.skipped_terms != self.order.terms:
                await self._complete(invoice, paid_on)
        elif paid_on < self.first_day or self.before.skipped:
            invoice, self.is_settled = None, self.before.skipped
        else:
            try:
                invoice = await self._invoice(invoice, paid_on)
            except LeftOut:
                invoice, self.before.skipped_terms = None, self.order.terms
        if set(self.before.refunds) - {refund.id for refund in self.order.refunds}:
            raise Problem(
                "One of its refunds has been deleted in the shop. Correct the books, and then skip the order."
            )
        if self.order.refunds:
            await self._refund_all(invoice)

    @property
    def _total(self) -> Decimal:
        return rounded(self.order.total, unit_of(self.order.currency))

    async def _invoice(self, draft: Json | None, paid_on: dt.date) -> Json:
        """The draft comes first, so that its total is checked before anything is posted."""
        self._require_paid()
        order, day = self.order, self.choices.open_day(paid_on)
        arguments = await self._draft_arguments(paid_on, day)
        payment = self._payment(paid_on) if self._total else None
        self.choices.require_answers()
        arguments["contact_id"] = await contact_for(self.call, self.customers, order, self.shop.url.host)
        if draft is None or self.queued.drafted != digest(repr(arguments)):
            draft = await self.call.run("createInvoice", **arguments, external_id=order.external_id, if_exists="update")
            self.queued.drafted = digest(repr(arguments))
            self.queue.put(self.queued, order.id)
        self._require_same_total(draft)
        if draft["blockers"]:
            raise Problem(f"Its draft cannot be approved yet. {' '.join(draft['blockers'])}")
        await self._label(draft)
        # Charging after the approval leaves a rejected order free. With no room, the report's refusal says why.
        if (await self.call.run("getUsageAllowance"))["units_left"]["order"] < 1:
            await self._meter()
        named = {"invoice_id": draft["invoice_id"]}
        steps = [_step("approveInvoice", named)]
        steps += [_step("recordPayment", named | payment)] if payment else []
        # One plan, so that one approval covers both, and no invoice is ever left looking unpaid.
        await self.call.run("runPlan", steps=steps, ids_only=True)
        self.invoices_made += 1
        await self._meter()
        return draft

    async def _complete(self, invoice: Json, paid_on: dt.date) -> None:
        """For an invoice that an earlier run, or a person, has approved."""
        self._require_same_total(invoice)
        self._require_paid()
        await self._meter()
        await self._label(invoice)
        if not invoice["amount_due"] or self.before.skipped:
            return
        # A payment that someone has reversed is still found, and so it is not recorded again.
        if (await self.call.run("searchPayments", filters=_known_as(self.order.external_id)))["items"]:
            return
        if invoice["amount_due"] != invoice["total"]:
            raise Problem(f"Someone has settled a part of {invoice['number']}. Record the rest of its payment by hand.")
        with suppress(LeftOut):
            payment = self._payment(paid_on)
            self.choices.require_answers()
            await self.call.run("recordPayment", invoice_id=invoice["invoice_id"], **payment)

    async def _draft_arguments(self, paid_on: dt.date, day: dt.date) -> Json:
        order, lines = self.order, []
        for line in lines_of(order):
            rates = {rate_id: await self.shop.tax_rate(rate_id) for rate_id in rates_of(line.item)}
            quantity, price = line.quantity_and_price
            given = {"description": line.description, "quantity": quantity, "unit_price": price}
            if tax_type := self.choices.tax_type(order, line, rates):
                given |= {"tax_type": tax_type, "tax_amount": line.tax}
            lines.append(given)
        coupons = ", ".join(coupon.code for coupon in order.coupon_lines)
        return {
            "type": "sales_invoice",
            "date": day,
            "due_date": day,
            "currency": order.currency,
            "exchange_rate": self.choices.exchange_rate(order.currency, paid_on),
            "reference": f"Order {order.number}"[:300],
            "notes": f"Prices are after coupons: {coupons}"[:1000] if coupons else "",
            "prices_include_tax": True,
            "lines": lines,
        }

    def _payment(self, paid_on: dt.date) -> Json:
        reference = ", ".join(filter(None, (f"Order {self.order.number}", self.order.transaction_id)))
        return self._money(self._total, paid_on, reference) | {"external_id": self.order.external_id}

    def _money(self, amount: Decimal, moved_on: dt.date, reference: str) -> Json:
        return {
            "amount": amount,
            "date": self.choices.open_day(moved_on),
            "account": self.choices.account(self.order),
            "exchange_rate": self.choices.exchange_rate(self.order.currency, moved_on),
            "reference": reference[:300],
        }

    async def _meter(self) -> None:
        """Tradehall charges a key once, also after a reinstall."""
        await self.call.run("reportUsage", meter="order", quantity=1, idempotency_key=self.order.external_id)

    async def _label(self, document: Json) -> None:
        if f"shop-orders.{NUMBER_FIELD}" not in (document.get("custom") or {}):
            values = {NUMBER_FIELD: self.order.number}
            await self.call.run("setAppFields", record_id=document["invoice_id"], values=values)

    async def _refund_all(self, invoice: Json | None) -> None:
        refunds = [refund for refund in await self.shop.refunds(self.order) if refund.amount]
        for place, refund in enumerate(refunds):
            day = self.choices.day_of(refund.date_created_gmt)
            if refund.id in self.before.skipped_refunds or day < self.first_day:
                continue
            self.queued.at_refund = refund.id
            try:
                if note := await self._find_invoice(self._refund_id(refund)):
                    await self._label(note)
                else:
                    await self._refund(invoice, refunds[:place], refund, day)
            except LeftOut:
                self.before.skipped_refunds.append(refund.id)
            except Problem as problem:
                raise type(problem)(
                    f"Its refund of {show_day(day)}, for {self._amount(refund)}, waits. {problem}"
                ) from None

    async def _refund(self, invoice: Json | None, earlier: list[Refund], refund: Refund, day: dt.date) -> None:
        open_day = self.choices.open_day(day)
        if invoice is None:
            self.choices.require_answers()
            raise Problem(f"The app did not book the order itself, so it has no invoice to credit. {_BY_HAND}")
        invoice = await self._read_invoice(invoice["invoice_id"])
        lines = self._credit_lines(invoice, earlier, refund)
        payment = self._money(self._amount(refund), day, f"Order {self.order.number}, refund {refund.id}")
        self.choices.require_answers()
        named = {"external_id": self._refund_id(refund)}
        note = {
            "invoice_id": invoice["invoice_id"],
            "date": max(open_day, dt.date.fromisoformat(invoice["invoice_date"])),
            "lines": lines,
            # Alone, a reason such as {{1.total}} would be read as a reference to another step.
            "reason": f"Refund: {refund.reason}" if refund.reason else None,
        }
        paying_back = _step("refundPayment", payment | named | {"credit_id": "{{1.invoice_id}}"})
        plan = await self.call.run("runPlan", steps=[_step("creditInvoice", note | named), paying_back])
        self.refunds_made += 1
        await self._label(plan["steps"][0]["result"])

    def _credit_lines(self, invoice: Json, earlier: list[Refund], refund: Refund) -> list[Json]:
        lines, unit = lines_of(self.order), unit_of(self.order.currency)
        left = [line.gross for line in lines]
        if left != [line["gross"] for line in invoice["lines"]]:
            raise Problem(f"The order's lines are no longer those of {invoice['number']}. {_BY_HAND}")
        for each in earlier:
            left = [a - b for a, b in zip(left, credit_for(each, lines, left, unit).amounts, strict=True)]
        if sum(left) != invoice["left_to_credit"]:
            raise Problem(
                f"The credit notes of {invoice['number']} are not the shop's earlier refunds. "
                "Book the refund by hand unless someone has, and then skip the order."
            )
        credit = credit_for(refund, lines, left, unit)
        tax_types = {invoice["lines"][place]["tax_type"] for place in credit.shared_over}
        if len(tax_types) > 1 and self.choices.share_unnamed_refunds() is False:
            raise Problem(f"It names no items. {_BY_HAND}")
        # The last of a line takes whatever is left of its tax, so that none stays behind.
        taxes = {p: tax for p, tax in stated_taxes(refund, lines, credit, unit).items() if credit.amounts[p] != left[p]}
        return [
            {"line": place + 1, "amount": amount, "tax_amount": taxes.get(place)}
            for place, amount in enumerate(credit.amounts)
            if amount
        ]

    def _amount(self, refund: Refund) -> Decimal:
        return rounded(refund.amount, unit_of(self.order.currency))

    def _refund_id(self, refund: Refund) -> str:
        return f"{self.order.external_id}/refund/{refund.id}"

    def _require_paid(self) -> None:
        if self.order.in_doubt:
            raise Problem(
                f"It was paid, but the shop now marks it “{self.order.status}” and has not refunded it. Correct that "
                "in the shop, or correct the books by hand and skip the order."
            )

    def _require_same_total(self, invoice: Json) -> None:
        if (invoice["total"], invoice["currency"]) != (self._total, self.order.currency):
            mend = "Delete the draft." if invoice["status"] == "draft" else f"The difference is not booked. {_BY_HAND}"
            raise Problem(
                f"The shop's total is {self._total} {self.order.currency}, but {invoice['number']} is for "
                f"{invoice['total']} {invoice['currency']}. {mend}"
            )

    async def _find_invoice(self, external_id: str) -> Json | None:
        found = (await self.call.run("searchInvoices", filters=_known_as(external_id), totals=False))["items"]
        return await self.call.run("getInvoice", invoice_id=found[0]["invoice_id"]) if found else None

    async def _read_invoice(self, invoice_id: str) -> Json:
        invoice = await self.call.run("getInvoice", invoice_id=invoice_id)
        while (read := len(invoice["lines"])) < invoice["line_count"]:
            invoice["lines"] += (await self.call.run("getInvoice", invoice_id=invoice_id, first_line=read + 1))["lines"]
        return invoice


def _known_as(external_id: str) -> list[Json]:
    return [{"field": "external_id", "op": "eq", "value": external_id}]


def _step(tool: str, arguments: Json) -> Json:
    return {"tool": tool, "arguments": arguments}
