"""A whole search tool, for a record type whose list needs nothing of its own."""

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import Field, create_model
from pydantic.alias_generators import to_pascal, to_snake

from services.records.fields import FieldType, RecordField, text
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import Line, View
from services.tools.tool import CoreTool, Kind, tool
from workspaces.records.lists.fields import declared_fields
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage

_TYPES: dict[FieldType, Any] = {
    FieldType.NUMBER: Decimal,
    FieldType.MONEY: Decimal,
    FieldType.DATE: dt.date,
    FieldType.MOMENT: dt.datetime,
    FieldType.YES_NO: bool,
    FieldType.REFERENCE: UUID,
    FieldType.TAGS: list[str],
}


class Search(ListArgs):
    query: Line | None = Field(None, description="Words from any of its texts, or an amount.")


def view_of_fields(name: str, fields: Iterable[RecordField]) -> Any:
    columns: Any = {each.key: (_TYPES.get(each.type, str) | None, ...) for each in fields}
    return create_model(name, __base__=View, **columns)


def search_tool(record_type: RecordType) -> CoreTool[Search, Any]:
    """For the feature's `Module`. It has the name that the record type gives it, and an item has every field."""
    assert record_type.search_tool, f"Name the search tool of {record_type.plural} in their declaration."
    item: Any = view_of_fields(f"Found{to_pascal(record_type.name)}", declared_fields(record_type))

    async def run(ctx: Context, args: Search) -> Any:
        selection = await select_records(ctx, record_type, args)
        keys = [each.key for each in record_type.fields if each.type in (FieldType.TEXT, FieldType.MONEY)]
        selection.search(args.query, keys, text("label", "Label", record_type.label))
        return (await selection.find(item)).page(item)

    run.__name__ = to_snake(record_type.search_tool)
    run.__doc__ = f"Find {record_type.plural}.\n\nExample: {record_type.search_tool}({{}})"
    run.__annotations__["return"] = ListPage[item]
    varies = any(each.needs for each in record_type.fields)
    return tool(record_type.read, Kind.READ, varies_by_role=varies, synonyms="list all browse")(run)
