"""Reading the journal."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.db.transaction import Row, Transaction
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Day, Line, View
from services.tools.spelling import Unlisted
from services.tools.tool import Kind, tool
from workspaces.ledger.records import JOURNAL
from workspaces.ledger.tracking import Tracking, categories_for
from workspaces.records.lists.fields import select_list
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage


class SearchJournal(ListArgs):
    query: Line | None = Field(None, description="Words from the description, or an amount.")
    entry_id: UUID | None = None
    source: Line | None = Field(None, description="Such as invoice, payment, manual_journal or bank_transaction.")
    source_id: UUID | None = Field(None, description="The invoice, payment or other record behind the entries.")
    date_from: Day | None = None
    date_to: Day | None = None
    oldest_first: Unlisted[bool] = False


class EntryLine(View):
    account: str
    account_name: str
    amount: Decimal = Field(description="In the workspace's currency. A debit is positive.")
    foreign_amount: Decimal | None
    bank_currency: str | None
    tracking: Tracking | None


class EntryView(View):
    entry_id: UUID
    date: dt.date
    memo: str
    source: str
    source_id: UUID
    reverses_id: UUID | None
    reversed_by_id: UUID | None
    reconciled: bool
    lines: list[EntryLine]


_UNDECLARED = {"source_id": "r.source_id"}
_ONE = f"SELECT {select_list(JOURNAL, EntryView, _UNDECLARED)} FROM journal_entries r WHERE r.id = $1"


@tool(Permission.LEDGER_READ, Kind.READ, synonyms="postings transactions ledger entries")
async def search_journal(ctx: Context, args: SearchJournal) -> ListPage[EntryView]:
    """Find journal entries, each with its debits and credits, latest first. Every invoice, payment and stock move has
    them. For one account's lines with a running balance use getGeneralLedger.

    Example: searchJournal({"source": "manual_journal", "date_from": "2027-01-01"})
    """
    selection = await select_records(
        ctx,
        JOURNAL,
        args,
        ("entry_id", "eq", args.entry_id),
        ("source", "eq", args.source),
        ("date", "gte", args.date_from),
        ("date", "lte", args.date_to),
    )
    selection.search(args.query, ("memo", "amount", "date"))
    selection.where.add("r.source_id = {}", args.source_id)
    found = await selection.find(EntryView, _UNDECLARED, order_by=["date"] if args.oldest_first else ())
    return found.page(EntryView, await _with_lines(ctx.db, found.rows))


async def entry_view(db: Transaction, entry_id: UUID) -> EntryView:
    if not (found := await db.fetch(_ONE, entry_id)):
        raise not_found("journal entry", entry_id)
    return (await _with_lines(db, found))[0]


async def _with_lines(db: Transaction, entries: Sequence[Row]) -> list[EntryView]:
    lines = defaultdict(list)
    rows = await db.fetch(
        """SELECT l.*, a.code AS account, a.name AS account_name, a.bank_currency
           FROM journal_lines l JOIN accounts a ON a.id = l.account_id
           WHERE l.entry_id = ANY ($1) ORDER BY l.entry_id, l.position""",
        [entry["entry_id"] for entry in entries],
    )
    categories = await categories_for(db, (row["tracking"] for row in rows))
    for row in rows:
        lines[row["entry_id"]].append(EntryLine(**dict(row, tracking=categories.names(row["tracking"]))))
    return [EntryView(**entry, lines=lines[entry["entry_id"]]) for entry in entries]
