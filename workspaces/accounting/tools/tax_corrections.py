"""Moving input tax that could not be reclaimed into the costs, by new entries."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.money import ZERO, show_money
from services.base.refusals import Conflict
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, Line, Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.accounting.unreclaimable_tax import AFFECTED, affected_entries, corrections_for
from workspaces.ledger import journal
from workspaces.ledger.chart import load_chart
from workspaces.ledger.journal import NewEntry, Posting, Reversal
from workspaces.ledger.terms import Source

MAX_CORRECTIONS = 200


class Since(Args):
    date_from: Day | None = Field(None, description="Leaves out earlier entries, if their tax was rightly reclaimed.")


class SearchUnreclaimableTax(Paging, Since):
    pass


class CorrectPurchaseTax(Since):
    entry_ids: list[UUID] | None = Field(
        None, min_length=1, max_length=MAX_CORRECTIONS, description=f"By default the oldest {MAX_CORRECTIONS}."
    )
    account: Line | None = Field(None, description="Charges all of the tax here, instead of to each cost's account.")


class TaxCost(View):
    account: str
    account_name: str
    amount: Decimal


class AffectedEntry(View):
    entry_id: UUID
    date: dt.date
    memo: str
    tax: Decimal = Field(description="What it reclaimed. Negative for a credit or a refund.")
    corrected_on: dt.date = Field(description="The correction's date: the entry's own, or the first after the lock.")
    costs: list[TaxCost] = Field(description="Where the correction puts the tax.")


class AffectedEntries(Page[AffectedEntry]):
    currency: str
    count: int = Field(description="Of all pages.")
    total: Decimal = Field(description="What correcting them all adds to the tax to pay, and to the costs.")


class Corrected(View):
    currency: str
    corrected: int
    tax: Decimal
    remaining: int = Field(description="Entries that still need a correction. Call again for them.")


@tool(Permission.LEDGER_READ, Kind.READ, synonyms="input VAT wrongly claimed irrecoverable")
async def search_unreclaimable_tax(ctx: Context, args: SearchUnreclaimableTax) -> AffectedEntries:
    """List the entries that reclaimed tax under a type that is not reclaimable, such as US sales tax on a bill, oldest
    first. Each shows the correction that correctPurchaseTax would post.

    Example: searchUnreclaimableTax({})
    """
    base, chart, where = ctx.workspace.currency, await load_chart(ctx.db), await _since(ctx, args)
    count, total = await _totals(ctx, where)
    where.add("(date, id) > ({}, {})", *read_cursor(args.cursor, tuple[dt.date, UUID]) or [None])
    query = f"SELECT * FROM {AFFECTED} a WHERE {where} ORDER BY date, id LIMIT {args.limit + 1}"
    rows, cursor = cut_page(await ctx.db.fetch(query, *where.values), args.limit, lambda row: (row["date"], row["id"]))
    items = []
    for correction in await corrections_for(ctx.db, ctx.workspace, chart, rows):
        accounts = [(chart.by_id[account_id], amount) for account_id, amount in correction.costs.items()]
        costs = [TaxCost(account=each.code, account_name=each.name, amount=amount) for each, amount in accounts]
        items.append(AffectedEntry(**correction.entry, entry_id=correction.entry["id"], costs=costs))
    return AffectedEntries(items=items, next_cursor=cursor, currency=base, count=count, total=total)


@tool(
    Permission.LEDGER_POST, Kind.FINALISE, undo="reverseJournal", synonyms="fix input VAT wrongly claimed irrecoverable"
)
async def correct_purchase_tax(ctx: Context, args: CorrectPurchaseTax) -> Corrected:
    """Post a correction for each entry that searchUnreclaimableTax lists. It takes the tax out of input tax and adds it
    to the cost, so the tax to pay rises. The entries themselves stay as they are. Show the user the list first.

    Example: correctPurchaseTax({"date_from": "2026-01-01"})
    """
    # So that no entry is reversed, or corrected by another call, after it has been read here.
    await journal.hold_postings(ctx.db)
    base, chart, where = ctx.workspace.currency, await load_chart(ctx.db), await _since(ctx, args)
    instead = chart.for_line(args.account, "account").id if args.account else None
    count, _ = await _totals(ctx, where)
    where.add("id = ANY ({})", args.entry_ids)
    rows = await ctx.db.fetch(
        f"SELECT * FROM {AFFECTED} a WHERE {where} ORDER BY date, id LIMIT {MAX_CORRECTIONS}", *where.values
    )
    if not rows:
        raise Conflict("No entry needs this correction. Nothing was changed.")
    if len(rows) < len(set(args.entry_ids or ())):
        raise Conflict("Some of those entries need no correction, or have had it. List them again.")
    entries = [
        NewEntry(
            each.entry["corrected_on"],
            f"Tax correction of {each.entry['memo']}",
            Source.TAX_CORRECTION,
            each.entry["id"],
            [Posting(instead or account_id, amount) for account_id, amount in each.costs.items()],
            each.taxes,
        )
        for each in await corrections_for(ctx.db, ctx.workspace, chart, rows)
    ]
    posted, reversals = await journal.post_all(ctx.db, entries), []
    for row, entry, entry_id in zip(rows, entries, posted, strict=True):
        if row["reversed_on"]:
            reversals.append(Reversal(entry_id, row["reversed_on"], f"Reversal of {entry.memo}"))
        else:
            ctx.undo_with("reverseJournal", entry_id=entry_id)
    if reversals:
        await journal.reverse_all(ctx.db, reversals)
    tax = sum((row["tax"] for row in rows if not row["reversed_on"]), ZERO)
    some = "1 entry" if len(rows) == 1 else f"{len(rows)} entries"
    summary = f"corrected {some}, moving {show_money(tax, base)} from input tax to the costs"
    gross = sum((abs(row["tax"]) for row in rows), ZERO)
    ctx.record(Effect("journal.posted", posted[0], summary, Measure.JOURNALLED, gross, terms=args.account))
    return Corrected(currency=base, corrected=len(rows), tax=tax, remaining=count - len(rows))


async def _since(ctx: Context, args: Since) -> Conditions:
    where = await affected_entries(ctx.db, ctx.workspace)
    where.add("date >= {}", args.date_from)
    return where


async def _totals(ctx: Context, where: Conditions) -> tuple[int, Decimal]:
    [(count, total)] = await ctx.db.fetch(
        f"SELECT count(*), coalesce(sum(tax) FILTER (WHERE reversed_on IS NULL), 0) FROM {AFFECTED} a WHERE {where}",
        *where.values,
    )
    return count, total
