"""What `queryData` takes and gives. Every agent reads the arguments' schema, so it is kept short."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from services.tools.fields import Args, Bulky, Day, Line, Notice, View
from workspaces.records.lists.schemas import Filters, Key, as_list

MAX_ROWS, MAX_COLUMNS, MAX_GROUPS, MAX_MEASURES = 1000, 50, 4, 12
_STRINGS = WithJsonSchema({"type": "array", "items": {"type": "string"}})
_SCALARS = [{"type": kind} for kind in ("string", "number", "boolean", "null")]
Cell = Annotated[Any, WithJsonSchema({"anyOf": [*_SCALARS, {"type": "array", "items": {"type": "string"}}]})]
Keys = Annotated[list[Key], BeforeValidator(as_list)]


def _signed(keys: list[str]) -> list[str]:
    """`net desc` is `-net`."""
    ways = ((key, re.fullmatch(r"(\w\S*) +(?:(desc)|asc)", key, re.IGNORECASE)) for key in keys)
    return ["-" * bool(way[2]) + way[1] if way else key for key, way in ways]


class Query(Args):
    dataset: Key
    fields: Annotated[Keys, Field(max_length=MAX_COLUMNS), _STRINGS] = Field(default_factory=list)
    measures: Annotated[Keys, Field(max_length=MAX_MEASURES), _STRINGS] = Field(default_factory=list)
    group_by: Annotated[Keys, Field(max_length=MAX_GROUPS), _STRINGS] = Field(default_factory=list)
    filters: Filters = Field(default_factory=list)
    having: Annotated[Filters, WithJsonSchema({"type": "array", "items": {"type": "object"}})] = Field(
        default_factory=list, description="Filters on measures."
    )
    query: Line | None = Field(None, description="Words or an amount to find.")
    date_from: Day | None = None
    date_to: Day | None = None
    order_by: Annotated[Keys, Field(max_length=MAX_GROUPS + 1), AfterValidator(_signed), _STRINGS] = Field(
        default_factory=list, description="A leading - sorts downward."
    )
    limit: int = Field(100, ge=1, le=MAX_ROWS)
    limit_per: Annotated[Keys, Field(max_length=MAX_GROUPS), _STRINGS] = Field(
        default_factory=list, description="The groupings within which limit applies."
    )


class Answer(View):
    columns: list[str]
    # The trail keeps no copy, as for a search's page.
    rows: Annotated[list[list[Cell]], Bulky]
    totals: dict[str, Cell] = Field(
        description="Of all that match, not only these rows. Null where they do not add up."
    )
    truncated: bool = Field(description="True if a limit left rows out.")
    currency: str = Field(description="Of amounts that have no currency of their own.")
    notes: list[Notice]
