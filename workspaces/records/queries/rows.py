"""A query for plain rows."""

from typing import Any

from services.records.datasets import Aggregate
from workspaces.records.lists.ordering import order_clause, sort_keys
from workspaces.records.queries.grouped import add_up
from workspaces.records.queries.groupings import read_grouping
from workspaces.records.queries.measures import shown
from workspaces.records.queries.schemas import Query
from workspaces.records.queries.scope import Scope
from workspaces.records.queries.table import Column, Table


async def list_rows(scope: Scope, query: Query, most: int) -> Table:
    dataset = scope.dataset
    names = query.fields or [key for key in dataset.columns if key in scope.fields]
    fields = [scope.named(key, f"fields[{index}]", "show") for index, key in enumerate(names)]
    order_by = [_spelt(scope, key, f"order_by[{index}]") for index, key in enumerate(query.order_by)]
    keys = sort_keys(scope.fields, order_by or dataset.sorted_by or [f"-{dataset.date}"])
    order = f"{order_clause(keys)}, {dataset.row_key}"
    selected = ", ".join(f"{each.expression} AS value_{place}" for place, each in enumerate(fields))
    if query.limit_per:
        per = [read_grouping(scope, key, f"limit_per[{index}]") for index, key in enumerate(query.limit_per)]
        groups = ", ".join(
            each.field.follows if each.field.is_name and each.field.follows else each.sql for each in per
        )
        sql = f"""SELECT * FROM (
                      SELECT {selected}, row_number() OVER (PARTITION BY {groups} ORDER BY {order}) AS place,
                             dense_rank() OVER (ORDER BY {groups}) AS group_place,
                             count(*) OVER () AS matching {scope.source(selected, order, groups)}
                  ) ranked WHERE place <= {query.limit:d} ORDER BY group_place, place LIMIT {most + 1:d}"""
    else:
        first = min(query.limit, most) + 1
        sql = f"SELECT {selected} {scope.source(selected, order)} ORDER BY {order} LIMIT {first:d}"
    found = await scope.fetch(sql, scope.where.values)
    # From the statement that gave the rows: inside a plan, the next one may see another moment.
    is_limited = bool(found) and found[0]["matching"] > len(found) if query.limit_per else len(found) > query.limit
    found = found if query.limit_per else found[: query.limit]
    sums = {name: f"{each.key}:{Aggregate.SUM}" for name, each in zip(names, fields, strict=True) if each.summed}
    totals = await _totals(scope, sums, None if is_limited or len(found) > most else len(found))
    for each in fields:
        if each.currency and scope.fields[each.currency] not in fields:
            scope.notes.append(f"{each.label} is in each row's own currency.")
    own = scope.ctx.workspace.currency
    return Table(
        [Column(name, each.label, each.type, each) for name, each in zip(names, fields, strict=True)],
        [
            [shown(each, row[at], "" if each.currency else own) for at, each in enumerate(fields)]
            for row in found[:most]
        ],
        totals,
        is_limited=is_limited,
        is_capped=len(found) > most,
        has_matches=bool(found),
    )


async def _totals(scope: Scope, sums: dict[str, str], count: int | None) -> dict[str, Any]:
    """The count is of all the rows, and is given if the list shows it. A draft is among those, but nobody owes it."""
    counted = {"count": "count"}
    if not (sums and scope.unsummed):
        return await add_up(scope, counted | sums)
    count = (await add_up(scope, counted))["count"] if count is None else count
    scope.where.include(scope.unsummed.unless)
    totals = await add_up(scope, counted | sums)
    if totals["count"] != count:
        scope.notes.append(scope.unsummed.note)
    return totals | {"count": count}


def _spelt(scope: Scope, given: str, path: str) -> str:
    name = given.strip().removeprefix("-")
    return "-" * (name != given.strip()) + scope.named(name, path, "sort").key
