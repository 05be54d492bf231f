"""The query behind every record type's search tool."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import asyncpg

from services.db.conditions import Conditions
from services.db.paging import MOST_RANKED, Skip, cut_page, cut_ranked, lost_page, read_cursor
from services.db.transaction import Row
from services.records.fields import FieldType, RecordField
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import View
from workspaces.records.lists.fields import Fields, load_fields
from workspaces.records.lists.filters import Comparison, add_comparison, read_filter, read_filters
from workspaces.records.lists.operators import Op
from workspaces.records.lists.ordering import SortKey, add_cursor, key_columns, order_clause, place_of, sort_keys
from workspaces.records.lists.schemas import Filter, ListArgs, ListPage, Total
from workspaces.records.lists.searching import add_search

V = TypeVar("V", bound=View)
# A tool's own argument as a filter: a field, an operator and a value. It is left out if the value is None or "".
Shorthand = tuple[str, str, object]
_ID = SortKey("r.id", FieldType.REFERENCE)


class Matches(NamedTuple):
    """A fuzzy search: the call of a function that gives rows of `id` and `closeness`."""

    # `{most}` takes how many it may give, and `{0}` and so on the values.
    call: str
    values: Sequence[object]


class Found(NamedTuple):
    rows: Sequence[Row]
    next_cursor: str | None
    totals: list[Total] | None

    def page(self, view: type[V], items: Iterable[V] | None = None) -> ListPage[V]:
        """By default each item is made straight from its row."""
        made = [view(**row) for row in self.rows] if items is None else list(items)
        return ListPage[view](items=made, next_cursor=self.next_cursor, totals=self.totals)  # type: ignore[valid-type]


@dataclass(slots=True)
class Selection:
    """The records of one type that a search is narrowed to. A tool may add conditions on `r` to `where`."""

    ctx: Context
    record_type: RecordType
    args: ListArgs
    fields: Fields
    where: Conditions
    comparisons: list[Comparison] = field(default_factory=list)
    matches: Matches | None = None

    async def narrow(self, *shorthands: Shorthand) -> None:
        for key, op, value in shorthands:
            if value is not None and value != "":
                given = Filter.model_construct(field=key, op=op, value=value)
                self.add(await read_filter(self.ctx, self.fields, given, key))

    def search(self, query: str | None, keys: Iterable[str], *more: RecordField) -> None:
        """By words, amounts and dates in these fields. No index serves it."""
        add_search(self.where, [*(self.fields[key] for key in keys if key in self.fields), *more], query)

    def filters_by(self, *keys: str) -> bool:
        """A list that hides some records unasked, such as the archived, leaves that to a filter on their field.

        Nor does it hide one that is asked for by its external id, since no other record could be given that id.
        """
        is_lookup = any(field.key == "external_id" and op in (Op.EQ, Op.IN) for field, op, _ in self.comparisons)
        return is_lookup or any(each.field in keys for each in self.args.filters)

    def required_value(self, key: str) -> object:
        """The one value that the filters allow in the field, if they say so."""
        return next((value for field, op, value in self.comparisons if (field.key, op) == (key, Op.EQ)), None)

    def match(self, call: str, *values: object) -> None:
        """Rank by a function that searches either the archived records or the others, as `{archived}` tells it."""
        required = self.required_value("archived")
        calls = [call.replace("{archived}", str(each)) for each in (False, True) if required in (None, each)]
        searches = " UNION ALL ".join(f"SELECT id, closeness FROM {each}" for each in calls)
        self.matches = Matches(f"({searches}) searched", values)

    def add(self, comparison: Comparison) -> None:
        self.comparisons.append(comparison)
        add_comparison(self.where, comparison)

    async def find(
        self,
        view: type[View] | None = None,
        columns: Mapping[str, str] | None = None,
        *,
        order_by: Sequence[str] = (),
        ties: Sequence[SortKey] = (_ID,),
        with_totals: bool = True,
    ) -> Found:
        """A page of rows, each with `id` and those of the view's fields that are declared or are among `columns`.

        `order_by` replaces the record type's usual order, and the caller's replaces both. `ties` tell rows apart.
        """
        args, where = self.args, self.where.copy()
        filled = {each.field.key for each in self.comparisons if each.needs_a_value}
        keys = sort_keys(self.fields, args.order_by or order_by or self.record_type.listing.sorted_by, filled)
        downward, used = keys[-1].downward if keys else True, {key.sql for key in keys}
        keys += [key._replace(downward=downward) for key in ties if key.sql not in used]
        if self.matches and not args.order_by:
            keys.insert(0, SortKey("m.closeness::float8::numeric", FieldType.NUMBER, downward=True))
        # A filter or another order must see every match. Otherwise it is enough, and far quicker, to rank a few.
        is_ranked = self.matches is not None and not (args.filters or args.order_by)
        source = self._source(where, MOST_RANKED if is_ranked else None)
        skip = (read_cursor(args.cursor, Skip) or 0) if is_ranked else 0
        if not is_ranked:
            add_cursor(where, keys, args.cursor)
        selected = f"{self.fields.select(view, columns)}, {key_columns(keys)}" + ", m.capped" * is_ranked
        try:
            found = await self.ctx.db.fetch(
                f"""SELECT {selected} FROM {source} AND {where}
                    ORDER BY {order_clause(keys)} OFFSET {skip:d} LIMIT {args.limit + 1:d}""",
                *where.values,
            )
        except asyncpg.DataError:
            # A cursor is the one value that was not checked against its column's own range.
            if args.cursor:
                raise lost_page() from None
            raise
        rows, cursor = (
            cut_ranked(found, args.limit, skip)
            if is_ranked
            else cut_page(found, args.limit, lambda row: place_of(row, keys))
        )
        return Found(rows, cursor, await self.add_up(args.totals_up_to) if args.totals and with_totals else None)

    async def add_up(self, most: int | None, by: Sequence[str] | None = None) -> list[Total] | None:
        """The count and the sums of all that match, split by currency and by the fields `by`.

        It is None if more than `most` match.
        """
        where = self.where.copy()
        summed = [each for each in self.fields.values() if each.summed]
        currencies = [each.currency for each in summed if each.currency]
        split = list(dict.fromkeys([*(self.record_type.listing.totals_by if by is None else by), *currencies]))
        read = "".join(f', {self.fields[key].expression} AS "{key}"' for key in (*split, *(s.key for s in summed)))
        groups = ", ".join(f'"{key}"' for key in split)
        sums = "".join(f', coalesce(sum("{each.key}"), 0) AS "{each.key}"' for each in summed)
        rows = await self.ctx.db.fetch(
            f"""SELECT {f"{groups}, " if groups else ""}count(*) {sums}
                FROM (SELECT true {read} FROM {self._source(where, None)} AND {where}
                      {f"LIMIT {most + 1:d}" if most else ""}) matching
                {f"GROUP BY {groups} ORDER BY {groups}" if groups else ""}""",
            *where.values,
        )
        if most and sum(row["count"] for row in rows) > most:
            return None
        own = {"currency": self.ctx.workspace.currency} if summed and not currencies else {}
        return [Total(**own | dict(row)) for row in rows if row["count"]]

    def _source(self, where: Conditions, most: int | None) -> str:
        kind = self.record_type
        if self.matches is None:
            return kind.listed_rows
        limit = f"{where.bind(most)}::integer"
        call = self.matches.call.format(*map(where.bind, self.matches.values), most=limit)
        return f"""(SELECT id, closeness, count(*) OVER () >= {limit} AS capped FROM {call}) m
                   CROSS JOIN LATERAL (SELECT * FROM {kind.table} WHERE id = m.id OFFSET 0) r
                   {kind.joins} WHERE ({kind.where})"""


async def select_records(
    ctx: Context, record_type: RecordType, args: ListArgs, *shorthands: Shorthand, where: Conditions | None = None
) -> Selection:
    """The records that meet the caller's filters, the shorthands and `where`."""
    named: list[Any] = [*(each.field for each in args.filters), *args.order_by]
    selection = Selection(ctx, record_type, args, await load_fields(ctx, record_type, named), where or Conditions())
    for comparison in await read_filters(ctx, selection.fields, args.filters):
        selection.add(comparison)
    await selection.narrow(*shorthands)
    return selection


async def read_records(
    ctx: Context, record_type: RecordType, view: type[V], where: Conditions, order: str, limit: int
) -> list[V]:
    """The first few, for a part of another tool's result. `order` is SQL."""
    first = f"SELECT r.* FROM {record_type.rows} AND {where} ORDER BY {order} LIMIT {limit:d}"
    rows = await ctx.db.fetch(
        f"SELECT {Fields(ctx, record_type).select(view)} FROM ({first}) r {record_type.joins} ORDER BY {order}",
        *where.values,
    )
    return [view(**row) for row in rows]
