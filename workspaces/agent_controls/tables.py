"""What each table's rows are to an agent's call.

A table that no feature declares holds settings: a limited agent's change to it waits for a person. So a new table is
safe before anyone has thought about it.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from sqlalchemy import DateTime
from sqlmodel import SQLModel

from services.db.changes import Change, Values
from services.records.tables import TableRule

Rules = Mapping[str, TableRule]


def rule_of(rules: Rules, table: str) -> TableRule:
    rule = rules.get(table) or TableRule(table)
    return rule if rule.noun else replace(rule, noun=table.replace("_", " "))


def with_lines(rules: Rules) -> dict[str, tuple[str, str, str]]:
    return {table: rule.lines for table, rule in rules.items() if rule.lines}


@cache
def _columns(table: str) -> tuple[tuple[str, ...], frozenset[str], frozenset[str]]:
    """Its key, the columns that the database fills, and those that hold a moment."""
    columns = SQLModel.metadata.tables[table].columns
    key = tuple(column.name for column in columns if column.primary_key and column.name != "workspace_id")
    computed = frozenset(column.name for column in columns if column.computed is not None)
    moments = frozenset(column.name for column in columns if isinstance(column.type, DateTime))
    return key, computed | {"workspace_id", "created_at"}, moments


def _left_out(rules: Rules, table: str) -> frozenset[str]:
    return _columns(table)[1].union(rules[table].running if table in rules else ())


def key_of(change: Change) -> tuple[object, ...]:
    return tuple(change.row[name] for name in _columns(change.table)[0])


def content_of(rules: Rules, table: str, row: Values) -> Values:
    """What a row says. Of a moment it keeps only whether there is one, since no two runs give the same."""
    left_out, moments = _left_out(rules, table), _columns(table)[2]
    left_out = left_out | {name for name in rule_of(rules, table).bound_if_set if _is_unset(row.get(name))}
    return {name: bool(value) if name in moments else value for name, value in row.items() if name not in left_out}


def _is_unset(value: object) -> bool:
    return value is None or value is False


def edited_columns(rules: Rules, change: Change) -> set[str]:
    return change.changed_columns - _left_out(rules, change.table)


def is_edit(rules: Rules, change: Change) -> bool:
    """False if the row is still there and only its running columns differ."""
    return not (change.before and change.after) or bool(edited_columns(rules, change))
