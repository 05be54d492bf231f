"""Rows that `queryData` can list, group and add up, declared in their feature's `datasets.py`.

Every record type has a dataset without being asked. A feature declares one to give it measures of its own, or for
rows that are not records, such as the lines of invoices.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.records.fields import FieldType, RecordField, reference
from services.records.types import RecordType

# In an optional join: the query's `date_from` and `date_to`, which are infinite if it has none.
FIRST_DAY, LAST_DAY = "query_first_day", "query_last_day"


class Aggregate(StrEnum):
    SUM = "sum"
    AVERAGE = "avg"
    LOWEST = "min"
    HIGHEST = "max"
    DISTINCT = "distinct"


@dataclass(frozen=True, slots=True)
class Measure:
    """A figure for a group of rows. The names are keys of the dataset's fields, whose permissions it needs."""

    key: str
    label: str
    # Left out, it counts the rows.
    of: str | None = None
    aggregate: Aggregate = Aggregate.SUM
    # For an average.
    decimals: int = 4
    # Makes it a percentage of this field's sum.
    percent_of: str | None = None
    # Rows that differ in one of these, or in the field's currency, are never added together.
    apart_by: Sequence[str] = ()
    # More measures for the totals, without which this one could mislead.
    caveats: Sequence[str] = ()
    # As a caveat: what the result says unless its total is zero. `{}` takes that total.
    warning: str = ""


COUNT = Measure("count", "Count")


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Rows that a query leaves out, unless it groups by the field or asks for particular values of it."""

    field: str
    unless: str
    note: str
    # Whether a query for plain rows leaves them out too. Measures, and the sums under plain rows, always do.
    from_rows: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedReport:
    """A query that every workspace has among its reports."""

    name: str
    about: str
    # Arguments of `queryData`, without the dataset and the dates.
    query: Mapping[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Dataset:
    name: str
    # What a row is, for whoever chooses between datasets.
    about: str
    read: Permission
    # The main table, which is named `r`, and what follows it in FROM.
    table: str
    joins: str = ""
    # By the name that each gives its table. One is made only for a query that reads from it, so it must keep every row.
    optional_joins: Mapping[str, str] = field(default_factory=dict)
    where: str = "true"
    # What tells one row from another.
    row_key: str = "r.id"
    # The type of `r`, whose tags and custom fields the rows have.
    record_type: RecordType | None = None

    # A reference named `item_id` also gives all the fields of its record, as `item.tags`.
    fields: Sequence[RecordField]
    # For fields that each workspace defines, such as its tracking categories.
    workspace_fields: Callable[[Transaction], Awaitable[Sequence[RecordField]]] | None = None
    # The report builder opens with the first two.
    measures: Sequence[Measure] = (COUNT,)
    # For fields that are made of the same costly expressions: those, with their signs. Each is then added up once.
    terms: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    # The names below are keys of fields. This one is what `date_from` and `date_to` narrow by.
    date: str
    # What a query gets that names no fields and no measures, and in what order.
    columns: Sequence[str]
    sorted_by: Sequence[str] = ()
    # Where `query` looks. Left out, in every text and amount.
    searched: Sequence[str] = ()
    # As a measure's, for a sum or an average that a caller makes of an amount.
    apart_by: Sequence[str] = ()
    # For a field that keeps figures apart: the others from which a reader can tell its value.
    told_by: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Where else to look, when `query` finds nothing.
    if_not_found: str = ""
    # Fields that need all of several permissions.
    restricted: Mapping[str, Sequence[Permission]] = field(default_factory=dict)
    left_out: LeftOut | None = None
    reports: Sequence[SavedReport] = ()

    @property
    def plural(self) -> str:
        return self.name.replace("_", " ")


def own_id(record_type: RecordType) -> RecordField:
    return reference(record_type.id_argument, record_type.noun.capitalize(), record_type.name, "r.id")


def dataset_of(record_type: RecordType, *more_fields: RecordField, **changes: Any) -> Dataset:
    """A row for each record, with a measure for each amount that its list adds up."""
    declared, listing = record_type.fields, record_type.listing
    apart_by = [key for key in listing.totals_by if any(each.key == key for each in declared)]
    sums = [Measure(each.key, each.label, each.key, apart_by=apart_by) for each in declared if each.summed]
    dates = [each.key for kind in (FieldType.DATE, FieldType.MOMENT) for each in declared if each.type is kind]
    readable = [each.key for each in declared if each.type not in (FieldType.REFERENCE, FieldType.MOMENT)]
    usual: dict[str, Any] = {
        "name": record_type.list_name.replace("-", "_"),
        "about": f"A row for each {record_type.noun}.",
        "read": record_type.read,
        "table": record_type.table,
        "joins": record_type.joins,
        "where": listing.where or record_type.where,
        "record_type": record_type,
        "fields": [own_id(record_type), *declared, *more_fields],
        "measures": [*sums, COUNT],
        "date": next(iter(dates), "updated_at"),
        "columns": [record_type.id_argument, *(listing.columns or readable[:8])],
        "sorted_by": listing.sorted_by,
        "apart_by": apart_by,
    }
    return Dataset(**usual | changes)
