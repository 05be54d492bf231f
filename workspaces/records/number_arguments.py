"""Which of a tool's arguments take a number or a SKU in place of an id."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args
from uuid import UUID

from pydantic import BaseModel
from pydantic.alias_generators import to_pascal

from services.records.types import RecordType
from services.tools.spelling import accepted_fields
from services.tools.tool import CoreTool

# These take a record of any type.
_ANY_RECORD = ("record_id", "source_id")


def taking_numbers(tool: CoreTool[Any, Any], record_types: Sequence[RecordType]) -> CoreTool[Any, Any]:
    by_number = {
        name: _meant_by(tool, name, types)
        for name in _id_arguments(tool.args)
        if (types := [each for each in record_types if each.lookup and _is_for(name.removesuffix("s"), each)])
    }
    return replace(tool, by_number=by_number) if by_number else tool


def _meant_by(tool: CoreTool[Any, Any], name: str, types: list[RecordType]) -> list[RecordType]:
    """Sales and purchase orders are both `order_id`. A tool that is named after one of them takes only that one."""
    named = [each for each in types if name == each.id_argument and to_pascal(each.name) in tool.name]
    return named or types


def _is_for(name: str, record_type: RecordType) -> bool:
    named = (record_type.id_argument, *record_type.other_id_arguments, *_ANY_RECORD)
    return name in named or f"_{name}".endswith(f"_{record_type.name}_id")


def _id_arguments(annotation: Any, name: str = "") -> Iterator[str]:
    if annotation is UUID:
        yield name
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for inner, field in accepted_fields(annotation).items():
            yield from _id_arguments(field.annotation, inner)
    for part in get_args(annotation):
        yield from _id_arguments(part, name)
