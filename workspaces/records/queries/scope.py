"""The rows of a dataset that a query is narrowed to, and the running of a statement on them."""

import datetime as dt
import re
from dataclasses import dataclass, field
from uuid import UUID

import asyncpg

from services.base.refusals import InvalidInput, TooLarge
from services.db.conditions import Conditions
from services.db.transaction import Row
from services.records.datasets import FIRST_DAY, LAST_DAY, Dataset, LeftOut
from services.records.fields import FieldType, RecordField
from services.tools.context import Context
from workspaces.records.lists.fields import Fields
from workspaces.records.lists.filters import add_comparison, read_filter
from workspaces.records.lists.operators import Op
from workspaces.records.lists.schemas import Filter
from workspaces.records.lists.searching import add_search
from workspaces.records.queries.catalogue import dataset_fields, find_dataset, spelt_as
from workspaces.records.queries.schemas import Query

TIMEOUT_MS = 10_000
# A kept plan would be made without knowing the dates, and could read three years to answer for one day.
_SETTINGS = "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '64MB'"
# Postgres takes each day for a month of its own, and would sort all the rows for fear of so many groups.
_BY_HASH = "; SET LOCAL enable_sort = off"


@dataclass(slots=True)
class Scope:
    ctx: Context
    dataset: Dataset
    fields: Fields
    where: Conditions = field(default_factory=Conditions)
    first_day: dt.date | None = None
    last_day: dt.date | None = None
    # The permissions for the dataset and for the fields that have been named.
    needs: set[str] = field(default_factory=set)
    # What the reader must know to take the result rightly.
    notes: list[str] = field(default_factory=list)
    # Rows that are listed, and must stay out of the sums.
    unsummed: LeftOut | None = None

    def key(self, given: str) -> str:
        return spelt_as(self.fields, self.dataset, given)

    def named(self, given: str, path: str, verb: str) -> RecordField:
        found = self.fields.named(self.key(given), path, verb)
        # Noted, so that whoever approves a plan with this query, or reads it in the trail, needs them too.
        for needed in filter(None, (found.needs, *self.dataset.restricted.get(found.key, ()))):
            self.ctx.require(needed, f"see {found.label}")
            self.needs.add(needed)
        return found

    def source(self, *read: str) -> str:
        """From FROM to the end of WHERE, for a statement with these expressions."""
        dataset, joins = self.dataset, ""
        for name, join in reversed(list(dataset.optional_joins.items())):
            if re.search(rf"\b{name}\.", " ".join([*read, str(self.where), joins])):
                joins = f"{join} {joins}"
        joins = joins.replace(FIRST_DAY, f"DATE '{self.first_day or '-infinity'}'")
        joins = joins.replace(LAST_DAY, f"DATE '{self.last_day or 'infinity'}'")
        return f"FROM {dataset.table} r {dataset.joins} {joins} WHERE ({dataset.where}) AND {self.where}"

    async def fetch(self, sql: str, values: list[object], *, grouped: bool = False) -> list[Row]:
        """Going back to the savepoint ends the settings, which must not reach the later steps of a plan."""
        db, settings = self.ctx.db, _SETTINGS + _BY_HASH * grouped
        await db.execute(f"SAVEPOINT query; SET LOCAL statement_timeout = {TIMEOUT_MS:d}; {settings}")
        try:
            rows: list[Row] | None = await db.fetch(sql, *values)
        except asyncpg.QueryCanceledError:
            rows = None
        await db.execute("ROLLBACK TO query; RELEASE query")
        if rows is None:
            raise TooLarge(
                f"That query was stopped after {TIMEOUT_MS / 1000:g} seconds. Choose a shorter period, or add a filter."
            )
        return rows


async def open_scope(ctx: Context, query: Query) -> Scope:
    dataset = find_dataset(ctx, query.dataset)
    filtered = [each.field for each in (*query.filters, *query.having)]
    keys = [*query.fields, *query.measures, *query.group_by, *query.order_by, *query.limit_per, *filtered]
    prefixes = {key.strip().removeprefix("-").partition(".")[0].lower() for key in keys}
    fields = await dataset_fields(ctx, dataset, prefixes)
    scope = Scope(ctx, dataset, fields, first_day=query.date_from, last_day=query.date_to, needs={dataset.read})
    if query.date_from and query.date_to and query.date_from > query.date_to:
        raise InvalidInput.at("date_to", "The period ends before it begins.")
    given = {f"filters[{index}]": each for index, each in enumerate(query.filters)}
    for path, op, day in (("date_from", Op.GTE, query.date_from), ("date_to", Op.LTE, query.date_to)):
        if day:
            given[path] = Filter(field=dataset.date, op=op, value=str(day))
    chosen = {scope.key(key) for key in query.group_by}
    for path, each in given.items():
        key = _filtered_key(scope, each, path)
        comparison = await read_filter(ctx, scope.fields, each.model_copy(update={"field": key}), path)
        add_comparison(scope.where, comparison)
        if comparison.op in (Op.EQ, Op.IN):
            chosen.add(key)
    add_search(scope.where, _searched(scope), query.query)
    left_out = dataset.left_out
    if left_out and left_out.field not in chosen:
        if left_out.from_rows or query.measures or query.group_by:
            scope.where.include(left_out.unless)
            scope.notes.append(left_out.note)
        else:
            scope.unsummed = left_out
    return scope


def _filtered_key(scope: Scope, given: Filter, path: str) -> str:
    """An id that is compared with a name, as in `contact`, would find nothing."""
    found = scope.named(given.field, f"{path}.field", "filter")
    values = given.value if isinstance(given.value, list) else [given.value]
    if found.is_name and all(map(_is_id, values)):
        return next((each.key for each in scope.fields.values() if each.expression == found.follows), found.key)
    return found.key


def _is_id(value: object) -> bool:
    try:
        return str(UUID(str(value))) == str(value).lower()
    except ValueError:
        return False


def _searched(scope: Scope) -> list[RecordField]:
    dataset = scope.dataset
    keys = dataset.searched or [each.key for each in dataset.fields if each.type in (FieldType.TEXT, FieldType.MONEY)]
    return [scope.fields[key] for key in keys if key in scope.fields]
