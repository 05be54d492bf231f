"""One spelling for an idea in every tool, without breaking a program that uses an earlier one.

A schema lists only the common spelling, and both are accepted. The field keeps the name of its column, its form input
and its result, so stored calls, undo steps and idempotency keys from before the change still mean the same.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, Field, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.fields import FieldInfo
from pydantic.json_schema import JsonSchemaValue, SkipJsonSchema
from pydantic_core import CoreSchema, core_schema

T = TypeVar("T")
# An argument whose job a common one now does, as `order_by` does that of `sort`. It still works.
Unlisted = Annotated[T, SkipJsonSchema()]
# By an argument's common spelling, the names that records have for it in their results.
_IN_RESULTS = {
    "date": ("invoice_date", "order_date", "quote_date", "as_at"),
    "expected_date": ("expected_close",),
    "notes": ("note", "memo"),
    "reason": ("loss_reason", "decline_reason"),
}


def own_name(name: str, fields: Container[str]) -> str:
    """What a record calls the field, so that whoever gave it a `date` can also filter or sort by `date`."""
    own = [] if name in fields else [each for each in _IN_RESULTS.get(name, ()) if each in fields]
    return own[0] if len(own) == 1 else name


def renamed(name: str, *, to: str) -> Any:
    """In the `Annotated` of the field `name`: list it as `to`."""
    return Field(validation_alias=AliasChoices(to, name))


@dataclass(frozen=True, eq=False)
class RenamedValues:
    """In the `Annotated` of a choice: by the value that the code uses, the one to list."""

    listed: Mapping[str, str]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        own = {listed: value for value, listed in self.listed.items()}
        return core_schema.no_info_before_validator_function(
            lambda given: own.get(given, given) if isinstance(given, str) else given, handler(source)
        )

    def __get_pydantic_json_schema__(self, source: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        choice = handler.resolve_ref_schema(handler(source))
        return {"type": "string", "enum": [self.listed.get(value, value) for value in choice["enum"]]}


def spellings_of(name: str, field: FieldInfo) -> list[str]:
    """The one to list comes first."""
    alias = field.validation_alias
    return [str(each) for each in alias.choices] if isinstance(alias, AliasChoices) else [field.alias or name]


@cache
def accepted_fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """By every name under which a caller may send them."""
    return {each: field for name, field in model.model_fields.items() for each in spellings_of(name, field)}


def listed_names(model: type[BaseModel]) -> list[str]:
    return [
        spellings_of(name, field)[0]
        for name, field in model.model_fields.items()
        if not any(type(each).__name__ == SkipJsonSchema.__name__ for each in field.metadata)
    ]
