"""Checking what goes to an app, and what comes back, against the schemas of its version."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import mcp_types
import pydantic_core
from pydantic import Field, TypeAdapter

from marketplace.calling.cost import COST
from marketplace.calling.mcp_client import BadReply, Json
from marketplace.calling.schema_errors import INLINE_BYTES, SchemaCheck, has_more_values
from marketplace.catalogue.schemas import allows_null, choices_of
from services.base.jsonio import dumps
from services.base.messages import about_field
from services.base.refusals import InvalidInput, TooLarge
from services.tools.field_errors import unknown_argument
from services.tools.schema import Schema
from services.tools.validation import screen

MAX_ARGUMENT_BYTES = 1_000_000
MAX_ARGUMENT_VALUES = 50_000
MAX_RESULT_VALUES = 100_000
# The Python SDK puts this before an app's own words.
_SDK_PREFIX = re.compile(r"^Error executing tool \S+: ")
_CONTENT = TypeAdapter(Annotated[list[mcp_types.ContentBlock], Field(max_length=1000, fail_fast=True)])
_METAS: dict[str, Any] = {"meta": True, "resource": {"meta"}}


class ToolFailed(BadReply):
    """The app is well, and said that this call failed."""


@dataclass(frozen=True, slots=True)
class _Shape:
    """What a schema says about reading a value as its sender meant it."""

    nullable: bool = True
    is_text: bool = True
    items: "_Shape | None" = None
    properties: dict[str, "_Shape"] = field(default_factory=dict)
    # Required by the app, but shown to clients as optional.
    nulls: dict[str, None] = field(default_factory=dict)


_ANY = _Shape()


def _shape_of(schema: Any) -> _Shape:
    choices = [choice for choice in choices_of(schema) if isinstance(choice, dict) and choice.get("type") != "null"]
    if len(choices) != 1:
        return _Shape(allows_null(schema))
    [only] = choices
    properties = {name: _shape_of(inner) for name, inner in only.get("properties", {}).items()}
    return _Shape(
        nullable=allows_null(schema),
        is_text=only.get("type", "string") == "string",
        items=_shape_of(only["items"]) if "items" in only else None,
        properties=properties,
        nulls={name: None for name in only.get("required", ()) if name in properties and properties[name].nullable},
    )


@dataclass(slots=True)
class _Reader:
    """Clients send null for "not given", and numbers and objects as strings of JSON."""

    values: int = 0

    def read(self, shape: _Shape, value: Any) -> Any:
        self.values += 1 + len(shape.nulls)
        if self.values > MAX_ARGUMENT_VALUES:
            raise TooLarge(f"An app takes at most {MAX_ARGUMENT_VALUES:,} values in one call. Send less at a time.")
        if isinstance(value, str) and not shape.is_text:
            with suppress(ValueError):
                screen(value := pydantic_core.from_json(value))
        if isinstance(value, list):
            return [self.read(shape.items or _ANY, item) for item in value]
        if not isinstance(value, dict):
            return value
        members = ((name, shape.properties.get(name, _ANY), inner) for name, inner in value.items())
        return shape.nulls | {
            name: self.read(of, inner) for name, of, inner in members if inner is not None or of.nullable
        }


class ArgumentCheck:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._shape = SchemaCheck(schema, "arguments"), _shape_of(schema)
        self._takes_any_name = schema.get("additionalProperties", False) is not False or "patternProperties" in schema

    async def check(self, given: Any) -> Json:
        """The arguments as the app will get them."""
        try:
            text = dumps(given)
        except TypeError:
            raise InvalidInput.at("arguments", "Send only valid Unicode text and plain JSON values.") from None
        if len(text) > MAX_ARGUMENT_BYTES:
            raise TooLarge(f"An app takes at most {MAX_ARGUMENT_BYTES // 10**6} MB in one call. Send less at a time.")
        if not isinstance(given, dict):
            raise InvalidInput.at("arguments", "Give an object here.")
        self._refuse_unknown(given)
        read = partial(_Reader().read, self._shape, pydantic_core.from_json(text))
        arguments: Json = read() if len(text) <= INLINE_BYTES else await asyncio.to_thread(read)
        if fields := await self._schema.errors_in(arguments):
            raise InvalidInput.of(fields)
        return arguments

    def _refuse_unknown(self, given: Json) -> None:
        """A server would ignore a misspelt name, and do something that was not meant."""
        known = self._shape.properties
        for name in () if self._takes_any_name else given:
            if name not in known:
                raise InvalidInput.at(name[:60], unknown_argument(name, known))


async def check_result(result: Json, returns: SchemaCheck | None) -> tuple[list[Json], Json | None]:
    """Its content blocks and its structured content. The app's `_meta` is dropped, so it cannot pose as ours."""
    structured = result.get("structuredContent")
    try:
        if result.get("resultType", "complete") != "complete" or ("content" not in result and structured is None):
            raise ValueError
        blocks = _CONTENT.validate_python(result.get("content", []), by_name=False)
    except ValueError:
        raise BadReply("sent a malformed reply: it is not a tool's result") from None
    if result.get("isError"):
        said = " ".join(block.text for block in blocks if isinstance(block, mcp_types.TextContent))
        said = _SDK_PREFIX.sub("", said)
        raise ToolFailed("reported an error", f": {said[:2000] or 'it gave no reason'}")
    if isinstance(structured, dict) and COST in structured:
        raise BadReply(f"sent a malformed reply: only Tradehall may put {COST} in a result")
    if returns is not None:
        if structured is None:
            raise BadReply("sent a malformed reply: it has no structuredContent, though the tool has an output schema")
        if has_more_values(structured, MAX_RESULT_VALUES):
            raise BadReply(f"sent a result that is too large: the limit is {MAX_RESULT_VALUES:,} values")
        for error in await returns.errors_in(structured):
            raise BadReply("sent a result that does not fit its schema", f". {about_field(error.field, error.message)}")
    content = [block.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=_METAS) for block in blocks]
    return content, structured if isinstance(structured, dict) else None
