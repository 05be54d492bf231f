"""Who owed what on a day, by how late it was."""

import datetime as dt
from collections.abc import AsyncIterator
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import surviving_id
from workspaces.ledger.terms import Side
from workspaces.reports.statements import AsAt

_BANDS = {
    "not_due": "NOT is_credit AND due_date >= $1",
    "days_1_30": "NOT is_credit AND $1 - due_date BETWEEN 1 AND 30",
    "days_31_60": "NOT is_credit AND $1 - due_date BETWEEN 31 AND 60",
    "days_61_90": "NOT is_credit AND $1 - due_date BETWEEN 61 AND 90",
    "older": "NOT is_credit AND $1 - due_date > 90",
    "credit": "is_credit",
    "total": "true",
}
# Over rows of due_date, is_credit and base_amount, with the day as $1.
AGES = ", ".join(f"coalesce(sum(base_amount) FILTER (WHERE {test}), 0) AS {name}" for name, test in _BANDS.items())

# What is open now, with everything that happened after the day taken back.
_OPEN_THEN = """
    WITH later AS (
        SELECT charge_id, credit_id, amount, charge_base, credit_base FROM allocations
        WHERE date > $1 AND released_on IS NULL
        UNION ALL SELECT charge_id, credit_id, -amount, -charge_base, -credit_base FROM allocations
        WHERE date <= $1 AND released_on > $1
    ), items AS NOT MATERIALIZED (
        SELECT * FROM open_items WHERE date <= $1 AND side = $2 AND {}
    ), moves AS (
        SELECT id, contact_id, due_date, remaining AS amount, base_remaining AS base FROM items WHERE remaining <> 0
        UNION ALL SELECT id, contact_id, due_date, amount, base_amount FROM items WHERE cancelled_on > $1
        UNION ALL SELECT id, contact_id, due_date, back.amount, back.base FROM items JOIN (
            SELECT charge_id AS id, amount, charge_base AS base FROM later
            UNION ALL SELECT credit_id, -amount, -credit_base FROM later
        ) back USING (id)
    ), open_then AS (
        SELECT id, contact_id, due_date, sum(amount) AS amount, sum(base) AS base_amount, sum(amount) < 0 AS is_credit
        FROM moves GROUP BY 1, 2, 3 HAVING sum(amount) <> 0 OR sum(base) <> 0
    )"""
_MOST_DOCUMENTS = 200


class GetAgedBalances(Paging, AsAt):
    side: Side = Field(Side.SALES, description="sales for receivables, purchase for payables.")
    contact_id: UUID | None = Field(None, description="Just this contact, with their open documents.")


class Ages(View):
    not_due: Decimal
    days_1_30: Decimal
    days_31_60: Decimal
    days_61_90: Decimal
    older: Decimal
    credit: Decimal = Field(description="Unused credit notes and overpayments, which are negative.")
    total: Decimal


class AgedContact(Ages):
    contact_id: UUID
    contact_name: str


class AgedDocument(View):
    record_id: UUID
    source: str
    label: str
    date: dt.date
    due_date: dt.date
    currency: str
    amount: Decimal
    base_amount: Decimal


class AgedBalances(Page[AgedContact]):
    currency: str
    date: dt.date
    side: Side
    totals: Ages = Field(description="Of all pages. The total equals the control account's balance.")
    documents: list[AgedDocument] = Field(description=f"With contact_id: the {_MOST_DOCUMENTS} that fell due first.")


@tool(Permission.REPORTS_READ, Kind.READ)
async def get_aged_balances(ctx: Context, args: GetAgedBalances) -> AgedBalances:
    """Aged receivables or payables as they stood at the end of a day: what each contact owed or was owed, largest
    first, by days overdue. Foreign amounts are in the workspace's currency, at each document's own rate.

    Example: getAgedBalances({"side": "sales", "date": "2026-12-31"})
    """
    day = args.date or ctx.workspace.today()
    values = [day, args.side, *filter(None, [await surviving_id(ctx.db, args.contact_id)])]
    open_then = _OPEN_THEN.format("contact_id = $3" if args.contact_id else "true")
    # A plan made for today, when little is taken back, would be far too slow for last year.
    await ctx.db.execute("SET LOCAL plan_cache_mode = force_custom_plan")
    rows = await ctx.db.fetch(
        f"""{open_then} SELECT contact_id, {AGES} FROM open_then GROUP BY ROLLUP (contact_id)
            ORDER BY contact_id IS NULL DESC, total DESC, contact_id DESC""",
        *values,
    )
    totals, contacts = rows[0], rows[1:]
    if after := read_cursor(args.cursor, tuple[Decimal, UUID]):
        contacts = [row for row in contacts if (row["total"], row["contact_id"]) < after]
    # As text, since a total may have more digits than a JSON number keeps.
    shown, cursor = cut_page(contacts, args.limit, lambda row: (str(row["total"]), row["contact_id"]))
    named = await ctx.db.fetch(
        "SELECT id, name FROM contacts WHERE id = ANY ($1)", [row["contact_id"] for row in shown]
    )
    names = {row["id"]: row["name"] for row in named}
    documents = []
    if args.contact_id:
        documents = await ctx.db.fetch(
            f"""{open_then} SELECT t.*, o.id AS record_id, o.source, o.label, o.date, o.currency
                FROM open_then t JOIN open_items o ON o.id = t.id ORDER BY t.due_date, t.id LIMIT {_MOST_DOCUMENTS}""",
            *values,
        )
    return AgedBalances(
        items=[AgedContact(**row, contact_name=names[row["contact_id"]]) for row in shown],
        next_cursor=cursor,
        currency=ctx.workspace.currency,
        date=day,
        side=args.side,
        totals=Ages(**totals),
        documents=[AgedDocument(**row) for row in documents],
    )


async def ages_now(db: Transaction, today: dt.date) -> dict[Side, Ages]:
    rows = await db.fetch(f"SELECT side, {AGES} FROM due_totals GROUP BY 1", today)
    nothing = {side: Ages(**dict.fromkeys(_BANDS, ZERO)) for side in Side}
    return nothing | {Side(row["side"]): Ages(**row) for row in rows}


async def due_totals_follow_from_open_items(db: Transaction, _: Tenant) -> AsyncIterator[str]:
    wrong = await db.fetch(
        """SELECT side, due_date FROM (
               SELECT side, due_date, currency, is_credit, items, amount, base_amount FROM due_totals
               UNION ALL SELECT side, due_date, currency, remaining < 0, -1, -remaining, -base_remaining
               FROM open_items WHERE remaining <> 0
           ) parts GROUP BY side, due_date, currency, is_credit
           HAVING (sum(items), sum(amount), sum(base_amount)) <> (0, 0, 0) LIMIT 20"""
    )
    for row in wrong:
        yield f"the {row['side']} total due on {row['due_date']} differs from its open items."
