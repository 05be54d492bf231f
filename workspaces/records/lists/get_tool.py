"""The tool that reads one record, for a record type that has not written its own."""

from collections.abc import Sequence
from dataclasses import replace
from types import GenericAlias
from typing import Any
from uuid import UUID

from pydantic import create_model
from pydantic.alias_generators import to_pascal, to_snake

from services.records.types import ListRule, RecordType
from services.tools.context import Context, not_found
from services.tools.fields import Args, View
from services.tools.module import Module
from services.tools.tool import CoreTool, Kind, tool
from workspaces.records.extras import read_extras
from workspaces.records.lists.fields import Fields, declared_fields
from workspaces.records.lists.search_tool import view_of_fields
from workspaces.records.schemas import Extras

_EXAMPLE_ID = "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"


def with_get_tools(modules: Sequence[Module]) -> list[Module]:
    """Each feature, with a get tool for each of its record types that no feature has written one for."""
    written = {each.name for module in modules for each in module.tools}
    return [
        replace(module, tools=[*module.tools, *missing])
        if (missing := [_get_tool(each) for each in module.record_types if each.get_tool not in written])
        else module
        for module in modules
    ]


def _get_tool(kind: RecordType) -> CoreTool[Any, Any]:
    name, without_lines = to_pascal(kind.name), replace(kind, listing=ListRule())
    header = view_of_fields(name, declared_fields(without_lines))
    line = view_of_fields(f"{name}Line", kind.listing.line_fields) if kind.listing.lines else None
    lines: Any = {"lines": (GenericAlias(list, line), ...)} if line else {}
    view: Any = create_model(name, __base__=(Extras, header), **lines)
    id_argument: Any = {kind.id_argument: (UUID, ...)}

    async def run(ctx: Context, args: Args) -> Any:
        record_id = getattr(args, kind.id_argument)
        selected = Fields(ctx, without_lines).select(header)
        if (row := await ctx.db.fetchrow(f"SELECT {selected} FROM {kind.rows} AND r.id = $1", record_id)) is None:
            raise not_found(kind.noun, record_id)
        extras = (await read_extras(ctx, kind, [record_id]))[record_id]
        return view(**dict(row) | extras, **{"lines": await _lines(ctx, kind, line, record_id)} if line else {})

    run.__name__ = to_snake(kind.get_tool)
    run.__doc__ = f'Read one {kind.noun}.\n\nExample: {kind.get_tool}({{"{kind.id_argument}": "{_EXAMPLE_ID}"}})'
    run.__annotations__ = {"args": create_model(f"Get{name}", __base__=Args, **id_argument), "return": view}
    varies = any(each.needs for each in declared_fields(kind))
    return tool(kind.read, Kind.READ, varies_by_role=varies, synonyms="show view open details")(run)


async def _lines(ctx: Context, kind: RecordType, line: type[View], record_id: UUID) -> list[View]:
    selected = Fields(ctx, kind).select(line)
    order = ", ".join(f'"{key}"' for key in line.model_fields)
    rows = await ctx.db.fetch(f"SELECT {selected} FROM {kind.listed_rows} AND r.id = $1 ORDER BY {order}", record_id)
    return [line(**row) for row in rows]
