"""The ledger, the bank and the reports."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.books import bank, ledger, reports
from web.pages.kit import Link, Section

router = APIRouter()
for part in (bank, ledger, reports):
    router.include_router(part.router)

LINKS = [
    Link(Section.MONEY, 20, "Bank", "/bank", "landmark", Permission.BANK_READ),
    Link(Section.MONEY, 30, "Ledger", "/ledger", "book-open", Permission.LEDGER_READ),
    Link(Section.MONEY, 40, "Reports", "/reports", "chart-column", Permission.REPORTS_READ),
]
SHORTCUTS = [Link(Section.MONEY, 30, "New journal", "/ledger/journal/new", "book-open", Permission.LEDGER_POST)]
RECORDS = {
    **dict.fromkeys(("journal", "bank_transaction", "transfer"), "/ledger/entries/{}"),
    **dict.fromkeys(("statement", "statement_line"), "/bank"),
    **dict.fromkeys(("period", "financial_year"), "/ledger/periods"),
    "account": "/ledger",
    "opening_balances": "/ledger/opening",
}
