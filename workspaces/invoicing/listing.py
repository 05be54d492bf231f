"""The two queries behind searchInvoices without `filters`, written so that neither reads every invoice.

The one list would, since no index has invoices of every type and status by date, and it knows no kept totals.
"""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple
from uuid import UUID

from dateutil.relativedelta import relativedelta
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Row, Transaction
from services.tools.fields import Amount, Day, Line, View
from services.tools.spelling import Unlisted
from workspaces.invoicing.credit_state import FULLY_CREDITED, PART_CREDITED
from workspaces.invoicing.future_dated import CHANGING_LATER, StandingToday
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.records.lists.schemas import ListArgs

_OVERDUE_AFTER = "overdue_after(type, status, total, due_date)"
_AMOUNT_DUE = "amount_due(status, total, settled)"
_LISTED = f"""id AS invoice_id, type, number, status, contact_id, currency, invoice_date, due_date, reference,
    net_total, tax_total, total, written_off, sent_at, {_AMOUNT_DUE}, {_OVERDUE_AFTER} < $1 AS overdue,
    {FULLY_CREDITED} AS fully_credited, {PART_CREDITED} AS part_credited,
    (SELECT name FROM contacts WHERE id = i.contact_id) AS contact_name"""
_KEPT = "type, currency, status, overdue_after, count, total, amount_due"
_EACH = f"type, currency, status, {_OVERDUE_AFTER}, 1 AS count, total, {_AMOUNT_DUE}"
_SOME = "SELECT contact_id, type, currency, status, total, settled, due_date FROM invoices"
# After OR or before IS TRUE, this is a look-up in a hash table, where = ANY would go through the list for each row.
_IS_THEIRS = "(contact_id IN (SELECT unnest({}::uuid[])))"
_MANY_NAMED = 500
_NUMBERED = "number = ANY ({0}) OR reference = ANY ({0})"
# What each sort orders by: among posted invoices, where an index has it; among any; and the shape of its cursor.
_SORTS: dict[str, tuple[str, str, Any]] = {
    "date": ("invoice_date", "invoice_date", tuple[dt.date, UUID]),
    "due_date": ("due_date", "coalesce(due_date, invoice_date)", tuple[dt.date, UUID]),
    "total": ("total", "total", tuple[Amount, UUID]),
}


class SearchInvoices(ListArgs):
    query: Line | None = Field(None, description="A number, a name, an amount, or words on it.")
    # For Ctrl-K, which searches at every key and must not read every invoice.
    by_index_only: SkipJsonSchema[bool] = False
    type: InvoiceType | None = None
    status: Literal["draft", "approved", "overdue", "paid", "void"] | None = Field(
        None, description="approved means not yet paid in full, overdue ones included."
    )
    contact_id: UUID | None = None
    date_from: Day | None = None
    date_to: Day | None = None
    sort: Unlisted[Literal["date", "due_date", "total"]] = Field(
        "date", description="The latest or largest comes first."
    )
    oldest_first: Unlisted[bool] = Field(False, description="True turns the order round.")
    totals: bool = Field(True, description="False leaves out the totals and counts.")


class StatusTotal(View):
    type: InvoiceType
    currency: str
    status: str
    count: int
    total: Decimal
    amount_due: Decimal


class StatusCounts(View):
    draft: int
    approved: int
    overdue: int
    paid: int
    void: int


@dataclass(frozen=True, slots=True)
class Search:
    args: SearchInvoices
    # The contacts whose names match the query.
    named: list[UUID]
    # The numbers and references that the query may stand for.
    numbers: list[str]
    today: dt.date

    @property
    def is_narrow(self) -> bool:
        """An index on the contact, number or reference finds its few invoices."""
        return bool(self.args.query or self.args.contact_id)

    def where(self, *values: object, with_query: bool = True) -> Conditions:
        """Every filter but the status. $1 is today, and the values follow it."""
        args, where = self.args, Conditions(self.today, *values)
        where.add("type = {}", args.type)
        where.add("contact_id = {}", args.contact_id)
        where.add("invoice_date >= {}", args.date_from)
        where.add("invoice_date <= {}", args.date_to)
        if args.query and with_query:
            where.add(_NUMBERED + " OR contact_id = ANY ({1})", self.numbers, self.named)
        return where


class Changing(NamedTuple):
    """An invoice whose row, and so the indexes and kept totals, count something that is dated in the future."""

    stored: Row
    today: StandingToday


async def finds_any(db: Transaction, search: Search) -> bool:
    """Whether the query is a number, a reference, a total or a name on an invoice that meets the other arguments."""
    where = search.where()
    where.include("$1::date IS NOT NULL")
    return bool(await db.fetchval(f"SELECT EXISTS (SELECT FROM invoices WHERE {where} OFFSET 0)", *where.values))


async def changing_later(db: Transaction, search: Search) -> list[Changing]:
    """Those that meet every filter but the status. Most workspaces have none."""
    where, key = search.where(), _SORTS[search.args.sort][1]
    query = f"SELECT {key} AS key, settled_later AS later, {_LISTED} FROM {CHANGING_LATER} i WHERE {where}"
    changing = [Changing(row, StandingToday(**row)) for row in await db.fetch(query, *where.values)]
    for stored, today in changing:
        today.take_back(stored["later"], search.today)
    return changing


def _tabs(row: Mapping[str, Any]) -> tuple[str, ...]:
    return (row["status"], "overdue") if row["overdue"] else (row["status"],)


async def page_of(db: Transaction, search: Search, changing: list[Changing]) -> tuple[list[StandingToday], str | None]:
    args = search.args
    posted_key, any_key, shape = _SORTS[args.sort]
    after, order = (">", "ASC") if args.oldest_first else ("<", "DESC")
    first = f"ORDER BY key {order}, id {order} LIMIT {args.limit + 1:d}"
    status = Status.APPROVED if args.status == "overdue" else args.status
    # Where this many contacts match, reading all invoices in order soon fills a page.
    is_narrow = search.is_narrow and (len(search.named) < _MANY_NAMED or args.contact_id is not None)
    by_each_contact = is_narrow and bool(args.query) and args.sort == "date"
    if by_each_contact:
        where = search.where(search.numbers, search.named, with_query=False)
    elif is_narrow:
        where = search.where()
    else:
        kinds = [args.type] if args.type else list(InvoiceType), [status] if status else list(Status)
        where = search.where(*kinds, with_query=False)
        if args.query:
            where.add(f"{_NUMBERED} OR {_IS_THEIRS.format('{1}')}", search.numbers, search.named)
    where.add("status = {}", status if is_narrow else None)
    if args.status == "overdue":
        where.add(f"due_date < $1 AND {_OVERDUE_AFTER} < $1")
    where.add("id NOT IN (SELECT unnest({}::uuid[]))", [each.today.invoice_id for each in changing] or None)
    last = read_cursor(args.cursor, shape)
    where.add(f"(key, id) {after} ({{}}, {{}})", *last or [None])

    def best(key: str, among: str, limit: str = first) -> str:
        return f"(SELECT id, key FROM (SELECT *, {key} AS key FROM invoices) i WHERE {among} AND {where} {limit})"

    if by_each_contact:
        # A page can only hold invoices of the contacts whose own first ones would fill it.
        head = best(any_key, "contact_id = named", f"ORDER BY key {order}, id {order} LIMIT 1")
        leading = f"SELECT named FROM (SELECT DISTINCT unnest($3::uuid[]) AS named) n, LATERAL {head} head {first}"
        chosen = f"""(SELECT id, key FROM ({leading}) c, LATERAL {best(any_key, "contact_id = named")} theirs
                      UNION {best(any_key, f"({_NUMBERED.format('$2')})")} {first})"""
    elif is_narrow:
        chosen = best(any_key, "true")
    else:
        # The first few of each type and status, straight from an index, and then the first of those.
        posted = best(posted_key, "(type, status) = (t, s) AND status <> 'draft'")
        drafts = best(any_key, "type = t AND status = 'draft' AND s = 'draft'")
        chosen = f"""(SELECT id, key FROM unnest($2::text[]) t, unnest($3::text[]) s,
                      LATERAL ({posted} UNION ALL {drafts}) some_of_each {first})"""
    found = await db.fetch(
        f"""SELECT key, {_LISTED}
            FROM (SELECT key, i.* FROM {chosen} chosen,
                  LATERAL (SELECT * FROM invoices WHERE id = chosen.id OFFSET 0) i) i {first}""",
        *where.values,
    )
    placed = {(row["key"], row["invoice_id"]): StandingToday(**row) for row in found}
    for stored, today in changing:
        place = (stored["key"], today.invoice_id)
        is_next = not last or (place > last if args.oldest_first else place < last)
        if is_next and args.status in (None, *_tabs(dict(today))):
            placed[place] = today
    places, cursor = cut_page(sorted(placed, reverse=not args.oldest_first), args.limit, lambda at: (str(at[0]), at[1]))
    return [placed[place] for place in places], cursor


async def sums_of(db: Transaction, search: Search, changing: list[Changing]) -> tuple[list[StatusTotal], StatusCounts]:
    args = search.args
    if not search.is_narrow:
        parts, where = _parts_by_month(search)
    elif args.date_from or args.date_to:
        where = search.where()
        parts = f"SELECT {_EACH} FROM invoices WHERE {where}"
    else:
        parts, where = _parts_by_contact(search)
    rows = await db.fetch(
        f"""SELECT type, currency, status, overdue_after < $1 AS overdue,
                   sum(count) AS count, sum(total) AS total, sum(amount_due) AS amount_due
            FROM ({parts}) parts GROUP BY 1, 2, 3, 4 HAVING sum(count) > 0 ORDER BY 1, 2, 3""",
        *where.values,
    )
    moved: list[Mapping[str, Any]] = []
    for stored, today in changing:
        out = {"count": -1, "total": -stored["total"], "amount_due": -stored["amount_due"]}
        moved += [dict(stored) | out, dict(today) | {"count": 1}]
    return split_by_status([*map(dict, rows), *moved], args.status)


def split_by_status(rows: Iterable[Mapping[str, Any]], status: str | None) -> tuple[list[StatusTotal], StatusCounts]:
    """From sums by type, currency, status and being overdue: the totals of that status, and the count of each."""
    counts = dict.fromkeys(StatusCounts.model_fields, 0)
    totals: dict[tuple[str, str, str], StatusTotal] = {}
    for row in rows:
        tabs = _tabs(row)
        for tab in tabs:
            counts[tab] += row["count"]
        if status and status not in tabs:
            continue
        if total := totals.get(key := (row["type"], row["currency"], row["status"])):
            total.count += row["count"]
            total.total += row["total"]
            total.amount_due += row["amount_due"]
        else:
            totals[key] = StatusTotal(**row)
    return [total for _, total in sorted(totals.items()) if total.count], StatusCounts(**counts)


def _parts_by_month(search: Search) -> tuple[str, Conditions]:
    """The kept totals between the starts of the months that are nearest to each end, put right by the odd days."""
    args = search.args
    start = args.date_from or dt.date(1900, 1, 1)
    end = max(start, (args.date_to or dt.date(2199, 12, 31)) + dt.timedelta(1))
    first_month, end_month = (day + relativedelta(months=day.day > 15, day=1) for day in (start, end))
    if (end - start).days <= abs((first_month - start).days) + abs((end_month - end).days):
        first_month = end_month = start
    types = [args.type] if args.type else list(InvoiceType)
    where = Conditions(search.today, types, list(Status), start, first_month, end_month, end)
    parts = [f"SELECT {_KEPT} FROM invoice_totals WHERE type = ANY ($2) AND month >= $5 AND month < $6"]
    for days, are_missing in ((("$4", "$5"), start <= first_month), (("$6", "$7"), end_month <= end)):
        sign, since, until = ("+", *days) if are_missing else ("-", *reversed(days))
        parts.append(
            f"""SELECT type, currency, status, {_OVERDUE_AFTER}, {sign}1, {sign}total, {sign}{_AMOUNT_DUE} FROM invoices
                WHERE type = ANY ($2) AND status = ANY ($3) AND invoice_date >= {since} AND invoice_date < {until}"""
        )
    return " UNION ALL ".join(parts), where


def _parts_by_contact(search: Search) -> tuple[str, Conditions]:
    """The contacts' kept totals, their drafts, and anyone else's invoices that have the query as their number.

    No index has drafts by contact, as drafting would pay for it. So they are picked out of the contacts' invoices or
    out of the workspace's drafts, whichever are fewer.
    """
    args = search.args
    contacts = [each for each in search.named if args.contact_id in (None, each)] if args.query else [args.contact_id]
    where = Conditions(search.today, contacts, [args.type] if args.type else list(InvoiceType))
    parts = f"""
        WITH kept AS (SELECT {_KEPT} FROM contact_totals WHERE contact_id = ANY ($2)), are_busy AS (
            SELECT (SELECT coalesce(sum(count), 0) FROM kept) > coalesce(sum(count), 0)
            FROM invoice_totals WHERE type = ANY ($3) AND status = 'draft'
        )
        SELECT * FROM kept WHERE type = ANY ($3)
        UNION ALL SELECT {_EACH} FROM ({_SOME} WHERE contact_id = ANY ($2) OFFSET 0) theirs
        WHERE NOT (TABLE are_busy) AND type = ANY ($3) AND status = 'draft'
        UNION ALL SELECT {_EACH} FROM ({_SOME} WHERE type = ANY ($3) AND status = 'draft' OFFSET 0) drafts
        WHERE (TABLE are_busy) AND {_IS_THEIRS.format("$2")} IS TRUE"""
    if args.query:
        where.values.append(search.numbers)
        where.add("contact_id = {}", args.contact_id)
        parts += f""" UNION ALL SELECT {_EACH} FROM ({_SOME} WHERE {_NUMBERED.format("$4")} OFFSET 0) numbered
                      WHERE type = ANY ($3) AND {_IS_THEIRS.format("$2")} IS NOT TRUE AND {where}"""
    return parts, where
