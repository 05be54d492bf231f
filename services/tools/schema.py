"""JSON Schemas in the plain form that every MCP client accepts: no references, and every property typed."""

from collections.abc import Container
from typing import Any, Literal

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

Schema = dict[str, Any]
# Pydantic's names for the limits on a number, and JSON Schema's.
_BOUNDS = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_WITHOUT_KEYWORD = ("max_digits", "decimal_places")


class _Generator(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """Pydantic publishes a limit under its own name when the limit is declared after a validator."""
        made = super().generate_inner(schema)
        for name in _WITHOUT_KEYWORD:
            made.pop(name, None)
        for name, keyword in _BOUNDS.items():
            if (bound := made.pop(name, None)) is not None and made.get("type") in ("number", "integer"):
                made[keyword] = _shortest(bound)
        return made

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        return {"type": "number"} | {name: limit for name, limit in schema.items() if name in _BOUNDS}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        # An optional argument is simply not required.
        return self.generate_inner(schema["schema"]) if self.mode == "validation" else super().nullable_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _NothingRequired(_Generator):
    def field_is_required(self, field: Any, total: bool) -> bool:
        return False


def schema_of(model: type[BaseModel], mode: Literal["validation", "serialization"], *, partial: bool = False) -> Schema:
    schema = model.model_json_schema(mode=mode, schema_generator=_NothingRequired if partial else _Generator)
    return _inline(schema, schema.pop("$defs", {}), keep_defaults=mode == "validation", is_model=True)


def without_properties(schema: Schema, names: Container[str]) -> Schema:
    """At any depth."""
    kept = dict(schema)
    if "items" in kept:
        kept["items"] = without_properties(kept["items"], names)
    if inner := kept.get("properties"):
        kept["properties"] = {name: without_properties(inner[name], names) for name in inner if name not in names}
    return kept


def _shortest(number: Any) -> int | float:
    return int(value) if (value := float(number)).is_integer() and abs(value) < 2**53 else value


def _inline(node: Schema, definitions: Schema, *, keep_defaults: bool, is_model: bool = False) -> Schema:
    def inner(child: Schema, *, is_model: bool = False) -> Schema:
        return _inline(child, definitions, keep_defaults=keep_defaults, is_model=is_model)

    node = dict(node)
    if is_model:  # A class's name and docstring are written for maintainers.
        node.pop("title", None)
        node.pop("description", None)
    if reference := node.pop("$ref", None):
        return inner(definitions[reference.rpartition("/")[2]], is_model=True) | inner(node)
    default = node.pop("default", None)
    # A model pays for every byte, and takes a switch that it leaves out to be off.
    if keep_defaults and default is not False and default not in (None, "", []):
        node["default"] = _shortest(default) if node.get("type") == "number" else default
    if node.get("additionalProperties") is True:
        del node["additionalProperties"]
    if "properties" in node:
        node["properties"] = {name: inner(child) for name, child in node["properties"].items()}
    if "anyOf" in node:
        node["anyOf"] = [inner(child) for child in node["anyOf"]]
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            node[key] = inner(node[key])
    return node
