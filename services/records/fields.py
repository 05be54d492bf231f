"""A record type's typed fields, from which filters, sorting, totals and exports are made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from services.base.formats import normal_country
from services.identity.permissions import Permission

# In a field's SQL: today's date where the workspace is. A list puts the date in its place.
TODAY = "workspace_today"


class FieldType(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    MONEY = "money"
    DATE = "date"
    MOMENT = "moment"
    YES_NO = "yes_no"
    CHOICE = "choice"
    REFERENCE = "reference"
    # A list of words, as a text[].
    TAGS = "tags"


class Elsewhere(NamedTuple):
    """Where a value is kept in another table. A filter searches that table once, and not once for each record."""

    # The record's column, and the query for its values, to which a condition is added with AND.
    key: str
    keys: str
    value: str


@dataclass(frozen=True, slots=True)
class RecordField:
    key: str
    label: str
    type: FieldType
    # An expression on the record's row, `r`. Left out, it is the column named `key`.
    sql: str | None = None
    # For a choice: its values.
    choices: tuple[str, ...] = ()
    # For a choice: what pages call the values that they do not simply spell out.
    choice_labels: Mapping[str, str] = field(default_factory=dict)
    # For a reference: the name of the record type whose id it holds.
    refers_to: str | None = None
    # For money: the key of the field that holds its currency. Left out, it is in the workspace's.
    currency: str | None = None
    # For money: whether a list's totals add it up.
    summed: bool = False
    # For text: it is a code, in which letter case and accents matter.
    exact: bool = False
    # For text: turns a filter's value into the form that is stored, or raises ValueError with what to give instead.
    normalise: Callable[[str], str] | None = None
    # What a caller needs, besides the record type's own permission, to see it or to filter or sort by it.
    needs: Permission | None = None
    # What a list is put in order by in its place, usually because an index has that. It must never be null.
    sorts_by: "RecordField | None" = None
    elsewhere: Elsewhere | None = None
    # A column that alone decides its value. A query groups by that, and then works the value out once for each group.
    follows: str | None = None
    # It is the name of the record that `follows` holds the id of, so two with the same name stay two groups.
    is_name: bool = False
    # The slug of the app that keeps it, and alone may change it.
    app: str | None = None
    # For text: it is a web address, which pages link to.
    is_link: bool = False

    @property
    def expression(self) -> str:
        return self.sql or f"r.{self.key}"

    @property
    def is_added_by_users(self) -> bool:
        return self.key == "tags" or "custom." in self.key or self.key.startswith("tracking.")

    def calling(self, **choice_labels: str) -> "RecordField":
        return replace(self, choice_labels=choice_labels)

    def only_for(self, permission: Permission) -> "RecordField":
        return replace(self, needs=permission)

    def sorted_as(self, sql: str, kind: FieldType | None = None) -> "RecordField":
        return replace(self, sorts_by=RecordField(self.key, self.label, kind or self.type, sql))


def text(key: str, label: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.TEXT, sql)


def code(key: str, label: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.TEXT, sql, exact=True)


def country(key: str, label: str, sql: str | None = None) -> RecordField:
    """It is stored as a code, and pages show its name, so a filter takes either."""
    return RecordField(key, label, FieldType.TEXT, sql, normalise=normal_country)


def number(key: str, label: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.NUMBER, sql)


def money(key: str, label: str, sql: str | None = None, *, currency: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.MONEY, sql, currency=currency, summed=True)


def price(key: str, label: str, sql: str | None = None, *, currency: str | None = None) -> RecordField:
    """Money that a list's totals leave out."""
    return RecordField(key, label, FieldType.MONEY, sql, currency=currency)


def date(key: str, label: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.DATE, sql)


def moment(key: str, label: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.MOMENT, sql)


def yes_no(key: str, label: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.YES_NO, sql)


def choice(key: str, label: str, choices: Iterable[str], sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.CHOICE, sql, choices=tuple(map(str, choices)))


def reference(key: str, label: str, refers_to: str, sql: str | None = None) -> RecordField:
    return RecordField(key, label, FieldType.REFERENCE, sql, refers_to=refers_to)


def name_of(key: str, label: str, table: str, record_id: str, column: str = "name") -> RecordField:
    """What people call the row of `table` whose id the expression `record_id` gives."""
    sql = f"(SELECT {column} FROM {table} WHERE id = {record_id})"
    kept = Elsewhere(record_id, f"SELECT id FROM {table} WHERE true", column)
    return RecordField(key, label, FieldType.TEXT, sql, elsewhere=kept, follows=record_id, is_name=True)
