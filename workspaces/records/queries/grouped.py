"""A query for measures: one statement gives the groups and the totals, from one reading of the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from services.base.money import show_money
from services.base.refusals import InvalidInput
from services.db.conditions import Conditions
from services.db.transaction import Row
from services.records.fields import FieldType, RecordField
from workspaces.records.lists.fields import Fields, folded
from workspaces.records.lists.filters import add_comparison, read_filter
from workspaces.records.queries.groupings import SPANS, Grouping, read_grouping
from workspaces.records.queries.measures import Figure, Parts, read_measure, shown
from workspaces.records.queries.schemas import Query
from workspaces.records.queries.scope import Scope
from workspaces.records.queries.table import Column, Table


class _Group(NamedTuple):
    """One grouping's SQL at each stage of the statement."""

    # On the dataset's rows: what is selected, and what those rows are grouped by.
    read: str
    read_by: str
    # On the parts.
    join: str
    merged: str
    merged_by: str
    # On the groups.
    value: str
    order: str


def _group(grouping: Grouping, name: str) -> _Group:
    field = grouping.field
    if field.is_name and field.follows:
        # Names are looked up last, for the few groups that are shown.
        value = field.expression.replace(field.follows, name)
        return _Group(field.follows, field.follows, "", name, name, value, f'fold({value}) COLLATE "C"')
    # Inside a subquery, Postgres knows a plain column for one that is grouped by, but not an expression.
    key = field.follows or (field.elsewhere.key if field.elsewhere else "")
    read_by = key if re.fullmatch(r"\w+\.\w+", key) else grouping.sql
    if field.type is FieldType.TAGS:
        tag = f"tag_of_{name}"
        join = f"LEFT JOIN LATERAL unnest({name}) {tag} ON true"
        return _Group(grouping.sql, read_by, join, f"min({tag})", folded(tag), name, folded(name))
    order = folded(name) if field.type in (FieldType.TEXT, FieldType.CHOICE) else name
    return _Group(grouping.sql, read_by, "", name, name, grouping.written(name), order)


class _Statement:
    def __init__(self, scope: Scope, groupings: Sequence[Grouping]) -> None:
        self.scope, self.groupings, self.parts = scope, groupings, Parts()
        self.groups = [_group(each, f"group_{place}") for place, each in enumerate(groupings)]
        self.figures: dict[str, Figure] = {}
        self.having: Conditions | None = None

    def measure(self, given: str, path: str) -> Figure:
        figure = read_measure(self.scope, given, path)
        self.figures.setdefault(figure.measure.key, figure)
        for caveat in figure.measure.caveats:
            self.measure(caveat, path)
        return figure

    def name(self, figure: Figure) -> str:
        return f"figure_{list(self.figures).index(figure.measure.key)}"

    def place_of(self, given: str) -> int | None:
        """Among the groupings. `date` stands for `date:month` if that is the one that is grouped by."""
        name, _, span = given.partition(":")
        keys = (self.scope.key(given), f"{self.scope.key(name)}:{span.strip().lower()}")
        if name.lower() in SPANS and keys[0] not in self.scope.fields:
            keys = (keys[0], f"{self.scope.dataset.date}:{name.lower()}")
        return next((place for place, each in enumerate(self.groupings) if {each.key, each.field.key} & {*keys}), None)

    def tells(self, figure: Figure, field: RecordField) -> bool:
        """Whether a reader can see from a group what it has in one of the fields that keep the figure apart."""
        dataset, grouped = self.scope.dataset, [each.field for each in self.groupings]
        is_one_record = field != figure.currency and any(each.expression == dataset.row_key for each in grouped)
        return is_one_record or any(each.key in (field.key, *dataset.told_by.get(field.key, ())) for each in grouped)

    def selected(self, prefix: str = "") -> Iterator[str]:
        """Each figure, and the lowest and highest of each value that must be the same in all of its rows."""
        for figure in self.figures.values():
            name = prefix + self.name(figure)
            # The groups that `having` keeps no longer know which values they counted.
            is_lost = prefix and self.having and figure.is_distinct
            yield f"{'NULL' if is_lost else figure.sql(self.parts)} AS {name}"
            for place, field in enumerate(figure.apart_by):
                for end in ("min", "max"):
                    yield f"{self.parts.of(end, f'({field.expression})::text')} AS {name}_{end}_{place}"

    def value(self, row: Row, figure: Figure, prefix: str = "") -> Any:
        name = prefix + self.name(figure)
        currency = figure.currency and row[f"{name}_min_0"]
        return figure.shown(row[name], currency or self.scope.ctx.workspace.currency)

    def currency(self, whole: Row, figure: Figure) -> str | None:
        """The one that all its rows are in, for a figure that is not in the workspace's."""
        is_one = figure.currency and figure.currency not in self.mixed(whole, figure, "total_")
        return whole[f"total_{self.name(figure)}_min_0"] if is_one else None

    def mixed(self, row: Row, figure: Figure, prefix: str = "") -> list[RecordField]:
        name = prefix + self.name(figure)
        return [each for at, each in enumerate(figure.apart_by) if row[f"{name}_min_{at}"] != row[f"{name}_max_{at}"]]

    def sql(self, order: Sequence[str], per: Sequence[int], limit: int, most: int) -> str:
        groups, figures, totals = self.groups, list(self.selected()), list(self.selected("total_"))
        # Without a grouping there is a row even if nothing matches.
        has_matches = "EXISTS (SELECT FROM parts)" if groups else f"{self.parts.of('count', '*')} > 0"
        read = [*(f"{each.read} AS group_{place}" for place, each in enumerate(groups)), *self.parts]
        merged = [f"{each.merged} AS group_{place}" for place, each in enumerate(groups)]
        # A group that is hidden by a limit or a filter must not have been judged by a sum that means nothing.
        mixed = [
            f"{self.name(figure)}_min_{place} <> {self.name(figure)}_max_{place}"
            for figure in self.figures.values()
            for place in range(len(figure.apart_by))
        ]
        is_mixed = f"({' OR '.join(mixed)}) IS TRUE" if mixed and groups else "false"
        partition = "PARTITION BY " + ", ".join(f"group_{place}" for place in per) if per else ""
        by_period = [groups[place].order for place in per]
        in_order = ", ".join(["is_mixed DESC", *by_period, *(f"group_{place}" for place in per), "place"])
        values = "".join(f", {each.value} AS value_{place}" for place, each in enumerate(groups))
        # With `having`, the totals are of the groups that it keeps.
        merged += self.parts.merged() if self.having else []
        return f"""
            WITH parts AS MATERIALIZED (
                SELECT {", ".join(read)} {self.scope.source(*read)}
                GROUP BY {_listed([*(each.read_by for each in groups), *self.parts.splits.values()])}
            ), kept AS (
                SELECT *, {is_mixed} AS is_mixed FROM (
                    SELECT {", ".join([*merged, *figures])} FROM parts {" ".join(each.join for each in groups)}
                    GROUP BY {_listed([each.merged_by for each in groups])}
                ) merged WHERE {self.having or "true"} OR {is_mixed}
            ), ranked AS (
                SELECT *, row_number() OVER ({partition} ORDER BY {", ".join(order) or "true::int"}) AS place FROM kept
            )
            SELECT whole.*, shown.* {values}
            FROM (SELECT {", ".join(totals)}, (SELECT max(place) FROM ranked) AS last_place,
                         {has_matches} AS has_matches
                  FROM {"kept" if self.having else "parts"}) whole
            LEFT JOIN (SELECT * FROM ranked WHERE place <= {limit:d} OR is_mixed
                       ORDER BY {in_order} LIMIT {most + 1:d}) shown ON true
            ORDER BY {in_order}"""


def _listed(expressions: Sequence[str]) -> str:
    return ", ".join(expressions) or "()"


async def measure_groups(scope: Scope, query: Query, most: int) -> Table:
    groupings = [read_grouping(scope, key, f"group_by[{index}]") for index, key in enumerate(query.group_by)]
    statement, names = _Statement(scope, groupings), query.measures or ["count"]
    asked = [statement.measure(key, f"measures[{index}]") for index, key in enumerate(names)]
    per = [_grouped(statement, key, f"limit_per[{index}]") for index, key in enumerate(query.limit_per)]
    order = _order(statement, query, asked[0], per)
    await _read_having(statement, query)
    sql = statement.sql(order, per, query.limit, most)
    rows = await scope.fetch(sql, (statement.having or scope.where).values, grouped=True)
    whole, found = rows[0], [row for row in rows if row["place"]]
    for figure in statement.figures.values():
        if found and (mixed := statement.mixed(found[0], figure)):
            raise _would_mix(figure, mixed)
        # Each group may have one currency, or be all sales or all bills, but nothing would say which.
        if unsaid := [each for each in statement.mixed(whole, figure, "total_") if not statement.tells(figure, each)]:
            raise _would_mix(figure, unsaid)
    if any(each.field.type is FieldType.TAGS for each in groupings):
        scope.notes.append("A row with several tags counts under each of them.")
    own = scope.ctx.workspace.currency
    columns = [
        Column(name, each.label, each.field.type, each.field, span=each.span)
        for name, each in zip(query.group_by, groupings, strict=True)
    ]
    columns += [
        Column(
            name,
            each.measure.label,
            each.type,
            None if each.is_distinct else each.of,
            is_measure=True,
            is_percent=bool(each.percent_of),
            currency=statement.currency(whole, each),
        )
        for name, each in zip(names, asked, strict=True)
    ]
    cells = [
        [shown(replace(each.field, summed=False), row[f"value_{place}"], own) for place, each in enumerate(groupings)]
        + [statement.value(row, each) for each in asked]
        for row in found[:most]
    ]
    totals = _totals(statement, whole, dict(zip(names, asked, strict=True)))
    is_limited = (whole["last_place"] or 0) > query.limit
    return Table(columns, cells, totals, is_limited, len(found) > most, bool(whole["has_matches"]))


async def add_up(scope: Scope, measures: dict[str, str]) -> dict[str, Any]:
    """Only the totals, each under a name of its own, for a query of plain rows."""
    statement = _Statement(scope, [])
    asked = {name: statement.measure(key, "fields") for name, key in measures.items()}
    [whole] = await scope.fetch(statement.sql([], [], 1, 1), scope.where.values)
    return _totals(statement, whole, asked)


def _grouped(statement: _Statement, given: str, path: str) -> int:
    if (place := statement.place_of(given)) is None:
        raise _not_grouped(given[:60], path)
    return place


def _not_grouped(name: str, path: str) -> InvalidInput:
    return InvalidInput.at(
        path, f"The rows are not grouped by “{name}”.", next_step="Add it to group_by, or name one that is."
    )


def _order(statement: _Statement, query: Query, first: Figure, per: Sequence[int]) -> list[str]:
    """Unless the caller says otherwise: by time, and then the largest first."""
    order, groups, scope = [], statement.groups, statement.scope
    for index, given in enumerate(query.order_by):
        name, path = given.strip().removeprefix("-"), f"order_by[{index}]"
        if (place := statement.place_of(name)) is not None:
            sql = groups[place].order
        elif ":" in name or any(each.key == name for each in scope.dataset.measures):
            sql = statement.name(statement.measure(name, path))
        else:
            raise _not_grouped(scope.named(name, path, "sort").label, path)
        order.append(sql + " DESC NULLS LAST" * (given.strip() != name))
    if not order:
        order = [each.order for each, grouping in zip(groups, statement.groupings, strict=True) if grouping.span]
        order.append(f"{statement.name(first)} DESC NULLS LAST")
    return [*order, *(f"group_{place}" for place in range(len(groups)) if place not in per)]


async def _read_having(statement: _Statement, query: Query) -> None:
    scope = statement.scope
    for index, given in enumerate(query.having):
        figure = statement.measure(given.field, f"having[{index}].field")
        column = RecordField(given.field, figure.measure.label, figure.type, statement.name(figure))
        fields = Fields(scope.ctx, scope.dataset, [column])
        statement.having = statement.having or Conditions(*scope.where.values)
        add_comparison(statement.having, await read_filter(scope.ctx, fields, given, f"having[{index}]"))


def _would_mix(figure: Figure, mixed: Sequence[RecordField]) -> InvalidInput:
    labels, keys = (" and ".join(names) for names in zip(*((each.label, each.key) for each in mixed), strict=True))
    choices = "".join(f" {each.key} is one of: {', '.join(each.choices)}." for each in mixed if each.choices)
    return InvalidInput.at(
        "group_by",
        f"{figure.measure.label} would mix rows that differ in {labels}. Group or filter by {labels}.",
        next_step=f"Add {keys} to group_by or to filters.{choices}",
    )


def _totals(statement: _Statement, whole: Row, asked: dict[str, Figure]) -> dict[str, Any]:
    scope = statement.scope
    caveats = {key: statement.figures[key] for each in asked.values() for key in each.measure.caveats}
    # Groups of tags overlap, so those that `having` keeps do not add up to a total.
    overlap = statement.having and any(each.join for each in statement.groups)
    totals = {
        name: None if overlap or statement.mixed(whole, each, "total_") else statement.value(whole, each, "total_")
        for name, each in (asked | caveats).items()
    }
    if differing := {field.label: 1 for each in asked.values() for field in statement.mixed(whole, each, "total_")}:
        scope.notes.append(
            f"Rows that differ in {' and '.join(differing)} are not added together, so a total is blank."
        )
    for each in asked.values():
        if (currency := statement.currency(whole, each)) not in (None, scope.ctx.workspace.currency):
            scope.notes.append(f"{each.measure.label} is in {currency}.")
    for name, each in caveats.items():
        if each.measure.warning and isinstance(total := totals[name], Decimal) and total:
            figure = show_money(total, scope.ctx.workspace.currency) if each.type is FieldType.MONEY else f"{total}%"
            scope.notes.append(each.measure.warning.format(figure))
    return totals
