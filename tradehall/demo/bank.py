"""A year of bank statements: wages, rent and tax besides the payments, reconciled but for the last two weeks."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from dateutil.relativedelta import relativedelta

from tradehall.demo.moving_in import BANK_AT_OPENING, SAVINGS
from tradehall.demo.story import Chapter, Story

# The day of the month, the statement's words, the amount, the account and the tax type.
_STANDING = [
    (1, "SO BOBBIN MILL ESTATES RENT {:%b}", "1380", "6100", "standard"),
    (5, "DD LOAN REPAYMENT 004417", "500", "2500", None),
    (12, "CARD LAKES FUEL KENDAL", "186.40", "6300", "standard"),
    (22, "ACCOUNT FEE {:%b}", "12.50", "6600", "exempt"),
    (26, "BACS PAYROLL {:%b}", "5240", "6000", "out_of_scope"),
]
_WAITING_DAYS = 14


@dataclass(frozen=True)
class _Line:
    date: date
    amount: Decimal
    description: str
    # What reconcileLines is told, or None to leave the line waiting.
    decision: dict[str, Any] | None


async def tell(story: Story) -> None:
    moved = await _enter(story, [line async for line in _payments(story)] + _standing(story) + await _news(story))
    # The tax returns can be worked out only once the rest is booked.
    moved += await _enter(story, await _tax(story))
    await story.do("bookkeeper", "addStatementLines", closing_balance=BANK_AT_OPENING + moved, closing_date=story.today)
    await story.do("finance", "transferMoney", from_account=SAVINGS, to_account="1000", amount=2000)
    for quarter in range(3, -1, -1):
        day = story.today.replace(day=1) - relativedelta(months=3 * quarter, days=1)
        charge = [{"account": "6800", "debit": 1150}, {"account": "0100", "credit": 1150}]
        await story.do("finance", "postJournal", memo="Depreciation of the roaster and van", date=day, lines=charge)


async def _enter(story: Story, lines: list[_Line]) -> Decimal:
    """Returns what the lines add to the balance."""
    lines = [line for line in lines if line.date <= story.today]
    given = [{"date": line.date, "amount": line.amount, "description": line.description.upper()} for line in lines]
    added = await story.do("bookkeeper", "addStatementLines", lines=given)
    decisions = [
        {"line_id": line_id, **line.decision}
        for line_id, line in zip(added["line_ids"], lines, strict=True)
        if line.decision and line.date < story.ago(_WAITING_DAYS)
    ]
    for start in range(0, len(decisions), 50):
        await story.do("finance", "reconcileLines", lines=decisions[start : start + 50])
    return sum((line.amount for line in lines), Decimal(0))


async def _payments(story: Story) -> AsyncIterator[_Line]:
    """A line for each payment that the other chapters recorded."""
    names = {payment["payment_id"]: payment async for payment in _all(story, "searchPayments")}
    async for entry in _all(story, "searchJournal", source="payment"):
        for line in entry["lines"]:
            if line["account"] == "1000" and not (entry["reverses_id"] or entry["reversed_by_id"]):
                payment = names[entry["source_id"]]
                words = f"{payment['contact_name']} {payment['reference'] or ''}"
                day = date.fromisoformat(entry["date"]) + timedelta(days=story.dice.randint(0, 1))
                yield _Line(day, line["amount"], words, {"entry_ids": [entry["entry_id"]]})


async def _all(story: Story, tool: str, **arguments: Any) -> AsyncIterator[Any]:
    cursor = ""
    while cursor is not None:
        page = await story.do("bookkeeper", tool, limit=100, cursor=cursor, **arguments)
        cursor = page["next_cursor"]
        for item in page["items"]:
            yield item


def _standing(story: Story) -> list[_Line]:
    lines = []
    for months_ago in range(12, -1, -1):
        for day_of_month, words, amount, account, tax_type in _STANDING:
            day = story.today + relativedelta(months=-months_ago, day=day_of_month)
            if day > story.ago(360):
                parts = [{"account": account, "tax_type": tax_type}]
                lines.append(_Line(day, -Decimal(amount), words.format(day), {"parts": parts}))
    return lines


async def _tax(story: Story) -> list[_Line]:
    """Coffee is zero-rated, so each quarter the business reclaims the tax on its costs."""
    lines, this_quarter = [], story.today.replace(day=1) - relativedelta(months=(story.today.month - 1) % 3)
    for quarters_ago in range(4, 0, -1):
        first = this_quarter - relativedelta(months=3 * quarters_ago)
        last = first + relativedelta(months=3, days=-1)
        if payable := (await story.do("finance", "getTaxReport", date_from=first, date_to=last))["payable"]:
            lines.append(_Line(last + timedelta(days=38), -payable, "HMRC VAT", {"parts": [{"account": "2110"}]}))
    return lines


async def _news(story: Story) -> list[_Line]:
    """What the books do not know yet: two customers have paid, and something was bought by card."""
    found = await story.do("bookkeeper", "searchInvoices", type="sales_invoice", status="approved", limit=100)
    unpaid = [invoice for invoice in found["items"] if invoice["currency"] == "GBP" and not invoice["overdue"]][-2:]
    words = ["{contact_name} {number}", "FPI {contact_name}"]
    lines = [
        _Line(story.ago(place), invoice["amount_due"], words[place].format(**invoice), None)
        for place, invoice in enumerate(unpaid)
    ]
    return [*lines, _Line(story.ago(3), Decimal("-64.80"), "CARD KENDAL PRINT SHOP", None)]


CHAPTER = Chapter(70, tell)
