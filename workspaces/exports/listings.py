"""What can be exported, and where the rows are in each tool's result."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import col, select

from services.tools.context import Context
from services.tools.fields import View
from workspaces.contacts.models import Contact
from workspaces.contacts.tools import get_contact

Values = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Listing:
    tool: str
    # The list that gives the rows, then any list inside each of its entries. Outer fields repeat on every row.
    path: tuple[str, ...] = ("items",)
    # Fields of the whole result that every row carries, so that a file says what it is a report of.
    along: tuple[str, ...] = ()
    fixed: Mapping[str, object] = field(default_factory=dict)
    # Rows for above the first page and below the last.
    before: Callable[[Any], Iterable[Values]] | None = None
    after: Callable[[Any], Iterable[Values]] | None = None
    # For a result whose own entries are not the rows: the rows' fields, and how to get a page of them.
    columns: tuple[str, ...] = ()
    rows: Callable[[Context, Any], Awaitable[Sequence[Values]]] | None = None


async def _whole_contacts(ctx: Context, found: Any) -> list[Values]:
    """A search gives only what tells contacts apart. Whoever may search may read the rest."""
    ids = [item.contact_id for item in found.items]
    contacts = {row.id: row for row in await ctx.db.all(select(Contact).where(col(Contact.id).in_(ids)))}
    return [contacts[each].model_dump() | {"contact_id": each} for each in ids]


def _statement(tool: str, along: tuple[str, ...], *parts: str) -> Listing:
    def lines(report: View) -> Iterator[Values]:
        for part in parts:
            figure, title = getattr(report, part), words(part)
            yield from (dict(line) | {"section": title} for line in getattr(figure, "lines", ()))
            yield dict(figure) | {"name": f"Total {title.lower()}" if hasattr(figure, "lines") else title}

    return Listing(tool, (), along, after=lines, columns=("section", "account", "name", "amount", "previous"))


def _customer_statement(found: Any) -> Iterator[Values]:
    for account in found.accounts:
        yield {"currency": account.currency, "label": "Opening balance", "balance": account.opening}
        yield from (dict(moved) | {"currency": account.currency} for moved in account.movements)
        yield {"currency": account.currency, "label": "Closing balance", "balance": account.closing}


def _tax_totals(report: Any) -> Iterator[Values]:
    yield {"name": "Total", "output_tax": report.output_tax, "input_tax": report.input_tax}


def words(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").capitalize()


_PERIOD = ("currency", "date_from", "date_to")
LISTINGS = {
    "contacts": Listing("searchContacts", columns=tuple(get_contact.view.model_fields), rows=_whole_contacts),
    "invoices": Listing("searchInvoices", fixed={"totals": False}),
    "recurring-invoices": Listing("searchRecurringInvoices", ("items", "lines")),
    "payments": Listing("searchPayments"),
    "deals": Listing("searchDeals"),
    "follow-ups": Listing("searchFollowUps"),
    "quotes": Listing("searchQuotes"),
    "items": Listing("searchItems"),
    "stock-moves": Listing("searchStockMoves"),
    "locations": Listing("listLocations"),
    "reservations": Listing("searchReservations", ("items", "lines")),
    "purchase-orders": Listing("searchPurchaseOrders", ("items", "lines")),
    "bank-accounts": Listing("listBankAccounts"),
    "bank-lines": Listing("examineBankAccount", along=("account", "currency")),
    "accounts": Listing("listAccounts"),
    "tax-types": Listing("listTaxTypes"),
    "journal": Listing("searchJournal", ("items", "lines")),
    "members": Listing("listMembers"),
    "roles": Listing("listRoles"),
    "connections": Listing("searchConnections"),
    "apps": Listing("listApps"),
    "webhooks": Listing("listWebhooks"),
    "budgets": Listing("searchBudgets"),
    "approvals": Listing("searchApprovals"),
    "activity": Listing("searchAuditLog"),
    "charges": Listing("searchCharges"),
    "general-ledger": Listing(
        "getGeneralLedger",
        along=_PERIOD,
        before=lambda ledger: [{"memo": "Opening balance", "balance": ledger.opening_balance}],
        after=lambda ledger: [{"memo": "Closing balance", "balance": ledger.closing_balance}],
    ),
    "trial-balance": Listing(
        "getTrialBalance",
        ("lines",),
        ("currency", "date"),
        after=lambda report: [{"name": "Total", "debit": report.debits, "credit": report.credits}],
    ),
    "profit-and-loss": _statement(
        "getProfitAndLoss", _PERIOD, "income", "cost_of_sales", "gross_profit", "expenses", "profit"
    ),
    "balance-sheet": _statement(
        "getBalanceSheet", ("currency", "date"), "assets", "liabilities", "net_assets", "equity"
    ),
    "aged-balances": Listing(
        "getAgedBalances",
        along=("currency", "date", "side"),
        after=lambda report: [dict(report.totals) | {"contact_name": "Total"}],
    ),
    "tax-report": Listing("getTaxReport", ("lines",), _PERIOD, after=_tax_totals),
    "vat-return": Listing("getTaxReport", ("vat_boxes",), _PERIOD),
    "tax-lines": Listing("searchTaxLines"),
    "stock-valuation": Listing(
        "getStockValuation",
        along=("currency", "as_at"),
        after=lambda report: [{"name": "Total", "value": report.total}],
    ),
    "pipeline": Listing("getPipelineReport", ("currencies", "stages"), ("as_at",)),
    "customer-statement": Listing(
        "getCustomerStatement",
        (),
        ("date_from", "date_to"),
        after=_customer_statement,
        columns=("date", "label", "source", "currency", "amount", "balance"),
    ),
}
