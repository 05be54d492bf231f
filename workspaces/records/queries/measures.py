"""A measure as SQL. It is worked out in parts, which add up again to a group's figure and to the total."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from services.base.money import UNITS, ZERO, plain, round_total
from services.base.refusals import InvalidInput
from services.records.datasets import COUNT, Aggregate, Measure
from services.records.fields import FieldType, RecordField
from workspaces.records.queries.catalogue import related_types
from workspaces.records.queries.groupings import DATES
from workspaces.records.queries.scope import Scope

_NUMBERS = (FieldType.NUMBER, FieldType.MONEY)
_WORDS = {
    Aggregate.SUM: "Sum of",
    Aggregate.AVERAGE: "Average",
    Aggregate.LOWEST: "Lowest",
    Aggregate.HIGHEST: "Highest",
    Aggregate.DISTINCT: "Count of each different",
}
MORE_MEASURES = (
    "A numeric field is also a measure with :sum, :avg, :min or :max, and a date with :min or :max, as in date:max. "
    "FIELD:distinct counts different values."
)


@dataclass(frozen=True, slots=True)
class Figure:
    """A measure with its fields."""

    measure: Measure
    of: RecordField | None
    percent_of: RecordField | None
    currency: RecordField | None
    # With the currency.
    apart_by: list[RecordField]
    terms: Mapping[str, Mapping[str, int]]

    @property
    def is_distinct(self) -> bool:
        return self.measure.aggregate is Aggregate.DISTINCT

    @property
    def type(self) -> FieldType:
        return self.of.type if self.of and not (self.percent_of or self.is_distinct) else FieldType.NUMBER

    def sql(self, parts: "Parts") -> str:
        if self.of is None:
            return f"coalesce({parts.of('count', '*')}, 0)"
        aggregate, value = self.measure.aggregate, self.of.expression
        if self.is_distinct:
            return (
                f"count(DISTINCT {parts.split_by(self.of.follows if self.of.is_name and self.of.follows else value)})"
            )
        if self.percent_of:
            # Shares that cancel out may leave a trace in their last decimal.
            return f"100 * {self._sum(self.of, parts)} / nullif(round({self._sum(self.percent_of, parts)}, 6), 0)"
        if aggregate is Aggregate.AVERAGE:
            return f"{self._sum(self.of, parts)} / nullif({parts.of('count', value)}, 0)"
        return self._sum(self.of, parts) if aggregate is Aggregate.SUM else parts.of(aggregate, value)

    def _sum(self, field: RecordField, parts: "Parts") -> str:
        terms = self.terms.get(field.key, {field.expression: 1})
        added = " + ".join(f"{sign:d} * {parts.of('sum', term)}" for term, sign in terms.items())
        return f"coalesce({added}, 0)"

    def shown(self, value: Any, currency: str) -> Any:
        if not isinstance(value, Decimal):
            return value
        if self.of is None:
            return int(value)
        if self.percent_of:
            return value.quantize(Decimal("0.1"), ROUND_HALF_UP) + ZERO
        if self.measure.aggregate is Aggregate.AVERAGE:
            return plain(value.quantize(Decimal(10) ** -self.measure.decimals, ROUND_HALF_UP))
        return shown(self.of, value, currency)


class Parts:
    """The aggregates that a statement takes of the rows, each only once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._merges: dict[str, str] = {}
        self.splits: dict[str, str] = {}

    def split_by(self, value: str) -> str:
        """Counts of different values do not add up, so the parts keep the values themselves."""
        return self.splits.setdefault(value, f"split_{len(self.splits)}")

    def of(self, aggregate: str, value: str) -> str:
        """The expression that puts the parts together again."""
        name = self._names.setdefault(f"{aggregate}({value})", f"part_{len(self._names)}")
        return self._merges.setdefault(name, f"{'sum' if aggregate == 'count' else aggregate}({name})")

    def merged(self) -> list[str]:
        """Each part put together under its own name, so that the result can be added up once more."""
        return [f"{sql} AS {name}" for name, sql in self._merges.items()]

    def __iter__(self) -> Iterator[str]:
        return (f"{sql} AS {name}" for sql, name in (self._names | self.splits).items())


def shown(field: RecordField, value: Any, currency: str) -> Any:
    """A share of a cost has many decimals, which are rounded away. A price keeps all of its own."""
    if not isinstance(value, Decimal):
        return value
    if field.type is not FieldType.MONEY:
        return plain(value)
    return round_total(value, currency) if field.summed and currency in UNITS else value


def usable_measures(scope: Scope) -> list[Measure]:
    return [
        each
        for each in scope.dataset.measures
        if all(key in scope.fields for key in filter(None, (each.of, each.percent_of)))
    ]


def read_measure(scope: Scope, given: str, path: str) -> Figure:
    declared = {each.key: each for each in scope.dataset.measures}
    name, _, aggregate = given.strip().partition(":")
    if not aggregate and name in declared:
        return figure_of(scope, declared[name], path)
    aggregate = aggregate.replace("count_distinct", Aggregate.DISTINCT)
    if aggregate not in list(Aggregate):
        raise InvalidInput.at(
            path,
            f"{scope.dataset.plural.capitalize()} have no measure “{given[:60]}”.",
            next_step=f"The measures are {', '.join(each.key for each in usable_measures(scope))}. {MORE_MEASURES}",
        )
    return figure_of(scope, measure_of(scope, scope.named(name, path, "measure"), Aggregate(aggregate), path), path)


def measure_of(scope: Scope, field: RecordField, aggregate: Aggregate, path: str) -> Measure:
    is_extreme = aggregate in (Aggregate.LOWEST, Aggregate.HIGHEST)
    key, label = f"{field.key}:{aggregate}", f"{_WORDS[aggregate]} {field.label[0].lower()}{field.label[1:]}"
    if aggregate is Aggregate.DISTINCT:
        if field.type is FieldType.TAGS:
            raise InvalidInput.at(path, "A row may have several tags, so group by them to count them.")
        return Measure(key, label, field.key, aggregate)
    if not (field.type in _NUMBERS or (field.type in DATES and is_extreme)):
        raise InvalidInput.at(path, f"{field.label} is not a number, so it cannot be measured in that way.")
    if not is_extreme and (noun := _borrowed_from(scope, field)):
        raise InvalidInput.at(
            path,
            f"{field.label} belongs to the {noun}, so it would be counted again for each of its rows here.",
            next_step=f"Ask the dataset that has a row for each {noun}, or use {field.key}:max.",
        )
    declared = next((each for each in scope.dataset.measures if each.of == field.key), COUNT)
    apart_by = scope.dataset.apart_by if field.type is FieldType.MONEY else declared.apart_by
    # A cost is no less of an estimate for being asked for in this way.
    return Measure(key, label, field.key, aggregate, apart_by=() if is_extreme else apart_by, caveats=declared.caveats)


def _borrowed_from(scope: Scope, field: RecordField) -> str | None:
    """The kind of record whose value this is, if several rows can share that record."""
    dataset, (prefix, dot, _) = scope.dataset, field.key.partition(".")
    if dot and (related := related_types(scope.ctx, dataset).get(prefix)):
        return related[1].noun
    return (
        dataset.record_type.noun if prefix == "custom" and dataset.record_type and dataset.row_key != "r.id" else None
    )


def figure_of(scope: Scope, measure: Measure, path: str) -> Figure:
    of, percent_of = (scope.named(key, path, "measure") if key else None for key in (measure.of, measure.percent_of))
    currency = scope.fields[of.currency] if of and of.currency and measure.aggregate is not Aggregate.DISTINCT else None
    apart_by = [*filter(None, [currency]), *(scope.fields[key] for key in measure.apart_by)]
    return Figure(measure, of, percent_of, currency, apart_by, scope.dataset.terms)
