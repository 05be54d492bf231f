"""Who owed what on a day, by how late it was."""

import datetime as dt
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import surviving_id
from workspaces.invoicing.future_dated import SETTLED_LATER
from workspaces.ledger.terms import Side
from workspaces.reports.due_today import due_today
from workspaces.reports.tools.statements import AsAt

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

# Rows that add up to what was open on the day: what is open now, and all that happened since, taken back.
_MOVES = f"""
    WITH later AS ({SETTLED_LATER}
    ), items AS NOT MATERIALIZED (
        SELECT *, amount < 0 AS is_credit FROM open_items WHERE date <= $1 AND side = $2 AND {{}}
    ), open_now (id, contact_id, due_date, is_credit, amount, base_amount) AS NOT MATERIALIZED (
        SELECT id, contact_id, due_date, is_credit, remaining, base_remaining FROM items WHERE remaining <> 0
    ), taken_back AS (
        SELECT id, contact_id, due_date, is_credit, amount, base_amount FROM items WHERE cancelled_on > $1
        UNION ALL SELECT back.id, contact_id, due_date, is_credit, back.amount, back.base FROM (
            SELECT charge_id AS id, amount, charge_base AS base FROM later
            UNION ALL SELECT credit_id, -amount, -credit_base FROM later
        ) back, LATERAL (SELECT * FROM items WHERE id = back.id OFFSET 0) item
    )"""
_OF_ALL = "moves AS (TABLE open_now UNION ALL TABLE taken_back), days AS NOT MATERIALIZED (TABLE moves)"
# Where little is dated after the day, the kept balances give the largest debtors and the kept totals the whole. Only
# the items of those debtors are read, and of any whose kept balance is not that of the day.
_OF_LARGEST = """
    not_yet AS (
        SELECT contact_id, due_date, amount < 0 AS is_credit, base_remaining FROM open_items
        WHERE side = $2 AND date > $1 AND remaining <> 0
    ), unsure AS (
        SELECT contact_id FROM taken_back UNION SELECT contact_id FROM not_yet
        UNION SELECT contact_id FROM contact_balances WHERE side = $2 AND is_loose
    ), largest AS (
        SELECT contact_id FROM (SELECT *, base_amount AS total FROM contact_balances) kept
        WHERE side = $2 AND NOT is_loose AND contact_id NOT IN (TABLE unsure) AND {page} {first}
    ), moves AS (
        SELECT theirs.* FROM (TABLE largest UNION ALL TABLE unsure) c,
        LATERAL (SELECT * FROM open_now WHERE contact_id = c.contact_id OFFSET 0) theirs
        UNION ALL TABLE taken_back
    ), days AS (
        SELECT due_date, is_credit, base_amount FROM due_totals WHERE side = $2
        UNION ALL SELECT due_date, is_credit, -base_remaining FROM not_yet
        UNION ALL SELECT due_date, is_credit, base_amount FROM taken_back
    )"""
# Debts and credit may cancel out, and the contact is still listed.
_HAS_OPEN_ITEMS = "sum(CASE WHEN is_credit THEN -amount ELSE amount END) > 0"
_MOST_DOCUMENTS = 200
_Total = Annotated[Decimal, Field(max_digits=60)]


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


@tool(
    Permission.REPORTS_READ,
    Kind.READ,
    everyday=250,
    synonyms="debtors creditors aging ageing receivable payable who owes us what we owe AR AP",
)
async def get_aged_balances(ctx: Context, args: GetAgedBalances) -> AgedBalances:
    """Who owes the business money, or is owed: aged receivables (debtors) or payables (creditors) as they stood at the
    end of a day: what each contact owed or was owed, largest first, by days overdue. Foreign amounts are in the
    workspace's currency, at each document's own rate.

    Example: getAgedBalances({"side": "sales", "date": "2026-12-31"})
    """
    today = ctx.workspace.today()
    day = args.date or today
    values = [day, args.side, *filter(None, [await surviving_id(ctx.db, args.contact_id)])]
    page, first = Conditions(*values), f"ORDER BY total DESC, contact_id DESC LIMIT {args.limit + 1:d}"
    page.add("(total, contact_id) < ({}, {})", *read_cursor(args.cursor, tuple[_Total, UUID]) or [None])
    whose = _OF_ALL if args.contact_id or day < today else _OF_LARGEST.format(page=page, first=first)
    moves = f"{_MOVES.format('contact_id = $3' if args.contact_id else 'true')}, {whose}"
    # A plan made for yesterday, when little is taken back, would be far too slow for last year.
    await ctx.db.execute("SET LOCAL plan_cache_mode = force_custom_plan")
    # The contacts are ranked, and only those on the page are banded. The totals come first.
    totals, *contacts = await ctx.db.fetch(
        f"""{moves} SELECT *, (SELECT name FROM contacts WHERE id = contact_id) AS contact_name FROM (
                SELECT NULL AS contact_id, {AGES} FROM (
                    SELECT due_date, is_credit, sum(base_amount) AS base_amount FROM days GROUP BY 1, 2
                ) by_day
                UNION ALL SELECT contact_id, {AGES} FROM moves WHERE contact_id IN (
                    SELECT contact_id FROM (
                        SELECT contact_id, sum(base_amount) AS total FROM moves GROUP BY 1 HAVING {_HAS_OPEN_ITEMS}
                    ) debtors WHERE {page} {first}
                ) GROUP BY 1
            ) ages ORDER BY contact_id IS NULL DESC, total DESC, contact_id DESC""",
        *page.values,
    )
    # As text, since a total may have more digits than a JSON number keeps.
    shown, cursor = cut_page(contacts, args.limit, lambda row: (str(row["total"]), row["contact_id"]))
    documents = []
    if args.contact_id:
        documents = await ctx.db.fetch(
            f"""{moves} SELECT t.*, o.id AS record_id, o.source, o.label, o.date, o.currency FROM (
                    SELECT id, due_date, sum(amount) AS amount, sum(base_amount) AS base_amount FROM moves
                    GROUP BY 1, 2 HAVING {_HAS_OPEN_ITEMS} ORDER BY due_date, id LIMIT {_MOST_DOCUMENTS}
                ) t JOIN open_items o ON o.id = t.id ORDER BY t.due_date, t.id""",
            *values,
        )
    return AgedBalances(
        items=[AgedContact(**row) for row in shown],
        next_cursor=cursor,
        currency=ctx.workspace.currency,
        date=day,
        side=args.side,
        totals=Ages(**totals),
        documents=[AgedDocument(**row) for row in documents],
    )


async def ages_now(db: Transaction, today: dt.date) -> dict[Side, Ages]:
    rows = await db.fetch(f"SELECT side, {AGES} FROM {due_today()} GROUP BY 1", today)
    nothing = {side: Ages(**dict.fromkeys(_BANDS, ZERO)) for side in Side}
    return nothing | {Side(row["side"]): Ages(**row) for row in rows}
