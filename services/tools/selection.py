"""The argument `fields`, with which any read returns only part of its result."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from services.base.refusals import InvalidInput
from services.base.suggestions import suggest_or_list
from services.tools.fields import Args
from services.tools.schema import Schema
from services.tools.spelling import own_name
from services.tools.validation import validate

FIELDS = "fields"
# Every read lists this, so each word counts against the size of the tool list.
FIELDS_SCHEMA = {"type": "array", "items": {"type": "string"}, "description": "Return only these: a, b.c"}
# By name, what to keep inside that field. None keeps all of it.
Wanted = dict[str, "Wanted | None"]
_ITEMS, _CURSOR = "items", "next_cursor"


class _Fields(Args):
    fields: Annotated[
        list[Annotated[str, Field(max_length=200)]],
        Field(max_length=100),
        BeforeValidator(lambda value: [name for name in value.split(",") if name] if isinstance(value, str) else value),
    ] = Field(default_factory=list)


def read_fields(given: Any, result: Schema) -> Wanted | None:
    """What the argument asks for, checked against the result's schema. None asks for everything."""
    wanted: Wanted = {}
    top = result["properties"]
    item = _inside(top[_ITEMS]).get("properties", {}) if _ITEMS in top else {}
    for place, name in enumerate(validate(_Fields, {FIELDS: given}).fields):
        path = name.replace("[]", "").split(".")
        path[0] = own_name(path[0], item | top)
        # In a list, a bare name is a field of its items.
        if path[0] not in item and path[0] not in top:
            raise _unknown(place, path[0], item | top)
        path = [_ITEMS, *path] if path[0] in item else path
        known = _check(place, path, result)
        _add(wanted, path)
        if len(path) > known + 1:
            # A key may have a dot in it, as those of apps' fields do.
            _add(wanted, [*path[:known], ".".join(path[known:])])
    if wanted and item:
        # Without its cursor a page would pass for the whole list, and totals come only to a caller who asked for them.
        beside = top.keys() - {_ITEMS} if _ITEMS in wanted else top.keys() & {_CURSOR}
        wanted = dict.fromkeys(beside) | wanted
    return wanted or None


def only(value: Any, wanted: Wanted | None) -> Any:
    if wanted is None:
        return value
    if isinstance(value, list | tuple):
        return [only(each, wanted) for each in value]
    if isinstance(value, dict):
        return {name: only(inner, wanted[name]) for name, inner in value.items() if name in wanted}
    return value


def _inside(schema: Schema) -> Schema:
    """The schema of the value itself, past any list of it and any alternative of null."""
    if "items" in schema:
        return _inside(schema["items"])
    choices = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    return _inside(choices[0]) if len(choices) == 1 else schema


def _check(place: int, path: list[str], schema: Schema) -> int:
    """Gives how many of the path's names the schema lists."""
    for depth, name in enumerate(path):
        schema = _inside(schema)
        if schema.get("type", "object") != "object":
            raise InvalidInput.at(
                f"{FIELDS}[{place}]", "This field has no parts.", next_step=f"Ask for {'.'.join(path[:depth])}."
            )
        # The keys of an object such as `custom` are the workspace's own.
        if "properties" not in schema:
            return depth
        if name not in schema["properties"]:
            raise _unknown(place, name, schema["properties"])
        schema = schema["properties"][name]
    return len(path)


def _add(wanted: Wanted, path: list[str]) -> None:
    name, *rest = path
    if not rest:
        wanted[name] = None
    elif (inner := wanted.setdefault(name, {})) is not None:
        _add(inner, rest)


def _unknown(place: int, name: str, known: Schema) -> InvalidInput:
    return InvalidInput.at(
        f"{FIELDS}[{place}]", f"The result has no field “{name[:60]}”.", next_step=suggest_or_list(name, known)
    )
