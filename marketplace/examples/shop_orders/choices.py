"""What the shop does not say: tax types, bank accounts, exchange rates and dates. Each is sure, or it is asked."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self
from zoneinfo import ZoneInfo

from ..connector.questions import Questions
from ..connector.text import show_day
from ..link import Call
from .amounts import Line, rates_of, unit_of
from .orders import Order, Problem, TaxRate


class NeedsAnswer(Problem):
    pass


class LeftOut(Exception):
    """Someone has said that this is not for the app to book."""


@dataclass(frozen=True)
class Choices:
    """A choice that has no answer yet is None. Make them all, and then call `require_answers`, so that a person
    gets an order's questions together."""

    questions: Questions
    company: dict[str, Any]
    tax_types: list[dict[str, Any]]
    banks: list[dict[str, Any]]
    lock_date: dt.date | None

    @classmethod
    async def load(cls, call: Call, questions: Questions) -> Self:
        chart = await call.run("listAccounts")
        return cls(
            questions,
            await call.run("getCompany"),
            (await call.run("listTaxTypes"))["items"],
            [account for account in chart["items"] if account["bank_currency"]],
            dt.date.fromisoformat(chart["lock_date"]) if chart["lock_date"] else None,
        )

    def require_answers(self) -> None:
        if self.questions.unanswered:
            raise NeedsAnswer(f"It needs an answer. {' '.join(self.questions.unanswered)}")

    def day_of(self, moment: dt.datetime) -> dt.date:
        return moment.astimezone(ZoneInfo(self.company["timezone"])).date()

    def open_day(self, day: dt.date) -> dt.date:
        if self.lock_date is None or day > self.lock_date:
            return day
        first = self.lock_date + dt.timedelta(days=1)
        prompt = f"The books are locked up to {show_day(self.lock_date)}. What about orders and refunds of that time?"
        choices = {f"Date them {show_day(first)}": True, "Leave them out: they are in the books already": False}
        if self.questions.choose(f"lock {self.lock_date}", prompt, choices) is False:
            raise LeftOut
        return first

    def exchange_rate(self, currency: str, day: dt.date) -> Decimal | None:
        if currency == (own := self.company["currency"]):
            return None
        prompt = f"How many {own} was one {currency} worth in {day:%B %Y}?"
        return self.questions.number(f"rate {currency} {day:%Y-%m}", prompt)

    def account(self, order: Order) -> str | None:
        """Even with one bank account it asks, since a card processor's money often deserves an account of its own."""
        usable = [bank for bank in self.banks if bank["bank_currency"] in (order.currency, self.company["currency"])]
        method = order.payment_method_title or order.payment_method
        paid = f"by “{method}”" if method else "with no payment method"
        prompt = f"Which account receives the money for {order.currency} orders paid {paid}?"
        choices: dict[str, str] = {f"{bank['name']} ({bank['code']})": bank["code"] for bank in usable}
        return self.questions.choose(f"account {order.currency} {order.payment_method}", prompt, choices)

    def share_unnamed_refunds(self) -> bool | None:
        prompt = "A refund names no items, and its order has several tax types. How should such refunds be booked?"
        choices = {"Share them over the order's lines": True, "Leave them for me to book": False}
        return self.questions.choose("unnamed refunds", prompt, choices)

    def tax_type(self, order: Order, line: Line, rates: Mapping[int, TaxRate | None]) -> str | None:
        """`rates` are the line's own, as the shop has them today."""
        if not self.company["tax_registered"]:
            if line.tax:
                raise Problem("The shop charged tax on it, but this workspace is not registered for tax.")
            return None
        ids = rates_of(line.item)
        percent, unit = _percent(order, ids, rates), unit_of(order.currency)
        due = (line.gross - line.tax) * percent / 100
        if not line.tax and (not percent or abs(due) >= unit):
            return self._untaxed_type(order, line)
        if not percent or abs(due - line.tax) > unit * (abs(line.item.quantity) + len(ids)):
            raise Problem(f"The tax on “{line.description}” is {line.tax}, which is not the shop's {percent:f}%.")
        fitting = self._types(lambda each: each["category"] == "domestic" and each["rate"] == percent)
        places = {f"{rate.country} {rate.state}".strip() if rate else "a deleted rate" for rate in rates.values()}
        # Another country's or state's tax may have the same rate as ours, and belongs in another return.
        if len(fitting) == 1 and places <= {"", self.company["country"]}:
            return next(iter(fitting.values()))
        labels = " + ".join(tax.label for tax in order.tax_lines if tax.rate_id in ids)
        named = f"“{labels}” of {percent:f}% for {', '.join(sorted(filter(None, places))) or 'every country'}"
        prompt = f"Which tax type is the shop's {named}? If none fits, add one in the settings and sync again."
        return self.questions.choose(f"tax {named}", prompt, fitting)

    def _untaxed_type(self, order: Order, line: Line) -> str | None:
        reasons = self._types(lambda each: each["category"] != "domestic" or not each["rate"])
        if not line.gross and reasons:
            # Nothing of a free line reaches a tax return, whatever its type.
            return "out_of_scope" if "out_of_scope" in reasons.values() else next(iter(reasons.values()))
        country = order.shipping.country or order.billing.country
        if country and country != self.company["country"]:
            what = f"sales to {country}"
        elif line.kind == "product":
            what = f"products of the tax class “{line.item.tax_class or 'standard'}”"
        else:
            what = "shipping" if line.kind == "shipping" else "fees"
        return self.questions.choose(f"no tax {what}", f"Which tax type is for {what} with no tax?", reasons)

    def _types(self, fits: Callable[[dict[str, Any]], bool]) -> dict[str, str]:
        found = [each for each in self.tax_types if fits(each)]
        names = [each["name"] for each in found]
        return {
            each["name"] + (f" ({each['tax_type']})" if names.count(each["name"]) > 1 else ""): each["tax_type"]
            for each in found
        }


def _percent(order: Order, ids: tuple[int, ...], rates: Mapping[int, TaxRate | None]) -> Decimal:
    """Several rates on one line, such as a state's and a county's, count as one."""
    percent = Decimal(0)
    for tax in sorted((tax for tax in order.tax_lines if tax.rate_id in ids), key=lambda tax: tax.compound):
        today = rates[tax.rate_id]
        rate = tax.rate_percent or (today.rate if today else Decimal(0))
        percent += rate * (1 + percent / 100) if tax.compound else rate
    return round(percent, 4).normalize()
