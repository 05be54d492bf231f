"""Turning filters into SQL conditions. Only declared expressions reach the statement, and every value is bound."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from services.base.messages import Message, with_sentence
from services.base.refusals import InvalidInput
from services.db.conditions import Conditions
from services.records.fields import FieldType, RecordField
from services.tools.context import Context
from services.tools.validation import Unquoter
from workspaces.records.lists.fields import Fields, folded
from workspaces.records.lists.operators import (
    OPPOSITES,
    SYMBOLS,
    WITH_LIST,
    WITHOUT_VALUE,
    Op,
    is_two_valued,
    operators_of,
)
from workspaces.records.lists.schemas import Filter
from workspaces.records.lists.values import read_value, split_values

_SIGNS = {op: symbol for symbol, op in SYMBOLS.items()}
_CASTS = {FieldType.NUMBER: "::numeric", FieldType.MONEY: "::numeric"}


class Comparison(NamedTuple):
    """A filter that has been checked. The value is of the field's type, or a list of such."""

    field: RecordField
    op: Op
    value: Any

    @property
    def needs_a_value(self) -> bool:
        """Whether it leaves out the rows in which the field is null."""
        return self.op not in OPPOSITES


async def read_filters(ctx: Context, fields: Fields, filters: Sequence[Filter]) -> list[Comparison]:
    return [await read_filter(ctx, fields, each, f"filters[{index}]") for index, each in enumerate(filters)]


async def read_filter(ctx: Context, fields: Fields, given: Filter, path: str) -> Comparison:
    field = fields.named(given.field, f"{path}.field", "filter")
    allowed, name = operators_of(field), SYMBOLS.get(given.op, given.op.lower())
    if (op := next((each for each in allowed if each == name), None)) is None:
        wrong = f"{field.label} cannot be filtered with “{given.op[:60]}”."
        raise InvalidInput.at(
            f"{path}.op",
            # An agent would send the words that a page offers as its next op.
            with_sentence(wrong, f"{wrong.replace('_', ' ')} Choose from: {', '.join(allowed.values())}."),
            next_step=f"The ops for {field.key} are {', '.join(allowed)}.",
        )
    try:
        value = _value_for(ctx, field, op, given.value)
    except ValueError as error:
        raise InvalidInput.at(f"{path}.value", error.args[0]) from None
    if op is Op.NE and is_two_valued(field):
        op, value = Op.EQ, not value
    if field.refers_to == "contact" and value:
        survivors = await _survivors(ctx, value if op in WITH_LIST else [value])
        value = survivors if op in WITH_LIST else survivors[0]
    return Comparison(field, op, value)


def _value_for(ctx: Context, field: RecordField, op: Op, given: object) -> Any:
    is_blank = given is None or (isinstance(given, str) and not given.strip())
    if op in WITHOUT_VALUE:
        # "empty": false would otherwise find the opposite of what was meant.
        if not is_blank and str(given).lower() != "true":
            raise ValueError(Message(f"“{field.label} {operators_of(field)[op]}” takes no value."))
        return None
    if is_blank:
        raise ValueError(
            Message(f"Give a value to compare {field.label} with.", "To find those without one, use the op empty.")
        )
    if op in WITH_LIST:
        return [read_value(field, each, ctx.workspace) for each in split_values(field, Unquoter().read(given))]
    return read_value(field, given, ctx.workspace)


async def _survivors(ctx: Context, ids: list[Any]) -> list[Any]:
    """The id of a contact that was merged away still finds what it used to."""
    contacts = ctx.runtime.record_types["contact"]
    rows = await ctx.db.fetch(f"SELECT r.id, {contacts.contact} FROM {contacts.rows} AND r.id = ANY ($1)", ids)
    stayed = {row[0]: row[1] for row in rows}
    return [stayed.get(each, each) for each in ids]


def add_comparison(where: Conditions, comparison: Comparison) -> None:
    where.include(condition_for(where, comparison))


def condition_for(where: Conditions, comparison: Comparison) -> str:
    """Its value is bound in `where`."""
    field, op, value = comparison
    positive, column = OPPOSITES.get(op, op), f"({field.expression})"
    if kept := field.elsewhere:
        keys = f"{kept.keys} AND {_compared(where, field, f'({kept.value})', positive, value)}"
        return "NOT " * (op in OPPOSITES) + f"EXISTS (SELECT FROM ({keys}) kept (id) WHERE kept.id = {kept.key})"
    if op is Op.EMPTY and field.type not in (FieldType.TEXT, FieldType.TAGS):
        # Written so that a partial index can serve it.
        return f"{column} IS NULL"
    return f"({_compared(where, field, column, positive, value)})" + " IS NOT TRUE" * (op in OPPOSITES)


def _compared(where: Conditions, field: RecordField, column: str, op: Op, value: Any) -> str:
    match field.type, op:
        case FieldType.TEXT, _ if not (field.exact and op in (Op.EQ, Op.IN)):
            return _on_text(where, column, op, value)
        case FieldType.TAGS, _:
            return _on_tags(where, column, op, value)
        case _, Op.NOT_EMPTY:
            return f"{column} IS NOT NULL"
        case FieldType.MOMENT, _:
            return _on_moment(where, column, op, *value)
        case FieldType.YES_NO, _:
            # Not a parameter, since a plan that is made for either answer can use no partial index.
            return column if value else f"NOT {column}"
        case FieldType.CHOICE, Op.EQ if value.isidentifier():
            # The same, for one of the declared choices.
            return f"{column} = '{value}'"
        case _, Op.IN:
            cast = _CASTS.get(field.type)
            return f"{column} = ANY ({where.bind(value)}{f'{cast}[]' if cast else ''})"
    return f"{column} {_SIGNS[op]} {where.bind(value)}{_CASTS.get(field.type, '')}"


def _bind_folded(where: Conditions, value: str | list[str]) -> str:
    """In a subquery, so that it is folded once and not for each row."""
    if isinstance(value, list):
        return f"ARRAY(SELECT fold(each) FROM unnest({where.bind(value)}::text[]) each)"
    return f"(SELECT fold({where.bind(value)}))"


def _on_text(where: Conditions, column: str, op: Op, value: Any) -> str:
    """Letter case and accents do not matter."""
    if op is Op.NOT_EMPTY:
        return f"{column} <> ''"
    forms = {
        Op.EQ: "{} = {}",
        Op.IN: "{} = ANY ({})",
        Op.CONTAINS: "strpos({}, {}) > 0",
        Op.STARTS_WITH: "starts_with({}, {})",
    }
    return forms[op].format(folded(column), _bind_folded(where, value))


def _on_tags(where: Conditions, column: str, op: Op, value: Any) -> str:
    if op is Op.NOT_EMPTY:
        return f"cardinality({column}) > 0"
    wanted = _bind_folded(where, value if op is Op.IN else [value])
    return f"EXISTS (SELECT FROM unnest({column}) tag WHERE {folded('tag')} = ANY ({wanted}))"


def _on_moment(where: Conditions, column: str, op: Op, first: object, after: object) -> str:
    bounds = {
        Op.EQ: ((">=", first), ("<", after)),
        Op.GTE: ((">=", first),),
        Op.GT: ((">=", after),),
        Op.LT: (("<", first),),
        Op.LTE: (("<", after),),
    }
    return " AND ".join(f"{column} {sign} {where.bind(moment)}" for sign, moment in bounds[op])
